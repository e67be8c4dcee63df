"""Split a cell or script into statements, saving what can be saved from a broken one."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from autograder.loading import magics

# Finds where top-level statements start. Comments and strings are matched only to be passed over.
_LANDMARK = re.compile(
    r"""(?P<start>^(?=[^\s#)\]}])(?!(?:else|elif|except|finally)\b))
    | \#.* | \"\"\"[\s\S]*?\"\"\" | '''[\s\S]*?''' | "[^"\n]*" | '[^'\n]*'""",
    re.MULTILINE | re.VERBOSE,
)
_DEFINITION = re.compile(r"^([ \t]*)(?:async +)?(?:def|class) +(\w+)", re.MULTILINE)
_HEADER = re.compile(r"@|(?:async|class|def|for|if|try|while|with)\b")
_PART_OF_A_BODY = re.compile(r"^(?:[ \t]+def|[ \t]*return)\b", re.MULTILINE)
_ASSIGNMENT = re.compile(r"(\w+) *=(?!=)")


@dataclass(frozen=True)
class Broken:
    """A statement that is not valid Python."""

    defines: tuple[str, ...]
    assigns: tuple[str, ...]
    message: str
    line: int


def parse(text: str) -> list[ast.stmt | Broken]:
    try:
        return [*ast.parse(text).body]
    except (SyntaxError, ValueError):
        text = magics.to_python(text)
    try:
        return [*ast.parse(text).body]
    except (SyntaxError, ValueError):
        return list(_salvage(text))


def _salvage(text: str) -> Iterator[ast.stmt | Broken]:
    lines_above = 0
    for piece in _pieces(text):
        try:
            yield from ast.increment_lineno(ast.parse(piece), lines_above).body
        except (SyntaxError, ValueError) as error:
            yield _broken(piece, error, lines_above)
        lines_above += piece.count("\n")


def _pieces(text: str) -> list[str]:
    """The text of each top-level statement, judged by indentation alone."""
    starts = [match.start() for match in _LANDMARK.finditer(text) if match.lastgroup]
    groups: list[list[str]] = []
    for start, end in pairwise([0, *starts, len(text)]):
        piece = text[start:end]
        if groups and (groups[-1][-1].startswith("@") or _strayed_from_a_body(piece)):
            groups[-1].append(piece)
        else:
            groups.append([piece])
    return ["".join(group) for group in groups]


def _strayed_from_a_body(piece: str) -> bool:
    """A line that lost its indentation breaks its class: the half above it is no class."""
    return not _HEADER.match(piece) and bool(_PART_OF_A_BODY.search(piece))


def _broken(piece: str, error: SyntaxError | ValueError, lines_above: int) -> Broken:
    headers = _DEFINITION.findall(piece)
    return Broken(
        defines=tuple(name for indent, name in headers if len(indent) <= len(headers[0][0])),
        assigns=match.groups() if (match := _ASSIGNMENT.match(piece)) else (),
        # Python's own mention of a line counts from the start of the piece.
        message=re.sub(
            r"(?<=line )\d+", lambda line: str(int(line[0]) + lines_above), str(error.args[0])
        ),
        line=lines_above + (getattr(error, "lineno", None) or 1),
    )
