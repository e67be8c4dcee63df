"""The repository that students are given."""

import re
import shlex
from pathlib import Path
from typing import Any

import jinja2

from autograder.assignment.declaration import Assignment
from autograder.errors import UserError
from autograder.key.build import build_key
from autograder.kinds.engine import GraphCases
from autograder.kinds.tensors import TensorCases
from autograder.kinds.written import WrittenCases
from autograder.loading.reading import NOTEBOOK
from autograder.release.folder import write_release
from autograder.release.leaks import refuse_leaks
from autograder.release.starter import make_starter
from autograder.release.wheel import build_wheel
from gradcheck_student.child import KEY_FILE

_TEMPLATES = {
    "README.md": "readme",
    "requirements.txt": "requirements",
    "pytest.ini": "pytest_ini",
    ".gitignore": "gitignore",
    ".github/workflows/tests.yml": "workflow",
}
# If the instructor provides one of these, ours follows theirs.
_SHARED = ("README.md", "requirements.txt", ".gitignore")
_SOURCE_FOLDERS = ("python", "src")  # where a package often lies
# A bare name would fetch whatever a stranger has published under it.
_URL = re.compile(r"(gradcheck *@ *)?(?P<url>[a-z][a-z+]*://\S+)")


def release(assignment: Assignment, out: Path, requirement: str | None = None) -> None:
    """Nothing is written unless all of it can be. `requirement` replaces the bundled wheel."""
    wheels = {} if requirement else dict([build_wheel(for_students=True)])
    key = build_key(assignment)
    facts: dict[str, Any] = {
        "title": assignment.name,
        "key": KEY_FILE,
        "uploads": [KEY_FILE, *wheels],
        "requirement": _url(requirement) if requirement else f"./{next(iter(wheels))}",
        "problems": assignment.problem_names,
        "written": [each.name for each in key.problems if isinstance(each, WrittenCases)],
        "has_engine": any(
            isinstance(problem, GraphCases | TensorCases) for problem in key.problems
        ),
        "framework": key.framework,
        "has_provided": bool(key.provided),
    }
    starter = make_starter(assignment, key, first_cell=_render("setup_cell", facts).rstrip())
    refuse_leaks(starter, key)
    notebooks = [name for name in starter.files if NOTEBOOK.search(name)]
    facts |= {
        "starter": starter.name,
        "to_write": starter.to_write,
        "notebook": min(notebooks, key=lambda name: name not in starter.to_write, default=""),
        "is_one_file": len(starter.files) == 1,
        "source_folders": [
            x for x in _SOURCE_FOLDERS if any(n.startswith(f"{x}/") for n in starter.files)
        ],
    }
    files = {name: _render(template, facts).encode() for name, template in _TEMPLATES.items()}
    files = _joined(files | {KEY_FILE: key.to_bytes(), **wheels}, starter.files, "solution's")
    write_release(out, _joined(files, key.provided, "provided"))


def _url(requirement: str) -> str:
    if match := _URL.fullmatch(requirement.strip()):
        return match["url"]
    raise UserError(f"--requirement must be a URL that pip can install, not {requirement!r}.")


def _joined(files: dict[str, bytes], more: dict[str, bytes], whose: str) -> dict[str, bytes]:
    taken = {name.casefold() for name in files}
    merged = dict(files)
    for name, content in more.items():
        if name in _SHARED:
            merged[name] = content.rstrip() + b"\n\n" + files[name]
        elif name.casefold() in taken:
            raise UserError(f"the release needs the name of the {whose} file {name}. Rename it.")
        else:
            merged[name] = content
    return merged


def _render(template: str, facts: dict[str, Any]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("autograder.release", "repo_templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"python": repr, "markdown": _as_markdown, "shell": _as_argument}
    return environment.get_template(f"{template}.jinja").render(facts)


def _as_argument(path: str) -> str:
    """Students use every system, and only double quotes work in all their shells."""
    path = f"./{path}" if path.startswith("-") else path
    if re.fullmatch(r"[\w./:-]+", path):
        return path
    return shlex.quote(path) if re.search(r'["$`\\!]', path) else f'"{path}"'


def _as_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&#]", r"\\\g<0>", " ".join(text.split()))
