"""A result in the form of Gradescope's results.json."""

import json

from autograder.report.feedback import notes_on
from autograder.report.terminal import problem_text, score_line
from autograder.report.text import plain, points, visible
from autograder.result import Concern, ProblemResult, Result, Status

Test = dict[str, str | float]


def results_json(result: Result) -> bytes:
    is_graded = result.score is not None
    tests = [_test(problem, result) for problem in result.problems] if is_graded else []
    by_hand = {problem.name for problem in result.unmarked}  # in Gradescope's own marking
    if review := tuple(each for each in result.review if each.problem not in by_hand):
        tests.append(_for_staff(review))
    lines = [*map(plain, notes_on(result)), score_line(result.score_so_far, result.max_score)]
    results = {
        "score": result.score or 0,  # the format has no blank score
        "output": visible("\n".join(lines)),
        "output_format": "text",  # the default here is HTML
        "test_output_format": "text",
        "test_name_format": "text",
        "stdout_visibility": "hidden",
        "extra_data": {"status": result.status, "graded": is_graded},
        "tests": tests,
    }
    return json.dumps(results, indent=2).encode()


def _test(problem: ProblemResult, result: Result) -> Test:
    if problem.status is Status.UNMARKED:  # with no score, so that it shows no zero
        worth = f"It is worth {points(problem.max_score)}."
        output = f"{problem_text(problem)}. {worth}"
        return {"name": problem.name, "status": "passed", "output": output, "visibility": "visible"}
    return {
        "name": problem.name,
        "score": problem.score,
        "max_score": problem.max_score,
        "status": "passed" if problem.status is Status.CORRECT else "failed",
        "output": problem_text(problem, result.cause_of(problem)),
        "visibility": "visible",
    }


def _for_staff(review: tuple[Concern, ...]) -> Test:
    """A hidden test also hides the total, so a provisional score does not look like a final one."""
    reasons = (f"{c.problem}: {c.reason}" if c.problem else c.reason for c in review)
    return {
        "name": "Needs review",
        "status": "failed",
        "output": visible("\n".join(reasons)),
        "visibility": "hidden",
    }
