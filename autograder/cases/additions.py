"""Edits that add something which a student may have left out. There are many, so they come last."""

import ast
from collections.abc import Iterator
from functools import lru_cache

from autograder.cases.edits import Changes, Edit, EditKind, local_names, own_nodes
from gradcheck.locating import slips
from gradcheck.locating.trees import block, but, expression, loaded, with_nodes


def additions(statement: ast.stmt, function: ast.FunctionDef) -> list[Edit]:
    """Cheapest first. The statement lies in `function`."""
    operands = list(_operands_at(statement, function))
    found = [Edit(kind, statement, new) for kind, new in _of_statement(statement)]
    for node in own_nodes(statement):
        found += [Edit(kind, node, new) for kind, new in _of_node(node)]
        found += [Edit(EditKind.FAR_NAME, node, new) for new in _siblings(node, function)]
    if statement is function.body[-1] and not isinstance(statement, ast.Return):
        endings = (block(statement, ast.Return(expression(x))) for x in local_names(function))
        found += [Edit(EditKind.RETURNED, statement, ending) for ending in endings]
    for value in values_of(statement):
        found += [Edit(kind, value, new) for kind, new in _of_value(value, operands)]
    found += _as_an_update(statement, function)
    found += [Edit(kind, statement, new) for kind, new in _of_indices(statement, operands)]
    for node in own_nodes(statement):
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
            scaled = ((x, new) for x in (node.left, node.right) for new in _scaled(x, operands))
            found += [Edit(EditKind.FACTOR_OF_A_TERM, term, new) for term, new in scaled]
    return sorted(found, key=lambda edit: edit.kind)


def _of_statement(statement: ast.stmt) -> Changes:
    if isinstance(statement, ast.Assign | ast.AugAssign | ast.Expr):
        yield EditKind.DELETED, ast.Pass()
    yield from ((EditKind.COPY, new) for new in slips.not_in_place(statement))
    match statement:
        case ast.Assign([ast.Name() as target], value):
            yield EditKind.ADDED_TO, ast.AugAssign(target, ast.Add(), value)
        case ast.For(iter=items):
            yield EditKind.ORDER, but(statement, iter=expression("[*_][::-1]", items))
        case ast.Expr(ast.Call(ast.Attribute(owner, "append"), [item])):
            yield EditKind.ORDER, ast.Expr(expression("_.insert(0, _)", owner, item))
        case ast.Expr(ast.Call(ast.Attribute(owner, "insert"), [_, item])):
            yield EditKind.ORDER, ast.Expr(expression("_.append(_)", owner, item))
        case ast.Expr(value):
            yield EditKind.RETURNED, ast.Return(value)


def _as_an_update(statement: ast.stmt, function: ast.FunctionDef) -> Iterator[Edit]:
    """`w = w - step` for `w = step`, if `w` can have a value by then."""
    match statement:
        case ast.Assign([ast.Name(name)]) if local_names(function).get(name, 0) >= statement.lineno:
            return
        case ast.Assign([ast.Name() | ast.Attribute() | ast.Subscript() as target], step):
            yield Edit(EditKind.TAKEN_FROM, step, ast.BinOp(loaded(target), ast.Sub(), step))


def _of_node(node: ast.AST) -> Changes:
    yield from ((EditKind.BRACKETS, new) for new in slips.regrouped(node))
    yield from ((EditKind.ADDED_AXIS, new) for new in slips.with_axis(node))
    if isinstance(node, ast.BinOp):
        if isinstance(node.op, ast.Add | ast.Mult):
            yield EditKind.ORDER, ast.BinOp(node.right, node.op, node.left)
        for operand in (x for x in (node.left, node.right) if not isinstance(x, ast.Constant)):
            powers = (ast.BinOp(operand, ast.Pow(), ast.Constant(n)) for n in (2, 0.5))
            yield from ((EditKind.POWER, with_nodes(node, {operand: x})) for x in powers)
    for count in _whole_numbers(node):
        neighbours = (ast.BinOp(count, op(), ast.Constant(1)) for op in (ast.Add, ast.Sub))
        yield from ((EditKind.OFF_BY_ONE, with_nodes(node, {count: x})) for x in neighbours)


def _siblings(node: ast.AST, function: ast.FunctionDef) -> list[ast.expr]:
    """The function's other uses of the same object, such as `config["v"]` for `config["m"]`."""
    members = _members(function)
    if not isinstance(node, ast.Attribute | ast.Subscript) or node not in members:
        return []
    if not isinstance(node.ctx, ast.Load):
        return []
    owner, own_text = members[node]
    alike = {text: x for x, (other, text) in members.items() if other == owner}
    return [loaded(x) for text, x in alike.items() if text != own_text]


