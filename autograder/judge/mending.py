"""Find small edits of the student's code after which some failing cases pass."""

import ast
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from itertools import chain, islice

from autograder.cases.edits import replacing
from autograder.cases.loaded import LoadedSubmission, Patches
from autograder.diagnosis.lines.candidates import Candidates
from autograder.diagnosis.lines.code import Function, Line, line_limit
from autograder.kinds.kind import FailedTrial
from gradcheck.locating.trees import block, but, with_nodes

MOST_EDITS = 300  # that are tried in one search
MOST_SPELLINGS = 5
_NAME_FIELDS: dict[type[ast.AST], str] = {ast.Name: "id", ast.Attribute: "attr"}


def mending_edits(
    work: LoadedSubmission, functions: Sequence[Function], failures: Sequence[FailedTrial]
) -> Iterator[Patches]:
    """Edits in these functions, the likeliest first."""
    lines = [Line(function, each) for function in functions for each in function.statements]
    trials = [each.trial for each in failures if each.trial and not each.trial.is_fatal]
    if not lines or len(trials) < len(failures):
        return
    unknown = dict.fromkeys(t.fault.name for t in trials if t.fault and t.fault.name)
    respelt = (x for name in unknown for each in functions for x in _respelt(work, each, name))
    edits = chain(respelt, (each.patches for each in Candidates(lines)))
    limit = line_limit(functions)
    try:
        for patches in islice(edits, MOST_EDITS):
            again = (work.run([trial.case], patches + limit)[0] for trial in trials)
            if all(map(FailedTrial.passes, failures, again)):
                yield patches
    finally:
        work.session.close()  # a bad edit may have spoilt a global


def _respelt(work: LoadedSubmission, function: Function, unknown: str) -> Iterator[Patches]:
    """Python did not find a name. It is misspelt where it is used, or where it is set."""
    nodes = [x for x in ast.walk(function.node) if type(x) in _NAME_FIELDS]
    own = set(map(_name_of, nodes))
    tops = (top for each in work.statements.values() for top in each)
    known = {_name_of(node) for top in tops for node in ast.walk(top)} | set(dir(list))
    changes = [(unknown, x) for x in _similar(unknown, known)] if unknown in own else []
    for old, new in changes + [(x, unknown) for x in _similar(unknown, own)]:
        edit: dict[ast.AST, ast.AST] = {
            x: but(x, **{_NAME_FIELDS[type(x)]: new}) for x in nodes if _name_of(x) == old
        }
        # Only what is called gets loaded, so a helper whose name was misspelt must come along.
        if new in (unloaded := _unloaded_functions(work, function.filename)):
            first = function.node.body[0]
            edit[first] = block(*unloaded.values(), with_nodes(first, edit))
        yield replacing(function.filename, function.top, edit)


def _similar(name: str, names: set[str]) -> list[str]:
    return get_close_matches(name, sorted(names - {name}), MOST_SPELLINGS)


def _unloaded_functions(work: LoadedSubmission, filename: str) -> dict[str, ast.FunctionDef]:
    loaded = {name for module in work.program.modules.values() for x in module for name in x.binds}
    tops = (x for x in work.statements[filename] if isinstance(x, ast.FunctionDef))
    return {top.name: top for top in tops if top.name not in loaded}


def _name_of(node: ast.AST) -> str:
    match node:
        case ast.Name(name) | ast.Attribute(_, name) | ast.arg(name) | ast.FunctionDef(name):
            return name
    return ""
