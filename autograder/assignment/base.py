"""What every kind of problem has: a name, points, and ways to check its other fields."""

import math
import re
from dataclasses import KW_ONLY, dataclass
from functools import cached_property

from autograder.assignment.fields import Declaration, errors_about, has_form, require
from autograder.assignment.inputs import Array
from autograder.assignment.signatures import Call, parse_call, refuse_repeats


def require_name(name: object) -> None:
    is_word = isinstance(name, str) and re.fullmatch(r"\w[\w.-]*", name)
    require(name, "name", is_word, "use only letters, digits, _, . and -")


def require_points(problem: str, points: object) -> None:
    is_positive = isinstance(points, int | float) and 0 < points < math.inf
    require(problem, "points", is_positive, f"give a number above 0, not {points!r}")


@dataclass(frozen=True)
class Problem(Declaration):
    name: str
    _: KW_ONLY
    points: float = 1

    def __post_init__(self) -> None:
        require_name(self.name)
        require_points(self.name, self.points)

    @property
    def problem_names(self) -> list[str]:
        return [self.name]

    @property
    def functions(self) -> list[str]:
        """Those that its signatures name."""
        fields = (name for name in ("call", "forward", "backward") if getattr(self, name, None))
        return [self.parse(name).function for name in fields]

    @cached_property
    def setup_calls(self) -> tuple[Call, ...]:
        setup = getattr(self, "setup", ())
        signatures = [setup] if isinstance(setup, str) else setup
        self._require("setup", has_form(signatures, list[str]), "give a call, or a list")
        with errors_about(self.name, "setup"):
            return tuple(map(parse_call, signatures))

    def parse(self, field_name: str) -> Call:
        with errors_about(self.name, field_name):
            call = parse_call(getattr(self, field_name))
            refuse_repeats(call.parameters)
        return call

    def _expect_inputs(self, field_name: str, inputs: object) -> None:
        is_function = callable(inputs) and not isinstance(inputs, Array)
        is_described = is_function or has_form(inputs, dict[str, object])
        complaint = 'describe inputs with a dict, such as {"x": array("N D")}'
        self._require(field_name, is_described, complaint)

    def _expect_function(self, field_name: str, function: object) -> None:
        complaint = f"give a function, not {function!r}"
        self._require(field_name, function is None or callable(function), complaint)