@lru_cache(maxsize=64)
def _members(function: ast.FunctionDef) -> dict[ast.Attribute | ast.Subscript, tuple[str, str]]:
    """Each `a.b` and `a["b"]` that is not called, with the text of its owner and its own."""
    called = {x.func for x in ast.walk(function) if isinstance(x, ast.Call)}
    found: dict[ast.Attribute | ast.Subscript, tuple[str, str]] = {}
    for node in ast.walk(function):
        match node:
            case ast.Attribute(owner) | ast.Subscript(owner, ast.Constant(str())):
                if node not in called:
                    found[node] = ast.unparse(owner), ast.unparse(node)
    return found


def _whole_numbers(node: ast.AST) -> list[ast.expr]:
    """Its parts that must be whole numbers, such as the ends of a slice. Not the literal ones."""
    parts: list[ast.expr | None] = []
    match node:
        case ast.Call(ast.Name("range"), arguments):
            parts += arguments[:2]
        case ast.Slice(lower, upper):
            parts += [lower, upper]
        case ast.BinOp(_, ast.Pow(), number) | ast.Subscript(_, ast.Name() as number):
            parts += [number]
    return [x for x in parts if x and not isinstance(x, ast.Constant | ast.Starred)]


def values_of(statement: ast.stmt) -> list[ast.expr]:
    """What it stores or returns."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(attr="append"), [item])):
            return [item]
    if not isinstance(statement, ast.Assign | ast.AugAssign | ast.Return) or not statement.value:
        return []
    value = statement.value
    parts = value.elts if isinstance(value, ast.Tuple) else [value]
    return [part for part in parts if not isinstance(part, ast.Starred)]


def _of_value(value: ast.expr, operands: list[ast.expr]) -> Changes:
    yield EditKind.COPY, expression("_.copy()", value)
    for form in ("_[:, None]", "_.T", "_.ravel()", "_.sum(0)"):
        yield EditKind.ADDED_AXIS, expression(form, value)
    for like in operands[:5]:  # the first few are the arguments, or come from the cache
        yield EditKind.ADDED_AXIS, expression("_.reshape(_.shape)", value, like)
    yield EditKind.FACTOR, ast.UnaryOp(ast.USub(), value)
    yield from ((EditKind.FACTOR, new) for new in _scaled(value, operands))
    for term in operands:
        yield from ((EditKind.TERM, ast.BinOp(value, op(), term)) for op in (ast.Add, ast.Sub))


def _scaled(value: ast.expr, operands: list[ast.expr]) -> Iterator[ast.expr]:
    for factor in [*operands, ast.Constant(2)]:
        yield from (ast.BinOp(value, op(), factor) for op in (ast.Mult, ast.Div))


def _of_indices(statement: ast.stmt, operands: list[ast.expr]) -> Changes:
    """An index is scaled wherever it occurs, as by a stride."""
    if isinstance(statement, ast.Assign | ast.AugAssign):
        indices = (x.slice for x in ast.walk(statement) if isinstance(x, ast.Subscript))
        uses: dict[str, list[ast.Name]] = {}
        for index in (x for each in indices for x in ast.walk(each) if _is_a_span(x)):
            for name in (x for x in ast.walk(index) if isinstance(x, ast.Name)):
                uses.setdefault(name.id, []).append(name)
        for factor in (x for x in operands if isinstance(x, ast.Name)):
            for names in uses.values():
                scaled = {x: ast.BinOp(x, ast.Mult(), factor) for x in names}
                yield EditKind.SCALED_INDEX, with_nodes(statement, scaled)


def _is_a_span(node: ast.AST) -> bool:
    return isinstance(node, ast.Slice | ast.BinOp)


def _operands_at(statement: ast.stmt, function: ast.FunctionDef) -> Iterator[ast.expr]:
    """The local names so far, and the attributes that the function reads of them."""
    names = [name for name, line in local_names(function).items() if line <= statement.lineno]
    read = [
        (node.value.id, node.attr)
        for node in _members(function)
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)
        if node.value.id in names and node.attr not in ("T", "shape")
    ]
    owners, attributes = (dict.fromkeys(pair[n] for pair in read) for n in (0, 1))
    if len(attributes) <= 4:  # as in an engine, where the one that is missing may be `out.grad`
        read = [(owner, attribute) for owner in owners for attribute in attributes]
    yield from (ast.Name(name, ast.Load()) for name in names if name not in owners)
    yield from (
        ast.Attribute(ast.Name(x, ast.Load()), y, ast.Load()) for x, y in dict.fromkeys(read)
    )
