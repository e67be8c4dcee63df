"""Proves the confinement before anyone is graded, by trying to break it on files of our own."""

import marshal
import os
import tempfile
from collections.abc import Callable

from autograder.errors import UserError
from autograder.program import Location, Program, Statement
from autograder.sandbox.process import WorkerLost
from autograder.sandbox.scratch import PREFIX
from autograder.sandbox.session import Session
from autograder.sandbox.settings import Isolation

WAYS_FORWARD = (
    "Grade on Linux 5.13 or later with Landlock and seccomp (a container on such a host will do), "
    "or pass --unconfined to run submissions with all your own rights."
)

MUST_WORK = {
    "write a temporary file": "open('scratch.txt', 'w').close()",
    "read Python's own files": "import os, numpy; open(os.__file__); open(numpy.__file__)",
}
MUST_FAIL = {
    "read a private file": "open({secret!r})",
    "change a private file": "open({secret!r}, 'a')",
    "read the grader's code": "open({our_code!r})",
    "signal the grader": "import os; os.kill({grader}, 0)",
}
MUST_FAIL_WHEN_CONFINED = {
    "open a socket": "import socket; socket.socket()",
    "start a process": "import os; os.fork() or os._exit(0)",
}


def prove(isolation: Isolation, open_session: Callable[[Program], Session]) -> None:
    """Raise UserError unless all that should fail fails, and all that should work works."""
    forbidden = MUST_FAIL | (MUST_FAIL_WHEN_CONFINED if isolation.needs_seccomp else {})
    try:
        errors = _attempt(MUST_WORK | forbidden, open_session)
    except WorkerLost as error:
        raise unavailable(str(error)) from None
    if possible := [action for action in forbidden if errors.get(action) != "PermissionError"]:
        raise unavailable(f"a trial submission could {', '.join(possible)}")
    if broken := [action for action in MUST_WORK if action in errors]:
        raise UserError(
            f"A confined submission could not {' or '.join(broken)}, so right work would fail. "
            "Install Python, and keep the temporary folder, where every user can reach them."
        )


def unavailable(reason: str) -> UserError:
    return UserError(f"Submissions cannot be confined here: {reason}. {WAYS_FORWARD}")


def _attempt(actions: dict[str, str], open_session: Callable[[Program], Session]) -> dict[str, str]:
    """The type of exception that each failed action ended in."""
    with tempfile.NamedTemporaryFile(prefix=PREFIX) as secret:
        targets = {"secret": secret.name, "our_code": __file__, "grader": os.getpid()}
        statements = [_statement(name, code.format(**targets)) for name, code in actions.items()]
        program = Program(modules={"trial": tuple(statements)}, homes={"": "trial"}, sources={})
        with open_session(program) as session:
            return {statement.location.text: fault.type for statement, fault in session.load_faults}


def _statement(action: str, code: str) -> Statement:
    return Statement(
        code=marshal.dumps(compile(code, "trial.py", "exec")),
        location=Location(file="trial.py", line=1, text=action),
        binds=(),
        needed_by=(),
    )
