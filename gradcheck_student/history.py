"""The code that has taken effect in a kernel: its input history, less whatever never ran."""

import ast
import sys
import traceback
from collections.abc import Iterable, Sequence
from types import FrameType
from typing import Any

# These may have defined things before they stopped.
_BLOCKS = (ast.If, ast.Try, ast.With)


class History:
    """Create it early: IPython does not remember where a cell failed."""

    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._failures: dict[tuple[int, int], list[int]] = {}  # lines, by session and cell
        shell.events.register("post_run_cell", self._note_failure)

    def cells(self) -> list[str]:
        """One text for each input, so that cell 7 is `In [7]`."""
        manager = self._shell.history_manager
        texts = manager.input_hist_parsed[1:]
        stops = [self._failures.get((manager.session_number, n + 1), []) for n in range(len(texts))]
        if stops:  # the last cell is still running
            stack = reversed(list(traceback.walk_stack(sys._getframe())))
            stops[-1] = self._top_level_lines(stack) or stops[-1]
        return list(map(_part_that_ran, texts, stops))

    def _note_failure(self, result: Any) -> None:
        if result is None or result.success or not result.info.store_history:
            return
        manager = self._shell.history_manager
        if error := result.error_in_exec:
            lines = self._top_level_lines(traceback.walk_tb(error.__traceback__))
        else:
            lines = [getattr(result.error_before_exec, "lineno", None) or 1]
        self._failures[manager.session_number, len(manager.input_hist_parsed) - 1] = lines

    def _top_level_lines(self, frames: Iterable[tuple[FrameType, int]]) -> list[int]:
        """The line in the cell and then, under a magic such as `%%time`, the line in its body."""
        return [
            line
            for frame, line in frames
            if frame.f_globals is self._shell.user_global_ns
            and frame.f_code.co_name.startswith(("<module>", "<cell line"))
        ]


def _part_that_ran(text: str, stops: Sequence[int]) -> str:
    try:
        statements = ast.parse(text).body
    except (SyntaxError, ValueError):
        return ""
    match statements:
        case [ast.Expr(ast.Call(ast.Attribute(attr="run_cell_magic"), [name, _, body]))]:
            if ast.unparse(name) in ("'writefile'", "'file'"):
                return ""  # the file may have been edited since, so it is read from the disk
            if stops and isinstance(body, ast.Constant):
                return _part_that_ran(str(body.value), stops[1:] or [1])
    if not stops:
        return text
    ends = [
        statement.end_lineno or 0
        for statement in statements
        if (statement.end_lineno or 0) < stops[0]
        or (isinstance(statement, _BLOCKS) and statement.lineno < stops[0])
    ]
    return "\n".join(text.split("\n")[: max(ends, default=0)])
