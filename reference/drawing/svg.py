"""The shapes in the picture of a graph.

They use no ids and no style sheet, so any number of pictures can share a page.
"""

import math
from collections.abc import Iterable
from html import escape

from reference.drawing.layout import Curve

CHARACTER = 8  # the width of one, in the monospace font
LINE = 18
RADIUS = 18  # of a gate
BORDER = 10

INK = "#333"
VALUE = 'fill="#c01818"'
GRADIENT = 'fill="#1450b4" font-style="italic"'
NAME = 'fill="#111" font-weight="bold"'
SYMBOL = 'fill="#111" font-size="20"'
PLAIN = f'fill="#f4f4f4" stroke="{INK}"'
FLAGGED = 'fill="#ffe27a" stroke="#111"'

LEGEND = {"values above the wires": VALUE, "gradients below": GRADIENT}


def picture(width: float, height: float, shapes: Iterable[str]) -> str:
    """The shapes on white, which a dark page would otherwise hide, with a legend below them."""
    legend = [
        text(0, height + row * LINE, words, f'{style} text-anchor="start"')
        for row, (words, style) in enumerate(LEGEND.items(), start=1)
    ]
    width = max(width, *map(text_width, LEGEND)) + 2 * BORDER
    height += (len(LEGEND) + 0.5) * LINE + 2 * BORDER
    size = f'width="{width:.0f}" height="{height:.0f}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} '
        f'viewBox="{-BORDER} {-BORDER} {width:.0f} {height:.0f}" '
        'role="img" aria-label="A computational graph" font-size="13" text-anchor="middle" '
        'font-family="Menlo,Consolas,DejaVu Sans Mono,monospace">'
        f'<rect x="{-BORDER}" y="{-BORDER}" {size} fill="#fff"/>'
        f"{''.join([*shapes, *legend])}</svg>"
    )


def text_width(words: str) -> float:
    return CHARACTER * len(words) + 12


def text(x: float, y: float, words: str, style: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" dy=".35em" {style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, corner: float, style: str) -> str:
    return (
        f'<rect x="{x - width / 2:.0f}" y="{y - height / 2:.0f}" '
        f'width="{width:.0f}" height="{height:.0f}" rx="{corner:.0f}" {style}/>'
    )


def flag(x: float, y: float, words: str) -> str:
    """Words in a frame, which stands out in black and white too."""
    return box(x, y, text_width(words) - 4, LINE, 3, FLAGGED) + text(x, y, words, NAME)


def line(left: float, right: float, y: float) -> str:
    return f'<path d="M{left:.0f} {y:.0f}H{right:.0f}" stroke="{INK}"/>'


def arrow(curve: Curve) -> str:
    """A curve with a head at its end."""
    start, *rest = (f"{x:.0f} {y:.0f}" for x, y in curve)
    (before_x, before_y), (x, y) = curve[-2:]
    angle = math.degrees(math.atan2(y - before_y, x - before_x))
    return (
        f'<path d="M{start}C{" ".join(rest)}" fill="none" stroke="{INK}"/>'
        f'<path d="M0 0l-7-3v6z" transform="translate({rest[-1]})rotate({angle:.0f})" '
        f'fill="{INK}"/>'
    )
