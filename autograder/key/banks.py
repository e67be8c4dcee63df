"""What a key holds: one bank of cases for each problem. Practice cases come first in each."""

from collections.abc import Collection
from enum import StrEnum
from functools import cached_property
from typing import Any

from msgspec import Struct

from autograder.assignment.signatures import Call, Task


class Bank(Struct, frozen=True, kw_only=True, tag=True):
    name: str
    points: float
    needs: tuple[str, ...]  # the names that the student must define


class Case(Struct, frozen=True, kw_only=True):
    inputs: dict[str, Any]  # the upstream gradient too
    sizes: dict[str, int] = {}
    expected: dict[str, Any] = {}  # by the name of the result
    penalty: dict[str, Any] = {}  # the part of `expected` that comes from a penalty


class FunctionBank(Bank, frozen=True, kw_only=True):
    """For a Function, Layer or Loss."""

    task: Task
    cases: tuple[Case, ...]
    scales: tuple[float | str, ...] = (1,)
    penalty_scales: tuple[float | str, ...] = (1,)
    gradient_scales: dict[str, float | str] = {}
    forward_is_given: bool = False  # then it earns nothing
    reference: str | None = None  # a function of `reference` that can stand in for the student's
    also: tuple["FunctionBank", ...] = ()
    # These decide no mark.
    extreme: tuple[Case, ...] = ()
    tied: tuple[Case, ...] = ()
    probes: tuple[Case, ...] = ()  # for diagnosis: all sizes equal, so wrong shapes still fit


class NetworkCase(Struct, frozen=True, kw_only=True):
    wires: tuple[tuple[str, str | None, tuple[str, ...]], ...]  # result, layer or sum, sources
    inputs: dict[str, Any]
    upstream: Any
    expected: dict[str, Any]


class NetworkBank(Bank, frozen=True, kw_only=True):
    layers: dict[str, Task]
    cases: tuple[NetworkCase, ...]


class DescentCase(Struct, frozen=True, kw_only=True):
    """A walk down the bowl |w - target|^2 / 2."""

    inputs: dict[str, Any]
    target: Any
    paths: tuple[Any, ...]  # the weights after each step, for each accepted formula


class DescentBank(Bank, frozen=True, kw_only=True):
    call: Call
    cases: tuple[DescentCase, ...]
    engine: dict[str, str] | None = None  # its names, if the weights are an engine's nodes


class TrainingBank(Bank, frozen=True, kw_only=True):
    """It holds no answers: those depend on the batches that the student draws."""

    call: Call
    in_rows: bool
    averaged: bool
    cases: tuple[Case, ...]


HELPER_INPUT = "w"  # its gradient is the business of an op that only helps to test another


class GraphCase(Struct, frozen=True, kw_only=True, dict=True):
    steps: tuple[tuple[Any, ...], ...]  # as from `reference.flatten`
    inputs: dict[str, float]
    values: tuple[float, ...]
    gradients: tuple[float, ...]
    uses: tuple[str, ...]  # the problems whose ops appear, outside the tested steps
    tested: tuple[int, ...] = ()  # the steps that belong to the problem in hand
    pattern: str = ""  # the same for the cases that put different ops in the same place

    @cached_property
    def nodes(self) -> list[int]:
        """The steps that are not plain numbers."""
        return [n for n, step in enumerate(self.steps) if step[0] != "constant"]

    @cached_property
    def graded_inputs(self) -> list[int]:
        helper = ("variable", HELPER_INPUT) if self.tested else None
        return [n for n, step in enumerate(self.steps) if step[0] == "variable" and step != helper]

    def uses_only(self, problems: Collection[str]) -> bool:
        return all(map(problems.__contains__, self.uses))


class Role(StrEnum):
    """Where an op stands in a graph, and so which of its duties shows."""

    ALONE = "alone"  # value and local slopes
    CARRIED = "carried"  # below another op: it must use the upstream gradient
    FED = "fed"  # above another op: it must leave that op's backward step alone
    SHARED = "shared"  # on an input with other users: it must add to the gradient there


class Check(Struct, frozen=True, kw_only=True):
    """One duty of an op. The forms differ only in the other op that helps, so any one will do."""

    role: Role
    forms: tuple[GraphCase, ...]


class OpBank(Bank, frozen=True, kw_only=True):
    """For one op of an engine, or for its constants."""

    checks: tuple[Check, ...]
    extreme: tuple[GraphCase, ...] = ()  # on which a careless formula overflows


class GraphBank(Bank, frozen=True, kw_only=True):
    """For an engine's traversal."""

    engine: dict[str, str]  # what the assignment calls "Value", "data", "grad", "backward", ...
    cases: tuple[GraphCase, ...]
    forward_is_given: bool = False  # then no op earns anything for its value


AnyBank = FunctionBank | NetworkBank | DescentBank | TrainingBank | OpBank | GraphBank
