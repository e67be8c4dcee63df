"""The student's own function, with the faulty line highlighted, and what is known of that line."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from autograder.program import HISTORY, Location
from autograder.report.text import listed
from autograder.result import Failure, Symptom

WHOLE = 16  # a function of up to this many lines is shown whole
AROUND = 4  # of a longer one, this many on each side of a highlighted line
WIDEST = 160


@dataclass(frozen=True)
class ListedLine:
    number: int | None  # None where lines are left out
    text: str
    is_faulty: bool = False
    is_suspect: bool = False

    @property
    def indent(self) -> str:
        return self.text.removesuffix(self.text.lstrip())

    @property
    def sign(self) -> str:
        return ">" if self.is_faulty else "?" if self.is_suspect else " "


def heading(failure: Failure) -> str:
    """A notebook shows other numbers beside its cells, so we say which ones are meant."""
    place = _listed_place(failure)
    if place is None:
        return ""
    is_counted = place.cell and place.file != HISTORY
    return f"{place} (count all cells from the top)" if is_counted else str(place)


def _listed_place(failure: Failure) -> Location | None:
    return failure.suspects[0] if failure.suspects and failure.listing else failure.location


def _is_listed(place: Location, failure: Failure) -> bool:
    """A suspect may lie in another function, cell or file."""
    shown = _listed_place(failure)
    numbers = dict(failure.listing.lines) if failure.listing else {}
    is_beside = shown is not None and (place.file, place.cell) == (shown.file, shown.cell)
    return is_beside and place.line in numbers


def lines_of(failure: Failure) -> list[ListedLine]:
    """Blank lines and comments are left out, since starter code is full of them."""
    if failure.listing is None or failure.location is None:
        return []
    faulty = {failure.location.line} if failure.blames_its_line else set()
    suspects = {place.line for place in failure.suspects if _is_listed(place, failure)}
    if failure.line_evidence == "missing":
        suspects.add(failure.location.line)
    code = [(n, x) for n, x in failure.listing.lines if x and not x.lstrip().startswith("#")]
    highlighted = [index for index, (n, _) in enumerate(code) if n in faulty | suspects]
    texts = textwrap.dedent("\n".join(text.expandtabs(4) for _, text in code)).split("\n")
    shown: list[ListedLine] = []
    for index, ((number, _), text) in enumerate(zip(code, texts, strict=True)):
        is_near = (
            any(abs(index - each) <= AROUND for each in highlighted)
            if highlighted
            else index < 2 * WHOLE
        )
        if index == 0 or is_near or len(code) <= WHOLE:
            shown.append(ListedLine(number, text[:WIDEST], number in faulty, number in suspects))
        elif shown[-1].number:
            shown.append(ListedLine(None, "..."))
    return shown


def line_facts(failure: Failure) -> Iterator[str]:
    """A guess is never worded as a fact."""
    number = failure.location.line if failure.location else 0
    match failure.line_evidence:
        case "edit":
            yield f"Line {number} is at fault: a small change there makes the failing cases pass."
        case "partial-edit":
            yield f"Line {number} is at fault, and something else is wrong too."
        case "missing":
            yield f"A statement is missing. One place for it is next to line {number}."
        case "first-wrong":
            yield f"Line {number} is where a right value first turns wrong."
        case "writes":
            yield f"Line {number} writes into the array that was given as `{failure.detail}`."
        case "rule-not-run":
            yield f"The rule that is defined above line {number} never runs in the backward pass."
        case "rule-misplaced":
            yield f"Line {number} does not store the rule where the backward pass looks for it."
        case "wrong-order":
            yield f"At line {number}, the nodes are visited in the wrong order."
        case "returned":
            yield f"The function ends at line {number}, and does not return what it should."
        case "endless-loop":
            yield f"The loop at line {number} never ends."
        case "parameters":
            yield f"The call does not fit the parameters at line {number}."
        case "raised" if failure.symptom is Symptom.RAISED:
            yield f"The error is raised at line {number}. Its cause may lie earlier."
    if failure.suspects:
        yield "We could not tell which line is at fault."
    if here := sorted(x.line for x in failure.suspects if _is_listed(x, failure)):
        lines = "Line {} feeds" if len(here) == 1 else "Lines {} feed"
        yield f"{lines.format(listed([*map(str, here)]))} the wrong result."
    for place in failure.suspects:
        if not _is_listed(place, failure):
            yield f"The wrong result depends on `{place.text[:WIDEST]}` ({place})."
    if right := [
        f"`{x}` is the true gradient of `{of}`" for x, of in failure.true_gradients.items()
    ]:
        yield f"Still right before that: {listed(right[-3:])}."


def chain(failure: Failure) -> tuple[Location, ...]:
    """It is left out if it would only repeat the highlighted line."""
    return () if failure.chain == (failure.location,) else failure.chain
