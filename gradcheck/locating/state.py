"""Walk the learner's objects, and put them back as they were."""

import random
import sys
import sysconfig
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from types import CellType, CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from gradcheck.nest import Array

# Outside `parameters`, anything larger is a data set, which is too slow to copy for every call.
MOST_ITEMS, MOST_ELEMENTS = 1_000, 100_000
MISSING = object()

_LIBRARIES = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    str(Path(__file__).parents[1] / "_")[:-1],
    "<frozen",
)


@cache
def is_learners(filename: str) -> bool:
    return not filename.startswith(_LIBRARIES) and "site-packages" not in filename


@dataclass(frozen=True, eq=False)
class Place:
    """An item of a container, or an attribute of an object."""

    owner: Any
    key: Any
    is_attribute: bool = False

    def get(self) -> Any:
        try:
            return getattr(self.owner, self.key) if self.is_attribute else self.owner[self.key]
        except (AttributeError, LookupError, ValueError):  # an empty cell raises ValueError
            return MISSING

    def set(self, value: Any) -> None:
        if self.is_attribute:
            setattr(self.owner, self.key, value)
        else:
            self.owner[self.key] = value


@dataclass(frozen=True, eq=False)
class Leaf:
    """A number or an array, and where it was found."""

    value: Any
    path: tuple[Hashable, ...] = ()
    name: str = ""  # as Python would reach it: layers[0].W
    place: Place | None = None
    in_object: bool = False


def leaves(root: Any) -> Iterator[Leaf]:
    """Every number and array in a nest or an object, in the order in which they were stored."""
    seen = set()

    def walk(at: Leaf) -> Iterator[Leaf]:
        if isinstance(at.value, np.ndarray | np.number | float | int):
            yield at
        elif id(at.value) not in seen:
            seen.add(id(at.value))
            for place in _places(at.value):
                key, dotted = place.key, place.is_attribute
                is_bare = dotted or (isinstance(key, str) and not at.name)
                name = f"{at.name}.{key}".lstrip(".") if is_bare else f"{at.name}[{key!r}]"
                path = (*at.path, key)
                yield from walk(Leaf(place.get(), path, name, place, at.in_object or dotted))

    return walk(Leaf(root))


def _places(value: Any) -> list[Place]:
    if isinstance(value, Mapping):
        return [Place(value, key) for key in value]
    if isinstance(value, list | tuple):
        if fields := getattr(value, "_fields", None):
            return [Place(value, field, True) for field in fields]
        return [Place(value, index) for index in range(len(value))]
    if not _is_model(value):
        return []
    slots = [name for kind in type(value).__mro__ for name in getattr(kind, "__slots__", ())]
    names = [*getattr(value, "__dict__", ()), *slots]
    return [Place(value, name, True) for name in names if not name.startswith("__")]


def _is_model(value: Any) -> bool:
    """Whether this is an object that could hold a network, and not a part of Python itself."""
    if isinstance(value, type):
        return value.__module__.partition(".")[0] not in {*sys.stdlib_module_names, "numpy"}
    return isinstance(value, SimpleNamespace) or _is_model(type(value))


class Snapshot:
    """All that the learner's functions can reach, and so all that running them can change."""

    def __init__(self, parameters: Any, *functions: Callable[[], Any]) -> None:
        self._seen: dict[int, Any] = {}
        self._places: list[tuple[Place, Any]] = []
        self._containers: list[tuple[Any, Any]] = []
        self._arrays: list[tuple[Array, Array]] = []
        self._data_sets: list[Array] = []
        self._generators: list[Callable[[], object]] = [
            partial(np.random.set_state, np.random.get_state(legacy=False)),
            partial(random.setstate, random.getstate()),
        ]
        self._save_all(parameters, whole=True)
        self._save_all(functions, whole=False)

    def restore(self) -> None:
        for container, items in self._containers:
            container.clear()
            (container.extend if isinstance(container, list) else container.update)(items)
        for place, value in self._places:
            if value is not MISSING and place.get() is not value:
                place.set(value)
        for array, values in self._arrays:
            array[...] = values
        self.restore_generators()

    def restore_generators(self) -> None:
        for restore in self._generators:
            restore()

    def holders(self, array: Array) -> list[Place]:
        """The places that hold this array, any of which a descent step may assign to."""
        return [place for place, value in self._places if value is array]

    def holds(self, array: Array) -> bool:
        return id(array) in self._seen or id(array.base) in self._seen

    @contextmanager
    def data_sets_locked(self) -> Iterator[None]:
        """What has no copy must not be written to by edited code."""
        try:
            for array in self._data_sets:
                array.flags.writeable = False
            yield
        finally:
            for array in sorted(self._data_sets, key=lambda each: each.base is not None):
                array.flags.writeable = True

    def _save_all(self, root: Any, whole: bool) -> None:
        waiting = [root]
        while waiting:
            value = waiting.pop()
            if value is not None and id(value) not in self._seen:
                self._seen[id(value)] = value
                waiting += self._save(value, whole)

    def _save(self, value: Any, whole: bool) -> list[Any]:
        """Save one value, and return those that it leads to."""
        match value:
            case np.ndarray() if value.flags.writeable:
                if whole or value.size <= MOST_ELEMENTS:
                    self._arrays.append((value, value.copy()))
                elif value.base is None or isinstance(value.base, np.ndarray):
                    self._data_sets.append(value)
            case np.random.Generator(bit_generator=bits):
                self._generators.append(partial(setattr, bits, "state", bits.state))
            case np.random.RandomState():
                self._generators.append(partial(value.set_state, value.get_state(legacy=False)))
            case random.Random() if not isinstance(value, random.SystemRandom):
                self._generators.append(partial(value.setstate, value.getstate()))
            case MethodType():
                return [value.__self__, value.__func__]
            case staticmethod() | classmethod():
                return [value.__func__]
            case partial():
                return [value.func, value.args, value.keywords]
            case FunctionType() if is_learners(value.__code__.co_filename):
                return [value.__defaults__, *self._save_places(_variables(value))]
            case type() if _is_model(value):
                return [*value.__bases__, *(x for k, x in vars(value).items() if k[:2] != "__")]
            case dict() | list() | tuple() if whole or len(value) <= MOST_ITEMS:
                if not isinstance(value, tuple):
                    self._containers.append((value, value.copy()))
                return self._save_places(_places(value))
            case _ if _is_model(value) and (whole or _is_learners_object(value)):
                if hasattr(value, "__dict__"):
                    self._containers.append((vars(value), vars(value).copy()))
                return [type(value), *self._save_places(_places(value))]
        return []

    def _save_places(self, places: list[Place]) -> list[Any]:
        saved = [(place, place.get()) for place in places]
        self._places += saved
        return [value for _, value in saved]


def _is_learners_object(value: Any) -> bool:
    module = sys.modules.get(type(value).__module__)
    filename = getattr(module, "__file__", None) or ""
    return isinstance(value, SimpleNamespace) or is_learners(filename)


def _variables(function: FunctionType) -> list[Place]:
    """The variables from outside that a function names, those of the learner's modules too."""
    names = {name for code in nested_code(function.__code__) for name in code.co_names}
    scopes = [function.__globals__]
    for name in names:
        module = function.__globals__.get(name)
        if isinstance(module, ModuleType) and is_learners(
            vars(module).get("__file__") or "<frozen"
        ):
            scopes.append(vars(module))
    cells: tuple[CellType, ...] = function.__closure__ or ()
    return [
        *(Place(cell, "cell_contents", True) for cell in cells),
        *(Place(scope, name) for scope in scopes for name in sorted(names) if name in scope),
    ]


def nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)
