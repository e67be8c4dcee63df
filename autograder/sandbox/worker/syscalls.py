"""The seccomp filter: the system calls that computing needs are listed, and all others fail."""

import errno
import fcntl
import mmap
import os
import socket
import termios
from collections.abc import Iterator
from contextlib import suppress

import seccompy
from seccompy import Action, ArgCmp, CmpOp, Filter

CLONE_THREAD = 0x10000
MAP_GROWSDOWN = 0x100

ALLOWED = """
    read write readv writev pread64 pwrite64 lseek sendfile close close_range dup dup2 dup3
    open openat stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2
    readlink readlinkat getdents64 getcwd chdir fchdir umask ftruncate
    mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2
    brk mmap munmap mremap mprotect madvise msync
    futex set_robust_list rseq membarrier sched_yield sched_getaffinity getcpu exit exit_group
    pipe pipe2 poll ppoll select pselect6 eventfd2 sendto recvfrom getsockname
    epoll_create1 epoll_ctl epoll_wait epoll_pwait
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigtimedwait sigaltstack restart_syscall
    alarm setitimer getitimer pause nanosleep clock_nanosleep kill tgkill
    clock_gettime clock_getres gettimeofday time times getrusage getrlimit getrandom sysinfo uname
    getpid getppid gettid getuid geteuid getgid getegid getgroups
"""
# Landlock does not govern these. They succeed and do nothing, so that shutil.copy still works.
IGNORED = "chmod fchmod fchmodat utimensat flock fsync fdatasync"
# Whatever is not listed fails as "not implemented", which makes the C library try an older call.
# These get a clearer error.
REFUSED = "socket socketpair clone fork vfork execve prlimit64 fcntl"

FCNTL_COMMANDS = (
    *(fcntl.F_DUPFD, fcntl.F_DUPFD_CLOEXEC),
    *(fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_SETFL),
)
IOCTL_COMMANDS = (termios.FIOCLEX, termios.FIONCLEX, termios.FIONBIO)


def available() -> bool:
    with suppress(OSError):  # a container may refuse even the question
        return seccompy.supported()
    return False


class SyscallRules:
    def __init__(self) -> None:
        self._shared = _shared_filter()
        _ = self._shared.program  # compiled now, once for all workers

    def apply(self) -> None:
        _signals_filter(os.getpid()).load()
        self._shared.load()


def _shared_filter() -> Filter:
    """For each call, the first rule that matches decides."""
    rules = Filter(Action.ERRNO | errno.ENOSYS)
    _refuse_loopholes(rules)
    _allow_harmless_uses(rules)
    for number in _numbers(ALLOWED):
        rules.allow(number)
    for number in _numbers(IGNORED):
        rules.errno(number, 0)
    for number in _numbers(REFUSED):
        rules.errno(number, errno.EPERM)
    rules.errno("ioctl", errno.ENOTTY)
    for name in ("listxattr", "llistxattr", "flistxattr"):  # shutil.copy2 accepts this answer
        rules.errno(name, errno.ENOTSUP)
    return rules


def _refuse_loopholes(rules: Filter) -> None:
    # Before Linux 6.2, Landlock lets a file that is opened for reading be truncated.
    for name, flags in (("open", 1), ("openat", 2)):
        for number in _numbers(name):
            for mode in (os.O_RDONLY, os.O_ACCMODE):
                truncating = _bits(flags, mode | os.O_TRUNC, os.O_ACCMODE | os.O_TRUNC)
                rules.errno(number, errno.EACCES, args=[truncating])
    # These kinds of memory do not count towards the limit.
    for flags in (mmap.MAP_SHARED | mmap.MAP_ANONYMOUS, MAP_GROWSDOWN):
        rules.errno("mmap", errno.ENOMEM, args=[_bits(3, flags, flags)])


def _allow_harmless_uses(rules: Filter) -> None:
    rules.allow("clone", args=[_bits(0, CLONE_THREAD, CLONE_THREAD)])  # threads, not processes
    rules.allow("prlimit64", args={0: 0, 2: 0})  # reading its own limits
    # A connected pair, as asyncio makes, cannot be pointed at anything else.
    stream = _bits(1, socket.SOCK_STREAM, 0xF)
    rules.allow("socketpair", args=[ArgCmp(0, CmpOp.EQ, socket.AF_UNIX), stream])
    for command in FCNTL_COMMANDS:
        rules.allow("fcntl", args={1: command})
    for command in IOCTL_COMMANDS:
        rules.allow("ioctl", args={1: command})


def _signals_filter(pid: int) -> Filter:
    rules = Filter(Action.ALLOW)
    for name in ("kill", "tgkill"):
        rules.errno(name, errno.EPERM, args=[ArgCmp(0, CmpOp.NE, pid)])
    return rules


def _bits(argument: int, value: int, mask: int) -> ArgCmp:
    return ArgCmp(argument, CmpOp.MASKED_EQ, value, mask)


def _numbers(names: str) -> Iterator[int]:
    for name in names.split():
        with suppress(ValueError):  # ARM lacks the older calls
            yield seccompy.syscall_nr(name)
