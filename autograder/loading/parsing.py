"""Split a cell or script into statements, saving what can be saved from a broken one."""

import ast
import re
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from keyword import iskeyword

from autograder.loading import magics
from autograder.loading.commands import to_python
from autograder.loading.reading import GIT_CONFLICT

# Finds where top-level statements start. Comments and strings are matched only to be passed over.
_LANDMARK = re.compile(
    r"""(?P<start>^(?=[^\s#)\]}])(?!(?:else|elif|except|finally)\b|<{7}[ ]|={7}$|>{7}[ ]))
    | \#.* | \"\"\"[\s\S]*?\"\"\" | '''[\s\S]*?''' | "[^"\n]*" | '[^'\n]*'""",
    re.MULTILINE | re.VERBOSE,
)
_DEFINITION = re.compile(
    r"^([ \t]*)(?:async +)?(def|class) +([A-Za-z_][A-Za-z_0-9]*)", re.MULTILINE
)
_HEADER = re.compile(r"@|(?:async|class|def|for|if|try|while|with)\b")
_PART_OF_A_BODY = re.compile(r"^(?:[ \t]+def|[ \t]*return)\b", re.MULTILINE)
_IMPORT = re.compile(r"\s*(import|from) ")
# `Value.exp = ...`, `setattr(Value, ...)`, `@add_to(Value)` and `def exp(self: Value)`
_ADDITION = re.compile(r"^(?:(\w+)\.\w+ *=|(?:setattr|@[\w.]+)\((\w+)|def \w+\(self: *(\w+))", re.M)
_CONFLICT_MARKER = re.compile(r"^(<{7} |={7}$|>{7} )", re.MULTILINE)
_LONGEST_BRACKET = 20  # in unindented lines
_ASSIGNMENT = re.compile(r"(\w+) *=(?!=)")


@dataclass(frozen=True)
class Broken:
    """A statement that is not valid Python."""

    defines: tuple[str, ...]
    is_function: bool
    assigns: tuple[str, ...]
    adds_to: tuple[str, ...]
    message: str
    line: int


def parse(text: str) -> Iterable[ast.stmt | Broken]:
    try:
        return magics.parse_cell(text).body
    except (SyntaxError, ValueError):
        return _salvage(to_python(text))


def _salvage(text: str) -> Iterator[ast.stmt | Broken]:
    pieces = _pieces(text)
    lines_above = start = 0
    while start < len(pieces):
        statements, used = _parse_first(pieces[start : start + _LONGEST_BRACKET], lines_above)
        yield from statements
        lines_above += sum(piece.count("\n") for piece in pieces[start : start + used])
        start += used


def _parse_first(pieces: list[str], lines_above: int) -> tuple[list[ast.stmt | Broken], int]:
    """The first piece's statements, and how many pieces it takes to close their brackets."""
    errors = []
    for used in range(1, len(pieces) + 1):
        try:
            return [*_parse_at("".join(pieces[:used]), lines_above)], used
        except (SyntaxError, ValueError) as error:
            errors.append(error)
            if "never closed" not in str(error):
                break
    broken = _broken(pieces[0], errors[0], lines_above)
    return [broken, *([] if broken.defines else _imports_in(pieces[0], lines_above))], 1


def _imports_in(piece: str, lines_above: int) -> Iterator[ast.stmt]:
    for offset, line in enumerate(piece.split("\n")):
        if _IMPORT.match(line):
            with suppress(SyntaxError, ValueError):
                yield from _parse_at(line, lines_above + offset)


def _parse_at(text: str, lines_above: int) -> list[ast.stmt]:
    return ast.increment_lineno(magics.parse_cell(textwrap.dedent(text)), lines_above).body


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
    message = GIT_CONFLICT if _CONFLICT_MARKER.search(piece) else str(error.args[0])
    return Broken(
        defines=tuple(name for indent, _, name in headers if len(indent) <= len(headers[0][0])),
        is_function=any(kind == "def" and not iskeyword(name) for _, kind, name in headers[:1]),
        assigns=match.groups() if (match := _ASSIGNMENT.match(piece)) else (),
        adds_to=tuple(map("".join, _ADDITION.findall(piece))),
        # Python's own mention of a line counts from the start of the piece.
        message=re.sub(r"(?<=line )\d+", lambda line: str(int(line[0]) + lines_above), message),
        line=lines_above + (getattr(error, "lineno", None) or 1),
    )
