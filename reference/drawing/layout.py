"""Where the boxes of a graph go, and how the wires run between them.

This is Sugiyama's method. Give each node a column, order each column so that few wires cross, then
slide the boxes up and down to straighten the wires. Wires bend only between the columns, so none
runs through a box.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import accumulate, combinations, pairwise
from statistics import fmean

from reference import ops
from reference.graph import Gate, Node

Point = tuple[float, float]
Curve = list[Point]  # the control points of a chain of cubic Béziers

ROW_GAP = 10
COLUMN_GAP = 44
STEEPEST = 3  # the columns move apart until no wire climbs faster than this, on average
SWEEPS = 8


@dataclass(frozen=True)
class Placement:
    """Positions as SVG counts them, with y growing downwards."""

    width: float
    height: float
    centres: dict[Node, Point]
    wires: dict[Node, list[Curve]]  # into each node, from top to bottom


@dataclass(eq=False)
class _Box:
    """A node or, with no size, the place where a node's wire passes through a later column."""

    width: float = 0
    height: float = 0
    is_ordered: bool = False  # whether its inputs must arrive from top to bottom, as in a - b
    inputs: list["_Box"] = field(default_factory=list)  # all in the column before
    outputs: list["_Box"] = field(default_factory=list)
    left: float = 0
    right: float = 0  # of its column
    y: float = 0

    def take_from(self, source: "_Box") -> None:
        self.inputs.append(source)
        source.outputs.append(self)


_Columns = list[list[_Box]]


def lay_out(sizes: Mapping[Node, tuple[float, float]]) -> Placement:
    """Place boxes of these widths and heights. Each follows its inputs, and the root is last."""
    paths = _connect(sizes)
    *_, (root,) = paths.values()
    columns = _untangled(_columns_up_to(root))
    height = _place_vertically(columns)
    width = _place_horizontally(columns)
    centres = {node: (box.left + box.width / 2, box.y) for node, (box, *_) in paths.items()}
    wires = {node: _wires_into(box) for node, (box, *_) in paths.items()}
    return Placement(width, height, centres, wires)


def _connect(sizes: Mapping[Node, tuple[float, float]]) -> dict[Node, list[_Box]]:
    """Each node's box, then one empty box for each column that its wire must pass."""
    depths = dict.fromkeys(sizes, 0)  # in columns from the root, and as few as can be
    for node in reversed(depths):
        for source in node.inputs:
            depths[source] = max(depths[source], depths[node] + 1)

    paths: dict[Node, list[_Box]] = {}
    for node, (width, height) in sizes.items():
        box = _Box(width, height, is_ordered=not _is_commutative(node))
        paths[node] = [box]
        for source in node.inputs:
            path, distance = paths[source], depths[source] - depths[node]
            while len(path) < distance:
                path.append(_Box())
                path[-1].take_from(path[-2])
            box.take_from(path[distance - 1])
    return paths


def _is_commutative(node: Node) -> bool:
    return isinstance(node, Gate) and node.op in (ops.add, ops.mul, ops.maximum)


def _columns_up_to(root: _Box) -> _Columns:
    columns = [[root]]
    while sources := [source for box in columns[0] for source in box.inputs]:
        columns.insert(0, list(dict.fromkeys(sources)))
    return columns


def _untangled(columns: _Columns) -> _Columns:
    """Sort each column by the rows of its neighbours, many times, and keep the best order seen."""
    tried = [list(columns)]
    for _ in range(SWEEPS):
        for place in range(1, len(columns)):
            columns[place] = _sorted_by_inputs(columns[place], columns[place - 1])
        tried.append(list(columns))
        for place in reversed(range(len(columns) - 1)):
            columns[place] = _sorted_by_outputs(columns[place], columns[place + 1])
        tried.append(list(columns))
    return min(tried, key=lambda order: sum(_crossings(*pair) for pair in pairwise(order)))


def _sorted_by_inputs(column: list[_Box], before: list[_Box]) -> list[_Box]:
    fed = [box for box in column if box.inputs]
    fed.sort(key=lambda box: fmean(map(before.index, box.inputs)))
    return [fed.pop(0) if box.inputs else box for box in column]


def _sorted_by_outputs(column: list[_Box], after: list[_Box]) -> list[_Box]:
    return sorted(column, key=lambda box: fmean(_arrival(box, x, after) for x in box.outputs))


def _arrival(source: _Box, target: _Box, column: list[_Box]) -> float:
    """The target's row, and a little more for a later input."""
    slot = target.inputs.index(source) if target.is_ordered else 0
    return column.index(target) + slot / len(target.inputs)


def _crossings(before: list[_Box], after: list[_Box]) -> int:
    wires = [(row, _arrival(box, x, after)) for row, box in enumerate(before) for x in box.outputs]
    return sum((a - b) * (to_a - to_b) < 0 for (a, to_a), (b, to_b) in combinations(wires, 2))


def _place_vertically(columns: _Columns) -> float:
    """Set every `y`, and return the height of the whole."""
    for _ in range(SWEEPS):
        for column in reversed(columns):
            _stack(column, [_level_with(box.outputs or [box]) for box in column])
        for column in columns:
            _stack(column, [_level_with(box.inputs or box.outputs or [box]) for box in column])
    boxes = [box for column in columns for box in column]
    top = min(box.y - box.height / 2 for box in boxes)
    for box in boxes:
        box.y -= top
    return max(box.y + box.height / 2 for box in boxes)


def _level_with(neighbours: Iterable[_Box]) -> float:
    return fmean(box.y for box in neighbours)


def _stack(column: list[_Box], targets: list[float]) -> None:
    """Put each box as near to its target height as the others allow."""
    spacings = ((above.height + below.height) / 2 + ROW_GAP for above, below in pairwise(column))
    offsets = list(accumulate(spacings, initial=0.0))
    # Boxes that would overlap move as one group, to the mean of their targets.
    groups: list[list[float]] = []
    for target, offset in zip(targets, offsets, strict=True):
        groups.append([target - offset])
        while len(groups) > 1 and fmean(groups[-2]) > fmean(groups[-1]):
            groups[-2:] = [groups[-2] + groups[-1]]
    shifts = [fmean(group) for group in groups for _ in group]
    for box, shift, offset in zip(column, shifts, offsets, strict=True):
        box.y = shift + offset


def _place_horizontally(columns: _Columns) -> float:
    """Set every `left` and `right`, and return the width of the whole."""
    right = 0.0
    for column in columns:
        climbs = [abs(box.y - source.y) for box in column for source in box.inputs]
        left = right + max(COLUMN_GAP, max(climbs) / STEEPEST) if climbs else 0
        right = left + max(box.width for box in column)
        for box in column:
            box.left, box.right = left, right
    return right


def _wires_into(box: _Box) -> list[Curve]:
    sources = box.inputs if box.is_ordered else sorted(box.inputs, key=lambda source: source.y)
    return [_wire(source, box) for source in sources]


def _wire(source: _Box, target: _Box) -> Curve:
    """From a node's box, through any empty boxes up to `source`, and on to `target`."""
    path = [source, target]
    while not path[0].width:
        path.insert(0, path[0].inputs[0])
    corners = [(path[0].left + path[0].width, path[0].y)]
    for before, after in pairwise(path):
        corners += [(before.right, before.y), (after.left, after.y)]
    curve = corners[:1]
    for (x0, y0), (x1, y1) in pairwise(corners):
        curve += [((x0 + x1) / 2, y0), ((x0 + x1) / 2, y1), (x1, y1)]
    return curve
