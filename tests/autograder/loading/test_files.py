"""Modules beside the notebook, and the choice between files."""

import pytest
from loaded_programs import answer, as_files, comparable, result_of

from autograder.errors import UserError
from autograder.loading import load, load_work

HELPER = "import absent\ndef one(): return 1\nboom()"
PATCH = "Value.f = lambda self: 1"


def value(expression=1):
    return f"class Value:\n    def f(self): return {expression}"


@pytest.mark.parametrize(
    ("path", "statement", "call"),
    [
        ("util.py", "from util import one", "one()"),
        ("util.py", "from util import *", "one()"),
        ("util.py", "import util", "util.one()"),
        ("util.py", "import util as u", "getattr(u, 'one')()"),
        ("util.py", "from .util import *", "one()"),
        ("util.py", "from . import util", "util.one()"),
        ("util.py", "from cs231n.util import *", "one()"),
        ("util.py", "from cs231n import util", "util.one()"),
        ("util.py", "import cs231n.util", "cs231n.util.one()"),
        (
            "util.py",
            "try:\n  from a.b import *\nexcept ImportError:\n  from util import *",
            "one()",
        ),
        ("src/util.py", "import sys; sys.path.append('src')\nfrom util import one", "one()"),
        ("my work/a/util.py", "import a.util", "a.util.one()"),
        ("util/__init__.py", "import util", "util.one()"),
        ("Util-1.PY", "from util import one", "one()"),
        ("code.py", "from code import one", "one()"),
        ("util.py", "def late():\n    import util\n    return util.one()", "late()"),
        ("util.py", "%run -i ./util.py", "one()"),
    ],
)
def test_a_helper_is_found_and_sliced_wherever_it_lies(path, statement, call):
    assert result_of({path: HELPER, "hw.ipynb": [statement, value(call)]}) == 1


LAYOUTS = {
    "imported": {"engine.py": value(), "hw.ipynb": ["from engine import Value\nValue().boom"]},
    "imported in several ways": {
        "engine.py": value(),
        "a.py": "import typing\nif typing.TYPE_CHECKING:\n    from engine import Value",
        "b.py": "LOCAL = boom\nif LOCAL:\n    from engine import Value",
        "c.py": "try:\n    from engine import Value\nexcept ImportError:\n    boom",
    },
    "patched": {"engine.py": value(2), "hw.ipynb": ["from engine import *", PATCH]},
    "patched as an attribute": {"e.py": value(2), "hw.ipynb": ["import e", f"e.{PATCH}"]},
    "patched by an import": {
        "engine.py": value(2),
        "ops.py": f"from engine import Value\n{PATCH}",
        "hw.ipynb": ["from engine import Value\nimport ops"],
    },
    "registered in a module's table": {
        "engine.py": f"T = {{}}\ndef op(g): T['k'] = g\n{value('''T['k']()''')}",
        "hw.ipynb": ["from engine import Value, op", "@op\ndef one(): return 1"],
    },
    "extended": {
        "e.py": "class Value: pass",
        "hw.ipynb": ["from e import Value", "class Value(Value):\n    def f(self): return 1"],
    },
    "package": {
        "pkg/__init__.py": "from . import k\nfrom .engine import Value\nimport absent",
        "pkg/k.py": "K = 1",
        "pkg/engine.py": f"from pkg import k\n{value('k.K')}",
        "pkg.ipynb": ["from pkg import Value"],
    },
    "circle": {"a.py": f"from b import *\n{value('K')}", "b.py": "from a import *\nK = 1"},
    "names kept out of a star": {
        "a.py": "__all__ = ['x']\nx = 0\ndef one(): return 2",
        "hw.py": f"def one(): return 1\nfrom a import *\n{value('one()')}",
    },
    "written by a cell": {
        "engine.py": value(2),
        "hw.ipynb": [f"%%writefile engine.py\n{value('K')}", "%%writefile -a engine.py\nK = 1"],
    },
    "run notebook": {
        "a b.ipynb": [value(2), "%run hw.ipynb"],
        "hw.ipynb": ['%run "a b.ipynb"', PATCH],
    },
    "named after a library": {"math.ipynb": ["import math", value("math.exp(0)")]},
    "script named after a library": {
        "random.py": f"import random\n{value('random.randint(1, 1)')}"
    },
    "beside a library's namesake": {"math.py": "", "hw.py": f"import math\n{value('math.exp(0)')}"},
    "identical copies": {"hw.ipynb": [value()], "hw.py": f"# exported\n{value()}"},
    "stub": {"a.py": "class Value:\n    def f(self): raise NotImplementedError", "b.py": value()},
    "variable of that name": {"a.py": "Value = 3", "b.py": value()},
}


