"""Every limit on a submission, in one place. Honest work stays far below them."""

KB, MB, GB = 2**10, 2**20, 2**30

# Downloads
CLASS_FILES = 500_000
CLASS_BYTES = 20 * GB  # unpacked
ARCHIVE_DEPTH = 3  # a zip in a zip in a zip
SUBMISSION_FILES = 2_000
SUBMISSION_BYTES = 100 * MB
ZIP_BYTES = 500 * MB  # of all of one student's zips, as packed
FOLDER_DEPTH = 40
# Data past these limits is left out rather than refused: no graded function needs a data set.
DATA_FILES = 200
DATA_BYTES = 5 * MB

# Notebooks and scripts
NOTEBOOK_BYTES = 50 * MB  # mostly saved pictures
NOTEBOOK_CELLS = 5_000
CODE_BYTES = 256 * KB  # of one notebook or script; a long, honest one has about 40 KB
GRADED_CODE_BYTES = 1 * MB  # of all the files that mention a graded name
STATEMENTS = 2_000  # at the top level of one file
LOOKUPS = 50_000  # of names, while slicing; a long, honest notebook takes a few thousand
RIVALS = 8  # other files whose versions of the graded names are judged too
ANSWER_CHARACTERS = 256 * KB  # of the cells that are kept for the marker of a written answer
ANSWER_OUTPUT_BYTES = 4 * MB  # and of their saved outputs and pictures
HISTORY_FACTOR = 4  # a live kernel's history holds every run of every cell, so it gets more room

# Assignments
ARRAY_ENTRIES = 2_000  # in one input of one case
CASES = 200  # of one problem, for each seed

# Running code. Times are CPU times, so a busy machine changes no grade.
CALL_SECONDS = 2.0  # one case
TEST_SECONDS = 5.0  # one test cell, unless its problem says otherwise
STATEMENT_SECONDS = 5.0  # one top-level statement, while loading
LOAD_SECONDS = 20.0  # all top-level statements together
IMPORT_SECONDS = 30.0  # importing libraries, wherever the imports stand
TOTAL_SECONDS = 120.0  # one submission, so that many slow cases cannot hold up a class
IDLE_SECONDS = 10.0  # of wall time in one batch spent neither running nor waiting for a core
FATAL_STATEMENTS = 5  # that hang or crash; at this many, loading gives up
MEMORY_BYTES = 2 * GB
THREADS = 128
OPEN_FILES = 128
REPLY_BYTES = 4 * MB  # one case
BATCH_BYTES = 64 * MB  # all that comes back from one batch of cases
BATCH_ITEMS = 1_000_000  # in its lists and dicts; an array is one item
QUESTIONS = 10_000  # that one case may put to the judge
PRINTED_CHARACTERS = 2 * KB  # kept for feedback; the rest is dropped
CALLERS = 8  # lines of the call chain that are kept for feedback
MESSAGE_CHARACTERS = 1 * KB  # of an exception's message
SCRATCH_BYTES = 64 * MB  # beyond the submission's own files
SCRATCH_FILES = 5_000
