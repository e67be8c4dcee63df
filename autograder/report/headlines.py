"""What is wrong, in one line. Backticks enclose code, here and in all other wording."""

from typing import assert_never

from autograder.report.differences import is_misshapen, is_wrong
from autograder.report.text import listed, names
from autograder.result import Condition, Failure, ProblemResult, Remark, Status, Symptom

_ORDINALS: dict[object, str] = {2: "second", 3: "third"}


def headline(problem: ProblemResult, cause: ProblemResult | None = None) -> str:
    """`cause` is the problem that blocks this one."""
    if problem.blocker:
        why = f": {headline(cause)}" if cause else ""
        return f"`{problem.name}` cannot be tested until `{problem.blocker}` works{why}"
    if (failure := problem.failure) and failure.symptom is Symptom.UNWRITTEN and failure.detail:
        return f"`{failure.detail}` is not written yet ({failure.location})"
    if failure and failure.glue_line:
        return f"The course's code that tests `{failure.function}` {_what_it_does(failure)}"
    if failure:
        return f"`{failure.raised_by or failure.function}` {_what_it_does(failure)}"
    if problem.status is Status.UNMARKED and problem.answer is None:
        return f"`{problem.name}` has only hidden tests, which run when it is graded"
    if problem.status is Status.UNMARKED:
        return f"`{problem.name}` will be marked by hand"
    if problem.status is Status.MARKED:
        return f"`{problem.name}` was marked by hand"
    return f"`{problem.name}` is {problem.status}"


def _what_it_does(failure: Failure) -> str:
    detail = failure.detail
    match failure.symptom:
        case Symptom.VALUE | Symptom.GRADIENT:
            return f"gives the wrong {failure.symptom}{_where_wrong(failure)}"
        case Symptom.UPDATE if failure.step:
            return f"makes the wrong update at step {failure.step}"
        case Symptom.UPDATE:
            return "changes the parameters before it has a gradient"
        case Symptom.SHAPE:
            misshapen = [c.label for c in failure.comparisons if is_misshapen(c)]
            return "gives the wrong shape" + (f" for {names(misshapen)}" if misshapen else "")
        case Symptom.FORM:
            return f"gives {detail}"
        case Symptom.MUTATION:
            return f"changes its argument `{detail}`"
        case Symptom.BATCHES:
            return f"goes wrong: {detail}"
        case Symptom.ASSERTION:
            return "fails an assertion"
        case Symptom.HIDDEN:
            return "fails a hidden test"
        case Symptom.RAISED:
            return f"raises {failure.exception or 'an exception'}"
        case Symptom.DIED:
            return f"was cut short: {detail}"
        case Symptom.TIMEOUT:
            return f"did not finish within {detail}"
        case Symptom.FORBIDDEN:
            return f"imports `{detail}`, which this assignment does not allow"
        case Symptom.AUTODIFF:
            given = f" in `{detail}`" if detail else ""
            return f"leaves the gradient to autograd{given}, but here you must work it out yourself"
        case Symptom.UNPARSABLE:
            return "is not valid Python"
        case Symptom.UNWRITTEN:
            return "is not written yet"
        case Symptom.UNDEFINED:
            return "is not defined" + (f", but `{detail}` is. Check the name" if detail else "")
    assert_never(failure.symptom)


def _where_wrong(failure: Failure) -> str:
    wrong = [c.label for c in failure.comparisons if is_wrong(c)]
    return f" in {names(wrong)}" if wrong else ""


def conditions_text(failure: Failure) -> str:
    if not failure.conditions:
        return ""
    return f"In the cases tried, it fails only {listed([*map(_condition, failure.conditions)])}."


def _condition(condition: Condition) -> str:
    name, value = condition.name, condition.value
    match condition.relation:
        case "is" if name == "mode" and isinstance(value, str):
            return f"in {value} mode"
        case "is" | "is not":
            return f"when `{name}` {condition.relation} {value!r}"
        case "negative" | "positive":
            return f"when `{name}` is {condition.relation}"
        case "large" | "small":
            return f"with a {condition.relation} `{name}`"
        case "from":
            return f"from the {_ORDINALS.get(value, f'{value}th')} {name} on"
    assert_never(condition.relation)


def remark_text(remark: Remark) -> str:
    match remark.kind:
        case "overflow":
            return (
                f"`{remark.subject}` breaks down on extreme inputs. That costs nothing here, "
                "but it would stop a real training run."
            )
        case "mutation":
            return (
                f"Your code changes its argument `{remark.subject}`. That costs nothing here, "
                "but the caller may still need the original."
            )
        case "shape":
            return (
                f"The shape of `{remark.subject}` is off by an axis of length 1. That costs "
                "nothing here, but such an array can broadcast in ways that you do not expect."
            )
        case "helper":
            line = remark.location
            where = f" See {line}: `{line.text}`" if line else ""
            return (
                f"Several failing problems use `{remark.subject}`. Look there first, since one "
                f"fix may repair them all.{where}"
            )
        case "excused":
            others = names(remark.subject.split(", ")) if remark.subject else "other problems"
            return f"This keeps its points, but it will not work until you fix {others}."
        case "shown-without":
            return (
                f"This failure is shown as if {names(remark.subject.split(', '))} worked. "
                "Fix that first, or the pasted code will stop there."
            )
        case "consistent":
            return (
                "Your backward pass is the true derivative of your own forward pass, "
                "so it keeps the backward half of the points."
            )
        case "rubric" if remark.points:
            return f"{remark.subject} ({remark.points:+g})"
        case "rubric" | "comment":
            return remark.subject
        case "tape":
            return (
                "Your backward pass also runs the nodes of earlier graphs. That costs nothing "
                "here, but a training loop would go wrong unless it clears them at every step."
            )
        case "older-version":
            return (
                f"This code may work with an older Python or NumPy, but not with {remark.subject}. "
                "If you followed an old tutorial, look up what to write today."
            )
        case "one-entry":
            return (
                "Older versions of NumPy took an array of one entry for a number, but this one "
                "does not. Which value in the line is still an array? If it has one entry, "
                "`.item()` gives its number."
            )
        case "hidden":
            return "There are hidden tests for this too, and they count towards your score."
        case "tie":
            return (
                f"At a tie, `{remark.subject}` gives every tied entry the whole gradient, so more "
                "flows out than came in. That costs nothing here."
            )
    assert_never(remark.kind)
