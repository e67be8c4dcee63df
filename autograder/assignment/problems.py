"""The problems that are declared by signatures. Each checks its own fields."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from msgspec.structs import replace

from autograder import limits
from autograder.assignment.base import Problem
from autograder.assignment.fields import errors_about, has_form
from autograder.assignment.inputs import Draw, Sizes
from autograder.assignment.signatures import (
    IGNORED,
    NAMESPACE,
    Call,
    Task,
    gradient_targets,
    head,
    owner_of,
    single_quoted,
)

Inputs = Mapping[str, Any] | Callable[[Draw], Mapping[str, Any]]
Scale = int | float | str  # a number, or a formula in sizes such as "1/N"

TRAINING_NAMES = ("params", "X", "Y", "gradient", "rate", "decay", "epochs", "batch_size")


@dataclass(frozen=True, kw_only=True)
class Calculation(Problem):
    """What Function, Layer and Loss have in common."""

    inputs: Inputs
    setup: str | Sequence[str] = ()  # calls that make objects, such as "Linear(D, M) -> layer"
    sizes: Sizes = field(default_factory=dict)
    cases: int = 8
    examples: Sequence[Inputs] = ()  # fixed inputs, which may sit on a kink to pin a convention
    extreme: Inputs | None = None  # inputs that overflow a careless formula
    reference: Callable[..., Any] | None = None  # in place of the solution

    def __post_init__(self) -> None:
        super().__post_init__()
        is_count = isinstance(self.cases, int) and 0 < self.cases <= limits.CASES
        self._require("cases", is_count, f"give a whole number from 1 to {limits.CASES}")
        self._expect("sizes", dict[str, object], 'a dict, such as {"N": 4, "D": (2, 6)}')
        for size in self.sizes.values():
            ends = (size, size) if isinstance(size, int) else size
            is_range = has_form(ends, list[int]) and len(ends) == 2 and 0 < ends[0] <= ends[1]
            self._require("sizes", is_range, f"give 4 or (2, 6) for a size, not {size!r}")
        self._expect("examples", list[object], 'a list of inputs, such as [{"x": 0.0}]')
        self._expect_inputs("inputs", self.inputs)
        self._expect_inputs("extreme", {} if self.extreme is None else self.extreme)
        for example in self.examples:
            self._expect_inputs("examples", example)
        self._expect_function("reference", self.reference)
        task = self.task()
        if task.setup or len(task.upstreams) > 1:
            complaint = "it cannot be used with objects or with a second output, so leave it out"
            self._require("reference", self.reference is None, complaint)
        for call in task.calls:
            for name in (name for name in call.results if name not in call.returned):
                owner = head(name)
                complaint = f'{name} needs a call that makes {owner}, like "C(D) -> {owner}"'
                self._require("setup", owner in (*task.objects, *call.parameters), complaint)

    @property
    def functions(self) -> list[str]:
        extras = getattr(self, "also", ())
        return self.task().functions + [name for extra in extras for name in extra.functions]

    def task(self) -> Task:
        raise NotImplementedError

    def _task(self, forward: Call, **parts: Any) -> Task:
        if any(call.function == NAMESPACE for call in self.setup_calls):
            parts["prelude"] = f"from types import {NAMESPACE}"
        return Task(setup=self.setup_calls, forward=forward, attributes=self._attributes, **parts)

    @cached_property
    def _described(self) -> list[str]:
        """Inputs that a function describes have no names until they are drawn."""
        if isinstance(self.inputs, Mapping):
            return list(map(single_quoted, self.inputs))
        if not self.setup_calls:
            return []
        with errors_about(self.name, "inputs"):
            return list(
                map(single_quoted, Draw(np.random.RandomState(0), 0, self.sizes)(self.inputs))
            )

    @property
    def _attributes(self) -> tuple[str, ...]:
        return tuple(name for name in self._described if "." in name)


@dataclass(frozen=True, kw_only=True)
class Function(Calculation):
    """A function with no gradient. Its results are compared, and any arguments it `updates`."""

    call: str
    updates: Sequence[str] = ()

    def task(self) -> Task:
        call = self.parse("call")
        self._expect("updates", list[str], 'a list, such as ["w"]')
        known = set(self.updates) <= set(call.parameters)
        self._require("updates", known, f"give a list of parameters of {call.function}")
        values = tuple(name for name in (*call.results, *self.updates) if name != IGNORED)
        self._require("call", values, "it has no result to grade")
        return self._task(call, values=values)


@dataclass(frozen=True, kw_only=True)
class Differentiable(Calculation):
    """What Layer and Loss have in common."""

    gradients: Mapping[str, str] = field(default_factory=dict)  # where a name does not tell
    gradient_scales: Mapping[str, Scale] = field(default_factory=dict)  # such as {"dW": "1/N"}
    scales: Sequence[Scale] = (1,)  # accepted multiples of the solution's value and gradients
    tied: Inputs | None = None  # inputs on which a maximum has several winners
    forward_is_given: bool = False  # in the starter, so the gradients carry all the points

    def __post_init__(self) -> None:
        self._expect("gradients", dict[str, str], 'a dict, such as {"delta": "x"}')
        self._expect("gradient_scales", dict[str, Scale], 'a dict, such as {"dW": "1/N"}')
        self._expect("scales", list[Scale], 'a list, such as (1, 0.5, "N")')
        self._require("scales", self.scales, "give at least one")
        self._expect("forward_is_given", bool, "True or False")
        self._expect_inputs("tied", {} if self.tied is None else self.tied)
        super().__post_init__()
        known = self.task().gradients
        for name in ("gradients", "gradient_scales"):
            is_known = set(map(single_quoted, getattr(self, name))) <= set(known)
            self._require(name, is_known, f"its keys must be among {', '.join(known)}")

    def _two_calls(self, forward_field: str, has_upstream: bool) -> Task:
        """The task of a forward function and a backward one."""
        forward, backward = self.parse(forward_field), self.parse("backward")
        self._require(forward_field, forward.returned, "name its result after ->")
        inputs = (*forward.parameters, *self._attributes)
        known = (*inputs, *forward.results, *(x for call in self.setup_calls for x in call.results))
        is_fresh = forward.returned[0] not in (IGNORED, *forward.parameters)
        self._require(forward_field, is_fresh, "give its first result a name of its own")
        new = [name for name in backward.parameters if name not in known]
        new = [name for name in new if name not in self._described] or new  # less any setting
        outputs = [owner_of(name, forward.returned) for name in new]
        upstreams = dict(zip(outputs if len(new) > 1 else forward.returned, new, strict=False))
        self._require(
            "backward",
            None not in upstreams and len(upstreams) == len(new) if has_upstream else not new,
            f"each parameter{' but the upstream gradient' * has_upstream} must be named in "
            f"{forward_field!r}, and these are not: {', '.join(new)}"
            + ". With several outputs, name each upstream gradient after its own, like dh for h"
            * has_upstream,
        )
        with errors_about(self.name, "backward"):
            gradients = gradient_targets(backward.results, inputs, self.gradients)
        is_fresh = not gradients.keys() & known
        self._require("backward", is_fresh, "give each gradient a name of its own, like dx")
        graded = (forward.returned[0], *upstreams)
        values = tuple(x for x in forward.results if x in graded or x not in forward.returned)
        return self._task(
            forward, backward=backward, values=values, gradients=gradients, upstreams=upstreams
        )


@dataclass(frozen=True, kw_only=True)
class Layer(Differentiable):
    """A forward function and a backward one. A result with no upstream gradient is a cache.

    A backward function with no upstream gradient gives each entry's slope, like sigmoid_prime(z).
    """

    forward: str
    backward: str
    also: Sequence[Function] = ()  # further checks, which count towards the forward half

    def task(self) -> Task:
        is_list = has_form(self.also, list[object]) and all(type(x) is Function for x in self.also)
        self._require("also", is_list, "give a list, such as [Function(...)]")
        return self._two_calls("forward", has_upstream=True)


@dataclass(frozen=True, kw_only=True)
class RandomLayer(Layer):
    """A layer such as dropout, which sets some entries of its input to 0 and scales the rest."""

    def task(self) -> Task:
        task = super().task()
        is_simple = len(task.values) == len(task.gradients) == len(task.upstreams) == 1
        complaint = "it takes one upstream gradient, and gives the gradient of one input"
        self._require("backward", is_simple, complaint)
        self._require("reference", self.reference is None, "leave it to your solution")
        return task


@dataclass(frozen=True, kw_only=True)
class Loss(Differentiable):
    """A function that returns a number, then its gradients, unless `backward` returns those."""

    call: str
    backward: str | None = None
    penalty: str | None = None  # the input that weighs a penalty, such as "reg"
    penalty_scales: Sequence[Scale] = (1,)

    def task(self) -> Task:
        call = self.parse("call")
        self._expect("penalty_scales", list[Scale], "a list, such as (1, 0.5)")
        self._require("penalty_scales", self.penalty_scales, "give at least one")
        is_used = self.penalty or tuple(self.penalty_scales) == (1,)
        self._require("penalty", is_used, "penalty_scales needs the name of its input")
        is_known = self.penalty in (None, *self._task(call, values=()).arguments, *self._attributes)
        self._require("penalty", is_known, f"it must be a parameter of {call.function}")
        if self.backward is not None:
            task = self._two_calls("call", has_upstream=False)
            return replace(task, loss=task.values[0])
        with errors_about(self.name, "call"):
            inputs = (*call.parameters, *self._attributes)
            gradients = gradient_targets(call.results[1:], inputs, self.gradients)
        return self._task(call, values=call.results[:1], gradients=gradients, loss=call.results[0])


@dataclass(frozen=True, kw_only=True)
class Optimizer(Problem):
    """An update of the weights (first parameter) from their gradient (second), over many steps."""

    call: str
    inputs: Inputs
    setup: str | Sequence[str] = ()  # for a class, such as "Momentum(beta) -> opt"
    reference: Callable[..., Any] | None = None  # from the other inputs to a reference optimiser
    alternatives: Sequence[Callable[..., Any]] = ()  # the same, for other accepted formulas

    def __post_init__(self) -> None:
        super().__post_init__()
        self._expect_inputs("inputs", self.inputs)
        self._expect("alternatives", list[Callable], "a list of functions")  # type: ignore[type-arg]
        self._expect_function("reference", self.reference)
        task = self.task()
        call = task.forward
        self._require(
            "call",
            len(call.parameters) >= 2 and task.student_setup == task.setup,
            "it needs weights and a gradient. If the optimiser holds the weights itself, declare "
            'a Function with `setup`, and a call such as "opt.step() -> layer.W"',
        )
        self._require(
            "call",
            not call.results or call.parameters[0] in call.results,
            f"name the new weights {call.parameters[0]!r} too, since they are fed back in",
        )
        is_early = any(call.parameters[1] in each.parameters for each in task.setup)
        self._require("setup", not is_early, "there is no gradient yet, so it cannot take one")

    @property
    def functions(self) -> list[str]:
        return self.task().functions

    def task(self) -> Task:
        call = self.parse("call")
        return Task(setup=self.setup_calls, forward=call, values=call.parameters[:1])


@dataclass(frozen=True, kw_only=True)
class Training(Problem):
    """A mini-batch loop, which is handed a function that gives a batch's loss and gradients."""

    call: str
    samples: Literal["columns", "rows"] = "columns"
    gradient: Literal["sum", "mean"] = "sum"  # what that function does over the batch

    def __post_init__(self) -> None:
        super().__post_init__()
        call = self.parse("call")
        self._require(
            "call",
            set(call.parameters) | {"decay"} == set(TRAINING_NAMES),
            f"its parameters must be {', '.join(TRAINING_NAMES)}, in any order; decay is optional",
        )
        is_known = set(call.results) <= {"params", "curve", IGNORED}
        self._require("call", is_known, "its results may be params, curve and _")
        self._require("samples", self.samples in ("columns", "rows"), '"columns" or "rows"')
        self._require("gradient", self.gradient in ("sum", "mean"), '"sum" or "mean"')


@dataclass(frozen=True, kw_only=True)
class Networks(Problem):
    """Generated networks, wired from those of the named layers that the student got right."""

    layers: Sequence[str]

    def __post_init__(self) -> None:
        super().__post_init__()
        self._expect("layers", list[str], "a list of the names of Layer problems")
        self._require("layers", self.layers, "give at least one")
