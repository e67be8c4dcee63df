"""Canvas: one flat folder of `name[_LATE]_user_attachment_file`."""

import math
import re
from collections import Counter, defaultdict
from dataclasses import replace
from statistics import median

from autograder.intake import names
from autograder.intake.entry import Entry, without_mark
from autograder.intake.layout import Layout, Platform, count_strays, sort_by_pattern
from autograder.intake.tree import Item

_FORM = r"""
    (?: (?P<anonymous_late> LATE_ )? (?P<anonymous> anon_[A-Za-z0-9]+ )
      | (?P<name> {name} ) _ (?P<late> LATE_|late_ )? (?P<user> [1-9]\d* )
    )
    _ (?: (?P<attachment> [1-9]\d* ) _ | (?= (?:text|link)\.html$ ) ) (?P<file> .+ )
"""
_NAME = re.compile(_FORM.format(name=r"[^\sA-Z]*?"), re.VERBOSE)
_NUMBERED_NAME = re.compile(_FORM.format(name=r"[^\sA-Z]*? _\d+"), re.VERBOSE)
_GROUP = re.compile(r".*(group|team)_\d+|.*_\d\d?")
# Pairs of numbers that people put in their own file names: a year and month, a date, "1_2".
_NOT_IDS = re.compile(r"20\d\d_\d\d?|20\d\d[01]\d[0-3]\d_\d+|\d\d?_\d\d?")
# Canvas numbers a file name that the student has used before, even in another course.
_REPEAT = re.compile(r"(?:-\d+|-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?=\.(?:py|ipynb)$)")


def read_canvas(items: list[Item]) -> Layout | None:
    matched, others = sort_by_pattern(items, _NAME)
    matches = _likeliest([match for _, match in matched])
    if len(matched) <= count_strays(others) or not _are_ids(matches):
        return None
    uploads = defaultdict(list)
    for (item, _), match in zip(matched, matches, strict=True):
        uploads[_student(match)].append((item, match))
    layout = Layout(Platform.CANVAS, [_entry(*each) for each in uploads.items()])
    layout.leave_out(others)
    return layout


def _likeliest(matches: list[re.Match[str]]) -> list[re.Match[str]]:
    """Of three numbers in a row, the first may end a group's name, or the last begin the file's.

    One assignment's attachments have ids of about one size, which the clear names show.
    Where that does not decide, a group is known by its name, or by sharing it with most others.
    """
    pairs = [(match, _with_number_in_name(match)) for match in matches]
    clear = [
        int(first["attachment"]) for first, other in pairs if not other and first["attachment"]
    ]
    usual = median(clear) if clear else None
    users = Counter(name for name, _ in {(match["name"], match["user"]) for match in matches})

    def oddness(match: re.Match[str]) -> int:
        if usual and match["attachment"]:
            return round(abs(math.log2(int(match["attachment"]) / usual)))
        return 0

    def choose(first: re.Match[str], other: re.Match[str]) -> re.Match[str]:
        is_group = _GROUP.fullmatch(other["name"]) or users[first["name"]] > max(2, len(users))
        return min((other, first) if is_group else (first, other), key=oddness)

    return [choose(first, other) if other else first for first, other in pairs]


def _with_number_in_name(match: re.Match[str]) -> re.Match[str] | None:
    other = _NUMBERED_NAME.fullmatch(match.string)
    return other if other and other["name"] == f"{match['name']}_{match['user']}" else None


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
        former_id=number[1] if (number := re.search(r"_(\d{3,})$", people[0])) else "",
    )
