"""Opening a class: find the layout under any wrapping folders, and give each student an id."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from autograder import limits
from autograder.errors import UserError
from autograder.lms import names
from autograder.lms.archive import open_zip
from autograder.lms.entry import Entry, is_zip, unzipped
from autograder.lms.layout import Layout, Platform, Unplaced, could_be_work
from autograder.lms.platforms import blackboard, brightspace, canvas, gradescope, moodle, nbgrader
from autograder.lms.platforms.plain import holds_a_class, read_plain, stem_of
from autograder.lms.tree import File, Folder, Item, Unreadable, on_disk

_WRAPPERS = 3  # folders around the submissions, one inside the other
_BESIDE_A_WRAPPER = 3  # such as the zip that it came from, or the solution
_SPREADSHEETS = (".csv", ".tsv", ".xls", ".xlsx", ".ods")


@dataclass(frozen=True)
class Download:
    platform: Platform
    entries: tuple[Entry, ...]  # in order of student; readable while the download is open
    unplaced: tuple[Unplaced, ...]


@contextmanager
def open_class(
    path: Path, ignore: Sequence[Path] = (), *, assignment: str = "", solution: Sequence[bytes] = ()
) -> Iterator[Download]:
    """Find every student's work in a folder or zip, leaving out the paths in `ignore`.

    An nbgrader tree holds a whole course's work, and `assignment` chooses among it. The code of
    the `solution` helps to tell a folder of students from one student's folder.
    """
    with ExitStack() as stack:
        try:
            root = _open_root(path, ignore, stack)
            found = _find_layout(root, assignment, solution, zipped=path.is_file())
            layout = found or read_plain(root.contents())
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
    if suffix in _SPREADSHEETS:
        raise UserError(
            f"{path} is a spreadsheet. Give the folder or zip of submissions here, "
            "and a gradebook after --gradebook."
        )
    if not path.is_file():
        raise Unreadable("is not a folder or a zip")
    return open_zip(stem, stack.enter_context(path.open("rb")))


def _find_layout(
    folder: Folder, assignment: str, solution: Sequence[bytes], *, zipped: bool, depth: int = 0
) -> Layout | None:
    """The layout of a platform's download in this folder, or of a class that it only wraps."""
    items = folder.contents()
    if layout := _read_platform(folder, items, assignment):
        return _with_additions(layout, items)
    work = [item for item in items if could_be_work(item)]
    if len(work) > _BESIDE_A_WRAPPER or depth > _WRAPPERS:
        return None
    alone = len(work) == 1
    found = []
    for item in work:
        inner = _as_folder(item, unzip=alone and depth == 0)
        if inner is None:
            continue
        layout = _find_layout(inner, assignment, solution, zipped=zipped, depth=depth + 1)
        likely = zipped or item.name == folder.name
        if alone and not layout and holds_a_class(inner, solution, likely=likely):
            layout = read_plain(inner.contents())
        # With other work beside it, only a platform's download of several students is a class.
        if layout and (alone or (layout.platform != Platform.FOLDER and len(layout.entries) > 1)):
            found.append(layout.inside(item, among=items))
    if len(found) > 1:
        raise UserError(f"{folder.name} holds several downloads. Grade them one at a time.")
    return found[0] if found else None


def _read_platform(folder: Folder, items: list[Item], assignment: str) -> Layout | None:
    # Canvas comes last, since its file names are the easiest to resemble by chance.
    return (
        gradescope.read_download(items)
        or moodle.read_download(items)
        or blackboard.read_download(items)
        or brightspace.read_download(items)
        or nbgrader.read_download(folder, items, assignment)
        or canvas.read_download(items)
    )


def _as_folder(item: Item, *, unzip: bool) -> Folder | None:
    """The item, if it can be looked into. If not, it is a student's, and is reported as theirs."""
    try:
        if unzip and isinstance(item, File) and is_zip(item) and item.size <= limits.ZIP_BYTES:
            return unzipped(item)
        return item if isinstance(item, Folder) and item.contents() else None
    except Unreadable:
        return None


def _with_safe_ids(entries: list[Entry]) -> tuple[Entry, ...]:
    ids = names.student_ids([entry.student for entry in entries])
    alike = Counter(map(names.original, ids))
    renamed = []
    for entry in entries:
        concerns = entry.concerns
        if alike[names.original(entry.student)] > 1:
            concerns += ("Another submission has almost the same name: is it the same student's?",)
        renamed.append(replace(entry, student=ids[entry.student], concerns=concerns))
    return tuple(sorted(renamed, key=lambda entry: entry.student))


def _with_additions(layout: Layout, items: list[Item]) -> Layout:
    """Add work that came another way, and was put into the download under the student's id.

    An id is a number, or one that the download uses. Any other name may be a stray's.
    """
    if layout.platform is Platform.NBGRADER:  # its folders are named by id already
        return layout
    entries = {entry.student: entry for entry in layout.entries}
    left_out = {each.path for each in layout.unplaced}
    strays = read_plain([item for item in items if item.name in left_out]).entries
    added = {it.student: it for it in strays if it.student.isdecimal() or it.student in entries}
    placed = {item.name for item in items if stem_of(item) in added}
    whole = Layout(layout.platform, [], [it for it in layout.unplaced if it.path not in placed])
    for student, entry in added.items():
        if upload := entries.get(student):
            whole.leave_out(
                [replace(item, name=f"{student}/{item.name}") for item in upload.items],
                "work named by the student's id is graded in its place",
            )
            entry = replace(entry, name=upload.name, late=upload.late, time=upload.time)
        entries[student] = entry
    return replace(whole, entries=list(entries.values()))
