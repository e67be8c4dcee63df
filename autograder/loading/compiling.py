"""Turn the chosen units into a Program."""

import __future__

import ast
import copy
import marshal
from collections.abc import Collection, Mapping
from functools import partial

from autograder.loading.imports import Imports
from autograder.loading.parsing import Broken
from autograder.loading.slicing import Slicer
from autograder.loading.units import Unit
from autograder.loading.usage import Import, patched_class
from autograder.loading.versions import Version
from autograder.program import CELL_FILENAME, Location, Program, Source, Statement, Unparsable


def assemble(slicer: Slicer, chosen: Mapping[str, Version]) -> Program:
    needed_by: dict[Unit, list[str]] = {}
    for name, version in chosen.items():
        for unit in version.units:
            needed_by.setdefault(unit, []).append(name)

    modules: dict[str, list[Statement]] = {name: [] for name in slicer.lookup.modules}
    unparsable: dict[str, Unparsable] = {}
    for unit in _in_running_order(needed_by, slicer):
        result = _compile(unit, needed_by[unit], slicer.imports)
        if isinstance(result, Statement):
            modules[unit.module].append(result)
        else:
            unparsable = dict.fromkeys(needed_by[unit], result) | unparsable

    return Program(
        modules={name: tuple(statements) for name, statements in modules.items()},
        homes={name: version.module.name for name, version in chosen.items()},
        sources={_filename(unit.source): unit.source for unit in needed_by},
        packages=tuple(name for name in modules if slicer.lookup.modules[name].is_package),
        unparsable=unparsable,
    )


def _in_running_order(units: Collection[Unit], slicer: Slicer) -> list[Unit]:
    """As written, except that a unit from a later cell moves up to where it is first needed."""
    ordered: list[Unit] = []
    seen: set[Unit] = set()

    def place(unit: Unit) -> None:
        if unit in units and unit not in seen:
            seen.add(unit)
            first = [each for each in slicer.needed_to_run(unit) if isinstance(each, Unit)]
            for earlier in sorted(first, key=_rank):
                if earlier.module == unit.module:
                    place(earlier)
            ordered.append(unit)

    for unit in sorted(units, key=_rank):
        place(unit)
    return ordered


def _rank(unit: Unit) -> tuple[str, bool, int]:
    # A library's `import *` goes first, so that it cannot replace anything of the student's.
    return unit.module, "*" not in unit.usage.binds, unit.position


def _compile(unit: Unit, needed_by: list[str], imports: Imports) -> Statement | Unparsable:
    node, flags = unit.node, __future__.annotations.compiler_flag
    if isinstance(node, Broken):
        if not node.is_function or not set(node.defines).isdisjoint(imports.graded):
            return Unparsable(message=node.message, location=_locate(unit.source, unit.line))
        node = _raising_stand_in(node)
    if unit.usage.imports or unit.bodies.nested.imports:
        node = _Redirect(unit, imports).visit(copy.deepcopy(node))
    if isinstance(node, ast.FunctionDef) and patched_class(node):
        node, flags = _with_first_annotation_only(node), 0
    module = ast.Module(node if isinstance(node, list) else [node], type_ignores=[])
    try:
        code = compile(module, _filename(unit.source), "exec", flags, dont_inherit=True, optimize=0)
    except SyntaxError as error:  # such as `return` outside a function, which parses
        return Unparsable(message=error.msg, location=_locate(unit.source, error.lineno or 1))
    return Statement(
        code=marshal.dumps(code),
        location=_locate(unit.source, unit.line),
        binds=tuple(sorted(filter(str.isidentifier, unit.usage.binds))),
        needed_by=tuple(needed_by),
        is_import=unit.is_import,
    )


class _Redirect(ast.NodeTransformer):
    def __init__(self, unit: Unit, imports: Imports) -> None:
        self.importer = imports.modules[unit.module]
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
