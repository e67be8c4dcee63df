"""An answer that a person marks. The judge only finds it, and keeps it as inert data."""

import base64
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any, ClassVar

from autograder import limits
from autograder.assignment.cells import Written
from autograder.kinds.builder import KeyBuilder
from autograder.kinds.kind import Grading, Mark, ProblemCases
from autograder.kinds.master import Part, is_test, points_of, site_of
from autograder.loading.markers import TEXT_STUB, marker_in
from autograder.loading.reading import UnreadableCode, is_code, read_sources
from autograder.loading.roles import Cell
from autograder.loading.sites import Copy, Site, copies, words
from autograder.loading.versions import LEFTOVER
from autograder.result import Answer, Output, SavedCell

_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/svg+xml")
_BASE64 = re.compile(r"[A-Za-z0-9+/]+=*")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_CUT = "[The rest is too long to show here. It is in the notebook.]"


class WrittenCases(ProblemCases, frozen=True, kw_only=True):
    """It has no cases. A practice key has neither the rubric nor the model answer."""

    declared_by: ClassVar[tuple[type, ...]] = (Written,)
    is_cell: ClassVar[bool] = True

    question: str  # in Markdown
    rubric: dict[str, float]  # the points of each item; below 0 for a deduction
    model_answer: str = ""
    site: Site = Site((), 0, 0)
    asked_at: tuple[int, ...] = ()  # the landmarks of the site that hold the question

    @classmethod
    def build(cls, declared: Written, builder: KeyBuilder) -> Iterable["WrittenCases"]:
        part = builder.master.part(declared)
        earnable = sum(points for points in declared.rubric.values() if points > 0)
        site, asking = site_of(part), _asking(part)
        released = [cell for cell in part.notebook if cell.is_released]
        own = (x.text for x in site.outline[site.start : site.stop] if not x.is_code)
        texts = [*(cell.public_text for cell in asking), *own]
        yield cls(
            name=declared.name,
            points=points_of(declared, part, otherwise=earnable or 1),
            needs=(),
            cases=(),
            question="\n\n".join(x.replace(TEXT_STUB[0], "").strip() for x in texts).strip(),
            rubric=dict(declared.rubric) if builder.is_private else {},
            model_answer="\n\n".join(map(_as_markdown, part.cells)) if builder.is_private else "",
            site=site,
            asked_at=tuple(map(released.index, asking)),
        )

    def grade(self, grading: Grading) -> Mark:
        return Mark(share=0, is_unmarked=True)

    def answer_in(self, files: Mapping[str, bytes]) -> Answer:
        notebooks = copies(self.site.outline, files)
        answers = {path: self._answer(path, copy) for path, copy in notebooks.items()}

        most_kept = max((len(copy.places) for copy in notebooks.values()), default=0)

        def likelihood(path: str) -> tuple[int, ...]:
            answer, copy = answers[path], notebooks[path]
            # Another homework may share a few cells, and even a question such as "Explain why".
            is_copy = len(copy.places) >= most_kept / 2
            is_answer_sheet = answer.is_found and len(copy.places) >= len(copy.cells) / 4
            return (
                is_copy or is_answer_sheet,
                not answer.is_blank,
                answer.is_found,
                not LEFTOVER.search(path.lower()),
                sum(len(cell.text) for cell in answer.cells),
            )

        if answers:
            return answers[max(answers, key=likelihood)]
        cells = (SavedCell(is_code=True, text=text) for text in _code_in(files))
        return Answer(question=self.question, is_found=False, cells=tuple(_within_limit(cells)))

    def _answer(self, path: str, copy: Copy) -> Answer:
        found = self._cells_in(copy)
        cells = tuple(_within_limit(map(_saved, found or copy.cells)))
        starter = [words(each.text) for each in self.site.outline[self.site.start : self.site.stop]]
        is_written = any(x.outputs or words(x.text) not in [[], *starter] for x in cells)
        return Answer(
            question=self.question,
            is_found=bool(found),
            cells=cells,
            file=path,
            is_blank=not is_written if found else any(at in copy.places for at in self.asked_at),
        )

    def _cells_in(self, copy: Copy) -> list[Cell]:
        """Its own cells, and all that the student has put between the question and what follows."""
        site, cells = self.site, copy.cells
        own = [n for at, n in copy.places.items() if site.start <= at < site.stop]
        given = set(copy.places.values()) - set(own)
        named = [n for n, cell in enumerate(cells) if self.name in cell.names and not is_test(cell)]
        asked = {at: n for at, n in copy.places.items() if at in self.asked_at}
        places = set(named)
        if starts := [*own, *asked.values()]:
            places |= set(range(min(starts), copy.next_from(site.stop))) - given
        for place in named:  # it may have been moved
            after = range(place + 1, len(cells))
            places.update(takewhile(lambda n: n not in given and not cells[n].nbgrader, after))
        for at, place in asked.items():  # students write in the question's own cell too
            if len(words(cells[place].source)) > len(words(site.outline[at].text)):
                places.add(place)
        return [cells[n] for n in sorted(places) if "TESTS" not in cells[n].blocks]


