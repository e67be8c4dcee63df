import unicodedata
from pathlib import Path

import lms_downloads as lms
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lms_reading import read_class

from autograder.errors import UserError
from autograder.lms import names

SAMPLES = Path(__file__).parents[2] / "data" / "sample-class" / "engine"
either_form = pytest.mark.parametrize("write", [lms.write_zip, lms.write_folder])


def test_the_sample_class_has_a_student_for_each_stem():
    download, submissions = read_class(SAMPLES)
    assert list(submissions) == sorted(path.stem for path in SAMPLES.iterdir())
    assert set(submissions["right_module_beside_notebook"].files) == {
        "assignment.ipynb",
        "scalar.py",
    }
    assert download.unplaced == ()


@either_form
def test_each_notebook_script_zip_and_folder_is_a_student(tmp_path, write):
    tree = {
        "a.ipynb": b"a",
        "b.PY": b"b",
        "c.zip": lms.zip_bytes({"work.py": b"c"}),
        "d.e/src/work.py": b"d",
        "f.ipynb.txt": b"f",
        "roster.csv": b"",
    }
    download, submissions = read_class(write(tmp_path / "in", tree))
    assert {student: each.files for student, each in submissions.items()} == {
        "a": {"a.ipynb": b"a"},
        "b": {"b.py": b"b"},
        "c": {"work.py": b"c"},
        "d.e": {"src/work.py": b"d"},
        "f": {"f.ipynb": b"f"},
    }
    assert [each.path for each in download.unplaced] == ["roster.csv"]


def test_items_with_one_stem_are_one_students_and_none_is_lost(tmp_path):
    tree = {"a.ipynb": b"1", "a.py": b"2", "a/a.py": b"3", "a.zip": lms.zip_bytes({"a.py": b"4"})}
    submissions = read_class(lms.write_folder(tmp_path, tree))[1]
    assert list(submissions) == ["a"]
    assert sorted(submissions["a"].files.values()) == [b"1", b"2", b"3", b"4"]


@pytest.mark.parametrize("rival", ["Zoë", unicodedata.normalize("NFD", "zoë")])
def test_names_that_some_systems_confuse_are_kept_apart_and_reviewed(tmp_path, rival):
    tree = {"zoë.py": b"1", f"{rival}.py": b"2", "other.py": b"3"}
    submissions = read_class(lms.write_zip(tmp_path / "in.zip", tree))[1]
    assert len(set(map(names.folded, submissions))) == 3
    assert submissions["zoë"].files == {"zoë.py": b"1"}
    assert [bool(each.concerns) for each in submissions.values()].count(True) == 2


@pytest.mark.parametrize(
    "copy", ["kim (1)", "Kim(2)", "kim copy 2", "kim - Copy (2)", "kim-Copy1", "Copy of kim"]
)
def test_a_file_and_its_copy_are_both_reviewed(tmp_path, copy):
    others = ["kimcopy", "kim (4101)", "kim-1", "lee (1)"]
    tree = {f"{stem}.ipynb": b"x" for stem in ["kim", copy, *others]}
    submissions = read_class(lms.write_folder(tmp_path, tree))[1]
    assert {student for student, each in submissions.items() if each.concerns} == {"kim", copy}


