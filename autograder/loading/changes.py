"""Find the steps that alter what another step defined, such as `Value.exp = exp`."""

import ast
from collections.abc import Iterable, Iterator

from autograder.loading.lookup import Lookup
from autograder.loading.parsing import Broken
from autograder.loading.steps import DEFINITIONS, Step
from autograder.loading.usage import Dotted, dotted, patched_class, scan

# What is changed: the step that made it, or (module, name) where only a function binds it.
Subject = Step | tuple[str, str]


def subjects(lookup: Lookup, step: Step) -> set[Subject]:
    """All that running this step may change. A library is never among them."""
    if isinstance(step.node, Broken):
        return set()
    found = set(_resolve(lookup, step, _changed_directly(step, step.node)))
    for call in _calls_for_effect(step.node):
        found.update(_changed_by_call(lookup, step, call))
    return found


def is_wanted(lookup: Lookup, step: Step) -> bool:
    """Training also fills tapes and moves counters. It is run only if it attaches methods."""
    return not lookup.is_demo(step) or _attaches(lookup, step)


def _attaches(lookup: Lookup, step: Step) -> bool:
    if isinstance(step.node, (ast.Assign, *DEFINITIONS)):
        return bool(step.usage.extends) or not isinstance(step.node, ast.Assign)
    for each in (step, *lookup.called_by(step)):
        if isinstance(each.node, ast.stmt) and not isinstance(each.node, ast.ClassDef):
            usage = step.usage if each is step else each.bodies.own
            extended = _resolve(lookup, step, usage.extends)
            if any(map(_is_class, extended)) and _stores_function(each.node):
                return True
    return False


def _is_class(subject: Subject) -> bool:
    return isinstance(subject, Step) and isinstance(subject.node, ast.ClassDef)


def _stores_function(node: ast.stmt) -> bool:
    """Tell `Value.exp = exp` and `setattr` from `Value.count = 0`."""
    for each in ast.walk(node):
        match each:
            case ast.Call(ast.Name("setattr")):
                return True
            case ast.Assign([ast.Attribute(ast.Name(owner))], ast.Name() | ast.Lambda()):
                if owner[0].isupper():
                    return True
    return False


def _changed_directly(step: Step, node: ast.stmt) -> set[Dotted]:
    paths = set(step.usage.changes)
    if isinstance(node, ast.For) and {path[0] for path in paths} & scan([node.target]).binds:
        if isinstance(node.iter, ast.Tuple | ast.List):  # for cls in (Value, Tensor): ...
            paths |= scan([node.iter]).reads
    for function in step.usage.functions:
        if annotation := patched_class(function):
            is_quoted = isinstance(annotation, ast.Constant)
            paths |= (
                {(str(getattr(annotation, "value", "")),)}
                if is_quoted
                else scan([annotation]).reads
            )
    return paths


def _calls_for_effect(node: ast.AST) -> Iterator[ast.Call]:
    """Bare calls and decorators, in a statement and the blocks inside it."""
    if isinstance(node, DEFINITIONS):
        for decorator in node.decorator_list:
            yield decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], [])
    elif isinstance(node, ast.Expr | ast.Assign) and isinstance(node.value, ast.Call):
        call = node.value
        while isinstance(call.func, ast.Call):  # register(Value)(exp)
            call = call.func
        yield call
    elif not isinstance(node, ast.expr):
        for child in ast.iter_child_nodes(node):
            yield from _calls_for_effect(child)


def _changed_by_call(lookup: Lookup, step: Step, call: ast.Call) -> Iterator[Subject]:
    path = dotted(call.func)
    if not path:
        return
    is_decorator = isinstance(step.node, DEFINITIONS)
    if is_decorator and len(path) > 1:  # @Value.register
        yield from _resolve(lookup, step, [path[:-1]])
    if not lookup.origins(lookup.before(step, path[0]), path) and not is_decorator:
        return
    callees = lookup.called_by(step)
    for callee in callees:
        for changed in callee.bodies.nested.changes:
            if callee.module == step.module:
                yield from _resolve(lookup, step, [changed])
            else:
                yield from lookup.origins(lookup.finally_(callee.module, changed[0]), changed)
                yield callee.module, changed[0]
    if is_decorator or any(callee.bodies.changes_arguments for callee in callees):
        arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
        yield from _resolve(lookup, step, filter(None, map(dotted, arguments)))


def _resolve(lookup: Lookup, step: Step, paths: Iterable[Dotted]) -> Iterator[Subject]:
    for path in paths:
        steps = lookup.before(step, path[0])
        yield from lookup.origins(steps, path) if steps else [(step.module, path[0])]
