"""Runs the instructor's glue beside the student's code."""

import ast
import builtins
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from .modules import StudentModules
from .protocol import GLUE_FILENAME

MODULE = "_gradcheck_glue"


class LoadedGlue:
    """Each statement runs alone, so a name that the student lacks spoils only what uses it."""

    def __init__(self, source: str, modules: StudentModules) -> None:
        self._student = _proxy(modules)
        self._errors: dict[str, BaseException] = {}  # by the name that was left unbound
        self.module = sys.modules.setdefault(MODULE, ModuleType(MODULE))
        self._names = vars(self.module)
        # Its own __import__, since the student may well have a module called `student`.
        self._names["__builtins__"] = vars(builtins) | {"__import__": self._import}
        for statement in _statements(source):
            try:
                code = compile(ast.Module([statement], []), GLUE_FILENAME, "exec")
                exec(code, self._names)
            except BaseException as error:
                self._errors |= dict.fromkeys(_bound_names(statement), self.cause(error))

    def defines(self, name: str) -> bool:
        """Whether it has a function of this name. If making that one failed, this fails alike."""
        if name in self._errors:
            raise self._errors[name]
        return callable(self._names.get(name))

    def cause(self, error: BaseException) -> BaseException:
        """Trace a NameError back to the failure that left the name unbound."""
        if isinstance(error, NameError) and error.name in self._errors:
            return self._errors[error.name]
        return error

    def _import(self, name: str, *arguments: Any, **keywords: Any) -> object:
        return self._student if name == "student" else __import__(name, *arguments, **keywords)


def _proxy(modules: StudentModules) -> object:
    class Student:
        def __getattr__(self, name: str) -> Any:
            if name.startswith("__"):
                raise AttributeError(name)
            return getattr(modules.home(name), name)

        def __setattr__(self, name: str, value: object) -> None:
            setattr(modules.home(name), name, value)

    return Student()


def _statements(source: str) -> Iterator[ast.stmt]:
    for statement in ast.parse(source, GLUE_FILENAME).body:
        if isinstance(statement, ast.ImportFrom) and statement.module == "student":
            for alias in statement.names:
                yield ast.copy_location(ast.ImportFrom("student", [alias], 0), statement)
        else:
            yield statement


def _bound_names(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return [statement.name]
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return [alias.asname or alias.name for alias in statement.names]
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]
