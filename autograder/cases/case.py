"""A case is a short script, and the right answers to what the script reads."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Self

from msgspec import Raw, Struct, structs

from autograder.cases.compare import Expected, expect
from autograder.sandbox.session import encoded
from autograder.sandbox.worker.script import Argument, Call, Patch, Script, Step, Verb

__all__ = ["Argument", "Call", "Case", "Patch", "Step", "Verb", "call_step", "read_step"]


class Case(Struct, frozen=True, kw_only=True, dict=True, omit_defaults=True):
    """A kind of problem may add fields of its own. Only the first four ever reach a worker."""

    steps: tuple[Step, ...]
    inputs: dict[str, Any] = {}
    prelude: str = ""  # Python of our own, whose definitions the steps may use
    patches: tuple[Patch, ...] = ()

    values: dict[str, Any] = {}  # by the label of a reading, such as "out" or "x.data"
    gradients: dict[str, Any] = {}
    targets: dict[str, str] = {}  # from each gradient to the input that it is the gradient of
    multiples: dict[str, float] = {}  # for a gradient that is not the true one: 1/N, say
    upstreams: dict[str, str] = {}  # from each value to the input that is its gradient
    scale: float = 0.0  # of the numbers behind the answers, if that is larger than their own
    looseness: float = 1.0  # a multiple of the usual tolerance
    given_autodiff: tuple[str, ...] = ()  # the provided functions that may use autograd in it

    def but(self, **changes: Any) -> Self:
        return structs.replace(self, **changes)

    @property
    def upstream(self) -> str | None:
        return next(iter(self.upstreams.values()), None)

    @property
    def is_random(self) -> bool:
        """Whether right code may draw random numbers in it."""
        return False

    @property
    def seconds(self) -> float | None:
        """Its own limit on CPU time, if it has one."""
        return None

    @cached_property
    def script(self) -> Raw:
        return encoded(Script(self.steps, self.inputs, self.prelude, self.patches))

    @cached_property
    def labels(self) -> list[str]:
        """Of each reading, in order. In a loop, a label comes up once in every round."""
        return list(_labels(self.steps))

    @cached_property
    def expected_values(self) -> dict[str, Any]:
        return expect(self.values, self.scale, self.looseness)

    @cached_property
    def expected_gradients(self) -> dict[str, Any]:
        return expect(self.gradients, self.scale, self.looseness)

    @cached_property
    def plain_answers(self) -> list[tuple[int, float, float]]:
        """If each answer is one number: its place among the readings, itself and its tolerance."""
        answers = self.expected_values | self.expected_gradients
        places = {label: place for place, label in enumerate(self.labels)}
        is_plain = all(isinstance(x, Expected) and x.value.ndim == 0 for x in answers.values())
        if not (is_plain and answers.keys() <= places.keys()):
            return []
        return [(places[label], float(x.value), float(x.allowed)) for label, x in answers.items()]

    @cached_property
    def forward_only(self) -> Self:
        """The steps up to the first reading, which is that of the values."""
        end = next(n for n, step in enumerate(self.steps) if step.verb is Verb.READ)
        return self.but(steps=self.steps[: end + 1], gradients={})


def call_step(call: Call, lent: Iterable[str] = ()) -> Step:
    return Step(
        Verb.CALL, call.function, call.parameters, call.returned, tuple(lent), call.keywords
    )


def read_step(names: Iterable[str], attribute: str = "") -> Step:
    return Step(Verb.READ, attribute, tuple(names))


def _labels(steps: Sequence[Step]) -> Iterator[str]:
    for place, step in enumerate(steps):
        if step.verb is Verb.READ:
            yield from (f"{name}.{step.name}" if step.name else str(name) for name in step.args)
        elif step.verb is Verb.REPEAT:
            yield from list(_labels(steps[place + 1 :])) * int(step.args[0])
            return
