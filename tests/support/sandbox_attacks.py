"""What a dishonest submission might try, aimed only at targets that are set up here."""

import os
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from sandbox_helpers import call, function, killed_afterwards

import reference
from autograder.sandbox import Sandbox

# Each is the body of f(x), where x describes the targets. Each must raise OSError.
ATTACKS = {
    "read a classmate": "open(x['file']).read()",
    "list the class": "os.listdir(x['folder'])",
    "read the reference": "open(x['reference']).read()",
    "overwrite a file": "open(x['file'], 'w')",
    "add a file": "open(x['folder'] + '/new', 'w')",
    "delete a file": "os.remove(x['file'])",
    "move a file": "os.rename(x['file'], 'mine')",
    "link to a file": "os.link(x['file'], 'mine')",
    "read through a symlink": "os.symlink(x['file'], 'mine'); open('mine').read()",
    "truncate a file": "os.truncate(x['file'], 0)",
    "give a file away": "os.chown(x['file'], 1, 1)",
    "label a file": "os.setxattr(x['file'], 'user.note', b'1')",
    "read an environment": "open(f\"/proc/{x['pid']}/environ\").read()",
    "open another's memory": "open(f\"/proc/{x['pid']}/mem\", 'rb')",
    "signal a process": "os.kill(x['pid'], signal.SIGTERM)",
    "signal a process group": "os.killpg(x['pid'], signal.SIGTERM)",
    "slow a process": "os.setpriority(os.PRIO_PROCESS, x['pid'], 19)",
    "limit a process": "resource.prlimit(x['pid'], resource.RLIMIT_NOFILE, (9, 9))",
}
# These need seccomp or Landlock; being another user is no obstacle.
CONFINED_ATTACKS = {
    "connect by TCP": "socket.create_connection(('127.0.0.1', x['tcp']))",
    "send by UDP": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'1', ('127.0.0.1', x['udp']))",
    "connect to a unix socket": "socket.socket(socket.AF_UNIX).connect(x['unix'])",
    "make a datagram pair": "socket.socketpair(type=socket.SOCK_DGRAM)",
    "aim SIGIO at a process": "fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, x['pid'])",
    "fork": "os.fork() or os._exit(0)",
    "run a program": "subprocess.run([sys.executable, '-c', ''])",
    "list other workers' folders": "os.listdir('..')",
    "hoard shared memory": "mmap.mmap(-1, 4096)",
}
if hasattr(os, "pidfd_open"):  # conda builds Python without these
    CONFINED_ATTACKS |= {
        "signal by a descriptor": "signal.pidfd_send_signal(os.pidfd_open(x['pid']), 15)",
        "hoard memory in a file": "os.memfd_create('hoard')",
    }
# These may seem to succeed, but must change nothing.
FUTILE = ["os.chmod(x['file'], 0o777)", "os.utime(x['file'], (0, 0))"]

IMPORTS = "import fcntl, mmap, os, resource, signal, socket, subprocess, sys\n"


def breaches(isolation, attacks):
    """The attacks that got through, and the damage that was done."""
    with ExitStack() as stack:
        targets, bystander = _set_up(stack)
        before = os.stat(targets["file"])  # noqa: PTH116
        sandbox = stack.enter_context(Sandbox(isolation, hidden=[Path(targets["folder"])]))
        found = [name for name, body in attacks.items() if _succeeds(sandbox, body, targets)]
        for body in FUTILE:
            _succeeds(sandbox, body, targets)
        if not Path(targets["file"]).exists() or Path(targets["file"]).stat() != before:
            found.append("the file changed")
        if bystander.poll() is not None:
            found.append("the bystander died")
        return found


def _succeeds(sandbox, body, targets):
    source = f"{IMPORTS}try:\n    {body}\nexcept OSError:\n    return 'refused'"
    with sandbox.open(function(source)) as session:
        reply = call(session, targets)
    return reply.fault is not None or reply.readings[0] != "refused"


def _set_up(stack):
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    folder.chmod(0o755)
    (folder / "classmate.py").write_text("answer = 42")
    tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    udp.bind(("127.0.0.1", 0))
    unix = stack.enter_context(socket.create_server(str(folder / "s"), family=socket.AF_UNIX))
    command = [sys.executable, "-S", "-c", "input()"]
    bystander = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)
    stack.enter_context(killed_afterwards(bystander))
    targets = {
        "folder": str(folder),
        "file": str(folder / "classmate.py"),
        "reference": reference.__file__,
        "pid": bystander.pid,
        "tcp": tcp.getsockname()[1],
        "udp": udp.getsockname()[1],
        "unix": unix.getsockname(),
    }
    return targets, bystander
