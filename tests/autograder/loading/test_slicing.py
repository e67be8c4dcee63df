"""In every notebook here the right answer is 1, and `boom` marks code that must not run."""

import pytest
from loaded_programs import answer, as_files, chosen_lines, notebook, result_of

from autograder.loading import load, load_cells

EMPTY = "class Value: pass"
ONE = "class Value:\n    def f(self): return 1"


def returning(expression):
    return f"class Value:\n    def f(self): return {expression}"


def cases(**notebooks):
    return pytest.mark.parametrize("cells", notebooks.values(), ids=notebooks.keys())


@cases(
    assignment=[EMPTY, "def f(self): return 1\nValue.f = f\ndef f(x): return boom"],
    setattr=[EMPTY, "setattr(Value, 'f', lambda self: 1)"],
    loop=[EMPTY, "for n in 'fg':\n    def m(self): return 1\n    setattr(Value, n, m)"],
    loop_that_tries_each=[EMPTY, "for n in 'fg':\n    setattr(Value, n, lambda s: 1)\n    Value()"],
    comprehension=[EMPTY, "[setattr(Value, n, lambda s: 1) for n in 'fg']"],
    loop_over_classes=[EMPTY, "for cls in (Value,):\n    cls.f = lambda self: 1"],
    alias=[EMPTY, "V = Value", "V.f = lambda self: 1"],
    subclass_of_itself=[ONE, "class Value(Value):\n    def g(self): pass"],
    renamed=["class Node: pass", "Value = Node", "Node.f = lambda self: 1"],
    decorator=[EMPTY, "def m(g): setattr(Value, g.__name__, g)", "@m\ndef f(self): return 1"],
    decorator_with_class=[
        EMPTY,
        "def to(cls):\n    return lambda g: setattr(cls, g.__name__, g)",
        "@to(Value)\ndef f(self): return 1",
    ],
    annotation=[
        EMPTY,
        "def patch(g): setattr(g.__annotations__['self'], g.__name__, g)",
        "@patch\ndef f(self: Value, x: Absent = 0) -> Absent: return 1",
    ],
    class_method=[
        "class Value:\n    @classmethod\n    def op(cls, g): cls.f = g\n    def n(s): Value()",
        "Value.op(lambda self: 1)",
    ],
    class_method_as_decorator=[
        "class Value:\n    @classmethod\n    def op(cls, g): cls.f = g",
        "@Value.op\ndef one(self): return 1",
    ],
    bare_call=[EMPTY, "def install():\n    Value.f = lambda self: 1", "install()"],
    call_with_class=[EMPTY, "def add(cls): cls.f = lambda self: 1", "add(Value)"],
    factory=[
        EMPTY,
        "def make():\n    def m(self): return Value() and 1\n    return m",
        "for n in 'fg': setattr(Value, n, make())",
    ],
    registry_object=[
        EMPTY,
        "class Ops:\n    def add(self, g): Value.f = g\nops = Ops()",
        "@ops.add\ndef one(self): return 1",
    ],
    subclass_hook=[
        EMPTY,
        "class Op:\n    def __init_subclass__(cls): Value.f = cls.run",
        "class One(Op):\n    def run(self): return 1",
    ],
    guarded=[EMPTY, "if not hasattr(Value, 'g'):\n    Value.g = 1\n    Value.f = lambda s: s.g"],
    above_the_class=["Value.f = lambda self: 1", EMPTY],
    not_to_a_dropped_draft=[EMPTY, "Value.f = boom", ONE],
)
def test_methods_attached_later_count(cells):
    assert result_of(cells) == 1


