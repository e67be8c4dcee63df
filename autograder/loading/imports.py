"""Decide which of the student's files an import means, and point it there."""

import ast
import posixpath
import re
import sys
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from autograder.loading.modules import GLUE, ROOT, Module
from autograder.loading.reading import SCRIPT, stem
from autograder.loading.units import Unit, replaced
from autograder.loading.usage import Dotted, Import, bound_name
from autograder.loading.walking import reachable

# A file that happens to bear one of these names is seldom what `import name` asks for.
_LIBRARIES = sys.stdlib_module_names | {"jax", "matplotlib", "numpy", "pandas", "scipy", "torch"}
_PYTHON_2_BRIDGES = ("past.builtins", "six.moves")
_COPY_NUMBER = re.compile(r"(-\d+| ?\(\d+\))$")  # as in engine-1.py, after a second upload


@dataclass(frozen=True)
class Target:
    """What an imported name stands for: a module of the student's, or something inside one."""

    module: Module
    path: Dotted = ()


class Imports:
    def __init__(self, modules: Mapping[str, Module], graded: Collection[str]) -> None:
        self.modules = modules
        self.graded = graded
        self.loaded = cache(self._loaded)
        self.run_by = cache(self._run_by)
        self._by_last_name: dict[str, list[Module]] = {}
        for module in modules.values():
            self._by_last_name.setdefault(_spelling(module).rpartition(".")[2], []).append(module)

    def _loaded(self, importer: Module, node: Import, alias: ast.alias) -> Target | None:
        """What an import asks for. None for a library, or a file that was not handed in."""
        if isinstance(node, ast.Import):
            if importer.path == GLUE and alias.name == "student":
                return None
            if alias.name.startswith(ROOT) and alias.name in self.modules:
                return Target(self.modules[alias.name])
            used = [name for name in self.graded if importer.mentions(f".{name}")]
            module = self._find(importer, alias.name, used)
            return Target(module) if module else None
        wanted = self.graded if alias.name == "*" else [alias.name]
        module = self._relative(importer, node) or self._find(importer, node.module or "", wanted)
        if module and (alias.name == "*" or not module.is_package):
            return Target(module, (alias.name,))
        if module and module.parts and module.may_bind(alias.name):
            return Target(module, (alias.name,))  # Python prefers that to a module of this name
        if module and (inner := self._file(module.path, alias.name)):
            return Target(inner)
        # `from cs231n import layers`, with or without that folder
        inner = self._find(importer, f"{node.module or ''}.{alias.name}".lstrip("."), ())
        return Target(inner) if inner else None

    def bound(self, importer: Module, node: Import, alias: ast.alias) -> Target | None:
        """What an import gives a name to: `import a.b` loads b, but binds a."""
        target = self.loaded(importer, node, alias)
        if target and isinstance(node, ast.Import) and not alias.asname:
            return Target(self.modules[target.module.name.rsplit(".", alias.name.count("."))[0]])
        return target

    def submodule(self, package: Module, name: str) -> Module | None:
        return self.modules.get(f"{package.name}.{name}")

    def asked_for(self, unit: Unit) -> Iterator[tuple[Module, list[str]]]:
        """Each module that a unit imports, with the modules inside it that it names."""
        for node, alias in aliases(unit.usage.imports):
            if target := self.loaded(self.modules[unit.module], node, alias):
                names = target.module.exports or () if alias.name == "*" else target.path
                yield target.module, [n for n in names if self.submodule(target.module, n)]

    def started_by(self, unit: Unit) -> list[str]:
        """The modules that a unit may start. The packages around it have started already."""
        names = (
            name
            for module, inner in self.asked_for(unit)
            for name in (*lineage(module.name), *(f"{module.name}.{each}" for each in inner))
        )
        return [name for name in names if name not in lineage(unit.module)]

    def _run_by(self, module: str) -> list[str]:
        """The modules that may run before this one has finished, and itself."""

        def started(name: str) -> Iterator[str]:
            importing = (unit for unit in self.modules[name].units if unit.usage.imports)
            return (each for unit in importing for each in self.started_by(unit))

        return reachable([module], started)

    def run_for(self, module: str) -> list[str]:
        """All that importing a module runs, from the outermost `__init__.py` on."""
        return list(dict.fromkeys(name for each in lineage(module) for name in self.run_by(each)))

    def redirected(self, importer: Module, node: Import, alias: ast.alias) -> list[Import]:
        """An import of one name, made to find the student's file wherever that lies."""
        name = bound_name(alias)
        loaded, bound = self.loaded(importer, node, alias), self.bound(importer, node, alias)
        if loaded and bound:
            first = [import_of(loaded, "<loaded>", node)] if loaded != bound else []
            return [*first, import_of(bound, name, node)]
        if getattr(node, "module", "") in _PYTHON_2_BRIDGES and alias.name.endswith("range"):
            substitute = ast.copy_location(ast.alias("range", name), node)
            return [replaced(node, module="builtins", names=[substitute])]
        return [replaced(node, names=[alias])]

    def _relative(self, importer: Module, node: ast.ImportFrom) -> Module | None:
        if not node.level:
            return None
        package = self.modules[importer.name.rsplit(".", node.level - importer.is_package)[0]]
        return self._file(package.path, node.module) if node.module else package

    def _file(self, beside: str, name: str) -> Module | None:
        """As Python searches one folder: for a package, then a script, then a plain folder."""
        path = posixpath.join(posixpath.dirname(beside), *name.split("."))
        found = self._by_last_name.get(name.lower().rpartition(".")[2], [])
        found = [each for each in found if each.path in (f"{path}/__init__.py", f"{path}.py")]
        return max(found, key=lambda each: (bool(each.parts), each.is_package), default=None)

    def _find(self, importer: Module, name: str, wanted: Collection[str]) -> Module | None:
        """What Python would find from a folder above the importer, or else the likest file."""
        folders = importer.root.split("/")
        is_plain = name not in _LIBRARIES and not _spelling(importer).endswith(f".{name}")
        for depth in range(len(folders), 0, -1):
            module = self._file("/".join([*folders[: depth - 1], ""]), name)
            if module and module.parts and (is_plain or module.is_package or "." in name):
                return module
        return self._likest(importer, name, wanted)

    def _likest(self, importer: Module, name: str, wanted: Collection[str]) -> Module | None:
        """The file whose path ends most like the name: `sys.path` could have held any folder."""

        def fits(module: Module) -> bool:
            return _spelling(module).endswith(f".{name.lower()}")

        def likeness(module: Module) -> tuple[object, ...]:
            is_script = bool(module.parts and SCRIPT.search(module.path))
            exact = module.name.endswith(f".{name}")
            return fits(module), is_script, module.is_package, exact, importer.nearness(module)

        found = self._by_last_name.get(name.lower().rpartition(".")[2], []) if name else []
        if name.partition(".")[0] in _LIBRARIES:  # but `from code import Value` means code.py
            found = [each for each in found if fits(each) and each.defines_any(wanted)]
            if importer.in_package:  # where `import math` is never the package's own math.py
                found = [each for each in found if each.root != importer.root]
        elif wanted and wanted != self.graded:  # `from sklearn.utils import x` is not utils.py
            found = [each for each in found if fits(each) or any(map(each.may_bind, wanted))]
        if "." not in name:  # a script's `import random` does not mean the script itself
            found = [each for each in found if each is not importer or each.is_package]
        return max(found, key=likeness, default=None)


def aliases(imports: list[Import]) -> Iterator[tuple[Import, ast.alias]]:
    return ((node, alias) for node in imports for alias in node.names)


def lineage(module: str) -> list[str]:
    """The packages around a module, outermost first, and the module."""
    parts = module.split(".")
    return [".".join(parts[:length]) for length in range(1, len(parts) + 1)]


def import_of(target: Target, name: str, place: ast.stmt) -> Import:
    """A statement that binds the target to `name`."""
    asname = None if name == "*" else name
    node: Import = ast.Import([ast.alias(target.module.name, asname)])
    if target.path:
        node = ast.ImportFrom(target.module.name, [ast.alias(target.path[0], asname)], 0)
    return ast.fix_missing_locations(ast.copy_location(node, place))


def _spelling(module: Module) -> str:
    """A module's path in the form of an import, as in ".src.engine"."""
    path = _COPY_NUMBER.sub("", stem(module.path)).lower()
    return f"/{path}".removesuffix("/__init__").replace("/", ".")
