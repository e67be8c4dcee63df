"""Moodle: `Full Name_participant_assignsubmission_file`, as a folder or before each file name."""

import re
from collections import defaultdict
from dataclasses import replace

from autograder.intake.entry import Entry
from autograder.intake.layout import Layout, Platform, count_strays, sort_by_pattern
from autograder.intake.tree import Item

_NAME = re.compile(r"(?P<name>.*?)_(?P<id>\d+)_assignsubmission_[a-z0-9]+_?(?P<file>.*)")


def read_moodle(items: list[Item]) -> Layout | None:
    matched, others = sort_by_pattern(items, _NAME)
    if not matched or len(matched) < count_strays(others):
        return None
    uploads = defaultdict(list)
    for item, match in matched:
        uploads[match["id"]].append(replace(item, name=match["file"]))
    people = {match["id"]: match["name"] for _, match in matched}
    layout = Layout(Platform.MOODLE)
    for student, own in uploads.items():
        layout.entries.append(Entry(student=student, name=people[student], items=tuple(own)))
    layout.leave_out(others)
    return layout
