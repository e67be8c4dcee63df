"""A student's code as a page for the instructor, with the line of each failure marked."""

from autograder.loading.reading import UnreadableCode, is_code, read_sources
from autograder.program import Source
from autograder.report.templating import render
from autograder.result import Result
from autograder.submission import Submission

MOST_LINES = 10_000  # a submission may hold a whole library


def code_page(submission: Submission, result: Result) -> str:
    failures: dict[tuple[str, int | None], dict[int, list[str]]] = {}  # by source, then by line
    for problem in result.problems:
        if problem.failure and (place := problem.failure.location):
            lines = failures.setdefault((place.file, place.cell), {})
            lines.setdefault(place.line, []).append(problem.name)
    sources, notes = sources_to_show(submission, faulty={file for file, _ in failures})
    return render("code.html", result=result, sources=sources, failures=failures, notes=notes)


def sources_to_show(submission: Submission, faulty: set[str]) -> tuple[list[Source], list[str]]:
    """The `faulty` files come first. The notes say what is left out."""
    sources: list[Source] = []
    notes = [submission.unreadable] if submission.unreadable else []
    lines = 0
    for path in sorted(filter(is_code, submission.files), key=lambda x: (x not in faulty, x)):
        if lines > MOST_LINES:
            notes.append(f"To keep this page short, it stops before {path}.")
            break
        try:
            found = [each for each in read_sources(path, submission.files[path]) if each.text]
        except UnreadableCode as error:
            notes.append(str(error))
        else:
            sources += found
            lines += sum(each.text.count("\n") + 1 for each in found)
    return sources, notes
