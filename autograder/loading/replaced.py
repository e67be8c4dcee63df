"""Notice written work that a stub or a scratch class further down has replaced.

The last definition counts, as it does in Python, but such a mark should not be final.
"""

import ast
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from autograder.loading.lookup import Lookup
from autograder.loading.parsing import Broken
from autograder.loading.stubs import is_written
from autograder.loading.units import Unit
from autograder.loading.usage import Function
from autograder.loading.versions import Version


class _Defined(NamedTuple):
    label: str  # "sgd_step", "Value.exp"
    function: Function
    unit: Unit


def replaced_work(lookup: Lookup, name: str, version: Version) -> str | None:
    """A concern about one graded name, if there is cause for any."""
    if any(isinstance(unit.node, Broken) for unit in version.work):
        return None  # the syntax error is a concern already
    imported = {unit.module for unit in version.work} - {version.module.name}
    modules = [*(lookup.modules[each] for each in sorted(imported)), version.module]
    units = [unit for module in modules if not module.provided for unit in module.units]
    history = [each for unit in units for each in _definitions(lookup, unit, name)]
    return _stubs(history, version) or _emptier_class(history, name, version)


def _stubs(history: list[_Defined], version: Version) -> str | None:
    graded = set(version.work)
    versions = Counter(each.label for each in history)
    last = {e.label: e for e in history if e.unit in graded and versions[e.label] > 1}
    stubs = {label: each for label, each in last.items() if not is_written(each.function)}
    written = {
        each.label: each for each in history if each.label in stubs and is_written(each.function)
    }
    if not written:
        return None
    label, *others = written
    more = f" The same goes for {len(others)} more." if others else ""
    return (
        f"{label} is written in {written[label].unit.place}, but a stub in "
        f"{stubs[label].unit.place} replaces it, and the stub was graded.{more}"
    )


def _emptier_class(history: list[_Defined], name: str, version: Version) -> str | None:
    """Drafts grow, or drop a method or two. They do not lose most of their methods."""
    if all(each.unit in version.work for each in history if _is_class(each.unit, name)):
        return None  # there is no earlier draft
    drafts: dict[Unit, set[str]] = {}  # the written methods of each, attached ones too
    methods: set[str] = set()
    for label, function, unit in history:
        if _is_class(unit, name):
            methods = drafts.setdefault(unit, set())
        if label.startswith(f"{name}.") and is_written(function):
            methods.add(label)
    fullest = max(drafts, key=lambda draft: len(drafts[draft]), default=None)
    last = [unit for unit in version.work if name in unit.usage.binds]
    if not last or fullest is None or fullest in version.work:
        return None
    kept = sum(is_written(each) for unit in version.work for each in unit.usage.functions)
    if kept >= len(drafts[fullest]) / 2:
        return None
    return (
        f"{name} has {len(drafts[fullest])} written methods in {fullest.place}, but a much emptier "
        f"{name} in {last[0].place} replaces it, and that one was graded."
    )


def _definitions(lookup: Lookup, unit: Unit, name: str) -> Iterator[_Defined]:
    """The function that a unit defines, or the methods that it gives to the class `name`."""
    match unit.core:
        case ast.FunctionDef() as function:
            is_attached = bool(function.decorator_list) and (name,) in unit.usage.reads
            label = f"{name}.{function.name}" if is_attached else function.name
            yield _Defined(label, function, unit)
        case ast.ClassDef(body=body) if _is_class(unit, name):
            for method in body:
                if isinstance(method, ast.FunctionDef):
                    yield _Defined(f"{name}.{method.name}", method, unit)
        case ast.Assign([ast.Attribute(ast.Name(owner), attribute)], value) | ast.Expr(
            ast.Call(ast.Name("setattr"), [ast.Name(owner), ast.Constant(str(attribute)), value])
        ) if owner == name:
            makers = lookup.before(unit, value.id) if isinstance(value, ast.Name) else []
            for node in (value, *(maker.core for maker in makers)):
                if isinstance(node, ast.FunctionDef | ast.Lambda):
                    yield _Defined(f"{name}.{attribute}", node, unit)


def _is_class(unit: Unit, name: str) -> bool:
    return isinstance(unit.core, ast.ClassDef) and unit.core.name == name
