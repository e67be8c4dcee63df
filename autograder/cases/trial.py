"""One case, and what came back for it."""

from functools import cached_property
from typing import Any, Generic, TypeVar

from autograder.cases.case import Case
from autograder.cases.compare import Pair, all_right, flat_numbers, pair_up
from autograder.sandbox import Absent, Fault, Reply

AnyCase = TypeVar("AnyCase", bound=Case, covariant=True)


class Trial(Generic[AnyCase]):
    def __init__(self, case: AnyCase, reply: Reply) -> None:
        self.case, self.reply = case, reply
        # Gradients that a framework worked out are not the student's, so they count as missing.
        self._autodiff = _refused_autodiff(case, reply) if reply.autodiff else None
        self.fault = self._autodiff or reply.fault
        self.is_fatal = self.fault is not None and self.fault.is_fatal
        if self.fault or len(reply.readings) != len(case.labels):
            self.is_right = False
        elif (verdict := _compare_plain(case, reply.readings)) is not None:
            self.is_right = verdict

    @cached_property
    def yours(self) -> dict[str, Any]:
        """The latest reading under each label. After a fault, some labels have none."""
        readings = dict(zip(self.case.labels, self.reply.readings, strict=False))
        if self._autodiff:
            return {label: x for label, x in readings.items() if label not in self.case.gradients}
        return readings

    def history(self, label: str) -> list[Any]:
        """Every reading under the label: one for each round of a loop."""
        readings = zip(self.case.labels, self.reply.readings, strict=False)
        return [reading for each, reading in readings if each == label]

    @cached_property
    def values(self) -> list[Pair]:
        return pair_up(self.yours, self.case.expected_values)

    @cached_property
    def gradients(self) -> list[Pair]:
        return pair_up(self.yours, self.case.expected_gradients)

    @cached_property
    def is_right(self) -> bool:
        return all_right(self.values) and all_right(self.gradients)

    @property
    def values_are_right(self) -> bool:
        return self.is_right or all_right(self.values)

    @property
    def gradients_are_right(self) -> bool:
        return self.is_right or all_right(self.gradients)

    @property
    def has_values(self) -> bool:
        """Whether the forward pass got as far as giving something, right or wrong."""
        return self.is_right or all(
            label in self.yours and not isinstance(self.yours[label], Absent)
            for label in self.case.values
        )

    def numbers(self, *labels: str) -> Any:
        """Those under these labels in one flat array, or None if any are missing."""
        return flat_numbers([self.yours.get(label) for label in labels])


def _refused_autodiff(case: Case, reply: Reply) -> Fault | None:
    refused = (use for use in reply.autodiff if use.message not in case.given_autodiff)
    return next(refused, None) if case.gradients else None


def _compare_plain(case: Case, readings: list[Any]) -> bool | None:
    """None unless all are plain numbers. An engine has hundreds of those, and arrays are slow."""
    for place, right, allowed in case.plain_answers:
        number = readings[place]
        if type(number) is not float:
            return None
        if not abs(number - right) <= allowed:  # as `>` would not, this refuses NaN
            return False
    return True if case.plain_answers else None
