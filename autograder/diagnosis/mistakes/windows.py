"""Mistakes in sliding a window over an image, as a convolution or a pooling layer does."""

import ast
from collections.abc import Iterator
from itertools import combinations, pairwise, product

from autograder.cases.additions import values_of
from autograder.cases.edits import local_names, own_nodes
from autograder.diagnosis.lines.rewriting import Code, Rewrite, each_and_all, text
from autograder.diagnosis.mistake import Mistake
from gradcheck.locating.trees import expression, with_nodes

PAD = r"p|pad|padding|pad_?(num|size|width)"
FILTERS = r"w|weights?|filters?|kernels?"
STRIDE = r"s|strides?|\w+_stride"

EMPTY_CROP = Mistake(
    "empty-crop",
    "Cutting off the padding leaves nothing when there is no padding",
    "Write out your slice for a padding of 0. Where does it start, and where does it end?",
)


@EMPTY_CROP.is_repaired_by
def ending_at_none_for_zero(code: Code) -> Iterator[Rewrite]:
    ends = (x.upper for x in code.nodes if isinstance(x, ast.Slice) and x.lower and x.upper)
    negative = [end for end in ends if ast.unparse(end).startswith("-")]
    if negative:
        yield {end: expression(f"{text(end)} or None") for end in negative}


PADDING_NOT_CROPPED = Mistake(
    "padding-not-cropped",
    "The input's gradient is not cut out of the padded one correctly",
    "Which rows and columns of the padded image are the input's own, for any amount of padding?",
)


@PADDING_NOT_CROPPED.is_repaired_by
def cropping(code: Code) -> Iterator[Rewrite]:
    if not (pad := code.setting(PAD)):
        return
    inner = f"[..., {pad}:-{pad} or None, {pad}:-{pad} or None]"
    for statement in code.statements:
        for value in values_of(statement)[:1]:
            if isinstance(value, ast.Subscript) and ":" in ast.unparse(value.slice):
                yield {value: expression(text(value.value) + inner)}
            elif isinstance(value, ast.Name):
                gradients = (x for x in local_names(code.function) if x.startswith(("d", "grad")))
                yield from ({value: expression(name + inner)} for name in gradients)


STRIDE_FORGOTTEN = Mistake(
    "stride-forgotten",
    "The window does not move by the stride",
    "With a stride of 2, where in the image does the window of output 1 start? And of output 2?",
)


@STRIDE_FORGOTTEN.is_repaired_by
def multiplying_by_the_stride(code: Code) -> Iterator[Rewrite]:
    if not (stride := code.setting(STRIDE)):
        return
    groups = [uses for counter in _counters(code) if (uses := _as_offset(code, counter))]
    alone = ([use] for uses in groups if len(uses) > 1 for use in uses)
    for uses in (*groups, *(a + b for a, b in combinations(groups, 2)), *alone):
        yield {use: expression(f"{use.id} * {stride}") for use in uses}


def _counters(code: Code) -> list[str]:
    targets = (x.target for x in ast.walk(code.function) if isinstance(x, ast.For))
    return sorted({x.id for each in targets for x in ast.walk(each) if isinstance(x, ast.Name)})


def _as_offset(code: Code, counter: str) -> list[ast.Name]:
    """Where it stands for a place in the image, as in `i : i + height` or `top = i`."""
    parts: list[ast.expr | None] = [x for each in code.statements for x in values_of(each)]
    for node in code.nodes:
        match node:
            case ast.Slice(a, b) | ast.BinOp(a, ast.Add(), b):
                parts += [a, b]
            case ast.Call(ast.Name("slice"), arguments):
                parts += arguments
    return [x for x in parts if isinstance(x, ast.Name) and x.id == counter]


WINDOW_SIZE = Mistake(
    "window-size",
    "The window has the wrong height or width",
    "Take a window of 2 rows and 3 columns, and a stride of 1. How many rows and columns does "
    "your slice hold?",
)


@WINDOW_SIZE.is_repaired_by
def ending_after_one_window(code: Code) -> Iterator[Rewrite]:
    for height, width in _window_sizes(code):
        rewrite = {}
        for node in code.nodes:
            match node:
                case ast.Tuple([*_, ast.Slice(top, bottom), ast.Slice(left, right)]):
                    # A crop of the padding starts at the same place in both directions.
                    if top and bottom and left and right and text(top) != text(left):
                        ends = (f"{text(top)} + {height}", f"{text(left)} + {width}")
                        new = dict(zip((bottom, right), map(expression, ends), strict=True))
                        rewrite[node] = with_nodes(node, new)
        yield from each_and_all(rewrite)


def _window_sizes(code: Code) -> list[tuple[str, str]]:
    """From a pool's settings, or from the filters. A forward pass takes those second."""
    height, width = (code.setting(f"(pool|kernel|filter)_{x}") for x in ("height", "width"))
    if height and width:
        return [(height, width)]
    is_backward = "cache" in code.parameters
    filters = code.spelt(FILTERS)[:1] if is_backward else code.parameters[1:2]
    return [(f"{x}.shape[-2]", f"{x}.shape[-1]") for x in filters]


OUTPUT_SIZE = Mistake(
    "output-size",
    "The output's height or width is worked out wrongly",
    "Draw a row of 7 pixels and a window of 3. In how many places does it fit with a stride of 1? "
    "With 2? With padding?",
)


@OUTPUT_SIZE.is_repaired_by
def counting_the_places_that_fit(code: Code) -> Iterator[Rewrite]:
    if not (stride := code.setting(STRIDE)) or not code.parameters:
        return
    image = code.parameters[0]
    margins = [f" + 2 * {pad}", ""] if (pad := code.setting(PAD)) else [""]
    sizes = list(_sizes(code))
    for window, margin in product(_window_sizes(code), margins):
        right = [
            f"({image}.shape[{axis}]{margin} - {side}) // {stride} + 1"
            for axis, side in zip((-2, -1), window, strict=True)
        ]
        yield from ({size: expression(formula)} for size in sizes for formula in right)
        yield from (dict(zip(x, map(expression, right), strict=True)) for x in pairwise(sizes))


def _sizes(code: Code) -> Iterator[ast.expr]:
    for statement in (x for x in code.formulas if x in code.function.body):
        for value in values_of(statement):
            operators = (x.op for x in own_nodes(value) if isinstance(x, ast.BinOp))
            if any(isinstance(op, ast.Div | ast.FloorDiv | ast.Sub) for op in operators):
                match value:
                    case ast.Call(args=[ast.Tuple(parts)]):  # the shape of a new array
                        yield from parts[-2:]
                    case _:
                        yield value
