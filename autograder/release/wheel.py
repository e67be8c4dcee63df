"""A wheel of this very installation, since gradcheck is on no package index."""

import re
import stat
from collections.abc import Iterator
from importlib.metadata import Distribution, distribution
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipInfo

from wheel.wheelfile import WheelFile  # type: ignore[import-untyped]

# `assignments`, the demo and the example of `autograder new` hold solutions, so they stay behind.
_PACKAGES = ("autograder", "gradcheck", "gradcheck_student", "reference")
_WITH_SOLUTIONS = ("autograder/demo/", "autograder/authoring/")
_TAG = "py3-none-any"
_WHEEL = f"Wheel-Version: 1.0\nGenerator: gradcheck\nRoot-Is-Purelib: true\nTag: {_TAG}\n"


class _TimelessWheel(WheelFile):  # type: ignore[misc]
    """Dates every file, the closing RECORD too, in 1980, so equal contents give equal bytes."""

    def writestr(self, name: str, data: bytes | str) -> None:
        entry = ZipInfo(name)
        entry.external_attr = (stat.S_IFREG | 0o644) << 16
        super().writestr(entry, data, self.compression)


def build_wheel() -> tuple[str, bytes]:
    """The wheel's file name and content."""
    installed = distribution("gradcheck")
    with TemporaryDirectory() as scratch:
        path = Path(scratch, f"gradcheck-{installed.version}-{_TAG}.whl")
        with _TimelessWheel(path, "w") as wheel:
            for name, content in sorted(_package_files()):
                wheel.writestr(name, content)
            for name, text in _metadata(installed).items():
                wheel.writestr(f"{wheel.dist_info_path}/{name}", text)
        return path.name, path.read_bytes()


def _package_files() -> Iterator[tuple[str, bytes]]:
    # An editable install does not list its files, so look at what lies beside this package.
    root = Path(__file__).parents[2]
    for package in _PACKAGES:
        for path in (root / package).rglob("*"):
            name = path.relative_to(root).as_posix()
            is_litter = "/." in name or "/__pycache__/" in name
            if path.is_file() and not is_litter and not name.startswith(_WITH_SOLUTIONS):
                yield name, path.read_bytes()


def _metadata(installed: Distribution) -> dict[str, str]:
    copied = {name: installed.read_text(name) or "" for name in ("METADATA", "entry_points.txt")}
    # Only the marking pages use Flask, so a student need not wait for it to install.
    copied["METADATA"] = re.sub(r"(?m)^Requires-Dist: flask\b.*\n", "", copied["METADATA"])
    return copied | {"WHEEL": _WHEEL}
