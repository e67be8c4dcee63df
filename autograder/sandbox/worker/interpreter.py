"""Runs the steps of one case beside the student's code. It decides nothing: the judge compares."""

import builtins
import operator
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from functools import cache, partial
from numbers import Real
from types import CodeType
from typing import Any

import numpy as np
from msgspec import msgpack

from . import frameworks
from .failures import WrongCount
from .host import Host
from .paths import Missing, assign, follow
from .script import Argument, Script, Step, Verb, head, tail
from .test_cell import run_test
from .values import ABSENT, PACKED, pack

OPERATIONS: dict[str, Callable[..., Any]] = {
    **vars(operator),
    "list": lambda *items: list(items),
    "asarray": lambda x: frameworks.current.module.asarray(x),
}
CALL, OP, METHOD, GET, SET, READ, REPEAT, EVAL, TEST = Verb
_NOT_THERE = object()


class _Scope(dict[str, Any]):
    """The names in an expression. One that the case does not bind is the student's."""

    def __init__(self, host: Host, variables: dict[str, Any]) -> None:
        super().__init__(variables, np=np)
        self._host = host

    def __missing__(self, name: str) -> Any:
        return self._host.find(name)


class Variables(dict[Any, Any]):
    def __missing__(self, name: Argument) -> Any:
        """Such as "layer.dW", or a number that stands for itself."""
        if not isinstance(name, str):
            return name
        if name in frameworks.FLOAT64:
            return frameworks.FRAMEWORKS[frameworks.FLOAT64[name]].module.float64
        if not tail(name):
            raise KeyError(name)
        return follow(self[head(name)], tail(name))


class PreludeNames(dict[str, Any]):
    """A prelude sees the graded names, as it does when a student pastes it below their code."""

    def __init__(self, host: Host) -> None:
        self._host = host

    def __missing__(self, name: str) -> Any:
        return getattr(builtins, name) if hasattr(builtins, name) else self._host.find(name)


class Interpreter:
    def __init__(self, host: Host, script: Script) -> None:
        self.host, self.script = host, script
        self.variables = Variables(frameworks.current.to_student(script.inputs))
        self.readings: list[float | msgpack.Ext] = []
        self.changed: list[tuple[str, str]] = []  # the function, and the argument that it changed
        self.read_only = ""  # an argument that is lent so
        self._lent: list[tuple[str, Any, Any]] = []  # the name, the copy and the original

    def run(self) -> None:
        if self.script.prelude:
            own = PreludeNames(self.host)
            exec(_compiled(self.script.prelude, "exec"), own)
            self.variables.update(own)
        self._run(self.script.steps)

    def _run(self, steps: Sequence[Step]) -> None:
        variables, remaining = self.variables, iter(steps)
        for step in remaining:
            verb, args = step.verb, []
            for name in step.args:  # a comprehension would cost as much as a scalar op does
                args.append(variables[name])
            if verb is OP:
                variables[step.results[0]] = OPERATIONS[step.name](*args)
            elif verb is CALL:
                self.call(self._function(step.name), step, args)
            elif verb is METHOD:
                self._name(getattr(args[0], step.name)(*args[1:]), step.results)
            elif verb is READ:
                self.readings += _readings(args, step.name)
            elif verb is EVAL:
                self.call(partial(self._evaluate_step, step), step, args)
            elif verb is TEST:
                run_test(self.host, step.name, str(args[0]), bool(args[1]), self.readings)
            elif verb is GET:
                variables[step.results[0]] = getattr(args[0], step.name)
            elif verb is SET:
                assign(args[0], step.name, args[1])
                variables.pop(f"{step.args[0]}.{step.name}", None)  # it now means the attribute
            else:
                self._run([*remaining] * int(args[0]))

    def _function(self, name: str) -> Any:
        if head(name) not in self.variables:
            return self.host.find(name)
        owner, _, path = name.partition(".")
        return operator.attrgetter(path)(self.variables[owner]) if path else self.variables[name]

    def evaluate(self, expression: str, **given: Any) -> Any:
        return eval(_compiled(expression, "eval"), {}, _Scope(self.host, self.variables | given))

    def _evaluate_step(self, step: Step, *args: Any) -> Any:
        return self.evaluate(step.name, **dict(zip(map(str, step.args), args, strict=True)))

    def call(self, function: Callable[..., Any], step: Step, args: list[Any]) -> None:
        # Copies, so that a forward pass that changes x cannot spoil the backward one.
        for name in step.lent:
            place = step.args.index(name)
            original, args[place] = args[place], snapshot(args[place])
            if name == self.read_only and isinstance(args[place], np.ndarray):
                args[place].flags.writeable = False
            self._lent.append((name, args[place], original))
        named = {name: args.pop() for name in reversed(step.keywords)} if step.keywords else {}
        self._name(function(*args, **named), step.results)
        # Earlier calls' copies too: a backward pass can reach them through its cache.
        for name, copy, original in self._lent:
            if all(name != x for _, x in self.changed) and _has_changed(copy, original):
                self.changed.append((step.name, name))

    def _name(self, returned: Any, names: Sequence[str]) -> None:
        if len(names) == 1:
            self.variables[names[0]] = returned
        elif names:
            self.variables.update(zip(names, _parts(returned, len(names)), strict=True))


