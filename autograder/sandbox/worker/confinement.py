"""Everything that is taken from a worker between the fork and the first line of student code."""

import os
import resource
from contextlib import suppress
from pathlib import Path

import psutil

from . import filesystem, privileges, syscalls
from .protocol import Fork, Setup

# Libraries reserve far more address space than they ever touch.
ADDRESS_SPACE_PER_BYTE = 4
PROCESSES = 256  # of the other user, threads included


class Confinement:
    """Built once in the fork server; applied in each worker."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._held = psutil.Process().memory_info()  # a framework alone can pass the limits
        self._files = self._filter = None
        if setup.confine and filesystem.available():
            self._files = filesystem.FileRules(setup.readable, setup.hidden, Path.cwd())
        if setup.confine and syscalls.available():
            self._filter = syscalls.SyscallRules()

    @property
    def allows_processes(self) -> bool:
        return self._filter is None

    def prepare(self, hidden: tuple[str, ...]) -> None:
        if self._files:
            self._files.prepare(hidden)

    def apply(self, request: Fork, server: int, keep: tuple[int, int]) -> None:
        scratch = Path(request.scratch)
        with suppress(OSError):  # if memory runs out, the kernel should take us, not the grader
            Path("/proc/self/oom_score_adj").write_bytes(b"1000")
        if self._setup.user is not None:
            privileges.become(self._setup.user, scratch)
        if self._setup.confine:
            # Without seccomp, the capability could be spent on calls that Landlock does not see.
            privileges.drop_capabilities(keep_file_access=bool(self._files and self._filter))
        privileges.die_with(server)  # only now: a change of user would cancel it
        if self._files:
            self._files.apply(request.hidden, scratch)
        _close_descriptors(keep)
        self._limit_resources()
        if self._filter:
            self._filter.apply()

    def _limit_resources(self) -> None:
        limits = {
            resource.RLIMIT_DATA: self._held.data + self._setup.memory_bytes,
            resource.RLIMIT_AS: self._held.vms + self._setup.memory_bytes * ADDRESS_SPACE_PER_BYTE,
            resource.RLIMIT_FSIZE: self._setup.file_bytes,
            resource.RLIMIT_NOFILE: self._setup.open_files,
            resource.RLIMIT_CORE: 0,
        }
        if self._setup.user is not None:
            limits[resource.RLIMIT_NPROC] = PROCESSES
        for kind, limit in limits.items():
            _, ceiling = resource.getrlimit(kind)
            lowest = limit if ceiling == resource.RLIM_INFINITY else min(limit, ceiling)
            resource.setrlimit(kind, (lowest, lowest))


def _close_descriptors(keep: tuple[int, int]) -> None:
    low, high = sorted(keep)
    os.closerange(3, low)
    os.closerange(low + 1, high)
    os.closerange(high + 1, 1024)  # the server itself holds only a handful
