"""Canvas: one flat folder of `name[_LATE]_user_attachment_file`."""

import re
from collections import defaultdict
from dataclasses import replace

from autograder.intake import names
from autograder.intake.entry import Entry, without_mark
from autograder.intake.layout import Layout, Platform, count_strays, sort_by_pattern
from autograder.intake.tree import Item

_NAME = re.compile(
    r"""
    (?: (?P<anonymous_late> LATE_ )? (?P<anonymous> anon_[A-Za-z0-9]+ )
      | (?P<name> [^\sA-Z]*? (?: _\d\d? (?=_\d{3,}_\d{3,}_) )? )  # a group may be "team_7"
        _ (?P<late> LATE_|late_ )? (?P<user> [1-9]\d* )
    )
    _ (?: (?P<attachment> [1-9]\d* ) _ | (?= (?:text|link)\.html$ ) ) (?P<file> .+ )
    """,
    re.VERBOSE,
)
# Pairs of numbers that people put in their own file names: a year and month, a date, "1_2".
_NOT_IDS = re.compile(r"20\d\d_\d\d?|20\d\d[01]\d[0-3]\d_\d+|\d\d?_\d\d?")
# Canvas numbers a file name that the student has used before, even in another course.
_REPEAT = re.compile(r"(?:-\d+|-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?=\.(?:py|ipynb)$)")


def read_canvas(items: list[Item]) -> Layout | None:
    matched, others = sort_by_pattern(items, _NAME)
    if len(matched) <= count_strays(others) or not _are_ids([match for _, match in matched]):
        return None
    uploads = defaultdict(list)
    for item, match in matched:
        uploads[_student(match)].append((item, match))
    layout = Layout(Platform.CANVAS, [_entry(*each) for each in uploads.items()])
    layout.leave_out(others)
    return layout


def _student(match: re.Match[str]) -> str:
    return match["user"] or match["anonymous"]


def _are_ids(matches: list[re.Match[str]]) -> bool:
    """Whether the numbers tell students apart, as those in `cs_231_1001_kim.py` would not."""
    if all(_NOT_IDS.fullmatch(f"{match['user']}_{match['attachment']}") for match in matches):
        return False
    students = set(map(_student, matches))
    if len(students) == 1 and len({names.split(m["file"])[1] for m in matches}) < len(matches):
        return False
    return 2 * len(students) > len({match["name"] for match in matches})


def _entry(student: str, uploads: list[tuple[Item, re.Match[str]]]) -> Entry:
    people = sorted({match["name"] or "" for _, match in uploads})
    items = [replace(item, name=match["file"]) for item, match in uploads]
    return Entry(
        student=student,
        name=people[0],
        items=tuple(without_mark(items, _REPEAT)),
        late=any(match["late"] or match["anonymous_late"] for _, match in uploads),
        concerns=(f"Its files carry several names: {', '.join(people)}.",) if people[1:] else (),
    )
