"""The graded cells of the instructor's notebooks."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from autograder.assignment.cells import CellProblem, Tests, Written
from autograder.assignment.fields import require
from autograder.errors import UserError
from autograder.loading.reading import NOTEBOOK, read_notebook
from autograder.loading.roles import Cell, cells_of
from autograder.loading.sites import Landmark, Site


@dataclass(frozen=True)
class Part:
    """The cells that one problem stands for."""

    cells: Sequence[Cell]
    notebook: Sequence[Cell]

    @property
    def above(self) -> Sequence[Cell]:
        return self.notebook[: self.notebook.index(self.cells[0])]

    @property
    def stated_points(self) -> float | None:
        """None if it is only a tagged cell."""
        first = self.cells[0]
        if first.nbgrader.get("grade") or first.nbgrader.get("task"):
            return _number(first.nbgrader.get("points"))
        return round(sum(self.shares()), 4) if first.question else None

    def shares(self) -> list[float]:
        """The points of each cell. What Otter's cases do not claim is split among the others."""
        total, count = self.cells[0].question.get("points"), len(self.cells)
        if isinstance(total, dict):
            total = [total.get("each")] * count
        if isinstance(total, list) and len(total) == count:
            return [_number(each) or 0 for each in total]
        own = [_number(cell.test_settings.get("points")) for cell in self.cells]
        claimed = sum(filter(None, own))
        if (whole := _number(total)) is None:
            whole = claimed or 1
        rest = max(whole - claimed, 0) / max(own.count(None), 1)
        return [rest if each is None else each for each in own]


class Master:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        paths = filter(NOTEBOOK.search, files)
        self.notebooks = [cells_of(path, read_notebook(files[path]).cells) for path in paths]

    def part(self, declared: CellProblem) -> Part:
        found = list(self._parts(declared.name, type(declared)))
        if not found:
            raise UserError(f"problem {declared.name!r}, field 'name': {self._why_not(declared)}")
        files = " and ".join(part.cells[0].file for part in found)
        require(declared.name, "name", len(found) == 1, f"{files} each have such a cell")
        return found[0]

    def graded(self) -> Iterator[tuple[type[CellProblem], str, Part]]:
        """All that nbgrader or Otter would give points for."""
        cells = (cell for notebook in self.notebooks for cell in notebook if cell.names)
        for kind, name in dict.fromkeys((_kind_of(cell), cell.names[0]) for cell in cells):
            for part in self._parts(name, kind) if kind else ():
                if kind and part.stated_points:
                    yield kind, name, part

    def _parts(self, name: str, kind: type[CellProblem]) -> Iterator[Part]:
        for notebook in self.notebooks:
            cells = [cell for cell in notebook if name in cell.names and _may_be(kind, cell)]
            if cells:
                yield Part(cells, notebook)

    def _why_not(self, declared: CellProblem) -> str:
        names = {name: cell for each in self.notebooks for cell in each for name in cell.names}
        if cell := names.get(declared.name):
            what = "a test" if isinstance(declared, Tests) else "an answer"
            return f"{cell.place} has this name, but it is not {what}"
        guess = "".join(f" Did you mean {x!r}?" for x in get_close_matches(declared.name, names, 1))
        return f"no notebook of the solution has this nbgrader id, tag or Otter question.{guess}"


def points_of(declared: CellProblem, part: Part, otherwise: float = 1) -> float:
    stated = part.stated_points
    points = declared.points or (otherwise if stated is None else stated)
    require(declared.name, "points", points > 0, "the notebook gives it none, so give a number")
    return points


def site_of(part: Part) -> Site:
    def landmark(cell: Cell) -> Landmark:
        name = cell.written_for or next(iter(cell.names), "")
        is_own = name not in cell.tags or sum(name in x.names for x in part.notebook) == 1
        return Landmark(cell.public_text, cell.is_code, name * is_own)

    def released(cells: Sequence[Cell]) -> list[Cell]:
        return [cell for cell in cells if cell.is_released]

    through = part.notebook[: part.notebook.index(part.cells[-1]) + 1]
    outline = tuple(map(landmark, released(part.notebook)))
    return Site(outline, len(released(part.above)), len(released(through)))


def is_test(cell: Cell) -> bool:
    return _kind_of(cell) is Tests


def _kind_of(cell: Cell) -> type[CellProblem] | None:
    if cell.is_task or (cell.question.get("manual") and "SOLUTION" in cell.blocks):
        return Written
    if cell.nbgrader.get("grade"):
        return Written if cell.nbgrader.get("solution") else Tests
    return Tests if "TESTS" in cell.blocks and cell.is_code else None


def _may_be(kind: type[CellProblem], cell: Cell) -> bool:
    if kind is Written:
        return not is_test(cell) and "TESTS" not in cell.blocks
    return is_test(cell) or (cell.is_code and not cell.is_answer and not cell.blocks)


def _number(stated: Any) -> float | None:
    try:
        number = float(stated)
    except (TypeError, ValueError):
        return None
    return number if 0 <= number < math.inf else None
