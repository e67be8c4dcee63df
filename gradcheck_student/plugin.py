"""The pytest plugin. Every pytest run loads this, so without an assignment it does nothing."""

from pathlib import Path

import pytest

from gradcheck_student.child import KEY_FILE
from gradcheck_student.practice import Practice
from gradcheck_student.selection import Selection


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("gradcheck", "checking an assignment")
    group.addoption("--assignment", help="a bundled assignment's name, or an assignment's folder")
    group.addoption("--submission", metavar="PATH", help="the notebook, script, folder or zip")
    group.addoption(
        "--explore",
        action="store_true",
        help="also try new graphs, and show the smallest that fails. No mark depends on this",
    )
    parser.addini("gradcheck_starter", f"in a released repo, the starter file beside {KEY_FILE}")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    options = early_config.known_args_namespace
    if options.assignment:
        options.noconftest = True  # whatever tests lie around are none of our business


def pytest_configure(config: pytest.Config) -> None:
    if work := _work(config):
        config.pluginmanager.register(Practice(config, work), "gradcheck-practice")
    elif config.option.submission or config.option.explore:
        raise pytest.UsageError("Run this in the assignment's repo, or name it with --assignment.")


def _work(config: pytest.Config) -> Selection | None:
    here, assignment = config.invocation_params.dir, config.option.assignment
    named = config.option.submission and (here / Path(config.option.submission).expanduser())
    starter = config.getini("gradcheck_starter")
    # A student's installation has no bundled assignments, so the repo answers to its own name.
    if config.inipath and starter and assignment in (None, Path(starter).stem):
        repo = config.inipath.parent
        is_alone = bool(named or assignment)
        return Selection(str(repo / KEY_FILE), named or repo, named or repo / starter, is_alone)
    if assignment:
        return Selection(assignment, named or here, named or here, is_alone=True)
    # pytest looks for its configuration beside the submission, which may lie outside the repo.
    keys = (folder / KEY_FILE for folder in (here, *here.parents))
    if named and (key := next(filter(Path.is_file, keys), None)):
        return Selection(str(key), named, named, is_alone=True)
    return None
