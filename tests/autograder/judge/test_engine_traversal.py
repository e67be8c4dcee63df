"""A fault in `backward` spoils every op's gradients, yet costs only `graphs`."""

import pytest
from engines import CLOSURES, PATHS, SLOPES
from judging import faults, grade, key_of, master_source, planted, problem

LOOP = "        for node in reversed(order):\n            node.push()"
RECURSIVE = """
        def walk(node):
            node.push()
            for child in node.children:
                walk(child)
        walk(self)"""
DEPTH_FIRST = """
        done = set()
        def walk(node):
            if node not in done:
                done.add(node)
                node.push()
                for child in node.children:
                    walk(child)
        walk(self)"""
BREADTH_FIRST = """
        queue = [self]
        for node in queue:
            node.push()
            queue += [child for child in node.children if child not in queue]"""


def graded(source):
    return grade(key_of("engine"), source)


@pytest.mark.parametrize(
    ("engine", "old", "new"),
    [
        (CLOSURES, LOOP, RECURSIVE),
        (CLOSURES, LOOP, DEPTH_FIRST),
        (CLOSURES, LOOP, BREADTH_FIRST),
        (CLOSURES, "reversed(order)", "order"),
        (CLOSURES, "reversed(order)", "[self]"),
        (CLOSURES, "seen.add(node)", "pass"),
        (CLOSURES, "        self.grad = 1.0\n", ""),
        (SLOPES, "        self.grad = 1.0\n", ""),
        (SLOPES, "users[source] == 0", "True"),
        (SLOPES, "source.grad +=", "source.grad ="),
        (SLOPES, "slope * node.grad", "slope"),
        (PATHS, "self.grad += up", "self.grad = up"),
        (PATHS, "self.grad += up", "self.grad += up; up = self.grad"),
    ],
    ids=lambda value: "" if "class Value" in value else value[:40],
)
def test_a_faulty_traversal_costs_only_graphs(engine, old, new):
    result = graded(planted(engine, old, new))
    assert faults(result) == {"graphs": "wrong"}
    assert (result.score, result.status) == (22, "graded")
    steps = problem(result, "graphs").failure.graph.steps
    assert sum(step[0] not in ("variable", "constant") for step in steps) <= 5


def test_an_engine_that_depends_on_the_order_of_sets_gets_the_same_result_every_time():
    source = planted(CLOSURES, LOOP, DEPTH_FIRST)
    padded = [source + f"\nValue.padding = [object() for _ in range({n})]" for n in (0, 3, 500)]
    assert len({repr(graded(each)) for each in padded}) == 1


def test_a_faulty_traversal_and_a_faulty_op_both_cost():
    source = planted(planted(CLOSURES, LOOP, RECURSIVE), "+= out.data * out.grad", "+= out.data")
    assert faults(graded(source)) == {"graphs": "wrong", "exp": "wrong"}


@pytest.mark.parametrize(("body", "status"), [("1 / 0", "error"), ("while True: pass", "timeout")])
def test_a_backward_that_never_finishes_blocks_the_ops_and_goes_to_review(body, status):
    result = graded(planted(CLOSURES, "        visit(self)", f"        {body}"))
    assert faults(result).pop("graphs") == status
    assert (problem(result, "tanh").status, problem(result, "tanh").blocker) == (
        "blocked",
        "graphs",
    )
    assert (result.score, result.status) == (2, "needs-review")


@pytest.mark.parametrize(
    ("method", "status"),
    [
        ("def backward(self): raise NotImplementedError", "unfinished"),
        ("def backward(self): pass", "unfinished"),
        ("", "missing"),
    ],
)
def test_without_a_backward_the_forward_halves_still_count(method, status):
    result = graded(planted(CLOSURES, "def backward(self):", f"{method}\n    def draft(self):"))
    assert faults(result)["graphs"] == status
    assert (result.score, result.status) == (10 + 2, "graded")


def test_graphs_are_made_of_the_ops_that_are_right():
    source = master_source("engine")
    for method in (
        "__sub__",
        "__neg__",
        "__truediv__",
        "__pow__",
        "exp",
        "log",
        "tanh",
        "relu",
        "__mul__",
    ):
        source += f"\nValue.{method} = lambda *operands: None"
    result = graded(source)
    assert [p.name for p in result.problems if p.status == "correct"] == [
        "add",
        "constants",
        "graphs",
        "sgd",
    ]


def test_an_empty_file_goes_to_review():
    result = graded("x = 1")
    assert set(faults(result).values()) == {"missing"}
    assert (result.score, result.status) == (0, "needs-review")
