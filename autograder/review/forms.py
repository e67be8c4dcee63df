"""What the marking pages share: their frame, and the reading of what a marker typed."""

import re
from typing import Any

from flask import g, request, url_for
from werkzeug.datastructures import MultiDict

from autograder.errors import UserError
from autograder.report.templating import render
from autograder.review.marking import Marking

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)")


def current_marking() -> Marking:
    marking: Marking = g.marking
    return marking


def page(template: str, refusal: UserError | None = None, **values: Any) -> tuple[str, int]:
    """After a refusal, the page shows how things stand now, and keeps what was typed."""
    html = render(
        f"review/{template}.html",
        marking=current_marking(),
        url=url_for,
        refusal=refusal and str(refusal),
        typed=request.form if refusal else MultiDict(),
        **values,
    )
    return html, 409 if refusal else 200


def require_unchanged(state: str) -> None:
    if request.form.get("seen") != state:
        raise UserError(
            "Another marker, another tab or a run of `grade` has changed this since you opened it. "
            "The page now shows that change. Save again to replace it."
        )


def points_in(field: str, least: float, most: float) -> float | None:
    """None if the field is empty."""
    text = request.form.get(field, "").strip().replace("\u2212", "-")
    if not text:
        return None
    # In adjustments.csv a score with a sign is a change, so here it must not pass for a score.
    if _NUMBER.fullmatch(text) and (least < 0 or text[0] not in "+-"):
        number = round(float(text.replace(",", ".")), 4)
        if least <= number <= most:
            return number
    raise UserError(f"Give a number from {least:g} to {most:g} in place of {text!r}.")


def words_in(field: str) -> str:
    return " ".join(request.form.get(field, "").replace("\0", "").split())
