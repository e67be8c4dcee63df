"""Each op of an engine is broken in turn. Each break is caught, and costs only its own problem."""

import pytest
from engines import CLOSURES, ENGINES, PATHS, SLOPES
from judging import built, faults, grade, key_of, marked, master_source, planted, problem

from autograder.assignment import Assignment, Engine

# The slope of each op that has a closure of its own, as it is spelt there.
SLOPE = {
    "add": "1.0",
    "mul": "other.data",
    "pow": "k * self.data ** (k - 1)",
    "exp": "out.data",
    "log": "(1 / self.data)",
    "tanh": "(1 - out.data ** 2)",
    "relu": "(self.data > 0)",
}
BACKWARD_BREAKS = {
    "overwrites": "self.grad = {} * out.grad",
    "drops upstream": "self.grad += {}",
    "adds upstream": "self.grad += {} + out.grad",
    "flips the sign": "self.grad -= {} * out.grad",
    "is off by a thousandth": "self.grad += 1.001 * {} * out.grad",
    "loses upstream's sign": "self.grad += {} * abs(out.grad)",
    "does nothing": "{}",
}


def graded(source, hangs=False):
    return marked(key_of("engine"), source, hangs=hangs)


def assert_costs_half_of(op, source):
    result = graded(source)
    assert faults(result) == {op: "wrong"}
    assert problem(result, op).score == 1
    assert result.status == "graded"


@pytest.mark.parametrize("seed", [None, "1"])
@pytest.mark.parametrize("engine", [*ENGINES, "master"])
def test_a_right_engine_earns_full_marks(engine, seed):
    result = grade(key_of("engine", seed), ENGINES.get(engine) or master_source("engine"))
    assert (faults(result), result.score, result.review) == ({}, 30, ())


# Each op meets three of the breaks, and each break three of the ops.
@pytest.mark.parametrize(
    ("op", "bug"),
    [(op, list(BACKWARD_BREAKS)[n - k]) for n, op in enumerate(SLOPE) for k in (0, 1, 3)],
)
def test_a_broken_closure_costs_half_of_its_own_problem(op, bug):
    line = f"self.grad += {SLOPE[op]} * out.grad"
    assert_costs_half_of(op, planted(CLOSURES, line, BACKWARD_BREAKS[bug].format(SLOPE[op])))


@pytest.mark.parametrize("op", SLOPE)
def test_a_backward_step_on_the_wrong_node_costs_half_of_its_own_problem(op):
    assert_costs_half_of(op, planted(CLOSURES, f"out.push = push  # {op}", "self.push = push"))


@pytest.mark.parametrize(
    ("op", "engine", "old", "new"),
    [
        ("add", CLOSURES, "+ other.data, (self, other))", "+ other.data)"),
        ("mul", CLOSURES, "* other.data, (self, other))", "* other.data)"),
        ("mul", CLOSURES, "* other.data, (self, other))", "* other.data, (self,))"),
        ("exp", CLOSURES, "math.exp(self.data), (self,)", "math.exp(self.data)"),
        ("add", CLOSURES, "other.grad += 1.0", "other.grad = 1.0"),
        ("mul", CLOSURES, "other.grad += self.data", "other.grad = self.data"),
        ("pow", CLOSURES, "self.data ** (k - 1)", "abs(self.data) ** (k - 1)"),
        ("pow", CLOSURES, "k * self.data ** (k - 1)", "2 * self.data"),
        ("relu", CLOSURES, "(self.data > 0)", "(out.data >= 0)"),
        ("relu", CLOSURES, "(self.data > 0)", "(out.grad > 0)"),
        ("sub", CLOSURES, "self + (-other)", "self + Value(-getattr(other, 'data', other))"),
        ("add", SLOPES, "[(a, 1.0), (b, 1.0)]", "[(a, 1.0), (b, -1.0)]"),
        ("add", SLOPES, "[(a, 1.0), (b, 1.0)]", "[(a, a.data), (b, b.data)]"),
        ("mul", SLOPES, "[(a, b.data), (b, a.data)]", "[(a, a.data), (b, b.data)]"),
        ("mul", SLOPES, "[(a, b.data), (b, a.data)]", "{a: b.data, b: a.data}.items()"),
        ("sub", SLOPES, "[(a, -1.0)]", "[(a, 1.0)]"),
        ("div", SLOPES, "-a.data / b.data ** 2", "a.data / b.data ** 2"),
        ("div", SLOPES, "-a.data / b.data ** 2", "-a.data / b.data"),
        ("pow", SLOPES, "self.data ** (k - 1)", "self.data ** k"),
        ("exp", SLOPES, "(self, np.exp(self.data))", "(self, self.data)"),
        ("log", SLOPES, "(self, 1 / self.data)", "(self, 1 / np.log(self.data))"),
        ("tanh", SLOPES, "/ (e + 1)", "/ (e.data + 1)"),
        ("relu", SLOPES, "float(self.data > 0)", "max(self.data, 0)"),
        ("add", PATHS, "a.backward(up); b.backward(up)", "a.backward(up); b.backward(1.0)"),
        ("sub", PATHS, "b.backward(-up)\n", "b.backward(up)\n"),
        ("sub", PATHS, "b.backward(-up)\n", "b.backward(-1.0)\n"),
        ("sub", PATHS, "a.backward(-1 * up)", "a.backward(-1)"),
        ("mul", PATHS, "b.backward(up * a.data)", "b.backward(a.data)"),
        ("div", PATHS, "a.backward(up / b.data)", "a.backward(up * b.data)"),
        ("div", PATHS, "-up * self.data / b.data", "-self.data / b.data"),
        ("pow", PATHS, "up * b * a.data", "up * abs(b) * a.data"),
        ("exp", PATHS, "a.backward(up * self.data)", "a.backward(up * exp(self.data))"),
        ("log", PATHS, "up / a.data", "up * a.data"),
        ("tanh", PATHS, "1 - self.data ** 2", "1 - a.data ** 2"),
        ("relu", PATHS, "up * (a.data > 0)", "up * (a.data > 0.1)"),
    ],
    ids=lambda value: "" if "class Value" in value else value,
)
def test_other_broken_backward_passes_cost_half_of_their_own_problem(op, engine, old, new):
    assert_costs_half_of(op, planted(engine, old, new))


