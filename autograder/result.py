"""What the judge found, as frozen data. Wording and rendering live in `report`."""

from enum import StrEnum
from typing import Any, Literal

from msgspec import Struct

from autograder.program import Location

FORMAT = 1

# JSON has no NaN or infinity, so those are stored as "nan", "inf" and "-inf".
Number = float | str


class Status(StrEnum):
    CORRECT = "correct"
    WRONG = "wrong"
    ERROR = "error"  # it raised or died
    TIMEOUT = "timeout"
    UNFINISHED = "unfinished"
    MISSING = "missing"
    BLOCKED = "blocked"  # it cannot be tested until another problem is fixed
    UNMARKED = "unmarked"  # it waits for a person, or for hidden tests; its score of 0 is no mark
    MARKED = "marked"  # and one that has had its mark


class Standing(StrEnum):
    GRADED = "graded"
    NEEDS_REVIEW = "needs-review"


class Symptom(StrEnum):
    """What went wrong in a case. `Failure.detail` holds the text given beside each."""

    VALUE = "value"
    GRADIENT = "gradient"
    UPDATE = "update"  # the parameters after `Failure.step`
    SHAPE = "shape"
    FORM = "form"  # what came back in place of what: "2 values instead of 3"
    MUTATION = "mutation"  # the argument that changed
    BATCHES = "batches"  # how a training loop's batches break the rules of an epoch
    ASSERTION = "assertion"  # that of a test cell which does not hold
    HIDDEN = "hidden"  # a hidden test fails, and nothing more is kept
    RAISED = "raised"  # "ValueError: ..."
    DIED = "died"  # how the process ended
    TIMEOUT = "timeout"  # the limit that was passed
    FORBIDDEN = "forbidden"  # the module that was imported
    AUTODIFF = "autodiff"  # a framework did the differentiating
    UNPARSABLE = "unparsable"  # the syntax error
    UNWRITTEN = "unwritten"  # the stub, if that is another function, which this one led to
    UNDEFINED = "undefined"  # a name of the student's that may be meant for it


class Numbers(Struct, frozen=True):
    """An array in row-major order; a single number has the shape ()."""

    shape: tuple[int, ...]
    values: tuple[Number, ...]  # empty if the array is too large to be worth keeping


class Comparison(Struct, frozen=True, kw_only=True):
    """One quantity, the student's beside the right one."""

    label: str  # as the pasted code spells it: "x.grad", "dw"
    yours: Numbers
    expected: Numbers
    wrong: tuple[int, ...] = ()  # flat indices; empty if it is right or misshapen


class Graph(Struct, frozen=True, kw_only=True):
    """A failing graph, with the student's numbers at each node."""

    steps: tuple[tuple[Any, ...], ...]  # as from `reference.flatten`
    inputs: dict[str, Number | Numbers]
    values: tuple[Number | Numbers | None, ...]  # None where the student has none
    gradients: tuple[Number | Numbers | None, ...]
    first_wrong: int | None  # the step of the op where things first go wrong
    upstream: Number | Numbers | None = None  # the gradient of the root, if that is not 1


class Curves(Struct, frozen=True, kw_only=True):
    """The loss before the first update and after each one."""

    yours: tuple[Number, ...]
    expected: tuple[Number, ...]


# Why `Failure.location` is the faulty line.
LineEvidence = Literal[
    "edit",  # a small edit there makes every case pass
    "partial-edit",  # an edit there is confirmed, but another line needs one too
    "missing",  # a new statement beside it is confirmed; the line itself may well be right
    "first-wrong",  # it is the only line between right values and the wrong result
    "writes",  # into an argument, which the caller may still need
    "endless-loop",
    "returned",  # the function ends there, with no result or the wrong number of them
    "wrong-order",  # a traversal runs the rules here, and its order is known to be wrong
    "rule-not-run",  # an op defines a backward rule, and this line should have handed it on
    "rule-misplaced",  # an op calls its rule there, or stores it where the other ops do not
    "parameters",  # it is the `def` of a function that was called with other parameters
    "raised",  # or ran out of time; the cause may lie earlier
]


class Listing(Struct, frozen=True, kw_only=True):
    """One of the student's functions, as it is written."""

    lines: tuple[tuple[int, str], ...]  # each with its number


class Repair(Struct, frozen=True, kw_only=True):
    """An edit at the faulty line that makes the cases pass. Students are never shown it."""

    before: str
    after: str


class Condition(Struct, frozen=True, kw_only=True):
    """Something true of every failing case that was tried, and of no passing one."""

    name: str  # a size or a setting: "N", "pad", "epoch"
    relation: Literal["is", "is not", "large", "small", "negative", "positive", "from"]
    value: bool | int | float | str | None = None


