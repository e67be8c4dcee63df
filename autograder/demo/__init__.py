"""A sample class for the `engine` assignment, made and graded on the spot."""

from pathlib import Path

from autograder.assignment.lookup import bundled_assignments, find_assignment
from autograder.batch.folder import OutputFolder
from autograder.batch.keys import SETTINGS, FolderSettings
from autograder.batch.run import Request, grade_class
from autograder.batch.totals import Summary
from autograder.demo.submissions import sample_class
from autograder.errors import UserError
from autograder.report.text import shell_word
from autograder.sandbox import Isolation

SEED = "the demo's seed"
SUBMISSIONS = "submissions"


def grade_demo(out: Path) -> Summary:
    folder = OutputFolder(out)
    with folder.claimed():
        settings = folder.load(SETTINGS, FolderSettings)
        if settings and settings.seed != SEED:
            raise UserError(f"{out} holds a real class's grades. Give another --out.")
        _write_submissions(folder)
    request = Request(
        assignment=find_assignment(bundled_assignments()["engine"]),
        submissions=out / SUBMISSIONS,
        out=out,
        isolation=Isolation.UNCONFINED,
        seed=SEED,
    )
    return grade_class(request)


def _write_submissions(folder: OutputFolder) -> None:
    """The demo runs unconfined, so it grades no code but its own."""
    files, submissions = sample_class(), folder.path / SUBMISSIONS
    for path in submissions.glob("*"):
        if path.name != ".DS_Store" and (
            path.is_dir() or path.read_bytes() != files.get(path.name)
        ):
            raise UserError(
                f"{path} is not as the demo made it. To grade it, run: "
                f"autograder grade engine {shell_word(submissions)} --out {shell_word(folder.path)}"
            )
    for name, data in files.items():
        folder.write(f"{SUBMISSIONS}/{name}", data)
