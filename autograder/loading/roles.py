"""What nbgrader's metadata, Otter's blocks and tags say that each cell of a notebook is for."""

import copy
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from autograder.errors import UserError
from autograder.loading.markers import Stripped, strip

if TYPE_CHECKING:
    from nbformat import NotebookNode

_FENCE = re.compile(r"^[ \t]*```otter[ \t]*\n(.*?)^[ \t]*```[ \t]*$", re.MULTILINE | re.DOTALL)
_BLOCK_EDGE = re.compile(r"\s*#+\s*(BEGIN|END)\s*(QUESTION|PROMPT|SOLUTION|TESTS)\b", re.IGNORECASE)
_CONFIG = re.compile(r"\s*#+\s*ASSIGNMENT\s*CONFIG", re.IGNORECASE)
_FOR_STAFF = re.compile(r"\s*(#\s*HIDDEN|##\s*(HIDDEN TEST|IGNORE)\s*##)\s*(\n|$)", re.IGNORECASE)
_TEST_CONFIG = re.compile(
    r"""^(?:'''|\"\"\") *# *BEGIN TEST CONFIG *\n(.*?)^(?:'''|\"\"\");? *# *END TEST CONFIG *$""",
    re.MULTILINE | re.DOTALL | re.IGNORECASE,
)


@dataclass(frozen=True)
class Block:
    """Otter wraps whole cells in raw `# BEGIN ...` and `# END ...` cells."""

    kind: str
    text: str  # of the cell that begins it
    place: str

    @cached_property
    def settings(self) -> dict[str, Any]:
        return _settings(self.text)


@dataclass(eq=False)
class Cell:
    node: "NotebookNode"
    file: str
    blocks: dict[str, Block] = field(default_factory=dict)  # those around it, by kind
    is_last_prompt: bool = False  # of an Otter question that has no solution block
    written_for: str = ""  # the problem that declares it to be a written answer

    @property
    def number(self) -> int:
        return number_of(self.node)

    @property
    def place(self) -> str:
        return f"{self.file}, cell {self.number}"

    @property
    def is_code(self) -> bool:
        return bool(self.node.get("cell_type") == "code")

    @property
    def source(self) -> str:
        source = self.node.get("source")
        return source if isinstance(source, str) else ""

    @property
    def nbgrader(self) -> dict[str, Any]:
        return dict(self._metadata("nbgrader", dict))

    @property
    def tags(self) -> list[str]:
        return [str(tag) for tag in self._metadata("tags", list)]

    @property
    def question(self) -> dict[str, Any]:
        """The settings of the Otter question around it."""
        return self.blocks["QUESTION"].settings if "QUESTION" in self.blocks else {}

    @cached_property
    def names(self) -> list[str]:
        """By which a problem can mean it. Its own comes first."""
        is_part = "TESTS" in self.blocks or "SOLUTION" in self.blocks or self.is_last_prompt
        given = [self.nbgrader.get("grade_id"), self.question.get("name") if is_part else None]
        return [as_name(name) for name in (*given, *self.tags) if name is not None]

    @property
    def is_marked_solution(self) -> bool:
        """As a whole: all of it is taken out, unless it has regions that say otherwise."""
        tags = [tag.lower() for tag in self.tags]
        in_block = "SOLUTION" in self.blocks and "otter_include" not in tags
        is_written = bool(self.written_for) and not self.is_task
        return in_block or is_written or "solution" in tags or bool(self.nbgrader.get("solution"))

    @property
    def is_answer(self) -> bool:
        return self.is_marked_solution or bool(self.stripped.solutions)

    @property
    def is_task(self) -> bool:
        """It asks for an answer, and students add cells for that."""
        is_manual = self.is_last_prompt and self.question.get("manual")
        return bool(self.nbgrader.get("task") or is_manual)

    @property
    def is_for_staff(self) -> bool:
        pattern = {"raw": _CONFIG, "code": _FOR_STAFF}.get(str(self.node.get("cell_type")))
        return bool((pattern and pattern.match(self.source)) or self.test_settings.get("hidden"))

    @property
    def is_released(self) -> bool:
        return "TESTS" not in self.blocks and not self.is_for_staff

    @cached_property
    def test_settings(self) -> dict[str, Any]:
        found = _TEST_CONFIG.search(self.source)
        return _settings(found[1]) if found else {}

    @cached_property
    def stripped(self) -> Stripped:
        return strip(_TEST_CONFIG.sub("", self.source), self.place, is_code=self.is_code)

    @property
    def public_text(self) -> str:
        """What students may see of it."""
        is_all_secret = self.is_marked_solution and not self.stripped.solutions
        return "" if is_all_secret or self.is_for_staff else self.stripped.text

    def _metadata(self, name: str, kind: type) -> Any:
        metadata = self.node.get("metadata")
        found = metadata.get(name) if isinstance(metadata, dict) else None
        return found if isinstance(found, kind) else kind()


