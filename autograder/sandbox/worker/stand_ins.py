"""Stand-ins for a forward function or method, and its backward one.

A stand-in knows no mathematics. It asks the judge for every answer, or else measures slopes.
"""

import inspect
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from . import frameworks
from .host import Host, aliases, swap
from .interpreter import snapshot
from .paths import assign, follow
from .script import Call, MeasureGradients, UseReference, head, tail

Function = Callable[..., Any]
Owners = dict[str, Any]  # a call's object and arguments, in which it may leave results


class ForwardPass(NamedTuple):
    holder: Any  # its cache or its object, kept so that nothing else gets the same id
    inputs: dict[str, Any]
    skipped: Callable[[], Any] | None  # the student's own pass, if the judge answered for it


class StandIns:
    def __init__(self, patch: UseReference, host: Host) -> None:
        self.patch, self.host = patch, host
        self.forward = next(iter(patch.calls.values()))
        self.passes: dict[int, ForwardPass] = {}  # by the id of the holder

    def install(self, undo: ExitStack) -> None:
        for name, call in self.patch.calls.items():
            owner, _, method = name.rpartition(".")
            if not owner:
                self._replace_function(name, undo)
            elif name == call.function:
                original = getattr(self.host.find(owner), method, _absent)
                static = staticmethod(self._stand_in(name, original))
                swap(self.host.find(owner), method, static, undo)
            else:
                self._replace_method(name, self.host.find(owner), method, undo)

    def _replace_method(self, name: str, owner: type, method: str, undo: ExitStack) -> None:
        original = inspect.getattr_static(owner, method, _absent)

        def bound(this: Any) -> Function:
            return self._stand_in(name, original.__get__(this, type(this)), this)

        swap(owner, method, lambda this, *args, **named: bound(this)(*args, **named), undo)

    def _replace_function(self, name: str, undo: ExitStack) -> None:
        original = self.host.find(name)
        if not inspect.isfunction(original) or original.__closure__:
            for owner, alias in aliases(original, self.host.modules):
                swap(owner, alias, self._stand_in(name, original), undo)
            return

        # Change the function itself, since it may also be held in a table or a default argument.
        def redirect(*args: Any, _to: Any, **kwargs: Any) -> Any:
            return _to(*args, **kwargs)

        twin = FunctionType(original.__code__, original.__globals__, None, original.__defaults__)
        twin.__kwdefaults__ = original.__kwdefaults__
        swap(original, "__code__", redirect.__code__, undo)
        swap(original, "__kwdefaults__", {"_to": self._stand_in(name, twin)}, undo)

    def _stand_in(self, name: str, original: Function, this: Any = None) -> Function:
        call = self.patch.calls[name]

        def stand_in(*args: Any, **named: Any) -> Any:
            given = inspect.signature(original).bind(*args, **named)
            known = snapshot(self._inputs(call, given, this))
            owners = {head(call.function): this} | _arguments(call, given)
            answer, skipped = self._answer(name, known, this), None
            if answer is None:  # the judge knows no answer for such arguments
                returned = original(*self._with_own_caches(call, given.args, this), **given.kwargs)
            else:
                if call is self.forward:
                    skipped = partial(original, *snapshot(given.args), **snapshot(given.kwargs))
                returned = self._give(call, answer, given.args, owners)
            results = _results(call, returned, owners)
            if call is self.forward:
                holders = [this] if this is not None else map(results.get, self.patch.caches)
                self.passes |= {id(each): ForwardPass(each, known, skipped) for each in holders}
            if self.patch.only_listens:
                graded = {x: results[x] for x in results if x not in self.patch.caches}
                self.host.ask([name, known, snapshot(graded)])
            return returned

        return stand_in

    def _answer(self, name: str, known: dict[str, Any], this: Any) -> Any:
        return None if self.patch.only_listens else self.host.ask([name, known])

    def _inputs(self, call: Call, given: inspect.BoundArguments, this: Any) -> dict[str, Any]:
        """By the signature's names. Those of a backward pass include its forward pass's."""
        known = _arguments(call, given)
        if call is self.forward:
            own = (x for x in self.patch.attributes if head(x) == head(call.function))
            return known | {x: follow(this, tail(x)) for x in own}
        for holder in [this, *(known.pop(name, None) for name in self.patch.caches)]:
            if id(holder) in self.passes:
                known |= self.passes[id(holder)].inputs
            elif isinstance(holder, tuple):  # the caller has made a cache of its own
                known |= zip(self.forward.parameters, holder, strict=False)
        return known

    def _with_own_caches(self, call: Call, args: tuple[Any, ...], this: Any) -> list[Any]:
        """The student's backward pass cannot read our cache, so their forward pass must run now."""
        earlier = (self.passes.get(id(holder)) for holder in (this, *args))
        skipped = next((each.skipped for each in earlier if each and each.skipped), None)
        if call is self.forward or skipped is None:
            return list(args)
        own = _results(self.forward, skipped(), {})
        caches = {n: own.get(x) for n, x in enumerate(call.parameters) if x in self.patch.caches}
        return [caches.get(n, arg) for n, arg in enumerate(args)]

    def _give(
        self, call: Call, answer: dict[str, Any], cache: tuple[Any, ...], owners: Owners
    ) -> Any:
        """Our cache is simply the forward pass's arguments."""
        for name in (name for name in call.results if name not in call.returned):
            assign(owners.get(head(name)), tail(name), answer[name])
        returned = tuple(answer.get(name, cache) for name in call.returned)
        return returned[0] if len(returned) == 1 else returned or None


