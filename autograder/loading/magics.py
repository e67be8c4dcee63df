"""Turn IPython's syntax into Python. Every line stays where it was."""

import ast
import re
import textwrap
from dataclasses import dataclass

_CELL_MAGIC = re.compile(r"((?:[ \t]*(?:#.*)?\n)*)[ \t]*%%(\w+)(.*)")
_ESCAPED_LINE = re.compile(
    r"^([ \t]*+(?:\w[\w, ]*+= *)?)(?:%(\w+)|!(?!=))((?:.*\\\n)*.*)", re.MULTILINE
)
_PROMPT = re.compile(r"^(>>>|In \[)", re.MULTILINE)
# Text pasted from a web page or a PDF brings these along.
_ODD_SPACES = str.maketrans({"\u00a0": " ", "\u202f": " ", "\u200b": None, "\ufeff": None})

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


def called_magic(node: ast.stmt) -> Magic | None:
    """The magic in `get_ipython().run_line_magic(...)`, which is how exported scripts say it."""
    match node:
        case ast.Expr(ast.Call(ast.Attribute(ast.Call(ast.Name("get_ipython")), method), args)):
            words = [str(arg.value) for arg in args if isinstance(arg, ast.Constant)]
            if method in ("run_line_magic", "run_cell_magic") and len(words) in (2, 3):
                return Magic(*words)
    return None


def to_python(text: str) -> str:
    """Translate a cell that is not Python as it stands."""
    text = textwrap.dedent(text.translate(_ODD_SPACES))
    if _PROMPT.search(text):
        text = _without_prompts(text)
    # IPython's own translation joins lines, and reads the whole cell again for each magic.
    return _ESCAPED_LINE.sub(_translate_escape, text)


def _translate_escape(match: re.Match[str]) -> str:
    """Write `%magic`, `!command` and `x = !command` as an exported script would."""
    start, name, arguments = match.groups()
    if name == "time":
        return start + arguments.lstrip()
    call = f"get_ipython().run_line_magic({name or 'system'!r}, {arguments!r})"
    return start + call + "\n" * arguments.count("\n")


def _without_prompts(text: str) -> str:
    from IPython.core.inputtransformer2 import classic_prompt, ipython_prompt  # a slow import

    code = text.lstrip("\n")  # IPython looks for a prompt in the first lines only
    lines = ipython_prompt(classic_prompt(code.splitlines(keepends=True)))
    return text.removesuffix(code) + "".join(lines)
