"""What `locate` found, and its words."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape

from gradcheck.findings import Reason, Verdict
from gradcheck.locating.verdicts import ParameterResult

MOST_SHOWN = 8
CONTEXT = 12  # lines on each side of a marked one

_NOT_FINITE = "Look for log(0), or for a number that grows too large."
REASONS = {
    Reason.RANDOMNESS: "loss() returns a different number each time. Turn dropout off, or set the "
    "same seed at the start of loss() and of gradients().",
    Reason.KINK: "The loss has a sharp corner here, as ReLU has at 0. Add small random numbers to "
    "the parameters, and use float64.",
    Reason.EDGE: f"The loss is NaN or infinite at these parameters, or near them. {_NOT_FINITE}",
    Reason.OVERFLOW: f"The loss is infinite at these parameters. {_NOT_FINITE}",
}
TOO_SMALL = (
    "It is too small to measure, because of rounding. Use float64, smaller weights, or a larger "
    "learning rate."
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
    is_repaired: bool = False  # one edit of a suspect makes every gradient right
    leaves_factor: bool = False  # that edit leaves them off by one constant factor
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


def _subject(report: LocateReport) -> str:
    return "gradient" if report.rate is None else "update"


def _headline(report: LocateReport) -> str:
    def named(verdict: Verdict) -> str:
        return _listed([each.name for each in report.parameters if each.verdict is verdict])

    subject = f"the {_subject(report)}"
    right, doubtful = named(Verdict.PASS), named(Verdict.INCONCLUSIVE)
    if report:
        return f"PASS: {subject} is right for {right}."
    wrong = named(Verdict.FAIL)
    facts = f"is wrong for {wrong}" if wrong else f"could not be checked for {doubtful}"
    rest = f" It is right for {right}." if right else ""
    return f"{report.verdict.upper()}: {subject} {facts}.{rest}"


def _where(report: LocateReport) -> Iterator[str]:
    if report.suspects:
        first, *others = report.suspects
        but = ", except for one constant factor" if report.leaves_factor else ""
        yield (
            f"One small change to the marked line makes every gradient right{but}."
            if report.is_repaired
            else "The marked line gets right values, but its result is wrong."
        )
        yield _listing([first])
        if others:
            yield "\n    ".join(["A change to one of these lines also works:", *map(repr, others)])
    elif report.feeding:
        yield "The faulty line was not found. The first wrong value comes from the marked lines."
        for listing in dict.fromkeys((x.file, x.listing) for x in report.feeding):
            yield _listing([x for x in report.feeding if (x.file, x.listing) == listing])
    elif report.wrong:
        why = "" if report.has_source else ", because the source code is not available"
        yield f"The faulty line was not found{why}."
    if report.right:
        yield "\n    ".join(["These earlier values are right:", *map(_right, report.right)])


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
        rows.insert(0, ("", "yours" if report.rate is None else "update / rate", "true"))
        width = max(len(row[0]) for row in rows)
        yield "\n".join(f"    {name:{width}}  {a:>13}  {b:>13}" for name, a, b in rows)


def _notes(report: LocateReport) -> Iterator[str]:
    factors = [each.factor or math.nan for each in report.parameters]
    if factors[0] > 0 and all(math.isclose(x, factors[0], rel_tol=1e-3) for x in factors):
        yield (
            f"Every gradient is {factors[0]:.4g} times the true one. The direction is right, so "
            "training works as if the learning rate were different. Compare loss() with "
            "gradients(). Does one take a mean and the other a sum? Is a 2 or a 1/2 missing?"
        )
    else:
        faults: dict[str, list[str]] = {}
        for each in report.parameters:
            faults.setdefault(_fault(each), []).append(each.name)
        yield from (
            f"The {_subject(report)} for {_listed(x)} {fault}"
            for fault, x in faults.items()
            if fault
        )
    if report.rate is not None and any(x.verdict is Verdict.PASS for x in report.parameters):
        yield f"gradients() updated the parameters with a learning rate of {report.rate:.4g}."
    if report.is_random:
        yield "loss() uses random numbers. For this check, every call got the same ones."
    if report.unchecked:
        yield f"These arrays look like data, so they were not checked: {_listed(report.unchecked)}."


def _fault(result: ParameterResult) -> str:
    if result.reason:
        return f"could not be checked. {REASONS.get(result.reason, TOO_SMALL)}"
    if result.shapes:
        return "has shape {}. It should have shape {}.".format(*result.shapes)
    if result.is_zero:
        return "is missing, or it is all zeros. The true one is not zero."
    if result.factor and math.isclose(result.factor, -1, rel_tol=1e-3):
        return "has the wrong sign."
    return f"is {result.factor:.4g} times the true one." if result.factor else ""


def _listed(names: Sequence[str]) -> str:
    if len(names) > MOST_SHOWN:
        names = [*names[: MOST_SHOWN - 1], f"{len(names) - MOST_SHOWN + 1} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
