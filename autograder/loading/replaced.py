"""Notice written work that a stub or a scratch class further down has replaced.

The last definition counts, as it does in Python, but such a mark should not be final.
"""

import ast
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from autograder.loading.entry import Version
from autograder.loading.lookup import Lookup
from autograder.loading.parsing import Broken
from autograder.loading.steps import Step
from autograder.loading.stubs import is_hollow
from autograder.loading.usage import Function


class Definition(NamedTuple):
    label: str  # "sgd_step", "Value.exp"
    function: Function
    step: Step


def replaced_work(lookup: Lookup, name: str, version: Version) -> str | None:
    """A concern about one graded name, if there is cause for any."""
    if any(isinstance(step.node, Broken) for step in version.work):
        return None  # the syntax error is a concern already
    imported = {step.module for step in version.work} - {version.module.name}
    modules = [*(lookup.modules[each] for each in sorted(imported)), version.module]
    steps = [step for module in modules if not module.provided for step in module.steps]
    history = [each for step in steps for each in _definitions(lookup, step, name)]
    return _stubs(history, version) or _emptier_class(history, name, version)


def _stubs(history: list[Definition], version: Version) -> str | None:
    graded = set(version.work)
    versions = Counter(each.label for each in history)
    last = {e.label: e for e in history if e.step in graded and versions[e.label] > 1}
    stubs = {label: each for label, each in last.items() if is_hollow(each.function)}
    written = {
        each.label: each for each in history if each.label in stubs and not is_hollow(each.function)
    }
    if not written:
        return None
    label, *others = written
    more = f" The same goes for {len(others)} more." if others else ""
    return (
        f"{label} is written in {written[label].step.place}, but a stub in "
        f"{stubs[label].step.place} replaces it, and the stub was graded.{more}"
    )


def _emptier_class(history: list[Definition], name: str, version: Version) -> str | None:
    """Drafts grow, or drop a method or two. They do not lose most of their methods."""
    if all(each.step in version.work for each in history if _is_class(each.step, name)):
        return None  # there is no earlier draft
    drafts: dict[Step, set[str]] = {}  # the written methods of each, attached ones too
    methods: set[str] = set()
    for label, function, step in history:
        if _is_class(step, name):
            methods = drafts.setdefault(step, set())
        if label.startswith(f"{name}.") and not is_hollow(function):
            methods.add(label)
    fullest = max(drafts, key=lambda draft: len(drafts[draft]), default=None)
    last = [step for step in version.work if name in step.usage.binds]
    if not last or fullest is None or fullest in version.work:
        return None
    kept = sum(not is_hollow(each) for step in version.work for each in step.usage.functions)
    if kept >= len(drafts[fullest]) / 2:
        return None
    return (
        f"{name} has {len(drafts[fullest])} written methods in {fullest.place}, but a much emptier "
        f"{name} in {last[0].place} replaces it, and that one was graded."
    )


def _definitions(lookup: Lookup, step: Step, name: str) -> Iterator[Definition]:
    """The function that a step defines, or the methods that it gives to the class `name`."""
    match step.core:
        case ast.FunctionDef() as function:
            is_attached = bool(function.decorator_list) and (name,) in step.usage.reads
            label = f"{name}.{function.name}" if is_attached else function.name
            yield Definition(label, function, step)
        case ast.ClassDef(body=body) if _is_class(step, name):
            for method in body:
                if isinstance(method, ast.FunctionDef):
                    yield Definition(f"{name}.{method.name}", method, step)
        case ast.Assign([ast.Attribute(ast.Name(owner), attribute)], value) | ast.Expr(
            ast.Call(ast.Name("setattr"), [ast.Name(owner), ast.Constant(str(attribute)), value])
        ) if owner == name:
            makers = lookup.before(step, value.id) if isinstance(value, ast.Name) else []
            for node in (value, *(maker.core for maker in makers)):
                if isinstance(node, ast.FunctionDef | ast.Lambda):
                    yield Definition(f"{name}.{attribute}", node, step)


def _is_class(step: Step, name: str) -> bool:
    return isinstance(step.core, ast.ClassDef) and step.core.name == name
