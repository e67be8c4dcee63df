"""The loaded submission, as the interpreter and the patches see it."""

import inspect
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from types import CodeType, FrameType, ModuleType
from typing import Any

from .glue import LoadedGlue
from .modules import StudentModules
from .protocol import Frame, Load, Replay

_UNSET = object()


class Host:
    def __init__(
        self, load: Load, modules: StudentModules, glue: LoadedGlue, ask: Callable[[Any], Any]
    ) -> None:
        self.ask = ask  # puts a question to the judge, in the middle of a case
        self._load, self._modules, self._glue = load, modules, glue
        self._home_of = cache(self._find_home)  # and not the definition, which a patch may swap

    @property
    def modules(self) -> list[ModuleType]:
        """The student's modules that are loaded so far."""
        return list(self._modules.loaded.values())

    def replay(self, test: str) -> Replay:
        return self._load.replays[test]

    def graded(self) -> dict[str, Any]:
        """What the student bound to each graded name."""
        homes = ((name, self._modules.loaded.get(home)) for name, home in self._load.homes.items())
        return {name: vars(home)[name] for name, home in homes if home and name in vars(home)}

    def find(self, name: str) -> Any:
        """The glue's function of this name, or else what the student bound to it."""
        if "." in name:
            owner, _, member = name.rpartition(".")
            return getattr(self.find(owner), member)
        return getattr(self._home_of(name), name)

    def _find_home(self, name: str) -> ModuleType:
        return self._glue.module if self._glue.defines(name) else self._modules.home(name)

    def is_students(self, code: CodeType) -> bool:
        return code.co_filename in self._load.filenames

    def definitions(self) -> dict[str, Frame | None]:
        """Where each graded function is written, and each method of a graded class."""
        found: dict[str, Any] = {}
        for name, home in self._load.homes.items():
            found[name] = value = getattr(self._modules.loaded.get(home), "__dict__", {}).get(name)
            for owner in reversed(value.__mro__[:-1]) if isinstance(value, type) else ():
                members = vars(owner).items()
                found |= {f"{name}.{key}": member for key, member in members if _code_of(member)}
            found |= _passes_of(name, value)
        return {name: _start_of(_code_of(value)) for name, value in found.items()}

    @contextmanager
    def tracing(self, ran: list[Frame]) -> Iterator[None]:
        """Note each function of the student's that runs, and each constant that it names."""
        seen: set[CodeType] = set()

        def note(frame: FrameType, event: str, _: object) -> None:
            code = frame.f_code
            if event == "call" and self.is_students(code) and code not in seen:
                seen.add(code)
                ran.append(Frame(code.co_filename, code.co_firstlineno, code.co_qualname))
                for name in code.co_names:
                    value = frame.f_globals.get(name, sys)
                    if not callable(value) and not inspect.ismodule(value):
                        ran.append(Frame(code.co_filename, 0, name))

        sys.setprofile(note)
        try:
            yield
        finally:
            sys.setprofile(None)


def _passes_of(name: str, value: Any) -> dict[str, Any]:
    """The three functions in a `jax.custom_vjp`, which may be jitted."""
    for each in (value, getattr(value, "__wrapped__", None)):
        if each is not None and type(each).__name__ == "custom_vjp":
            passes = {name: each.fun, f"{name}.fwd": each.fwd, f"{name}.bwd": each.bwd}
            return {label: function for label, function in passes.items() if function}
    return {}


def _code_of(value: Any) -> CodeType | None:
    if isinstance(value, staticmethod | classmethod):
        value = value.__func__
    return getattr(inspect.unwrap(value), "__code__", None) if inspect.isfunction(value) else None


def _start_of(code: CodeType | None) -> Frame | None:
    return code and Frame(code.co_filename, code.co_firstlineno, code.co_qualname)


def swap(owner: Any, name: str, replacement: Any, undo: ExitStack) -> None:
    is_namespace = isinstance(owner, type | ModuleType)
    original = vars(owner).get(name, _UNSET) if is_namespace else getattr(owner, name)
    setattr(owner, name, replacement)
    if original is _UNSET:
        undo.callback(delattr, owner, name)
    else:
        undo.callback(setattr, owner, name, original)


def aliases(function: Any, owners: Iterable[Any]) -> list[tuple[Any, str]]:
    """Every name under which these modules and classes hold the function."""
    return [(o, name) for o in owners for name, value in vars(o).items() if value is function]
