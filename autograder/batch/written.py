"""The marks for written answers, the rubrics that they rest on, and what they do to a verdict.

A mark names the rubric's items and holds no points, so a changed item changes all who got it.
"""

from collections.abc import Mapping

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from autograder.batch.fingerprints import digest
from autograder.batch.folder import FORMAT, OutputFolder, Stored
from autograder.errors import UserError
from autograder.key.key import Key
from autograder.kinds.written import WrittenCases
from autograder.result import Answer, ProblemResult, Remark, Result, Status

WRITTEN_MARKS = "written-marks.json"


class Item(Struct, frozen=True, omit_defaults=True):
    """A rubric item that a marker has added or changed."""

    points: float
    declared: float | None = None  # the assignment's points for it then; None if it was added


class WrittenMark(Struct, frozen=True, kw_only=True, omit_defaults=True):
    answer: str  # a digest of what the marker read
    items: tuple[str, ...] = ()
    score: float | None = None  # in place of the items' sum
    comment: str = ""


class _File(Stored, frozen=True, kw_only=True):
    rubrics: dict[str, dict[str, Item]]  # by problem, then by the item's text
    marks: dict[str, dict[str, WrittenMark]]  # by problem, then by student


class Award(Struct, frozen=True):
    """What a mark comes to under today's rubric."""

    answer: str
    score: float
    remarks: tuple[Remark, ...]


def fingerprint(answer: Answer) -> str:
    return digest([(x.text, [(y.text, y.image) for y in x.outputs]) for x in answer.cells])


def questions_in(key: Key, problems: tuple[str, ...]) -> dict[str, WrittenCases]:
    return {each.name: each for each in key.select(problems) if isinstance(each, WrittenCases)}


class Marksheet:
    """The file of written marks, as it was when this was made."""

    def __init__(self, folder: OutputFolder, questions: Mapping[str, WrittenCases]) -> None:
        self._folder, self._questions = folder, questions
        self._file = _read(folder)

    def rubric(self, problem: str) -> dict[str, float]:
        """Of the assignment and a marker, whoever changed an item last has their way."""
        declared = self.declared(problem)
        edits = self._file.rubrics.get(problem, {}).items()
        return declared | {text: x.points for text, x in edits if x.declared == declared.get(text)}

    def declared(self, problem: str) -> dict[str, float]:
        question = self._questions[problem]
        return question.rubric or {"Full marks": question.points}

    def start(self, problem: str) -> float:
        """The score with no item. A rubric of deductions alone starts from full marks."""
        return 0 if max(self.declared(problem).values()) > 0 else self._questions[problem].points

    def marks(self, problem: str) -> dict[str, WrittenMark]:
        """By student. A mark does not count while it names an item that the rubric has lost."""
        texts = set(self.rubric(problem))
        marks = self._file.marks.get(problem, {})
        return {student: mark for student, mark in marks.items() if texts.issuperset(mark.items)}

    def scores(self, problem: str, marks: Mapping[str, WrittenMark]) -> dict[str, float]:
        rubric, start, scores = self.rubric(problem), self.start(problem), {}
        for student, mark in marks.items():
            total = start + sum(rubric[x] for x in mark.items) if mark.score is None else mark.score
            scores[student] = float(round(min(max(total, 0), self._questions[problem].points), 4))
        return scores

    def awards(self, student: str) -> dict[str, Award]:
        awards = {}
        for problem in self._questions:
            mark, rubric = self._file.marks.get(problem, {}).get(student), self.rubric(problem)
            if mark and rubric.keys() >= set(mark.items):
                score = self.scores(problem, {student: mark})[student]
                remarks = [Remark("rubric", text, points=rubric[text]) for text in mark.items]
                remarks += [Remark("comment", mark.comment)] * bool(mark.comment)
                awards[problem] = Award(mark.answer, score, tuple(remarks))
        return awards

    def save_mark(self, problem: str, student: str, mark: WrittenMark) -> None:
        marks = self._file.marks.get(problem, {}) | {student: mark}
        self._save(replace(self._file, marks=self._file.marks | {problem: marks}))

    def save_rubric(self, problem: str, rubric: Mapping[str, float]) -> None:
        declared = self.declared(problem)
        edits = {
            text: Item(points, declared.get(text))
            for text, points in rubric.items()
            if points != declared.get(text)
        }
        self._save(replace(self._file, rubrics=self._file.rubrics | {problem: edits}))

    def _save(self, file: _File) -> None:
        self._folder.write(WRITTEN_MARKS, msgspec.json.format(msgspec.json.encode(file)))


def _read(folder: OutputFolder) -> _File:
    """A damaged file is never taken for an empty one, which the next save would write over."""
    data, place = folder.read(WRITTEN_MARKS), folder.path / WRITTEN_MARKS
    if data is None:
        return _File(rubrics={}, marks={})
    try:
        file = msgspec.json.decode(data.decode("utf-8-sig"), type=_File)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise UserError(f"{place} is damaged ({error}). Correct it, or restore a copy.") from None
    if file.format > FORMAT:
        raise UserError(f"{place} was written by a newer gradcheck. Upgrade to use it.")
    return file


def with_awards(verdict: Result, awards: Mapping[str, Award]) -> Result:
    """An answer that has changed since it was marked waits for a marker again."""
    marked = {
        each.name: _marked(each, award)
        for each in verdict.unmarked
        if (award := awards.get(each.name))
        and each.answer
        and award.answer == fingerprint(each.answer)
    }
    if not marked:
        return verdict
    problems = tuple(marked.get(each.name, each) for each in verdict.problems)
    return replace(
        verdict,
        problems=problems,
        score=round(sum(each.score for each in problems), 4),
        review=tuple(each for each in verdict.review if each.problem not in marked),
    )


def _marked(problem: ProblemResult, award: Award) -> ProblemResult:
    return replace(problem, status=Status.MARKED, score=award.score, remarks=award.remarks)
