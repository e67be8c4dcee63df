"""The pytest plugin. Every pytest run loads this, so without an assignment it does nothing.

pytest stops if two plugins define one option, and `--submission` is a likely name in any course's
`conftest.py`. So we define an option last, and only if it was typed and nobody else has it.
"""

import argparse
import os
import re
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from gradcheck_student.child import KEY_FILE
from gradcheck_student.practice import Practice
from gradcheck_student.selection import Selection

_OPTIONS: dict[str, dict[str, Any]] = {
    "assignment": {"metavar": "NAME", "help": "a bundled assignment, or an assignment's folder"},
    "submission": {"metavar": "PATH", "help": "the notebook, script, folder or zip"},
    "explore": {
        "action": "store_true",
        "help": "also try new graphs, and show the smallest that fails. It changes no score",
    },
}
_MAY_DEFINE_ASSIGNMENT = re.compile(
    rb"""["']--assignment["']|pytest_plugins|import.*pytest_addoption"""
)
_TYPED = pytest.StashKey[dict[str, str]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("gradcheck_starter", f"in a released repo, the starter file beside {KEY_FILE}")


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None]:
    typed, early = _typed_options(args), early_config.known_args_namespace
    in_repo = bool(_starter(early_config) or _nearest_key(early_config))
    if in_repo:  # pytest has taken our values for paths, and would load the conftest beside them
        early.file_or_dir = [path for path in early.file_or_dir if path not in typed.values()]
    if "assignment" in typed and _is_free(parser, "assignment"):
        texts = (path.read_bytes() for path in _conftests(early_config))
        if not any(map(_MAY_DEFINE_ASSIGNMENT.search, texts)):
            early.noconftest = True  # whatever tests lie around are none of our business

    yield

    free = [name for name in (_OPTIONS if early.help else typed) if _is_free(parser, name)]
    for name in free:
        group = parser.getgroup("gradcheck", "checking an assignment")
        group.addoption(f"--{name}", dest=f"gradcheck_{name}", **_OPTIONS[name])
    is_for_us = in_repo or "assignment" in free
    early_config.stash[_TYPED] = {x: typed[x] for x in typed if is_for_us or x in free}


def pytest_configure(config: pytest.Config) -> None:
    typed = config.stash.get(_TYPED, {})
    if work := _work(config, typed.get("assignment"), typed.get("submission")):
        practice = Practice(config, work, explores="explore" in typed)
        config.pluginmanager.register(practice, "gradcheck-practice")
    elif typed:
        raise pytest.UsageError("Run this in the assignment's repo, or name it with --assignment.")


def _typed_options(args: list[str]) -> dict[str, str]:
    """Any of them may be another plugin's, with or without a value, so nothing is refused here."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for name in _OPTIONS:
        parser.add_argument(f"--{name}", nargs="?", const="", default=argparse.SUPPRESS)
    typed = vars(parser.parse_known_args(args)[0])
    return typed | {"explore": ""} if "explore" in typed else typed  # a path may follow it


def _is_free(parser: pytest.Parser, name: str) -> bool:
    try:
        _, unknown = parser.parse_known_and_unknown_args([f"--{name}"])
    except pytest.UsageError:  # it is known, and needs a value
        return False
    return bool(unknown)


def _conftests(config: pytest.Config) -> Iterator[Path]:
    """Those in which pytest might look for options."""
    here = config.invocation_params.dir
    starts = [here, *(here / x.partition("::")[0] for x in config.known_args_namespace.file_or_dir)]
    starts += [path for x in config.getini("testpaths") for path in config.rootpath.glob(x)]
    for start in starts:
        folders = (start, *start.parents, *start.glob("test*"))
        yield from filter(os.path.isfile, (folder / "conftest.py" for folder in folders))


def _starter(config: pytest.Config) -> str:
    """Empty outside a released repo, even if another project has a setting of this name."""
    has_key = config.inipath and (config.inipath.parent / KEY_FILE).is_file()
    is_repo = has_key or "gradcheck" in config.getini("required_plugins")
    return str(config.getini("gradcheck_starter")) if is_repo else ""


def _nearest_key(config: pytest.Config) -> Path | None:
    here = config.invocation_params.dir
    return next(filter(os.path.isfile, (x / KEY_FILE for x in (here, *here.parents))), None)


def _work(config: pytest.Config, assignment: str | None, path: str | None) -> Selection | None:
    here, starter = config.invocation_params.dir, _starter(config)
    named = here / Path(path).expanduser() if path else None
    # A student's installation has no bundled assignments, so the repo answers to its own name.
    if config.inipath and starter and assignment in (None, Path(starter).stem):
        repo = config.inipath.parent
        is_alone = bool(named or assignment)
        return Selection(str(repo / KEY_FILE), named or repo, named or repo / starter, is_alone)
    if assignment:
        return Selection(assignment, named or here, named or here, is_alone=True)
    # pytest looks for its configuration beside the submission, which may lie outside the repo.
    if named and (key := _nearest_key(config)):
        return Selection(str(key), named, named, is_alone=True)
    return None
