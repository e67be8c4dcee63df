"""Find a cell of the instructor's notebook in a student's copy.

Copies lose their metadata, and gain and lose cells. So the two notebooks are lined up as a whole,
by the names of their cells and by their words.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise

from msgspec import Struct

from autograder.errors import UserError
from autograder.loading.reading import NOTEBOOK, UnreadableCode, read_notebook
from autograder.loading.roles import Cell, cells_of

ALIKE = 0.7  # the share of a cell's pairs of words that its copy must keep
FEW_WORDS = 5  # a text this short could turn up anywhere, so its copy must begin with it

# Comments are not shown in text cells, and the rest is what nbgrader and Otter leave for answers.
_NOT_WORDS = re.compile(
    r"<!--[^<>]*-->|your (answer|code) here(, replacing this text)?|raise notimplementederror"
    r"|type (?=your answer)"
)


class Landmark(Struct, frozen=True):
    """A cell as students are given it."""

    text: str
    is_code: bool
    name: str = ""


class Site(Struct, frozen=True):
    """Where an answer or a test lies among the cells that students are given."""

    outline: tuple[Landmark, ...]
    start: int  # its own cells are outline[start:stop], and there may be none
    stop: int


@dataclass(frozen=True)
class Copy:
    """A student's notebook, lined up with an outline."""

    cells: Sequence[Cell]
    places: Mapping[int, int]  # among the cells, for each landmark that is found

    def next_from(self, landmark: int) -> int:
        """The place of that landmark or, if it is gone, of the next one that is left."""
        found = (place for each, place in self.places.items() if each >= landmark)
        return min(found, default=len(self.cells))


def copies(outline: tuple[Landmark, ...], files: Mapping[str, bytes]) -> dict[str, Copy]:
    """Of each notebook that can be read."""
    found = {x: _copy(outline, x, files[x]) for x in sorted(filter(NOTEBOOK.search, files))}
    return {path: copy for path, copy in found.items() if copy}


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", _NOT_WORDS.sub(" ", text.lower()))


@lru_cache(maxsize=4)  # every problem asks
def _copy(outline: tuple[Landmark, ...], path: str, data: bytes) -> Copy | None:
    try:
        nodes = read_notebook(data).cells
    except UnreadableCode:
        return None
    try:
        cells = cells_of(path, nodes)
    except UserError:  # a student need not keep Otter's blocks whole
        cells = [Cell(node, path) for node in nodes]
    return Copy(cells, _line_up(_likenesses(outline, cells)))


def _likenesses(outline: Sequence[Landmark], cells: Sequence[Cell]) -> list[list[float]]:
    @cache
    def parts(text: str) -> tuple[list[str], set[tuple[str, str]]]:
        found = words(text)
        return found, set(pairwise(found))

    def likeness(landmark: Landmark, cell: Cell) -> float:
        if landmark.name in cell.names and "TESTS" not in cell.blocks:
            return 3
        if landmark.is_code != cell.is_code:
            return 0
        (ours, our_pairs), (theirs, their_pairs) = parts(landmark.text), parts(cell.source)
        if len(ours) < FEW_WORDS:
            kept = float(bool(ours) and theirs[: len(ours)] == ours)
        else:
            kept = len(our_pairs & their_pairs) / len(our_pairs)
        # Of two cells that both hold the text, the one that holds less else is its copy.
        return kept + min(len(ours) / len(theirs), 1) / 4 if kept >= ALIKE else 0

    return [[likeness(landmark, cell) for cell in cells] for landmark in outline]


def _line_up(likenesses: Sequence[Sequence[float]]) -> dict[int, int]:
    """The pairs, in the order of both notebooks, that are most alike in all."""
    width = len(likenesses[0]) if likenesses else 0
    best = [[0.0] * (width + 1) for _ in range(len(likenesses) + 1)]  # of what is left from there
    for row in reversed(range(len(likenesses))):
        here, below = best[row], best[row + 1]
        for n in reversed(range(width)):
            here[n] = max(likenesses[row][n] + below[n + 1], below[n], here[n + 1])
    places, row, n = {}, 0, 0
    while row < len(likenesses) and n < width:
        if likenesses[row][n] and best[row][n] == likenesses[row][n] + best[row + 1][n + 1]:
            places[row] = n
            row, n = row + 1, n + 1
        elif best[row][n] == best[row + 1][n]:
            row += 1
        else:
            n += 1
    return places
