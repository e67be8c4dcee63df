"""Put a `check` after each problem of a starter notebook that has none."""

import re
from collections.abc import Sequence

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from autograder.key.key import Key
from autograder.kinds.engine import GraphCases, OpCases
from autograder.kinds.test_cells import TestCellCases
from autograder.loading.reading import NOTEBOOK
from autograder.loading.roles import number_of
from autograder.program import Source
from autograder.release.graded import definitions, graded_by

_IMPORT = "from gradcheck_student import check"


def with_checks(
    cells: Sequence[NotebookNode], master: Sequence[Source], key: Key
) -> list[NotebookNode]:
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    import_line, call = _spelling(code)
    checked = re.findall(
        rf"""^[^#\n]*\b{re.escape(call)}\(\s*(?:problem=)?["'](.+?)["']""", code, re.M
    )
    elsewhere = [  # in another notebook of the solution's folder
        problem.name
        for problem in key.problems
        if (files := {key.places[name] for name in problem.needs if name in key.places})
        and files.isdisjoint(source.file for source in master)
        and all(map(NOTEBOOK.search, files))
    ]
    additions = [
        (number, new_code_cell(f'{call}("{problem}")'))
        for problem, number in _last_cells(master, key).items()
        if problem not in checked and problem not in elsewhere
    ]
    if import_line not in code:
        additions.append((0, new_code_cell(import_line)))
    # The sort is stable, so each addition follows the cell whose number it shares.
    numbered = [(number_of(cell), cell) for cell in cells] + additions
    return [cell for _, cell in sorted(numbered, key=lambda pair: pair[0])]


def _spelling(code: str) -> tuple[str, str]:
    """The import and the call. The notebook may have a `check` of its own."""
    binds_check = r"^\s*(def check\b|check *=|from (?!gradcheck_student)\S+ import.*(\bcheck\b|\*))"
    if _IMPORT not in code and re.search(rf"{binds_check}|gradcheck_student\.check", code, re.M):
        return "import gradcheck_student", "gradcheck_student.check"
    return _IMPORT, "check"


def _last_cells(master: Sequence[Source], key: Key) -> dict[str, int]:
    """For each problem, the first cell after which it can pass."""
    found, files = definitions(master), {source.file for source in master}
    last: dict[str, int] = {}
    for problem in key.problems:
        if isinstance(problem, TestCellCases) and problem.cases and problem.file in files:
            last[problem.name] = problem.cell
        if problem.is_cell:
            continue
        graded = graded_by(problem, found)
        if not isinstance(problem, OpCases | GraphCases):  # glue may call any method of a class
            graded += [each for each in found if each.owner in problem.needs]
            graded += [each for each in found if not each.owner and each.names & set(problem.needs)]
        cells = [each.source.cell or 0 for each in graded]
        last[problem.name] = max(cells, default=(master[-1].cell or 0) if master else 0)
    for graphs in (problem for problem in key.problems if isinstance(problem, GraphCases)):
        # An op is tested through the backward pass, and the backward pass through an op.
        ops = [x for x in key.problems if isinstance(x, OpCases) and x.names == graphs.names]
        first_op = min(last[op.name] for op in ops if op.topic in ("add", "mul"))
        ready = max(last[graphs.name], first_op)
        last |= {each.name: max(last[each.name], ready) for each in (*ops, graphs)}
    return last