@cases(
    constant=["K = 1", returning("K")],
    later_constant=[returning("K"), "K = 2", "K = 1"],
    derived=["a, b = 3, boom", "K = a - 2", "a = boom", returning("K")],
    summed=["K = 0\nfor i in range(2): K += i", returning("K")],
    table=["T = {}", returning("T['k']"), "T['k'] = 1"],
    appended=["T = []\nT.append(1)", returning("T[0]")],
    registered=[
        "T = {}\ndef reg(g): T['k'] = g",
        "@reg\ndef one(): return 1",
        returning("T['k']()"),
    ],
    set_by_a_function=["def init():\n    global K\n    K = 1", "init()", returning("K")],
    instance=[returning("ONE.k"), "ONE = Value()\nONE.k = 1"],
    place_holder=["ONE = None", returning("int(ONE is not None)"), "ONE = Value()"],
    default_argument=["K = 1", "class Value:\n    def f(self, k=K): return k", "K = boom"],
    import_below=[returning("math.floor(1.5)"), "import math, absent_library"],
    base_below=["class Value(Base): pass", "class Base:\n    def f(self): return 1"],
    decorator_below=["@dataclass\n" + ONE, "from dataclasses import dataclass"],
    submodule=["import xml.dom\nimport xml", returning("xml.dom.Node.ELEMENT_NODE")],
    fallback=["try:\n    from absent import K\nexcept ImportError:\n    K = 1", returning("K")],
    looked_up=["def one(): return 1\nK = boom", returning("globals()['o' + 'ne']()")],
    evaluated=["def one(): return 1\nK = boom", returning("eval('one()')")],
    deleted=["def one(): return 1", returning("one()"), "del one, Value"],
    flag_put_back=["K = 1", returning("K"), "K = 0\ntry:\n    Value()\nfinally:\n    K = 1"],
    class_variable=[
        "from dataclasses import dataclass\nfrom typing import ClassVar",
        "@dataclass\nclass Value:\n    T: ClassVar[list] = [1]\n    def f(s): return s.T[0]",
    ],
    python_2_bridges=[
        "from __future__ import division\nfrom builtins import range",
        "from past.builtins import xrange",
        returning("len(xrange(1)) * len(range(1))"),
    ],
)
def test_the_globals_that_functions_read_are_there(cells):
    assert result_of(cells) == 1


@pytest.mark.parametrize(
    "change",
    [
        "np.fill_diagonal(T, 1)",
        "np.fill_diagonal(T[:1], 1)",
        "from numpy import copyto\ncopyto(T, 1)",
        "np.put(T, [0], 1)",
        "np.putmask(T, T == 0, 1)",
        "np.add.at(T, (0, 0), 1)",
        "np.exp(T, out=T)",
        "same = np.add(T, 1, out=T)",
        "T[0, 1] = -1\nT[1, 0] = 1\nT[1, 1] = 2\nT[0, 0] = 3\nT[0, 1] = 1\nT.sort()",
        "for k in range(2):\n    np.put(T, k, 1)",
        "def fill(m): np.fill_diagonal(m, 1)\nfill(T)",
        "def fill(): np.fill_diagonal(T, 1)\nfill()",
    ],
)
def test_a_constant_that_a_library_changes_in_place_is_changed(change):
    cells = ["import numpy as np\nT = np.zeros((2, 2))", returning("T[0, 0]"), change]
    assert result_of([*cells, "print(T, boom)\nnp.put(boom, 0, T)"]) == 1


@cases(
    helper=["def f(): return 1", returning("f()"), "f = Value()\nf = f.boom"],
    helper_to_a_result=["def f(): return 1", returning("f()"), "f = f()"],
    module=["import math", returning("math.floor(1.5)"), "math = 3"],
    imported=["from math import exp", returning("exp(0)"), "exp = exp(boom)"],
    aliased=["import math\nexp = math.exp", returning("exp(0)"), "for exp in boom: pass"],
    graded=[ONE, "Value = Value()"],
    builtin=["sum = 0", returning("sum([1])"), "sum = boom"],
    starred=["e = boom\nfrom math import *", returning("log(e)"), "e = 5\nlog = []"],
    constant_over_a_star=["from math import *\ngamma = 1", returning("gamma")],
    star_below=[returning("exp(0)"), "from math import *"],
    star_over_a_helper=["def exp(x): return x", returning("exp(1) * cos(0)"), "from math import *"],
    star_over_a_builtin=[returning("max(0, 1)"), "from numpy import *"],
    unknown_star=["def mean(x): return 1", "from statistics import *", returning("mean(mode)")],
    constant=["e = 1", returning("e"), "a = Value()\ne = a * boom"],
    loop_variable=["h = 1", returning("h"), "for h in (2, 3): print(h)"],
    under_main=["K = 1", returning("K"), "if __name__ == '__main__':\n    K = 2"],
    framework=["import numpy as np", returning("np.exp(0)"), "import jax.boom as np"],
    library_version=[ONE, "from micrograd.engine import Value"],
)
def test_a_demo_does_not_replace_what_the_work_uses(cells):
    assert result_of(cells) == 1


