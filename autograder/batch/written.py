"""The marking of written answers, their rubrics, and what both do to a verdict.

A marked answer names the rubric's items and holds no points, so a changed item changes the score
of all who got it.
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

MARKING_FILE = "written-marks.json"


class RubricEdit(Struct, frozen=True, omit_defaults=True):
    """A rubric item that a marker has added or changed."""

    points: float
    declared: float | None = None  # the assignment's points for it then; None if it was added


class MarkedAnswer(Struct, frozen=True, kw_only=True, omit_defaults=True):
    fingerprint: str  # of what the marker read
    items: tuple[str, ...] = ()
    score: float | None = None  # in place of the items' sum
    comment: str = ""


class _File(Stored, frozen=True, kw_only=True):
    rubrics: dict[str, dict[str, RubricEdit]]  # by problem, then by the item's text
    answers: dict[str, dict[str, MarkedAnswer]]  # by problem, then by student


class WrittenScore(Struct, frozen=True):
    """What a marked answer comes to under today's rubric."""

    fingerprint: str
    score: float
    remarks: tuple[Remark, ...]


def fingerprint(answer: Answer) -> str:
    return digest([(x.text, [(y.text, y.image) for y in x.outputs]) for x in answer.cells])


def questions_in(key: Key, problems: tuple[str, ...]) -> dict[str, WrittenCases]:
    return {each.name: each for each in key.select(problems) if isinstance(each, WrittenCases)}


class MarkingFile:
    """The file, as it was when this object was made."""

    def __init__(self, folder: OutputFolder, questions: Mapping[str, WrittenCases]) -> None:
        self._folder, self._questions = folder, questions
        self._file = _read(folder)

    def rubric(self, problem: str) -> dict[str, float]:
        """A marker's change to an item holds until the assignment changes that item too."""
        declared = self.declared(problem)
        edits = self._file.rubrics.get(problem, {}).items()
        return declared | {text: x.points for text, x in edits if x.declared == declared.get(text)}

    def declared(self, problem: str) -> dict[str, float]:
        question = self._questions[problem]
        return question.rubric or {"Full points": question.points}

    def start(self, problem: str) -> float:
        """The score with no item. A rubric of deductions alone starts from full points."""
        return 0 if max(self.declared(problem).values()) > 0 else self._questions[problem].points

    def answers(self, problem: str) -> dict[str, MarkedAnswer]:
        """By student. An answer is left out while it names an item that the rubric has lost."""
        texts = set(self.rubric(problem))
        answers = self._file.answers.get(problem, {})
        return {student: each for student, each in answers.items() if texts.issuperset(each.items)}

    def score(self, problem: str, answer: MarkedAnswer) -> float:
        rubric, score = self.rubric(problem), answer.score
        if score is None:
            score = self.start(problem) + sum(rubric[text] for text in answer.items)
        return float(round(min(max(score, 0), self._questions[problem].points), 4))

    def written_scores(self, student: str) -> dict[str, WrittenScore]:
        """By problem."""
        scores = {}
        for problem in self._questions:
            answer, rubric = self._file.answers.get(problem, {}).get(student), self.rubric(problem)
            if answer and rubric.keys() >= set(answer.items):
                remarks = [Remark("rubric", text, points=rubric[text]) for text in answer.items]
                if answer.comment:
                    remarks.append(Remark("comment", answer.comment))
                score = self.score(problem, answer)
                scores[problem] = WrittenScore(answer.fingerprint, score, tuple(remarks))
        return scores

    def save_answer(self, problem: str, student: str, answer: MarkedAnswer) -> None:
        answers = self._file.answers.get(problem, {}) | {student: answer}
        self._save(replace(self._file, answers=self._file.answers | {problem: answers}))

    def save_rubric(self, problem: str, rubric: Mapping[str, float]) -> None:
        declared = self.declared(problem)
        edits = {
            text: RubricEdit(points, declared.get(text))
            for text, points in rubric.items()
            if points != declared.get(text)
        }
        self._save(replace(self._file, rubrics=self._file.rubrics | {problem: edits}))

    def _save(self, file: _File) -> None:
        self._folder.write(MARKING_FILE, msgspec.json.format(msgspec.json.encode(file)))


def _read(folder: OutputFolder) -> _File:
    """A damaged file is never taken for an empty one, which the next save would write over."""
    data, place = folder.read(MARKING_FILE), folder.path / MARKING_FILE
    if data is None:
        return _File(rubrics={}, answers={})
    try:
        file = msgspec.json.decode(data.decode("utf-8-sig"), type=_File)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise UserError(f"{place} is damaged ({error}). Correct it, or restore a copy.") from None
    if file.format > FORMAT:
        raise UserError(f"{place} was written by a newer gradcheck. Upgrade to use it.")
    return file


def with_written_scores(verdict: Result, written_scores: Mapping[str, WrittenScore]) -> Result:
    """An answer that has changed since it was marked waits for a marker again."""
    marked = {
        each.name: _marked(each, written)
        for each in verdict.unmarked
        if (written := written_scores.get(each.name))
        and each.answer
        and written.fingerprint == fingerprint(each.answer)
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


def _marked(problem: ProblemResult, written: WrittenScore) -> ProblemResult:
    return replace(problem, status=Status.MARKED, score=written.score, remarks=written.remarks)
