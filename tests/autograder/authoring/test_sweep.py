"""The sweep lists the slips that the cases miss, and none once the cases are mended."""

import pytest
from declaring import declare, validated

CLIP = "def clip(x):\n    return np.minimum(np.abs(x), 5.0)"
BLUR = """
def blur(x, pad):
    padded = np.pad(x, pad)
    height, width = padded.shape
    out = np.zeros((height - 1, width - 1))
    for i in range(height - 1):
        for j in range(width - 1):
            out[i, j] = padded[i : i + 2, j : j + 2].sum()
    return out
"""
COUNT = """
def triangle(n):
    total = 0
    while n > 0:
        total, n = total + n, n - 1
    return total
"""


def said_of(folder, call, inputs, solution):
    problem = f'Function("f", call="{call} -> out", inputs={inputs})'
    is_valid, said = validated(declare(folder, problem, solution))
    assert is_valid
    return said


def test_a_survivor_is_shown_with_its_line_and_an_input_that_tells(tmp_path):
    said = said_of(tmp_path, "clip(x)", '{"x": array("N", 0.5, 2)}', CLIP)
    assert "solution.py, line 3: return np.minimum(np.abs(x), 5.0)" in said
    assert "with `6.0` for `5.0` at column 34" in said
    shown = said.partition("with `x` for `np.abs(x)`")[2].partition("difference:\n")[2]
    assert "-" in shown.partition("out = clip(x)")[0]


def test_wider_inputs_leave_no_survivor(tmp_path):
    said = said_of(tmp_path, "clip(x)", '{"x": array("N", -9, 9)}', CLIP)
    assert " 0 would earn full points" in said


@pytest.mark.parametrize(("shape", "survives"), [("N N", True), ("H W", False)])
def test_square_images_hide_a_height_for_a_width(tmp_path, shape, survives):
    said = said_of(tmp_path, "blur(x, pad)", f'{{"x": array("{shape}"), "pad": 1}}', BLUR)
    assert ("with `height` for `width`" in said) is survives


def test_a_slip_that_never_ends_is_caught_and_the_sweep_goes_on(tmp_path):
    said = said_of(tmp_path, "triangle(n)", '{"n": choice(3, 0, 1)}', COUNT)
    assert " 0 would earn full points" in said


def test_no_slip_is_made_in_a_provided_file(tmp_path):
    problem = 'Function("f", call="f(x) -> out", inputs={"x": array("N")})'
    solution = "from given import clip\ndef f(x):\n    return 2 * clip(x) + x"
    _, said = validated(declare(tmp_path, problem, solution, "provided=['given.py']", given=CLIP))
    assert " 0 would earn full points" in said
    assert "given.py" not in said
