"""The bugs that apply to each kind of problem.

A plant is a copy of the key whose calls reach the solution through a wrapper from `saboteur`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from autograder.assignment.glue import Glue
from autograder.assignment.signatures import Call, Task
from autograder.authoring import saboteur
from autograder.authoring.verdicts import Fate
from autograder.key.banks import (
    AnyBank,
    DescentBank,
    FunctionBank,
    GraphBank,
    NetworkBank,
    OpBank,
    TrainingBank,
)
from autograder.key.key import Key
from autograder.nests import leaves

PLANTED = "_planted"  # the glue's name for the wrapper
SABOTEUR = "_saboteur"
MORE_VARIETY = "Vary the field 'inputs' so that the mistake changes the result."


@dataclass(frozen=True)
class Plant:
    bug: str
    key: Key
    advice: str = MORE_VARIETY
    if_unnoticed: Fate = Fate.SURVIVED


@dataclass(frozen=True)
class Wrapper:
    """One call of a function of `saboteur`, which is to run in the solution's process."""

    wrap: Callable[..., Any]
    function: str
    bug: str
    settings: tuple[Any, ...]

    def key(self, key: Key, banks: Sequence[AnyBank]) -> Key:
        target = self.function if self.function in Glue(key.glue) else f"student.{self.function}"
        call = f"{SABOTEUR}.{self.wrap.__name__}({target}, {self.bug!r}, *{self.settings!r})"
        return replace(
            key,
            banks=tuple(banks),
            glue=f"{key.glue}\nimport student\nimport {SABOTEUR}\n{PLANTED} = {call}\n",
            provided=key.provided | {f"{SABOTEUR}.py": Path(saboteur.__file__).read_bytes()},
        )


def plants_in(bank: AnyBank, key: Key) -> Iterator[Plant]:
    match bank:
        case FunctionBank():
            return _in_function(bank, key)
        case NetworkBank():
            return _in_networks(bank, key)
        case DescentBank() | TrainingBank():
            return _in_descent(bank, key)
        case OpBank() | GraphBank():
            return _in_engine(bank, key)


def _spoilt(task: Task) -> Iterator[tuple[str, Wrapper, Task]]:
    """Each result with each bug in turn, and the task that then calls the wrapper."""
    call, graded = task.calls[-1], list(task.gradients or task.values)
    planted = call._replace(function=PLANTED)
    calling = replace(task, **{"backward" if task.backward else "forward": planted})
    if task.upstream:
        place = (call.parameters.index(task.upstream),)
        yield graded[0], Wrapper(saboteur.in_argument, call.function, "upstream", place), calling
    for name in graded:
        for bug in ("sign", "scale", "transpose"):
            if name in call.results:
                settings = call.results.index(name), len(call.results)
                yield name, Wrapper(saboteur.in_result, call.function, bug, settings), calling
            else:
                place = (call.parameters.index(name),)
                returning = Task(forward=planted._replace(results=(name,)), values=(name,))
                yield name, Wrapper(saboteur.in_update, call.function, bug, place), returning


def _in_function(bank: FunctionBank, key: Key) -> Iterator[Plant]:
    for name, wrapper, task in _spoilt(bank.task):
        arrays = [x for case in bank.cases for x in leaves(case.expected[name]).values()]
        if wrapper.bug == "transpose" and all(np.ndim(x) < 2 for x in arrays):
            continue
        is_idle = wrapper.bug == "transpose" and all(map(_is_symmetric, arrays))
        state = "too small to check" if any(map(np.any, arrays)) else "zero"
        yield Plant(
            wrapper.bug,
            wrapper.key(key, [replace(bank, task=task, also=())]),
            f"{name} is {state} in every case. Change the ranges in the field 'inputs', as in "
            f"array(..., low=-2, high=2). If it is {state} by nature, name it _ in the signature.",
            Fate.NO_EFFECT if is_idle else Fate.SURVIVED,
        )


def _is_symmetric(x: Any) -> bool:
    return np.shape(x) == np.shape(x)[::-1] and np.allclose(x, np.transpose(x))


def _in_networks(bank: NetworkBank, key: Key) -> Iterator[Plant]:
    """The first layer is right on its own, and has the bug only inside a network."""
    name, task = next(iter(bank.layers.items()))
    for _, wrapper, planted in _spoilt(task):
        if wrapper.bug != "transpose":  # the next layer would only crash
            networks = replace(bank, layers=bank.layers | {name: planted})
            yield Plant(wrapper.bug, wrapper.key(key, [*key.select([name]), networks]))


def _in_descent(bank: DescentBank | TrainingBank, key: Key) -> Iterator[Plant]:
    function, parameters, results = bank.call
    for bug in ("sign", "scale"):
        if isinstance(bank, TrainingBank):
            wrapper = Wrapper(saboteur.in_training, function, bug, (parameters.index("gradient"),))
        elif bank.engine:
            wrapper = Wrapper(saboteur.in_argument, function, bug, (parameters.index("lr"),))
        else:
            results = results or parameters[:1]  # the wrapper never works in place
            wrapper = Wrapper(saboteur.in_step, function, bug, (parameters[0], bank.call.results))
        planted = replace(bank, call=Call(PLANTED, parameters, results))
        yield Plant(bug, wrapper.key(key, [planted]))


def _in_engine(bank: OpBank | GraphBank, key: Key) -> Iterator[Plant]:
    (graphs,) = (other for other in key.banks if isinstance(other, GraphBank))
    planted = replace(graphs, engine=graphs.engine | {"Value": PLANTED})
    # The judge tests an op with the help of others, and these two are enough.
    ops = [b for b in key.banks if isinstance(b, OpBank) and b.name in (bank.name, "add", "mul")]
    for bug in ("upstream", "sign", "scale", "overwrite"):
        settings = bank.name, graphs.engine
        wrapper = Wrapper(saboteur.in_engine, graphs.engine["Value"], bug, settings)
        advice = "Put both add and mul in the field 'points', since they help to test other ops."
        yield Plant(bug, wrapper.key(key, [*ops, planted]), advice)
