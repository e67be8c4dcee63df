"""Turn the chosen units into a Program."""

import __future__

import ast
import copy
import marshal
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from autograder.loading.binders import with_node
from autograder.loading.imports import Imports
from autograder.loading.modules import GLUE, ROOT, Module
from autograder.loading.parsing import Broken
from autograder.loading.replay import Plan
from autograder.loading.slicing import Slicer
from autograder.loading.units import Unit
from autograder.loading.usage import Import, patched_class
from autograder.loading.versions import Version
from autograder.program import (
    CELL_FILENAME,
    Location,
    Program,
    Replay,
    Source,
    Statement,
    Unparsable,
)


def assemble(slicer: Slicer, chosen: Mapping[str, Version], plans: Mapping[str, Plan]) -> Program:
    needed_by: dict[Unit, list[str]] = {}
    for name, version in chosen.items():
        for unit in version.units:
            needed_by.setdefault(unit, []).append(name)

    glue = next((each for each in slicer.lookup.modules.values() if each.path == GLUE), None)
    for unit in slicer.slice(glue.name, "", glue.units) if glue else ():
        if unit.source.file != GLUE:
            needed_by.setdefault(unit, [])
    replayed = dict.fromkeys(x for plan in plans.values() for x in (*plan.needed, *plan.thorough))
    for plan in plans.values():  # what they import from the student's other files
        for unit in slicer.slice(plan.module, "", [*plan.needed, *plan.thorough]):
            if unit.module != plan.module:
                needed_by.setdefault(unit, [])
    sources = {_filename(unit.source): unit.source for unit in (*needed_by, *replayed)}
    units = (*needed_by, *replayed)
    own = {_filename(x.source) for x in units if not slicer.lookup.modules[x.module].provided}
    needed_by |= {unit: [] for unit in _bare_imports(needed_by, slicer)}

    modules: dict[str, list[Statement]] = {name: [] for name in slicer.lookup.modules}
    unparsable: dict[str, Unparsable] = {}
    for unit in _in_running_order(needed_by, slicer):
        result = _compile(unit, needed_by[unit], slicer.imports)
        if isinstance(result, Statement):
            modules[unit.module].append(result)
        else:
            unparsable = dict.fromkeys(needed_by[unit], result) | unparsable

    compiled = {unit: _compile(unit, [], slicer.imports) for unit in replayed}

    def statements(units: list[Unit]) -> tuple[Statement, ...]:
        return tuple(each for each in map(compiled.get, units) if isinstance(each, Statement))

    return Program(
        replays={
            name: Replay(plan.module, statements(plan.needed), statements(plan.thorough))
            for name, plan in plans.items()
        },
        modules={name: tuple(body) for name, body in modules.items()},
        homes={name: version.module.name for name, version in chosen.items()},
        sources=sources,
        provided=frozenset(sources.keys() - own),
        packages=tuple(name for name in modules if slicer.lookup.modules[name].is_package),
        unparsable=unparsable,
        glue=ast.unparse(_Redirect(glue, slicer.imports).visit(ast.parse(glue.code)))
        if glue
        else "",
        import_names={name: each.import_name for name, each in chosen.items() if each.import_name},
    )


def _bare_imports(needed: Collection[Unit], slicer: Slicer) -> Iterator[Unit]:
    """A skipped import still loads its module, so that all modules run in Python's order."""
    in_use = dict.fromkeys(unit.module for unit in needed)
    for module in dict.fromkeys(name for each in in_use for name in slicer.modules_under(each)):
        for unit in slicer.lookup.modules[module].units:
            for asked, inner in () if unit in needed else slicer.imports.asked_for(unit):
                yield with_node(
                    unit, _at(unit.line, f"__import__({asked.name!r}, fromlist={inner})")
                )


def _at(line: int, code: str) -> ast.stmt:
    (node,) = ast.parse(code).body
    return ast.increment_lineno(node, line - 1)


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
        redirect = _Redirect(imports.modules[unit.module], imports, unit.is_doubtful)
        node = redirect.visit(copy.deepcopy(node))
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


@dataclass
class _Redirect(ast.NodeTransformer):
    importer: Module
    imports: Imports
    is_doubtful: bool = False

    def visit_Import(self, node: Import) -> list[ast.stmt]:
        redirect = partial(self.imports.redirected, self.importer, node)
        found = (each for alias in node.names for each in redirect(alias))
        return [_if_exported(each) if self.is_doubtful else each for each in found]

    visit_ImportFrom = visit_Import


def _if_exported(node: Import) -> ast.stmt:
    """One name's share of `import *`, decided as Python decides it."""
    if isinstance(node, ast.Import):
        module, _, name = node.names[0].name.rpartition(".")
    else:
        module, name = node.module or "", node.names[0].name
    if not module.startswith(ROOT):
        return node
    names = f"__import__({module!r}, fromlist=['__name__']).__dict__"
    public = "()" if name.startswith("_") else names
    return _at(node.lineno, f"if {name!r} in {names}.get('__all__', {public}): {ast.unparse(node)}")


def _raising_stand_in(function: Broken) -> ast.stmt:
    """A typo in one helper or attached method spoils only the problems that call it."""
    header = f"def {function.defines[0]}(*args, **kwargs)"
    return _at(function.line, f"{header}: raise SyntaxError({function.message!r})")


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
