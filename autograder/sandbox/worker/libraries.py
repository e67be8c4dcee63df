"""Watches imports of real libraries: some are forbidden, and the rest have their own time limit."""

import importlib
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from .failures import Forbidden
from .progress import Progress
from .protocol import Doing, Load


def guard_imports(load: Load, progress: Progress) -> None:
    own = {_top_level(name) for name in (*load.modules, *load.packages)}
    forbidden = load.forbidden - own
    if not forbidden.isdisjoint(sys.modules):
        for name in [name for name in sys.modules if _top_level(name) in forbidden]:
            del sys.modules[name]

    # Both `import` and importlib pass through this function for a module not yet loaded.
    # Public hooks see an import begin, but not end.
    bootstrap: Any = importlib._bootstrap
    find_and_load: Callable[..., ModuleType] = bootstrap._find_and_load

    def guarded(name: str, *arguments: object) -> ModuleType:
        top = _top_level(name)
        if top in own or name in sys.modules:
            return find_and_load(name, *arguments)
        if top in forbidden:
            raise Forbidden(top, name=top)
        if top in load.absent:
            raise ModuleNotFoundError(f"No module named {top!r}", name=top)
        with progress.doing(Doing(progress.now.statement, importing=True)):
            return find_and_load(name, *arguments)

    bootstrap._find_and_load = guarded


def _top_level(name: str) -> str:
    return name.partition(".")[0]
