"""A small assignment that works as it is, for an instructor to edit."""

import json
from pathlib import Path

from autograder.errors import UserError

TEMPLATE = Path(__file__).with_name("template")
FILES = ("assignment.py", "master.ipynb")


def write_example(folder: Path) -> None:
    """Other files may be in the folder already, such as the homework to adopt."""
    for name in FILES:
        if (folder / name).exists():
            raise UserError(f"{folder / name} exists already, so nothing was written.")
    title = json.dumps(folder.resolve().name, ensure_ascii=False)  # as a string in Python's syntax
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in FILES:
            text = (TEMPLATE / name).read_text(encoding="utf-8")
            with (folder / name).open("x", encoding="utf-8") as file:
                file.write(text.replace('"homework"', title))
    except OSError as error:
        raise UserError(f"cannot write to {folder}: {error.strerror}.") from error
