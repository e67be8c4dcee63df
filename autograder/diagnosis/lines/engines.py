"""What is particular to an engine, whose rules run long after the ops that made them."""

import ast
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from queue import Queue
from typing import Any

from autograder.cases.edits import Edit, EditKind, edits, own_nodes
from autograder.cases.loaded import Patches
from autograder.diagnosis.lines.code import Function, Line, Trace, last_name
from autograder.diagnosis.lines.repair import Repair
from autograder.sandbox.worker.script import EngineNames
from gradcheck.locating.trees import block, but, expression, parse_statement, with_nodes

_CONTAINER_METHODS = {
    name for kind in (list, set, dict, deque, Queue) for name in (kind.__name__, *dir(kind))
}


def engine_repairs(
    lines: Sequence[Line], everything: Sequence[Function], names: EngineNames
) -> list[Repair]:
    found = [Repair(x, (edit,)) for x in reversed(lines) for edit in _edits(x, names)]
    return [*found, *_accumulating_everywhere(lines, everything, names)]


def _edits(line: Line, names: EngineNames) -> Iterator[Edit]:
    statement, function = line.statement, line.function.node
    parameters = [expression(each.arg) for each in function.args.args[:2]]
    if statement in function.body and isinstance(statement, ast.For | ast.While | ast.Expr):
        root = parameters[0].id if parameters else "self"
        seed = parse_statement(f"{root}.{names.grad} = 1.0")
        yield Edit(EditKind.SEED, statement, block(seed, statement))
    yield from (Edit(EditKind.NODE_OR_NUMBER, *x) for x in _nodes_and_numbers(statement, names))
    for node in own_nodes(statement):
        match node:
            case ast.Call(ast.Name(names.node), [_, *rest], named):
                for inputs in (ast.Tuple(parameters[:n], ast.Load()) for n in (1, 2)):
                    for old in [*rest, *(each.value for each in named)]:
                        yield Edit(EditKind.INPUTS, old, inputs)
                    if not rest:
                        yield Edit(EditKind.INPUTS, node, but(node, args=[*node.args, inputs]))


def _nodes_and_numbers(statement: ast.stmt, names: EngineNames) -> Iterator[tuple[Any, Any]]:
    """Old and new nodes, with `x.data` for `x` or the other way round: everywhere, or once."""
    attributes = [x for x in own_nodes(statement) if isinstance(x, ast.Attribute)]
    read = (x for x in own_nodes(statement) if isinstance(x, ast.Name) and _is_read(x))
    bare = [x for x in read if all(x is not each.value for each in attributes)]
    as_numbers = {x: ast.Attribute(x, names.data, ast.Load()) for x in bare}
    as_nodes = {x: x.value for x in attributes if x.attr == names.data and _is_read(x)}
    for name in dict.fromkeys(x.id for x in bare):
        changed = with_nodes(statement, {x: as_numbers[x] for x in bare if x.id == name})
        yield statement, changed
        match changed:  # the same line may overwrite its gradient too
            case ast.Assign([ast.Attribute(attr=names.grad) as gradient], value):
                yield statement, ast.AugAssign(gradient, ast.Add(), value)
    yield from (*as_numbers.items(), *as_nodes.items())
    if len(as_nodes) > 1:
        yield statement, with_nodes(statement, as_nodes)


def _is_read(node: ast.Name | ast.Attribute) -> bool:
    return isinstance(node.ctx, ast.Load)


def _accumulating_everywhere(
    lines: Sequence[Line], everything: Sequence[Function], names: EngineNames
) -> Iterator[Repair]:
    """A student who overwrites a gradient in one rule has usually done so in them all."""

    def accumulations(function: Function) -> tuple[Edit, ...]:
        return tuple(
            edit
            for statement in function.statements
            if isinstance(statement, ast.Assign) and not isinstance(statement.value, ast.Constant)
            if getattr(statement.targets[0], "attr", "") == names.grad
            for edit in edits(statement, function.node)
            if edit.kind is EditKind.ACCUMULATION
        )

    found = {
        x: each for x in everything if x.node.name != "__init__" and (each := accumulations(x))
    }
    for line in lines:
        if any(edit.old is line.statement for edit in found.get(line.function, ())):
            others = (Repair(Line(x, x.node), found[x]) for x in found if x != line.function)
            yield Repair(line, found[line.function], tuple(others))
            return


