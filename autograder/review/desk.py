"""The class as it stands in the folder, and the changes that a marker can make to it.

The files are the only state. Each change is made under a lock, to the files as they are then,
and only if its subject is still as the marker saw it.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from autograder.batch.adjustments import Basis, ManualMark, anchored
from autograder.batch.fingerprints import digest
from autograder.batch.folder import ADJUSTMENTS, MARKS, PRIVATE, OutputFolder
from autograder.batch.late import stored_lateness
from autograder.batch.ledger import RULINGS, HandMarks, Rulings, bases_of, load_rulings
from autograder.batch.marks_file import by_student, parse_marks
from autograder.batch.refresh import open_graded, record_of
from autograder.batch.roster import ROSTER
from autograder.batch.rulings import Ruling, with_rulings
from autograder.batch.written import WRITTEN_MARKS, Marksheet, fingerprint, questions_in
from autograder.errors import UserError
from autograder.report.alike import doubts_about_the_key, way_of_failing
from autograder.result import Concern, ProblemResult, Result, Status


class Case(NamedTuple):
    """What one ruling is about."""

    student: str
    problem: str | None  # None for the whole submission


class Desk:
    """One thread at a time may use it."""

    def __init__(self, out: Path) -> None:
        self.folder = OutputFolder(out, for_marks=True)
        self.version = 0  # goes up whenever the files are found changed
        self._files: tuple[bytes, bytes | None, bytes] | None = None  # as last read
        self._load_class()
        self.catch_up()

    def catch_up(self) -> None:
        """Take in what a run of `grade`, another server or an editor has done."""
        if self._run != self._last_run():
            self._load_class()
        rows, written = (self.folder.read(name) or b"" for name in (ADJUSTMENTS, WRITTEN_MARKS))
        files = (rows, self.folder.read(f"{PRIVATE}/{RULINGS}"), written)
        if files != self._files:
            by_hand = by_student(self._lines_in(rows).values(), self._lateness, self.points)
            sheet = Marksheet(self.folder, self.questions)
            self.marks = HandMarks(by_hand, load_rulings(self.folder), sheet)
            self._files, self.version = files, self.version + 1

    @contextmanager
    def changing(self) -> Iterator[None]:
        with self.folder.lock(MARKS):
            self.catch_up()
            yield
            self.catch_up()

    def _last_run(self) -> int:
        return (self.folder.path / PRIVATE / ROSTER).stat().st_mtime_ns

    def _load_class(self) -> None:
        settings, key, self.roster = open_graded(self.folder)
        run = self._last_run()
        self.assignment, self._lateness = settings.assignment, stored_lateness(self.folder)
        self.points = {each.name: each.points for each in key.select(settings.problems)}
        self.questions = questions_in(key, settings.problems)
        self.records = {each: record_of(self.folder, each) for each in self.roster.students}
        verdicts = [record.verdict for record in self.records.values()]
        self.doubts = doubts_about_the_key(verdicts)
        self.groups = _groups(verdicts)
        self.answers = _answers(verdicts, settings.seed)
        self._run = run
        self._files = None
        self._parsed: tuple[bytes, dict[int, tuple[str, ManualMark]]] = (b"", {})
        self._concerns: dict[str, tuple[object, Sequence[Concern]]] = {}

    def _lines_in(self, data: bytes) -> dict[int, tuple[str, ManualMark]]:
        if data != self._parsed[0]:
            place = self.folder.path / ADJUSTMENTS
            self._parsed = data, parse_marks(data, place, self.roster.ids, self.points)
        return self._parsed[1]

    def result(self, student: str) -> Result:
        # The stored record knows what each row that was typed by hand was made for.
        return self.marks.result(record_of(self.folder, student))

    def judged(self, case: Case) -> ProblemResult | None:
        problems = self.records[case.student].verdict.judged_problems
        return next((each for each in problems if each.name == case.problem), None)

    def concerns(self, student: str) -> Sequence[Concern]:
        """The open ones, apart from written answers."""
        rows = [row for row in self.marks.rows.get(student, ()) if not row.is_late_rule]
        review: Sequence[Concern] = self.records[student].verdict.review
        if rows:
            rests_on_answers = any(row.problem in (None, *self.questions) for row in rows)
            awards = self.marks.sheet.awards(student) if rests_on_answers else None
            causes = (rows, self.marks.rulings.bases.get(student), awards)
            if student not in self._concerns or self._concerns[student][0] != causes:
                self._concerns[student] = causes, self.result(student).review
            review = self._concerns[student][1]
        return [each for each in review if each.problem not in self.questions]

    def queue(self) -> list[Case]:
        """A student's problems come before their whole submission, whose ruling settles all."""
        return [
            Case(student, problem)
            for student in self.records
            for problem in sorted(
                dict.fromkeys(each.problem for each in self.concerns(student)), key=lambda x: not x
            )
        ]

    def ruling(self, case: Case) -> ManualMark | None:
        """The row that sets or accepts this mark."""
        rows = self.marks.rows.get(case.student, ())
        return next((x for x in rows if x.problem == case.problem and not x.is_relative), None)

    def state_of(self, cases: Sequence[Case]) -> str:
        """Changes with anything that a ruling on these cases rests on, or would replace."""
        facts = []
        for case in cases:
            record, judged = self.records[case.student], self.judged(case)
            beneath = judged or record.verdict
            rows = self.marks.rows.get(case.student, ())
            own = [row for row in rows if case.problem in (None, row.problem)]
            facts.append((case, record.work, beneath.score, beneath.max_score, own))
        return digest(facts)

    def rule(self, cases: Sequence[Case], score: float | None, reason: str) -> None:
        if score is None and any(self.records[x.student].verdict.score is None for x in cases):
            raise UserError("Work that could not be graded has no mark to accept. Give a score.")
        data = self._rows_with([Ruling(*case, score, reason) for case in cases], cases)
        rows = by_student(self._lines_in(data).values(), self._lateness, self.points)
        marks = HandMarks(rows, self.marks.rulings, self.marks.sheet)
        bases = dict(marks.rulings.bases)
        for case in cases:
            bases[case.student] = bases.get(case.student, {}) | self._basis(marks, case)
        self.folder.store(RULINGS, Rulings(bases=bases))
        self.folder.write(ADJUSTMENTS, data)

    def undo(self, case: Case) -> None:
        self.folder.write(ADJUSTMENTS, self._rows_with([], [case]))

    def _rows_with(self, rulings: Sequence[Ruling], without: Sequence[Case]) -> bytes:
        assert self._files
        data, cases = self._files[0], set(without)
        replaced = {
            line
            for line, (student, row) in self._lines_in(data).items()
            if (student, row.problem) in cases and not row.is_relative
        }
        return with_rulings(data, rulings, replaced)

    def _basis(self, marks: HandMarks, case: Case) -> dict[str, Basis | None]:
        """A ruling is about the work on the page, whatever the same words were once about."""
        record = self.records[case.student]
        others = list(marks.rows_for(case.student, record))
        new = next(x for x in others if x.problem == case.problem and not x.is_relative)
        others.remove(new)
        rows = anchored([*others, replace(new, basis=None)], marks.awarded(record), record.work)
        return bases_of([x for x in rows if x.problem == case.problem and not x.is_relative])

    def marked(self, problem: str) -> set[str]:
        """Whose answer to this question has a mark that counts."""
        answers, rows = self.answers[problem], self.marks.rows.items()
        marks = self.marks.sheet.marks(problem).items()
        by_row = {
            student
            for student, own in rows
            for row in own
            if row.problem == problem and row.score is not None and not row.is_relative
        }
        by_rubric = {student for student, mark in marks if mark.answer == answers.get(student)}
        return by_rubric | (by_row & answers.keys())


