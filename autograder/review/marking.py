"""The class as it stands in the folder, and the changes that a marker can make to it.

The files are the only state. Each change is made under a lock, to the files as they are then,
and only if what it changes is still as the marker saw it.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from autograder.batch.adjustments import AdjustmentRow, Basis, with_bases
from autograder.batch.adjustments_file import NewRow, by_student, parse_rows, with_rows
from autograder.batch.fingerprints import digest
from autograder.batch.folder import ADJUSTMENTS, MARKERS, PRIVATE, OutputFolder
from autograder.batch.late import stored_lateness
from autograder.batch.records import ROW_BASES, Decisions, RowBases, bases_of, load_row_bases
from autograder.batch.refresh import open_graded, record_of
from autograder.batch.roster import ROSTER
from autograder.batch.upload import GradebookFile
from autograder.batch.written import MARKING_FILE, MarkingFile, fingerprint, questions_in
from autograder.errors import UserError
from autograder.report.alike import doubts_about_the_key, way_of_failing
from autograder.result import Concern, ProblemResult, Result, Status


class Target(NamedTuple):
    """What one adjustment is about."""

    student: str
    problem: str | None  # None for the whole submission


class Marking:
    """One thread at a time may use it."""

    def __init__(self, out: Path) -> None:
        self.folder = OutputFolder(out, for_markers=True)
        self.version = 0  # goes up whenever the files are found changed
        self._files: tuple[bytes, bytes | None, bytes] | None = None  # as last read
        self._load_class()
        self.reload()

    def reload(self) -> None:
        """Take in what a run of `grade`, another server or an editor has done."""
        if self._run != self._last_run():
            self._load_class()
        rows, answers = (self.folder.read(name) or b"" for name in (ADJUSTMENTS, MARKING_FILE))
        files = (rows, self.folder.read(f"{PRIVATE}/{ROW_BASES}"), answers)
        if files != self._files:
            by_hand = by_student(self._lines_in(rows).values(), self._lateness, self.points)
            written = MarkingFile(self.folder, self.questions)
            self.decisions = Decisions(by_hand, load_row_bases(self.folder), written)
            self._files, self.version = files, self.version + 1

    @contextmanager
    def changing(self) -> Iterator[None]:
        with self.folder.lock(MARKERS):
            self.reload()
            yield
            self.reload()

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
        self.names = _names(verdicts, self.roster.gradebook)
        self.doubts = doubts_about_the_key(verdicts)
        self.groups = _groups(verdicts)
        self.answers = _answers(verdicts, settings.seed)
        self._run = run
        self._files = None
        self._parsed: tuple[bytes, dict[int, tuple[str, AdjustmentRow]]] = (b"", {})
        self._adjusted: dict[str, tuple[object, Result]] = {}

    def _lines_in(self, data: bytes) -> dict[int, tuple[str, AdjustmentRow]]:
        if data != self._parsed[0]:
            place = self.folder.path / ADJUSTMENTS
            self._parsed = data, parse_rows(data, place, self.roster.ids, self.points)
        return self._parsed[1]

    @property
    def written(self) -> MarkingFile:
        return self.decisions.written

    def result(self, student: str) -> Result:
        # The stored record knows what each row that was typed by hand was made for.
        return self.decisions.result(record_of(self.folder, student))

    def judged(self, target: Target) -> ProblemResult | None:
        problems = self.records[target.student].verdict.judged_problems
        return next((each for each in problems if each.name == target.problem), None)

    def concerns(self, student: str) -> Sequence[Concern]:
        """The open ones, apart from written answers."""
        review = self._after_rows(student).review
        return [each for each in review if each.problem not in self.questions]

    def _after_rows(self, student: str) -> Result:
        """A page may ask this for the whole class, so it is kept until its inputs change."""
        rows = [row for row in self.decisions.rows.get(student, ()) if not row.is_late_rule]
        if not rows:
            return self.records[student].verdict
        rests_on_answers = any(row.problem in (None, *self.questions) for row in rows)
        written = self.written.written_scores(student) if rests_on_answers else None
        inputs = (rows, self.decisions.from_pages.bases.get(student), written)
        if student not in self._adjusted or self._adjusted[student][0] != inputs:
            self._adjusted[student] = inputs, self.result(student)
        return self._adjusted[student][1]

    def queue(self) -> list[Target]:
        """A student's problems come first, since a row for the total ends all their reviews."""
        return [
            Target(student, problem)
            for student in self.records
            for problem in sorted(
                dict.fromkeys(each.problem for each in self.concerns(student)), key=lambda x: not x
            )
        ]

    def deciding_row(self, target: Target) -> AdjustmentRow | None:
        """The row that sets or accepts this score."""
        rows = self.decisions.rows.get(target.student, ())
        return next((x for x in rows if x.problem == target.problem and not x.is_relative), None)

    def state_of(self, targets: Sequence[Target]) -> str:
        """Changes with anything that a row for these targets rests on, or would replace."""
        facts = []
        for target in targets:
            record, judged = self.records[target.student], self.judged(target)
            scored = judged or record.verdict
            rows = self.decisions.rows.get(target.student, ())
            own = [row for row in rows if target.problem in (None, row.problem)]
            facts.append((target, record.work, scored.score, scored.max_score, own))
        return digest(facts)

    def adjust(self, targets: Sequence[Target], score: float | None, reason: str) -> None:
        if score is None and any(self.records[x.student].verdict.score is None for x in targets):
            raise UserError("Work that could not be graded has no score to accept. Give a score.")
        data = self._rows_with([NewRow(*target, score, reason) for target in targets], targets)
        rows = by_student(self._lines_in(data).values(), self._lateness, self.points)
        decisions = Decisions(rows, self.decisions.from_pages, self.written)
        bases = dict(decisions.from_pages.bases)
        for target in targets:
            bases[target.student] = bases.get(target.student, {}) | self._basis(decisions, target)
        self.folder.store(ROW_BASES, RowBases(bases=bases))
        self.folder.write(ADJUSTMENTS, data)

    def undo(self, target: Target) -> None:
        self.folder.write(ADJUSTMENTS, self._rows_with([], [target]))

    def _rows_with(self, rows: Sequence[NewRow], without: Sequence[Target]) -> bytes:
        assert self._files
        data, targets = self._files[0], set(without)
        replaced = {
            line
            for line, (student, row) in self._lines_in(data).items()
            if (student, row.problem) in targets and not row.is_relative
        }
        return with_rows(data, rows, replaced)

    def _basis(self, decisions: Decisions, target: Target) -> dict[str, Basis | None]:
        """A new row is about the work on the page, whatever the same words were once about."""
        record = self.records[target.student]
        others = list(decisions.rows_for(target.student, record))
        new = next(x for x in others if x.problem == target.problem and not x.is_relative)
        others.remove(new)
        rows = with_bases(
            [*others, replace(new, basis=None)], decisions.unadjusted(record), record.work
        )
        return bases_of([x for x in rows if x.problem == target.problem and not x.is_relative])

    def marked(self, problem: str) -> set[str]:
        """Whose answer to this question has a score that counts."""
        answers, saved = self.answers[problem], self.written.answers(problem).items()
        on_pages = {student for student, x in saved if x.fingerprint == answers.get(student)}
        by_row = {
            student
            for student in answers.keys() & self.decisions.rows.keys()
            if any(row.problem == problem for row in self.decisions.rows[student])
            and all(each.name != problem for each in self._after_rows(student).unmarked)
        }
        return on_pages | by_row


