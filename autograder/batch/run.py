"""Grading a class: check all that can be checked, judge what has changed, write the totals."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from tqdm import tqdm

from autograder.assignment.declaration import Assignment
from autograder.batch.folder import PRIVATE, UNFINISHED, OutputFolder
from autograder.batch.keys import SETTINGS, settle_key
from autograder.batch.late import LATE, settle_lateness
from autograder.batch.ledger import Ledger, absent_students, withdraw
from autograder.batch.partners import GROUPS, settle_groups
from autograder.batch.pool import Pool, local_pool
from autograder.batch.refresh import FAULTS, read_hand_marks, run_notices
from autograder.batch.roster import ROSTER, Roster
from autograder.batch.tasks import NOTEBOOKS, ClassSettings, GradingTask
from autograder.batch.totals import Notice, Summary, write_totals
from autograder.batch.upload import UPLOAD, Gradebook, read_gradebook
from autograder.errors import UserError
from autograder.lms import Download, Entry, open_class
from autograder.sandbox import Isolation


@dataclass(frozen=True, kw_only=True)
class Request:
    assignment: Assignment
    submissions: Path
    out: Path
    isolation: Isolation
    seed: str | None = None
    only: Sequence[str] = ()
    notebooks: bool = False
    gradebook: Path | None = None
    column: str | None = None
    late: str | None = None  # these three stay as in the last run, unless they are given
    due: str | None = None
    groups: Path | None = None
    jobs: int | None = None  # None for all cores
    scheduler: str | None = None

    @property
    def paths(self) -> list[Path]:
        """Any of these may lie inside another, and no submission may read them."""
        paths = (self.assignment.folder, self.submissions, self.out, self.gradebook, self.groups)
        return [path.resolve() for path in paths if path]


def grade_class(request: Request) -> Summary:
    _check(request)
    folder, name = OutputFolder(request.out), request.assignment.name
    with open_class(request.submissions, request.paths, assignment=name) as download:
        gradebook = None
        if request.gradebook:
            gradebook = read_gradebook(request.gradebook, request.column, name, download.entries)
        with folder.claimed():
            return _grade(request, folder, download, gradebook)


def _check(request: Request) -> None:
    out, submissions = request.out.resolve(), request.submissions.resolve()
    if out == submissions or submissions in out.parent.parents:
        raise UserError(f"{request.out} lies among the students' files. Give another --out.")
    if request.gradebook and request.gradebook.resolve() == out / UPLOAD:
        raise UserError(f"{request.gradebook} would be overwritten. Give the platform's export.")
    if request.gradebook and request.only:
        raise UserError(
            "with --only, a part of the marks would be scaled to the gradebook's full points. "
            "Leave out --only or --gradebook."
        )


def _grade(
    request: Request, folder: OutputFolder, download: Download, gradebook: Gradebook | None
) -> Summary:
    lateness = settle_lateness(folder, download, request.late, request.due)
    groups = settle_groups(folder, download, request.groups)
    key, settings = settle_key(
        folder, request.assignment, request.seed, request.only, request.paths
    )
    present = [entry.student for entry in download.entries]
    absent = absent_students(folder, present)
    renamed = {it.former_id: it.student for it in download.entries if it.former_id in absent}
    roster = Roster(
        platform=download.platform,
        students=tuple(present),
        ids={each: each for each in (*present, *absent)} | renamed,
        unplaced=tuple(f"{each.path} ({each.reason})" for each in download.unplaced),
        gradebook=gradebook,
    )
    marks = read_hand_marks(folder, roster, key, settings, lateness)

    folder.write(UNFINISHED, b"Run `grade` again.\n")
    folder.store(SETTINGS, settings)
    folder.store(LATE, lateness)
    folder.store(GROUPS, groups)
    withdrawn = [
        student for student in absent if withdraw(folder, student) and student not in renamed
    ]
    ledger = Ledger(folder, key, settings, request.isolation, marks)
    terms = ClassSettings(
        key=key.to_bytes(),
        problems=settings.problems,
        isolation=request.isolation,
        hidden=tuple(map(str, request.paths)),
    )
    with _open_pool(request, terms) as pool:
        judged, faults = _bring_up_to_date(download.entries, ledger, pool, request.notebooks)

    _log_faults(folder, faults)
    summary = write_totals(
        folder, settings, roster, run_notices(folder, roster, marks, faults), judged
    )
    folder.store(ROSTER, roster)
    (folder.path / PRIVATE / ROSTER).touch()  # which tells open marking pages of this run
    folder.remove(UNFINISHED)
    gone = Notice("No longer among the submissions, so taken out of the grades", withdrawn, None)
    bare = _without_notebook(folder, present) if request.notebooks else []
    no_notebook = Notice("No notebook to put feedback in, so only a feedback page", bare)
    return replace(summary, notices=[gone, *summary.notices, no_notebook])


def _without_notebook(folder: OutputFolder, students: Sequence[str]) -> list[str]:
    pattern = NOTEBOOKS[".ipynb"]
    return [each for each in students if not (folder.path / pattern.format(each)).exists()]


def _open_pool(request: Request, terms: ClassSettings) -> AbstractContextManager[Pool]:
    if request.scheduler:
        from autograder.batch.cluster import cluster_pool  # Dask is optional, and slow to import

        return cluster_pool(terms, request.scheduler)
    return local_pool(terms, request.jobs)


def _bring_up_to_date(
    entries: Sequence[Entry], ledger: Ledger, pool: Pool, annotate: bool
) -> tuple[int, dict[str, str]]:
    """How many submissions were judged, and our faults by student."""
    judged, faults = 0, {}

    def tasks() -> Iterator[GradingTask]:
        for entry in entries:
            if task := ledger.task_for(entry.read(), annotate=annotate):
                yield task
            else:
                progress.update()

    tqdm.set_lock(threading.RLock())  # its own lock can start a helper process
    with tqdm(total=len(entries), unit=" submissions", leave=False, disable=None) as progress:
        for task, outcome in pool.finish(tasks()):
            ledger.enter(task, outcome)
            judged += task.verdict is None
            if outcome.fault:
                faults[task.submission.student] = outcome.fault
            progress.update()
    return judged, faults


def _log_faults(folder: OutputFolder, faults: dict[str, str]) -> None:
    folder.remove(FAULTS)
    if faults:
        log = "\n".join(f"{student}\n{faults[student]}" for student in sorted(faults))
        folder.write(FAULTS, log.encode(errors="replace"))
