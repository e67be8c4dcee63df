"""Work that came another way, and was put into a platform's download under the student's id."""

from dataclasses import replace

from autograder.intake.layout import Layout, Platform
from autograder.intake.plain import read_plain, stem_of
from autograder.intake.tree import Item


def with_additions(layout: Layout, items: list[Item]) -> Layout:
    """An id is a number, or one that the download uses. Any other name may be a stray's."""
    if layout.platform is Platform.NBGRADER:  # its folders are named by id already
        return layout
    entries = {entry.student: entry for entry in layout.entries}
    left_out = {each.path for each in layout.unplaced}
    strays = read_plain([item for item in items if item.name in left_out]).entries
    added = {it.student: it for it in strays if it.student.isdecimal() or it.student in entries}
    placed = {item.name for item in items if stem_of(item) in added}
    whole = Layout(layout.platform, [], [it for it in layout.unplaced if it.path not in placed])
    for student, entry in added.items():
        if upload := entries.get(student):
            whole.leave_out(
                [replace(item, name=f"{student}/{item.name}") for item in upload.items],
                "work named by the student's id is graded in its place",
            )
            entry = replace(entry, name=upload.name, late=upload.late)
        entries[student] = entry
    return replace(whole, entries=list(entries.values()))
