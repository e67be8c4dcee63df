import io
import json
import os
import re
import shutil
import subprocess
from functools import cache
from zipfile import ZipFile

import pytest
from gradescope_platform import tiny_assignment

from autograder.cli import main
from autograder.errors import UserError
from autograder.gradescope.export import write_autograder
from autograder.key.key import Key
from autograder.release.wheel import build_wheel

wheel = cache(build_wheel)


@pytest.fixture(autouse=True)
def the_wheel_is_built_once(monkeypatch):
    monkeypatch.setattr("autograder.gradescope.export.build_wheel", wheel)


@pytest.fixture
def assignment(tmp_path):
    return tiny_assignment(tmp_path / "tiny")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "autograder.zip"


def seed_in(path):
    with ZipFile(path) as archive:
        seed = Key.from_bytes(archive.read("private.key")).seed
        assert json.loads(archive.read("gradcheck.json"))["seed"] == seed
    return seed


def zip_of(name, content):
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


def test_the_command_writes_a_flat_zip_with_executable_scripts(assignment, tmp_path):
    out = tmp_path / "new folder" / "autograder.zip"
    assert main(["gradescope", str(assignment.folder), "--out", str(out), "--seed", "7"]) == 0
    assert seed_in(out) == "7"
    assert list(out.parent.iterdir()) == [out]
    assert os.name == "nt" or out.stat().st_mode & 0o077 == 0
    with ZipFile(out) as archive:
        assert not any("/" in name for name in archive.namelist())
        for script in ("setup.sh", "run_autograder"):
            assert archive.read(script).startswith(b"#!/usr/bin/env bash\n")
            assert archive.getinfo(script).external_attr >> 16 & 0o111 == 0o111
        setup = archive.read("setup.sh").decode()
        assert set(re.findall(r"[\w-]+\.txt", setup)) <= set(archive.namelist())
        assert {"scipy", "matplotlib"} <= set(archive.read("requirements.txt").decode().split())


@pytest.mark.skipif(os.name == "nt", reason="needs bash")
@pytest.mark.parametrize(
    ("cwd", "script"),
    [(".", "setup.sh"), (".", "source/setup.sh"), ("source", "setup.sh"), ("bin", "../setup.sh")],
)
def test_setup_finds_its_files_wherever_it_is_run(assignment, out, tmp_path, cwd, script):
    write_autograder(assignment, out)
    with ZipFile(out) as archive:
        archive.extractall(tmp_path / "source")
    shutil.copy(tmp_path / "source/setup.sh", tmp_path)
    # The first step lists the folder that it runs in, and fails, so nothing is installed.
    first_step = tmp_path / "bin/apt-get"
    first_step.parent.mkdir()
    first_step.write_text("#!/bin/sh\nls\nexit 7\n")
    first_step.chmod(0o755)
    path = {"PATH": f"{first_step.parent}:{os.defpath}"}
    done = subprocess.run(["bash", script], cwd=tmp_path / cwd, env=path, capture_output=True)
    assert done.returncode == 7 and b"requirements.txt" in done.stdout


def test_exporting_again_keeps_the_seed_unless_one_is_given(assignment, out, tmp_path):
    write_autograder(assignment, out)
    first = out.read_bytes()
    write_autograder(assignment, out)
    assert out.read_bytes() == first

    write_autograder(assignment, tmp_path / "other.zip")
    assert seed_in(tmp_path / "other.zip") not in (None, seed_in(out))

    write_autograder(assignment, out, "chosen")
    write_autograder(assignment, out)
    assert seed_in(out) == "chosen"


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"my notes", "not an autograder of ours"),
        (zip_of("setup.sh", "somebody else's"), "not an autograder of ours"),
        (zip_of("gradcheck.json", '{"assignment": "tiny", "seed": "1"}')[:-30], "damaged"),
        (zip_of("gradcheck.json", '{"assignment": "tiny"}'), "damaged"),
        (zip_of("gradcheck.json", '{"assignment": "hw2", "seed": "1"}'), "for 'hw2'"),
        (zip_of("gradcheck.json", '{"format": 99, "assignment": "tiny", "seed": "1"}'), "newer"),
    ],
    ids=["text", "foreign zip", "truncated", "no seed", "another assignment", "newer format"],
)
def test_a_file_that_is_not_this_autograder_is_left_alone(assignment, out, content, complaint):
    out.write_bytes(content)
    with pytest.raises(UserError, match=complaint):
        write_autograder(assignment, out, "a seed is no licence")
    assert out.read_bytes() == content


def test_a_folder_is_refused(assignment, tmp_path):
    with pytest.raises(UserError, match="Give --out a new file"):
        write_autograder(assignment, tmp_path)


def test_a_failed_export_leaves_the_earlier_one(assignment, out):
    write_autograder(assignment, out)
    first = out.read_bytes()
    (assignment.folder / "master.py").unlink()
    with pytest.raises(UserError):
        write_autograder(assignment, out)
    assert out.read_bytes() == first
