"""`autograder new` writes an assignment that works, and destroys nothing."""

from pathlib import Path

import pytest
from declaring import validated

from autograder.assignment.lookup import find_assignment
from autograder.authoring.example import write_example
from autograder.errors import UserError
from autograder.release.repo import release

SKETCH = """
assignment = Assignment("hw3", [
    Layer("swish", points=4, forward="swish_forward(x) -> out, cache",
          backward="swish_backward(dout, cache) -> dx", inputs={"x": array("N D")}),
    Loss("mse", points=3, call="mse(pred, y) -> loss, dpred",
         inputs={"pred": array("N C"), "y": array("N C")}, scales=(1, 0.5)),
], solution="master.ipynb", provided=["utils.py"])
"""


def test_the_example_validates_and_releases_as_it_is(tmp_path):
    write_example(tmp_path / "course" / "hw")
    assignment = find_assignment(tmp_path / "course" / "hw")
    is_valid, said = validated(assignment)
    assert is_valid
    assert "note:" not in said
    release(assignment, tmp_path / "out", requirement="https://example.org/gradcheck.whl")
    starter = (tmp_path / "out" / "hw.ipynb").read_text()
    assert "def swish_forward" in starter
    assert "np.exp" not in starter


@pytest.mark.parametrize("name", ["hw3", "Übung 2", "week's 'best'"])
def test_the_assignment_takes_the_folders_name(tmp_path, monkeypatch, name):
    (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / name)
    write_example(Path())
    assert find_assignment(tmp_path / name).name == name


@pytest.mark.usefixtures("without_sweep")
def test_a_declaration_needs_no_imports(tmp_path):
    write_example(tmp_path)
    (tmp_path / "assignment.py").write_text(SKETCH)
    (tmp_path / "utils.py").write_text("def plot(): pass")
    assert validated(find_assignment(tmp_path))[0]


@pytest.mark.parametrize("name", ["assignment.py", "master.ipynb"])
def test_nothing_is_written_if_a_file_is_in_the_way(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(UserError, match="exists already"):
        write_example(tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "mine"}


def test_a_file_in_place_of_the_folder_is_refused(tmp_path):
    (tmp_path / "hw").write_text("mine")
    with pytest.raises(UserError, match="cannot write"):
        write_example(tmp_path / "hw")
