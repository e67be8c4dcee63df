"""Write an assignment's folder, and validate it."""

from contextlib import nullcontext
from unittest.mock import patch

from judging import sandbox

from autograder.assignment.lookup import find_assignment
from autograder.authoring import validation
from autograder.batch.cores import on_this_core


def declare(folder, problems, solution, settings="", **scripts):
    """`problems` and `settings` are source text. Each of `scripts` becomes NAME.py."""
    settings = settings if "solution=" in settings else f"solution='solution.py', {settings}"
    declaration = f"import reference\nassignment = Assignment('hw', [{problems}], {settings})"
    for name, text in {"assignment": declaration, "solution": solution, **scripts}.items():
        path = folder / f"{name}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"import numpy as np\n{text}", encoding="utf-8")
    return find_assignment(folder)


@on_this_core()
def validated(assignment):
    """The verdict, and all that was said. A sandbox is slow to start, so one is shared."""
    said = []
    with patch.object(validation, "Sandbox", lambda _: nullcontext(sandbox(call_seconds=2))):
        return validation.validate(assignment, said.append), "\n".join(said)


def row(said, problem):
    """A problem's line of the table of planted bugs, by bug."""
    lines = [line.replace("no effect", "no-effect").split() for line in said.splitlines()]
    heading = next(words for words in lines if words[:2] == ["problem", "upstream"])
    cells = next(words for words in lines[lines.index(heading) :] if words[:1] == [problem])
    return dict(zip(heading[1:], cells[1:], strict=True))


def flat(text):
    return " ".join(text.split())
