"""Parse a cell that may hold magics, and find the Python inside them."""

import ast
import re
from dataclasses import dataclass

from autograder.loading.commands import to_python

# Colab lets comments stand above a cell magic.
_CELL_MAGIC = re.compile(r"((?:[ \t]*(?:#.*)?\n)*)[ \t]*%%(\w+)(.*)")

# The magics whose body is Python that runs in the notebook's own namespace.
TRANSPARENT = frozenset({"time", "capture", "prun"})


@dataclass(frozen=True)
class Magic:
    name: str
    arguments: str
    body: str = ""


def cell_magic(text: str) -> Magic | None:
    """The `%%magic` that a cell starts with. Its body keeps the cell's line numbers."""
    match = _CELL_MAGIC.match(text) if "%%" in text else None
    if match is None:
        return None
    return Magic(match[2], match[3], "\n" * match[1].count("\n") + text[match.end() :])


def called_magic(node: ast.AST) -> Magic | None:
    """The magic in `get_ipython().run_line_magic(...)`, which is how IPython says it in Python."""
    match node.value if isinstance(node, ast.Expr) else node:
        case ast.Call(ast.Attribute(ast.Call(ast.Name("get_ipython")), method), args):
            words = [str(arg.value) for arg in args if isinstance(arg, ast.Constant)]
            if method in ("run_line_magic", "run_cell_magic") and len(words) in (2, 3):
                return Magic(*words)
    return None


def parse_cell(text: str) -> ast.Module:
    """The cell as IPython would read it."""
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):
        tree = ast.parse(to_python(text))
    if "%time" in text or "get_ipython" in text:
        _Untimed().visit(tree)
    return tree


class _Untimed(ast.NodeTransformer):
    """Put the code of `%time code` in its place, at any depth."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | list[ast.stmt]:
        return self._timed(node) or node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        match self._timed(node.value):
            case [ast.Expr(value)]:
                node.value = value
        return node

    def _timed(self, node: ast.Expr | ast.expr) -> list[ast.stmt]:
        magic = called_magic(node)
        if magic is None or magic.name != "time" or magic.body:
            return []
        try:
            return ast.increment_lineno(ast.parse(magic.arguments.strip()), node.lineno - 1).body
        except (SyntaxError, ValueError):
            return []