class Failure(Struct, frozen=True, kw_only=True):
    """The smallest case that went wrong."""

    symptom: Symptom
    function: str  # the student's: "Value.__mul__", "affine_backward"
    detail: str = ""
    exception: str = ""  # its class, if the symptom is RAISED
    is_out_of_memory: bool = False
    glue_line: str = ""  # the instructor's line that raises, if no line of the student's does
    raised_by: str = ""  # the student's function that does, if that is outside `function`
    location: Location | None = None  # the faulty line if there is evidence, or else the `def`
    line_evidence: LineEvidence | None = None
    suspects: tuple[Location, ...] = ()  # with no faulty line, those that feed the wrong result
    true_gradients: dict[str, str] = {}  # the last right ones on the way, each with what it is of
    chain: tuple[Location, ...] = ()  # the student's calls down to an exception
    listing: Listing | None = None  # the function around the location
    conditions: tuple[Condition, ...] = ()
    code: str = ""  # repeats the case when pasted below the student's definitions
    comparisons: tuple[Comparison, ...] = ()  # wrong ones first
    values: dict[str, str] = {}  # of the expressions that a failed assertion compares
    printed: str = ""
    graph: Graph | None = None
    curves: Curves | None = None
    step: int | None = None  # the first update that diverges, from 1

    @property
    def blames_its_line(self) -> bool:
        return self.line_evidence not in (None, "missing") and not self.suspects


class Remark(Struct, frozen=True):
    """Something worth knowing that is not the problem's failure."""

    kind: Literal[
        "overflow",  # subject: the function that fails on extreme inputs
        "mutation",  # subject: the argument that changed, at no cost
        "excused",  # subject: the problems whose faults were put right before marking this one
        "shape",  # subject: the result with an extra or missing axis of length 1, at no cost
        "helper",  # subject: a helper or a missing name, on which several problems fail
        "shown-without",  # subject: the problems whose crashes were put right to show this failure
        "consistent",  # the backward pass is the derivative of the student's own wrong forward
        "tape",  # `backward` visits every node ever made, not only those of its own graph
        "hidden",  # there are hidden tests too, which a practice key lacks
        "tie",  # subject: the function that gives every tied entry the whole gradient
        "older-version",  # subject: the versions that ran the code; older ones may not raise this
        "one-entry",  # an array stands for a number, as older NumPy allowed if it had one entry
        "rubric",  # subject: an item of the rubric that a written answer got
        "comment",  # subject: what its marker wrote
    ]
    subject: str = ""
    location: Location | None = None  # of the subject
    points: float = 0.0  # of a rubric's item


class Output(Struct, frozen=True, kw_only=True):
    """What a cell printed or drew when the student saved it: plain text, or else a picture."""

    text: str = ""
    image: str = ""  # a `data:image/...;base64,` address, for the `src` of an `<img>`


class SavedCell(Struct, frozen=True, kw_only=True):
    is_code: bool
    text: str  # Python or Markdown, with whatever HTML the student wrote
    outputs: tuple[Output, ...] = ()  # for Markdown, the pictures that were pasted into it


class Answer(Struct, frozen=True, kw_only=True):
    """A written answer, for its marker."""

    question: str  # the instructor's, in Markdown
    is_found: bool
    cells: tuple[SavedCell, ...] = ()  # if it is not found, those of the whole notebook
    file: str = ""
    is_blank: bool = False  # it holds only what the starter did, or nothing follows the question


class ProblemResult(Struct, frozen=True, kw_only=True):
    name: str
    status: Status
    score: float
    max_score: float
    mistake: str | None = None
    failure: Failure | None = None
    repair: Repair | None = None
    blocker: str | None = None
    remarks: tuple[Remark, ...] = ()
    answer: Answer | None = None  # only for a written answer


class Concern(Struct, frozen=True, kw_only=True):
    """A reason for the instructor to look. Students are not shown these."""

    problem: str | None = None
    reason: str


class Adjustment(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A mark set by hand, or by the late rule. The scores in the result already include it."""

    problem: str | None  # None for the total
    before: float | None
    after: float
    reason: str
    excess: float | None = None  # left of a bonus at the maximum, or (below 0) of a penalty at 0
    late_rule: Literal["charged", "waived"] | None = None

    @property
    def is_change(self) -> bool:
        return self.before != self.after

    @property
    def is_confirmation(self) -> bool:
        return not (self.is_change or self.excess or self.late_rule)


class Result(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    student: str
    name: str = ""
    assignment: str
    status: Standing
    score: float | None  # None if the submission could not be graded at all
    max_score: float
    problems: tuple[ProblemResult, ...]
    ungraded: str | None = None  # why the score is None, in words fit for the student
    review: tuple[Concern, ...] = ()
    adjustments: tuple[Adjustment, ...] = ()
    unused_adjustments: tuple[str, ...] = ()  # each with its cause; they are in `review` too
    late: bool = False
    confinement: str = "none"

    @property
    def judged_problems(self) -> tuple[ProblemResult, ...]:
        """A total set by hand for ungraded work says nothing of its problems."""
        return () if self.score is None or self.ungraded else self.problems

    @property
    def unmarked(self) -> tuple[ProblemResult, ...]:
        """The written answers whose points are not in the score yet."""
        return tuple(each for each in self.judged_problems if each.status is Status.UNMARKED)

    @property
    def score_so_far(self) -> float | None:
        """None also while there is nothing in it but unmarked answers."""
        is_waiting = len(self.unmarked) == len(self.problems) > 0 and not self.score
        is_set_by_hand = self.adjustments and self.status is Standing.GRADED
        return None if is_waiting and not is_set_by_hand else self.score

    def cause_of(self, problem: ProblemResult) -> ProblemResult | None:
        """The failing problem that blocks this one, perhaps through others."""
        others = {each.name: each for each in self.problems}
        while problem.blocker in others:
            problem = others.pop(problem.blocker)
            if problem.failure:
                return problem
        return None
