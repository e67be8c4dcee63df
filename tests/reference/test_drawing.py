from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest

from reference import backprop, variable
from reference.drawing import draw
from reference.drawing.layout import lay_out
from reference.generate import array_graphs, scalar_graphs

x, y = variable("x"), variable("y")
product = x * y
TRACE = backprop(product.tanh() - product, {"x": 0.5, "y": -1.5})


def texts(svg):
    elements = ElementTree.fromstring(svg).iterfind("{*}text")
    return {element.text: element.attrib for element in elements}


def flags(svg):
    return [words for words in texts(svg) if "yours" in words]


def test_a_graph_runs_left_to_right_with_values_above_and_gradients_below():
    drawn = texts(draw(TRACE))
    assert int(drawn["x"]["x"]) < int(drawn["-0.75"]["x"]) < int(drawn["tanh"]["x"])
    value, name, gradient = drawn["0.5"], drawn["x"], drawn["0.6051"]
    assert int(value["y"]) < int(name["y"]) < int(gradient["y"])
    assert value["fill"] != gradient["fill"]
    assert (value.get("font-style"), gradient.get("font-style")) == (None, "italic")


def test_only_claims_that_differ_are_shown():
    claimed = {x: (0.5 + 1e-12, 7.0), y: (None, None), product: (float("nan"), None)}
    assert flags(draw(TRACE, claimed=claimed)) == ["✗ yours 7", "✗ yours nan"]


def test_a_close_claim_gets_enough_digits_to_differ():
    assert flags(draw(TRACE, claimed={x: (0.50001, None)})) == ["✗ yours 0.50001"]


def test_the_marked_node_is_captioned_in_words():
    assert "wrong" not in texts(draw(TRACE))
    drawn = texts(draw(TRACE, marked=y))
    assert drawn["wrong"]["x"] == drawn["y"]["x"]
    assert 0 < int(drawn["y"]["y"]) - int(drawn["wrong"]["y"]) < 40


def test_a_small_array_shows_its_entries_and_a_large_one_its_shape():
    trace = backprop((x @ y).sum(), {"x": [1, 2], "y": np.ones((2, 7))})
    svg = draw(trace, claimed={x: ([[1, 2]], None), y: (np.zeros((2, 7)), None)})
    assert {"[1, 2]", "shape (2, 7)"} <= set(texts(svg))
    assert flags(svg) == ["✗ yours [[1, 2]]", "✗ yours differs"]


@pytest.mark.parametrize(
    ("name", "shown"),
    [('<script>"&\\N</script>', '<script>"&\\N</script>'), ("θ", "θ"), ("a\0", r"'a\x00'")],
)
def test_a_name_stays_text(name, shown):
    assert shown in texts(draw(backprop(variable(name), {name: 1})))


def test_a_node_of_another_graph_is_refused():
    with pytest.raises(ValueError, match="nodes of this trace"):
        draw(TRACE, marked=variable("x"))


def test_pictures_are_repeatable_small_and_made_in_silence(capfd):
    def pictures():
        return [draw(backprop(*example)) for example in scalar_graphs(0, 20) + array_graphs(0, 5)]

    first = pictures()
    assert first == pictures()
    assert max(map(len, first)) < 20_000
    assert capfd.readouterr() == ("", "")


def test_jupyter_draws_a_trace_unless_it_is_too_large():
    assert TRACE._repr_svg_() == draw(TRACE)
    assert backprop(sum([x] * 100), {"x": 1})._repr_svg_() is None


def test_boxes_keep_apart_and_wires_join_them_without_passing_through_another():
    for root, *_ in scalar_graphs(0, 30) + array_graphs(0, 10):
        sizes = {node: (40 + 30 * (n % 3), 40 + 50 * (n % 2)) for n, node in enumerate(root.order)}
        layout = lay_out(sizes)
        centres = {node: np.array(centre) for node, centre in layout.centres.items()}
        halves = {node: np.array(size) / 2 for node, size in sizes.items()}
        for a, b in combinations(sizes, 2):
            assert any(abs(centres[a] - centres[b]) > halves[a] + halves[b])
        for node, wires in layout.wires.items():
            starts = [centres[source] + (halves[source][0], 0) for source in node.inputs]
            assert np.allclose(sorted(wire[0] for wire in wires), sorted(map(tuple, starts)))
            assert all(np.allclose(x[-1], centres[node] - (halves[node][0], 0)) for x in wires)
        points = np.array([p for wires in layout.wires.values() for x in wires for p in x])
        for node in sizes:
            assert not (abs(points.reshape(-1, 2) - centres[node]) < halves[node] - 1).all(1).any()


@pytest.mark.parametrize(("top", "bottom"), [(x, y), (y, x)])
def test_the_first_operand_of_a_subtraction_is_drawn_above_the_second(top, bottom):
    drawn = texts(draw(backprop(bottom * top + (top - bottom), {"x": 1, "y": 2})))
    assert int(drawn[top.name]["y"]) < int(drawn[bottom.name]["y"])
