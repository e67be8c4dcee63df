"""A key is proved, repeatable, and survives being stored."""

import msgspec
import numpy as np
import pytest
from judging import faults, grade, key_of, master_source

import reference
from autograder.assignment import Assignment, Layer, array
from autograder.cases.streams import stream
from autograder.errors import UserError
from autograder.key.build import build_key
from autograder.key.key import Key
from autograder.kinds import KINDS
from autograder.kinds.proof import is_proved, objection
from autograder.sandbox import pack


def assignment_on(op):
    layer = Layer(
        "square",
        forward="f(x) -> out, cache",
        backward="b(dout, cache) -> dx",
        inputs={"x": array("N D K")},
        reference=op,
    )
    return Assignment("small", [layer])


def square_with_slope(factor):
    @reference.op
    def square(x):
        return x * x, lambda upstream: (upstream * factor * x,)

    return square


SQUARE = assignment_on(square_with_slope(2))


def test_the_same_seed_gives_the_same_key_and_another_seed_another():
    assert build_key(SQUARE, "1").to_bytes() == build_key(SQUARE, "1").to_bytes()
    first, second = (build_key(SQUARE, seed).problems[0].cases[-1] for seed in "12")
    assert not np.array_equal(first.inputs["x"], second.inputs["x"])


def test_no_key_holds_a_set_whose_order_would_differ_from_process_to_process():
    assert "SetType" not in repr([msgspec.inspect.type_info(kind) for kind in KINDS])


def test_a_grading_key_starts_with_the_practice_cases():
    practice, graded = (build_key(SQUARE, seed).problems[0].cases for seed in (None, "1"))
    assert len(graded) == len(practice) + 8
    assert repr(graded[: len(practice)]) == repr(practice)


def test_no_seed_can_be_mistaken_for_the_practice_one():
    cases = build_key(SQUARE, "practice").problems[0].cases
    assert repr(cases[:8]) != repr(cases[-8:])


def test_the_stream_is_frozen():
    assert stream("practice", "add").randint(10**6, size=3).tolist() == [759946, 994539, 342651]


def test_sizes_all_differ_and_no_upstream_gradient_is_zero_or_one():
    for case in build_key(SQUARE, "1").problems[0].cases:
        assert len(set(case.inputs["x"].shape)) == 3
        assert case.is_edge or not np.isin(case.inputs["dout"], [0, 1]).any()


def test_a_wrong_reference_stops_the_key():
    with pytest.raises(UserError, match="problem 'square': the reference's b is wrong"):
        build_key(assignment_on(square_with_slope(2.002)))
    with pytest.raises(AssertionError, match="the reference is wrong"):
        is_proved(square_with_slope(2.002)(reference.variable("x")), {"x": 1.5})


def test_a_graph_on_a_kink_is_not_proved():
    assert not is_proved(reference.variable("x").relu(), {"x": 0.0})


def test_an_engine_is_graded_on_more_than_200_generated_graphs():
    (bank,) = key_of("engine", "1").select(["graphs"])
    directed = 2 * 6 * 4  # for each seed, each shape in each op
    assert len(bank.cases) - directed > 200


def test_networks_vary_in_depth_and_share_branches():
    (bank,) = key_of("layers").select(["graphs"])
    depths = {case.layers.count("affine") for case in bank.cases}
    assert depths >= {1, 2, 3, 4}
    assert any(step.name == "add" for case in bank.cases for step in case.steps)


@pytest.mark.parametrize("name", ["engine", "gates", "network", "layers"])
def test_a_stored_key_grades_as_the_original(name):
    stored = key_of(name).to_bytes()
    assert Key.from_bytes(stored).to_bytes() == stored
    assert faults(grade(Key.from_bytes(stored), master_source(name))) == {}


@pytest.mark.parametrize("data", [b"", b"not a key", pack([1]), pack({"format": 1})])
def test_a_damaged_key_gets_a_clear_error(data):
    with pytest.raises(UserError, match="damaged"):
        Key.from_bytes(data)


def test_a_key_from_a_newer_release_is_refused():
    newer = msgspec.structs.replace(build_key(SQUARE), format=3)
    with pytest.raises(UserError, match="newer"):
        Key.from_bytes(newer.to_bytes())


def test_an_unknown_problem_is_an_error_that_lists_the_known_ones():
    with pytest.raises(UserError, match=r"no problem 'cube'\. It has: square"):
        build_key(SQUARE).select(["cube"])


def test_a_kink_is_not_proved_even_where_the_claim_is_the_mean_of_both_slopes():
    point = {"x": np.array([1.5, 0.0, -2.0])}
    assert (
        objection(lambda at: np.abs(at["x"]).sum(), {"x": np.sign(point["x"])}, point) is not None
    )


def test_one_slightly_wrong_entry_among_many_is_not_proved():
    x = np.linspace(-2, 2, 200)
    claimed = np.cos(x)
    assert objection(lambda at: np.sin(at["x"]).sum(), {"x": claimed}, {"x": x}) is None
    claimed[77] *= 1.0001
    assert objection(lambda at: np.sin(at["x"]).sum(), {"x": claimed}, {"x": x}).verdict == "fail"
