"""The kinds of problem that an assignment can set. Each checks its own fields."""

import difflib
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, MISSING, dataclass, field, fields
from typing import Any, Literal, Self

from autograder.assignment.inputs import Draw, Sizes
from autograder.assignment.signatures import IGNORED, Call, Task, gradient_targets, parse_call
from autograder.errors import UserError

Inputs = Mapping[str, Any] | Callable[[Draw], Mapping[str, Any]]
Scale = float | str  # a number, or a formula in sizes such as "1/N"

ENGINE_OPS = ("add", "mul", "sub", "div", "pow", "exp", "log", "tanh", "relu", "sigmoid")
ENGINE_NAMES = ("Value", "data", "grad", "backward", "sgd_step", *ENGINE_OPS[5:])
TRAINING_NAMES = ("params", "X", "Y", "gradient", "rate", "decay", "epochs", "batch_size")


@contextmanager
def blaming(problem: object, field_name: str) -> Iterator[None]:
    """Turn an error into a message that names the problem and the field."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        plain = isinstance(error, ValueError)
        cause = str(error) if plain else f"{type(error).__name__}: {error}"
        raise UserError(f"problem {problem!r}, field {field_name!r}: {cause}") from error


def require(problem: object, field_name: str, holds: object, complaint: str) -> None:
    with blaming(problem, field_name):
        if not holds:
            raise ValueError(complaint)


def _require_points(problem: str, points: object) -> None:
    is_positive = isinstance(points, int | float) and 0 < points < math.inf
    require(problem, "points", is_positive, f"{points!r} is not a positive number")


@dataclass(frozen=True)
class Declared:
    def __new__(cls, *args: Any, **given: Any) -> Self:
        """Python's own complaints about arguments would not say which problem they concern."""
        name = args[0] if args and isinstance(args[0], str) else given.get("name", cls.__name__)
        known = {f.name: f for f in fields(cls)}
        for unknown in sorted(given.keys() - known):
            guesses = difflib.get_close_matches(unknown, known, n=1) or known
            require(name, unknown, False, f"no such field; did you mean {', '.join(guesses)}?")
        positional = [f.name for f in known.values() if not f.kw_only]
        require(name, "points", len(args) <= len(positional), "give it by keyword, like the rest")
        for f in known.values():
            has_default = f.default is not MISSING or f.default_factory is not MISSING
            is_given = f.name in given or f.name in positional[: len(args)]
            require(name, f.name, has_default or is_given, "it is required")
        return super().__new__(cls)


@dataclass(frozen=True)
class Problem(Declared):
    name: str
    _: KW_ONLY
    points: float = 1

    def __post_init__(self) -> None:
        is_word = isinstance(self.name, str) and re.fullmatch(r"\w[\w.-]*", self.name)
        require(self.name, "name", is_word, "use only letters, digits, _, . and -")
        _require_points(self.name, self.points)

    def parse(self, field_name: str) -> Call:
        with blaming(self.name, field_name):
            return parse_call(getattr(self, field_name))


@dataclass(frozen=True, kw_only=True)
class Calculation(Problem):
    """What Function, Layer and Loss have in common."""

    inputs: Inputs
    sizes: Sizes = field(default_factory=dict)
    cases: int = 8
    examples: Sequence[Inputs] = ()  # fixed inputs, which may sit on a kink to pin a convention
    extreme: Inputs | None = None  # inputs that overflow a careless formula
    reference: Callable[..., Any] | None = None  # in place of the solution

    def __post_init__(self) -> None:
        super().__post_init__()
        is_count = isinstance(self.cases, int) and self.cases > 0
        require(self.name, "cases", is_count, "it must be a whole number above 0")
        self.task()

    def task(self) -> Task:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Function(Calculation):
    """A function with no gradient. Its results are compared, and any arguments it `updates`."""

    call: str
    updates: Sequence[str] = ()

    def task(self) -> Task:
        call = self.parse("call")
        known = set(self.updates) <= set(call.parameters)
        require(self.name, "updates", known, f"give a list of parameters of {call.function}")
        values = tuple(name for name in (*call.results, *self.updates) if name != IGNORED)
        require(self.name, "call", values, "it has no result to grade")
        return Task(forward=call, values=values)


@dataclass(frozen=True, kw_only=True)
class Differentiable(Calculation):
    """What Layer and Loss have in common."""

    gradients: Mapping[str, str] = field(default_factory=dict)  # where a name does not tell
    gradient_scales: Mapping[str, Scale] = field(default_factory=dict)  # such as {"dW": "1/N"}
    scales: Sequence[Scale] = (1,)  # accepted multiples of the solution's value and gradients
    tied: Inputs | None = None  # inputs on which a maximum has several winners

    def __post_init__(self) -> None:
        super().__post_init__()
        is_list = isinstance(self.scales, list | tuple) and self.scales
        require(self.name, "scales", is_list, 'give a list, such as (1, 0.5, "N")')
        known = self.task().gradients
        for name in ("gradients", "gradient_scales"):
            is_known = set(getattr(self, name)) <= set(known)
            require(self.name, name, is_known, f"its keys must be among {', '.join(known)}")


