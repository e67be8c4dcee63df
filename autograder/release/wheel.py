"""A wheel of this very installation, since gradcheck is on no package index."""

import stat
from base64 import urlsafe_b64encode
from collections.abc import Iterator
from hashlib import sha256
from importlib.metadata import distribution
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from packaging.requirements import Requirement

# `assignments`, the demo and the example of `autograder new` hold solutions, so they stay behind.
_PACKAGES = ("autograder", "gradcheck", "gradcheck_student", "reference")
_WITH_SOLUTIONS = ("autograder/demo/", "autograder/authoring/")
_TAG = "py3-none-any"
_WHEEL = f"Wheel-Version: 1.0\nGenerator: gradcheck\nRoot-Is-Purelib: true\nTag: {_TAG}\n"

# What pytest, `check` in a notebook and `autograder check` import.
JUDGING_NEEDS = frozenset(
    {
        "hypothesis",
        "jinja2",
        "landlockpy",
        "markupsafe",
        "msgspec",
        "nbformat",
        "numpy",
        "psutil",
        "pytest",
        "pyyaml",
        "seccompy",
    }
)


def build_wheel(*, for_students: bool = False) -> tuple[str, bytes]:
    """The wheel's file name and content. The students' one asks only for what judging needs."""
    installed = distribution("gradcheck")
    name = f"gradcheck-{installed.version}"
    metadata = installed.read_text("METADATA") or ""
    about = {
        "METADATA": _for_judging(metadata) if for_students else metadata,
        "entry_points.txt": installed.read_text("entry_points.txt") or "",
        "WHEEL": _WHEEL,
    }
    files = dict(sorted(_package_files()))
    files |= {f"{name}.dist-info/{file}": text.encode() for file, text in about.items()}
    record = f"{name}.dist-info/RECORD"
    files[record] = "".join([*map(_record_line, files.items()), f"{record},,\n"]).encode()
    return f"{name}-{_TAG}.whl", _zipped(files)


def _package_files() -> Iterator[tuple[str, bytes]]:
    # An editable install does not list its files, so look at what lies beside this package.
    root = Path(__file__).parents[2]
    for package in _PACKAGES:
        for path in (root / package).rglob("*"):
            name = path.relative_to(root).as_posix()
            is_litter = "/." in name or "/__pycache__/" in name
            if path.is_file() and not is_litter and not name.startswith(_WITH_SOLUTIONS):
                yield name, path.read_bytes()


def _for_judging(metadata: str) -> str:
    def is_kept(line: str) -> bool:
        field, _, value = line.partition(": ")
        if field != "Requires-Dist" or "extra ==" in value:
            return True
        return Requirement(value.strip()).name in JUDGING_NEEDS

    return "".join(filter(is_kept, metadata.splitlines(keepends=True)))


def _record_line(file: tuple[str, bytes]) -> str:
    name, content = file
    digest = urlsafe_b64encode(sha256(content).digest()).decode().rstrip("=")
    return f"{name},sha256={digest},{len(content)}\n"


def _zipped(files: dict[str, bytes]) -> bytes:
    stream = BytesIO()
    with ZipFile(stream, "w") as archive:
        for name, content in files.items():
            entry = ZipInfo(name)  # dated 1980, so equal contents give equal bytes
            entry.external_attr = (stat.S_IFREG | 0o644) << 16
            archive.writestr(entry, content, ZIP_DEFLATED)
    return stream.getvalue()