@cache
def _compiled(code: str, mode: str) -> CodeType:
    return compile(code, "<case>", mode)


def _parts(returned: Any, count: int) -> list[Any]:
    """What `a, b = f()` would make of the result."""
    if returned is None or returned is Ellipsis:
        raise WrongCount(0)
    is_vector = isinstance(returned, frameworks.current.array_type) and returned.ndim == 1
    parts = list(returned) if is_vector or isinstance(returned, tuple | list | Iterator) else [0]
    if len(parts) != count:
        raise WrongCount(len(parts))
    return parts


def _readings(owners: list[Any], attribute: str) -> list[float | msgpack.Ext]:
    """An engine has thousands that are plain numbers, so those go the short way."""
    readings: list[float | msgpack.Ext] = []
    for owner in owners:
        value = getattr(owner, attribute, None) if attribute else owner
        readings.append(value if type(value) is float else _reading(owner, attribute))
    return readings


def _reading(value: Any, attribute: str) -> float | msgpack.Ext:
    """It is packed at once, so later steps cannot change it."""
    if attribute:
        owner, value = value, getattr(value, attribute, _NOT_THERE)
        if value is _NOT_THERE or type(value) is memoryview:  # NumPy's own numbers have a .data
            value = Missing(owner)
    if type(value) is float:
        return value
    if type(value) is Missing:
        owner = value.owner
        kind = "None" if owner is None or owner is Ellipsis else type(owner).__name__
        return msgpack.Ext(ABSENT, pack([kind, _numeric_attributes(owner)]))
    if isinstance(value, Real | Decimal):
        return float(value)
    return msgpack.Ext(PACKED, pack(frameworks.current.to_numpy(snapshot(value))))


def _numeric_attributes(owner: Any) -> list[str]:
    found = getattr(owner, "__dict__", {}).items()
    numeric = (int, float, np.ndarray, frameworks.current.array_type)
    # The patch that orders sets keeps a number of its own on each node.
    return [name for name, value in found if isinstance(value, numeric) and name != "_hash_turn"]


def snapshot(value: Any) -> Any:
    """A copy that later changes cannot reach."""
    if type(value) is float:
        return value
    if isinstance(value, np.ndarray):
        return np.array(value)
    if isinstance(value, frameworks.current.array_type):
        return frameworks.current.copy(value)
    if isinstance(value, dict):
        return {name: snapshot(part) for name, part in value.items()}
    if isinstance(value, list | tuple | Iterator):
        return [snapshot(part) for part in value]
    return None if value is Ellipsis else value


def _has_changed(now: Any, before: Any) -> bool:
    """A dict carries settings and state, which a function may update but must not remove."""
    if isinstance(before, dict):
        return not before.keys() <= now.keys()
    if isinstance(before, np.ndarray | frameworks.current.array_type):
        now, before = frameworks.current.to_numpy([now, before])
        return bool(now.shape != before.shape or now.tobytes() != before.tobytes())
    if isinstance(before, list):
        return len(now) != len(before) or any(
            type(a) is not type(b) or _has_changed(a, b) for a, b in zip(now, before, strict=True)
        )
    return False
