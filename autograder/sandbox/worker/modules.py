"""Two import hooks: one builds the student's modules, and one guards other imports."""

import importlib
import marshal
import sys
from collections.abc import Callable
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from .failures import Forbidden, Undefined
from .progress import Progress
from .protocol import Activity, Load, StatementId

RunStatement = Callable[[StatementId, Callable[[], None]], None]


class StudentModules(Loader):
    def __init__(self, load: Load, run_statement: RunStatement) -> None:
        self.loaded: dict[str, ModuleType] = {}
        self._load = load
        self._run_statement = run_statement
        self._scratch = Path.cwd()
        names = load.modules
        self._packages = {*load.packages, *(parent for name in names for parent in _parents(name))}
        self._names = {*names, *self._packages}

    def import_homes(self) -> None:
        sys.meta_path.insert(0, self)
        sys.path.append(str(self._scratch))  # for modules that are only named at run time
        for name in dict.fromkeys(self._load.homes.values()):
            importlib.import_module(name)

    def home(self, name: str) -> ModuleType:
        """The module that binds a graded name."""
        module = self.loaded.get(self._load.homes.get(name, ""))
        if module is None or name not in vars(module):
            raise Undefined(name)
        return module

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self._names:
            return None
        is_package = name in self._packages
        default = name.replace(".", "/") + ("/__init__.py" if is_package else ".py")
        file = self._scratch / self._load.files.get(name, default)
        spec = ModuleSpec(name, self, origin=str(file))
        spec.submodule_search_locations = [str(file.parent)] if is_package else None
        spec.has_location = True
        return spec

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        self.loaded[name] = module
        # Not in `builtins`, where a library would take them as a sign of a real notebook.
        vars(module).update(display=_do_nothing, get_ipython=_Shell)
        for index, code in enumerate(self._load.modules.get(name, ())):
            if code is not None:
                self._run_statement((name, index), _runner(code, module))


def _do_nothing(*arguments: object, **keywords: object) -> None:
    """There is no screen and no shell."""


class _Shell:
    """What `get_ipython()` returns. IPython turns each magic and `!command` into a call on it."""

    run_line_magic = run_cell_magic = magic = system = staticmethod(_do_nothing)

    def getoutput(self, command: str) -> list[str]:
        return []


def _runner(code: bytes, module: ModuleType) -> Callable[[], None]:
    return lambda: exec(marshal.loads(code), vars(module))


def _parents(name: str) -> list[str]:
    return [name[:index] for index, character in enumerate(name) if character == "."]


def guard_imports(load: Load, progress: Progress) -> None:
    """Some libraries are forbidden, and the rest have their own time limit."""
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
        with progress.during(Activity(progress.now.statement, importing=True)):
            return find_and_load(name, *arguments)

    bootstrap._find_and_load = guarded


def _top_level(name: str) -> str:
    return name.partition(".")[0]
