"""Small submissions for the sandbox's tests, and ways to call them."""

import sys
import time
from contextlib import contextmanager
from importlib.util import find_spec
from textwrap import dedent, indent

import pytest

from autograder.limits import MB
from autograder.loading import load
from autograder.sandbox import Limits
from autograder.sandbox.session import encoded
from autograder.sandbox.worker.script import Script, Step, Verb

SHORT = Limits(
    call_seconds=0.4,
    statement_seconds=0.4,
    idle_seconds=0.6,
    memory_bytes=400 * MB,
    scratch_bytes=4 * MB,
    scratch_files=200,
)

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def installed(framework):
    if not find_spec(framework):
        pytest.skip(f"needs {framework}")
    return framework


def program(source, names=("f",)):
    return load({"hw.py": dedent(source).lstrip("\n").encode()}, names)


def function(body):
    """A submission whose `f(x)` has this body, starting on line 2."""
    return program("def f(x):\n" + indent(dedent(body).lstrip("\n"), "    "))


def case(x=None, name="f"):
    steps = Step(Verb.CALL, name, ("x",), ("out",)), Step(Verb.READ, "", ("out",))
    return encoded(Script(steps, {"x": x}))


def call(session, x=None, name="f"):
    [reply] = session.run([case(x, name)])
    return reply


def result(reply):
    assert reply.fault is None, reply.fault
    return reply.readings[0]


def run(sandbox, body, x=None, **options):
    """The reply of one call to a function with this body."""
    with sandbox.open(function(body), **options) as session:
        return call(session, x)


@contextmanager
def killed_afterwards(process):
    with process:
        try:
            yield process
        finally:
            process.kill()


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()
