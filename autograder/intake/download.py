"""Opening a class: find the layout under any wrapping folders, and give each student an id."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from autograder.errors import UserError
from autograder.intake import names
from autograder.intake.archive import open_zip
from autograder.intake.entry import ZIP_BYTES, Entry, is_zip, unzipped
from autograder.intake.layout import Layout, Platform, Unplaced, could_be_work
from autograder.intake.plain import holds_a_class, read_plain
from autograder.intake.tree import FOLDER_DEPTH, File, Folder, Item, Unreadable, on_disk


@dataclass(frozen=True)
class Download:
    platform: Platform
    entries: tuple[Entry, ...]  # in order of student; readable while the download is open
    unplaced: tuple[Unplaced, ...]


@contextmanager
def open_class(path: Path, *, ignore: Sequence[Path] = ()) -> Iterator[Download]:
    """Find every student's work in a folder or zip, leaving out the paths in `ignore`."""
    with ExitStack() as stack:
        try:
            root = _open_root(path, ignore, stack)
            layout = _find_layout(root, zipped=path.is_file()) or read_plain(root.contents())
        except OSError as error:
            raise UserError(
                f"Cannot open {path} ({error.strerror}). Give the folder or zip of submissions."
            ) from error
        except Unreadable as reason:
            raise UserError(
                f"{path} {reason}. Download it again, or unpack it and give the folder."
            ) from reason
        if not layout.entries:
            raise UserError(
                f"{path} holds no submissions. Give a platform's download, or a folder with "
                "one .ipynb, .py, .zip or sub-folder for each student."
            )
        yield Download(layout.platform, _with_safe_ids(layout.entries), tuple(layout.unplaced))


def _open_root(path: Path, ignore: Sequence[Path], stack: ExitStack) -> Folder:
    root = on_disk(path, ignore)
    if isinstance(root, Folder):
        return root
    stem, suffix = names.split(root.name)
    if suffix in names.CODE:
        raise UserError(
            f"{path} is one submission, not a class. "
            "Give the folder that holds it, or use `autograder check`."
        )
    if not path.is_file():
        raise Unreadable("is not a folder or a zip")
    return open_zip(stem, stack.enter_context(path.open("rb")))


def _find_layout(folder: Folder, *, zipped: bool, depth: int = 0) -> Layout | None:
    """The layout of a platform in this folder, or of any class that the folder only wraps."""
    items = folder.contents()
    work = [item for item in items if could_be_work(item)]
    if len(work) != 1 or depth > FOLDER_DEPTH:
        return None
    try:
        inner = _unwrap(work[0], folder.name, zipped or is_zip(work[0]), depth)
    except Unreadable:
        return None  # then it is one student's, and is reported as theirs
    if inner:
        inner.unplaced = [Unplaced(f"{work[0].name}/{u.path}", u.reason) for u in inner.unplaced]
        for item in items:
            if item is not work[0]:
                inner.leave_out(item, "it lies outside the folder of submissions")
    return inner


def _unwrap(item: Item, parent: str, zipped: bool, depth: int) -> Layout | None:
    if isinstance(item, File) and is_zip(item) and item.size <= ZIP_BYTES and depth == 0:
        item, zipped = unzipped(item), False
    if not isinstance(item, Folder):
        return None
    if layout := _find_layout(item, zipped=zipped, depth=depth + 1):
        return layout
    if holds_a_class(item, likely=zipped or item.name == parent):
        return read_plain(item.contents())
    return None


def _with_safe_ids(entries: list[Entry]) -> tuple[Entry, ...]:
    ids = names.student_ids([entry.student for entry in entries])
    alike = Counter(map(names.folded, ids))
    renamed = []
    for entry in entries:
        concerns = entry.concerns
        if alike[names.folded(entry.student)] > 1:
            concerns += ("Another submission has almost the same name: is it the same student's?",)
        renamed.append(replace(entry, student=ids[entry.student], concerns=concerns))
    return tuple(sorted(renamed, key=lambda entry: entry.student))
