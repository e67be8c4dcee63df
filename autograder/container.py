"""Runs a command again in a Linux container, for systems that cannot confine submissions.

A `HostCommand` tells the container the arguments, and where the paths among them are mounted.
"""

import csv
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import distributions
from pathlib import Path, PurePath, PurePosixPath
from typing import NamedTuple

from autograder.errors import UserError

ENGINES = ("podman", "docker")
BASE_IMAGE = "GRADCHECK_BASE_IMAGE"  # names of environment variables
HOST_COMMAND = "GRADCHECK_HOST_COMMAND"
# Only root may enter it. The mounts' own permissions would not do: we cannot change those that
# are read-only, and a Mac's or Windows's shared folders are open to every user of a container.
HOST = PurePosixPath("/host")
# Homework often imports these. The image has those that the user has.
COURSE_LIBRARIES = ("matplotlib", "pandas", "pillow", "scikit-learn", "scipy", "seaborn", "sympy")
ENGINE_FAILED = (125, 126, 127)

RECIPE = """\
FROM {base}
USER 0
COPY {wheel} /opt/gradcheck/
RUN cd /opt/gradcheck \\
 && PIP_ROOT_USER_ACTION=ignore python -m pip install --no-cache-dir {wheel} {libraries} \\
 && python -c "import os; from autograder.sandbox.installation import our_paths; \\
[os.chmod(path, 0o700) for path in our_paths() if os.path.exists(path)]" \\
 && chmod 700 . && chmod 711 /tmp && mkdir -m 700 {host}
ENTRYPOINT ["python", "-P", "-X", "utf8", "-m", "autograder"]
"""

# What root needs in order to run submissions as another user, and to give the output back.
CAPABILITIES = ("CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SETGID", "SETUID")
RESTRICTIONS = (
    *("--network=none", "--ipc=none", "--read-only", "--security-opt=no-new-privileges"),
    *("--cap-drop=ALL", *(f"--cap-add={name}" for name in CAPABILITIES)),
    "--tmpfs=/tmp:mode=711",  # so one submission can leave nothing for the next
    "--security-opt=label=disable",  # or SELinux would need the user's files to be relabelled
)


class HostPath(NamedTuple):
    typed: str  # as the user gave it
    inside: str


class HostCommand(NamedTuple):
    """It travels in the environment, since every user can read a command line and its --seed."""

    arguments: Sequence[str]
    paths: dict[str, HostPath]  # by the name of the argument

    def as_typed(self, text: str) -> str:
        """The text, with the user's own paths in place of the container's."""
        typed = {path.inside: path.typed for path in self.paths.values()}
        longest_first = "|".join(map(re.escape, sorted(typed, key=len, reverse=True)))
        return re.sub(rf"(?:{longest_first})(?![\w-])", lambda found: typed[found[0]], text)


def host_command() -> HostCommand | None:
    """None outside our container."""
    if HOST_COMMAND not in os.environ:
        return None
    arguments, paths = json.loads(os.environ[HOST_COMMAND])
    return HostCommand(arguments, {name: HostPath(*path) for name, path in paths.items()})


def find_engine(cause: str) -> str:
    """The first engine that works. `cause` is why we need one."""
    installed = [name for name in ENGINES if shutil.which(name)]
    for name in installed:
        if _succeeds(name, "info"):
            return name
    if installed:
        name = installed[0]
        advice = f"{name.title()} is installed, but `{name} info` fails. Start it"
    else:
        advice = "Install Docker or Podman"
    raise UserError(
        f"submissions cannot be confined here, because {cause}. {advice}, then run the same "
        "command: it will run in a container. For code that you trust, you can give --unconfined."
    )


def ensure_image(engine: str, framework: str, say: Callable[[str], None]) -> str:
    """The image's name, which changes with all that goes into it."""
    from autograder.batch.fingerprints import digest
    from autograder.release.wheel import build_wheel

    wheel, content = build_wheel()
    base = os.environ.get(BASE_IMAGE) or "python:{}.{}-slim".format(*sys.version_info)
    installed = [name for name in COURSE_LIBRARIES if any(distributions(name=name))]
    libraries = " ".join([framework, *installed])
    recipe = RECIPE.format(base=base, wheel=wheel, libraries=libraries, host=HOST)
    image = f"localhost/gradcheck:{digest(recipe, content)}"
    if _succeeds(engine, "image", "inspect", image):
        return image
    say("Building the container's image. This happens once, and needs the network.")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "Dockerfile").write_bytes(recipe.encode())
        Path(folder, wheel).write_bytes(content)
        build = [engine, "build", "--quiet", "--tag", image, folder]
        if subprocess.run(build, stdout=subprocess.DEVNULL).returncode:
            raise UserError(
                f"{engine.title()} could not build the image from {base}; its message is above. "
                "Check the network, then run the same command."
            )
    return image


def run(
    engine: str, image: str, host: HostCommand, inputs: Sequence[Path], out: Path | None
) -> int:
    """Give the exit status. The container can read the `inputs`, and write only to `out`."""
    command = [engine, "run", "--rm", *RESTRICTIONS]
    if engine == "podman":
        command.append("--read-only-tmpfs=false")  # it would open /var/tmp to every user
    if all(stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr)):
        command += ["--interactive", "--tty", "--env=NO_COLOR"]
    command.append(f"--env={HOST_COMMAND}={json.dumps(host)}")
    with _existing(out):
        command += mounts(inputs, out)
        status = _wait(subprocess.Popen([*command, image]))
    if status in ENGINE_FAILED:
        raise UserError(f"{engine.title()} could not start the container; its message is above.")
    return status


def inside(path: PurePath) -> str:
    """The whole path is kept, so a folder that lies in another still does."""
    drive = re.sub(r"\W", "", path.drive)
    return str(HOST.joinpath(drive, *path.parts[1:]))


def mounts(inputs: Sequence[Path], out: Path | None) -> list[str]:
    """An input that does not exist is left for the command itself to report."""
    options = {out.resolve(): []} if out else dict[Path, list[str]]()
    options |= {path.resolve(): ["readonly"] for path in inputs if path.exists()}
    return [
        "--mount=" + _csv_row(["type=bind", f"source={path}", f"target={inside(path)}", *more])
        for path, more in sorted(options.items())
    ]


def give_to_owner(out: Path) -> None:
    """Give what root wrote to the folder's owner. Some engines have done so already."""
    from autograder.batch.folder import PRIVATE

    owner = out.stat()
    if owner.st_uid != 0 and (out / PRIVATE).is_dir():
        for path in out.rglob("*"):
            if path.lstat().st_uid == 0 and os.access(path, os.W_OK):  # not a read-only input
                os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


@contextmanager
def _existing(folder: Path | None) -> Iterator[None]:
    """Only what exists can be mounted. A run that is refused leaves no empty folder behind."""
    if folder is None or folder.exists():
        yield
        return
    folder.mkdir(parents=True)
    try:
        yield
    finally:
        if not any(folder.iterdir()):
            folder.rmdir()


def _wait(process: subprocess.Popen[bytes]) -> int:
    try:
        return process.wait()
    except KeyboardInterrupt:  # the container got it too, and is clearing up
        return process.wait()


def _csv_row(fields: Sequence[str]) -> str:
    """Engines read a mount as CSV, so a comma in a folder's name must be quoted."""
    row = io.StringIO()
    csv.writer(row).writerow(fields)
    return row.getvalue().removesuffix("\r\n")


def _succeeds(*command: str) -> bool:
    return subprocess.run(command, capture_output=True).returncode == 0
