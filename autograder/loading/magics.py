"""Turn IPython's syntax into Python. Every line stays where it was."""

import ast
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

# Colab lets comments stand above a cell magic.
_CELL_MAGIC = re.compile(r"((?:[ \t]*(?:#.*)?\n)*)[ \t]*%%(\w+)(.*)")
_SETTING = re.compile(r"%(matplotlib|load_ext|autoreload) ([\w ]*\w) *")
# Text pasted from a web page or a PDF brings these along.
_ODD_SPACES = str.maketrans({"\u00a0": " ", "\u202f": " ", "\u200b": None, "\ufeff": None})
_MOST_PASSES = 8  # each command that leaves a bracket or a string open takes one more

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
    """The cell as IPython would read it. IPython is slow to import, so it is asked last."""
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):
        tree = _parse_with_settings(text) or ast.parse(to_python(text))
    if "%time" in text or "get_ipython" in text:
        _Untimed().visit(tree)
    return tree


@lru_cache(maxsize=1)  # a broken cell is asked for twice
def to_python(text: str) -> str:
    """IPython's translation of a cell, with blank lines in place of those that it joins."""
    from IPython.core.inputtransformer2 import TransformerManager

    code = text.translate(_ODD_SPACES).lstrip("\n")
    blank_lines = len(text) - len(text.lstrip("\n"))
    lines = [f"{line}\n" for line in code.split("\n")]
    manager: Any = TransformerManager()
    for clean_up in manager.cleanup_transforms:  # indentation and pasted prompts
        cleaned = clean_up(lines)
        blank_lines += len(lines) - len(cleaned)
        lines = cleaned
    for _ in range(_MOST_PASSES):
        if not _translate_commands(lines):
            break
    return "\n" * blank_lines + "".join(lines)


def _translate_commands(lines: list[str]) -> bool:
    """One pass, in place. Left to itself, IPython reads the whole cell again for each command."""
    from IPython.core import inputtransformer2 as ipython

    manager: Any = ipython.TransformerManager()
    try:
        statements = ipython.make_tokens_by_line(lines)
    except SyntaxError:  # uneven indentation, which the parser will report
        return False
    has_changed = False
    for tokens in statements:
        if not any(kind.find([tokens]) for kind in manager.token_transformers):
            continue
        start, last = tokens[0].start[0] - 1, min(tokens[-1].end[0], len(lines)) - 1
        end = ipython.find_end_of_continued_line(lines, last) + 1
        old = lines[start:end]
        is_command, new = manager.do_one_token_transform(old)
        if is_command:
            below = next(n for n, line in enumerate(new) if line != old[n]) + 1
            lines[start:end] = [*new[:below], *["\n"] * (len(old) - len(new)), *new[below:]]
            has_changed = True
            if len(new) > 1:  # as after `!echo (`, the tokens below were misread
                break
    return has_changed


def _parse_with_settings(text: str) -> ast.Module | None:
    """Spare IPython for a cell that is Python but for the likes of `%matplotlib inline`."""
    lines = text.split("\n")
    settings = {n: found for n, line in enumerate(lines, 1) if (found := _SETTING.fullmatch(line))}
    for number, setting in settings.items():
        lines[number - 1] = f"get_ipython().run_line_magic{setting.groups()!r}"
    try:
        tree = ast.parse("\n".join(lines))
    except (SyntaxError, ValueError):
        return None
    # A line that did not become a statement was part of a string or of a longer line.
    return tree if settings.keys() <= {node.lineno for node in tree.body} else None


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
