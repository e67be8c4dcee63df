"""Reading one student's files: all of the code, a little data, and whatever their zips hold."""

import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import count, islice

from autograder import limits
from autograder.lms import names
from autograder.lms.archive import open_zip
from autograder.lms.tree import File, Folder, Item, Link, Unreadable
from autograder.submission import Submission

_BROWSER_COPY = re.compile(r" ?\(\d+\)(?=\.py$)")  # scalar (1).py


@dataclass(frozen=True, kw_only=True, slots=True)
class Entry:
    """Where one student's work lies. A folder with no name stands for its contents."""

    student: str
    items: tuple[Item, ...]
    name: str = ""
    late: bool = False  # by the platform's word
    time: datetime | None = None  # when it was handed in; with no zone, by the course's clock
    concerns: tuple[str, ...] = ()
    former_id: str = ""  # what an older output folder, and its adjustments, may call this work

    def read(self) -> Submission:
        reader = _Reader()
        try:
            files, unreadable = reader.read(self.items), None
        except _NothingToGrade as reason:
            files, unreadable = {}, str(reason)
        return Submission(
            student=self.student,
            name=self.name,
            late=self.late,
            files=files,
            concerns=self.concerns + (() if unreadable else tuple(reader.concerns[:10])),
            unreadable=unreadable,
        )


def read_time(text: str) -> datetime | None:
    """A time as Gradescope and nbgrader write it, if it is one."""
    text = re.sub(r" ?(UTC|GMT|Z)$", "+00:00", text.strip())
    try:
        return datetime.fromisoformat(re.sub(r" (?=[-+])", "", text))
    except ValueError:
        return None


class _NothingToGrade(Exception):
    pass


@dataclass
class _Reader:
    concerns: list[str] = field(default_factory=list)
    taken: set[str] = field(default_factory=set)  # every path so far, folded
    zip_bytes: int = 0

    def read(self, items: Sequence[Item]) -> dict[str, bytes]:
        found = dict(self._walk(items, "", zips=0))
        code = {path: file for path, file in found.items() if path.endswith(names.CODE)}
        files = self._read_code(code)
        if not files:
            raise _NothingToGrade(" ".join(self.concerns[:3]) or _no_code(list(found)))
        return files | _read_data({path: found[path] for path in found.keys() - code.keys()})

    def _walk(self, items: Sequence[Item], folder: str, zips: int) -> Iterator[tuple[str, File]]:
        if len(items) > 1:
            items = without_copy_number(items, _BROWSER_COPY)
        # Zips go last, so that what they hold gives way to the files beside them.
        for item in sorted(items, key=is_zip):
            if len(self.taken) > limits.CLASS_FILES:
                raise _NothingToGrade(f"It holds more than {limits.CLASS_FILES:,} files.")
            try:
                yield from self._visit(item, folder, zips)
            except Unreadable as reason:
                self.concerns.append(f"{folder + item.name or 'The folder'} {reason}.")

    def _visit(self, item: Item, folder: str, zips: int) -> Iterator[tuple[str, File]]:
        if isinstance(item, Link):
            raise Unreadable("is a link, and links are not followed")
        if folder.count("/") > limits.FOLDER_DEPTH:
            raise Unreadable(f"lies more than {limits.FOLDER_DEPTH} folders deep")
        if isinstance(item, Folder):
            inside = self._free_path(folder, item.name) + "/" if item.name else folder
            yield from self._walk(item.contents(), inside, zips)
        elif is_zip(item) and self.zip_bytes + item.size <= limits.ZIP_BYTES:
            yield from self._unzip(item, folder, zips + 1)
        else:
            stem, suffix = names.split(item.name)
            name = stem + suffix if suffix in names.CODE else item.name
            yield self._free_path(folder, name), item

    def _unzip(self, file: File, folder: str, zips: int) -> Iterator[tuple[str, File]]:
        if zips > limits.ARCHIVE_DEPTH:
            raise Unreadable(f"is nested more than {limits.ARCHIVE_DEPTH} zips deep")
        self.zip_bytes += file.size
        items = unzipped(file).contents()
        if any(names.folded(folder + item.name) in self.taken for item in items):
            folder = self._free_path(folder, names.split(file.name)[0]) + "/"
        yield from self._walk(items, folder, zips)

    def _free_path(self, folder: str, name: str) -> str:
        path = folder + names.safe(name)
        if names.folded(path) in self.taken:
            stem, suffix = names.split(names.safe(name))
            numbered = (f"{folder}{stem} ({n}){suffix}" for n in count(len(self.taken) + 1))
            path = next(each for each in numbered if names.folded(each) not in self.taken)
        self.taken.add(names.folded(path))
        return path

    def _read_code(self, code: dict[str, File]) -> dict[str, bytes]:
        if len(code) > limits.SUBMISSION_FILES:
            raise _NothingToGrade(
                f"It holds more than {limits.SUBMISSION_FILES:,} notebooks and Python files."
            )
        if sum(file.size for file in code.values()) > limits.SUBMISSION_BYTES:
            raise _NothingToGrade(
                f"Its notebooks and Python files exceed {limits.SUBMISSION_BYTES // limits.MB} MB."
            )
        files = {}
        for path, file in code.items():
            try:
                files[path] = file.read()
            except Unreadable as reason:
                self.concerns.append(f"{path} {reason}.")
        return files


def without_copy_number(items: Sequence[Item], number: re.Pattern[str]) -> list[Item]:
    """Rename copies so that `import scalar` finds `scalar-1.py`, unless that is ambiguous."""
    plain = [number.sub("", item.name) for item in items]
    uses = Counter(plain)
    return [
        replace(item, name=name) if name != item.name and uses[name] == 1 else item
        for item, name in zip(items, plain, strict=True)
    ]


def is_zip(item: Item) -> bool:
    return isinstance(item, File) and names.split(item.name)[1] == ".zip"


def unzipped(file: File) -> Folder:
    data = file.read()
    # Each member has this signature. Counting is quick; indexing millions of members is not.
    if data.count(b"PK\x01\x02") > limits.CLASS_FILES:
        raise Unreadable(f"holds more than {limits.CLASS_FILES:,} files")
    return open_zip(names.split(file.name)[0], io.BytesIO(data))


def _read_data(data: dict[str, File]) -> dict[str, bytes]:
    """The files nearest the top, and among those the smallest, while there is room."""
    order = sorted(data, key=lambda path: (path.count("/"), data[path].size, path))
    files, room = {}, limits.DATA_BYTES
    for path in islice(order, limits.DATA_FILES):
        if data[path].size <= room:
            room -= data[path].size
            try:
                files[path] = data[path].read()
            except Unreadable:
                continue  # as harmless as data that does not fit
    return files


def _no_code(paths: list[str]) -> str:
    if not paths:
        return "It holds no files."
    if zips := [path for path in paths if path.lower().endswith(".zip")]:
        return f"{zips[0]} is past the limit of {limits.ZIP_BYTES // limits.MB} MB for zips."
    more = f" and {len(paths) - 3:,} more" if len(paths) > 3 else ""
    return f"It holds no notebook, Python file or zip, only {', '.join(paths[:3])}{more}."
