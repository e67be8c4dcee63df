"""Blackboard: one flat folder of `title_username_attempt_time_file`, and a receipt per attempt."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import takewhile

from autograder import limits
from autograder.lms.entry import Entry, read_time
from autograder.lms.layout import Layout, Platform, could_be_work, count_strays, sort_by_pattern
from autograder.lms.tree import File, Item, Unreadable

# The word "attempt" is translated into the course's language.
_NAME = re.compile(r"(?P<owner>.+?)_[^\W\d_]+_(?P<time>\d{4}(?:-\d\d){5})(?:\.txt|_(?P<file>.+))")
_PERSON = re.compile(r"[^:\n]+: *(?P<name>.*) \((?P<username>[^()\n]+)\)")
_RENAMED = re.compile(r"Original filename: *(\S[^\r\n]*)\s+Filename: *([^\r\n]+)")


@dataclass
class _Attempt:
    items: list[Item] = field(default_factory=list)
    uploads: list[tuple[Item, str]] = field(default_factory=list)  # each with its own name
    receipt: str = ""

    def count_work(self) -> int:
        return sum(map(could_be_work, self.items))


def read_download(items: list[Item]) -> Layout | None:
    matched, others = sort_by_pattern(items, _NAME)
    if not matched or len(matched) < count_strays(others):
        return None
    owners: dict[str, dict[str, _Attempt]] = defaultdict(lambda: defaultdict(_Attempt))
    for item, match in matched:
        attempt = owners[match["owner"]][match["time"]]
        attempt.items.append(item)
        if match["file"]:
            attempt.uploads.append((item, match["file"]))
        else:
            attempt.receipt = _text(item)
    layout = Layout(Platform.BLACKBOARD)
    title = _title({owner: attempts[max(attempts)] for owner, attempts in owners.items()})
    for owner, attempts in owners.items():
        *earlier, latest = (attempts[time] for time in sorted(attempts))
        entry = _entry(owner.removeprefix(title), latest, earlier)
        time = read_time("{}-{}-{} {}:{}:{}".format(*max(attempts).split("-")))
        layout.entries.append(replace(entry, time=time))
        replaced = [item for attempt in earlier for item in attempt.items]
        layout.leave_out(replaced, "the student made a later attempt")
    layout.leave_out(others)
    return layout


def _title(latest: dict[str, _Attempt]) -> str:
    """The assignment's title with its closing "_". It and the usernames may hold more of them."""
    titles = [
        owner.removesuffix(person["username"])
        for owner, attempt in latest.items()
        if (person := _PERSON.match(attempt.receipt))
    ]
    words = zip(*(text.split("_")[:-1] for text in (*titles, *latest)), strict=False)
    return "".join(f"{same[0]}_" for same in takewhile(lambda each: len(set(each)) == 1, words))


def _entry(student: str, latest: _Attempt, earlier: list[_Attempt]) -> Entry:
    person = _PERSON.match(latest.receipt)
    originals = {stored: original for original, stored in _RENAMED.findall(latest.receipt)}
    uploads = [replace(item, name=originals.get(item.name, name)) for item, name in latest.uploads]
    shrank = any(attempt.count_work() > latest.count_work() for attempt in earlier)
    return Entry(
        student=student,
        name=person["name"] if person else "",
        # Text typed into Blackboard arrives in the receipt.
        items=tuple(uploads) or (replace(latest.items[0], name="receipt.txt"),),
        concerns=("An earlier attempt has more files than the last.",) if shrank else (),
    )


def _text(receipt: Item) -> str:
    try:
        if isinstance(receipt, File) and receipt.size <= limits.MB:
            return receipt.read().decode("utf-8-sig", errors="replace")
    except Unreadable:
        pass  # the file names say enough
    return ""
