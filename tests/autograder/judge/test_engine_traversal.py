"""A fault in `backward` spoils every op's gradients, yet costs only `graphs`."""

import pytest
from engines import CLOSURES, PATHS, SLOPES
from judging import faults, grade, key_of, marked, master_source, planted, problem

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


def graded(source, hangs=False):
    return marked(key_of("engine"), source, hangs=hangs)


def diagnosed(source):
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
    assert len({repr(diagnosed(each)) for each in padded}) == 1


def test_ordering_sets_does_not_trip_a_class_that_guards_its_attributes():
    guard = """
def guard(self, name, value):
    assert not name.startswith("_h"), name
    object.__setattr__(self, name, value)
Value.__setattr__ = guard"""
    assert faults(graded(CLOSURES + guard)) == {}


def test_a_faulty_traversal_and_a_faulty_op_both_cost():
    source = planted(planted(CLOSURES, LOOP, RECURSIVE), "+= out.data * out.grad", "+= out.data")
    assert faults(graded(source)) == {"graphs": "wrong", "exp": "wrong"}


@pytest.mark.parametrize(("body", "status"), [("1 / 0", "error"), ("while True: pass", "timeout")])
def test_a_backward_that_never_finishes_costs_only_graphs(body, status):
    result = graded(planted(CLOSURES, "        visit(self)", f"        {body}"), hangs=True)
    assert (faults(result), result.score, result.status) == ({"graphs": status}, 22, "graded")


@pytest.mark.parametrize(("body", "status"), [("1 / 0", "error"), ("while True: pass", "timeout")])
def test_a_broken_backward_that_holds_the_rules_leaves_the_forward_halves(body, status):
    result = graded(planted(PATHS, "self.grad += up", body), hangs=True)
    assert faults(result).pop("graphs") == status
    found = problem(result, "tanh")
    assert (found.status, found.blocker, found.score) == ("blocked", "graphs", 1)
    assert (result.score, result.status) == (12, "needs-review")


@pytest.mark.parametrize(
    ("method", "status"),
    [
        ("def backward(self): raise NotImplementedError", "unfinished"),
        ("def backward(self): pass", "unfinished"),
        ("", "missing"),
    ],
)
def test_without_a_backward_the_forward_halves_still_count(method, status):
    renamed = planted(CLOSURES, "def backward(self):", f"{method}\n    def spread(self):")
    for source, standing in [
        (planted(renamed, "node.push()", "print(node)"), "graded"),
        (renamed, "needs-review"),  # the whole pass is there, under another name
    ]:
        result = graded(source)
        assert faults(result)["graphs"] == status
        assert (result.score, result.status) == (10 + 2, standing)
        assert all("spread" in concern.reason for concern in result.review)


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


ZEROING = "        for node in order: node.grad = 0.0\n"


@pytest.mark.parametrize(
    ("engine", "old", "new", "mistake"),
    [
        (CLOSURES, "        self.grad = 1.0\n", ZEROING, "seed-missing"),
        (CLOSURES, "self.grad = 1.0", "self.grad = 0.0", "seed-missing"),
        (CLOSURES, "self.grad = 1.0", "self.grad = -1.0", "wrong-sign"),
        (CLOSURES, "order, seen = [], set()", "order, seen = ORDER, SEEN", "stale-gradients"),
        (
            SLOPES,
            "source.grad += slope *",
            "source.grad += (node.grad > 0) * slope *",
            "wrong-operation",
        ),
    ],
    ids=lambda value: "" if "class Value" in str(value) else str(value)[:40],
)
def test_rarer_faults_in_backward_cost_only_graphs_too(engine, old, new, mistake):
    result = diagnosed("ORDER, SEEN = [], set()" + planted(engine, old, new))
    assert faults(result) == {"graphs": "wrong"}
    assert problem(result, "graphs").mistake == mistake


def test_an_order_that_is_not_reversed_costs_only_graphs_when_every_op_is_a_primitive():
    source = (
        master_source("engine")
        + """
def unreversed(self):
    def below(node):
        return [earlier for source in node.inputs for earlier in below(source)] + [node]
    self.grad = 1.0
    for node in dict.fromkeys(below(self)):
        for source, share in zip(node.inputs, node.rule(node.grad) if node.rule else ()):
            source.grad += share
Value.backward = unreversed
"""
    )
    result = graded(source)
    assert faults(result) == {"graphs": "wrong"}
    assert [(r.kind, r.subject) for r in problem(result, "exp").remarks] == [("excused", "graphs")]


def test_the_code_for_a_backward_that_remembers_repeats_the_failure(capsys):
    source = planted(CLOSURES, "seen = [], set()", "seen = ORDER, SEEN") + "ORDER, SEEN = [], set()"
    failure = problem(graded(source), "graphs").failure
    exec(f"{source}\n{failure.code}", {})
    printed = [float(number) for number in capsys.readouterr().out.split()]
    assert printed == pytest.approx([each.yours.values[0] for each in failure.comparisons])


def test_backward_is_blamed_for_overwriting_even_when_only_add_is_written():
    source = planted(master_source("engine"), "source.grad += c", "source.grad = c")
    result = graded(source[: source.index("def mul(")])
    assert (problem(result, "add").status, faults(result)["graphs"]) == ("correct", "wrong")
    assert problem(result, "graphs").failure.function == "Value.backward"


def test_when_every_op_overwrites_the_one_charge_points_at_an_op():
    result = graded(CLOSURES.replace(".grad +=", ".grad ="))
    assert faults(result) == {"graphs": "wrong"}
    assert problem(result, "graphs").failure.function == "Value.__add__"


def test_two_ops_that_overwrite_are_not_taken_for_the_traversal():
    source = CLOSURES.replace("other.grad +=", "other.grad =")
    assert faults(graded(source)) == {"add": "wrong", "mul": "wrong"}


def test_a_backward_that_add_survives_by_luck_still_blocks_the_other_ops():
    result = graded(planted(PATHS, "self.grad += up", "self.grad = up = 1.0"))
    assert (faults(result)["graphs"], faults(result)["mul"]) == ("wrong", "blocked")


def test_one_tape_for_all_graphs_earns_a_remark_and_costs_nothing():
    source = planted(CLOSURES, "self.push = lambda: None", "self.push = int; TAPE.append(self)")
    result = graded(planted(source, "visit(self)", "order = TAPE") + "TAPE = []")
    assert (faults(result), result.review) == ({}, ())
    assert [remark.kind for remark in problem(result, "graphs").remarks] == ["tape"]


@pytest.mark.parametrize(
    ("slip", "reason"),
    [
        ("self.data = dta", "Value(1.5) itself fails"),
        ("self.data = int(data)", "Value(1.5) itself fails"),
        ("self.value = data", "A Value has no .data (it has .value instead)"),
    ],
)
def test_a_slip_in_the_constructor_is_never_a_final_zero(slip, reason):
    result = graded(planted(CLOSURES, "self.data = data", slip))
    assert result.status == "needs-review"
    assert reason in result.review[0].reason


def test_an_unwritten_constructor_needs_no_review():
    result = graded(planted(CLOSURES, "self.data = data", "raise NotImplementedError"))
    assert (faults(result)["add"], result.review) == ("unfinished", ())


def test_the_code_for_a_lone_node_runs(capsys):
    source = planted(CLOSURES, "self.data = data", "self.data = int(data)")
    exec(f"{source}\n{problem(graded(source), 'add').failure.code}", {})
    assert capsys.readouterr().out == "1\n"
