"""Feedback pages in the zip that Moodle's "Upload multiple feedback files" takes."""

import re
import zipfile
from collections.abc import Iterable
from typing import IO


def write_moodle_feedback(file: IO[bytes], pages: Iterable[tuple[str, str, bytes]]) -> None:
    """Write a page for each (participant id, name, page). The same pages give the same bytes."""
    with zipfile.ZipFile(file, "w") as archive:
        for student, name, page in pages:
            member = zipfile.ZipInfo(f"{_folder(student, name)}/feedback.html")
            member.create_system = 3  # Unix, wherever it was written
            member.external_attr = 0o644 << 16
            archive.writestr(member, page, zipfile.ZIP_DEFLATED)


def _folder(student: str, name: str) -> str:
    # Moodle splits at underscores and reads the id from the second part; it ignores the name.
    # Releases before 4.1 write the closing underscore, and later ones accept it.
    label = re.sub(r'[_<>:"/\\|?*\x00-\x1f]', " ", name).strip(" .") or "Participant"
    return f"{label}_{student}_assignsubmission_file_"