@pytest.mark.parametrize("files", LAYOUTS.values(), ids=LAYOUTS.keys())
def test_the_whole_of_the_work_is_graded_with_no_concern(files):
    assert result_of(files) == 1


def test_a_filled_in_template_is_no_rival_to_the_blank_one():
    template = "def relu(x):\n    out = None\n    {}\n    cache = x\n    return out, cache"
    files = {"a/layers.py": template.format("pass"), "copy.py": template.format("out = 1")}
    assert result_of(files, "relu(0)", ["relu"]) == (1, 0)


def test_a_template_that_returns_its_blanks_is_no_rival_to_work_that_ignores_it():
    blank = "def relu(x):\n    out = None\n    shape = x.shape\n    return out"
    files = {"a.py": f"{blank}\ndef other(): pass", "b.py": "def relu(x): return x"}
    assert result_of(files, "relu(1)", ["relu", "other"]) == 1


def test_the_copy_that_colab_makes_is_not_taken_for_a_leftover():
    files = {"hw.ipynb": [value(2)], "Copy of hw.ipynb": [value(), "def step(): pass"]}
    assert answer(load(as_files(files), ["Value", "step"]), "Value().f()") == 1


STARTER = """
class Value:
    def __init__(self): self.given = 0
    def f(self): raise NotImplementedError
    def g(self):
        "A docstring."
        pass
    def h(self): ...
def step(): ...
"""


def test_a_starter_is_no_rival_to_work_done_another_way():
    assert result_of({"a.py": STARTER, "old/b.py": value()}, names=["Value", "step"]) == 1


def test_work_that_was_begun_is_a_rival_to_finished_work():
    begun = STARTER.replace("def h(self): ...", "def h(self): return 3")
    work = load_work(as_files({"a.py": begun, "b.py": value()}), ["Value", "step"])
    assert [rival.path for rival in work.rivals] == ["a.py"]


def test_a_starter_does_not_hide_that_the_real_work_is_unreadable():
    program = load({"a.py": STARTER.encode(), "hw.ipynb": b"{"}, ["Value", "step"])
    assert "hw.ipynb cannot be read" in program.concerns[0]


def test_graded_names_may_be_spread_over_files():
    files = {"engine.py": value(), "hw.ipynb": ["def step(): return 2"]}
    assert result_of(files, "Value().f(), step()", ["Value", "step"]) == (1, 2)


@pytest.mark.parametrize("rival", ["a_old.py", "backup/hw.py", "a.py"])
def test_of_two_rivals_the_likelier_is_graded_and_the_other_can_be(rival):
    files = as_files({rival: value(2), "hw.ipynb": [value(), "def step(): pass"]})
    program = load(files, ["Value", "step"])
    assert answer(program, "Value().f()") == 1
    work = load_work(files, ["Value", "step"])
    (other,) = work.rivals
    assert answer(work.program_with(other, ["Value"]), "Value().f()") == 2
    assert comparable(program) == comparable(load(dict(reversed(files.items())), ["Value", "step"]))


def test_a_provided_file_replaces_the_students_copy():
    files = {"hw/util.py": "K = 2", "hw/hw.py": f"from util import K\n{value('K')}"}
    assert result_of(files, provided={"util.py": "K = 1"}) == 1


def test_a_provided_file_gives_way_to_a_copy_that_holds_the_work():
    assert result_of({"engine.py": value()}, provided={"engine.py": value(2)}) == 1


@pytest.mark.parametrize(
    "cell", ["from given import Value", "%run given.py", "from gone import Value"]
)
def test_work_that_is_not_the_students_is_not_graded(cell):
    program = load(
        as_files({"hw.ipynb": [cell, "Value()"]}), ["Value"], as_files({"given.py": value()})
    )
    assert program.homes == {}
    assert "no file handed in defines it" in program.concerns[0]


def test_an_unreadable_provided_file_is_the_instructors_error():
    with pytest.raises(UserError, match=r"provided file util\.py") as raised:
        load(as_files({"hw.py": value()}), ["Value"], {"util.py": b"\xff"})
    assert raised.type is UserError


def test_an_unreadable_file_is_a_concern_only_if_a_name_is_missing():
    files = {"hw.py": value().encode(), "cut.ipynb": b'{"cells": ['}
    assert load(files, ["Value"]).concerns == ()
    assert "cut.ipynb cannot be read" in load(files, ["Value", "step"]).concerns[0]
