import os
import sys

import lms_downloads as lms
import msgspec
import pytest
from lms_reading import read_class

from autograder import limits
from autograder.errors import UserError
from autograder.lms import neighbours, read_submission

WORK = {"hw.ipynb": b"{}", "pkg/__init__.py": b"", "pkg/scalar.py": b"x", "config.json": b"1"}


def test_a_folder_and_its_zip_give_the_same_submission(tmp_path):
    folder = read_submission(lms.write_folder(tmp_path / "a", WORK))
    assert (folder.student, folder.files) == ("a", WORK)
    assert read_submission(lms.write_zip(tmp_path / "a.zip", WORK)) == folder


def test_a_single_file_comes_alone(tmp_path):
    submission = read_submission(lms.write_folder(tmp_path, WORK) / "hw.ipynb")
    assert (submission.student, submission.files) == ("hw", {"hw.ipynb": b"{}"})


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UserError, match=r"absent\.py"):
        read_submission(tmp_path / "absent.py")


def test_litter_and_environments_are_left_out(tmp_path):
    litter = [
        ".git/hooks/a.py",
        ".ipynb_checkpoints/hw-checkpoint.ipynb",
        "__MACOSX/._hw.ipynb",
        "._hw.ipynb",
        "any name/pyvenv.cfg",
        "any name/bin/activate_this.py",
        "conda/conda-meta/history",
        "conda/lib/python3.11/os.py",
        "pyvenv.cfg",
        "Scripts/a.py",
    ]
    submission = read_submission(lms.write_folder(tmp_path, WORK | dict.fromkeys(litter, b"")))
    assert (submission.files, submission.concerns) == (WORK, ())


def test_a_browsers_copy_of_a_module_can_be_imported(tmp_path):
    files = read_submission(lms.write_folder(tmp_path, WORK | {"extra (1).py": b"x"})).files
    assert files["extra.py"] == b"x"


def test_large_data_is_left_out_and_the_work_is_kept(tmp_path):
    pictures = {f"data/{n}.png": b"x" for n in range(limits.SUBMISSION_FILES + 1)}
    lms.write_folder(tmp_path, WORK | {"pictures.zip": lms.zip_bytes(pictures)})
    for name in ("model.pt", "cifar.zip"):
        with (tmp_path / name).open("wb") as file:
            file.truncate(limits.ZIP_BYTES + 1)
    submission = read_submission(tmp_path)
    assert WORK.items() <= submission.files.items()
    assert sum(map(len, submission.files.values())) < limits.DATA_BYTES
    assert len(submission.files) <= limits.DATA_FILES + len(WORK)
    assert (submission.unreadable, submission.concerns) == (None, ())
    assert "500 MB" in read_submission(tmp_path / "cifar.zip").unreadable


def test_code_past_the_limits_is_refused_unread(tmp_path):
    with (tmp_path / "big.py").open("wb") as file:
        file.truncate(limits.SUBMISSION_BYTES + 1)
    assert "100 MB" in read_submission(tmp_path / "big.py").unreadable
    many = {f"{n}.py": b"" for n in range(limits.SUBMISSION_FILES + 1)}
    assert "2,000" in read_submission(lms.write_zip(tmp_path / "many.zip", many)).unreadable


@pytest.mark.skipif(os.name != "posix", reason="needs links and pipes")
def test_links_and_pipes_are_never_opened(tmp_path):
    lms.write_folder(tmp_path, {"a/work.py": b"right", "b/own.py": b"own"})
    (tmp_path / "b/copy.py").symlink_to("../a/work.py")
    (tmp_path / "b/folder").symlink_to("../a")
    (tmp_path / "c").symlink_to("a")
    os.mkfifo(tmp_path / "d.py")
    a, b, c, d = read_class(tmp_path)[1].values()
    assert a.concerns == ()
    assert (b.files, len(b.concerns)) == ({"own.py": b"own"}, 2)
    assert c.unreadable and d.unreadable
    assert neighbours(tmp_path / "b/hw.ipynb") == {"own.py": b"own"}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_utf8_can_be_stored_as_json(tmp_path):
    lms.write_folder(
        tmp_path, {os.fsdecode(b"m\xfcller.py"): b"1", os.fsdecode(b"m\xf6ller.py"): b""}
    )
    submissions = list(read_class(tmp_path)[1].values())
    assert len(msgspec.json.decode(msgspec.json.encode(submissions))) == 2


def test_neighbours_are_the_modules_that_could_be_imported(tmp_path):
    modules = ["scalar.py", "loose/a.py", "pkg/__init__.py", "pkg/sub/b.py"]
    others = ["hw.py", "hw.ipynb", "not-a-module.py", ".venv/c.py", "Documents/project/d.py"]
    lms.write_folder(tmp_path, dict.fromkeys(modules + others, b"x"))
    assert neighbours(tmp_path / "hw.py") == dict.fromkeys(modules, b"x")


def test_a_crowded_folder_gives_the_nearest_modules_and_its_packages(tmp_path):
    crowd = {f"a{n}/module.py": b"" for n in range(200)}
    lms.write_folder(tmp_path, crowd | {"scalar.py": b"", "zoo/__init__.py": b""})
    found = neighbours(tmp_path / "hw.ipynb")
    assert {"scalar.py", "zoo/__init__.py"} <= set(found)
    assert len(found) < 100
