"""Something that the instructor must be told, in the terminal and in the class report."""

from collections.abc import Sequence
from typing import NamedTuple


class Notice(NamedTuple):
    heading: str
    subjects: Sequence[str]  # with none, the notice is not shown
    in_terminal: int | None = 3  # how many to name there; None for all

    def text(self) -> str:
        shown = self.subjects[: self.in_terminal]
        more = len(self.subjects) - len(shown)
        return f"{self.heading}: {'; '.join(shown)}{f'; and {more} more' if more else ''}"
