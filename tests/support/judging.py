"""Grade source text with the real judge, in a real worker process."""

import atexit
import gc
import json
from functools import cache

from filelock import FileLock

from autograder.assignment.lookup import find_assignment
from autograder.batch.cores import on_this_core
from autograder.batch.fingerprints import digest
from autograder.judge import judge, judge_program
from autograder.key.build import build_key
from autograder.key.key import Key
from autograder.loading import load
from autograder.sandbox import Isolation, Limits, Sandbox
from autograder.submission import Submission

shared_folder = None  # where the workers of a parallel run leave keys for each other


def key_of(assignment, seed=None):
    """The practice key, or a grading key if there is a seed."""
    return _built_once(assignment, seed)  # a cache would tell a default from an explicit None


@cache
def _built_once(assignment, seed):
    key = _built_or_shared(assignment, seed)
    gc.freeze()  # or every full collection would walk through the whole key
    return key


@on_this_core()
def _built_or_shared(assignment, seed):
    if shared_folder is None:
        return built(find_assignment(assignment), seed)
    stored = shared_folder / digest(f"{assignment} {seed}".encode())
    with FileLock(stored.with_suffix(".lock")):
        if not stored.exists():
            stored.write_bytes(built(find_assignment(assignment), seed).to_bytes())
    return Key.from_bytes(stored.read_bytes())


@cache
def sandbox(call_seconds=0.5):
    shared = Sandbox(Isolation.UNCONFINED, limits=Limits(call_seconds=call_seconds))
    atexit.register(shared.close)
    return shared


@on_this_core()
def built(assignment, seed=None):
    """Its key. A sandbox of its own would take longer to start than a small key takes to build."""
    return build_key(assignment, seed, sandbox=sandbox(call_seconds=2))


@on_this_core()
def grade(key, source):
    return judge(key, _submission(source), sandbox())


@on_this_core()
def marked(key, source, *, hangs=False):
    """Far quicker than `grade`: no mistake is named, no line sought and no other version tried."""
    submission = _submission(source)
    program = load(submission.files, key.needs, key.provided, key.course)
    chosen = sandbox(call_seconds=0.15) if hangs else sandbox()
    return judge_program(key, submission, program, chosen, diagnosed=False)


def _submission(source):
    files = source if isinstance(source, dict) else {"homework.py": source}
    encoded = {name: text.encode() for name, text in files.items()}
    return Submission(student="student", files=encoded)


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
