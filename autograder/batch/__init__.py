"""A whole class, and its output folder.

Three modules do what a command asks:

    run               grades the class
    refresh           carries people's decisions into every output, and grades nothing
    replay            grades one student again, for an appeal

The output folder:

    folder            one run at a time, and whole files only
    fingerprints      digests that tell what has changed
    keys              its seed and its key
    roster            what is kept of the download and the gradebook
    records           what is kept for each student, and what is still to do
    totals            the files about the whole class
    upload            the files for a learning platform

What people decide:

    adjustments_file  reading and writing adjustments.csv
    adjustments       what its rows do to a result
    written           the marking of written answers, and their rubrics
    late              the rule for late work
    partners          who shares a group's score

The grading itself:

    tasks             the work on one submission
    judges            the processes that do that work
    cores             where each of them runs
    pool              sharing the work among them on this machine
    cluster           or among Dask's workers

A *verdict* is the judge's result, before any adjustment or written score.
"""
