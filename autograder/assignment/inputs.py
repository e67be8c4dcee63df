"""Describe a problem's inputs. A description is a function that draws one value."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial, wraps
from numbers import Real
from typing import Any, ParamSpec, TypeVar

import numpy as np

from autograder import limits
from autograder.assignment.sizes import calculate

T = TypeVar("T")
P = ParamSpec("P")
Description = Callable[["Draw"], Any]
Sizes = Mapping[str, int | tuple[int, int]]  # fixed, or from lowest to highest
# From an array's description and its turn in the case, to a number that one entry must take.
Special = Callable[["Array", int], float | None]


class Draw:
    """The source of one case's sizes, choices and numbers."""

    def __init__(
        self,
        random: np.random.RandomState,
        case: int,
        pinned: Sizes,
        special: Special | None = None,
    ) -> None:
        self.random = random
        self.case = case
        self._special = special
        self._arrays_drawn = 0
        self.sizes: dict[str, int] = {}
        self._pinned = pinned
        self._option_counts: tuple[int, ...] = ()  # of each choice so far

    def __call__(self, description: Any) -> Any:
        """Draw a value. Descriptions may sit in dicts and lists; anything else stays as it is."""
        if isinstance(description, Mapping):
            return {name: self(part) for name, part in description.items()}
        if isinstance(description, list | tuple):
            return [self(part) for part in description]
        return self(description(self)) if callable(description) else description

    def size(self, name: str) -> int:
        """Sizes all differ, which exposes a swapped axis. They grow from case to case."""
        if name not in self.sizes:
            allowed = self._pinned.get(name, (2, 3 + max(len(self.sizes), min(self.case // 2, 3))))
            low, high = (allowed, allowed) if isinstance(allowed, int) else allowed
            options = range(low, high + 1)
            free = [n for n in options if n not in self.sizes.values()] or list(options)
            self.sizes[name] = free[self.random.randint(len(free)) if self.case else 0]
        return self.sizes[name]

    def shape(self, dimensions: str) -> tuple[int, ...]:
        if not isinstance(dimensions, str):
            raise ValueError('write a shape as text, as in array("N D")')
        sides = [calculate(formula, self.size) for formula in dimensions.replace(",", " ").split()]
        if not all(side >= 1 and side == int(side) for side in sides):
            raise ValueError(
                f"the shape {dimensions!r} comes to {sides}, but needs whole numbers above 0; "
                "the field 'sizes' sets the range of each size"
            )
        if math.prod(sides) > limits.ARRAY_ENTRIES:
            raise ValueError(
                f"the shape {dimensions!r} has more than {limits.ARRAY_ENTRIES:,} entries; "
                "small arrays catch the same mistakes, and students can read them"
            )
        return tuple(map(int, sides))

    def choice(self, *options: T) -> T:
        """The options take turns from case to case, and meet those of every other choice."""
        if not options:
            raise ValueError("choice() needs at least one option")
        self._option_counts += (len(options),)
        return options[_turns(self._option_counts, self.case + 1)[-1]]

    def array(self, shape: tuple[int, ...], described: "Array") -> Any:
        values = self.numbers(shape, described.low, described.high)
        special = self._special and self._special(described, self._arrays_drawn)
        self._arrays_drawn += 1
        if special is not None and special not in values:
            values.flat[self.random.randint(values.size)] = special
        return values if values.ndim else float(values)

    def numbers(self, shape: tuple[int, ...], low: float, high: float) -> Any:
        """Short decimals, easy to paste. None is 0 or 1 and no two are equal, so none is a tie."""
        count = math.prod(shape)
        decimals = math.ceil(math.log10(max(4 * count, 50) / (high - low)))
        if high - low < 1e4:  # wider ranges would make too long a grid
            decimals = max(1, decimals)
        unit = 10.0**decimals
        grid = np.arange(math.ceil(low * unit), math.floor(high * unit) + 1)
        grid = grid[(grid != 0) & (grid != unit)]
        return (self.random.choice(grid, count, replace=False) / unit).reshape(shape)


@cache
def _turns(option_counts: tuple[int, ...], cases: int) -> tuple[int, ...]:
    """The last choice's option in each case: the one that makes most new pairs with the others'."""
    earlier = [_turns(option_counts[:n], cases) for n in range(1, len(option_counts))]
    turns: list[int] = []
    met: Counter[tuple[int, int, int]] = Counter()
    for case in range(cases):
        others = [(n, each[case]) for n, each in enumerate(earlier)]
        costs = []
        for option in range(option_counts[-1]):
            times = [met[*other, option] for other in others]
            costs.append((option in turns, sum(map(bool, times)), sum(times), turns.count(option)))
        turns.append(costs.index(min(costs)))
        met.update((*other, turns[-1]) for other in others)
    return tuple(turns)


class WideDraw(Draw):
    """Draws beyond what was described, for `validate` to see what the usual cases miss."""

    SIZES = (1, 1, 2, 2, 3, 3, 4, 5, 8)  # mostly small, since a person reads the input
    STRETCHES = (1, 4, 0.1, -1, 10)
    GROWTH = 6  # a window that fitted exactly still does, at a stride of 1, 2 or 3

    def __call__(self, description: Any) -> Any:
        """Now and then a whole number grows, as a pad might."""
        if type(description) is int and self.random.randint(4) == 0:
            return description + self.random.randint(1, 4)
        return super().__call__(description)

    def shape(self, dimensions: str) -> tuple[int, ...]:
        """Now and then the first array grows wide or tall, if its sizes never would."""
        shape, sides = list(super().shape(dimensions)), dimensions.replace(",", " ").split()
        axis = -1 - self.random.randint(4)
        if self._arrays_drawn == 0 and len(shape) > 1 and axis >= -2:
            is_fixed = sides[axis].isdigit() or sides.count(sides[axis]) > 1
            shape[axis] += self.GROWTH if is_fixed and shape[axis] > 1 else 0
        return tuple(shape)

    def size(self, name: str) -> int:
        if name not in self.sizes and name not in self._pinned:
            self.sizes[name] = int(self.random.choice(self.SIZES))
        return super().size(name)

    def array(self, shape: tuple[int, ...], described: "Array") -> Any:
        is_setting = not shape and described.low >= 0  # such as a rate
        stretch = 1 if is_setting else self.STRETCHES[self.case % len(self.STRETCHES)]
        low, high = sorted([stretch * described.low, stretch * described.high])
        return super().array(shape, Array(described.dimensions, low, high))


@dataclass(frozen=True)
class Array:
    dimensions: str
    low: float
    high: float

    def __call__(self, draw: Draw) -> Any:
        shape, low, high = draw.shape(self.dimensions), self.low, self.high
        if not (isinstance(low, Real) and isinstance(high, Real)):
            raise ValueError('write array("N D", low, high) or number(low, high)')
        if not -math.inf < low < high < math.inf:
            raise ValueError(f"low ({low}) and high ({high}) must be finite, and in that order")
        return draw.array(shape, self)


def _complains_when_drawn(describe: Callable[P, Description]) -> Callable[P, Description]:
    """Hold back a slip in the arguments until the message can name its problem and field."""

    def complain(complaint: str, draw: Draw) -> None:
        raise ValueError(complaint)

    @wraps(describe)
    def described(*args: P.args, **kwargs: P.kwargs) -> Description:
        try:
            return describe(*args, **kwargs)
        except TypeError as error:
            return partial(complain, str(error))

    return described


@_complains_when_drawn
def array(dimensions: str, low: float = -2.0, high: float = 2.0) -> Array:
    """Floats between `low` and `high`, in a shape such as "N D", "M 1" or "D 4*H"."""
    return Array(dimensions, low, high)


@_complains_when_drawn
def number(low: float = -3.0, high: float = 3.0) -> Array:
    """One Python float."""
    return Array("", low, high)


def choice(*options: Any) -> Description:
    """One of the options. The first case takes the first."""
    return lambda draw: draw.choice(*options)


@_complains_when_drawn
def labels(dimensions: str, classes: str | int) -> Description:
    """Integers from 0 up to, but not including, `classes`."""

    def draw_labels(draw: Draw) -> Any:
        (count,) = draw.shape(str(classes))
        drawn = draw.random.randint(count, size=draw.shape(dimensions), dtype=np.int64)
        return drawn if np.ndim(drawn) else int(drawn)

    return draw_labels


@_complains_when_drawn
def one_hot(dimensions: str, axis: int = -1) -> Description:
    """Zeros, with a single one along `axis`."""

    def draw_one_hot(draw: Draw) -> Any:
        scores = array(dimensions)(draw)
        return (scores == scores.max(axis, keepdims=True)).astype(float)

    return draw_one_hot


@_complains_when_drawn
def probabilities(dimensions: str, axis: int = -1) -> Description:
    """Positive floats that sum to one along `axis`."""

    def draw_probabilities(draw: Draw) -> Any:
        weights = array(dimensions, 0.2, 2.0)(draw)
        return weights / weights.sum(axis, keepdims=True)

    return draw_probabilities
