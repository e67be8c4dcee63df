"""Take the marked regions out of one cell or script. The markers are nbgrader's and Otter's."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from autograder.errors import UserError

RAISE = "raise NotImplementedError"
CODE_STUB = ("# YOUR CODE HERE", RAISE)
TEXT_STUB = ("YOUR ANSWER HERE",)

_EDGE = r"(BEGIN|END)[\s_-]*(SOLUTION|HIDDEN[\s_-]*TEST|MARK[\s_-]*SCHEME|IGNORE|PROMPT)S?\b"
# In capitals a marker counts anywhere. Otherwise it must open the line or a comment.
_MARKER = re.compile(rf"(?:\b|(?<=_)){_EDGE}|(?i:(?:^|#)\W*{_EDGE})")
_NO_PROMPT = re.compile(r"NO[\s_-]*PROMPT", re.IGNORECASE)
# `# seed` and `# ignore` are everyday comments, so those two count only in capitals.
_LINE_ENDING = re.compile(
    r"(?P<code>.*?\S)\s*#+\s*(?:(?i:(?P<solution>SOLUTION)(?P<silent>\W*NO\W*PROMPT)?)|SEED|IGNORE)\s*"
)


@dataclass(frozen=True)
class Marker:
    begins: bool
    kind: str  # "SOLUTION", "HIDDENTEST", "MARKSCHEME", "IGNORE" or "PROMPT"
    line: str


@dataclass
class Stripped:
    lines: list[str] = field(default_factory=list)
    solutions: list[str] = field(default_factory=list)  # the text of each that was taken out
    has_hidden_tests: bool = False

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


def marker_in(line: str) -> Marker | None:
    if match := _MARKER.search(line):
        edge, kind = (re.sub("[^A-Z]", "", word.upper()) for word in match.groups() if word)
        return Marker(edge == "BEGIN", kind, line)
    return None


def strip(text: str, place: str, *, is_code: bool = True) -> Stripped:
    """`place` names the cell or file in an error."""
    result = Stripped()
    for marker, lines in _regions(text, place):
        if marker is None or marker.kind == "PROMPT":
            for line in lines:
                _add_line(result, line, is_code)
        elif marker.kind == "HIDDENTEST":
            result.has_hidden_tests = True
        elif marker.kind == "SOLUTION":
            result.solutions.append("\n".join(lines))
            if not _NO_PROMPT.search(marker.line):
                indent = _indent([*lines, marker.line]) if is_code else ""
                result.lines += [indent + line for line in (CODE_STUB if is_code else TEXT_STUB)]
    return result


def _regions(text: str, place: str) -> Iterator[tuple[Marker | None, list[str]]]:
    """Each stretch of lines, with the marker that began it."""
    inside: Marker | None = None
    lines: list[str] = []
    start = 0
    for number, line in enumerate(re.split(r"\r\n?|\n", text), start=1):
        marker = marker_in(line)
        if marker is None:
            lines.append(line)
            continue
        where = f"{place}, line {number}: `{line.strip()}`"
        if inside and (marker.begins or marker.kind != inside.kind):
            raise UserError(f"{where} comes before the region from line {start} has ended.")
        if not inside and not marker.begins:
            raise UserError(f"{where} ends a region that never began.")
        yield inside, lines
        inside, lines, start = marker if marker.begins else None, [], number
    if inside:
        raise UserError(f"{place}, line {start}: `{inside.line.strip()}` is never ended.")
    yield None, lines


def _add_line(result: Stripped, line: str, is_code: bool) -> None:
    ending = _LINE_ENDING.fullmatch(line) if is_code and "#" in line else None
    if ending is None or not ending["code"].strip("# \t"):  # "## Solution" is only a heading
        result.lines.append(line)
    elif ending["solution"]:
        code = ending["code"].lstrip()
        result.solutions.append(code)
        if not ending["silent"]:
            result.lines.append(_indent([line]) + _blanked(code))


def _blanked(code: str) -> str:
    """An assignment keeps its left-hand side."""
    with suppress(SyntaxError, ValueError):
        match ast.parse(code).body:
            case [ast.Assign(targets) as statement] if not code.endswith(","):
                return ast.unparse(ast.Assign(targets, ast.Constant(...), lineno=statement.lineno))
    return RAISE


def _indent(lines: list[str]) -> str:
    """That of the first line of code, since a comment may stand anywhere."""
    code = (line for line in lines if line.strip() and not line.lstrip().startswith("#"))
    line = next(code, lines[-1])
    return line.removesuffix(line.lstrip())
