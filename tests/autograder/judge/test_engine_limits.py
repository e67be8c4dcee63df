"""A course may stop short of what an engine could do."""

import engines
import pytest
from declaring import declare, validated
from judging import built, faults, grade, marked, planted, problem
from tensor_engines import CLOSURES, FUNCTIONS

from autograder.assignment import Assignment, TensorEngine

STACKS = """
class Tensor:
    def __init__(self, data, *edges):
        self.data, self.edges, self.grad = data, edges, 0

    def backward(self, g):
        self.grad = self.grad + g.data
        for source, back in self.edges:
            source.backward(Tensor(shrink(back(g.data), source.data.shape)))

    def __add__(self, other):
        return Tensor(self.data + other.data, (self, lambda g: g), (other, lambda g: g))

    def __matmul__(self, other):
        a, b = self.data, other.data
        edges = (self, lambda g: g @ b.swapaxes(-1, -2)), (other, lambda g: a.swapaxes(-1, -2) @ g)
        return Tensor(a @ b, *edges)

def shrink(g, shape):
    g = g.sum(tuple(range(g.ndim - len(shape))))
    return g.sum(tuple(n for n, size in enumerate(shape) if size == 1), keepdims=True)
"""
NO_BATCH_OF_ONE = planted(STACKS, "if size == 1", "if False")
BATCHED = """TensorEngine(points={"matmul": 1, "graphs": 1}, given=["add"], batched_matmul=True,
    spellings={"backward": "x.backward(upstream)"})"""


def test_a_batch_of_one_is_tried_if_the_solution_can_take_it(tmp_path):
    key = built(declare(tmp_path, BATCHED, STACKS))
    assert faults(marked(key, STACKS)) == {}
    assert faults(marked(key, NO_BATCH_OF_ONE)) == {"matmul": "wrong"}


def test_a_batch_of_one_is_left_out_otherwise_and_validate_says_so(tmp_path):
    is_valid, said = validated(declare(tmp_path, BATCHED, NO_BATCH_OF_ONE))
    assert is_valid and "cannot take `(1, 2, 3) @ (2, 3, 2)` or" in " ".join(said.split())


NUMBERS = """
class Value:
    def __init__(self, data, *edges):
        self.data, self.edges, self.grad = data, edges, 0

    def backward(self, g=1):
        self.grad += g
        for source, slope in self.edges:
            source.backward(slope * g)

    def __add__(self, other):
        other = other if isinstance(other, Value) else Value(other)
        return Value(self.data + other.data, (self, 1), (other, 1))
"""
CONSTANTS = 'Engine(points={"add": 1, "constants": 1, "graphs": 1})'


def test_gradients_that_are_whole_numbers_are_read(tmp_path):
    key = built(declare(tmp_path, 'Engine(points={"add": 1, "graphs": 1})', NUMBERS))
    assert any(5 in case.gradients.values() for case in key.problems[1].cases)
    assert faults(marked(key, NUMBERS)) == {}


def test_a_form_that_the_solution_lacks_is_asked_of_nobody(tmp_path):
    key = built(declare(tmp_path, CONSTANTS, NUMBERS))
    assert (key.problems[1].left_out, faults(marked(key, NUMBERS))) == (("2 + x",), {})
    wrong = planted(NUMBERS, "Value(other)", "Value(-other)")
    assert faults(marked(key, wrong)) == {"constants": "wrong"}


@pytest.mark.parametrize(
    "solution",
    [
        engines.CLOSURES,
        NUMBERS + "    def __radd__(self, other):\n        return slef + other",
        planted(NUMBERS, "Value(other)", "other"),
    ],
    ids=["has them all", "has a typo", "has none"],
)
def test_only_a_refusal_of_some_forms_leaves_them_out(tmp_path, solution):
    key = built(declare(tmp_path, CONSTANTS, solution))
    assert list(faults(marked(key, NUMBERS))) == ["constants"]


def test_a_tensor_engine_may_lack_a_form_too(tmp_path):
    points = dict.fromkeys(["add", "mul", "sum", "constants", "graphs"], 1)
    heading = "def __mul__(self, other):"
    wrapping = "other = other if isinstance(other, Tensor) else Tensor(other)"
    solution = planted(CLOSURES, heading, f"{heading}\n        {wrapping}")
    key = built(declare(tmp_path, f"TensorEngine(points={points})", solution))
    assert (key.problems[3].left_out, faults(marked(key, solution))) == (("x + 2",), {})
    assert list(faults(marked(key, CLOSURES))) == ["constants"]


def test_an_op_may_be_graded_on_its_values_alone():
    spellings = {"Tensor": "Array", "data": "x.numpy()", "grad": "x.gradient.numpy()"}
    spellings |= {
        "backward": "x.backward(upstream)",
        "add": "plus(x, y)",
        "div": "divide(x, y)",
        "log": "ln(x)",
    }
    points = dict.fromkeys(["div", "log", "graphs"], 1)
    engine = TensorEngine(
        points=points, given=["add"], forward_only=["div"], spellings=spellings, scalar_shape=(1,)
    )
    key, source = (
        built(Assignment("hw", [engine])),
        planted(FUNCTIONS, "b.numpy(), *edges", "b.numpy()"),
    )
    assert faults(marked(key, source)) == {}
    result = grade(key, planted(source, "Array(a.numpy() / b", "Array(a.numpy() * b"))
    assert (faults(result), result.score) == ({"div": "wrong"}, 2)
    assert problem(result, "log").remarks[0].subject == "div"  # its gradient divides