def _names(verdicts: Sequence[Result], gradebook: GradebookFile | None) -> dict[str, str]:
    """What to call each student."""
    better = gradebook.fill(verdicts).names if gradebook else {}
    return {x.student: better.get(x.student) or x.name or x.student for x in verdicts}


def _groups(verdicts: Sequence[Result]) -> dict[str, list[Target]]:
    """Those who fail alike, the largest group first."""
    groups: dict[Hashable, list[Target]] = defaultdict(list)
    for verdict in verdicts:
        doubted = {each.problem for each in verdict.review}
        for problem in verdict.judged_problems:
            is_attempt = problem.status in (Status.WRONG, Status.ERROR, Status.TIMEOUT)
            if is_attempt or (problem.name in doubted and not problem.answer):
                groups[way_of_failing(problem)].append(Target(verdict.student, problem.name))
        if None in doubted:
            groups[verdict.review, verdict.score is None].append(Target(verdict.student, None))
    by_size = sorted(groups.items(), key=lambda group: -len(group[1]))
    return {digest(way)[:12]: targets for way, targets in by_size if len(targets) > 1}


def _answers(verdicts: Sequence[Result], seed: str) -> Mapping[str, dict[str, str]]:
    """For each question, every answer's fingerprint by student, in an order that names nobody."""
    answers: dict[str, dict[str, str]] = defaultdict(dict)
    for verdict in sorted(verdicts, key=lambda each: digest(seed, each.student)):
        for problem in verdict.unmarked:
            if problem.answer:
                answers[problem.name][verdict.student] = fingerprint(problem.answer)
    return answers
