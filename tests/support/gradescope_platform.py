"""A tiny assignment, and a stand-in for Gradescope that really runs the exported zip."""

import io
import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from zipfile import ZipFile

from sandbox_accounts import WITHOUT

from autograder.assignment.lookup import find_assignment
from autograder.sandbox.installation import OUR_PACKAGES, library_folders

DECLARATION = """
assignment = Assignment({name!r}, [
    Function("double", points=2, call="double(x) -> y", inputs={{"x": array("N")}}, cases=2),
    Function("square", points=3, call="square(x) -> y", inputs={{"x": array("N")}}, cases=2),
], solution="master.py")
"""
DOUBLE = "def double(x):\n    return 2 * x\n"
RIGHT = DOUBLE + "def square(x):\n    return x * x\n"

# From docs/specs.md in github.com/gradescope/autograder_samples.
NUMBER = (int, float)
FORMATS = {"text", "html", "simple_format", "md", "ansi"}
VISIBILITIES = {"hidden", "after_due_date", "after_published", "visible"}
SHARED_FIELDS = {
    "score": NUMBER,
    "output": str,
    "output_format": FORMATS,
    "visibility": VISIBILITIES,
    "extra_data": dict,
}
TOP_FIELDS = SHARED_FIELDS | {
    "execution_time": NUMBER,
    "test_output_format": FORMATS,
    "test_name_format": FORMATS,
    "stdout_visibility": VISIBILITIES,
    "tests": list,
    "leaderboard": list,
}
TEST_FIELDS = SHARED_FIELDS | {
    "max_score": NUMBER,
    "status": {"passed", "failed"},
    "name": str,
    "name_format": FORMATS,
    "number": str,
    "tags": list,
}


def tiny_assignment(folder, name="tiny"):
    folder.mkdir(exist_ok=True)
    (folder / "assignment.py").write_text(DECLARATION.format(name=name))
    (folder / "master.py").write_text(RIGHT)
    return find_assignment(folder)


def install(autograder_zip, prefix, python):
    """In place of setup.sh: the zip's own wheel, beside links to the libraries that we have."""
    subprocess.run([python, "-m", "venv", "--without-pip", prefix], check=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": prefix}))
    with ZipFile(autograder_zip) as archive:
        [wheel] = (name for name in archive.namelist() if name.endswith(".whl"))
        ZipFile(io.BytesIO(archive.read(wheel))).extractall(packages)
    libraries = {p.name: p for folder in library_folders()[::-1] for p in Path(folder).iterdir()}
    for name, library in libraries.items():
        if not (name in OUR_PACKAGES or name.endswith(".pth") or (packages / name).exists()):
            (packages / name).symlink_to(library)
    return prefix


class Platform:
    """The folder /autograder, under another root, and open to all users as the real one may be."""

    def __init__(self, autograder_zip, root, prefix):
        self.root, self.prefix = root, prefix
        self.script = root / "run_autograder"
        with ZipFile(autograder_zip) as archive:
            archive.extractall(root / "source")
        shutil.copy(root / "source" / "run_autograder", self.script)
        (root / "submission_metadata.json").write_text("{}")
        for folder in ("submission", "results"):
            (root / folder).mkdir()
        for path in (root, self.script, root / "source", root / "results"):
            path.chmod(0o777)

    def start(self, files, without=()):
        """`without` names the system calls that the platform's kernel is to lack."""
        for name, content in files.items():
            (self.root / "submission" / name).write_text(content)
        command = [self.script]
        if without:
            launch = (
                WITHOUT.format(calls=without) + "import os, sys; os.execv(sys.argv[1], ['run'])"
            )
            command = [sys.executable, "-c", launch, self.script]
        with (self.root / "results" / "stdout").open("w") as stdout:
            return subprocess.Popen(
                command,
                cwd=self.root,
                env={"PATH": f"{self.prefix / 'bin'}:{os.defpath}"},
                stdout=stdout,
                stderr=stdout,
            )

    def run(self, files, without=()):
        assert self.start(files, without).wait(timeout=120) == 0
        return self.results()

    def stdout(self):
        return (self.root / "results" / "stdout").read_text()

    def results(self):
        print(self.stdout())  # pytest shows it if the test fails
        results = json.loads((self.root / "results" / "results.json").read_bytes())
        assert "score" in results
        _check_fields(results, TOP_FIELDS)
        for test in results["tests"]:
            _check_fields(test, TEST_FIELDS)
        return results


def _check_fields(found, documented):
    for name, value in found.items():
        allowed = documented[name]
        assert value in allowed if isinstance(allowed, set) else isinstance(value, allowed), name
