"""An answer that a person marks."""

from autograder.kinds.kind import ProblemCases


class WrittenCases(ProblemCases, frozen=True, kw_only=True):
    """It has no cases. A practice key has neither the rubric nor the model answer."""

    question: str  # in Markdown
    rubric: dict[str, float] = {}  # the points of each item; below 0 for a deduction
    model_answer: str = ""
