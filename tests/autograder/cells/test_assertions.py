"""What the worker is given of an assertion, and what the judge makes of the reply."""

import ast
import contextlib

import numpy as np
import pytest

from autograder.kinds.test_cells.conditions import Incomparable, holds, untagged
from autograder.kinds.test_cells.rewriting import split
from autograder.sandbox.worker.script import ATTEMPT, CHECK, COMPARED
from autograder.sandbox.worker.tampering import compared
from autograder.sandbox.worker.test_cell import _attempt, _tagged
from autograder.sandbox.worker.values import pack, unpack

IMPORTS = """
import math, unittest, pytest
import numpy as np
from numpy.testing import assert_allclose
from nose.tools import assert_equal, assert_almost_equal, assert_true
def rel_error(x, y):
    return np.max(np.abs(x - y) / np.maximum(1e-8, np.abs(x) + np.abs(y)))
"""
# Each with a right result of `f` and a wrong one. 731 stands for the secret.
FORMS = [
    ("assert f() == 731", 731, 730),
    ("assert f() == (731, 1)", (731, 1), [731, 1]),
    ("assert f() == {731: {1, 2}}", {731: {2, 1}}, {731: [1, 2]}),
    ("assert 730 < f() <= 731, 'too far'", 731, 730),
    ("assert f() != 731", 1, 731),
    ("assert f() in [731, 2]", 2, 3),
    ("assert 731 in f()", [731], [1]),
    ("assert f() is None or f().shape == (731,)", None, np.zeros(2)),
    ("assert not f() > 731 and f() > 0", 1, 800),
    ("assert np.allclose(f(), [731, 1], atol=1e-3)", np.array([731.0, 1]), np.ones(2)),
    ("want = np.array([731, 1])\nassert (f() == want).all()", np.array([731, 1]), np.ones(2)),
    ("assert np.all(np.isclose(f(), 731))", np.full(2, 731.0), np.array([731, np.nan])),
    ("assert_allclose(f(), 731, rtol=1e-3)", 731.1, 735),
    ("np.testing.assert_array_equal(f(), [[731]])", np.array([[731]]), np.array([[1]])),
    ("assert math.isclose(f(), 731)", np.float32(731), 731.1),
    ("tol = 1e-6\nassert abs(f() - 731) < tol", 731.0, float("nan")),
    ("assert np.linalg.norm(f() - np.array([731])) / 2 < 1e-3", np.array([731]), np.ones(1)),
    ("assert rel_error(f(), np.array([731.0])) < 1e-8", np.array([731.0]), np.ones(1)),
    ("assert f() == pytest.approx(731)", 731.0000001, 731.1),
    ("assert_equal(f(), 731)", 731, 1),
    ("assert_almost_equal(f(), 731, places=2)", 731.001, 731.1),
    ("assert_true(f() == 731)", 731, 1),
    ("unittest.TestCase().assertLess(f(), 731)", 1, 731),
    ("if f() != 731:\n    raise AssertionError('no')", 731, 1),
    ("for n in range(3):\n    assert f() == 731", 731, 1),
    ("table = [(1, 731), (2, 731)]\nfor n, y in table:\n    assert f(n) == y", 731, 1),
    ("for n, y in zip([1, 2], [731, 731]):\n    assert f(n) == y", 731, 1),
    ("assert all(f(n) == 731 for n in range(3))", 731, 1),
    ("def same(x):\n    assert x == 731\nsame(f())", 731, 1),
    ("try:\n    assert f() == 731\nexcept AssertionError:\n    pass", 731, 1),
]


class Agreeable:
    def __eq__(self, other):
        return True

    __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __contains__ = __eq__

    def __sub__(self, other):
        return 0


def passes(cell, result):
    code, checks = split(ast.parse(IMPORTS + cell).body, {"f"}, ())
    assert "731" not in code
    verdicts = []

    def check(number, *operands):
        sent = [untagged(unpack(pack(_tagged(operand)))) for operand in operands]
        verdicts.append(False)
        with contextlib.suppress(Incomparable):
            verdicts[-1] = holds(checks[number].condition, sent)

    exec(code, {"f": lambda *_: result, CHECK: check, ATTEMPT: _attempt, COMPARED: compared})
    return bool(verdicts) and all(verdicts)


@pytest.mark.parametrize(("cell", "right", "wrong"), FORMS, ids=[form[0] for form in FORMS])
def test_the_judge_compares_and_keeps_the_answer(cell, right, wrong):
    assert passes(cell, right)
    assert not passes(cell, wrong)
    assert not passes(cell, Agreeable())
    assert not passes(cell, [Agreeable()]) or "!=" in cell


def test_an_input_that_the_work_may_change_stays_in_the_worker():
    code, (check,) = split(ast.parse("x = [1]\nf(x)\nassert x == [2]").body, {"f"}, ())
    assert "x = [1]" in code
    assert check.condition == "v0 == [2]"


def test_values_that_would_broadcast_past_memory_are_refused():
    assert not holds("numpy.allclose(v0, v1)", [np.ones((10**5, 1)), [1.0] * 10**5])
    assert holds("numpy.allclose(v0, v1)", [np.ones((100, 1)), [1.0] * 100])
