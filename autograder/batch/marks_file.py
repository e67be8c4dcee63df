"""Reading adjustments.csv. A row that could mean two things stops the run before it starts."""

import difflib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from autograder.batch.adjustments import ManualMark
from autograder.batch.folder import ADJUSTMENTS, OutputFolder
from autograder.batch.late import Lateness, stored_lateness
from autograder.errors import UserError
from autograder.lms.grades import unguarded
from autograder.lms.sheet import Row, normal, read_sheet

COLUMNS = ("student", "problem", "score", "change", "reason")
_NEEDED = ("student", "problem", "score", "reason")
# With the BOM, Excel opens the file as UTF-8, and saves it so.
_EMPTY = f"{','.join(COLUMNS)}\r\n".encode("utf-8-sig")
_NUMBER = re.compile(
    r"['=]?"  # a spreadsheet may save -10% as text, or as a formula
    r"(?:(?P<plus>\+|plus)|(?P<minus>[-\u2212\u2013]|minus))?\s*(?P<size>\d+[.,]?\d*|[.,]\d+)"
    r"\s*(?P<percent>%)?"
)
_WAIVE = ("waive", "waived")


class _BadRow(Exception):
    pass


def read_marks(
    folder: OutputFolder,
    students: Mapping[str, str],
    points: Mapping[str, float],
    lateness: Lateness | None = None,
) -> dict[str, list[ManualMark]]:
    """Each student's marks, with the late rule's. The file is written only if it is absent.

    `students` gives the student for each id that a row may have. `lateness` is by default the
    folder's own.
    """
    if folder.read(ADJUSTMENTS) is None:
        folder.write(ADJUSTMENTS, _EMPTY)
    place = folder.path / ADJUSTMENTS
    lines = parse_marks(place.read_bytes(), place, students, points)
    return by_student(lines.values(), lateness or stored_lateness(folder), points)


def parse_marks(
    data: bytes, place: Path, students: Mapping[str, str], points: Mapping[str, float]
) -> dict[int, tuple[str, ManualMark]]:
    """Each row's student and mark, by the line on which it starts."""
    try:
        header, rows = read_table(data)
    except _BadRow as error:
        raise UserError(f"{place}: {error}") from None
    roll, problems = _Names(students), _Names(points)
    marks: dict[str, list[ManualMark]] = defaultdict(list)
    lines = {}
    for row in rows:
        try:
            cells = _cells(row, header)
            student = students[_student(cells["student"], roll)]
            mark = _mark(cells, problems, points)
            if any(_clash(mark, other) for other in marks[student]):
                raise _BadRow(f"{student} already has a row for {_subject(mark)}.")
        except _BadRow as error:
            raise UserError(f"{place}, line {row.line}: {error}") from None
        marks[student].append(mark)
        lines[row.line] = student, mark
    return lines


def by_student(
    rows: Iterable[tuple[str, ManualMark]], lateness: Lateness, points: Mapping[str, float]
) -> dict[str, list[ManualMark]]:
    """A waiver stands in place of its student's penalty, and is idle if there is none."""
    penalties = dict(lateness.penalties(_total(points)))
    whole: dict[str, list[ManualMark]] = {}
    for student, mark in rows:
        if student in penalties or not mark.is_late_rule:
            whole.setdefault(student, []).append(mark)
    for student, penalty in penalties.items():
        if not any(mark.is_late_rule for mark in whole.setdefault(student, [])):
            whole[student].append(penalty)
    return whole


def _total(points: Mapping[str, float]) -> float:
    return round(sum(points.values()), 4)


def _clash(mark: ManualMark, other: ManualMark) -> bool:
    """Any number of changes may stand on a score, but a row that is pasted twice is a slip."""
    if (mark.problem, mark.is_relative) != (other.problem, other.is_relative):
        return False
    return not mark.is_relative or (mark.points, mark.reason) == (other.points, other.reason)


def _subject(mark: ManualMark) -> str:
    same = " with this change and reason" if mark.is_relative else ""
    return f"{mark.problem or 'the total'}{same}"


def read_table(data: bytes) -> tuple[list[str], list[Row]]:
    try:
        data.decode()
        rows = [row for row in read_sheet(data).rows if "".join(row.cells).strip()]
    except UnicodeError:
        raise _BadRow("it is not UTF-8 text. Save it as CSV UTF-8.") from None
    except UserError:
        raise _BadRow("it has a stray quotation mark, or is not CSV.") from None
    for index, row in enumerate(rows):
        header = _trimmed(map(normal, row.cells))
        if all(header.count(column) == 1 for column in _NEEDED) and header.count("change") < 2:
            return header, rows[index + 1 :]
    if rows:
        raise _BadRow(f"it needs a header with each of the columns {', '.join(_NEEDED)} once.")
    return [], []


