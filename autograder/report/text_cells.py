"""Markdown as nbconvert reads it, but with formulas as MathML, which needs no script."""

from contextlib import suppress

from latex2mathml.converter import convert
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from nbformat import NotebookNode

LONGEST_FORMULA = 2_000
# A few macros that call each other can expand for ever.
_DEFINITIONS = (r"\def", r"\newcommand", r"\newenvironment")


def markdown_html(cell: NotebookNode) -> str:
    """The result holds whatever HTML the student wrote, and so is not yet safe."""
    attachments = cell.get("attachments") or {}
    renderer = _Renderer(escape=False, exclude_anchor_links=True, attachments=attachments)
    return MarkdownWithMath(renderer=renderer).render(cell.source)


class _Renderer(IPythonRenderer):
    def inline_math(self, body: str) -> str:
        return _mathml(body, "inline") or super().inline_math(body)

    def block_math(self, body: str) -> str:
        return _mathml(body, "block") or super().block_math(body)

    def latex_environment(self, name: str, body: str) -> str:
        return self.block_math(rf"\begin{{{name}}}{body}\end{{{name}}}")


def _mathml(latex: str, display: str) -> str | None:
    if len(latex) <= LONGEST_FORMULA and not any(word in latex for word in _DEFINITIONS):
        with suppress(Exception):  # its errors share no other base class
            return convert(latex, display=display)
    return None