@pytest.mark.parametrize(
    ("op", "engine", "old", "new"),
    [
        ("add", CLOSURES, "self.data + other.data", "self.data + abs(other.data)"),
        ("mul", CLOSURES, "self.data * other.data", "self.data + other.data"),
        ("sub", CLOSURES, "self + (-other)", "(-self) + other"),
        ("div", CLOSURES, "self * other ** -1", "other * self ** -1"),
        ("pow", CLOSURES, "self.data ** k,", "self.data ** int(k),"),
        ("exp", CLOSURES, "math.exp(self.data)", "2.718 ** self.data"),
        ("log", CLOSURES, "math.log(", "math.log10("),
        ("tanh", CLOSURES, "math.tanh(", "math.tan("),
        ("relu", CLOSURES, "max(self.data, 0.0)", "min(max(self.data, 0.0), 6)"),
        ("add", SLOPES, "a.data + b.data", "a.data - b.data"),
        ("sub", SLOPES, "Value(-a.data,", "Value(a.data,"),
        ("div", SLOPES, "Value(a.data / b.data", "Value(a.data // b.data"),
        ("exp", SLOPES, "Value(np.exp(self.data)", "Value(np.exp2(self.data)"),
        ("tanh", SLOPES, "(self * 2).exp()", "self.exp()"),
        ("mul", PATHS, "self.data * o.data", "self.data * self.data"),
    ],
    ids=lambda value: "" if "class Value" in value else value,
)
def test_a_wrong_value_costs_only_its_own_problem(op, engine, old, new):
    result = graded(planted(engine, old, new))
    assert faults(result) == {op: "wrong"}
    assert problem(result, op).failure.symptom == "value"


@pytest.mark.parametrize("op", ["add", "mul", "pow", "relu"])  # others are built on the first three
@pytest.mark.parametrize(
    ("body", "status"),
    [("1 / 0", "error"), ("raise NotImplementedError", "unfinished"), ("return", "wrong")],
)
def test_an_op_that_gives_no_node_costs_only_its_own_problem(op, body, status):
    result = graded(planted(CLOSURES, f"out.push = push  # {op}", body))
    assert faults(result) == {op: status}
    assert problem(result, op).score == 0


@pytest.mark.parametrize(
    ("body", "status"),
    [("while True: pass", "timeout"), ("import os; os._exit(3)", "error"), ("exit()", "error")],
)
def test_an_op_that_hangs_or_exits_costs_only_its_own_problem(body, status):
    source = planted(CLOSURES, "out.push = push  # pow", body)
    assert faults(graded(source, hangs=True)) == {"pow": status}


def test_an_absent_op_is_missing_and_the_ops_built_on_it_are_not():
    assert faults(graded(planted(CLOSURES, "def __pow__", "def power"))) == {"pow": "missing"}


def test_two_broken_ops_both_cost_and_a_third_built_on_them_does_not():
    source = planted(CLOSURES, "other.grad += 1.0", "other.grad += 2.0")
    source = planted(source, "other.grad += self.data", "other.grad += other.data")
    result = graded(source)
    assert faults(result) == {"add": "wrong", "mul": "wrong"}
    assert problem(result, "sub").remarks[0].kind == "excused"


