"""Makes a right solution make one mistake."""

import itertools
from collections.abc import Callable
from typing import Any

from .interpreter import Interpreter, snapshot
from .script import Bug, InjectBug, Step

_FACTORS = {Bug.SIGN: -1, Bug.SCALE: 2}


def spoil(value: Any, bug: Bug | None) -> Any:
    """Every array in a nest, with the bug."""
    if isinstance(value, dict):
        return {key: spoil(part, bug) for key, part in value.items()}
    if isinstance(value, list):
        return [spoil(part, bug) for part in value]
    if value is None or isinstance(value, str) or bug is None:
        return value
    if bug is Bug.UPSTREAM:
        return value * 0 + 1
    return getattr(value, "T", value) if bug is Bug.TRANSPOSE else value * _FACTORS.get(bug, 1)


def inject(patch: InjectBug, interpreter: Interpreter) -> None:
    call, variables = interpreter.call, interpreter.variables
    earlier_calls = itertools.count()

    def call_with_bug(function: Callable[..., Any], step: Step, args: list[Any]) -> None:
        if step.name != patch.function or next(earlier_calls) < patch.spared:
            call(function, step, args)
            return
        name = (
            str((*step.args, *step.results)[patch.variable])
            if isinstance(patch.variable, int)
            else patch.variable
        )
        before = snapshot(variables.get(name))
        if patch.part == "before":
            args[step.args.index(name)] = spoil(before, patch.bug)
        call(function, step, args)
        if patch.part == "after":
            variables[name] = spoil(snapshot(variables[name]), patch.bug)
        elif patch.part == "change" and variables[name] is not None:
            variables[name] = before + spoil(variables[name] - before, patch.bug)

    vars(interpreter)["call"] = call_with_bug  # an interpreter lasts for only one case