@dataclass(frozen=True, kw_only=True)
class Layer(Differentiable):
    """A forward function and a backward one. All results but the first are opaque caches."""

    forward: str
    backward: str
    also: Sequence[Function] = ()  # further checks, which count towards the forward half

    def task(self) -> Task:
        forward, backward = self.parse("forward"), self.parse("backward")
        require(self.name, "forward", forward.results, "name its result after ->")
        new = [p for p in backward.parameters if p not in forward.parameters + forward.results]
        require(
            self.name,
            "backward",
            len(new) == 1,
            "exactly one parameter must be the upstream gradient, and the others must be named "
            f"in forward; the new names here are: {', '.join(new) or 'none'}",
        )
        with blaming(self.name, "backward"):
            gradients = gradient_targets(backward.results, forward.parameters, self.gradients)
        return Task(
            forward=forward,
            backward=backward,
            values=forward.results[:1],
            gradients=gradients,
            upstream=new[0],
        )


@dataclass(frozen=True, kw_only=True)
class Loss(Differentiable):
    """One function that returns a number, then its gradients."""

    call: str
    penalty: str | None = None  # the input that weighs a penalty, such as "reg"
    penalty_scales: Sequence[Scale] = (1,)

    def task(self) -> Task:
        call = self.parse("call")
        is_known = self.penalty in (None, *call.parameters)
        require(self.name, "penalty", is_known, f"it must be a parameter of {call.function}")
        with blaming(self.name, "call"):
            gradients = gradient_targets(call.results[1:], call.parameters, self.gradients)
        return Task(forward=call, values=call.results[:1], gradients=gradients)


@dataclass(frozen=True, kw_only=True)
class Optimizer(Problem):
    """An update of the weights (first parameter) from their gradient (second), over many steps."""

    call: str
    inputs: Inputs
    reference: Callable[..., Any] | None = None  # from the other inputs to a reference optimiser
    alternatives: Sequence[Callable[..., Any]] = ()  # the same, for other accepted formulas

    def __post_init__(self) -> None:
        super().__post_init__()
        call = self.parse("call")
        require(self.name, "call", len(call.parameters) >= 2, "it needs weights and a gradient")
        require(
            self.name,
            "call",
            not call.results or call.parameters[0] in call.results,
            f"name the new weights {call.parameters[0]!r} too, since they are fed back in",
        )


@dataclass(frozen=True, kw_only=True)
class Training(Problem):
    """A mini-batch loop, which is handed a function that gives a batch's loss and gradients."""

    call: str
    samples: Literal["columns", "rows"] = "columns"
    gradient: Literal["sum", "mean"] = "sum"  # what that function does over the batch

    def __post_init__(self) -> None:
        super().__post_init__()
        call = self.parse("call")
        require(
            self.name,
            "call",
            set(call.parameters) | {"decay"} == set(TRAINING_NAMES),
            f"its parameters must be {', '.join(TRAINING_NAMES)}, in any order; decay is optional",
        )
        is_known = set(call.results) <= {"params", "curve", IGNORED}
        require(self.name, "call", is_known, "its results may be params, curve and _")
        require(self.name, "samples", self.samples in ("columns", "rows"), '"columns" or "rows"')
        require(self.name, "gradient", self.gradient in ("sum", "mean"), '"sum" or "mean"')


@dataclass(frozen=True, kw_only=True)
class Networks(Problem):
    """Generated networks, wired from those of the named layers that the student got right."""

    layers: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class Engine(Declared):
    """A scalar class with operators. Each key of `points` becomes a problem."""

    points: Mapping[str, float]
    names: Mapping[str, str] = field(default_factory=dict)  # such as {"Value": "Scalar"}

    def __post_init__(self) -> None:
        known = (*ENGINE_OPS, "constants", "graphs", "sgd")
        is_table = isinstance(self.points, Mapping)
        require("Engine", "points", is_table, 'give a dict, such as {"add": 1, "graphs": 3}')
        for name, points in self.points.items():
            require(name, "points", name in known, f"an engine's problems are {', '.join(known)}")
            _require_points(name, points)
        require(
            "Engine",
            "points",
            "graphs" in self.points and self.points.keys() & {"add", "mul"},
            "include graphs, and add or mul",
        )
        is_known = set(self.names) <= set(ENGINE_NAMES)
        require("Engine", "names", is_known, f"its keys may be {', '.join(ENGINE_NAMES)}")