@cases(
    training=[ONE, "while True:\n    Value().boom()"],
    tape=[
        "T = []\nclass Value:\n    def __init__(s): T.append(s)\n    def f(s): return len(T)",
        "a = Value()\nValue()\nfor i in boom:\n    T.clear()\n    Value()",
    ],
    training_function=[
        ONE,
        "class Net:\n    def __call__(self): return Value()\nnet = Net()",
        "def train():\n    Value.count = 0\n    net(boom)\ntrain()",
    ],
    library_settings=["import math", returning("math.floor(1.5)"), "math.boom()\nmath.x = boom"],
    library_object=[
        "import random\nrng = random.Random(0)",
        returning("rng.randint(1, 1)"),
        "rng.shuffle(boom)",
    ],
    annotations=["import absent", "class Value:\n    def f(s: absent.T) -> absent.T: return 1"],
    unused_star=["from absent import *", returning("len([1])")],
    local_names=["x = i = boom", returning("[x for x in [1] for i in [2]][0]")],
    earlier_draft=["class Value(boom): pass", ONE],
    passed_to_a_constructor=[ONE, "class A:\n    def __init__(self, c): self.c = boom\nA(Value)"],
    decorated_demo=[ONE, "@boom\ndef show(v: Value): pass"],
    top_level_await=[ONE + "\nawait boom()"],
)
def test_nothing_else_runs(cells):
    assert result_of(cells) == 1


@pytest.mark.parametrize(
    "block",
    [
        "if __name__ == '__main__':\n{}",
        "if True:\n{}",
        "if False:\n    boom\nelif 1:\n{}",
        "try:\n{}\nexcept Exception as error:\n    print(error)",
        "import contextlib\nwith contextlib.nullcontext():\n{}",
    ],
)
def test_a_definition_in_a_block_counts_without_the_demo_beside_it(block):
    body = "    class Value:\n        def f(self): return 1\n    Value().boom()"
    assert result_of([returning(2), block.format(body)]) == 1


def test_a_definition_that_is_switched_off_does_not_count():
    assert result_of([ONE, "if False:\n    class Value: pass"]) == 1


def test_a_name_that_only_training_binds_stays_unbound():
    with pytest.raises(NameError, match="'n'"):
        result_of([returning("n"), "for n in range(3): Value()"])


def test_each_statement_knows_what_it_binds_and_who_needs_it():
    cells = ["import os, math", returning("math.e"), "def step(): return math.pi"]
    program = load({"hw.ipynb": notebook(*cells)}, ["Value", "step", "absent"])
    statements = program.modules[program.homes["Value"]]
    assert [(each.binds, each.needed_by, each.is_import) for each in statements] == [
        (("math",), ("Value", "step"), True),
        (("Value",), ("Value",), False),
        (("step",), ("step",), False),
    ]
    assert "absent" not in program.homes


def test_a_failed_redefinition_leaves_no_draft_to_grade():
    program = load({"hw.ipynb": notebook(ONE, "class Value(boom): pass")}, ["Value"])
    assert chosen_lines(program) == ["class Value(boom): pass"]


def test_a_history_forgives_typos_that_were_put_right():
    typo, fixed = "def f(self) return 2\nValue.f = f", "def f(self): return 1\nValue.f = f"
    assert answer(load_cells(["class Value", EMPTY, typo, fixed], ["Value"]), "Value().f()") == 1


def test_a_history_outranks_the_scripts_beside_it():
    files = as_files({"old.py": returning(2), "k.py": "K = 1"})
    program = load_cells(["", "from k import K", returning("K")], ["Value"], files)
    assert answer(program, "Value().f()") == 1
    assert program.concerns == ()
    assert program.modules[program.homes["Value"]][-1].location.cell == 3
