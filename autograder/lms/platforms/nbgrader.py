"""nbgrader: `submitted/student/assignment/`, given alone or inside its course folder."""

from dataclasses import replace
from datetime import UTC, datetime

from autograder.lms import names
from autograder.lms.entry import Entry, read_time
from autograder.lms.layout import Layout, Platform
from autograder.lms.tree import File, Folder, Item, Unreadable

_LONGEST_STAMP = 100


def read_download(folder: Folder, items: list[Item], assignment: str) -> Layout | None:
    if folder.name == "submitted":
        return _read_submitted(items, assignment)
    for item in items:
        is_submitted = isinstance(item, Folder) and item.name == "submitted"
        if is_submitted and (layout := _read_submitted(_contents(item), assignment)):
            return layout.inside(item, among=items)
    return None


def _read_submitted(items: list[Item], assignment: str) -> Layout | None:
    students = {item.name: _contents(item) for item in items if isinstance(item, Folder)}
    handed_in = [work for own in students.values() for work in own]
    assignments = [work.name for work in handed_in if isinstance(work, Folder)]
    if 2 * len(assignments) <= len(handed_in):
        return None
    # Without a folder of that name, all are read, and the graded names decide among them.
    wanted = {name for name in assignments if names.folded(name) == names.folded(assignment)}
    unwanted = set(assignments) - wanted if wanted else set()
    layout = Layout(Platform.NBGRADER)
    for student, own in students.items():
        work = [item for item in own if item.name not in unwanted]
        if len(work) == 1 and isinstance(work[0], Folder):
            work = [replace(work[0], name="")]
        if work or not own:
            layout.entries.append(Entry(student=student, items=tuple(work), time=_time(work)))
        other = [replace(it, name=f"{student}/{it.name}") for it in own if it.name in unwanted]
        layout.leave_out(other, "it belongs to another assignment")
    layout.leave_out([item for item in items if not isinstance(item, Folder)])
    return layout


def _time(work: list[Item]) -> datetime | None:
    """With several assignments read together, no one stamp is the work's."""
    files = _contents(work[0]) if len(work) == 1 else []
    stamp = next((file for file in files if file.name == "timestamp.txt"), None)
    if not isinstance(stamp, File) or stamp.size > _LONGEST_STAMP:
        return None
    try:
        time = read_time(stamp.read().decode("utf-8-sig", errors="replace"))
    except Unreadable:
        return None
    return time and time.replace(tzinfo=time.tzinfo or UTC)  # nbgrader's default


def _contents(item: Item) -> list[Item]:
    try:
        return item.contents() if isinstance(item, Folder) else []
    except Unreadable:
        return [item]  # so that the fault is reported as this student's