def _groups(verdicts: Sequence[Result]) -> dict[str, list[Case]]:
    """Those who fail alike, the largest group first."""
    groups: dict[Hashable, list[Case]] = defaultdict(list)
    for verdict in verdicts:
        doubted = {each.problem for each in verdict.review}
        for problem in verdict.judged_problems:
            is_attempt = problem.status in (Status.WRONG, Status.ERROR, Status.TIMEOUT)
            if is_attempt or (problem.name in doubted and not problem.answer):
                groups[way_of_failing(problem)].append(Case(verdict.student, problem.name))
        if None in doubted:
            groups[verdict.review, verdict.score is None].append(Case(verdict.student, None))
    by_size = sorted(groups.items(), key=lambda group: -len(group[1]))
    return {digest(way)[:12]: cases for way, cases in by_size if len(cases) > 1}


def _answers(verdicts: Sequence[Result], seed: str) -> Mapping[str, dict[str, str]]:
    """For each question, every answer's fingerprint by student, in an order that names nobody."""
    answers: dict[str, dict[str, str]] = defaultdict(dict)
    for verdict in sorted(verdicts, key=lambda each: digest(seed, each.student)):
        for problem in verdict.unmarked:
            if problem.answer:
                answers[problem.name][verdict.student] = fingerprint(problem.answer)
    return answers
