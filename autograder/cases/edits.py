"""Run the student's code as if one line of it had been written differently."""

import __future__

import ast
import copy
import marshal
from collections.abc import Callable

from autograder.cases.loaded import LoadedSubmission, Patches
from autograder.program import Location
from autograder.sandbox.worker.script import EditLine


def edit_line(
    work: LoadedSubmission, line: Location, change: Callable[[ast.stmt], ast.stmt | None]
) -> Patches | None:
    """`change` is given the innermost statement on the line. None if it does not apply."""
    for filename, source in work.program.sources.items():
        if (source.file, source.cell) != (line.file, line.cell):
            continue
        for top in filter(_covers(line.line), work.statements[filename]):
            inside = [node for node in ast.walk(top) if isinstance(node, ast.stmt)]
            old = list(filter(_covers(line.line), inside))[-1]
            if new := change(old):
                return replacing_node(filename, top, old, new)
    return None


def replacing_node(filename: str, top: ast.stmt, old: ast.AST, new: ast.AST) -> Patches:
    """`old` lies inside a function, somewhere in the top-level statement `top`."""
    # A deep copy takes whatever its memo holds for a node as that node's copy.
    edited = copy.deepcopy(top, {id(old): ast.copy_location(new, old)})
    module = ast.fix_missing_locations(ast.Module([edited], type_ignores=[]))
    flags = __future__.annotations.compiler_flag
    code = compile(module, filename, "exec", flags, dont_inherit=True, optimize=0)
    return Patches((EditLine(marshal.dumps(code)),))


def _covers(line: int) -> Callable[[ast.stmt], bool]:
    return lambda node: node.lineno <= line <= (node.end_lineno or node.lineno)
