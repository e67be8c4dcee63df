"""What the failing cases have in common that no passing case has, such as a pad of 0."""

import math
import re
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from autograder.cases.case import Case
from autograder.nests import leaves
from autograder.result import Condition

Settings = Mapping[str, Any]

MOST_CHANCE = 0.05  # that failures which fell at random would seem to follow some setting
MOST_CONDITIONS = 2  # if more of them fit, the cases cannot tell which one matters
_MORE = math.inf  # stands for any size above 1
GAP = 2  # a "large" number is at least this many times each of the others


def settings_of(case: Case, prefix: str = "") -> dict[str, Any]:
    """The inputs that are one number or word, by their last name: "pad" for `param["pad"]`.

    A case may hold a second set of inputs, whose names have the prefix "other_".
    """
    found: dict[str, list[Any]] = {}
    for label, value in leaves(case.inputs).items():
        name = re.findall(r"\w+", label.removeprefix(prefix))[-1]
        is_wanted = name.isidentifier() and label.startswith("other_") == bool(prefix)
        if is_wanted and isinstance(value, int | float | str):
            found.setdefault(name, []).append(np.asarray(value).item())
    return {name: values[0] for name, values in found.items() if len(values) == 1}


def separating(
    failing: Sequence[Settings], passing: Sequence[Settings], sizes: Sequence[str] = ()
) -> tuple[Condition, ...]:
    """Conditions that hold in every failing case and in no passing one.

    A condition holds no value but 0, 1, or one that every failing case has. One of those cases
    is shown anyway, so nothing more is told of the private ones.
    """
    if not failing or not passing:
        return ()
    cases = [*failing, *passing]
    shared = (name for name in cases[0] if all(name in case for case in cases))
    found: list[Condition] = []
    describable = 0  # sets of as many cases as failed, which some condition would have fitted
    for name in shared:
        values = [case[name] for case in cases]
        if name in sizes:  # they grow together from case to case, so only 1 tells them apart
            values = [1 if size == 1 else _MORE for size in values]
        found += _fitting(name, values, range(len(failing)))
        groups = _describable_groups(values, len(failing))
        describable += sum(bool(_fitting(name, values, group)) for group in groups)
    is_luck = describable > MOST_CHANCE * math.comb(len(cases), len(failing))
    return () if is_luck or len(found) > MOST_CONDITIONS else tuple(found)


def _describable_groups(values: Sequence[Any], count: int) -> set[frozenset[int]]:
    """The places of `count` values that are equal, or are the least, or the greatest."""
    places = range(len(values))
    equal = [{n for n in places if values[n] == value} for value in set(values)]
    groups = [*equal, *(set(places) - group for group in equal)]
    if not any(isinstance(value, str) for value in values):
        ordered = sorted(places, key=values.__getitem__)
        groups += [set(ordered[:count]), set(ordered[-count:])]
    return {frozenset(group) for group in groups if len(group) == count}


def _fitting(name: str, values: Sequence[Any], failing: Container[int]) -> list[Condition]:
    """The plainest condition, if there is one, that holds just at the `failing` places."""
    wrong = {value for n, value in enumerate(values) if n in failing}
    right = {value for n, value in enumerate(values) if n not in failing}
    return [] if wrong & right else [*_splits(name, wrong, right)][:1]


def size_of_one(failing: Sequence[Settings], passing: Sequence[Settings]) -> tuple[Condition, ...]:
    """For a crash or a wrong shape. Those do not come of unlucky numbers, so one case is enough."""
    ones = [
        Condition(name=name, relation="is", value=1)
        for name in failing[0]
        if all(case.get(name) == 1 for case in failing)
        and all(case.get(name, 1) != 1 for case in passing)
    ]
    return tuple(ones) if passing and len(ones) == 1 else ()


def _splits(name: str, wrong: set[Any], right: set[Any]) -> Iterator[Condition]:
    value = next(iter(wrong))
    if len(wrong) == 1 and (value == 0 or not isinstance(value, float)):
        yield Condition(name=name, relation="is", value=value)
    if right in ({0}, {1}):
        yield Condition(name=name, relation="is not", value=int(*right))
    if any(isinstance(each, str) for each in wrong | right):
        return
    if max(wrong) < 0 <= min(right):
        yield Condition(name=name, relation="negative")
    if max(right) <= 0 < min(wrong):
        yield Condition(name=name, relation="positive")
    if min(right) > 0 and min(wrong) >= GAP * max(right):
        yield Condition(name=name, relation="large")
    if min(wrong) > 0 and min(right) >= GAP * max(wrong):
        yield Condition(name=name, relation="small")
