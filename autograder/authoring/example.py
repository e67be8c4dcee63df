"""A small assignment that works as it is, for an instructor to edit."""

from pathlib import Path

from autograder.errors import UserError

TEMPLATE = Path(__file__).with_name("template")
FILES = ("assignment.py", "master.ipynb")


def write_example(folder: Path) -> None:
    """Other files may be in the folder already, such as the homework to adopt."""
    for name in FILES:
        if (folder / name).exists():
            raise UserError(f"{folder / name} exists already, so nothing was written.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in FILES:
            with (folder / name).open("xb") as file:
                file.write((TEMPLATE / name).read_bytes())
    except OSError as error:
        raise UserError(f"cannot write to {folder}: {error.strerror}.") from error
