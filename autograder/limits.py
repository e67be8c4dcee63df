"""Every limit on a submission, in one place. Honest work stays far below them."""

KB, MB, GB = 2**10, 2**20, 2**30

# Downloads
CLASS_FILES = 500_000
CLASS_BYTES = 20 * GB  # unpacked
ARCHIVE_DEPTH = 3  # a zip in a zip in a zip
SUBMISSION_FILES = 2_000
SUBMISSION_BYTES = 100 * MB

# Notebooks and scripts
NOTEBOOK_BYTES = 50 * MB  # mostly saved pictures
NOTEBOOK_CELLS = 5_000
CODE_BYTES = 1 * MB  # of one notebook or script

# Running code. Times are CPU times, so a busy machine changes no grade.
CALL_SECONDS = 2.0  # one case
STATEMENT_SECONDS = 5.0  # one top-level statement, while loading
IMPORT_SECONDS = 30.0  # importing a library, wherever the import stands
IDLE_SECONDS = 10.0  # of wall time spent neither running nor waiting for a core
MEMORY_BYTES = 2 * GB
REPLY_BYTES = 4 * MB
PRINTED_CHARACTERS = 2 * KB  # kept for feedback; the rest is dropped
SCRATCH_BYTES = 64 * MB
SCRATCH_FILES = 5_000
