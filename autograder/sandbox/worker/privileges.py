"""The few Linux process controls that the standard library lacks."""

import ctypes
import os
import signal
from pathlib import Path

# From linux/prctl.h and linux/capability.h.
PR_SET_PDEATHSIG = 1
PR_SET_KEEPCAPS = 8
PR_SET_CHILD_SUBREAPER = 36
PR_SET_NO_NEW_PRIVS = 38
CAPABILITY_VERSION_3 = 0x20080522
READ_ANY_FILE = 1 << 2  # CAP_DAC_READ_SEARCH
OVERRIDE_PERMISSIONS = 1 << 1  # CAP_DAC_OVERRIDE, which Docker grants in its place

_libc = ctypes.CDLL(None, use_errno=True)
_prctl, _capget, _capset = _libc.prctl, _libc.capget, _libc.capset
_prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]
_Header = ctypes.c_uint32 * 2  # version, process
_Sets = ctypes.c_uint32 * 6  # effective, permitted, inheritable: low halves, then high


def adopt_orphans() -> None:
    _check(_prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))


def die_with(parent: int) -> None:
    _check(_prctl(PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0))
    if os.getppid() != parent:  # it died a moment too early
        os._exit(1)


def become(user: int, scratch: Path) -> None:
    """Turn from root into a user with no groups, who owns only the scratch folder."""
    for path in (scratch, *scratch.rglob("*")):
        os.chown(path, user, user)
    _check(_prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0))  # until drop_capabilities chooses among them
    os.setgroups([])
    os.setresgid(user, user, user)
    os.setresuid(user, user, user)


def drop_capabilities(*, keep_file_access: bool) -> None:
    """Give up root's powers for good.

    Python may lie in somebody's private home. Where Landlock decides which files are in reach,
    passing over their permissions is harmless and keeps the libraries importable.
    """
    header, held = _Header(CAPABILITY_VERSION_3, 0), _Sets()
    _check(_capget(header, held))
    permitted = held[1] if keep_file_access else 0
    kept = permitted & READ_ANY_FILE or permitted & OVERRIDE_PERMISSIONS
    _check(_capset(header, _Sets(kept, kept)))
    _check(_prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))


def _check(result: int) -> None:
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
