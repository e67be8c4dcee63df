"""Brightspace: each attempt's `user-assignment - Name - time`, as a folder or before its files."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from datetime import datetime

from autograder.errors import UserError
from autograder.lms import names
from autograder.lms.entry import Entry, read_time
from autograder.lms.layout import Layout, Platform, could_be_work, count_strays, sort_by_pattern
from autograder.lms.platforms.plain import stem_of
from autograder.lms.tree import Folder, Item, Unreadable

_NAME = re.compile(
    r"(?P<user>\d+)-(?P<assignment>\d+) - (?P<name>.*?) ?- "
    r"(?P<time>(?:(?! - ).)*?\b20\d\d\b(?:(?! - ).)*?\d[:_]?\d\d(?:\s?[AaPp]\.?[Mm]\.?)?)"
    r"(?: - (?P<file>.+)|\.\w+)?"
)
# "Oct 10, 2025 905 AM", or "10 October, 2025 2105"
_TIME = re.compile(
    r"(?=\D*(?P<day>\d\d?)\b)[\d ]*(?P<month>\w{3}).*?(?P<year>20\d\d),? "
    r"(?P<hour>\d\d?)[:_]?(?P<minute>\d\d)\s?(?P<half>[ap]?)[.m]*"
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_Attempt = list[tuple[Item, re.Match[str]]]


def read_download(items: list[Item]) -> Layout | None:
    matched, others = sort_by_pattern(items, _NAME)
    if not matched or len(matched) < count_strays(others):
        return None
    if len({match["assignment"] for _, match in matched}) > 1:
        raise UserError("The download mixes several assignments. Grade them one at a time.")
    users: dict[str, dict[str, _Attempt]] = defaultdict(lambda: defaultdict(list))
    for item, match in matched:
        users[match["user"]][match["time"]].append((item, match))
    layout = Layout(Platform.BRIGHTSPACE)
    for user, attempts in users.items():
        *earlier, latest = (attempts[time] for time in sorted(attempts, key=_moment))
        item, match = latest[0]
        concerns = []
        if earlier and not all(map(_moment, attempts)):
            concerns.append("Its attempts' dates cannot be read, so this may not be the last.")
        if any(_kinds_of_work(attempt) - _kinds_of_work(latest) for attempt in earlier):
            concerns.append("An earlier attempt has files that the last one may lack.")
        layout.entries.append(
            Entry(
                student=user,
                name=match["name"],
                time=_time(match["time"]),
                items=_uploads(latest),
                concerns=tuple(concerns),
                former_id=stem_of(item),
            )
        )
        replaced = [item for attempt in earlier for item, _ in attempt]
        layout.leave_out(replaced, "the student made a later attempt")
    layout.leave_out(item for item in others if item.name != "index.html")
    return layout


def _moment(text: str) -> tuple[int, ...]:
    """A key that sorts times. It is empty for one in another language."""
    time = _TIME.fullmatch(text.lower())
    if not time or time["month"] not in _MONTHS:
        return ()
    year, day, hour, minute = map(int, time.group("year", "day", "hour", "minute"))
    if time["half"]:
        hour = hour % 12 + 12 * (time["half"] == "p")
    return year, _MONTHS.index(time["month"]) + 1, day, hour, minute


def _time(text: str) -> datetime | None:
    moment = _moment(text)
    return read_time("{}-{:02}-{:02} {:02}:{:02}".format(*moment)) if moment else None


def _uploads(attempt: _Attempt) -> tuple[Item, ...]:
    return tuple(
        replace(item, name=match["file"] or ("" if isinstance(item, Folder) else item.name))
        for item, match in attempt
    )


def _kinds_of_work(attempt: _Attempt) -> Counter[str]:
    """A student may send a notebook first, and then the module that it needs."""
    try:
        files = [
            each
            for item, _ in attempt
            for each in (item.contents() if isinstance(item, Folder) else [item])
        ]
    except Unreadable:
        return Counter()  # if it is the last attempt, that is reported when the work is read
    return Counter(names.split(each.name)[1] for each in files if could_be_work(each))
