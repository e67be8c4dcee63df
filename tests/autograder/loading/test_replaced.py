"""Written work that something emptier replaces goes to review. Ordinary drafts do not."""

import pytest
from loaded_programs import answer, as_files

from autograder.loading import load

TINY = "class Value:\n    def __init__(self, x): self.x = x\n"
WHOLE = TINY + "".join(f"    def {op}(self): return self.x + 1\n" for op in ("exp", "log", "tanh"))
EXP = "def exp(self): return self.x\n"
STUB = "def exp(self): raise NotImplementedError\n"
ATTACH = "Value.exp = exp\n"
STEP = "def step(w, dw):\n    new = w - dw\n    return new\n"


def concerns(files):
    files = {"hw.ipynb": files} if isinstance(files, list) else files
    return load(as_files(files), ["Value", "step"]).concerns


REPLACED = {
    "an attached stub": [WHOLE, STUB + ATTACH],
    "a stub given by setattr": [WHOLE, STUB + "setattr(Value, 'exp', exp)"],
    "a stub given by a decorator": [WHOLE, "@add_to(Value)\n" + STUB],
    "a stub between the work and its attachment": [TINY + EXP, STUB + ATTACH],
    "a class with one stub": [WHOLE, WHOLE.replace("return self.x + 1", "pass", 1)],
    "a scratch class": [WHOLE, TINY],
    "an empty class": [WHOLE, "class Value: pass"],
    "a new class below attached methods": [TINY + EXP + ATTACH + "Value.log = exp", TINY],
    "a function that raises": [STEP, "def step(w, dw): raise NotImplementedError"],
    "a function that reads nothing": [STEP, "def step(w, dw): print('to do')"],
    "a template with a gap": [STEP, "def step(w, dw):\n    a, b = None, None\n    return a, w"],
}
ORDINARY = {
    "a class that grows": [TINY, WHOLE],
    "a draft that drops a method": [WHOLE, WHOLE.rpartition("    def")[0]],
    "a scratch class that is put right": [WHOLE, TINY, WHOLE],
    "a class that extends itself": [WHOLE, "class Value(Value): pass"],
    "methods moved out of the class": [WHOLE, TINY, EXP + ATTACH],
    "a stub that is filled in": [TINY, STUB + ATTACH, EXP + ATTACH],
    "a stub that was never written": [TINY, STUB + ATTACH, STUB + ATTACH],
    "a stub that is never attached": [TINY, EXP + ATTACH, STUB],
    "a shorter function": [STEP, "def step(w, dw): return w - dw"],
    "a raise left below the work": [STEP, STEP + "    raise NotImplementedError"],
    "a gap that is filled": [STEP, STEP.replace("    new =", "    new = None\n    new =")],
}


@pytest.mark.parametrize("case", REPLACED)
def test_replaced_work_is_a_concern_that_names_both_cells(case):
    (concern,) = concerns(REPLACED[case])
    assert "hw.ipynb, cell 1" in concern and "hw.ipynb, cell 2" in concern


@pytest.mark.parametrize("case", ORDINARY)
def test_ordinary_drafts_are_no_concern(case):
    assert concerns(ORDINARY[case]) == ()


def test_a_notebooks_stub_may_replace_work_in_a_script():
    files = {"engine.py": WHOLE, "hw.ipynb": ["from engine import Value", STUB + ATTACH]}
    assert any("engine.py, line 1" in each and "cell 2" in each for each in concerns(files))


def test_the_last_definition_is_still_the_one_graded():
    program = load(as_files({"hw.ipynb": [WHOLE, TINY]}), ["Value"])
    assert not answer(program, "hasattr(Value, 'exp')")
