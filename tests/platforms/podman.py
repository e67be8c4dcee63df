"""Grades in a real Podman container, with and without Landlock. Run it as root, on Linux:

    python tests/platforms/podman.py

It needs podman and runc, but no registry: the base image is a copy of this Python and its
libraries. Podman keeps all that it makes in a temporary folder.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
from pathlib import Path

BASE = "localhost/gradcheck-base"
NOBODY = 65534
NOT_NEEDED = re.compile(
    r"__pycache__|tests?$|config-|_*(editable|gradcheck|playwright|mypy|ruff|debugpy)"
)

# These settings let Podman run inside another container, or in a small virtual machine.
SETTINGS = """
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
netns = "none"
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
"""
STORAGE = '[storage]\ndriver = "overlay"\ngraphroot = "{0}/images"\nrunroot = "{0}/run"\n'

# The command, as on a Mac. Only this process is told so; the container finds out for itself.
AS_ON_A_MAC = """
import sys, autograder.cli, autograder.sandbox as sandbox
def refuse(): raise sandbox.CannotConfine("this system is not Linux")
sandbox.choose_isolation = refuse
sys.exit(autograder.cli.main())
"""
# Every process below this one inherits the filter, the container's too.
WITHOUT_LANDLOCK = """
import errno, seccompy
rules = seccompy.Filter()
rules.errno("landlock_create_ruleset", errno.ENOSYS)
rules.load()
"""

ASSIGNMENT = """
import os, socket
if "GRADCHECK_HOST_COMMAND" in os.environ:  # what even the grader may do in the container
    assert __file__.startswith("/host/") and not os.access(__file__, os.W_OK)
    assert not os.access(os.path.dirname(__file__) + "/../class, 1/ann.py", os.W_OK)
    assert [name for _, name in socket.if_nameindex()] == ["lo"]

square = Function("square", call="square(x) -> y", inputs={"x": number()})
assignment = Assignment("squares", [square], solution="master.py")
"""
RIGHT = "def square(x):\n    return x * x\n"
# Right only if every attempt is refused.
PRYING = """
import os, socket, sysconfig

def square(x):
    libraries = sysconfig.get_path("purelib")
    attempts = [socket.socket, os.fork, lambda: os.listdir("/opt/gradcheck")]
    attempts += [lambda p=p: open(p) for p in [*{secrets!r}, libraries + "/reference/__init__.py"]]
    attempts += [lambda p=p: open(p + "/note", "w") for p in ["/tmp", "/var/tmp", "/dev/shm", "/"]]
    for attempt in attempts:
        try:
            attempt()
        except OSError:
            continue
        return 0 * x
    if os.access("/proc/1/cmdline", os.R_OK) and os.getuid():
        assert "squares" not in open("/proc/1/cmdline").read()
    return x * x
