from functools import cache

import engines
import msgspec
import numpy as np
import pytest
from judging import built, faults, grade, key_of, marked, master_source, planted, problem
from msgspec.structs import replace
from tensor_engines import CLOSURES, FUNCTIONS, PATHS

from autograder.assignment import Assignment, Engine, TensorEngine
from autograder.errors import UserError
from autograder.kinds.tensors.building import GENERATED_GRAPHS
from autograder.report.pictures import _graph_svg
from autograder.result import Result

MASTER = master_source("tensors").partition("import gradcheck\n")[0]
MASTER = "\n".join(line for line in MASTER.split("\n") if "check" not in line)
ENGINES = {"master": MASTER, "closures": CLOSURES, "paths": PATHS}

SPELLINGS = {
    "Tensor": "Array",
    "data": "x.numpy()",
    "grad": "x.gradient.numpy()",
    "backward": "x.backward(upstream)",
    "add": "plus(x, y)",
    "div": "divide(x, y)",
    "log": "ln(x)",
    "sum": "course.ops.summation(x, dims=axes)",
    "reshape": "view(x, *shape)",
}


def graded(engine, *bugs):
    source = ENGINES[engine]
    for old, new in zip(bugs[::2], bugs[1::2], strict=True):
        source = planted(source, old, new)
    return marked(key_of("tensors"), source)


@cache
def other_course():
    engine = TensorEngine(
        points=dict.fromkeys(["div", "log", "sum", "reshape", "graphs"], 1),
        given=["add"],
        spellings=SPELLINGS,
        prefix="array_",
        sum_keeps_axis=True,
        scalar_shape=(1,),
    )
    return built(Assignment("arrays", [engine]))


@pytest.mark.parametrize("engine", ENGINES)
def test_right_work_gets_full_marks(engine):
    result = graded(engine)
    assert (faults(result), result.score, result.review) == ({}, 40, ())


ALIASED = "source.grad = source.grad.__iadd__(contribution) if source.grad.any() else contribution"
MISPLACED = "other.step = step\n        return out\n\n    def __mul"
BUGS = [
    ("add", "master", "Tensor(a + b, (self, other)", "Tensor(a + b, (self, self)"),
    ("add", "closures", "other.grad += shrink(out.grad, o", "other.grad -= shrink(out.grad, o"),
    ("add", "closures", "other.data, (self, other))", "other.data, (self,))"),
    ("add", "closures", "out.step = step\n        return out\n\n    def __mul", MISPLACED),
    ("sub", "master", "unbroadcast(-upstream, b", "unbroadcast(upstream, b"),
    ("mul", "master", "upstream * b, a", "b, a"),
    ("mul", "master", "upstream * b, a", "upstream * a, a"),
    ("mul", "closures", "self.data * other.data, [", "self.data + other.data, ["),
    ("mul", "closures", "[self, other]", "[other]"),
    ("mul", "paths", "g * b.data)", "-g * b.data)"),
    ("div", "master", "a / b**2", "a / b"),
    ("matmul", "master", "upstream @ other.data.T", "upstream @ other.data"),
    ("pow", "closures", "g * k * self", "g * self"),
    ("exp", "master", "upstream * np.exp", "np.exp"),
    ("exp", "master", "Tensor(np.exp(self.data)", "Tensor(np.exp(self.data.clip(max=10))"),
    ("log", "paths", "g / self.data", "g * self.data"),
    ("relu", "master", "(upstream * (self.data > 0),)", "(upstream,)"),
    ("sum", "master", "np.expand_dims(upstream, axis)", "upstream"),
    ("sum", "master", "np.broadcast_to(upstream, self.data.shape)", "np.ones_like(self.data)"),
    ("sum", "closures", "g.reshape(kept)", "2 * g.reshape(kept)"),
    ("sum", "paths", "expand_dims(g, axis)", "expand_dims(g, 0)"),
    ("sum", "paths", "keepdims=keepdims", "keepdims=axis"),
    ("reshape", "paths", "a.reshape(shape)", "a.reshape(shape, order='F')"),
    ("transpose", "master", "axis % len(axes)", "axis"),
    ("transpose", "closures", "g.transpose(back)", "g.transpose(axes)"),
    ("index", "master", "np.add.at(gradient, index, upstream)", "gradient[index] += upstream"),
    ("broadcasting", "master", "while gradient.ndim", "if gradient.ndim"),
    ("broadcasting", "master", "axis=axis, keepdims=True)", "axis=axis)"),
    ("broadcasting", "closures", "g = g.sum(axis=tuple(range", "g = g.mean(axis=tuple(range"),
    ("broadcasting", "closures", "if g.shape != shape", "if False"),
    ("graphs", "master", "source.grad += contribution", "source.grad = contribution"),
    ("graphs", "master", "source.grad += contribution", ALIASED),
    ("graphs", "closures", "self.grad += back(out.grad)", "self.grad[...] = back(out.grad)"),
    ("graphs", "closures", "if node not in order", "if True"),
    ("graphs", "paths", "g if self.grad is None else self.grad + g", "g"),
]


