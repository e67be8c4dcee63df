"""Changes the student's code for the length of one case."""

import gc
import inspect
import itertools
import marshal
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache, partial
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from .bugs import inject
from .engine_patches import StandInArrayOps, StandInOps, override, walk_backward
from .host import swap
from .interpreter import Interpreter
from .script import (
    EditLine,
    IgnoreSeeds,
    InjectBug,
    MeasureGradients,
    OrderSets,
    Patch,
    ReadOnly,
    UseReference,
    UseReferenceArrayOps,
    UseReferenceOps,
    UseReferenceTraversal,
    WatchLines,
    WatchValues,
)
from .stand_ins import MeasuredGradients, StandIns
from .watching import watch_lines, watch_values


def apply(patch: Patch, interpreter: Interpreter, undo: ExitStack) -> None:
    host = interpreter.host
    match patch:
        case OrderSets():
            _order_sets(host.find(patch.node), patch.direction)
        case InjectBug():
            inject(patch, interpreter)
        case MeasureGradients():
            MeasuredGradients(patch, host).install(undo)
        case UseReference():
            StandIns(patch, host).install(undo)
        case WatchLines():
            watch_lines(patch, host, undo)
        case WatchValues():
            watch_values(patch, host, undo)
        case ReadOnly(argument):
            interpreter.read_only = argument
        case IgnoreSeeds():
            _ignore_seeds(undo)
        case UseReferenceOps():
            StandInOps(patch, host).install(undo)
        case UseReferenceArrayOps():
            StandInArrayOps(patch, interpreter).install(undo)
        case UseReferenceTraversal(engine):
            override(host.find(engine.node), engine.backward, partial(walk_backward, engine), undo)
        case EditLine(code):
            for edited in _code_within(marshal.loads(code)):
                for function in _functions_in(edited.co_filename).get(_place(edited), ()):
                    swap(function, "__code__", edited, undo)


def _ignore_seeds(undo: ExitStack) -> None:
    new_generator = np.random.default_rng
    swap(np.random, "default_rng", lambda *_, **__: new_generator(), undo)
    seeders = dict.fromkeys(("random", "numpy.random"), "seed")
    seeders |= dict.fromkeys(("torch", "torch.random"), "manual_seed")
    for module, name in seeders.items():
        if module in sys.modules:
            swap(sys.modules[module], name, lambda *_, **__: None, undo)


def _code_within(code: CodeType) -> Iterator[CodeType]:
    """That of each function and method, however deep: a factory may have made one already."""
    for inner in (each for each in code.co_consts if isinstance(each, CodeType)):
        if inner.co_flags & inspect.CO_NEWLOCALS and inner.co_name.isidentifier():
            yield inner
        yield from _code_within(inner)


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
        node_class.__hash__, node_class._hash_turn = _hash_by_turn, None


def _hash_by_turn(node: Any) -> int:
    turn: int | None = node._hash_turn
    if turn is None:
        turn = next(_turns) % 2**30
        object.__setattr__(node, "_hash_turn", turn)  # the class may guard its attributes
    return turn
