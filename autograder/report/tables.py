"""Choose which numbers to show, and how many of their digits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from autograder.report.differences import as_array, span
from autograder.result import Comparison, Curves, Number

MOST_ROWS, MOST_COLUMNS = 6, 6
MOST_LOSSES = 5


@dataclass(frozen=True)
class Cell:
    text: str
    is_wrong: bool = False


@dataclass(frozen=True, kw_only=True)
class Table:
    title: str = ""
    columns: Sequence[str]
    rows: Sequence[tuple[str, Sequence[Cell]]]  # each with its heading


def scalar_table(comparisons: Sequence[Comparison]) -> Table:
    rows = []
    for c in comparisons:
        pair = (c.yours.values[0], c.expected.values[0])
        yours, expected = (_text(number, _digits([pair] * len(c.wrong), 6)) for number in pair)
        rows.append((c.label, [Cell(yours, bool(c.wrong)), Cell(expected)]))
    return Table(columns=["yours", "expected"], rows=rows)


def array_tables(comparison: Comparison) -> tuple[Table, Table]:
    """The student's and the right entries, in a window on the last two axes.

    The window holds the first wrong entry, and its titles say which part of the array it shows.
    """
    shape, wrong = comparison.expected.shape, set(comparison.wrong)
    first = np.unravel_index(comparison.wrong[0], shape)
    most = [*[1] * len(shape), MOST_ROWS, MOST_COLUMNS][-len(shape) :]
    window = [_around(int(i), n, size) for i, n, size in zip(first, shape, most, strict=True)]
    spans = [span(along.start, along.stop, n) for along, n in zip(window, shape, strict=True)]
    part = comparison.label + ("" if set(spans) == {":"} else f"[{', '.join(spans)}]")

    yours, expected = as_array(comparison.yours).ravel(), as_array(comparison.expected).ravel()
    places = np.arange(yours.size).reshape(shape)[np.ix_(*window)].reshape(-1, len(window[-1]))
    digits = _digits([(yours[n], expected[n]) for n in places.flat if n in wrong], 4)
    headings = [str(n) for n in window[-2]] if len(shape) > 1 else [""]

    def table(title: str, values: Sequence[float], flagged: set[int]) -> Table:
        rows = [[Cell(_text(values[n], digits), n in flagged) for n in row] for row in places]
        columns = [str(n) for n in window[-1]]
        return Table(title=title, columns=columns, rows=list(zip(headings, rows, strict=True)))

    return (
        table(f"your `{part}`", yours.tolist(), wrong),
        table(f"expected `{part}`", expected.tolist(), set()),
    )


def loss_table(curves: Curves, step: int) -> Table:
    """The first few losses, or those around the step that diverges if it comes later."""
    pairs = list(zip(curves.yours, curves.expected, strict=False))
    shown = _around(step + 1, len(pairs), MOST_LOSSES, lead=3)
    digits = _digits(pairs[step : step + 1], 4)
    yours, expected = ([_text(pairs[n][side], digits) for n in shown] for side in (0, 1))
    cells = [Cell(a, n >= step and a != b) for n, a, b in zip(shown, yours, expected, strict=True)]
    rows = [  # a row for each step, since a phone has no room for a column each
        (f"step {n}" if n else "start", [cell, Cell(right)])
        for n, cell, right in zip(shown, cells, expected, strict=True)
    ]
    return Table(title="loss after each step", columns=["yours", "expected"], rows=rows)


def _around(index: int, length: int, size: int, lead: int = 1) -> range:
    """At most `size` places, with `index` among them: the first ones if that will do."""
    start = 0 if index < size else max(0, min(index - min(lead, size - 1), length - size))
    return range(start, min(start + size, length))


def _digits(differing: Iterable[tuple[Number, Number]], fewest: int) -> int:
    """Enough that no two numbers which differ look alike."""
    digits = fewest
    for yours, expected in differing:
        while digits < 12 and yours != expected and _text(yours, digits) == _text(expected, digits):
            digits += 1
    return digits


def _text(number: Number, digits: int) -> str:
    return f"{float(number):z.{digits}g}"
