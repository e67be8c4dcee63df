"""What an output folder is graded with. Its seed is drawn once, and its key is built once."""

import secrets
from collections.abc import Collection, Sequence
from pathlib import Path

from autograder.assignment.declaration import Assignment
from autograder.batch import fingerprints
from autograder.batch.folder import OutputFolder, Stored
from autograder.errors import UserError
from autograder.key.build import build_key
from autograder.key.key import Key

SETTINGS = "settings.json"


class FolderSettings(Stored, frozen=True, kw_only=True):
    assignment: str
    seed: str
    problems: tuple[str, ...]
    key: str  # its name in the archive
    key_sources: str  # a digest of all that the key was built from


def key_for_run(
    folder: OutputFolder,
    assignment: Assignment,
    seed: str | None,
    only: Sequence[str],
    ignore: Collection[Path],
) -> tuple[Key, FolderSettings]:
    """The key for this run, and the settings to store once the run is sure to start."""
    if seed is None:
        advice = "It holds the seed. Restore it, or give --seed to grade everyone again."
        before = folder.load_whole(SETTINGS, FolderSettings, advice)
    else:
        before = folder.load(SETTINGS, FolderSettings)
    if before:
        _refuse_to_lose_grades(folder.path, before, assignment, only)
    if seed is None:
        seed = before.seed if before else secrets.token_hex(16)
    sources = fingerprints.digest(
        fingerprints.of_installation(), fingerprints.of_assignment(assignment.folder, ignore), seed
    )
    kept = folder.retrieve(before.key) if before and before.key_sources == sources else None
    data = kept or build_key(assignment, seed).to_bytes()
    key = Key.from_bytes(data)
    problems = tuple(problem.name for problem in key.select(only))
    return key, FolderSettings(
        assignment=assignment.name,
        seed=seed,
        problems=problems,
        key=folder.archive(data),
        key_sources=sources,
    )


def _refuse_to_lose_grades(
    out: Path, before: FolderSettings, assignment: Assignment, only: Sequence[str]
) -> None:
    if before.assignment != assignment.name:
        raise UserError(
            f"{out} holds the grades for {before.assignment!r}, not {assignment.name!r}. "
            "Give another --out."
        )
    left_out = set(assignment.problem_names) - set(only) if only else set()
    if lost := [name for name in before.problems if name in left_out]:
        raise UserError(
            f"{out} holds scores for {', '.join(lost)}, which --only would discard. "
            "Give another --out, or leave out --only."
        )