def test_a_derived_op_with_a_bug_of_its_own_is_not_excused():
    source = planted(CLOSURES, "k * self.data ** (k - 1)", "self.data ** (k - 1)")
    source = planted(source, "self * other ** -1", "self * other ** -2")
    assert faults(graded(source)) == {"pow": "wrong", "div": "wrong"}


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("other + (-self)", "self - other", "wrong"),
        ("other * self ** -1", "self / other", "wrong"),
        ("other + (-self)", "other - self", "error"),
        ("other = other if isinstance(other, Value) else Value(other)  # mul", "", "error"),
        (
            "isinstance(other, Value) else Value(other)  # add",
            "type(other) != float else Value(other)",
            "error",
        ),
        ("__radd__ = __add__", "", "missing"),
    ],
)
def test_a_fault_with_plain_numbers_costs_only_constants(old, new, status):
    assert faults(graded(planted(CLOSURES, old, new))) == {"constants": status}


def test_the_derivative_of_a_wrong_forward_pass_keeps_its_marks_once():
    source = planted(SLOPES, "(self * 2).exp()", "self.exp()")
    once = graded(source)
    assert (problem(once, "tanh").score, once.status) == (1, "graded")

    twice = graded(
        planted(source, "np.log(self.data), [(self, 1 /", "2 * np.log(self.data), [(self, 2 /")
    )
    assert problem(twice, "log").score + problem(twice, "tanh").score == 1
    assert twice.status == "needs-review"


def test_a_wrong_value_with_an_unrelated_gradient_earns_nothing():
    source = planted(SLOPES, "np.log(self.data), [(self, 1 /", "2 * np.log(self.data), [(self, 3 /")
    assert problem(graded(source), "log").score == 0


@pytest.mark.parametrize(
    ("engine", "old", "new"),
    [
        (SLOPES, "np.float64(data)", "np.float32(data)"),
        (SLOPES, "np.float64(data)", "np.array(data, dtype=float)"),
        (SLOPES, "float(self.data > 0)", "float(self.data >= 0)"),
        (
            SLOPES,
            "                users[source] -= 1",
            "                users[source] -= 1; self.note = 1",
        ),
        (CLOSURES, "(1 / self.data)", "(1 / (self.data + 1e-9))"),
        (CLOSURES, "math.exp(self.data)", "2.718281828 ** self.data"),
        (
            CLOSURES,
            "            node.push()",
            "            node.push(); node.grad *= not node.children",
        ),
        (
            CLOSURES,
            "    def relu(self):",
            "    def relu(self):\n        if self.data > 0: return self",
        ),
        (CLOSURES, "p.data -= lr * p.grad", "p.data -= lr * p.grad; p.grad = 0.0"),
    ],
    ids=lambda value: "" if "class Value" in value else value,
)
def test_a_legitimate_variation_loses_nothing(engine, old, new):
    result = grade(key_of("engine", "1"), planted(engine, old, new))
    assert (faults(result), result.review) == ({}, ())


def test_a_failure_holds_both_numbers_and_the_line():
    source = planted(CLOSURES, "(1 - out.data ** 2)", "2 * (1 - out.data ** 2)")
    failure = problem(grade(key_of("engine"), source), "tanh").failure
    (comparison,) = failure.comparisons
    assert comparison.yours.values[0] == pytest.approx(2 * comparison.expected.values[0])
    assert source.split("\n")[failure.location.line - 1].strip().startswith("self.grad += 2 *")
    assert [step[0] for step in failure.graph.steps] == ["variable", "tanh"]


def test_an_op_whose_forward_pass_is_given_earns_only_for_its_gradient():
    engine = Engine(points={"add": 2, "exp": 2, "graphs": 2}, forward_is_given=True)
    source = planted(CLOSURES, "self.grad += out.data * out.grad", "raise NotImplementedError")
    result = grade(built(Assignment("given", [engine])), source)
    assert (faults(result), result.score) == ({"exp": "unfinished"}, 4)


def test_an_engine_that_clears_its_tape_pays_once_for_a_bug():
    source = planted(CLOSURES, "self.push = lambda: None", "self.push = int; TAPE.append(self)")
    source = planted(source, "visit(self)", "order = TAPE[:]; TAPE.clear()") + "TAPE = []"
    assert faults(graded(source)) == {}
    assert_costs_half_of("mul", planted(source, "other.grad += self.data", "other.grad += 1"))


def test_an_exponent_that_is_kept_on_the_base_costs_pow():
    source = planted(CLOSURES, "__pow__(self, k):", "__pow__(self, k):\n        self.k = k")
    slope = "self.k * self.data ** (self.k - 1)"
    assert_costs_half_of("pow", planted(source, SLOPE["pow"], slope))


def test_a_tanh_that_overflows_earns_a_remark_and_costs_nothing():
    careless = "(math.exp(2 * self.data) - 1) / (math.exp(2 * self.data) + 1)"
    found = problem(graded(planted(CLOSURES, "math.tanh(self.data)", careless)), "tanh")
    assert (found.status, [remark.kind for remark in found.remarks]) == ("correct", ["overflow"])


def test_a_helper_that_is_looked_up_by_name_is_loaded():
    source = planted(CLOSURES, "math.exp(self.data)", "globals()['e_to' + '_the'](self.data)")
    source += "\ndef e_to_the(x): return math.exp(x)"
    assert faults(grade(key_of("engine"), source)) == {}
