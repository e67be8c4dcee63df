"""Each way to install gradcheck brings the libraries that it imports."""

import ast
import io
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from base64 import urlsafe_b64decode
from hashlib import sha256
from importlib.metadata import PathDistribution, distribution
from pathlib import Path

from packaging.requirements import Requirement
from small_course import ISOLATION
from student_repos import IMPORTS, MSE, SQUARE, cloned, notebook, run_pytest, write

from autograder.release.wheel import JUDGING_NEEDS, build_wheel

ROOT = Path(__file__).parents[1]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
PROJECT = PYPROJECT["project"]
PACKAGES = PYPROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]


def names(requirements):
    return {Requirement(line).name.lower() for line in requirements}


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def required_by(library):
    for requirement in map(Requirement, library.requires or ()):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            needed = distribution(requirement.name)
            yield from (needed, *required_by(needed))


def environment(home, wheel, libraries):
    """A Python that has the wheel and links to these libraries, since a test has no network."""
    venv.create(home, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    wheel.extractall(packages)
    for library in libraries:
        for name in {file.parts[0] for file in library.files} - {"..", "__pycache__"}:
            if not (packages / name).exists():
                (packages / name).symlink_to(library.locate_file(name))
    return home / "bin" / "python"


def test_every_library_that_we_import_is_declared():
    sources = [path for package in PACKAGES for path in (ROOT / package).rglob("*.py")]
    imported = {
        name for path in sources if "master" not in path.parts for name in imported_by(path)
    }
    libraries = imported - set(PACKAGES) - sys.stdlib_module_names
    extras = PROJECT["optional-dependencies"]
    declared = names(PROJECT["dependencies"] + extras["cluster"] + extras["jax"] + extras["torch"])
    assert {"pyyaml" if name == "yaml" else name.lower() for name in libraries} <= declared
    assert names(PROJECT["dependencies"]) > JUDGING_NEEDS


def test_the_sandbox_bindings_are_pinned():
    versions = {x.name: x.specifier for x in map(Requirement, PROJECT["dependencies"])}
    assert [x.operator for name in ("landlockpy", "seccompy") for x in versions[name]] == ["=="] * 2


def test_the_wheels_record_lists_every_file_with_its_hash():
    wheel = zipfile.ZipFile(io.BytesIO(build_wheel()[1]))
    *files, record = wheel.namelist()
    *rows, last = (line.split(",") for line in wheel.read(record).decode().splitlines())
    assert [name for name, _, _ in rows] == files and last == [record, "", ""]
    for name, digest, size in rows:
        content = wheel.read(name)
        assert urlsafe_b64decode(digest.removeprefix("sha256=") + "=") == sha256(content).digest()
        assert int(size) == len(content)


def test_a_student_is_judged_with_only_what_their_wheel_declares(tmp_path):
    repo = cloned("hw3", tmp_path)
    wheel = zipfile.ZipFile(next(repo.glob("*.whl")))
    about = zipfile.Path(wheel, wheel.namelist()[-1].removesuffix("RECORD"))
    libraries = list(required_by(PathDistribution(about)))
    assert not {"flask", "ipython", "nbconvert"} & {each.name.lower() for each in libraries}
    python = environment(tmp_path / "home", wheel, libraries)

    cells = [f"!pip install numpy\n{IMPORTS}", SQUARE.replace("2 *", "3 *"), MSE, "def broken(:"]
    run = run_pytest(write(repo, {"hw3.ipynb": notebook(*cells)}), command=(python, "-m", "pytest"))
    assert (run.faults, run.last_line) == ({"square": "wrong"}, "Score: 5 / 7")
    check = [python, "-I", "-m", "autograder", "check", ".", "hw3.ipynb", *ISOLATION]
    assert "Score: 5 / 7" in subprocess.run(check, cwd=repo, capture_output=True, text=True).stdout
    on_demand = "nbformat, yaml, autograder.report.pages, autograder.student.explore"
    subprocess.run([python, "-I", "-c", f"import {on_demand}"], check=True)


def test_the_checker_needs_numpy_alone(tmp_path):
    wheel = zipfile.ZipFile(io.BytesIO(build_wheel()[1]))
    python = environment(tmp_path / "home", wheel, [distribution("numpy")])
    page = (ROOT / "docs" / "install.md").read_text("utf-8")
    write(tmp_path, {"example.py": page.split("```python\n")[1].split("```")[0]})
    printed = subprocess.check_output([python, "-I", tmp_path / "example.py"], text=True)
    assert "FAIL" in printed and "return 3 * x" in printed

    command = [python, "-I", "-m", "autograder", "release", "engine", "--out", tmp_path / "out"]
    refused = subprocess.run(command, capture_output=True, text=True)
    assert refused.returncode == 2 and "which is not installed" in refused.stderr
