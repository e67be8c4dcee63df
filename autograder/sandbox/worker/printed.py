"""Keeps the start of what student code prints."""

import io
import sys
from typing import Any


class Printed(io.BufferedIOBase):
    """Stands behind sys.stdout and sys.stderr."""

    name = "<stdout>"

    def __init__(self, characters: int) -> None:
        self._characters = characters
        self._kept = b""
        self._stream = io.TextIOWrapper(
            self, encoding="utf-8", errors="replace", newline="\n", write_through=True
        )

    def start(self) -> None:
        """Forget earlier output, and undo any redirection left by earlier code."""
        self._kept = b""
        sys.stdout = sys.stderr = self._stream

    def text(self) -> str:
        return self._kept.decode(errors="replace")[: self._characters]

    def write(self, data: Any) -> int:
        room = 4 * self._characters - len(self._kept)  # UTF-8 takes up to four bytes
        if room > 0:
            self._kept += data[:room]
        return len(data)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1  # leads nowhere, but some libraries insist on having one

    def close(self) -> None:
        """Stay open for the next case."""
