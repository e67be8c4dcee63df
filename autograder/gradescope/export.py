"""Writes the zip that Gradescope builds an autograder from."""

import secrets
import stat
import sys
from contextlib import suppress
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import msgspec

from autograder.assignment.declaration import Assignment
from autograder.batch.folder import FORMAT, Stored
from autograder.errors import UserError
from autograder.gradescope import KEY
from autograder.key.build import build_key
from autograder.lms.archive import open_zip
from autograder.lms.tree import File, Unreadable
from autograder.release.wheel import build_wheel

SETTINGS = "gradcheck.json"
SCRIPTS = ("setup.sh", "run_autograder")
LIBRARIES = ("matplotlib", "pandas", "scikit-learn", "scipy")  # that right work may import
_UNIX = 3  # as the zip format numbers systems; permissions count only under this one


class ZipSettings(Stored, frozen=True, kw_only=True):
    assignment: str
    seed: str


def write_autograder(assignment: Assignment, out: Path, seed: str | None = None) -> None:
    """An earlier export at `out` is replaced. Its seed is kept, unless one is given."""
    earlier_seed = _earlier_seed(out, assignment) if out.exists() else None
    if seed is None:
        seed = secrets.token_hex(16) if earlier_seed is None else earlier_seed
    key = build_key(assignment, seed)
    wheel_name, wheel = build_wheel()
    scripts = files("autograder.gradescope")
    members: dict[str, str | bytes] = {
        **{name: scripts.joinpath(name).read_text("utf-8") for name in SCRIPTS},
        # The instructor's own Python and libraries, so that `grade` and the platform agree.
        "python-version.txt": f"{sys.version_info.major}.{sys.version_info.minor}\n",
        "requirements.txt": _requirements(assignment.framework),
        wheel_name: wheel,
        KEY: key.to_bytes(),
        SETTINGS: msgspec.json.encode(ZipSettings(assignment=assignment.name, seed=seed)),
    }
    _write_zip(members, out.resolve())


def _earlier_seed(out: Path, assignment: Assignment) -> str:
    earlier = _settings_in(out) if out.is_file() else None
    if earlier is None:
        raise UserError(
            f"{out} exists, and is not an autograder of ours, or is damaged. "
            "Give --out a new file, such as autograder.zip."
        )
    if earlier.format > FORMAT:
        raise UserError(f"{out} was written by a newer gradcheck. Upgrade to replace it.")
    if earlier.assignment != assignment.name:
        raise UserError(
            f"{out} is the autograder for {earlier.assignment!r}, not {assignment.name!r}. "
            "Give another --out."
        )
    return earlier.seed


def _settings_in(path: Path) -> ZipSettings | None:
    with path.open("rb") as stream, suppress(Unreadable, msgspec.DecodeError, UnicodeError):
        for item in open_zip(path.name, stream).contents():
            if isinstance(item, File) and item.name == SETTINGS:
                return msgspec.json.decode(item.read(), type=ZipSettings)
    return None


def _requirements(framework: str) -> str:
    series = {name: version(name).split(".")[:2] for name in ("numpy", framework)}
    pinned = [f"{name}=={major}.{minor}.*" for name, (major, minor) in series.items()]
    return "\n".join([*pinned, *LIBRARIES, ""])


def _write_zip(members: dict[str, str | bytes], out: Path) -> None:
    """Whole or not at all, since the zip that it replaces holds the only copy of the seed."""
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out.parent) as drafts:
        draft = Path(drafts, out.name)
        draft.touch(mode=0o600)
        with ZipFile(draft, "w") as archive:
            for name, content in members.items():
                entry = ZipInfo(name)
                entry.create_system = _UNIX
                entry.external_attr = (stat.S_IFREG | (0o755 if name in SCRIPTS else 0o600)) << 16
                archive.writestr(entry, content, ZIP_DEFLATED)
        draft.replace(out)
