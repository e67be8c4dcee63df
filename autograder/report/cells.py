"""A student's cell as HTML that can do no harm. nbconvert renders it, and nh3 then cleans it."""

import logging
import warnings
from contextlib import suppress
from functools import cache

import nh3
from markupsafe import Markup
from nbconvert import HTMLExporter
from nbformat import NotebookNode, from_dict
from pygments.token import STANDARD_TYPES
from traitlets.config import Config

from autograder.report.text import visible
from autograder.report.text_cells import markdown_html

# Without scripts, widgets and interactive plots fall back on their picture or their text.
_SHOWN_OUTPUTS = ["image/svg+xml", "image/png", "image/jpeg", "text/html", "text/plain"]

# A cell may use the classes that `notebook.css` knows, and none that would pass it off as feedback.
_CLASSES = {
    "div": {"input_area", "output_subarea", "output_error", "text_cell"},
    "span": set(STANDARD_TYPES.values()),
}

_MATHML_TOKENS = {"mi", "mn", "mo", "mtext", "mspace"}
_MATHML_LAYOUT = {"math", "mrow", "mstyle", "mfrac", "msqrt", "mroot", "mtable", "mtr", "mtd"}
_MATHML_SCRIPTS = {"msub", "msup", "msubsup", "munder", "mover", "munderover"}
_TAGS = nh3.ALLOWED_TAGS | _MATHML_TOKENS | _MATHML_LAYOUT | _MATHML_SCRIPTS
_ATTRIBUTES = nh3.ALLOWED_ATTRIBUTES | {
    "math": {"display"},
    "mo": {"stretchy"},
    "mspace": {"width"},
}


def cell_html(cell: NotebookNode) -> Markup:
    """Each cell is rendered alone, so that an open tag or a damaged output spoils no other."""
    for version in (cell, {**cell, "outputs": []}):
        with suppress(Exception):  # a notebook can make nbconvert raise almost anything
            return Markup(_cleaned(visible(_unsafe_html(from_dict(version)))))
    return Markup("<pre>{}</pre>").format(visible(str(cell.source)))


def _unsafe_html(cell: NotebookNode) -> str:
    if cell.cell_type == "markdown":
        return f'<div class="text_cell">{markdown_html(cell)}</div>'
    alone = {"nbformat": 4, "nbformat_minor": 5, "metadata": {}, "cells": [cell | {"metadata": {}}]}
    with warnings.catch_warnings(action="ignore"):  # of outputs that only a script could show
        html, _ = _exporter().from_notebook_node(from_dict(alone))
    return html


@cache
def _exporter() -> HTMLExporter:
    return HTMLExporter(
        template_name="basic",
        exclude_input_prompt=True,
        exclude_output_prompt=True,
        config=Config({"NbConvertBase": {"display_data_priority": _SHOWN_OUTPUTS}}),
        log=logging.Logger(__name__, logging.CRITICAL),  # a cell's flaws are not the instructor's
    )


def _cleaned(html: str) -> str:
    return nh3.clean(
        html,
        tags=_TAGS,
        attributes=_ATTRIBUTES,
        clean_content_tags={"style"},  # a script loses its tags and stays, as text
        allowed_classes=_CLASSES,
        url_schemes={"data", "http", "https"},
        attribute_filter=_safe_address,
    )


def _safe_address(tag: str, attribute: str, value: str) -> str | None:
    """A picture must be inside the notebook, and a link must lead to the web."""
    beginnings = {"src": ("data:image/",), "href": ("http://", "https://")}
    return value if value.startswith(beginnings.get(attribute, "")) else None
