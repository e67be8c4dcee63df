"""Bring back the code that Colab's "Download .py" turns into comments.

Colab puts a notice above each cell that has a magic. It then comments out the whole cell if the
magic is a `%%magic`, and otherwise each line that starts with `%`, be it a magic or not.
"""

import re

from autograder.loading.magics import cell_magic, parse_cell

_NOTICE = "# Commented out IPython magic to ensure Python compatibility.\n"
_WHOLE_CELL = re.compile(r"(?:#.*(?:\n|\Z))++(?=[ \t]*(?:\n|\Z))")
_COMMENT_MARK = re.compile(r"^# ?", re.MULTILINE)
_MARK_BEFORE_PERCENT = re.compile(r"^# (?=[ \t]*%(?!%))", re.MULTILINE)
_TEXT_CELL = '\n\n"""'


def restored(script: str) -> str:
    """The script with that code in force again. Every line stays where it was."""
    start, *parts = script.split(_NOTICE)
    return _NOTICE.join([start, *(_with_cell(part) or _with_lines(part) for part in parts)])


def _with_cell(part: str) -> str | None:
    comments = _WHOLE_CELL.match(part)
    magic = comments and cell_magic(_COMMENT_MARK.sub("", comments[0]))
    if not comments or not magic:
        return None
    call = f"get_ipython().run_cell_magic{(magic.name, magic.arguments, magic.body)!r}"
    return call + "\n" * comments[0].count("\n") + part[comments.end() :]


def _with_lines(part: str) -> str:
    # Nothing marks the end of a code cell, but it cannot reach past a text cell.
    code, *rest = part.partition(_TEXT_CELL)
    code = _MARK_BEFORE_PERCENT.sub("", code)
    try:
        parse_cell(code)
    except (SyntaxError, ValueError):  # some of those comments were the student's own
        return part
    return "".join([code, *rest])
