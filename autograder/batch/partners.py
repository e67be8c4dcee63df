"""Canvas names a group's work by one member. The others are given that member's score."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from autograder.batch.folder import OutputFolder, Stored
from autograder.errors import UserError
from autograder.lms import Download, Platform
from autograder.lms.platforms import canvas
from autograder.report.notice import Notice
from autograder.result import Result

GROUPS = "groups.json"
GroupsFile = Path | Literal["none"]


class Groups(Stored, frozen=True, kw_only=True):
    members: dict[str, dict[str, str]]  # for each group, its students' names by id
    partners: dict[str, dict[str, str]]  # for each submitter, those who share the score
    undecided: tuple[str, ...]  # groups with several submissions, and a member with none

    def notices(self) -> Iterator[Notice]:
        given = [
            f"{name or partner} ({partner}, from {submitter})"
            for submitter, partners in self.partners.items()
            for partner, name in partners.items()
        ]
        yield Notice("Given their group's score", given)
        yield Notice("Several members submitted, so the others have no score", self.undecided)


def groups_for_run(folder: OutputFolder, download: Download, path: GroupsFile | None) -> Groups:
    """Without a file, the groups stay as they were in the folder's last run."""
    members = _read_members(path, download) if path else stored_groups(folder).members
    present = {entry.student for entry in download.entries}
    # Work that the instructor added under a student's id has no name, and is theirs alone.
    uploaded = {entry.student for entry in download.entries if entry.name}
    partners, undecided = {}, []
    for group, names in members.items():
        others = {student: name for student, name in names.items() if student not in present}
        submitters = list(names.keys() & uploaded or names.keys() & present)
        if others and len(submitters) == 1:
            partners[submitters[0]] = others
        elif others and submitters:
            undecided.append(group)
    return Groups(members=members, partners=partners, undecided=tuple(undecided))


def with_partners(folder: OutputFolder, results: Iterable[Result]) -> Iterator[Result]:
    """Each result, followed by a copy for each of the student's partners."""
    partners = stored_groups(folder).partners
    for result in results:
        yield result
        for partner, name in partners.get(result.student, {}).items():
            yield replace(result, student=partner, name=name)


def stored_groups(folder: OutputFolder) -> Groups:
    stored = folder.load_whole(GROUPS, Groups, "Run `grade` with --groups again.")
    return stored or Groups(members={}, partners={}, undecided=())


def _read_members(path: GroupsFile, download: Download) -> dict[str, dict[str, str]]:
    if path == "none":
        return {}
    if download.platform is not Platform.CANVAS:
        raise UserError("--groups is for a download from Canvas. Leave it out.")
    members = canvas.read_groups(path.read_bytes())
    if not any(entry.student in names for entry in download.entries for names in members.values()):
        raise UserError(f"no member of a group in {path} has a submission. Is it this course's?")
    return members
