"""The one-token edits of a statement."""

import ast

import pytest

from autograder.cases.edits import EditKind, edits, replacing

MESSY = """
def f(x, w, *rest, **more):
    total, (a, *b) = np.dot(*rest), [y[1:, ...] for y in x if y is not None]
    total[a, b] += -(x @ w.T).sum(axis=0, **more) if 0 < a < 1 and (n := abs(a)) else f"{a}"
    match a:
        case (1, 2) | -1:
            del total[0], x.T
    with open(a) as (b, c):
        return (lambda z=2: max(z, 0.5))(*b), (yield x)
"""


def edits_of(line):
    function = ast.parse(f"def f(x, w, dout):\n    {line}").body[0]
    return edits(function.body[0], function)


def text(node):
    return ast.unparse(ast.fix_missing_locations(node))


@pytest.mark.parametrize(
    ("line", "kind", "old", "new"),
    [
        ("x.grad += dout", EditKind.ACCUMULATION, "x.grad += dout", "x.grad = dout"),
        ("x.grad = dout", EditKind.ACCUMULATION, "x.grad = dout", "x.grad += dout"),
        ("return x * w", EditKind.OPERATOR, "x * w", "x / w"),
        ("return -dout", EditKind.SIGN, "-dout", "dout"),
        ("return dout @ w.T", EditKind.TRANSPOSE, "w.T", "w"),
        ("return dout @ w", EditKind.TRANSPOSE, "dout @ w", "dout @ w.T"),
        ("return x.sum(axis=0)", EditKind.AXIS, "x.sum(axis=0)", "x.sum()"),
        ("return x.sum(axis=0)", EditKind.CONSTANT, "0", "1"),
        ("return x.sum(axis=0)", EditKind.FUNCTION, "x.sum", "x.mean"),
        ("return x - w", EditKind.SWAPPED, "x - w", "w - x"),
        ("return dout * x", EditKind.DROPPED, "dout * x", "x"),
        ("return x", EditKind.NAME, "x", "w"),
    ],
)
def test_the_usual_slips_are_among_the_edits(line, kind, old, new):
    assert (kind, old, new) in [(x.kind, text(x.old), text(x.new)) for x in edits_of(line)]


def test_the_cheapest_edits_come_first():
    kinds = [edit.kind for edit in edits_of("x.grad += 2 * dout @ w.T")]
    assert kinds == sorted(kinds)
    assert kinds[0] is EditKind.ACCUMULATION


def test_every_edit_compiles_and_leaves_the_original_alone():
    (function,) = ast.parse(MESSY).body
    before = ast.dump(function)
    statements = [node for node in ast.walk(function) if isinstance(node, ast.stmt)]
    found = [edit for statement in statements for edit in edits(statement, function)]
    patches = {replacing("f.py", function, {x.old: x.new}).changes for x in found}
    assert () not in patches  # which is what an edit gives that does not compile
    assert len(patches) > 100
    assert ast.dump(function) == before
