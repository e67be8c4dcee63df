"""Tell a function that has been written from one that only holds its place."""

import ast
import re

from autograder.loading.usage import Function, scan

PLACEHOLDER = re.compile(r"pass|raise NotImplemented.*|(return |.* = )?\.\.\.|.* = None")
_TO_DO = re.compile(
    r"raise .*(not ?(yet )?implemented|todo|your code)|[\w, ()]*,[\w, ()]*= *None *(#|$)",
    re.IGNORECASE,
)
_IDLE_CALL = re.compile(
    r"(zeros|empty)(_like)?|(as)?array|copy|get|setdefault|isinstance|len|print"
)


def is_stub(function: Function) -> bool:
    """It is empty or, after any lines that the template gives, it raises or returns a blank."""
    if isinstance(function, ast.Lambda):
        return False
    body = function.body[bool(ast.get_docstring(function)) :]
    first_exit = next((each for each in body if isinstance(each, ast.Raise | ast.Return)), None)
    if isinstance(first_exit, ast.Return):
        return ast.unparse(first_exit) == "return ..." or _returns_a_blank(body)
    if first_exit:
        return True
    return all(PLACEHOLDER.fullmatch(ast.unparse(statement)) for statement in body)


def is_written(function: Function) -> bool:
    """A function that reads none of its arguments is as good as a stub."""
    return isinstance(function, ast.Lambda) or not (
        is_stub(function) or _ignores_arguments(function)
    )


def computes_nothing(function: Function) -> bool:
    """A stub, or starter code that only passes its arguments on or makes empty arrays."""
    is_busy = any(map(_computes, ast.walk(function))) or _lacks_only_a_return(function)
    return is_stub(function) or not is_busy


def says_unwritten(line: str) -> bool:
    """Whether the line is like `raise Exception("Not implemented")`, or `a, b = None`."""
    return bool(_TO_DO.match(line))


def _ignores_arguments(function: Function) -> bool:
    names = {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}
    parameters = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
    return bool(parameters) and parameters.isdisjoint(names)


def _computes(node: ast.AST) -> bool:
    match node:
        case ast.Call(function):
            return not _IDLE_CALL.fullmatch(ast.unparse(function).rpartition(".")[2])
        case ast.Compare(ops=ops):
            return not isinstance(ops[0], ast.Is | ast.IsNot)
    return isinstance(node, ast.BinOp | ast.AugAssign | ast.USub | ast.For | ast.While)


def _lacks_only_a_return(function: Function) -> bool:
    """As in `dx, dy = upstream, upstream`: the backward pass of a sum needs no arithmetic."""
    nodes = list(ast.walk(function))
    values = (node.value for node in nodes if isinstance(node, ast.Assign))
    copied = [ast.unparse(part) for value in values for part in getattr(value, "elts", [value])]
    is_copied_twice = any(copied.count(first.arg) > 1 for first in function.args.args[:1])
    return is_copied_twice and not any(isinstance(node, ast.Return) for node in nodes)


def _returns_a_blank(body: list[ast.stmt]) -> bool:
    """As in `dx, dw = None, None`, a gap for the student, and `return dx, dw`."""
    blanks = [statement for statement in body if _assigns_only_none(statement)]
    unfilled = scan(blanks).binds - scan(each for each in body if each not in blanks).binds
    returned = scan(each for each in body if isinstance(each, ast.Return)).reads
    return any((name,) in returned for name in unfilled - {"cache"})  # a cache may well be None


def _assigns_only_none(statement: ast.stmt) -> bool:
    match statement:
        case ast.Assign(value=value):
            values = value.elts if isinstance(value, ast.Tuple) else [value]
            return all(isinstance(each, ast.Constant) and each.value is None for each in values)
    return False
