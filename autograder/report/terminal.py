"""Feedback as text, for the terminal and pytest."""

import textwrap
from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import zip_longest

from autograder.report.evidence import Evidence
from autograder.report.feedback import Feedback, feedback_on, feedback_on_each, notes_on
from autograder.report.listing import ListedLine
from autograder.report.tables import Table
from autograder.report.text import plain, points, visible
from autograder.result import ProblemResult, Result, Status

WIDTH = 88
INDENT = "    "
WRONG = "*"


class Style(StrEnum):
    """ANSI codes. Colour only ever repeats what the words say."""

    NONE = ""
    BOLD = "1"
    FAINT = "2"
    RED = "1;31"
    GREEN = "32"
    YELLOW = "33"
    CYAN = "36"


Line = tuple[str, Style]
BLANK = ("", Style.NONE)
_STYLES = {
    "adjusted": Style.CYAN,
    Status.CORRECT: Style.GREEN,
    Status.UNFINISHED: Style.YELLOW,
    Status.MISSING: Style.YELLOW,
    Status.BLOCKED: Style.YELLOW,
    Status.UNMARKED: Style.NONE,
    Status.MARKED: Style.CYAN,
}


def problem_text(
    problem: ProblemResult, cause: ProblemResult | None = None, *, colour: bool = False
) -> str:
    """The first line is the headline. `cause` is the problem that blocks this one."""
    feedback = feedback_on(problem, cause)
    return _joined([*_explanation(feedback), *_remarks(feedback)], colour)


def result_text(result: Result, *, colour: bool) -> str:
    """Each failure in full, then a line for every problem, then the score."""
    lines: list[Line] = []
    for feedback in feedback_on_each(result):
        if not feedback.is_brief:
            rule = f"--- {feedback.problem.name} ".ljust(WIDTH, "-")
            lines += [(rule, Style.FAINT), *_explanation(feedback), BLANK]
    return _joined([*lines, *_summary(result)], colour)


def summary_text(result: Result) -> str:
    """A line for every problem, then the score."""
    return _joined(list(_summary(result)), colour=False)


def score_line(score: float | None, max_score: float) -> str:
    if score is None:
        return "Score: not graded"
    return f"Score: {points(score)} / {points(max_score)}"


def _joined(lines: Sequence[Line], colour: bool) -> str:
    """Everything passes through here, so no text of a student's can command the terminal."""
    safe = ((visible(text).replace("\n", r"\n").rstrip(), style) for text, style in lines)
    return "\n".join(
        f"\x1b[{style}m{text}\x1b[0m" if colour and style else text for text, style in safe
    )


def _summary(result: Result) -> Iterator[Line]:
    if each := feedback_on_each(result):
        yield from [*_scores(each), BLANK]
    for note in notes_on(result):
        yield from _paragraph(note, Style.YELLOW)
    yield score_line(result.score_so_far, result.max_score), Style.BOLD


def _scores(each: Sequence[Feedback]) -> Iterator[Line]:
    scores = [_out_of(feedback.problem) for feedback in each]
    name_width, score_width = max(len(f.problem.name) for f in each), max(map(len, scores))
    status_width = max(len(f.status) for f in each)
    for feedback, score in zip(each, scores, strict=True):
        name, status = feedback.problem.name, feedback.status
        words = "" if feedback.problem.status is Status.CORRECT else plain(feedback.headline)
        line = f"{name:{name_width}}  {score:>{score_width}}  {status:{status_width}}  {words}"
        yield line, _STYLES.get(status, Style.RED)
        for remark in feedback.remarks:
            yield from _paragraph(remark, label=f"{INDENT}note: ")


def _out_of(problem: ProblemResult) -> str:
    score = "?" if problem.status is Status.UNMARKED else points(problem.score)
    return f"{score} / {points(problem.max_score)}"


def _explanation(feedback: Feedback) -> Iterator[Line]:
    yield plain(feedback.headline), Style.BOLD
    yield from _paragraph(feedback.conditions)
    if hint := feedback.hint:
        yield BLANK
        yield from _paragraph(hint.title, Style.BOLD, "mistake: ")
        yield from _paragraph(hint.text, Style.CYAN, "hint: ")
    if feedback.listing:
        yield from [
            BLANK,
            (f"{feedback.place}:", Style.NONE),
            BLANK,
            *map(_listed, feedback.listing),
        ]
    elif feedback.place:
        yield (
            f"  at {feedback.place}" + (f":  {feedback.line}" if feedback.line else ""),
            Style.NONE,
        )
    if feedback.line_facts:
        yield from [BLANK, *_paragraph(" ".join(feedback.line_facts))]
    if feedback.chain:
        yield from [BLANK, ("The calls that led to the error:", Style.NONE), BLANK]
        yield from (
            (f"{INDENT}{place}:  {place.text[:WIDTH]}", Style.NONE) for place in feedback.chain
        )
    if feedback.error:
        yield from [BLANK, *_indented(feedback.error, Style.RED)]
    if feedback.code:
        yield from [BLANK, ("To see it yourself, run this below your code:", Style.NONE), BLANK]
        yield from _indented(feedback.code)
    for evidence in feedback.evidence:
        yield from _evidence(evidence)
    if feedback.printed:
        yield from [BLANK, ("Your code printed:", Style.NONE)]
        yield from _indented(feedback.printed, Style.FAINT, f"{INDENT}| ")


def _listed(row: ListedLine) -> Line:
    style = Style.RED if row.is_faulty else Style.YELLOW if row.is_suspect else Style.NONE
    return f"  {row.sign} {row.number or '':>3} | {row.text}", style


def _remarks(feedback: Feedback) -> Iterator[Line]:
    for remark in feedback.remarks:
        yield from [BLANK, *_paragraph(remark, label="note: ")]


def _evidence(evidence: Evidence) -> Iterator[Line]:
    if evidence.tables:
        yield BLANK
        yield from _indented("\n".join(_beside([_table(table) for table in evidence.tables])))
    if evidence.facts:
        yield from [BLANK, *_paragraph(" ".join(evidence.facts))]


def _table(table: Table) -> list[str]:
    rows = [["", *(f"{column} " for column in table.columns)]]
    for heading, cells in table.rows:
        rows.append([heading, *(c.text + (WRONG if c.is_wrong else " ") for c in cells)])
    heading_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = [
        "  ".join([heading.ljust(heading_width), *map(str.rjust, cells, widths)])
        for heading, *cells in rows
    ]
    if any(cell.is_wrong for _, cells in table.rows for cell in cells) and table.title:
        return [f"{plain(table.title)}  ({WRONG} is wrong)", *lines]
    return [plain(table.title), *lines] if table.title else lines


def _beside(blocks: Sequence[list[str]]) -> list[str]:
    """Side by side if they fit, and otherwise one below another."""
    widths = [max(map(len, block)) + len(INDENT) for block in blocks]
    if sum(widths) > WIDTH:
        return [line for block in blocks for line in ["", *block]][1:]
    return ["".join(map(str.ljust, row, widths)) for row in zip_longest(*blocks, fillvalue="")]


def _paragraph(words: str, style: Style = Style.NONE, label: str = "") -> list[Line]:
    lines = textwrap.wrap(
        plain(words),
        WIDTH,
        initial_indent=label,
        subsequent_indent=" " * len(label),
        break_on_hyphens=False,
    )
    return [(line, style) for line in lines]


def _indented(text: str, style: Style = Style.NONE, margin: str = INDENT) -> list[Line]:
    return [(margin + line, style) for line in text.split("\n")]
