"""What `locate` found, and its words."""

import math
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

from gradcheck.findings import Reason, Verdict
from gradcheck.locating.verdicts import ParameterResult

MOST_SHOWN = 8
CONTEXT = 12  # lines on each side of a marked one

REASONS = {
    Reason.RANDOMNESS: "loss() gives another value at each call. Seed its generator inside loss() "
    "and gradients(), or turn dropout off.",
    Reason.KINK: "the loss has a kink here, as ReLU has at 0. Add small random numbers to the "
    "parameters, and use float64.",
    Reason.EDGE: "the loss is NaN or infinite here or close by. Look for log(0) or an overflow.",
    Reason.OVERFLOW: "the loss is infinite here. Look for log(0) or an overflow.",
}
TOO_SMALL = (
    "rounding hides the slope or the step. Use float64, a larger rate, or weights that do not "
    "saturate the network."
)


@dataclass(frozen=True, kw_only=True)
class SourceLine:
    """A line of the learner's code, with the function around it."""

    file: str
    line: int
    text: str
    function: str
    listing: tuple[tuple[int, str], ...]  # the function's lines, with their numbers

    def __repr__(self) -> str:
        return f"{self.file}, line {self.line}: {self.text}"


@dataclass(frozen=True, kw_only=True)
class RightValue:
    """The variable `name` holds `factor` times the true gradient of `of`."""

    name: str
    line: int
    of: str
    factor: float


@dataclass(frozen=True, kw_only=True, repr=False)
class LocateReport:
    """The result of `locate`. It is true only if the verdict is "pass"."""

    parameters: tuple[ParameterResult, ...]
    unchecked: tuple[str, ...] = ()  # arrays that the loss reads, but that have no gradient
    rate: float | None = None  # of the descent step, if one was taken
    is_random: bool = False
    suspects: tuple[SourceLine, ...] = ()  # likeliest first
    is_mended: bool = False  # one edit of a suspect makes every gradient right
    leaves_factor: bool = False  # or rather, right but for one constant factor
    feeding: tuple[SourceLine, ...] = ()  # where to look, if there is no suspect
    right: tuple[RightValue, ...] = ()  # what is still right before those lines
    has_source: bool = True

    @property
    def verdict(self) -> Verdict:
        verdicts = {each.verdict for each in self.parameters}
        worst_first = (Verdict.FAIL, Verdict.INCONCLUSIVE)
        return next((each for each in worst_first if each in verdicts), Verdict.PASS)

    @property
    def wrong(self) -> tuple[str, ...]:
        """The names of the parameters whose gradients are wrong."""
        return tuple(each.name for each in self.parameters if each.verdict is Verdict.FAIL)

    def __bool__(self) -> bool:
        return self.verdict is Verdict.PASS

    def __repr__(self) -> str:
        paragraphs = [_headline(self), *_where(self), *_numbers(self), *_notes(self)]
        return "\n\n".join(x if "\n" in x or x[0] == " " else _fill(x) for x in paragraphs)

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"


def _fill(text: str) -> str:
    return textwrap.fill(text, 88, break_long_words=False, break_on_hyphens=False)


def _headline(report: LocateReport) -> str:
    def named(verdict: Verdict) -> str:
        return _listed([each.name for each in report.parameters if each.verdict is verdict])

    subject = "the gradient" if report.rate is None else "the step"
    right, doubtful = named(Verdict.PASS), named(Verdict.INCONCLUSIVE)
    if report:
        return f"PASS: {subject} is right for {right}."
    facts = f"is wrong for {named(Verdict.FAIL)}" if report.wrong else f"is in doubt for {doubtful}"
    rest = f" It is right for {right}." if right else ""
    return f"{report.verdict.upper()}: {subject} {facts}.{rest}"


