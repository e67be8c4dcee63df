"""All that a student is told, as data. Every rendering shows these fields, in this order."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from autograder.program import Location
from autograder.report import listing
from autograder.report.evidence import Evidence, evidence_for
from autograder.report.headlines import conditions_text, headline, remark_text
from autograder.report.listing import ListedLine
from autograder.report.text import names, points
from autograder.result import (
    Adjustment,
    ProblemResult,
    Result,
    Standing,
    Status,
    Symptom,
)

MOST_QUOTED_LINES = 12


@dataclass(frozen=True)
class Hint:
    title: str
    text: str


@dataclass(frozen=True, kw_only=True)
class Feedback:
    problem: ProblemResult
    headline: str
    conditions: str = ""  # which cases fail
    hint: Hint | None = None
    place: str = ""
    line: str = ""  # the student's own, at that place
    listing: Sequence[ListedLine] = ()  # the function around that place
    line_facts: Sequence[str] = ()
    chain: Sequence[Location] = ()
    error: str = ""  # Python's words
    code: str = ""
    evidence: Sequence[Evidence] = ()
    printed: str = ""
    remarks: Sequence[str] = ()
    is_adjusted: bool = False

    @property
    def status(self) -> str:
        """Once a score is changed by hand, the judge's word would contradict it."""
        return "adjusted" if self.is_adjusted else self.problem.status

    @property
    def is_brief(self) -> bool:
        """Whether the headline and the remarks say it all."""
        return not (self.line or self.error or self.code or self.evidence or self.hint)


def feedback_on(problem: ProblemResult, cause: ProblemResult | None = None) -> Feedback:
    failure = problem.failure
    brief = Feedback(
        problem=problem,
        headline=headline(problem, cause),
        remarks=[remark_text(remark) for remark in problem.remarks],
    )
    if failure is None or problem.status in (Status.UNFINISHED, Status.MISSING):
        return brief
    hint = hint_for(problem.mistake)
    has_error = failure.symptom in (Symptom.RAISED, Symptom.UNPARSABLE, Symptom.ASSERTION)
    return replace(
        brief,
        conditions=conditions_text(failure),
        place=listing.heading(failure),
        line=_shortened(failure.location.text, width=120) if failure.location else "",
        listing=listing.lines_of(failure),
        line_facts=list(listing.line_facts(failure)),
        chain=listing.chain(failure),
        error=_shortened(failure.detail) if has_error else "",
        code=failure.code,
        evidence=list(evidence_for(failure, with_patterns=hint is None)),
        printed=_shortened(failure.printed),
        hint=hint,
    )


def feedback_on_each(result: Result) -> list[Feedback]:
    """A failure that spoils several problems, such as a syntax error, is explained once."""
    shared = _shared_remarks(result)
    adjusted = {each.problem for each in result.adjustments if each.is_change}
    each: list[Feedback] = []
    for problem in result.judged_problems:
        explained = (f.problem for f in each if not f.is_brief)
        if same := next((p for p in explained if p.failure == problem.failure), None):
            feedback = Feedback(problem=problem, headline=f"the same failure as in `{same.name}`")
        else:
            feedback = feedback_on(problem, result.cause_of(problem))
        remarks = [text for text in map(remark_text, problem.remarks) if text not in shared]
        each.append(replace(feedback, remarks=remarks, is_adjusted=problem.name in adjusted))
    return each


def _shared_remarks(result: Result) -> dict[str, list[str]]:
    """Each remark that several problems have, with their names. It is said once, as a note."""
    problems: dict[str, list[str]] = defaultdict(list)
    for problem in result.problems:
        for text in dict.fromkeys(map(remark_text, problem.remarks)):
            problems[text].append(problem.name)
    return {text: sharers for text, sharers in problems.items() if len(sharers) > 1}


def hint_for(mistake: str | None) -> Hint | None:
    """None also for a stored result that names a mistake which the catalogue no longer has."""
    if mistake is None:
        return None
    from autograder.diagnosis.catalogue import MISTAKES  # slow: it imports the whole judge

    known = MISTAKES.get(mistake)
    return Hint(known.title, known.hint) if known else None


def notes_on(result: Result) -> list[str]:
    """What a student should know about the score. The reasons for a review are not for them."""
    notes = []
    if result.ungraded:
        notes.append(f"This submission could not be graded automatically. {result.ungraded}")
    if result.score is None:
        notes.append("That is not a zero: it needs an instructor's attention.")
    elif result.status is Standing.NEEDS_REVIEW:
        notes.append("This score is provisional until an instructor has looked at it.")
    notes += unmarked_notes(result)
    for text, sharers in _shared_remarks(result).items():
        notes.append(f"For each of {names(sharers, most=len(sharers))}: {text}")
    return notes + [adjustment_text(adjustment) for adjustment in result.adjustments]


def unmarked_notes(result: Result) -> list[str]:
    """The points that are not in the score yet. A total that was set by hand lacks none."""
    if result.adjustments and result.status is Standing.GRADED:
        return []
    notes = []
    for how, is_written in (("marked by hand", True), ("given by hidden tests", False)):
        if waiting := [x for x in result.unmarked if (x.answer is not None) is is_written]:
            total = sum(problem.max_score for problem in waiting)
            amount = "1 point is" if total == 1 else f"{points(total)} points are"
            which = names([problem.name for problem in waiting])
            notes.append(f"{amount} {how}, and not in this score yet: {which}.")
    return notes


def adjustment_text(adjustment: Adjustment) -> str:
    what = f"The score for `{adjustment.problem}`" if adjustment.problem else "The total"
    if adjustment.late_rule == "waived":
        return f"The late penalty was waived: {adjustment.reason}"
    if adjustment.is_confirmation:
        return f"{what} was confirmed by hand: {adjustment.reason}"
    before, after = adjustment.before, points(adjustment.after)
    if adjustment.is_change:
        how = "set" if before is None else f"changed from {points(before)}"
        outcome = f"was {how} to {after}{'' if adjustment.late_rule else ' by hand'}"
    else:
        outcome = f"stays at {after}"
    if adjustment.excess and adjustment.excess > 0:
        outcome += f" (that is the maximum, so {points(adjustment.excess)} of the bonus is unused)"
    return f"{what} {outcome}: {adjustment.reason}"


def _shortened(text: str, width: int = 400) -> str:
    lines = text.rstrip().split("\n")
    if len(lines) > MOST_QUOTED_LINES:
        lines[MOST_QUOTED_LINES:] = ["..."]
    return "\n".join(line if len(line) <= width else f"{line[:width]}..." for line in lines)