LABELS = st.text("aAß.:~ /é\u0301", min_size=1, max_size=4) | st.sampled_from(
    ["con", "NUL.x", "x" * 300, "x" * 301, "名" * 200]
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(labels=st.sets(LABELS, max_size=8), newcomer=LABELS)
def test_ids_are_distinct_safe_and_unmoved_by_a_newcomer(labels, newcomer):
    ids = names.student_ids(labels)
    assert len({names.folded(id) for id in ids.values()}) == len(labels)
    for id in ids.values():
        assert len(id.encode()) < 200
        assert not set(id) & set('/\\:*?"<>|') and id[-1] not in ". "
        assert id.split(".")[0].lower() not in ("con", "nul")
    if names.folded(newcomer) not in map(names.folded, labels):
        assert ids.items() <= names.student_ids(labels | {newcomer}).items()


@either_form
@pytest.mark.parametrize(
    ("tree", "students"),
    [
        ({"a/hw.ipynb": b""}, ["a"]),
        ({"a/hw.ipynb": b"import scalar", "a/scalar.py": b""}, ["a"]),
        ({"a/hw.ipynb": b"", "a/Untitled.ipynb": b"", "a/tests/test_hw.py": b""}, ["a"]),
        ({"a/src/engine.py": b""}, ["a"]),
        ({"submissions/a.ipynb": b""}, ["a"]),
        ({"submissions/a/hw.ipynb": b""}, ["a"]),
        ({"submissions/a.ipynb": b"", "submissions/b.py": b""}, ["a", "b"]),
        ({"x/a.ipynb": b"", "x/b.py": b"", "x/c/hw.py": b""}, ["a", "b", "c"]),
    ],
)
def test_a_wrapping_folder_is_told_from_a_class_of_one(tmp_path, write, tree, students):
    assert list(read_class(write(tmp_path / "in", tree))[1]) == students


@either_form
@pytest.mark.parametrize(
    ("tree", "students"),
    [
        ({"a.py": b"def f(x): 0", "b.py": b"class G: 0", "c.py": b"def plot(): 0"}, ["kim"]),
        ({"hw/a.ipynb": rb'"x\ndef f(x): 0"', "hw/b.py": b"", "hw/c/d.py": b""}, ["kim"]),
        ({"a.py": b"def f(x): 0", "b/hw.ipynb": b'["def f(x): 0"]', "c.py": b""}, ["a", "b", "c"]),
    ],
)
def test_a_folder_with_one_answer_is_one_student(tmp_path, write, tree, students):
    given = write(tmp_path / "in", {f"kim/{name}": data for name, data in tree.items()})
    assert list(read_class(given, solution=[b"def f(x): 1\nclass G: 1"])[1]) == students


def test_two_unrelated_files_are_a_class_in_a_zip_and_one_student_in_a_folder(tmp_path):
    tree = {"x/a.ipynb": b"", "x/b.ipynb": b""}
    assert list(read_class(lms.write_zip(tmp_path / "in.zip", tree))[1]) == ["a", "b"]
    assert list(read_class(lms.write_folder(tmp_path / "in", tree))[1]) == ["x"]


def test_our_own_output_is_not_a_student(tmp_path, monkeypatch):
    lms.write_folder(tmp_path, {"a.py": b"", "out/grades.csv": b""})
    monkeypatch.chdir(tmp_path)
    download, submissions = read_class(Path(), ignore=[Path("out")])
    assert (list(submissions), download.unplaced) == (["a"], ())


@pytest.mark.parametrize(
    ("tree", "path", "advice"),
    [
        ({}, "absent", "Give the folder or zip"),
        ({}, ".", "holds no submissions"),
        ({".DS_Store": b"", "notes.txt": b""}, ".", "holds no submissions"),
        ({"a.zip": lms.zip_bytes({})}, "a.zip", "holds no submissions"),
        ({"a.ipynb": b"{}"}, "a.ipynb", "autograder check"),
        ({"a.CSV": b"Student,ID"}, "a.CSV", "--gradebook"),
        ({"a.xlsx": lms.zip_bytes({"xl/workbook.xml": b""})}, "a.xlsx", "--gradebook"),
        ({"a.tar.gz": b"\x1f\x8b"}, "a.tar.gz", "unpack it"),
    ],
)
def test_what_is_not_a_class_gets_one_line_of_advice(tmp_path, tree, path, advice):
    with pytest.raises(UserError, match=advice) as error:
        read_class(lms.write_folder(tmp_path, tree) / path)
    assert "\n" not in str(error.value)
