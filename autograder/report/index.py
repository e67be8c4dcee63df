"""The instructor's page."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from autograder.report import overview
from autograder.report.feedback import adjustment_text
from autograder.report.notice import Notice
from autograder.report.overview import StudentRow
from autograder.report.templating import render
from autograder.result import Standing


def index_page(
    assignment: str,
    rows: Iterable[StudentRow],
    *,
    notices: Sequence[Notice] = (),
) -> str:
    rows = sorted(rows, key=_by_name)
    queue = [row for row in rows if row.status is Standing.NEEDS_REVIEW]
    queue.sort(key=lambda row: row.score is not None)  # those with no score at all come first
    return render(
        "index.html",
        assignment=assignment,
        rows=rows,
        notices=[notice for notice in notices if notice.subjects],
        queue=queue,
        shared_reasons=overview.shared_reasons(queue),
        scores=overview.distribution(rows),
        pass_rates=overview.pass_rates(rows),
        mistakes=overview.common_mistakes(rows),
        adjustment_text=adjustment_text,
        link=_link,
    )


def _by_name(row: StudentRow) -> tuple[str, str]:
    """Numbers are padded, so that student 2 comes before student 10."""
    name = (row.name or row.student).casefold()
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), row.student


def _link(row: StudentRow, folder: str = "feedback") -> str:
    return f"{folder}/{quote(row.student, safe='')}.html"
