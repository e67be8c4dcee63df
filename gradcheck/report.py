"""The result of a check, and its words: text for terminals and pytest, HTML for Jupyter."""

import math
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

from gradcheck import constants as c
from gradcheck.findings import Doubt, Finding, Mismatch, Mode, Pattern, Reason, Verdict, WideCopy
from gradcheck.nest import name

MOST_SHOWN = 5
WIDTH = 88
COLUMNS = ("element", "claimed", "finite differences", "error bar")
COLOURS = {Verdict.PASS: "#1a7f37", Verdict.FAIL: "#cf222e", Verdict.INCONCLUSIVE: "#9a6700"}

PATTERNS = {
    Pattern.SIGN_FLIPPED: "has its sign flipped.",
    Pattern.CONSTANT_FACTOR: "is {factor} times the true one.",
    Pattern.TRANSPOSED: "is transposed: it is right once its last two axes are swapped.",
    Pattern.ZERO: "is all zero, yet f depends on it.",
    Pattern.UNUSED: "is not zero, yet f does not depend on {x}. "
    "Does f read a variable from outside in place of its argument?",
    Pattern.SYMMETRIC_ONLY: "is right for changes that keep it symmetric, but not for one element "
    "alone. That happens when f reads only one triangle, as cholesky and eigh do. Make the matrix "
    "symmetric inside f, with a = (a + a.mT) / 2, and check again.",
    Pattern.LOW_PRECISION: "is wrong in {detail}, though right in a wider type. Look for code "
    "that depends on the dtype, an overflow, or a formula that loses its digits.",
    Pattern.SECOND_BACKWARD: "breaks in a second backward pass on the same forward pass{error}. "
    "Does backward change or delete something that forward saved?",
    Pattern.ZERO_UPSTREAM: "is wrong when the upstream gradient holds zeros{error}. Does the "
    "backward pass divide by it, or test it?",
    Pattern.ABSENT_UPSTREAM: "breaks when an output goes unused, so that its upstream gradient is "
    "None{error}. None stands for zero.",
    Pattern.STRIDED_UPSTREAM: "breaks when the upstream gradient is not contiguous in memory, as "
    "after a transpose or a sum{error}.",
    Pattern.UPSTREAM_OVERWRITTEN: "is computed by overwriting the upstream gradient, which other "
    "operations may still need. Work on a copy.",
    Pattern.MASK_IGNORED: "ignores the mask. A masked output does not depend on x, so its "
    "upstream gradient must not reach x.",
    Pattern.WRONG_SHAPE: "has the wrong shape: {detail}.",
    Pattern.NOT_FINITE: "holds NaN or infinity. Look for an overflow or a division by zero.",
    Pattern.UPSTREAM_IGNORED: "ignores upstream: it stays the same when upstream changes.",
    Pattern.WRONG_OVERALL: "is wrong along a random direction, though f is too noisy to say where.",
    Pattern.CONJUGATED: "is the conjugate of the true one. The convention here is "
    "df/d(x.real) + 1j * df/d(x.imag), as in PyTorch; JAX uses its conjugate.",
    Pattern.NOT_LINEAR: "is not linear in upstream{error}. Does the backward pass clip it, "
    "or drop its sign?",
}
REASONS = {
    Reason.KINK: "f has a kink there or close by, so its slopes to the left and right differ. "
    "Something inside f, such as a ReLU or a max, switches within one step of x. Check at another "
    "x, or on a smaller batch, which has fewer kinks.",
    Reason.JUMP: "f has a jump there or close by. Check at a point away from the jump.",
    Reason.NOISE: "f changes too little to measure against its rounding noise. "
    "Drop large constants, or check where f is not saturated or constant.",
    Reason.SATURATION: "the gradient is so small here that rounding alone can explain the "
    "difference, as in sigmoid(z) - 1 at a large z. Check at a point away from saturation.",
    Reason.LOST_DIGITS: "the gradient's formula loses digits to rounding here.",
    Reason.COARSE: "bfloat16 has too few digits for finite differences, and no wider copy of f "
    "gives the same numbers. Make f accept float32, or check at a smaller or milder x.",
    Reason.RANDOMNESS: "f gives different values at the same x, so randomness hides its slope. "
    "Seed its generator inside f, so that every call draws the same numbers.",
    Reason.EDGE: "f is undefined at x or right beside it (a domain edge). "
    "Check at a point further inside the domain.",
    Reason.BUDGET: "the search stopped early. Deal with the other elements, then check again.",
    Reason.LIMIT: "the evaluations ran out. Raise max_evaluations, or use a smaller x.",
    Reason.OVERFLOW: "f is infinite at x, as after an overflow or log(0), so it has no slope to "
    "measure. Check at a point where it is finite.",
    Reason.NAN_OUTPUT: "f returns NaN there. Check at a point where every output is a number.",
}
KINK_AT_TIE = (
    "f has a kink there, so its slopes to the left and right differ. Zeros and ties in x often "
    "sit on one: add small random numbers to x, and check again."
)
APPROXIMATE = (
    "Every difference is small. If the gradient is approximate by design, as that of an iterative "
    "solver is, allow for it with rtol={rtol:g}."
)
PRECISION_HELPS = {
    Reason.KINK,
    Reason.NOISE,
    Reason.SATURATION,
    Reason.LOST_DIGITS,
    Reason.OVERFLOW,
}
USE_FLOAT64 = "Computing in float64, from x to f(x), may settle this."
STATIONARY = (
    "The whole gradient is zero here, so this point proves little: many wrong formulas give zero "
    "too. Check at another point or, if f is constant like the sum of a softmax, leave out the sum "
    "and check the backward pass."
)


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
    elements, undecided = _count(report.elements, "element"), sum(d.count for d in report.doubts)
    if report.mismatches and report.derivative[-1] is Mode.REVERSE:
        at_least = "at least " if report.doubts else ""
        facts = (
            f"the {report.subject} is wrong in {at_least}{len(report.mismatches):,} of {elements}"
        )
    elif report.verdict is Verdict.FAIL:
        facts = f"the {report.subject} is wrong"
    elif report.doubts and not undecided:
        facts = "some outputs of f could not be checked"
    elif undecided:
        facts = f"{undecided:,} of {elements} could not be checked"
    else:
        facts = f"the {report.subject} matches finite differences in {elements}"
    return f"{facts} ({_count(report.evaluations, 'evaluation')} of f)"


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
    for finding in report.findings[:MOST_SHOWN]:
        yield _describe_finding(finding, report.subject)
    if report.mismatches and not report.findings:
        errors = [
            abs(m.claimed - m.estimate) / (abs(m.estimate) or math.nan) for m in report.mismatches
        ]
        if all(0 < error < c.APPROXIMATE for error in errors):
            yield APPROXIMATE.format(rtol=10 ** math.ceil(math.log10(max(errors))))
    for reason in Reason:
        if doubts := [doubt for doubt in report.doubts if doubt.reason is reason]:
            yield _describe_doubts(doubts)
    if report.low_precision and any(doubt.reason in PRECISION_HELPS for doubt in report.doubts):
        yield USE_FLOAT64
    if report.stationary and report:
        yield STATIONARY
    if report.masked_outputs:
        yield f"Left out: {_count(report.masked_outputs, 'masked element')} of f(x), such as -inf."
    yield from _framework_notes(report)


