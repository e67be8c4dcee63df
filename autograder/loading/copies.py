"""Notice a copy of our `reference` package, which holds the answers and which students have."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files

from autograder.program import Source

_DOCSTRING = re.compile(r'""".*?"""', re.DOTALL)
_COMMENT = re.compile("#.*")
_LAYOUT = str.maketrans("", "", " \t\"'(),")  # what a formatter may change
# Anyone's code may share our imports and short lines, and a handout may share our signatures.
_COMMON = ("import", "from", "def", "class", "@")
_SHORTEST_LINE = 16
_FEWEST_LINES = 8


def copies_of_reference(
    documents: Mapping[str, list[Source]], provided: Mapping[str, list[Source]]
) -> list[str]:
    """The files that hold half of one of its modules or more, whatever they are called."""
    given = _lines(source.text for sources in provided.values() for source in sources)
    modules = [lines - given for lines in _reference_modules()]

    def is_copy(path: str) -> bool:
        lines = _lines(source.text for source in documents[path])
        return any(len(lines & ours) >= max(len(ours) / 2, _FEWEST_LINES) for ours in modules)

    return list(filter(is_copy, documents))


@cache
def _reference_modules() -> list[set[str]]:
    scripts = (each for each in files("reference").iterdir() if each.name.endswith(".py"))
    return [_lines([_DOCSTRING.sub("", each.read_text(encoding="utf-8"))]) for each in scripts]


def _lines(texts: Iterable[str]) -> set[str]:
    lines = _COMMENT.sub("", "\n".join(texts)).translate(_LAYOUT).split("\n")
    return {line for line in lines if len(line) >= _SHORTEST_LINE and not line.startswith(_COMMON)}
