"""Swap a student's faulty function for a right one, so that one bug costs once.

A stand-in knows no mathematics. It asks the judge for every answer.
"""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from types import FunctionType
from typing import Any

from ..host import Host

Call = tuple[str, Sequence[str], Sequence[str]]  # function, parameters, results
_UNSET = object()


@contextmanager
def swapped(owner: Any, name: str, replacement: Any) -> Iterator[None]:
    original = vars(owner).get(name, _UNSET)
    setattr(owner, name, replacement)
    try:
        yield
    finally:
        if original is _UNSET:
            delattr(owner, name)
        else:
            setattr(owner, name, original)


def aliases(function: Any, owners: Iterable[Any]) -> list[tuple[Any, str]]:
    """Every name under which these modules and classes hold the function."""
    return [(o, name) for o in owners for name, value in vars(o).items() if value is function]


@contextmanager
def functions_put_right(host: Host, problems: Sequence[Sequence[Call]]) -> Iterator[None]:
    with ExitStack() as stack:
        for calls in problems:
            for call in calls:
                original = host.find(call[0])
                replacement = _stand_in(host, original, call, forward=calls[0])
                if inspect.isfunction(original) and not original.__closure__:
                    stack.enter_context(_redirected(original, replacement))
                    continue
                for owner, name in aliases(original, host.modules):
                    stack.enter_context(swapped(owner, name, replacement))
        yield


@contextmanager
def _redirected(function: FunctionType, replacement: Callable[..., Any]) -> Iterator[None]:
    """Change the function itself, since it may also be held in a table or a default argument."""

    def redirect(*args: Any, _to: Any, **kwargs: Any) -> Any:
        return _to(*args, **kwargs)

    original = function.__code__, function.__kwdefaults__
    function.__code__, function.__kwdefaults__ = redirect.__code__, {"_to": replacement}
    try:
        yield
    finally:
        function.__code__, function.__kwdefaults__ = original


def _stand_in(host: Host, original: Any, call: Call, forward: Call) -> Callable[..., Any]:
    function, parameters, results = call
    _, forward_parameters, forward_results = forward
    signature = inspect.signature(original)

    def stand_in(*args: Any, **kwargs: Any) -> Any:
        args = signature.bind(*args, **kwargs).args
        known = dict(zip(parameters, args, strict=False))
        for cache in forward_results[1:]:  # our cache is simply the forward pass's arguments
            known.update(zip(forward_parameters, known.pop(cache, ()), strict=False))
        answer = host.ask([function, known])
        returned = tuple(answer.get(name, args) for name in results)
        return returned[0] if len(returned) == 1 else returned

    return stand_in