def _asking(part: Part) -> list[Cell]:
    """The text cells of its Otter question, or else the nearest one above."""
    first = part.cells[0]
    if first.is_task:
        return []
    since = takewhile(lambda cell: not cell.is_answer, reversed(part.above))
    texts = [x for x in since if x.is_released and not x.is_code and words(x.public_text)]
    block = first.blocks.get("QUESTION")
    return [x for x in reversed(texts) if block and x.blocks.get("QUESTION") == block] or texts[:1]


def _code_in(files: Mapping[str, bytes]) -> Iterator[str]:
    """Of scripts, and of notebooks that are too damaged to give more."""
    for path in sorted(filter(is_code, files)):
        with suppress(UnreadableCode):
            yield from (source.text for source in read_sources(path, files[path]))


def _as_markdown(cell: Cell) -> str:
    text = "\n".join(line for line in cell.source.splitlines() if not marker_in(line))
    return f"```python\n{text}\n```" if cell.is_code else text


def _saved(cell: Cell) -> SavedCell:
    held = cell.node.get("outputs") if cell.is_code else cell.node.get("attachments")
    parts = [{"data": each} for each in held.values()] if isinstance(held, dict) else held
    outputs = map(_output, parts if isinstance(parts, list) else ())
    return SavedCell(
        is_code=cell.is_code,
        text=_whole_characters(cell.source),
        outputs=tuple(each for each in outputs if each.text or each.image),
    )


def _output(saved: Any) -> Output:
    """HTML and scripts are left behind. Jupyter saves plain text beside them."""
    match saved:
        case {"data": dict(data)}:
            for kind in _PICTURES:
                if address := _address(kind, _joined(data.get(kind))):
                    return Output(image=address)
            return Output(text=_joined(data.get("text/plain")))
        case {"ename": name, "evalue": message}:
            return Output(text=f"{_joined(name)}: {_joined(message)}")
        case {"text": text}:
            return Output(text=_COLOUR.sub("", _joined(text)))
    return Output()


def _address(kind: str, content: str) -> str:
    if kind.endswith("xml") and "<" in content:
        content = base64.b64encode(content.encode()).decode()
    content = "".join(content.split())
    return f"data:{kind};base64,{content}" if _BASE64.fullmatch(content) else ""


def _joined(text: Any) -> str:
    lines = text if isinstance(text, list) else [text]
    return _whole_characters("".join(line for line in lines if isinstance(line, str)))


def _whole_characters(text: str) -> str:
    return text.encode(errors="replace").decode()


def _within_limit(cells: Iterable[SavedCell]) -> Iterator[SavedCell]:
    """Text has room of its own, so that large pictures cannot push the words out."""
    room = {"text": limits.ANSWER_CHARACTERS, "outputs": limits.ANSWER_OUTPUT_BYTES}

    def fitting(outputs: Sequence[Output]) -> Iterator[Output]:
        for output in outputs:
            if (size := len(output.text) + len(output.image)) > room["outputs"]:
                yield Output(text=f"{output.text[: limits.PRINTED_CHARACTERS]}\n{_CUT}".strip())
                return
            room["outputs"] -= size
            yield output

    for cell in cells:
        text = cell.text[: room["text"]]
        room["text"] -= len(text)
        yield SavedCell(is_code=cell.is_code, text=text, outputs=tuple(fitting(cell.outputs)))
        if text != cell.text:
            yield SavedCell(is_code=False, text=_CUT)
            return
