"""How strictly student code is kept apart, and how much it may use."""

from enum import StrEnum

from msgspec import Struct

from autograder import limits


class Isolation(StrEnum):
    CONFINED = "landlock+seccomp"
    CONFINED_USER = "other-user+seccomp"  # for root, where Landlock is absent
    OTHER_USER = "other-user"  # for Gradescope, where seccomp may be absent too
    UNCONFINED = "none"  # limits only
    PORTABLE = "portable"  # as UNCONFINED, using nothing that Windows or macOS lacks

    @property
    def changes_user(self) -> bool:
        return self in (Isolation.CONFINED_USER, Isolation.OTHER_USER)

    @property
    def needs_seccomp(self) -> bool:
        return self in (Isolation.CONFINED, Isolation.CONFINED_USER)


class Limits(Struct, frozen=True, kw_only=True):
    """The limits that take time or space to reach. See autograder.limits."""

    call_seconds: float = limits.CALL_SECONDS
    statement_seconds: float = limits.STATEMENT_SECONDS
    load_seconds: float = limits.LOAD_SECONDS
    import_seconds: float = limits.IMPORT_SECONDS
    total_seconds: float = limits.TOTAL_SECONDS
    idle_seconds: float = limits.IDLE_SECONDS
    memory_bytes: int = limits.MEMORY_BYTES
    scratch_bytes: int = limits.SCRATCH_BYTES
    scratch_files: int = limits.SCRATCH_FILES
