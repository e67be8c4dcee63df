"""A course that sets a package, whose engine has a class for each op and gradients on leaves."""

import subprocess
import sys
from zipfile import ZipFile

import pytest
from judging import faults, grade, planted, problem
from nbformat import reads
from student_repos import notebook, run_in_kernel, run_pytest, shown, write

from autograder.assignment.lookup import find_assignment
from autograder.errors import UserError
from autograder.gradescope import KEY
from autograder.gradescope.export import write_autograder
from autograder.key.key import Key
from autograder.release.repo import release

DECLARATION = """
points = {"add": 1, "mul": 1, "div": 1, "exp": 1, "graphs": 2}
engine = Engine(points=points, names={"Value": "Scalar", "grad": "derivative"})
assignment = Assignment("hw", [engine], solution="minitorch", provided=["data"])
"""
SCALAR = """
from .autograd import propagate
from .functions import Add, Exp, Inv, Mul

class Scalar:
    def __init__(self, data, rule=None, inputs=()):
        self.data, self.derivative, self.history = data, None, {"rule": rule, "inputs": inputs}
    def __add__(self, other): return Add.apply(self, other)
    def __mul__(self, other): return Mul.apply(self, other)
    def __truediv__(self, other): return Mul.apply(self, Inv.apply(other))
    def exp(self): return Exp.apply(self)
    def backward(self): propagate(self)
"""
FUNCTIONS = """
import math
import minitorch

class Function:
    @classmethod
    def apply(cls, *inputs):
        return minitorch.Scalar(cls.forward(*(x.data for x in inputs)), cls, inputs)
""" + "".join(
    f"""
class {name}(Function):
    @staticmethod
    def forward({inputs}):
        return {value}  # SOLUTION
    @staticmethod
    def backward(d, {inputs}):
        return {gradients}  # SOLUTION
"""
    for name, inputs, value, gradients in [
        ("Add", "a, b", "a + b", "d, d"),
        ("Mul", "a, b", "a * b", "d * b, d * a"),
        ("Exp", "a", "math.exp(a)", "[d * math.exp(a)]"),
        ("Inv", "a", "1 / a", "[-d / a**2]"),
    ]
)
AUTOGRAD = """
def propagate(node, d=1.0):
    ### BEGIN SOLUTION
    rule, inputs = node.history["rule"], node.history["inputs"]
    for x, share in zip(inputs, rule.backward(d, *(x.data for x in inputs)) if rule else ()):
        if x.history["rule"]:
            propagate(x, share)
        else:
            x.derivative = (x.derivative or 0) + share
    ### END SOLUTION
"""
PACKAGE = {
    "minitorch/__init__.py": "from .scalar import *\nfrom .functions import *",
    "minitorch/scalar.py": SCALAR,
    "minitorch/functions.py": FUNCTIONS,
    "minitorch/autograd.py": AUTOGRAD,
    "minitorch/notes.txt": "Start with functions.py.",
}
LITTER = {"minitorch/__pycache__/autograd.pyc": AUTOGRAD, "minitorch/autograd.py~": AUTOGRAD}


def declared(folder, changes=()):
    files = {"assignment.py": DECLARATION, "data/sets/xor.csv": "0,1", **PACKAGE, **LITTER}
    return find_assignment(write(folder, files | dict(changes)))


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    release(declared(folder / "hw"), folder / "repo", "https://example.org/gradcheck.whl")
    return folder / "repo"


@pytest.fixture(scope="module")
def key(repo):
    return Key.from_bytes((repo / "practice.key").read_bytes())


def with_bug(file, old, new):
    return PACKAGE | {f"minitorch/{file}": planted(PACKAGE[f"minitorch/{file}"], old, new)}


def test_the_starter_keeps_the_layout_and_works_with_pytest_and_check(repo):
    pytest.importorskip("ipykernel")
    released = {path.relative_to(repo).as_posix() for path in repo.rglob("*") if path.is_file()}
    assert released >= {*PACKAGE, "data/sets/xor.csv"} and released.isdisjoint(LITTER)
    assert "d * b" not in (repo / "minitorch/functions.py").read_text()
    write(repo, with_bug("functions.py", "-d / a**2", "d / a**2"))
    assert run_pytest(repo).faults == {"div": "wrong"}
    cells = ("import minitorch\nfrom gradcheck_student import check", "check('mul')")
    assert shown(run_in_kernel(reads(notebook(*cells), 4), repo)) == ["mul is correct"]


def test_a_file_without_markers_is_not_released(tmp_path):
    unmarked = {"minitorch/autograd.py": AUTOGRAD.replace("SOLUTION", "")}
    with pytest.raises(UserError, match="no solution region in backward"):
        release(declared(tmp_path / "hw", unmarked), tmp_path / "repo", "https://example.org/x")


def test_gradescope_gets_a_key_that_grades_the_package(tmp_path):
    write_autograder(declared(tmp_path / "hw"), tmp_path / "hw.zip", "1")
    key = Key.from_bytes(ZipFile(tmp_path / "hw.zip").read(KEY))
    assert key.places == {"Scalar": "minitorch/scalar.py"}
    assert faults(grade(key, {f"repo/src/{path}": text for path, text in PACKAGE.items()})) == {}


def test_a_bug_in_an_ops_class_costs_once_and_is_shown_there(key, tmp_path):
    files = with_bug("functions.py", "d * b, d * a", "d * a, d * b")
    result = grade(key, files)
    assert (result.score, result.review) == (5.5, ())
    failure = problem(result, "mul").failure
    assert failure.location.text.startswith("return d * a, d * b")
    assert failure.code.startswith("from minitorch.scalar import Scalar\n")
    subprocess.run([sys.executable, "-c", failure.code], cwd=write(tmp_path, files), check=True)


def test_a_bug_in_the_traversal_costs_only_graphs(key):
    result = grade(key, with_bug("autograd.py", "propagate(x, share)", "propagate(x)"))
    assert (result.score, problem(result, "graphs").score) == (4, 0)
