"""What a worker can be asked to run: a few steps, perhaps on code that is patched meanwhile.

None of it holds an answer. `interpreter` runs the steps, and `patches` applies the patches.
"""

import math
from enum import StrEnum
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np
from msgspec import Struct

Argument = str | int | float  # a variable's name, or a number that stands for itself


class Verb(StrEnum):
    CALL = "call"  # results = name(*args), where the name is the student's or the glue's
    OP = "op"  # result = args[0] + args[1], or whichever operation the name stands for
    METHOD = "method"  # results = args[0].name(*args[1:])
    GET = "get"  # result = args[0].name
    SET = "set"  # args[0].name = args[1]
    READ = "read"  # send each of the args to the judge or, given a name, that attribute of each
    REPEAT = "repeat"  # run all the steps that follow args[0] times
    EVAL = "eval"  # result = the expression in `name`, such as "x.sum(axis=0)"; args: its inputs
    TEST = "test"  # run the code in args[0], after the statements that the test `name` needs


class Step(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    verb: Verb
    name: str
    args: tuple[Argument, ...] = ()
    results: tuple[str, ...] = ()
    lent: tuple[str, ...] = ()  # the args that a call must not change; it is given copies
    keywords: tuple[str, ...] = ()  # under which a call is given its last args


class Call(NamedTuple):
    """A signature, such as `affine_backward(dout, cache) -> dx, dw, db`."""

    function: str
    parameters: tuple[str, ...]
    results: tuple[str, ...]  # or, like layer.dW and state['mean'], the places that it sets
    keywords: tuple[str, ...] = ()  # for the last parameters

    @property
    def returned(self) -> tuple[str, ...]:
        return tuple(name for name in self.results if name == head(name))


@cache
def head(name: str) -> str:
    """The variable, function or class with which a name such as "layer.W" starts."""
    return name.partition(".")[0].partition("[")[0]


def tail(name: str) -> str:
    """The rest of it: "W" in "layer.W", and "['mean']" in "state['mean']"."""
    return name.removeprefix(head(name)).removeprefix(".")


class EngineNames(Struct, frozen=True):
    """What an assignment calls the parts of an engine."""

    node: str
    data: str
    grad: str
    backward: str


class Bug(StrEnum):
    """The classic mistakes, which `validate` plants in a right solution."""

    UPSTREAM = "upstream"  # ones in place of the upstream gradient
    SIGN = "sign"
    SCALE = "scale"
    TRANSPOSE = "transpose"
    OVERWRITE = "overwrite"  # a gradient is set, where it should be added to


class UseReference(Struct, frozen=True, tag=True):
    """The judge answers in place of a forward function or method, and its backward one."""

    calls: dict[str, Call]  # by definition, such as "Linear.forward"
    caches: tuple[str, ...] = ()  # the forward results that only the backward pass understands
    attributes: tuple[str, ...] = ()  # the inputs that a method finds on its object
    only_listens: bool = False  # then the real code answers, and the judge is told


class MeasureGradients(UseReference, frozen=True, kw_only=True):
    """Finite differences of the forward function answer in place of the backward one."""

    targets: dict[str, str]  # from each gradient to its input
    upstreams: dict[str, str]  # from each output to the backward parameter that is its gradient


class ReadOnly(Struct, frozen=True, tag=True):
    """An argument cannot be written to, so the line that would change it raises."""

    argument: str


class IgnoreSeeds(Struct, frozen=True, tag=True):
    """Code that seeds a generator gets fresh random numbers all the same."""


class OpMethods(Struct, frozen=True):
    op: str
    names: tuple[str, ...]  # the method that Python calls, then what students call its helper
    reflected: str = ""  # the method that Python calls when a plain number comes first


class UseReferenceOps(Struct, frozen=True, tag=True):
    """The judge answers in place of some of an engine's ops."""

    engine: EngineNames
    ops: tuple[OpMethods, ...]
    on_nodes: bool = True
    on_numbers: bool = True  # that is, where one operand is a plain number
    bug: Bug | None = None  # in how the stand-ins pass a gradient on


class UseReferenceArrayOps(Struct, frozen=True, tag=True):
    """The judge answers in place of some ops of a tensor engine, where other ops call them."""

    node: str
    leaf: str  # an expression that makes a node from `data`
    data: str  # and one that gives the numbers of the node `x`
    loss: str  # the variable that the case makes from its root once the values are read, if any
    ops: tuple[OpMethods, ...]


class UseReferenceTraversal(Struct, frozen=True, tag=True):
    """Our own backward pass walks the student's nodes."""

    engine: EngineNames


class EditLine(Struct, frozen=True, tag=True):
    """Functions run as if one line of theirs had been written differently."""

    code: bytes  # the whole top-level statement with that edit, compiled and marshalled


class InjectBug(Struct, frozen=True, tag=True):
    """Whenever a step calls this function, one of the step's variables is spoilt."""

    function: str
    bug: Bug
    variable: int | str  # its name, or its place among the step's args and results
    part: Literal["before", "after", "change"]  # of the variable, with respect to the call
    spared: int = 0  # this many calls come first and are left alone: they only set the case up


class WatchLines(Struct, frozen=True, tag=True):
    """The judge is told how often each line ran."""

    most: int  # lines in all, after which the case is stopped
    only_stops: bool = False  # then the judge is told nothing
    with_calls: bool = False  # it is also told which functions each line called


CHECK = "__gradcheck_check__"  # a test cell calls this in place of each assertion
ATTEMPT = "__gradcheck_attempt__"  # and this around an operand that Python might have skipped
COMPARED = "__gradcheck_compared__"  # and this around a value that the worker itself compares
REPLACED = "__gradcheck_replaced__"  # and this at its end
NOTE = "__gradcheck_note__"


class WatchValues(Struct, frozen=True, tag=True):
    """The judge is told of each value that edited code passes to NOTE, or else one is nudged."""

    nudged: int | None = None  # by its turn
    step: float = 0.0


def nudge_direction(shape: tuple[int, ...]) -> Any:
    """Every entry moves differently, and about as far."""
    return 1 + np.sin(np.arange(1, math.prod(shape) + 1) ** 2).reshape(shape) / 2


class OrderSets(Struct, frozen=True, tag=True):
    """Sets of these objects keep the same order in every process."""

    node: str
    direction: int = 1


Patch = (
    WatchLines
    | WatchValues
    | ReadOnly
    | IgnoreSeeds
    | UseReference
    | MeasureGradients
    | UseReferenceOps
    | UseReferenceArrayOps
    | UseReferenceTraversal
    | EditLine
    | InjectBug
    | OrderSets
)


class Script(Struct, frozen=True, array_like=True):
    steps: tuple[Step, ...]
    inputs: dict[str, Any]
    prelude: str = ""  # Python of our own, whose definitions the steps may use
    patches: tuple[Patch, ...] = ()
