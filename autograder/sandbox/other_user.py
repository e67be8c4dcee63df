"""What root does so that an unprivileged user can run a submission, with or without Landlock."""

import os
import stat
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from autograder.errors import UserError

# Ids that no account has: systemd keeps this range for users that come and go.
SPARE_USERS = range(61184, 65520)


def spare_user() -> int:
    if os.geteuid() != 0:
        raise UserError("Only root can run submissions as another user.")
    return SPARE_USERS[os.getpid() % len(SPARE_USERS)]


def close_to_others(paths: Iterable[str], undo: ExitStack) -> None:
    """Without Landlock, file permissions are all that stands in the other user's way."""
    from autograder.sandbox.worker import filesystem  # its bindings are installed on Linux only

    if filesystem.available():
        return
    for path in filter(Path.exists, map(Path, paths)):
        mode = stat.S_IMODE(path.stat().st_mode)
        if mode & stat.S_IRWXO:
            try:
                path.chmod(mode & ~stat.S_IRWXO)
            except OSError as error:
                raise UserError(f"Cannot hide {path} from submissions: {error.strerror}.") from None
            undo.callback(_restore, path, mode)


def _restore(path: Path, mode: int) -> None:
    with suppress(FileNotFoundError):
        path.chmod(mode)