class MeasuredGradients(StandIns):
    patch: MeasureGradients
    STEP = 1e-6

    def __init__(self, patch: MeasureGradients, host: Host) -> None:
        super().__init__(patch, host)
        self.forward_passes: dict[int, Function] = {}  # the student's own, by the id of its object

    def _stand_in(self, name: str, original: Function, this: Any = None) -> Function:
        if self.patch.calls[name] is self.forward:
            self.forward_passes[id(this)] = original
        return super()._stand_in(name, original, this)

    def _answer(self, name: str, known: dict[str, Any], this: Any) -> Any:
        if self.patch.calls[name] is self.forward:
            return None
        attributes = {x: follow(this, tail(x)) for x in self.patch.attributes if x in known}
        gradients = {d: self._gradient(x, known, this) for d, x in self.patch.targets.items()}
        for attribute, value in attributes.items():
            assign(this, tail(attribute), value)
        return frameworks.current.to_student(gradients)

    def _gradient(self, name: str, known: dict[str, Any], this: Any) -> Any:
        x = np.array(frameworks.current.to_numpy(known[name]), dtype=float)
        gradient = np.zeros_like(x)
        for place in np.ndindex(x.shape):
            for step in (self.STEP, -self.STEP):
                moved = x.copy()
                moved[place] += step
                inputs = snapshot(known) | {name: frameworks.current.to_student(moved[()])}
                gradient[place] += self._weighted_output(inputs, this) / (2 * step)
        return gradient[()]

    def _weighted_output(self, inputs: dict[str, Any], this: Any) -> float:
        """The number whose gradients the backward pass should give."""
        for attribute in (x for x in self.patch.attributes if x in inputs):
            assign(this, tail(attribute), inputs[attribute])
        call, args = self.forward, [inputs[name] for name in self.forward.parameters]
        named = {name: args.pop() for name in reversed(call.keywords)}
        results = _results(call, self.forward_passes[id(this)](*args, **named), {})
        terms = [results[out] * inputs[name] for out, name in self.patch.upstreams.items()]
        return float(
            sum(map(np.sum, frameworks.current.to_numpy(terms or [*results.values()][:1])))
        )


def _absent(*args: Any, **named: Any) -> None:
    raise NotImplementedError


def _arguments(call: Call, given: inspect.BoundArguments) -> dict[str, Any]:
    given.apply_defaults()
    placed = len(call.parameters) - len(call.keywords)
    known = dict(zip(call.parameters[:placed], given.args, strict=False))
    known |= zip(call.parameters[placed:], map(given.arguments.get, call.keywords), strict=True)
    return known


def _results(call: Call, returned: Any, owners: Owners) -> dict[str, Any]:
    is_row = len(call.returned) > 1 and isinstance(returned, tuple | list)
    results = dict(zip(call.returned, returned if is_row else [returned], strict=False))
    attributes = (name for name in call.results if name not in call.returned)
    return results | {x: follow(owners.get(head(x)), tail(x)) for x in attributes}
