"""Small pieces of wording that every report shares."""

import os
import re
import shlex
import subprocess
from collections.abc import Sequence

# Control characters, the signs that reverse the direction of text, and half characters.
_INVISIBLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
CODE_SPAN = re.compile(r"`([^`\n]+)`")


def visible(text: str) -> str:
    """Spell out the characters that would command a terminal or rearrange a page."""
    return _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], text)


def plain(words: str) -> str:
    """Wording without the backticks around its code, for a terminal."""
    return CODE_SPAN.sub(r"\1", words)


def points(score: float) -> str:
    return f"{score:z.4f}".rstrip("0").removesuffix(".")


def shell_word(path: object) -> str:
    """A path, as it must be typed in a command on this system."""
    return subprocess.list2cmdline([str(path)]) if os.name == "nt" else shlex.quote(str(path))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(words: Sequence[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def names(labels: Sequence[str], most: int = 4) -> str:
    """Names from code, as in "`dx`, `dw` and `db`"."""
    quoted = [f"`{label}`" for label in labels]
    if len(quoted) > most:
        quoted[most - 1 :] = [f"{len(quoted) - most + 1} more"]
    return listed(quoted)