def has_rules_in_its_ops(everything: Sequence[Function], names: EngineNames) -> bool:
    """Otherwise the ops only record what `backward` will need."""
    return any(_rules_in(function, names) for function in everything)


def _rules_in(function: Function, names: EngineNames) -> list[ast.FunctionDef]:
    """The inner functions that use a gradient. Those of the traversal are not rules."""
    inner = (x for x in function.node.body if isinstance(x, ast.FunctionDef))
    rules = [x for x in inner if names.grad in map(last_name, ast.walk(x))]
    return [] if function.node.name == names.backward else rules


def unattached_rule(function: Function, trace: Trace, names: EngineNames) -> Line | None:
    """If an op defines a rule that never runs, the line that should hand it on."""
    ran = [line for line in trace.runs if line.function == function]
    rules = _rules_in(function, names)
    if len(rules) != 1 or any(line.statement in rules[0].body for line in ran):
        return None
    (rule,) = rules
    after = [line for line in ran if line.statement.lineno > rule.lineno]
    naming = (x for x in after if rule.name in map(last_name, own_nodes(x.statement)))
    return next(naming, after[-1] if after else None)


def misplaced_rule(function: Function, everything: Sequence[Function]) -> Line | None:
    """Where an op stores its rule's result, or stores the rule where the engine never looks."""
    places = {place for each in everything for _, place, _ in _stored_rules(each)}
    read = {place for place in places if any(_reads(each, place) for each in everything)}
    for statement, place, is_called in _stored_rules(function):
        if is_called or (read and place not in read):  # with none read, the traversal is at fault
            return Line(function, statement)
    return None


def _stored_rules(function: Function) -> Iterator[tuple[ast.stmt, str, bool]]:
    """Each statement like `out.place = rule`, its place, and whether it says `rule()`."""
    inner = (x for x in function.node.body if isinstance(x, ast.FunctionDef))
    rules = {x.name for x in inner if not any(isinstance(y, ast.Return) for y in ast.walk(x))}
    for statement in function.node.body:
        match statement:
            case ast.Assign([ast.Attribute(attr=place)], ast.Name(x) | ast.Call(ast.Name(x))):
                if x in rules:
                    yield statement, place, isinstance(statement.value, ast.Call)


def _reads(function: Function, place: str) -> bool:
    return any(
        isinstance(x, ast.Attribute) and x.attr == place and _is_read(x)
        for x in ast.walk(function.node)
    )


def loop_over_rules(lines: Sequence[Line], names: EngineNames) -> Line | None:
    """The loop in which a traversal runs each node's rule or, with no loop, the line that does."""

    def runs_a_rule(node: ast.AST) -> bool:
        match node:
            case ast.AugAssign(ast.Attribute(attr=names.grad)):
                return True
            case ast.Call(ast.Attribute(ast.Name(), method)):
                return method != names.backward and method not in _CONTAINER_METHODS
        return False

    for line in (x for x in lines if any(map(runs_a_rule, own_nodes(x.statement)))):
        loops = (x for x in reversed(lines) if isinstance(x.statement, ast.For | ast.While))
        return next((x for x in loops if line.statement in ast.walk(x.statement)), line)
    return None


def influencing(lines: Sequence[Line], changes: Callable[[Patches], bool]) -> list[Line]:
    """Those whose number reaches the wrong result. Each in turn is made larger by 1."""

    def reaches(line: Line) -> bool:
        value = getattr(line.statement, "value", None)
        if value is None or isinstance(value, ast.Tuple | ast.List):
            return True
        larger = Edit(EditKind.TERM, value, ast.BinOp(value, ast.Add(), ast.Constant(1)))
        return changes(Repair(line, (larger,)).patches)

    return list(filter(reaches, lines))
