import json
import shlex

import pytest
from student_repos import (
    DECLARATION,
    IMPORTS,
    MSE,
    SQUARE,
    assignment_called,
    cloned,
    custom_assignment,
    notebook,
    write,
)

from autograder.errors import UserError
from autograder.release.folder import MANIFEST, write_release
from autograder.release.repo import release


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_a_refused_release_writes_nothing(tmp_path):
    master = notebook(IMPORTS, SQUARE, MSE.replace("END SOLUTION", ""))
    with pytest.raises(UserError, match=r"master\.ipynb, cell 3, line 2"):
        release(custom_assignment(tmp_path, {"master.ipynb": master}), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_url_takes_the_wheels_place_after_the_instructors_own_requirements(tmp_path):
    declaration = DECLARATION.replace("provided=[", 'provided=["requirements.txt", ')
    files = {"assignment.py": declaration, "requirements.txt": "matplotlib\n"}
    repo, url = cloned("hw3", tmp_path), "git+https://example.org/gradcheck.git@v1"
    release(custom_assignment(tmp_path / "hw3", files), repo, url)
    assert (repo / "requirements.txt").read_text().split() == ["matplotlib", "ipykernel", url]
    assert url in (repo / "hw3.ipynb").read_text() and not list(repo.glob("*.whl"))


def test_a_bare_name_is_no_requirement(tmp_path):
    with pytest.raises(UserError, match="must be a URL"):
        release(assignment_called("hw3"), tmp_path, "gradcheck")


def test_a_new_release_replaces_the_old_one_and_nothing_else(tmp_path):
    write(tmp_path, {".git/HEAD": "head"})
    write_release(tmp_path, {"a": b"1", "dropped": b"1"})
    write_release(write(tmp_path, {"notes": "mine"}), {"a": b"2"})
    found = contents(tmp_path)
    del found[MANIFEST]
    assert found == {".git/HEAD": b"head", "a": b"2", "notes": b"mine"}


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"a": "my work"}, "somebody's work"),
        ({"dropped": "my work"}, "somebody's work"),
        ({"new": "my work"}, "somebody's work"),
        ({MANIFEST: "?"}, "`release` did not write"),
        ({MANIFEST: json.dumps({"format": 2, "files": {}})}, "newer gradcheck"),
    ],
)
def test_nobodys_work_is_overwritten(tmp_path, changes, complaint):
    write_release(tmp_path, {"first": b"1", "a": b"1", "dropped": b"1"})
    before = contents(write(tmp_path, changes))
    with pytest.raises(UserError, match=complaint):
        write_release(tmp_path, {"first": b"2", "a": b"2", "new": b"2"})
    assert contents(tmp_path) == before


def test_a_folder_that_is_no_release_is_refused_and_so_is_a_file(tmp_path):
    write(tmp_path, {"thesis.tex": "years"})
    with pytest.raises(UserError, match="`release` did not write"):
        write_release(tmp_path, {"a": b"1"})
    with pytest.raises(UserError, match="cannot write"):
        write_release(tmp_path / "thesis.tex", {"a": b"1"})
    assert contents(tmp_path) == {"thesis.tex": b"years"}


def test_a_release_is_not_written_through_a_link(tmp_path):
    out, elsewhere = tmp_path / "out", tmp_path / "elsewhere"
    write_release(out, {"a": b"1"})
    elsewhere.mkdir()
    (out / "course").symlink_to(elsewhere)
    with pytest.raises(UserError, match="leads out"):
        write_release(out, {"course/utils.py": b"1"})
    assert contents(elsewhere) == {}


@pytest.mark.parametrize("name", ["Neural Network.ipynb", "$HOME's (1).ipynb"])
def test_the_readmes_commands_keep_a_file_name_whole(tmp_path, name):
    declaration = DECLARATION.replace("provided=[", 'solution="work", provided=[')
    files = {"assignment.py": declaration, f"work/{name}": notebook(IMPORTS, SQUARE, MSE)}
    release(custom_assignment(tmp_path, files), tmp_path / "out", "https://example.org/a.whl")
    readme = (tmp_path / "out/README.md").read_text().splitlines()
    (command,) = (line for line in readme if line.startswith("jupyter lab"))
    assert shlex.split(command)[2:] == [name] and '"$' not in command
