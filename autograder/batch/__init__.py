"""A whole class, and its output folder.

`replay` serves an appeal. `run` grades the class, and drives these parts:

    folder        the output folder: one run at a time, and whole files only
    fingerprints  digests that tell what has changed
    keys          the folder's seed, and its key
    marks_file    reading adjustments.csv
    adjustments   what those rows do to a result
    rulings       writing such rows, for the marking pages
    written       the marks for written answers, and their rubrics
    ledger        what is still to do for each student, and keeping what was done
    tasks         the work on one submission
    judges        the processes that do that work
    cores         where each of them runs
    pool          sharing the work among them on this machine
    cluster       or among Dask's workers
    roster        what is kept of the download and the gradebook
    refresh       new marks into every output, from the folder alone
    totals        the files about the whole class
    upload        the files for a learning platform
"""
