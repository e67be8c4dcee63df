"""Gradescope: a `submission_id` folder for each submission, and a YAML file that says whose."""

import re
from collections import Counter
from dataclasses import replace

import msgspec
import yaml

from autograder.lms.entry import Entry, read_time
from autograder.lms.layout import Layout, Platform
from autograder.lms.tree import File, Item, Unreadable

_METADATA = "submission_metadata.yml"
# The base loader keeps every value as text, so the student id 0123 does not become a number.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
# Old test output is nearly all of the file, and YAML needs dozens of times its size in memory.
_OLD_RESULTS = re.compile(rb"^  :(?:results|history):.*?(?=^  :|^\w|\Z)", re.MULTILINE | re.DOTALL)


class _Submitter(msgspec.Struct, frozen=True, rename=":{}".format):
    name: str = ""
    sid: str = ""
    email: str = ""


class _Record(msgspec.Struct, frozen=True, rename=":{}".format):
    submitters: tuple[_Submitter, ...] = ()
    created_at: str = ""


def read_download(items: list[Item]) -> Layout | None:
    metadata = next((item for item in items if item.name == _METADATA), None)
    if not isinstance(metadata, File):
        return None
    records = _read_records(metadata)
    folders = {item.name: item for item in items if item is not metadata}
    latest = {
        submitter: folder
        for folder in sorted(records, key=lambda folder: records[folder].created_at)
        for submitter in records[folder].submitters
    }
    layout = Layout(Platform.GRADESCOPE, _entries(latest, folders, records))
    graded = set(latest.values())
    for name, item in folders.items():
        if name not in graded:
            known = name in records and records[name].submitters
            reason = "the student submitted again" if known else f"{_METADATA} names no student"
            layout.leave_out([item], reason)
    return layout


def _read_records(metadata: File) -> dict[str, _Record]:
    text = _OLD_RESULTS.sub(b"", metadata.read())
    try:
        return msgspec.convert(yaml.load(text, _LOADER), dict[str, _Record])
    except (yaml.YAMLError, msgspec.ValidationError) as error:
        raise Unreadable(f"has a damaged {_METADATA}") from error


def _entries(
    latest: dict[_Submitter, str], folders: dict[str, Item], records: dict[str, _Record]
) -> list[Entry]:
    """One entry for each student, so each member of a group is given the group's work."""
    ids = {person: _id(person) or folder for person, folder in latest.items()}
    uses = Counter(ids.values())
    entries = []
    for person, folder in latest.items():
        entry = Entry(
            student=ids[person],
            name=person.name,
            time=read_time(records[folder].created_at),
            items=(replace(folders[folder], name=""),) if folder in folders else (),
        )
        if uses[entry.student] > 1:
            concern = f"Another student has the same id, {entry.student}."
            student = f"{entry.student} {person.email or person.name} {folder}"
            entry = replace(entry, student=student, concerns=(concern,))
        entries.append(entry)
    return entries


def _id(person: _Submitter) -> str:
    return next((text for text in (person.sid, person.email) if text not in ("", "null", "~")), "")
