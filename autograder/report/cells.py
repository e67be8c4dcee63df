"""A student's cell as HTML that can do no harm. nbconvert renders it, and nh3 then cleans it."""

import logging
from functools import cache

import nh3
from markupsafe import Markup
from nbconvert import HTMLExporter
from nbformat import NotebookNode, from_dict
from pygments.token import STANDARD_TYPES
from traitlets.config import Config

from autograder.report.text import visible

# Without scripts, widgets and interactive plots fall back on their picture or their text.
_SHOWN_OUTPUTS = ["image/svg+xml", "image/png", "image/jpeg", "text/html", "text/plain"]

# A cell may use the classes that `notebook.css` knows, and none that would pass it off as feedback.
_CLASSES = {
    "div": {"input_area", "output_subarea", "output_error", "text_cell_render"},
    "span": set(STANDARD_TYPES.values()),
}


def cell_html(cell: NotebookNode) -> Markup:
    """Each cell is rendered alone, so that an open tag or a damaged output spoils no other."""
    for version in (cell, {**cell, "outputs": [], "metadata": {}}):
        alone = {"nbformat": 4, "nbformat_minor": 5, "metadata": {}, "cells": [version]}
        try:
            html, _ = _exporter().from_notebook_node(from_dict(alone))
        except Exception:  # a notebook can make nbconvert raise almost anything
            continue
        return Markup(_cleaned(visible(html)))
    return Markup("<pre>{}</pre>").format(visible(str(cell.source)))


@cache
def _exporter() -> HTMLExporter:
    return HTMLExporter(
        template_name="basic",
        exclude_anchor_links=True,
        exclude_input_prompt=True,
        exclude_output_prompt=True,
        config=Config({"NbConvertBase": {"display_data_priority": _SHOWN_OUTPUTS}}),
        log=logging.Logger(__name__, logging.CRITICAL),  # a cell's flaws are not the instructor's
    )


def _cleaned(html: str) -> str:
    return nh3.clean(
        html,
        clean_content_tags={"style"},  # a script loses its tags and stays, as text
        allowed_classes=_CLASSES,
        url_schemes={"data", "http", "https"},
        attribute_filter=_safe_address,
    )


def _safe_address(tag: str, attribute: str, value: str) -> str | None:
    """A picture must be inside the notebook, and a link must lead to the web."""
    beginnings = {"src": ("data:image/",), "href": ("http://", "https://")}
    return value if value.startswith(beginnings.get(attribute, "")) else None
