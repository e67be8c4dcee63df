"""What a driver may use."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from .glue import Glue
from .modules import StudentModules


class Host:
    def __init__(self, modules: StudentModules, glue: Glue, ask: Callable[[Any], Any]) -> None:
        self._modules = modules
        self._glue = glue
        self._ask = ask

    @property
    def modules(self) -> list[ModuleType]:
        """The student's modules that are loaded so far."""
        return list(self._modules.loaded.values())

    def find(self, name: str) -> Any:
        """The glue's function of this name, or else what the student bound to it."""
        function = self._glue.function(name)
        return getattr(self._modules.home(name), name) if function is None else function

    def ask(self, value: Any) -> Any:
        """Put a question to the judge, in the middle of a case."""
        return self._ask(value)