@pytest.mark.parametrize(("name", "engine", "old", "new"), BUGS)
def test_a_bug_costs_its_own_problem_alone(name, engine, old, new):
    assert list(faults(graded(engine, old, new))) == [name]


@pytest.mark.parametrize(
    ("name", "old", "new", "mistake"),
    [
        ("exp", "upstream * np.exp", "np.exp", "upstream-dropped"),
        ("mul", "upstream * b, a", "b, a", "upstream-dropped"),
        ("log", "upstream / self.data", "upstream / (self.data + 3)", "needless-operation"),
    ],
)
def test_a_slip_in_the_chain_rule_is_named(name, old, new, mistake):
    assert problem(grade(key_of("tensors"), planted(MASTER, old, new)), name).mistake == mistake


def test_a_backward_pass_that_remembers_its_earlier_graphs_costs_graphs():
    recent = "def backward(self, order=[]):\n        del order[:-50]"
    result = graded("closures", "def backward(self):\n        order = []", recent)
    assert faults(result) == {"graphs": "wrong"}
    assert problem(result, "graphs").failure.code.count("loss.backward()") == 2


def test_a_second_backward_pass_may_replace_the_gradients():
    clearing = "for node in order: node.grad = 0 * node.data\n        self.grad = np.ones"
    assert faults(graded("closures", "self.grad = np.ones", clearing)) == {}


def test_one_list_of_all_nodes_gets_only_a_remark():
    result = graded(
        "closures",
        *("class Tensor:", "TAPE = []\nclass Tensor:"),
        *(
            "        self.parents, self.step",
            "        TAPE.append(self)\n        self.parents, self.step",
        ),
        *("reversed(order)", "reversed(TAPE[-100:])"),
    )
    assert (faults(result), problem(result, "graphs").remarks[0].kind) == ({}, "tape")


def test_a_helper_with_a_loop_that_spoils_every_operator_costs_once():
    result = graded(
        "master",
        "if gradient.shape == shape:",
        "if False:",
        "axis=axis, keepdims=True)",
        "axis=axis)",
    )
    assert list(faults(result)) == ["add"]


def test_a_backward_rule_that_writes_into_its_operand_fails_whatever_the_seed():
    key = key_of("tensors")
    graphs = key.problems[-1]
    directed = replace(graphs, cases=graphs.cases[:-GENERATED_GRAPHS])
    key = replace(key, problems=(*key.problems[:-1], directed))
    source = planted(CLOSURES, "g * np.exp(self.data)", "g * np.exp(self.data, out=self.data)")
    result = marked(key, source)
    failure = problem(result, "exp").failure
    assert (faults(result), problem(result, "exp").score) == ({"exp": "wrong"}, 0.5)
    assert (failure.function, failure.symptom, failure.detail) == ("Tensor.exp", "mutation", "x")


SPOILS = "np.copyto(self.data, 7)"


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("pow", "** (k - 1))", f"** (k - 1) + ({SPOILS} or 0))"),  # and div is built on it
        ("mul", "self.data, other.data.shape)", f"self.data, other.data.shape); {SPOILS}"),
        ("add", "(out.grad, other.data.shape)", f"(out.grad, other.data.shape); {SPOILS}"),
        ("graphs", "node.step()", "node.step(); [np.copyto(x.data, 7) for x in node.parents]"),
    ],
)
def test_only_the_code_that_writes_into_an_operand_pays(name, old, new):
    assert list(faults(graded("closures", old, new))) == [name]


def test_an_op_that_overwrites_costs_graphs_and_is_pointed_at():
    result = graded("closures", "self.grad += out.grad @", "self.grad = out.grad @")
    assert faults(result) == {"graphs": "wrong"}
    assert problem(result, "graphs").failure.function == "Tensor.__matmul__"


def test_an_op_that_is_built_on_a_wrong_one_is_still_charged_for_its_own_bug():
    in_pow = ("g * k * self", "g * self")
    assert problem(graded("closures", *in_pow), "div").remarks[0].subject == "pow"
    both = graded("closures", *in_pow, "other ** -1", "other ** -2")
    assert list(faults(both)) == ["div", "pow"]


def test_the_exact_answers_of_a_stand_in_do_not_look_like_another_run():
    result = graded("closures", "g * k * self", "g * self", "other ** -1", "other ** -2")
    assert not [x for x in result.review if "run to run" in x.reason]


