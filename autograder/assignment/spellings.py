"""How a course writes each part of its tensor engine, such as "ndl.summation(x, axes=axes)"."""

import ast
import re
from collections.abc import Mapping
from functools import cache

# Python, in which each of the BLANKS stands for an argument.
USUAL = {
    "Tensor": "Tensor",
    "leaf": "Tensor(data)",
    "data": "x.data",
    "grad": "x.grad",
    "backward": "x.backward()",
    "add": "x + y",
    "sub": "x - y",
    "mul": "x * y",
    "div": "x / y",
    "neg": "-x",
    "pow": "x ** exponent",
    **{name: f"x.{name}()" for name in ("exp", "log", "tanh", "sigmoid", "relu")},
    "matmul": "x @ y",
    "sum": "x.sum(axis=axis, keepdims=keepdims)",
    "mean": "x.mean(axis=axis, keepdims=keepdims)",
    "broadcast_to": "x.broadcast_to(shape)",
    "reshape": "x.reshape(shape)",
    "transpose": "x.transpose(axes)",
    "swapaxes": "x.swapaxes(axes)",
    "index": "x[index]",
}
BLANKS = frozenset(
    ["x", "y", "data", "upstream", "exponent", "axis", "axes", "keepdims", "shape", "index"]
)
_OPERATORS = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.Pow: "pow",
    ast.MatMult: "matmul",
    ast.USub: "neg",
}


def parsed(spelling: str) -> ast.expr:
    return ast.parse(spelling.strip(), mode="eval").body


@cache
def names_in(spelling: str) -> frozenset[str]:
    return frozenset(node.id for node in ast.walk(parsed(spelling)) if isinstance(node, ast.Name))


def filled_in(spelling: str, blanks: Mapping[str, str]) -> str:
    """The spelling with Python in its blanks. A last argument of None or False is left out."""
    return _filled_in(spelling, tuple(blanks.items()))


@cache
def _filled_in(spelling: str, blanks: tuple[tuple[str, str], ...]) -> str:
    return ast.unparse(_Filler(dict(blanks)).visit(parsed(spelling)))


class _Filler(ast.NodeTransformer):
    def __init__(self, blanks: Mapping[str, str]) -> None:
        self.blanks = blanks

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id not in self.blanks:
            return node
        subscript = parsed(f"_[{self.blanks[node.id]}]")  # only there can a slice be written
        assert isinstance(subscript, ast.Subscript)
        return subscript.slice

    def visit_Call(self, node: ast.Call) -> ast.Call:
        node.keywords = [each for each in node.keywords if not self._is_default(each.value)]
        while node.args and self._is_default(node.args[-1]):
            node.args.pop()
        self.generic_visit(node)
        node.args = [part for argument in node.args for part in _unpacked(argument)]
        return node

    def _is_default(self, argument: ast.expr) -> bool:
        argument = argument.value if isinstance(argument, ast.Starred) else argument
        return isinstance(argument, ast.Name) and self.blanks.get(argument.id) in ("None", "False")


def _unpacked(argument: ast.expr) -> list[ast.expr]:
    """`view(*(2, 3))` is better written `view(2, 3)`."""
    match argument:
        case ast.Starred(ast.Tuple(parts)):
            return parts
    return [argument]


@cache
def definition(spelling: str, node_class: str) -> str:
    """The student's code that the spelling calls: "Tensor.__add__", or "summation"."""
    calls = (x for x in ast.walk(parsed(spelling)) if isinstance(x, ast.Call))
    match next(calls, parsed(spelling)):
        case ast.Call(ast.Attribute(owner, name)) if "x" in names_in(ast.unparse(owner)):
            return f"{node_class}.{name}"
        case ast.Call(ast.Attribute(_, name) | ast.Name(name)):
            return name
        case ast.BinOp(op=operator) | ast.UnaryOp(op=operator) if type(operator) in _OPERATORS:
            return f"{node_class}.__{_OPERATORS[type(operator)]}__"
        case ast.Subscript():
            return f"{node_class}.__getitem__"
    return node_class


def without_modules(spelling: str, node_class: str) -> str:
    """`ndl.exp(x)` becomes `exp(x)`, since a student's name is found in whichever file has it."""
    own = "|".join([*BLANKS, "np", node_class])
    return re.sub(rf"""(?<![\w.'"])((?!({own})\.)[A-Za-z_]\w*\.)+""", "", spelling.strip())


def students_names(spelling: str) -> list[str]:
    """What the student must define for it."""
    return sorted(names_in(spelling) - {*BLANKS, "np"})