def _framework_notes(report: Report) -> Iterator[str]:
    if not report and report.derivative != (Mode.REVERSE,):
        yield f"This is about {_describe_derivative(report.derivative)}."
    if report.mismatches and report.derivative[-1] is Mode.FORWARD:
        yield "Each row is the slope along one random direction through a whole array."
    if report.passed and {report.derivative, *report.passed} != {(Mode.REVERSE,)}:
        yield f"Passed: {'; '.join(map(_describe_derivative, report.passed))}."
    if copy := report.copy:
        yield (
            f"Finite differences were taken of a {copy.wide} copy of f, and the real {copy.real} "
            "gradient was compared with the copy's."
        )
    if report.skipped_outputs:
        yield f"Left out: {_count(report.skipped_outputs, 'output')} with requires_grad=False."


def _describe_derivative(modes: tuple[Mode, ...]) -> str:
    return f"order {len(modes)} in {' over '.join(reversed(modes))} mode"


def _describe_finding(finding: Finding, subject: str) -> str:
    factor = f"{finding.factor:.6g}" if finding.factor else ""
    x = name("x", finding.path)
    error = f" ({finding.detail})" if finding.detail else ""
    words = PATTERNS[finding.pattern]
    pattern = words.format(x=x, factor=factor, detail=finding.detail, error=error)
    return f"The {subject} for {x} {pattern}"


def _describe_doubts(doubts: list[Doubt]) -> str:
    first, total = doubts[0], sum(doubt.count for doubt in doubts)
    where = name("x", first.path, first.index or ())
    if not first.count:
        where = "some outputs of f"
    elif first.index is None:
        where = f"{_count(first.count, 'element')} of {where}"
    others = f" and {total - first.count:,} more" if total > first.count else ""
    at_ties = first.reason is Reason.KINK and all(doubt.tied for doubt in doubts)
    return f"Could not check {where}{others}: {KINK_AT_TIE if at_ties else REASONS[first.reason]}"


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


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
