"""What is particular to an engine, whose rules run long after the ops that made them."""

import ast
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from queue import Queue

from autograder.cases.edits import Edit, EditKind, edits, own_nodes
from autograder.cases.loaded import Patches
from autograder.diagnosis.lines.code import Function, Line, Trace
from autograder.diagnosis.lines.repair import Repair
from autograder.sandbox.worker.script import EngineNames
from gradcheck.locating.trees import but, with_nodes

_OF_CONTAINERS = {
    name for kind in (list, set, dict, deque, Queue) for name in (kind.__name__, *dir(kind))
}


def engine_repairs(
    lines: Sequence[Line], everything: Sequence[Function], names: EngineNames
) -> list[Repair]:
    found = [Repair(x, (edit,)) for x in reversed(lines) for edit in _edits(x, names)]
    return [*found, *_accumulating_everywhere(lines, everything, names)]


def _edits(line: Line, names: EngineNames) -> Iterator[Edit]:
    statement, function = line.statement, line.function.node
    if statement in function.body and isinstance(statement, ast.For | ast.While | ast.Expr):
        root = ast.Name(function.args.args[0].arg if function.args.args else "self", ast.Load())
        seed = ast.Assign([ast.Attribute(root, names.grad, ast.Store())], ast.Constant(1.0))
        yield Edit(EditKind.SEED, statement, ast.If(ast.Constant(True), [seed, statement], []))
    parameters: list[ast.expr] = [ast.Name(each.arg, ast.Load()) for each in function.args.args[:2]]
    nodes = list(own_nodes(statement))
    owners = {id(node.value) for node in nodes if isinstance(node, ast.Attribute)}
    bare = [x for x in nodes if isinstance(x, ast.Name) and id(x) not in owners]
    for name in dict.fromkeys(x.id for x in bare if isinstance(x.ctx, ast.Load)):
        uses = [x for x in bare if x.id == name and isinstance(x.ctx, ast.Load)]
        numbers = {x: ast.Attribute(x, names.data, ast.Load()) for x in uses}
        mended = with_nodes(statement, numbers)
        yield Edit(EditKind.NODE_OR_NUMBER, statement, mended)
        match mended:  # the same line may overwrite its gradient too
            case ast.Assign([ast.Attribute(attr=names.grad) as gradient], value):
                adding = ast.AugAssign(gradient, ast.Add(), value)
                yield Edit(EditKind.NODE_OR_NUMBER, statement, adding)
    for node in nodes:
        match node:
            case ast.Name(ctx=ast.Load()) if id(node) not in owners:
                yield Edit(
                    EditKind.NODE_OR_NUMBER, node, ast.Attribute(node, names.data, ast.Load())
                )
            case ast.Attribute(owner, names.data, ast.Load()):
                yield Edit(EditKind.NODE_OR_NUMBER, node, owner)
            case ast.Call(args=[_, *rest], keywords=named) if _calls(node, names.node):
                for inputs in (ast.Tuple(parameters[:n], ast.Load()) for n in (1, 2)):
                    for old in [*rest, *(each.value for each in named)]:
                        yield Edit(EditKind.INPUTS, old, inputs)
                    if not rest:
                        yield Edit(EditKind.INPUTS, node, but(node, args=[*node.args, inputs]))


def _calls(call: ast.Call, name: str) -> bool:
    return isinstance(call.func, ast.Name) and call.func.id == name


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


def unattached_rule(function: Function, trace: Trace) -> Line | None:
    """If an op defines a rule that never runs, the line that should hand it on."""
    ran = [line for line in trace.runs if line.function == function]
    rules = [each for each in function.node.body if isinstance(each, ast.FunctionDef)]
    if len(rules) != 1 or not ran or any(line.statement in rules[0].body for line in ran):
        return None
    after = [line for line in ran if line.statement.lineno > rules[0].lineno]
    naming = (
        x
        for x in after
        for node in own_nodes(x.statement)
        if getattr(node, "id", "") == rules[0].name
    )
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
        isinstance(x, ast.Attribute) and x.attr == place and isinstance(x.ctx, ast.Load)
        for x in ast.walk(function.node)
    )


def passing_on(lines: Sequence[Line], names: EngineNames) -> Line | None:
    """The loop in which a traversal runs each node's rule or, with no loop, the line that does."""

    def runs_a_rule(node: ast.AST) -> bool:
        match node:
            case ast.AugAssign(ast.Attribute(attr=names.grad)):
                return True
            case ast.Call(ast.Attribute(ast.Name(), method)):
                return method != names.backward and method not in _OF_CONTAINERS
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
