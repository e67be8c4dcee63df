"""The result of a check, and its layout: text for terminals and pytest, HTML for Jupyter."""

import math
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from html import escape

from gradcheck import constants as c
from gradcheck import messages
from gradcheck.findings import Doubt, Finding, Mismatch, Mode, Pattern, Reason, Verdict, WideCopy
from gradcheck.messages import count, describe_derivative
from gradcheck.nest import StructureError, name

MOST_SHOWN = 5
WIDTH = 88
COLUMNS = ("element", "claimed", "finite differences", "error bar")
COLOURS = {Verdict.PASS: "#1a7f37", Verdict.FAIL: "#cf222e", Verdict.INCONCLUSIVE: "#9a6700"}
FLOAT64_HELPS = {Reason.KINK, Reason.NOISE, Reason.SATURATION, Reason.LOST_DIGITS, Reason.OVERFLOW}


@dataclass(frozen=True, kw_only=True, repr=False)
class Report:
    """The result of a check. It is true only if the verdict is "pass"."""

    elements: int
    evaluations: int  # calls of f
    mismatches: tuple[Mismatch, ...] = ()  # worst first
    findings: tuple[Finding, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    stationary: bool = False  # the whole claimed gradient is zero, but for rounding
    low_precision: bool = False  # f seems to work in less than float64
    masked_outputs: int = 0  # elements of f(x), such as -inf, that have no slope
    random_upstream: bool = False  # the claim came from a backward pass
    subject: str = "gradient"  # or "Jacobian"
    # For PyTorch and JAX. A derivative is named by the mode of each step, first step first.
    derivative: tuple[Mode, ...] = (Mode.REVERSE,)  # the one that this report is about
    passed: tuple[tuple[Mode, ...], ...] = ()
    copy: WideCopy | None = None
    skipped_outputs: int = 0  # floats that do not require grad

    @property
    def verdict(self) -> Verdict:
        if self.mismatches or self.findings:
            return Verdict.FAIL
        return Verdict.INCONCLUSIVE if self.doubts else Verdict.PASS

    def __bool__(self) -> bool:
        return self.verdict is Verdict.PASS

    def __repr__(self) -> str:
        # Not only __str__: pytest shows the repr when `assert check(...)` fails.
        return _text(self)

    def _repr_html_(self) -> str:
        return _html(self)


def undecided(report: Report, reason: Reason) -> Report:
    """The report, with all its elements in doubt for one reason."""
    doubt = Doubt(path=(), index=None, reason=reason, count=report.elements)
    return replace(report, doubts=(doubt,))


def wrong_shape(report: Report, error: StructureError) -> Report:
    finding = Finding(path=error.path, pattern=Pattern.WRONG_SHAPE, detail=error.detail)
    return replace(report, findings=(finding,))


def _text(report: Report) -> str:
    paragraphs = [f"{report.verdict.upper()}: {_headline(report)}"]
    if rows := _rows(report):
        paragraphs.append(_aligned([COLUMNS, *rows]))
    paragraphs += [textwrap.fill(note, WIDTH) for note in _notes(report)]
    return "\n\n".join(paragraphs)


def _html(report: Report) -> str:
    # Only the badge and the rule have colours, so the rest follows a light or dark theme.
    colour = COLOURS[report.verdict]
    badge = (
        f"background:{colour};color:#fff;padding:.15em .6em;border-radius:.3em;margin-right:.4em"
    )
    parts = [f'<p><b style="{badge}">{report.verdict.upper()}</b> {escape(_headline(report))}</p>']
    if rows := _rows(report):
        body = "".join(_html_row(row, "td") for row in rows)
        parts.append(
            '<table style="margin:.6em 0;font-family:monospace;font-size:inherit">'
            f"<thead>{_html_row(COLUMNS, 'th')}</thead><tbody>{body}</tbody></table>"
        )
    parts += [f"<p>{escape(note)}</p>" for note in _notes(report)]
    box = f"border-left:4px solid {colour};padding:.3em 1em;max-width:52em"
    return f'<div style="{box}">{"".join(parts)}</div>'


def _headline(report: Report) -> str:
    elements, in_doubt = count(report.elements, "element"), sum(d.count for d in report.doubts)
    if report.mismatches and report.derivative[-1] is Mode.REVERSE:
        at_least = "at least " if report.doubts else ""
        facts = (
            f"the {report.subject} is wrong in {at_least}{len(report.mismatches):,} of {elements}"
        )
    elif report.verdict is Verdict.FAIL:
        facts = f"the {report.subject} is wrong"
    elif report.doubts and not in_doubt:
        facts = "some outputs of f could not be checked"
    elif in_doubt:
        facts = f"{in_doubt:,} of {elements} could not be checked"
    else:
        facts = f"the {report.subject} matches finite differences in {elements}"
    return f"{facts} ({count(report.evaluations, 'evaluation')} of f)"


def _rows(report: Report) -> list[tuple[str, ...]]:
    rows = [_row(mismatch) for mismatch in report.mismatches[:MOST_SHOWN]]
    if hidden := len(report.mismatches) - len(rows):
        rows.append((f"and {hidden:,} more", "", "", ""))
    return rows


def _row(mismatch: Mismatch) -> tuple[str, ...]:
    estimate = mismatch.estimate
    if abs(estimate) <= mismatch.uncertainty < math.inf:
        estimate = 0.0  # its digits would be noise
    element = name("x", mismatch.path, mismatch.index)
    return (
        element if mismatch.output is None else f"{name('df', (), mismatch.output)}/d{element}",
        f"{mismatch.claimed:.7g}",
        f"{estimate:.7g}",
        f"{mismatch.uncertainty:.1e}",
    )


def _notes(report: Report) -> Iterator[str]:
    if report.mismatches and report.random_upstream:
        yield messages.RANDOM_UPSTREAM
    for finding in report.findings[:MOST_SHOWN]:
        yield messages.describe_finding(finding, report.subject)
    if report.mismatches and not report.findings:
        errors = [m.gap / (abs(m.estimate) or math.nan) for m in report.mismatches]
        if all(0 < error < c.APPROXIMATE for error in errors):
            yield messages.APPROXIMATE.format(rtol=10 ** math.ceil(math.log10(max(errors))))
    for reason in Reason:
        if doubts := [doubt for doubt in report.doubts if doubt.reason is reason]:
            yield messages.describe_doubts(doubts)
    if report.low_precision and any(doubt.reason in FLOAT64_HELPS for doubt in report.doubts):
        yield messages.USE_FLOAT64
    if report.stationary and report:
        yield messages.STATIONARY
    if report.masked_outputs and report:
        yield messages.MASKED.format(count=count(report.masked_outputs, "masked element"))
    yield from _framework_notes(report)


def _framework_notes(report: Report) -> Iterator[str]:
    if not report and report.derivative != (Mode.REVERSE,):
        yield messages.FAILED_DERIVATIVE.format(derivative=describe_derivative(report.derivative))
    if report.mismatches and report.derivative[-1] is Mode.FORWARD:
        yield messages.FORWARD_ROWS
    if report.passed and {report.derivative, *report.passed} != {(Mode.REVERSE,)}:
        passed = "; ".join(map(describe_derivative, report.passed))
        yield messages.PASSED_DERIVATIVES.format(derivatives=passed)
    if report.copy:
        yield messages.WIDE_COPY.format(wide=report.copy.wide, real=report.copy.real)
    if report.skipped_outputs:
        yield messages.SKIPPED.format(count=count(report.skipped_outputs, "output"))


def _aligned(rows: list[tuple[str, ...]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for label, *numbers in rows:
        cells = [label.ljust(widths[0]), *map(str.rjust, numbers, widths[1:])]
        lines.append(("    " + "   ".join(cells)).rstrip())
    return "\n".join(lines)


def _html_row(row: tuple[str, ...], tag: str) -> str:
    sides = ("left", "right", "right", "right")
    cells = (
        f'<{tag} style="text-align:{side};padding:.2em .8em">{escape(cell)}</{tag}>'
        for cell, side in zip(row, sides, strict=True)
    )
    return f"<tr>{''.join(cells)}</tr>"
