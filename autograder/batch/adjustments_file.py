"""Reading and writing adjustments.csv. A row that could mean two things is refused."""

import csv
import difflib
import io
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from autograder.batch.adjustments import AdjustmentRow
from autograder.batch.folder import ADJUSTMENTS, OutputFolder
from autograder.batch.late import Lateness
from autograder.errors import UserError
from autograder.lms.grades import escape_formula, unescape_formula
from autograder.lms.sheet import Row, normal, read_sheet
from autograder.report.text import points as points_text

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


class NewRow(NamedTuple):
    """A row that the marking pages add."""

    student: str
    problem: str | None  # None for the total
    score: float | None  # None accepts the score as it stands
    reason: str


class _BadRow(Exception):
    pass


def read_rows(
    folder: OutputFolder,
    students: Mapping[str, str],
    points: Mapping[str, float],
    lateness: Lateness,
) -> dict[str, list[AdjustmentRow]]:
    """Each student's rows, with the late rule's. The file is written only if it is absent.

    `students` gives the student for each id that a row may have.
    """
    place = folder.path / ADJUSTMENTS
    with suppress(FileExistsError), place.open("xb") as file:
        file.write(_EMPTY)
    lines = parse_rows(place.read_bytes(), place, students, points)
    return by_student(lines.values(), lateness, points)


def parse_rows(
    data: bytes, place: Path, students: Mapping[str, str], points: Mapping[str, float]
) -> dict[int, tuple[str, AdjustmentRow]]:
    """Each row with its student, by the line on which it starts."""
    header, table = _read_table(data, str(place))
    ids, problems = _Names(students), _Names(points)
    earlier: dict[str, list[AdjustmentRow]] = defaultdict(list)
    lines = {}
    for written in table:
        try:
            cells = _cells(written, header)
            student = students[_student(cells["student"], ids)]
            row = _row(cells, problems, points)
            if any(_clash(row, other) for other in earlier[student]):
                raise _BadRow(f"{student} already has a row for {_subject(row)}.")
        except _BadRow as error:
            raise UserError(f"{place}, line {written.line}: {error}") from None
        earlier[student].append(row)
        lines[written.line] = student, row
    return lines


def with_rows(data: bytes, rows: Iterable[NewRow], without: Collection[int]) -> bytes:
    """The file with these rows added, and `without` those that start on the given lines.

    All else stays as the instructor saved it.
    """
    if not _read_table(data, ADJUSTMENTS)[0]:
        data = _EMPTY
    header, sheet = _read_table(data, ADJUSTMENTS)[0], read_sheet(data, ADJUSTMENTS)
    kept = "".join(row.text for row in sheet.rows if row.line not in without)
    first = sheet.rows[0].text
    line_end = first.removeprefix(first.rstrip("\r\n")) or "\r\n"
    text = io.StringIO()
    text.write(sheet.bom + kept + ("" if kept.endswith(("\r", "\n")) else line_end))
    writer = csv.writer(text, delimiter=sheet.separator, lineterminator=line_end)
    for row in rows:
        score = "" if row.score is None else points_text(row.score)
        cells = {
            "student": escape_formula(row.student),
            "problem": row.problem or "",
            # Where Excel separates cells with ";", it takes 1.5 for the first of May.
            "score": score.replace(".", ",") if sheet.separator == ";" else score,
            "reason": escape_formula(" ".join(row.reason.split())),
        }
        writer.writerow([cells.get(column, "") for column in header])
    return text.getvalue().encode()


def by_student(
    rows: Iterable[tuple[str, AdjustmentRow]], lateness: Lateness, points: Mapping[str, float]
) -> dict[str, list[AdjustmentRow]]:
    """A waiver stands in place of its student's penalty, and does nothing if there is none."""
    penalties = dict(lateness.penalties(_total(points)))
    whole: dict[str, list[AdjustmentRow]] = {}
    for student, row in rows:
        if student in penalties or not row.is_late_rule:
            whole.setdefault(student, []).append(row)
    for student, penalty in penalties.items():
        if not any(row.is_late_rule for row in whole.setdefault(student, [])):
            whole[student].append(penalty)
    return whole


def _total(points: Mapping[str, float]) -> float:
    return round(sum(points.values()), 4)


def _clash(row: AdjustmentRow, other: AdjustmentRow) -> bool:
    """Any number of changes may stand on a score, but a row that is pasted twice is a slip."""
    if (row.problem, row.is_relative) != (other.problem, other.is_relative):
        return False
    return not row.is_relative or (row.points, row.reason) == (other.points, other.reason)


def _subject(row: AdjustmentRow) -> str:
    same = " with this change and reason" if row.is_relative else ""
    return f"{row.problem or 'the total'}{same}"


def _read_table(data: bytes, name: str) -> tuple[list[str], list[Row]]:
    """The header, and the rows below it that are not blank."""
    try:
        data.decode()
    except UnicodeError:
        raise UserError(f"{name} is not UTF-8 text. Save it as CSV UTF-8.") from None
    rows = [row for row in read_sheet(data, name).rows if "".join(row.cells).strip()]
    for index, row in enumerate(rows):
        header = _trimmed(map(normal, row.cells))
        if all(header.count(column) == 1 for column in _NEEDED) and header.count("change") < 2:
            return header, rows[index + 1 :]
    if rows:
        raise UserError(f"{name} needs a header with each of {', '.join(_NEEDED)} once.")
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


def _student(cell: str, ids: "_Names") -> str:
    # A near miss is never offered: it is a classmate, who would be given this score.
    if student := ids.find(cell):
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


def _row(cells: dict[str, str], problems: "_Names", points: Mapping[str, float]) -> AdjustmentRow:
    is_total = normal(cells["problem"]) in {"", "total"} - set(points)
    problem = None if is_total else _problem(cells["problem"], problems, points)
    score, change = cells["score"], cells["change"]
    reason = " ".join(unescape_formula(cells["reason"]).split())
    if score and change:
        raise _BadRow(f"it has both a score and the change {change!r}. Give each its own row.")
    out_of = points[problem] if problem else _total(points)
    row = AdjustmentRow(problem=problem, score=None, out_of=out_of, reason=reason)
    if (score or change).lower() in _WAIVE:
        if problem:
            raise _BadRow("the late rule is for the total. To waive it, leave the problem blank.")
        row = replace(row, is_relative=True, is_late_rule=True)
    elif score or change:
        row = _with_number(row, score or change, column="score" if score else "change")
    elif reason.isdecimal():
        raise _BadRow(f"the score is blank and the reason is {reason}. Is a cell out of place?")
    if not reason:
        raise _BadRow("give a reason. The student will see it.")
    return row


def _with_number(row: AdjustmentRow, cell: str, column: str) -> AdjustmentRow:
    """A score with a sign is a change too."""
    if found := _NUMBER.fullmatch(cell.lower()):
        size = float(found["size"].replace(",", "."))
        size = round(size / 100, 10) if found["percent"] else size
        if size <= (1 if found["percent"] else row.out_of):
            return replace(
                row,
                score=-size if found["minus"] else size,
                is_relative=bool(column == "change" or found["plus"] or found["minus"]),
                is_share=bool(found["percent"]),
            )
    raise _BadRow(
        f"the {column} is {cell!r}. Give the new score, from 0 to {row.out_of:g}, or in the "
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
