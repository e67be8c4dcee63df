"""Prove that a release gives nothing away. Each check raises a UserError that says what does."""

import ast
import re
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from autograder.errors import UserError
from autograder.judge.single import judge_path
from autograder.key.key import Key
from autograder.loading import read_notebook
from autograder.loading.markers import RAISE, marker_in, strip
from autograder.loading.reading import NOTEBOOK, SCRIPT, is_code, read_sources
from autograder.release.folder import write_files
from autograder.release.graded import definitions, left_to_write, passed_on_to
from autograder.release.starter import Starter, cleared_notebook
from autograder.result import Result, Status, Symptom
from autograder.sandbox import Isolation, Sandbox

_GIVEN = re.compile(r"#\s*GIVEN\b")
_ADVICE = "Put each answer between the lines `### BEGIN SOLUTION` and `### END SOLUTION`."
# A shorter solution, such as `return x + y`, may well turn up elsewhere by chance.
_TELLING_LINES, _TELLING_CHARACTERS = 2, 60


def refuse_leaks(starter: Starter, key: Key) -> None:
    handed_out = {"the glue": key.glue}
    _refuse_regions("the glue", "glue.py", key.glue.encode())
    for name, data in key.provided.items():
        _refuse_regions(f"the provided file {name}", name, data)
        handed_out[f"the provided file {name}"] = _text(name, data)
    for name, data in starter.files.items():
        place = "the starter" if len(starter.files) == 1 else f"the starter's {name}"
        handed_out[place] = _text(name, data)
        if not is_code(name):
            _refuse_regions(f"the solution's {name}", name, data)
    if not starter.solutions:
        raise UserError(f"{starter.master_name} has no solution region. {_ADVICE}")
    _refuse_untouched(starter, key)
    _refuse_copies(starter, handed_out)
    _refuse_points(starter, key)


def _refuse_regions(place: str, name: str, data: bytes) -> None:
    text = _text(name, data)
    if (
        any(map(marker_in, text.splitlines()))
        or (SCRIPT.search(name) and strip(text, place).solutions)
        or (NOTEBOOK.search(name) and cleared_notebook(name, data)[1])
    ):
        raise UserError(f"{place} has solution markers, but students get it just as it is.")


def _refuse_untouched(starter: Starter, key: Key) -> None:
    """The judge would miss a backward pass left in, as long as its forward pass is a stub."""
    in_master = {ast.dump(each.node) for each in definitions(starter.master)}
    code = (read_sources(name, data) for name, data in starter.files.items() if is_code(name))
    in_starter = definitions([source for sources in code for source in sources])
    stubs = [each for each in in_starter if ast.dump(each.node) not in in_master]
    untouched = dict.fromkeys(
        each.node.name
        for problem in key.problems
        for each in left_to_write(problem, key, in_starter)
        if each not in stubs and not _GIVEN.search(each.text)
        if not any(other in stubs for other in passed_on_to(each, in_starter, key.needs))
        # A folder may use a graded name again, for something that is handed out.
        if any(key.places.get(x, each.source.file) == each.source.file for x in problem.needs)
    )
    if untouched:
        raise UserError(
            f"{starter.master_name} has no solution region in {', '.join(untouched)}, so students "
            f"would get the answer. {_ADVICE} To hand out a forward pass, declare "
            "forward_is_given=True. To hand out a helper, write `# GIVEN` on its `def` line."
        )


def _refuse_copies(starter: Starter, texts: Mapping[str, str]) -> None:
    bare_texts = {place: "".join(_bare_lines(text)) for place, text in texts.items()}
    for solution in starter.solutions:
        lines = _bare_lines(solution)
        bare = "".join(lines)
        if len(lines) >= _TELLING_LINES and len(bare) >= _TELLING_CHARACTERS:
            for place in (place for place, text in bare_texts.items() if bare in text):
                opening = solution.strip().partition("\n")[0]
                raise UserError(f"{place} holds a copy of the solution that begins `{opening}`.")


def _refuse_points(starter: Starter, key: Key) -> None:
    # Visible tests may well be so weak that a starter passes. `validate` runs the hidden ones too.
    cells = {problem.name for problem in key.problems if problem.is_cell}
    result = _judged(key, starter.files)
    if result.ungraded:
        raise UserError(f"the starter cannot be graded: {result.ungraded}")
    for problem in result.problems:
        if problem.failure and problem.failure.symptom is Symptom.UNPARSABLE:
            raise UserError(
                f"without its solution, {problem.failure.function} is not valid Python "
                f"({problem.failure.detail}). Put the markers around whole statements."
            )
        if problem.score and problem.name not in cells:
            raise UserError(f"the starter earns points for {problem.name!r} as it is. {_ADVICE}")
    # A stub that raises would hide an answer that was left below it.
    unstubbed = {name: x.replace(RAISE.encode(), b"pass") for name, x in starter.files.items()}
    for problem in _judged(key, unstubbed).problems:
        if problem.status is Status.CORRECT and problem.name not in cells:
            raise UserError(f"{problem.name!r} is solved outside its solution region. {_ADVICE}")


def _judged(key: Key, files: dict[str, bytes]) -> Result:
    """As a student's folder. The code is the instructor's own, so it needs no confinement."""
    with TemporaryDirectory() as folder, Sandbox(Isolation.PORTABLE) as sandbox:
        write_files(Path(folder), key.provided | files)
        return judge_path(key, Path(folder), sandbox)


def _text(name: str, data: bytes) -> str:
    if NOTEBOOK.search(name):
        return "\n".join(cell.source for cell in read_notebook(data).cells)
    return data.decode(errors="replace")


def _bare_lines(text: str) -> list[str]:
    """Without comments and spacing."""
    lines = ("".join(line.partition("#")[0].split()) for line in text.splitlines())
    return [line for line in lines if line]
