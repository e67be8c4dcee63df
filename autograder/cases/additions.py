"""Edits that add something which a student may have left out. There are many, so they come last."""

import ast
from collections.abc import Iterator
from functools import lru_cache

from autograder.cases.edits import Changes, Edit, EditKind, local_names, own_nodes
from gradcheck.locating.trees import but, with_nodes

REDUCTIONS = {"sum", "mean", "max", "min", "var", "std", "amax"}


def additions(statement: ast.stmt, function: ast.FunctionDef) -> list[Edit]:
    """Cheapest first. The statement lies in `function`."""
    numbers = list(_numbers_at(statement, function))
    found = [Edit(kind, statement, new) for kind, new in _of_statement(statement)]
    for node in own_nodes(statement):
        found += [Edit(kind, node, new) for kind, new in _of_node(node)]
        found += [Edit(EditKind.FAR_NAME, node, new) for new in _siblings(node, function)]
    if statement is function.body[-1] and not isinstance(statement, ast.Return):
        endings = (
            ast.If(ast.Constant(True), [statement, ast.Return(x)], []) for x in _names(function)
        )
        found += [Edit(EditKind.RETURNED, statement, ending) for ending in endings]
    for value in values_of(statement):
        found += [Edit(kind, value, new) for kind, new in _of_value(value, numbers)]
    found += [Edit(kind, statement, new) for kind, new in _of_indices(statement, numbers)]
    for node in own_nodes(statement):
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
            scaled = ((x, new) for x in (node.left, node.right) for new in _scaled(x, numbers))
            found += [Edit(EditKind.FACTOR_OF_A_TERM, term, new) for term, new in scaled]
    return sorted(found, key=lambda edit: edit.kind)


def _of_statement(statement: ast.stmt) -> Changes:
    if isinstance(statement, ast.Assign | ast.AugAssign | ast.Expr):
        yield EditKind.DELETED, ast.Pass()
    match statement:
        case ast.Assign([ast.Name() as target], value):
            yield EditKind.ADDED_TO, ast.AugAssign(target, ast.Add(), value)
        case ast.AugAssign(target, op, value):  # a new array, and not the caller's
            yield EditKind.COPY, ast.Assign([target], ast.BinOp(loaded(target), op, value))
        case ast.For(iter=items):
            yield EditKind.ORDER, but(statement, iter=_filled("[*_][::-1]", items))
        case ast.Expr(ast.Call(ast.Attribute(owner, "append"), [item])):
            yield EditKind.ORDER, ast.Expr(_filled("_.insert(0, _)", owner, item))
        case ast.Expr(ast.Call(ast.Attribute(owner, "insert"), [_, item])):
            yield EditKind.ORDER, ast.Expr(_filled("_.append(_)", owner, item))
        case ast.Expr(value):
            yield EditKind.RETURNED, ast.Return(value)


def _of_node(node: ast.AST) -> Changes:
    if isinstance(node, ast.BinOp):
        inner = node.left
        while isinstance(inner, ast.BinOp):  # such as n * x ** (n - 1) for n * x ** n - 1
            inner = inner.right
            bracketed = {inner: ast.BinOp(inner, node.op, node.right)}
            yield EditKind.BRACKETS, with_nodes(node.left, bracketed)
        if isinstance(inner := node.right, ast.BinOp):
            left = ast.BinOp(node.left, node.op, inner.left)
            yield EditKind.BRACKETS, ast.BinOp(left, inner.op, inner.right)
        if isinstance(node.op, ast.Add | ast.Mult):
            yield EditKind.ORDER, ast.BinOp(node.right, node.op, node.left)
        for operand in (x for x in (node.left, node.right) if not isinstance(x, ast.Constant)):
            powers = (ast.BinOp(operand, ast.Pow(), ast.Constant(n)) for n in (2, 0.5))
            yield from ((EditKind.POWER, with_nodes(node, {operand: x})) for x in powers)
    for count in _counts(node):
        for way in (ast.Add, ast.Sub):
            yield (
                EditKind.OFF_BY_ONE,
                with_nodes(node, {count: ast.BinOp(count, way(), ast.Constant(1))}),
            )
    match node:
        case ast.BinOp(ast.Call(args=[argument]) as call, ast.Add() as op, term):
            yield EditKind.BRACKETS, but(call, args=[ast.BinOp(argument, op, term)])
        case ast.Call(args=[ast.BinOp(argument, ast.Add() as op, term)]):
            yield EditKind.BRACKETS, ast.BinOp(but(node, args=[argument]), op, term)
    match node:
        case ast.Call(ast.Attribute(attr=name), keywords=given) if name in REDUCTIONS:
            keepdims = [ast.keyword("keepdims", ast.Constant(True))]
            axes = [[ast.keyword("axis", ast.Constant(axis))] for axis in (0, 1)]
            for more in [keepdims, *axes, *(axis + keepdims for axis in axes)]:
                if {each.arg for each in given}.isdisjoint(each.arg for each in more):
                    yield EditKind.ADDED_AXIS, but(node, keywords=given + more)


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