def _where(report: LocateReport) -> Iterator[str]:
    if report.suspects:
        first, *others = report.suspects
        but = ", but for one constant factor" if report.leaves_factor else ""
        yield (
            f"One small change to the marked line makes every gradient right{but}."
            if report.is_mended
            else "The marked line is where right values first give a wrong one."
        )
        yield _listing([first])
        if others:
            yield "\n    ".join(["A change to one of these would also do:", *map(repr, others)])
    elif report.feeding:
        yield "No single line could be blamed. The marked lines feed the first wrong value."
        for listing in dict.fromkeys((x.file, x.listing) for x in report.feeding):
            yield _listing([x for x in report.feeding if (x.file, x.listing) == listing])
    elif report.wrong:
        why = "" if report.has_source else ", because the source of the running code was not found"
        yield f"No line could be blamed{why}."
    if report.right:
        yield "\n    ".join(["Still right before that:", *map(_right, report.right)])


def _listing(marked: list[SourceLine]) -> str:
    numbers, first = [each.line for each in marked], marked[0]
    rows = [
        f"  {'>' if number in numbers else ' '} {number:4}  {text}".rstrip()
        for number, text in first.listing
        if min(numbers) - CONTEXT <= number <= max(numbers) + CONTEXT
    ]
    return "\n".join([f"  {first.file}, line {first.line}, in {first.function}", *rows])


def _right(value: RightValue) -> str:
    times = "" if math.isclose(value.factor, 1, rel_tol=1e-3) else f"{value.factor:.4g} times "
    return f"`{value.name}` (line {value.line}) is {times}the true gradient of `{value.of}`"


def _numbers(report: LocateReport) -> Iterator[str]:
    rows = [
        (
            each.name + (str(list(x.index)) if x.index else ""),
            f"{x.claimed:.6g}",
            f"{x.estimate:.6g}",
        )
        for each in report.parameters
        if (x := each.worst)
    ][:MOST_SHOWN]
    if rows:
        rows.insert(0, ("", "yours" if report.rate is None else "step / rate", "true"))
        width = max(len(row[0]) for row in rows)
        yield "\n".join(f"    {name:{width}}  {a:>13}  {b:>13}" for name, a, b in rows)


def _notes(report: LocateReport) -> Iterator[str]:
    subject = "gradient" if report.rate is None else "step"
    factors = [each.factor or math.nan for each in report.parameters]
    if factors[0] > 0 and all(math.isclose(x, factors[0], rel_tol=1e-3) for x in factors):
        yield (
            f"Every gradient is {factors[0]:.4g} times the true one. The direction is right, so "
            "training works, as if with another learning rate. Does one of loss() and gradients() "
            "take a mean where the other takes a sum, or leave out a 2 or a 1/2?"
        )
    else:
        faults: dict[str, list[str]] = {}
        for each in report.parameters:
            faults.setdefault(_fault(each), []).append(each.name)
        yield from (
            f"The {subject} for {_listed(x)} {fault}" for fault, x in faults.items() if fault
        )
    if report.rate is not None and any(x.verdict is Verdict.PASS for x in report.parameters):
        yield f"gradients() took a descent step at a rate of {report.rate:.4g}."
    if report.is_random:
        yield "loss() draws random numbers, so every call was given the same ones."
    if report.unchecked:
        yield f"Taken to be data, and not checked: {_listed(list(report.unchecked))}."


def _fault(result: ParameterResult) -> str:
    if result.reason:
        return f"could not be checked: {REASONS.get(result.reason, TOO_SMALL)}"
    if result.shapes:
        return "has shape {}, but should have shape {}.".format(*result.shapes)
    if result.is_zero:
        return "is missing or all zero, yet the loss depends on it."
    if result.factor and math.isclose(result.factor, -1, rel_tol=1e-3):
        return "has its sign flipped."
    return f"is {result.factor:.4g} times the true one." if result.factor else ""


def _listed(names: list[str]) -> str:
    if len(names) > MOST_SHOWN:
        names = [*names[: MOST_SHOWN - 1], f"{len(names) - MOST_SHOWN + 1} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
