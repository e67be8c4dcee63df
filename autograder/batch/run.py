"""Grading a class: check all that can be checked, judge what has changed, write the totals."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from tqdm import tqdm

from autograder.assignment.declaration import Assignment
from autograder.batch.folder import PRIVATE, UNFINISHED, OutputFolder
from autograder.batch.keys import SETTINGS, key_for_run
from autograder.batch.late import LATE, lateness_for_run
from autograder.batch.partners import GROUPS, GroupsFile, groups_for_run
from autograder.batch.pool import Pool, local_pool
from autograder.batch.records import Records, absent_students, remove_outputs
from autograder.batch.refresh import FAULTS, read_decisions, run_notices
from autograder.batch.roster import ROSTER, Roster
from autograder.batch.tasks import NOTEBOOKS, ClassSettings, GradingTask
from autograder.batch.totals import Summary, write_totals
from autograder.batch.upload import UPLOAD, GradebookFile, read_gradebook
from autograder.errors import UserError
from autograder.lms import Download, Entry, open_class
from autograder.report.notice import Notice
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
    groups: GroupsFile | None = None
    jobs: int | None = None  # None for all cores
    scheduler: str | None = None

    @property
    def paths(self) -> list[Path]:
        """Any of these may lie inside another, and no submission may read them."""
        paths = (self.assignment.folder, self.submissions, self.out, self.gradebook, self.groups)
        return [path.resolve() for path in paths if isinstance(path, Path)]


def grade_class(request: Request) -> Summary:
    _check(request)
    folder, name = OutputFolder(request.out), request.assignment.name
    solution = _solution_code(request.assignment)
    with open_class(
        request.submissions, request.paths, assignment=name, solution=solution
    ) as download:
        gradebook = None
        if request.gradebook:
            gradebook = read_gradebook(request.gradebook, request.column, name, download.entries)
        with folder.claimed():
            return _grade(request, folder, download, gradebook)


def _solution_code(assignment: Assignment) -> list[bytes]:
    """An assignment needs no solution if each problem has a reference."""
    return list(assignment.solution_code().values()) if assignment.has_solution else []


def _check(request: Request) -> None:
    out, submissions = request.out.resolve(), request.submissions.resolve()
    if out == submissions or submissions in out.parent.parents:
        raise UserError(f"{request.out} lies among the students' files. Give another --out.")
    if request.gradebook and request.gradebook.resolve() == out / UPLOAD:
        raise UserError(f"{request.gradebook} would be overwritten. Give the platform's export.")
    if request.gradebook and request.only:
        raise UserError(
            "with --only, a part of the score would be scaled to the gradebook's full points. "
            "Leave out --only or --gradebook."
        )


def _grade(
    request: Request, folder: OutputFolder, download: Download, gradebook: GradebookFile | None
) -> Summary:
    lateness = lateness_for_run(folder, download, request.late, request.due)
    groups = groups_for_run(folder, download, request.groups)
    key, settings = key_for_run(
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
    decisions = read_decisions(folder, roster, key, settings, lateness)

    folder.write(UNFINISHED, b"Run `grade` again.\n")
    folder.store(SETTINGS, settings)
    folder.store(LATE, lateness)
    folder.store(GROUPS, groups)
    removed = [
        student for student in absent if remove_outputs(folder, student) and student not in renamed
    ]
    full_names = gradebook.full_names(download.entries) if gradebook else {}
    records = Records(folder, key, settings, request.isolation, decisions, full_names)
    class_settings = ClassSettings(
        key=key.to_bytes(),
        problems=settings.problems,
        isolation=request.isolation,
        hidden=tuple(map(str, request.paths)),
    )
    with _open_pool(request, class_settings) as pool:
        judged, faults = _bring_up_to_date(download.entries, records, pool, request.notebooks)

    _log_faults(folder, faults)
    summary = write_totals(
        folder, settings, roster, run_notices(folder, roster, decisions, faults), judged
    )
    folder.store(ROSTER, roster)
    (folder.path / PRIVATE / ROSTER).touch()  # which tells open marking pages of this run
    folder.remove(UNFINISHED)
    gone = Notice("No longer among the submissions, so taken out of the grades", removed, None)
    without = _without_notebook(folder, present) if request.notebooks else []
    no_notebook = Notice("No notebook to put feedback in, so only a feedback page", without)
    return replace(summary, notices=[gone, *summary.notices, no_notebook])


def _without_notebook(folder: OutputFolder, students: Sequence[str]) -> list[str]:
    pattern = NOTEBOOKS[".ipynb"]
    return [each for each in students if not (folder.path / pattern.format(each)).exists()]


def _open_pool(request: Request, settings: ClassSettings) -> AbstractContextManager[Pool]:
    if request.scheduler:
        from autograder.batch.cluster import cluster_pool  # Dask is optional, and slow to import

        return cluster_pool(settings, request.scheduler)
    return local_pool(settings, request.jobs)


def _bring_up_to_date(
    entries: Sequence[Entry], records: Records, pool: Pool, annotate: bool
) -> tuple[int, dict[str, str]]:
    """How many submissions were judged, and our faults by student."""
    judged, faults = 0, {}

    def tasks() -> Iterator[GradingTask]:
        for entry in entries:
            if task := records.task_for(entry.read(), annotate=annotate):
                yield task
            else:
                progress.update()

    tqdm.set_lock(threading.RLock())  # its own lock can start a helper process
    with tqdm(total=len(entries), unit=" submissions", leave=False, disable=None) as progress:
        for task, outcome in pool.finish(tasks()):
            records.save(task, outcome)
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