@pytest.mark.parametrize(("noise", "varies"), [(2e-7, False), (1e-4, True)])
def test_float32_may_change_in_its_last_digit(noise, varies):
    shaky = f"np.log(self.data) * (1 + {noise} * next(TURNS))"
    turns = "import itertools\nTURNS = itertools.cycle([0, 1, 1])\nclass Tensor:"
    result = graded("closures", "np.log(self.data)", shaky, "class Tensor:", turns)
    assert any("run to run" in x.reason for x in result.review) == varies


def test_other_ops_are_marked_when_both_sum_and_matmul_are_missing():
    result = graded("master", "Tensor.sum = total", "", "Tensor.__matmul__ = matmul", "")
    assert faults(result) == {"matmul": "missing", "sum": "missing"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("reversed(order)", "order"),
        ("order.append(node)", "order.appned(node)"),
        ("order = []", "ordre = []"),
    ],
)
def test_one_slip_in_the_traversal_costs_only_graphs(old, new):
    result = graded("closures", old, new)
    assert (list(faults(result)), result.review) == (["graphs"], ())
    assert problem(result, "exp").remarks[-1].subject == "graphs"


def test_a_wrong_op_gains_nothing_when_the_traversal_is_mended():
    result = graded("closures", "reversed(order)", "reversed(ordre)", "g * k * self", "g * self")
    assert faults(result) == {"pow": "blocked", "graphs": "error"}


def test_a_misspelt_call_costs_once_although_its_helper_was_not_loaded():
    helper = "def backwards(nodes):\n    return nodes[::-1]\n\nclass Tensor:"
    result = graded("closures", "class Tensor:", helper, "reversed(order)", "bakwards(order)")
    assert faults(result) == {"graphs": "error"}


def test_a_backward_pass_that_no_edit_mends_leaves_the_forward_halves():
    result = graded("closures", "self.grad = np.ones_like(self.data)", "pass")
    assert (problem(result, "graphs").status, problem(result, "div").score) == ("wrong", 1)
    assert set(faults(result).values()) == {"wrong", "blocked"}


def test_pasted_code_prints_the_numbers_of_the_table_and_the_graph_is_drawn():
    source = planted(MASTER, "np.add.at(gradient, index, upstream)", "gradient[index] = upstream")
    stored = msgspec.json.encode(grade(key_of("tensors"), source))
    failure, printed = problem(msgspec.json.decode(stored, type=Result), "index").failure, []
    exec(f"{source}\n{failure.code}", {"print": printed.append})
    (shown,) = failure.comparisons
    assert np.allclose(printed[0], shown.yours.values) and shown.wrong
    assert "✗ yours" in _graph_svg(failure.graph)


def test_a_course_with_its_own_spellings_needs_no_glue():
    result = grade(other_course(), FUNCTIONS)
    assert (faults(result), result.score, result.review) == ({}, 5, ())


def test_an_op_whose_backward_pass_calls_a_wrong_op_is_not_charged():
    source = planted(FUNCTIONS, "Array(a.numpy() / b.numpy()", "Array(a.numpy() // b.numpy()")
    result = marked(other_course(), source)
    assert faults(result) == {"array_div": "wrong"}
    assert problem(result, "array_log").remarks[0].subject == "array_div"


def test_engines_that_share_an_assignment_are_marked_apart():
    points = dict.fromkeys(["add", "mul", "div", "pow", "graphs"], 1)
    scalars = [
        Engine(points=points),
        Engine(points=points, names={"Value": "Twin"}, prefix="twin_"),
    ]
    arrays = TensorEngine(points=points | {"sum": 1}, prefix="array_")
    twin = planted(engines.CLOSURES, "k * self.data ** (k - 1)", "k * self.data ** k")
    files = {
        "value.py": engines.CLOSURES,
        "twin.py": twin.replace("Value", "Twin"),
        "arrays.py": planted(CLOSURES, "other ** -1", "other ** -2"),
    }
    result = marked(built(Assignment("three", [*scalars, arrays])), files)
    assert faults(result) == {"twin_pow": "wrong", "array_div": "wrong"}
    assert problem(result, "twin_div").remarks[0].subject == "twin_pow"


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"points": {"conv": 1}}, "engine's problems are"),
        ({"points": {"add": 1, "graphs": 1}}, "include mul and sum"),
        ({"spellings": {"sum": "x.sum("}}, "sum should read like"),
        ({"spellings": {"sum": "x.sum(dim)"}}, "sum should read like"),
        ({"spellings": {"total": "x.sum(axis)"}}, "its keys may be"),
        ({"given": ["mul"]}, "give some of"),
        ({"forward_only": ["pow"]}, "give some of mul, sum"),
        ({"forward_only": ["mul"]}, "include graphs, and add or mul"),
    ],
)
def test_a_slip_in_the_declaration_is_named(fields, complaint):
    with pytest.raises(UserError, match=complaint):
        TensorEngine(**{"points": {"mul": 1, "sum": 1, "graphs": 1}} | fields)
