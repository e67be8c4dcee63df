"""Fill in the templates. They are compiled once, and whatever they are given is escaped."""

import base64
import hashlib
import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup, escape

from autograder.report.text import CODE_SPAN, counted, points, visible


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("autograder.report"),
        autoescape=True,
        auto_reload=False,
        finalize=_finalize,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "prose": _prose,
        "breakable": _breakable,
        "numbered_lines": _numbered_lines,
    }
    environment.filters |= {"points": points, "counted": counted}
    environment.globals |= {"asset": _asset, "fingerprint": _fingerprint}
    return environment


def _finalize(value: Any) -> Any:
    return visible(value) if type(value) is str else value


def _prose(words: str) -> Markup:
    """Wording, with what stands between backticks set as code."""
    return Markup(CODE_SPAN.sub(r"<code>\1</code>", str(escape(visible(words)))))


def _numbered_lines(text: str) -> Iterable[tuple[int, Markup]]:
    """Escaped all at once, which is far quicker than line by line."""
    return enumerate(escape(visible(text)).split("\n"), start=1)


def _breakable(name: str) -> Markup:
    """A long id wraps after its punctuation, and not in the middle of a word."""
    return Markup("<wbr>").join(re.split(r"(?<=[_.@/])", visible(name)))


@cache
def _asset(*names: str) -> Markup:
    """Style sheets or scripts, to be put inside a page."""
    folder = files("autograder.report") / "templates"
    return Markup("".join((folder / name).read_text(encoding="utf-8") for name in names))


@cache
def _fingerprint(asset: str) -> Markup:
    """What a Content-Security-Policy needs in order to allow this asset and no other."""
    digest = hashlib.sha256(asset.encode()).digest()
    return Markup(f"'sha256-{base64.b64encode(digest).decode()}'")
