"""Grade source text with the real judge, in a real worker process."""

import atexit
import json
from functools import cache

from autograder.assignment.lookup import find_assignment
from autograder.judge import judge
from autograder.key.build import build_key
from autograder.sandbox import Isolation, Limits, Sandbox
from autograder.submission import Submission


def key_of(assignment, seed=None):
    """The practice key, or a grading key if there is a seed."""
    return _built_once(assignment, seed)  # a cache would tell a default from an explicit None


@cache
def _built_once(assignment, seed):
    return build_key(find_assignment(assignment), seed)


@cache
def sandbox():
    shared = Sandbox(Isolation.UNCONFINED, limits=Limits(call_seconds=0.5))
    atexit.register(shared.close)
    return shared


def grade(key, source):
    files = source if isinstance(source, dict) else {"homework.py": source}
    encoded = {name: text.encode() for name, text in files.items()}
    return judge(key, Submission(student="student", files=encoded), sandbox())


def faults(result):
    """The status of each problem that is not correct."""
    return {p.name: str(p.status) for p in result.problems if p.status != "correct"}


def problem(result, name):
    (found,) = (p for p in result.problems if p.name == name)
    return found


@cache
def master_source(assignment):
    """The code of a bundled master notebook, as one script."""
    found = find_assignment(assignment)
    cells = json.loads((found.folder / found.solution).read_text(encoding="utf-8"))["cells"]
    return "\n\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")


def planted(source, old, new):
    """The source with one passage replaced."""
    assert source.count(old) == 1, f"{old!r} occurs {source.count(old)} times"
    return source.replace(old, new)