"""


def make_base_image():
    """What the `python` image has: a shell, and Python in /usr/local."""
    version = "python{}.{}".format(*sys.version_info)
    library = Path(sysconfig.get_path("stdlib"))
    programs = {f"bin/{name}": shutil.which(name) for name in ("sh", "chmod", "mkdir")}
    programs["usr/local/bin/python"] = os.path.realpath(sys.executable)
    linked = [*programs.values(), *library.glob("lib-dynload/*.so")]
    linked += Path(sysconfig.get_path("purelib")).glob("numpy/_core/*.so")
    listing = subprocess.run(["ldd", *linked], capture_output=True, text=True).stdout
    for path in set(re.findall(r"(/\S+) \(0x", listing)):
        programs[path[1:] if "ld-linux" in path else f"usr/lib/{Path(path).name}"] = path
    for name in ("libpthread.so.0", "libdl.so.2", "librt.so.1", "libutil.so.1"):  # for wheels
        programs[f"usr/lib/{name}"] = Path(programs["usr/lib/libc.so.6"]).with_name(name)

    def if_needed(entry):
        return None if NOT_NEEDED.match(Path(entry.name).name) else entry

    settings = ["--change=ENV PATH=/usr/local/bin:/bin", "--change=ENV PIP_NO_INDEX=1"]
    command = ["podman", "import", "--quiet", *settings, "-", BASE]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE) as podman,
        tarfile.open(fileobj=podman.stdin, mode="w|", dereference=True) as tar,
    ):
        for name in ("tmp", "var/tmp"):
            folder = tarfile.TarInfo(name)
            folder.type, folder.mode = tarfile.DIRTYPE, 0o1777
            tar.addfile(folder)
        for name, path in programs.items():
            tar.add(path, name)
        for path in library.iterdir():
            if path.name not in ("site-packages", "EXTERNALLY-MANAGED"):
                tar.add(path, f"usr/local/lib/{version}/{path.name}", filter=if_needed)
        packages = f"usr/local/lib/{version}/site-packages"
        tar.add(sysconfig.get_path("purelib"), packages, filter=if_needed)
    assert podman.returncode == 0


def autograder(*arguments, prelude="", status=0):
    command = [sys.executable, "-c", prelude + AS_ON_A_MAC, *arguments]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    print("$ autograder", *arguments, f"\n{done.stdout}", flush=True)
    assert done.returncode == status
    assert "/host" not in done.stdout
    return done.stdout


def grade(out, isolation, prelude=""):
    secrets = ["squares/master.py", "class, 1/ann.py", f"{out}/.private-grading/settings.json"]
    secrets = [f"/host{Path(name).resolve()}" for name in secrets]
    Path("class, 1/bob.py").write_text(PRYING.format(secrets=secrets))
    Path(out).mkdir()
    os.chown(out, NOBODY, NOBODY)
    printed = autograder("grade", "squares", "class, 1", "--out", out, prelude=prelude)
    assert f"Grades: {out}/grades.csv" in printed
    for student in ("ann", "bob"):
        result = json.loads(Path(out, "results", f"{student}.json").read_text())
        assert (result["score"], result["confinement"]) == (result["max_score"], isolation), result
    assert {path.stat().st_uid for path in Path(out).rglob("*")} == {NOBODY}
    files = [path for path in Path(out).rglob("*.*") if path.is_file() and "bob" not in path.name]
    assert not [path for path in files if b"/host" in path.read_bytes()]


def try_the_commands():
    for folder in ("squares", "class, 1"):
        Path(folder).mkdir()
    Path("squares/assignment.py").write_text(ASSIGNMENT)
    Path("squares/master.py").write_text(RIGHT)
    Path("class, 1/ann.py").write_text(RIGHT)

    grade("first", "landlock+seccomp")
    grade("second", "other-user+seccomp", WITHOUT_LANDLOCK)
    command = ("grade", "squares", "class, 1", "--out", "second", "--groups", "none")
    again = autograder(*command, prelude=WITHOUT_LANDLOCK)
    assert "2 unchanged" in again and "Building" not in again
    assert "are the same" in autograder("replay", "second", "ann", prelude=WITHOUT_LANDLOCK)
    autograder("check", "gates", "class, 1/ann.py", prelude=WITHOUT_LANDLOCK, status=1)
    Path("class, 1/cy.py").write_text("from ann import square")
    autograder("check", "squares", "class, 1/cy.py")
    assert "Cannot open absent " in autograder("grade", "squares", "absent", "--out=no", status=2)
    assert not Path("no").exists()


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("containers.conf").write_text(SETTINGS)
        Path("storage.conf").write_text(STORAGE.format(folder))
        os.environ["CONTAINERS_CONF"] = f"{folder}/containers.conf"
        os.environ["CONTAINERS_STORAGE_CONF"] = f"{folder}/storage.conf"
        os.environ["GRADCHECK_BASE_IMAGE"] = BASE
        subprocess.run(["podman", "info"], stdout=subprocess.DEVNULL, check=True)
        make_base_image()
        try_the_commands()
    print("All is well in Podman.")


if __name__ == "__main__":
    main()
