"""Changes the student's code for the length of one case.

A stand-in knows no mathematics. It asks the judge for every answer.
"""

import gc
import inspect
import itertools
import marshal
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cache, partial
from types import CodeType, FunctionType
from typing import Any

from .bugs import inject
from .engine_patches import StandInOps, override, walk_backward
from .host import Host, aliases, swap
from .interpreter import Interpreter
from .script import (
    EditLine,
    InjectBug,
    OrderSets,
    Patch,
    UseReference,
    UseReferenceOps,
    UseReferenceTraversal,
)


def apply(patch: Patch, interpreter: Interpreter, undo: ExitStack) -> None:
    host = interpreter.host
    match patch:
        case InjectBug():
            inject(patch, interpreter)
        case OrderSets(node, direction):
            _order_sets(host.find(node), direction)
        case UseReference():
            _use_reference(patch, host, undo)
        case UseReferenceOps():
            StandInOps(patch, host).install(undo)
        case UseReferenceTraversal(engine):
            override(host.find(engine.node), engine.backward, partial(walk_backward, engine), undo)
        case EditLine(code):
            for edited in _code_within(marshal.loads(code)):
                for function in _functions_in(edited.co_filename).get(_place(edited), ()):
                    swap(function, "__code__", edited, undo)


def _use_reference(patch: UseReference, host: Host, undo: ExitStack) -> None:
    original = host.find(patch.call.function)
    if not inspect.isfunction(original) or original.__closure__:
        for owner, name in aliases(original, host.modules):
            swap(owner, name, _stand_in(patch, host, original), undo)
        return

    # Change the function itself, since it may also be held in a table or a default argument.
    def redirect(*args: Any, _to: Any, **kwargs: Any) -> Any:
        return _to(*args, **kwargs)

    twin = FunctionType(original.__code__, original.__globals__, None, original.__defaults__)
    twin.__kwdefaults__ = original.__kwdefaults__
    swap(original, "__code__", redirect.__code__, undo)
    swap(original, "__kwdefaults__", {"_to": _stand_in(patch, host, twin)}, undo)


def _stand_in(patch: UseReference, host: Host, original: Any) -> Callable[..., Any]:
    call, forward, signature = patch.call, patch.forward, inspect.signature(original)

    def stand_in(*args: Any, **kwargs: Any) -> Any:
        given = signature.bind(*args, **kwargs).args
        known = dict(zip(call.parameters, given, strict=False))
        for name in forward.results[1:]:  # our cache is simply the forward pass's arguments
            known.update(zip(forward.parameters, known.pop(name, ()), strict=False))
        answer = host.ask([call.function, known])
        if answer is None:  # the reference takes no such arguments
            return original(*args, **kwargs)
        returned = tuple(answer.get(name, given) for name in call.results)
        return returned[0] if len(returned) == 1 else returned

    return stand_in


def _code_within(code: CodeType) -> Iterator[CodeType]:
    """That of each function and method. A function inside one of those comes along with it."""
    for inner in (each for each in code.co_consts if isinstance(each, CodeType)):
        yield from [inner] if inner.co_flags & inspect.CO_NEWLOCALS else _code_within(inner)


def _place(code: CodeType) -> tuple[int, str, tuple[str, ...]]:
    return code.co_firstlineno, code.co_qualname, code.co_freevars


@cache
def _functions_in(filename: str) -> dict[Any, list[FunctionType]]:
    """Wherever they are kept: a decorator or a table may be all that holds one."""
    found: dict[Any, list[FunctionType]] = {}
    for each in gc.get_objects():
        if type(each) is FunctionType and each.__code__.co_filename == filename:
            found.setdefault(_place(each.__code__), []).append(each)
    return found


_turns = itertools.count()


def _order_sets(node_class: Any, direction: int) -> None:
    """Sets order nodes by their addresses, so a buggy engine would vary from run to run.

    We hash each node by its turn instead, and the same submission gets the same numbers.
    """
    global _turns
    _turns = itertools.count(0, direction)
    if node_class.__hash__ is object.__hash__ and node_class.__dictoffset__:
        node_class.__hash__ = _hash_by_turn


def _hash_by_turn(node: Any) -> int:
    attributes: dict[str, int] = node.__dict__
    if "_hash_turn" not in attributes:
        attributes["_hash_turn"] = next(_turns) % 2**30
    return attributes["_hash_turn"]
