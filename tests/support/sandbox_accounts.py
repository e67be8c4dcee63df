"""Runs a grader under another account, or on a system that lacks Landlock or seccomp."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from textwrap import dedent

import pytest

import autograder
from autograder.sandbox.installation import library_folders

NOBODY = 65534
AS_NOBODY = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
FOLDERS = [str(Path(__file__).parent), str(Path(autograder.__file__).parents[1])]

# As under an old container runtime: the system calls are simply not there.
WITHOUT = """
import errno, seccompy
rules = seccompy.Filter()
for name in {calls!r}:
    rules.errno(name, errno.ENOSYS)
rules.load()
"""
NO_LANDLOCK = ("landlock_create_ruleset",)
NO_SECCOMP = ("seccomp",)


def is_root():
    return sys.platform == "linux" and os.geteuid() == 0


def environment():
    return {"PYTHONPATH": os.pathsep.join([*FOLDERS, *library_folders()])}


@cache
def public_python():
    """A Python that an ordinary user can run with our libraries. Ours may lie in root's home."""
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    for python in (sys.executable, f"/usr/bin/python{version}"):
        command = [python, "-c", "import sandbox_helpers"]
        try:
            subprocess.run(command, env=environment(), cwd="/", check=True, **AS_NOBODY)
        except (OSError, subprocess.CalledProcessError):
            continue
        return python
    return pytest.skip("no Python here that an ordinary user can run")


def run_grader(script, *, python=sys.executable, without=(), **options):
    """Run a script in a new interpreter, and give what it printed."""
    prelude = WITHOUT.format(calls=without) if without else ""
    command = [python, "-P", "-c", prelude + dedent(script)]
    done = subprocess.run(
        command, env=environment(), capture_output=True, text=True, timeout=120, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
