"""One student's work, as plain data that can travel to another machine."""

from msgspec import Struct


class Submission(Struct, frozen=True, kw_only=True):
    student: str  # unique in the class, and safe as a file name
    files: dict[str, bytes]  # by relative POSIX path
    name: str = ""  # for people to read, where the platform gives one
    late: bool = False
    concerns: tuple[str, ...] = ()  # reasons for a person to look
    unreadable: str | None = None  # why there is nothing to grade
