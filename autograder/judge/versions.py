"""Load a submission, and judge the code that it holds."""

from collections.abc import Sequence

import msgspec

from autograder.judge.grading import judge_program, ungraded
from autograder.key.key import Key
from autograder.loading import Unreadable, load
from autograder.result import Result
from autograder.sandbox import Sandbox
from autograder.submission import Submission


def judge(key: Key, submission: Submission, sandbox: Sandbox, only: Sequence[str] = ()) -> Result:
    """Grade one submission on all the key's problems, or `only` on some."""
    try:
        if submission.unreadable:
            raise Unreadable(submission.unreadable)
        program = load(submission.files, key.needs, key.provided)
    except Unreadable as error:
        result = ungraded(key, submission, str(error), only)
        return msgspec.structs.replace(result, confinement=sandbox.isolation)
    return judge_program(key, submission, program, sandbox, only)
