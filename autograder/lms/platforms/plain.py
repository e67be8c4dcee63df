"""A plain folder: each notebook, script, zip or sub-folder is one student, named by its stem."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from autograder import limits
from autograder.lms import names
from autograder.lms.entry import Entry
from autograder.lms.layout import Layout, Platform, could_be_work
from autograder.lms.tree import File, Folder, Item, Unreadable

_CLASS_NAME = re.compile(r"submi(ssions|tted)|students|class|download|export|repos", re.IGNORECASE)
_PROJECT_PART = re.compile(
    r"src|tests?|test_.*|conftest|setup|__init__|__main__|data(sets?)?|docs?|notebooks|scripts"
    r"|examples|images|img|figures|assets|utils?|helpers?|untitled\d*",
    re.IGNORECASE,
)
_IMPORT = re.compile(rb"(?:import|from|%run) +\.?(\w+)")
# At the start of a line of a script, or of a line in a notebook's JSON.
_DEFINITION = re.compile(rb'(?:^|"|\\n)(?:def|class) +(\w+)', re.MULTILINE)
_LARGEST_PROJECT = 30  # notebooks, scripts and folders at its top


def read_plain(items: list[Item]) -> Layout:
    layout = Layout(Platform.FOLDER)
    work: dict[str, list[Item]] = defaultdict(list)
    students = {stem_of(item) for item in items if could_be_work(item)}
    for item in items:
        if stem_of(item) in students:
            work[stem_of(item)].append(replace(item, name="") if isinstance(item, Folder) else item)
        else:
            layout.leave_out([item], "it is not a notebook, a Python file, a zip or a folder")
    layout.entries = [Entry(student=stem, items=tuple(own)) for stem, own in work.items()]
    return layout


def holds_a_class(folder: Folder, solution: Iterable[bytes], *, likely: bool) -> bool:
    """Whether the only folder of a download wraps the class, or is the work of a class of one.

    One student's files import each other, have the names of a project's parts, or define each
    name of the solution just once. `likely` says that there is already reason to expect a wrapper.
    """
    work = [item for item in folder.contents() if could_be_work(item)]
    named_as_class = bool(_CLASS_NAME.search(folder.name))
    if len(work) > _LARGEST_PROJECT or (named_as_class and len(work) == 1):
        return True
    stems = {stem_of(item) for item in work if not _PROJECT_PART.fullmatch(stem_of(item))}
    unrelated = stems.difference(*map(_imports, work))
    is_repository = any(item.name == ".git" for item in folder.listing())
    if len(unrelated) < (2 if (likely or named_as_class) and not is_repository else 3):
        return False
    return named_as_class or not _holds_one_answer(work, _defined_in(solution))


def _holds_one_answer(work: list[Item], wanted: set[bytes]) -> bool:
    """Whether some of the wanted names are defined, and none of them by two students."""
    seen: set[bytes] = set()
    for entry in read_plain(work).entries:
        files = entry.read().files
        defined = wanted & _defined_in(files[path] for path in files if path.endswith(names.CODE))
        if defined & seen:
            return False
        seen |= defined
    return bool(seen)


def _defined_in(code: Iterable[bytes]) -> set[bytes]:
    return {name for text in code for name in _DEFINITION.findall(text)}


def stem_of(item: Item) -> str:
    return item.name if isinstance(item, Folder) else names.split(item.name)[0]


def _imports(item: Item) -> set[str]:
    if not isinstance(item, File) or item.size > limits.NOTEBOOK_BYTES:
        return set()
    try:
        return {name.decode() for name in _IMPORT.findall(item.read())}
    except Unreadable:
        return set()  # it is reported when the student's work is read
