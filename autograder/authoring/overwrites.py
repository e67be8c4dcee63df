"""Plant an overwrite: turn each += of the solution into =, one at a time."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from autograder.key.key import Key
from autograder.loading import load
from autograder.loading.reading import read_sources
from autograder.program import Program, Source, Statement


@dataclass(frozen=True)
class Overwrite:
    line: str  # as it was
    program: Program
    affects: set[str]  # the graded names that depend on the line


def overwrites(files: Mapping[str, bytes], key: Key) -> Iterator[Overwrite]:
    right = {statement.code for statement in _statements(load(files, key.needs, key.provided))}
    for path, data in files.items():
        for line, spoilt in _spoilt_files(read_sources(path, data)):
            program = load({**files, path: spoilt}, key.needs, key.provided)
            changed = [each for each in _statements(program) if each.code not in right]
            yield Overwrite(line, program, {name for each in changed for name in each.needed_by})


def _spoilt_files(sources: list[Source]) -> Iterator[tuple[str, bytes]]:
    for source in sources:
        lines = source.text.split("\n")
        for n, line in enumerate(lines):
            if _accumulates(line):
                text = "\n".join([*lines[:n], line.replace("+=", "=", 1), *lines[n + 1 :]])
                cells = {each.cell: each.text for each in sources} | {source.cell: text}
                yield line.strip(), (text if source.cell is None else _notebook(cells)).encode()


def _accumulates(line: str) -> bool:
    """A counter is left alone, since its loop might never end."""
    _, sign, amount = line.partition("#")[0].partition("+=")
    return bool(sign) and amount.strip() != "1"


def _notebook(cells: Mapping[int | None, str]) -> str:
    """Each cell keeps its number, which is compiled into its code."""
    texts = (cells.get(n + 1, "") for n in range(max(filter(None, cells))))
    return json.dumps({"cells": [{"cell_type": "code", "source": text} for text in texts]})


def _statements(program: Program) -> Iterator[Statement]:
    return (statement for module in program.modules.values() for statement in module)