def _counts(node: ast.AST) -> list[ast.expr]:
    """Its parts that are whole numbers, and not written as such."""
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


def _of_value(value: ast.expr, numbers: list[ast.expr]) -> Changes:
    yield EditKind.COPY, _filled("_.copy()", value)
    for form in ("_[:, None]", "_.T", "_.ravel()", "_.sum(0)"):
        yield EditKind.ADDED_AXIS, _filled(form, value)
    for like in numbers[:5]:  # the first few are the arguments, or come from the cache
        yield EditKind.ADDED_AXIS, _filled("_.reshape(_.shape)", value, like)
    yield EditKind.FACTOR, ast.UnaryOp(ast.USub(), value)
    yield from ((EditKind.FACTOR, new) for new in _scaled(value, numbers))
    for number in numbers:
        yield from ((EditKind.TERM, ast.BinOp(value, op(), number)) for op in (ast.Add, ast.Sub))


def _scaled(value: ast.expr, numbers: list[ast.expr]) -> Iterator[ast.expr]:
    for number in [*numbers, ast.Constant(2)]:
        yield from (ast.BinOp(value, op(), number) for op in (ast.Mult, ast.Div))


def _of_indices(statement: ast.stmt, numbers: list[ast.expr]) -> Changes:
    """An index is scaled wherever it occurs, as by a stride."""
    if isinstance(statement, ast.Assign | ast.AugAssign):
        indices = (x.slice for x in ast.walk(statement) if isinstance(x, ast.Subscript))
        uses: dict[str, list[ast.Name]] = {}
        for index in (x for each in indices for x in ast.walk(each) if _is_a_span(x)):
            for name in (x for x in ast.walk(index) if isinstance(x, ast.Name)):
                uses.setdefault(name.id, []).append(name)
        for number in (x for x in numbers if isinstance(x, ast.Name)):
            for names in uses.values():
                scaled = {x: ast.BinOp(x, ast.Mult(), number) for x in names}
                yield EditKind.SCALED_INDEX, with_nodes(statement, scaled)


def _is_a_span(node: ast.AST) -> bool:
    return isinstance(node, ast.Slice | ast.BinOp)


def _names(function: ast.FunctionDef) -> list[ast.expr]:
    return [ast.Name(name, ast.Load()) for name in local_names(function)]


def _numbers_at(statement: ast.stmt, function: ast.FunctionDef) -> Iterator[ast.expr]:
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


def loaded(target: ast.expr) -> ast.expr:
    """The target of an assignment, as something to read."""
    new: ast.expr = but(target, ctx=ast.Load())
    return new


def _filled(form: str, *parts: ast.expr) -> ast.expr:
    """The expression `form`, with the parts in place of its underscores."""
    tree = ast.parse(form, mode="eval").body
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id == "_"]
    blanks = sorted(names, key=lambda name: name.col_offset)
    for node in ast.walk(tree):
        for position in node._attributes:  # it takes that of the node which it replaces
            delattr(node, position)
    filled: ast.expr = with_nodes(tree, dict(zip(blanks, parts, strict=True)))
    return filled
