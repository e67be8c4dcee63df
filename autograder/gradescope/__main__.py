"""Judges the submission in the platform's folder. Usage: python -m autograder.gradescope ROOT DRAFT

Nothing is caught here: run_autograder reports every failure of ours alike.
"""

import sys
from pathlib import Path

import msgspec

from autograder.gradescope import KEY
from autograder.gradescope.results import results_json
from autograder.judge import judge
from autograder.key.key import Key
from autograder.limits import MB
from autograder.lms import read_submission
from autograder.result import Concern, Result, Standing
from autograder.sandbox import Isolation, Limits, Sandbox

# The whole container is killed at 768 MB, and the judge needs its share.
WORKER_MEMORY = 400 * MB


def grade(root: Path) -> Result:
    key = Key.from_bytes((root / "source" / KEY).read_bytes())
    submission = read_submission(root / "submission")
    # All of root, since its metadata repeats the last run's results, staff notes included.
    hidden = [root, root / "source", root / "results"]
    limits = Limits(memory_bytes=WORKER_MEMORY)
    with Sandbox(Isolation.OTHER_USER, hidden, limits=limits) as sandbox:
        return with_memory_concerns(judge(key, submission, sandbox))


def with_memory_concerns(result: Result) -> Result:
    """Work that runs out of memory here may well have passed the student's own tests."""
    reason = f"It ran out of memory, with {WORKER_MEMORY // MB} MB. `autograder grade` allows more."
    concerns = tuple(
        Concern(problem=problem.name, reason=reason)
        for problem in result.problems
        if problem.failure and problem.failure.is_out_of_memory
    )
    if not concerns:
        return result
    review = result.review + concerns
    return msgspec.structs.replace(result, status=Standing.NEEDS_REVIEW, review=review)


if __name__ == "__main__":
    root, draft = map(Path, sys.argv[1:])
    draft.write_bytes(results_json(grade(root)))
