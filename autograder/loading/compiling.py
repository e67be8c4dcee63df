"""Turn the chosen steps into a Program."""

import __future__

import ast
import copy
import marshal
from collections.abc import Collection, Mapping
from functools import partial

from autograder.loading.entry import Version
from autograder.loading.imports import Imports
from autograder.loading.parsing import Broken
from autograder.loading.slicing import Slicer
from autograder.loading.steps import Step
from autograder.loading.usage import Import, patched_class
from autograder.program import CELL_FILENAME, Location, Program, Source, Statement, Unparsable


def assemble(slicer: Slicer, chosen: Mapping[str, Version]) -> Program:
    needed_by: dict[Step, list[str]] = {}
    for name, version in chosen.items():
        for step in version.steps:
            needed_by.setdefault(step, []).append(name)

    modules: dict[str, list[Statement]] = {name: [] for name in slicer.lookup.modules}
    unparsable: dict[str, Unparsable] = {}
    for step in _in_running_order(needed_by, slicer):
        result = _compile(step, needed_by[step], slicer.imports)
        if isinstance(result, Statement):
            modules[step.module].append(result)
        else:
            unparsable = dict.fromkeys(needed_by[step], result) | unparsable

    return Program(
        modules={name: tuple(statements) for name, statements in modules.items()},
        homes={name: version.module.name for name, version in chosen.items()},
        sources={_filename(step.source): step.source for step in needed_by},
        packages=tuple(name for name in modules if slicer.lookup.modules[name].is_package),
        unparsable=unparsable,
    )


def _in_running_order(steps: Collection[Step], slicer: Slicer) -> list[Step]:
    """As written, except that a step from a later cell moves up to where it is first needed."""
    ordered: list[Step] = []
    seen: set[Step] = set()

    def place(step: Step) -> None:
        if step in steps and step not in seen:
            seen.add(step)
            first = [each for each in slicer.needed_to_run(step) if isinstance(each, Step)]
            for earlier in sorted(first, key=_rank):
                if earlier.module == step.module:
                    place(earlier)
            ordered.append(step)

    for step in sorted(steps, key=_rank):
        place(step)
    return ordered


def _rank(step: Step) -> tuple[str, bool, int]:
    # A library's `import *` goes first, so that it cannot replace anything of the student's.
    return step.module, "*" not in step.usage.binds, step.position


def _compile(step: Step, needed_by: list[str], imports: Imports) -> Statement | Unparsable:
    node, flags = step.node, __future__.annotations.compiler_flag
    if isinstance(node, Broken):
        if not node.is_function or not set(node.defines).isdisjoint(imports.graded):
            return Unparsable(message=node.message, location=_locate(step.source, step.line))
        node = _raising_stand_in(node)
    if step.usage.imports or step.bodies.nested.imports:
        node = _Redirect(step, imports).visit(copy.deepcopy(node))
    if isinstance(node, ast.FunctionDef) and patched_class(node):
        node, flags = _with_first_annotation_only(node), 0
    module = ast.Module(node if isinstance(node, list) else [node], type_ignores=[])
    try:
        code = compile(module, _filename(step.source), "exec", flags, dont_inherit=True, optimize=0)
    except SyntaxError as error:  # such as `return` outside a function, which parses
        return Unparsable(message=error.msg, location=_locate(step.source, error.lineno or 1))
    return Statement(
        code=marshal.dumps(code),
        location=_locate(step.source, step.line),
        binds=tuple(sorted(filter(str.isidentifier, step.usage.binds))),
        needed_by=tuple(needed_by),
        is_import=step.is_import,
    )


class _Redirect(ast.NodeTransformer):
    def __init__(self, step: Step, imports: Imports) -> None:
        self.importer = imports.modules[step.module]
        self.imports = imports

    def visit_Import(self, node: Import) -> list[Import]:
        redirect = partial(self.imports.redirected, self.importer, node)
        return [each for alias in node.names for each in redirect(alias)]

    visit_ImportFrom = visit_Import


def _raising_stand_in(function: Broken) -> ast.stmt:
    """A typo in one helper or attached method spoils only the problems that call it."""
    header = f"def {function.defines[0]}(*args, **kwargs)"
    (node,) = ast.parse(f"{header}: raise SyntaxError({function.message!r})").body
    return ast.increment_lineno(node, function.line - 1)


def _with_first_annotation_only(function: ast.FunctionDef) -> ast.FunctionDef:
    """A decorator may need the class in `self: Value` itself, not its name as a string."""
    function = copy.deepcopy(function)
    for node in ast.walk(function):
        if isinstance(node, ast.arg) and node is not function.args.args[0]:
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.returns = None
    return function


def _filename(source: Source) -> str:
    if source.cell is None:
        return source.file
    return CELL_FILENAME.format(file=source.file, cell=source.cell)


def _locate(source: Source, line: int) -> Location:
    text = "".join(source.text.split("\n")[line - 1 : line]).strip()
    return Location(file=source.file, cell=source.cell, line=line, text=text)
