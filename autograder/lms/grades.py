"""Our own table of grades."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from autograder.result import Result, Status

# Where the list separator is ";", Excel starts a new cell there, even inside quotes.
_FORMULA_START = re.compile(r'(?:^|(?<=[;\t\r\n]))(?=[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])')


def grades_csv(results: Iterable[Result], problem_names: Sequence[str]) -> bytes:
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow(
        ["student", "status", "score", "max_score", *map(escape_formula, problem_names)]
    )
    writer.writerows(_row(result, problem_names) for result in results)
    text = table.getvalue()
    # Excel needs the BOM to see UTF-8, but a script would read it as part of "student".
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def _row(result: Result, problem_names: Sequence[str]) -> list[str]:
    scores = {x.name: x.score for x in result.judged_problems if x.status is not Status.UNMARKED}
    numbers = [result.score_so_far, result.max_score, *map(scores.get, problem_names)]
    return [escape_formula(result.student), result.status, *map(_number, numbers)]


def escape_formula(text: str) -> str:
    """Text that no spreadsheet takes for a formula."""
    return _FORMULA_START.sub("'", text)


def unescape_formula(cell: str) -> str:
    """The text that `escape_formula` was given."""
    text = re.sub(r"(^|;)'", r"\1", cell)
    return text if escape_formula(text) == cell else cell


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:z.6f}".rstrip("0").removesuffix(".")