def _trimmed(cells: Iterator[str]) -> list[str]:
    trimmed = list(cells)
    while trimmed and not trimmed[-1]:
        trimmed.pop()
    return trimmed


def _cells(row: Row, header: list[str]) -> dict[str, str]:
    if header == list(COLUMNS) and len(row.cells) == len(_NEEDED) and not _is_change(row[3]):
        header = list(_NEEDED)  # the row leaves the change out
    cells = {column: row[header.index(column)] if column in header else "" for column in COLUMNS}
    if beyond := _trimmed(map(str.strip, row.cells[len(header) :])):
        # Typed by hand, a reason may hold a bare comma. So may a score of 1,5.
        is_shifted = cells["reason"].isdecimal() or (
            _is_change(cells["reason"]) and not cells["score"]
        )
        if header[-1] != "reason" or is_shifted:
            raise _BadRow(
                "it has more cells than the header. Put quotes around one with a comma, "
                f"and give the header the columns {', '.join(COLUMNS)}."
            )
        cells["reason"] = ", ".join([cells["reason"], *beyond]).removeprefix(", ")
    return cells


def _is_change(cell: str) -> bool:
    return cell.lower() in _WAIVE or bool(_NUMBER.fullmatch(cell.lower()))


def _student(cell: str, roll: "_Names") -> str:
    # A near miss is never offered: it is a classmate, who would be given this mark.
    if student := roll.find(cell):
        return student
    raise _BadRow(
        f"there is no submission from {cell!r}. Give an id from grades.csv. If the work came "
        "another way, put it among the unpacked submissions, named by the student's id."
    )


def _problem(cell: str, problems: "_Names", points: Mapping[str, float]) -> str:
    if problem := problems.find(cell):
        return problem
    closest = difflib.get_close_matches(normal(cell), points, n=1)
    advice = f"Did you mean {closest[0]}?" if closest else "See grades.csv."
    raise _BadRow(f"there is no problem {cell!r}. {advice}")


def _mark(cells: dict[str, str], problems: "_Names", points: Mapping[str, float]) -> ManualMark:
    is_total = normal(cells["problem"]) in {"", "total"} - set(points)
    problem = None if is_total else _problem(cells["problem"], problems, points)
    score, change = cells["score"], cells["change"]
    reason = " ".join(unguarded(cells["reason"]).split())
    if score and change:
        raise _BadRow(f"it has both a score and the change {change!r}. Give each its own row.")
    out_of = points[problem] if problem else _total(points)
    mark = ManualMark(problem=problem, score=None, out_of=out_of, reason=reason)
    if (score or change).lower() in _WAIVE:
        if problem:
            raise _BadRow("the late rule is for the total. To waive it, leave the problem blank.")
        mark = replace(mark, is_relative=True, is_late_rule=True)
    elif score or change:
        mark = _with_number(mark, score or change, column="score" if score else "change")
    elif reason.isdecimal():
        raise _BadRow(f"the score is blank and the reason is {reason}. Is a cell out of place?")
    if not reason:
        raise _BadRow("give a reason. The student will see it.")
    return mark


def _with_number(mark: ManualMark, cell: str, column: str) -> ManualMark:
    """A score with a sign is a change too."""
    if found := _NUMBER.fullmatch(cell.lower()):
        size = float(found["size"].replace(",", "."))
        size = round(size / 100, 10) if found["percent"] else size
        if size <= (1 if found["percent"] else mark.out_of):
            return replace(
                mark,
                score=-size if found["minus"] else size,
                is_relative=bool(column == "change" or found["plus"] or found["minus"]),
                is_share=bool(found["percent"]),
            )
    raise _BadRow(
        f"the {column} is {cell!r}. Give the new score, from 0 to {mark.out_of:g}, or in the "
        "column 'change' a change in points or percent, such as -1, 2 or -10%, or the word waive."
    )


class _Names:
    """Finds a name as it is retyped, or as Excel saves it: 007 becomes 7."""

    def __init__(self, names: Collection[str]) -> None:
        self._alike: dict[str, list[str]] = defaultdict(list)
        for name in sorted(names):
            self._alike[normal(name)].append(name)

    def find(self, cell: str) -> str | None:
        # In grades.csv, an apostrophe guards a name that looks like a formula.
        found = self._alike.get(normal(cell)) or self._alike.get(normal(cell.removeprefix("'")), [])
        if cell in found:
            return cell
        if len(found) > 1:
            raise _BadRow(f"{cell!r} could be {' or '.join(found)}. Write it as in grades.csv.")
        return found[0] if found else None
