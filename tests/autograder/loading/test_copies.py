"""A copy of the reference package holds the answers, so a person should see it."""

import ast
from pathlib import Path

import pytest
from judging import master_source

import reference
from autograder.loading import load

OURS = {path.name: path.read_text() for path in Path(reference.__file__).parent.glob("*.py")}
WORK = {"hw.py": b"def f(): return 1"}


def concerns(files, provided=()):
    encoded = {path: text.encode() for path, text in files.items()}
    return load(WORK | encoded, ["f"], {path: encoded[path] for path in provided}).concerns


def disguised(text):
    """With other imports and layout, and no comments or docstrings."""
    tree = ast.parse(text.replace("from reference", "from mine"))
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.FunctionDef) and ast.get_docstring(node):
            node.body[0] = ast.Pass()
    return ast.unparse(tree)


@pytest.mark.parametrize("folder", ["reference", "mine", "src/utils"])
@pytest.mark.parametrize("edit", [str, disguised])
def test_a_copy_is_a_concern_under_any_name(folder, edit):
    (concern,) = concerns({f"{folder}/{name}": edit(text) for name, text in OURS.items()})
    assert "reference package" in concern and folder in concern


@pytest.mark.parametrize("name", ["ops.py", "engine.py", "layers.py", "losses.py", "images.py"])
def test_so_is_one_module_inside_a_longer_file(name):
    assert concerns({"helpers.py": f"{master_source('gates')}\n{disguised(OURS[name])}"})


@pytest.mark.parametrize("assignment", ["engine", "gates", "layers", "network"])
@pytest.mark.parametrize("path", ["reference.py", "reference/ops.py"])
def test_a_students_own_reference_is_none(assignment, path):
    assert concerns({path: master_source(assignment)}) == ()


def test_nor_is_a_module_that_the_instructor_hands_out():
    assert concerns({"ops.py": OURS["ops.py"]}, provided=["ops.py"]) == ()
