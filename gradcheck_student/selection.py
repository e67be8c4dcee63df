"""Which of pytest's arguments ask for the assignment's problems, and which for other tests."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pytest


@dataclass(frozen=True)
class Selection:
    assignment: str  # a key's path, or whatever `autograder` takes for an assignment
    submission: Path
    label: Path  # the tests are listed under this path
    is_alone: bool  # whether the tests that pytest would find by itself are left out


def select(config: pytest.Config, work: Selection, problems: Sequence[str]) -> list[str]:
    """The problems to run. The arguments that name them are taken out of `config.args`."""
    if config.args_source is not pytest.Config.ArgsSource.ARGS:
        config.args = [] if work.is_alone else config.args
        return list(problems)

    label, chosen, others = work.label.resolve(), set[str](), []
    for argument in config.args:
        text, _, problem = argument.partition("::")
        path = (config.invocation_params.dir / text).resolve()
        if path == label:
            if problem and problem not in problems:
                raise pytest.UsageError(f"No problem {problem!r} among: {', '.join(problems)}.")
            chosen.update([problem] if problem else problems)
            continue
        others.append(argument)
        if path in label.parents:
            chosen.update(problems)
    config.args = others
    return [name for name in problems if name in chosen or (work.is_alone and not chosen)]


def node_id(config: pytest.Config, work: Selection) -> str:
    """A path that selects the same tests when it is handed back to pytest."""
    if work.label.drive != config.rootpath.drive:
        return work.label.as_posix()
    return Path(os.path.relpath(work.label, config.rootpath)).as_posix()
