"""IPython's syntax, pasted text and cells that do not parse."""

import json
import traceback

import pytest
from loaded_programs import answer, notebook, result_of

from autograder.loading import load

VALUE = "class Value:\n    def f(self): return 1"
FAILING = "class Value:\n    def f(self): return 1 / 0"

DRESSED = {
    "time": "%%time\n{}",
    "capture": "\n# quiet\n%%capture out\n%%time\n{}",
    "line magics": "%matplotlib inline\n!pip install a \\\n  b\n{}\n%timeit boom()",
    "magic in a block": "if False:\n    !ls\n    %cd ..\n{}",
    "assigned magic": "\n\nfiles = !ls\n{}",
    "magic in a function": "def g():\n    a, b = !ls\n{}",
    "help": "Value?\n{}\n??Value",
    "automagic": "pip install numpy\n{}",
    "python 2 print": "print 'a'\n{}\nprint 'b'",
    "open bracket": "x = foo(1,\n{}\ny = [",
    "open string": "x = 'a\n{}",
    "class in a string": "print 'a'\n{}\nx = '''\nclass Value(\n'''",
    "stray indent": "{}\nx = 1\n  y = 2",
    "byte order mark": "\ufeff{}",
    "null": "x = \0\n{}",
}


def load_cell(text):
    cells = [{"cell_type": "markdown", "source": "# Title"}, {"cell_type": "code", "source": text}]
    return load({"hw.ipynb": json.dumps({"cells": cells}).encode()}, ["Value"])


@pytest.mark.parametrize("dress", DRESSED.values(), ids=DRESSED.keys())
def test_a_class_loads_and_keeps_its_line_numbers(dress):
    assert answer(load_cell(dress.format(VALUE)), "Value().f()") == 1

    program = load_cell(dress.format(FAILING))
    with pytest.raises(ZeroDivisionError) as raised:
        answer(program, "Value().f()")
    frame = traceback.extract_tb(raised.tb)[-1]
    location = program.locate(frame.filename, frame.lineno)
    assert (location.cell, location.text) == (2, "def f(self): return 1 / 0")


@pytest.mark.parametrize(
    "text",
    [
        "  class Value:\n      def f(self): return 1",
        ">>> class Value:\n...     def f(self): return 1",
        "In [1]: class Value:\n   ...:     def f(self): return 1",
        VALUE.replace(" ", "\u00a0"),
        VALUE.replace("\n", "\r\n"),
        "print 'a'\nK = [\n1,\n2]\nclass Value:\n    def f(self): return K[0]",
        "%time K = 1\nclass Value:\n    def f(self): return K",
        "%pylab inline\nclass Value:\n    def f(self): return np.exp(0) * cos(0)",
        "import math\n  print(1)\nclass Value:\n    def f(self): return math.exp(0)",
        "class Value:\n    def f(self):\n        '\\d'\n        return (3\n%2)",
    ],
)
@pytest.mark.filterwarnings("error")
def test_pasted_and_untidy_cells_load(text):
    assert answer(load_cell(text), "Value().f()") == 1


@pytest.mark.parametrize("magic", ["%%bash", "%%timeit", "%%script false", "%%writefile a.txt"])
def test_a_cell_that_defines_nothing_in_jupyter_defines_nothing_here(magic):
    assert result_of([VALUE, f"{magic}\n{FAILING}"]) == 1


def test_a_script_exported_from_a_notebook_loads():
    script = (
        "get_ipython().run_line_magic('matplotlib', 'inline')\n"
        "get_ipython().system('pip install boom')\n"
        f"get_ipython().run_cell_magic('time', '', {VALUE!r})"
    )
    assert result_of({"hw.py": script}) == 1


@pytest.mark.parametrize(
    ("broken", "line"),
    [
        ("x = 1\nclass Value:\n    def f(self) return 1", 3),
        ("class Value:\n    def f(self):\n        print 'a'", 3),
        ("class Value:\n    def f(self):\n        x = 1\ny = 2\n    def g(self): pass", 5),
        ("@decorated\nclass Value\n    pass", 2),
        ("class Value:\n    return 1", 2),
        ("class Base\nclass Value(Base): pass", 1),
    ],
)
def test_a_broken_last_definition_is_reported_and_no_draft_is_graded(broken, line):
    program = load({"hw.ipynb": notebook(VALUE, broken, "def step(): pass")}, ["Value", "step"])
    location = program.unparsable["Value"].location
    assert (location.cell, location.line) == (2, line)
    assert list(program.unparsable) == ["Value"]


def test_a_typo_in_one_attached_method_spoils_that_method_alone():
    draft, broken = "def g(self): return 2\nValue.g = g", "x = 1\ndef g(self) return 2\nValue.g = g"
    program = load({"hw.ipynb": notebook(VALUE, draft, broken)}, ["Value"])
    assert answer(program, "Value().f()") == 1
    assert "hw.ipynb, cell 3, line 2" in program.concerns[0]
    with pytest.raises(SyntaxError, match="expected ':'") as raised:
        answer(program, "Value().g()")
    frame = traceback.extract_tb(raised.tb)[-1]
    assert program.locate(frame.filename, frame.lineno).text == "def g(self) return 2"


def test_a_broken_draft_is_forgotten():
    assert result_of(["class Value(:", VALUE, "Value = = 3"]) == 1


@pytest.mark.parametrize("addition", ["Value.g = lambda: (", "@patch\ndef g(self: Value) pass"])
def test_a_broken_addition_to_a_class_is_a_concern(addition):
    program = load({"hw.ipynb": notebook(VALUE, addition)}, ["Value"])
    assert answer(program, "Value().f()") == 1
    assert "hw.ipynb, cell 2" in program.concerns[0]