def as_name(label: object) -> str:
    """Otter allows spaces in a question's name, and a problem's name has none."""
    return re.sub(r"[^\w.-]+", "_", str(label).strip())


def number_of(node: "NotebookNode") -> int:
    """Its place in the notebook, which `read_notebook` put in its id."""
    return int(node.id.removeprefix("cell-"))


def cells_of(file: str, nodes: Sequence["NotebookNode"]) -> list[Cell]:
    """All but those that only begin or end a block."""
    cells = []
    blocks: list[Block] = []  # those now open
    for node in (part for whole in nodes for part in _unfenced(Cell(whole, file))):
        cell = Cell(node, file, {block.kind: block for block in blocks})
        word, kind = _edge(cell)
        if not word:
            cells.append(cell)
        elif word == "BEGIN":
            blocks.append(Block(kind, cell.source, cell.place))
        elif not blocks or blocks.pop().kind != kind:
            raise UserError(f"{cell.place}: `# END {kind}` does not end the block that began last.")
    for block in blocks:
        raise UserError(f"{block.place}: `# BEGIN {block.kind}` is never ended.")
    solved = {cell.blocks.get("QUESTION") for cell in cells if "SOLUTION" in cell.blocks}
    last = {cell.blocks.get("QUESTION"): cell for cell in cells if "TESTS" not in cell.blocks}
    for question, cell in last.items():
        cell.is_last_prompt = question is not None and question not in solved
    return cells


def _unfenced(cell: Cell) -> Iterator["NotebookNode"]:
    """Colab has no raw cells, so Otter lets an `otter` code fence in a text cell stand for one."""
    parts = _FENCE.split(cell.source) if cell.node.get("cell_type") == "markdown" else []
    if len(parts) < 2:
        yield cell.node
        return
    for index, part in enumerate(parts):
        if part.strip():
            piece = copy.deepcopy(cell.node)
            piece.update(cell_type="raw" if index % 2 else "markdown", source=part.strip("\n"))
            yield piece


def _edge(cell: Cell) -> tuple[str, str]:
    """A raw cell that holds a whole region is no edge of a block."""
    edge, *more = map(_BLOCK_EDGE.match, cell.source.strip().split("\n"))
    is_edge = cell.node.get("cell_type") == "raw" and not any(more)
    return (edge[1].upper(), edge[2].upper()) if edge and is_edge else ("", "")


def _settings(text: str) -> dict[str, Any]:
    """Otter's are YAML, of which only these plain ones matter here."""
    import yaml  # slow to import

    try:
        found = yaml.load(text, yaml.BaseLoader)  # as text, or the name 1.10 would be 1.1
    except (yaml.YAMLError, RecursionError):
        return {}
    if not isinstance(found, dict):
        return {}
    flags = {x: found.get(x) in ("true", "True", "yes") for x in ("manual", "hidden")}
    name = found.get("name")
    return flags | {"name": name if isinstance(name, str) else None, "points": found.get("points")}
