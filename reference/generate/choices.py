"""Where the generator's choices come from: a seed for marks, or Hypothesis for exploring."""

import random
from collections.abc import Sequence
from typing import Protocol, TypeVar

T = TypeVar("T")


class Choices(Protocol):
    def pick(self, options: Sequence[T]) -> T:
        """One of the options, which are listed with the simplest first."""

    def go_on(self) -> bool:
        """Whether to keep growing a graph that still has room."""


class SeededChoices:
    """The same choices for the same seed, on any machine and any version of Python."""

    def __init__(self, seed: int | str) -> None:
        self._stream = random.Random()
        self._stream.seed(str(seed), version=2)

    def pick(self, options: Sequence[T]) -> T:
        # Python promises to keep the stream of random(), but not that of choice() or shuffle().
        return options[int(self._stream.random() * len(options))]

    def go_on(self) -> bool:
        return True


def pick_distinct(choices: Choices, options: Sequence[T], count: int) -> list[T]:
    """That many different options, or all of them if there are fewer."""
    picked: list[T] = []
    for _ in range(min(count, len(options))):
        picked.append(choices.pick([option for option in options if option not in picked]))
    return picked
