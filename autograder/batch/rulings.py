"""Adding and removing rows of adjustments.csv. All else stays as the instructor saved it."""

import csv
import io
from collections.abc import Collection, Iterable
from typing import NamedTuple

from autograder.batch.marks_file import COLUMNS, read_table
from autograder.lms.grades import inert
from autograder.lms.sheet import read_sheet


class Ruling(NamedTuple):
    student: str
    problem: str | None  # None for the total
    score: float | None  # None accepts the score as it stands
    reason: str


def with_rulings(data: bytes, rulings: Iterable[Ruling], without: Collection[int]) -> bytes:
    """The file with a row for each ruling, and `without` the rows that start on those lines."""
    if not read_table(data)[0]:
        data = f"{','.join(COLUMNS)}\r\n".encode("utf-8-sig")
    header, sheet = read_table(data)[0], read_sheet(data)
    kept = "".join(row.text for row in sheet.rows if row.line not in without)
    first = sheet.rows[0].text
    line_end = first.removeprefix(first.rstrip("\r\n")) or "\r\n"
    text = io.StringIO()
    text.write(sheet.bom + kept + ("" if kept.endswith(("\r", "\n")) else line_end))
    writer = csv.writer(text, delimiter=sheet.separator, lineterminator=line_end)
    for ruling in rulings:
        score = "" if ruling.score is None else f"{ruling.score:z.4f}".rstrip("0").rstrip(".")
        cells = {
            "student": inert(ruling.student),
            "problem": ruling.problem or "",
            # Where Excel parts cells with ";", it takes 1.5 for the first of May.
            "score": score.replace(".", ",") if sheet.separator == ";" else score,
            "reason": inert(" ".join(ruling.reason.split())),
        }
        writer.writerow([cells.get(column, "") for column in header])
    return text.getvalue().encode()
