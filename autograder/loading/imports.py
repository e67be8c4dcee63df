"""Decide which of the student's files an import means, and point it there."""

import ast
import re
import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache

from autograder.loading.modules import ROOT, Module
from autograder.loading.reading import SCRIPT, stem
from autograder.loading.units import replaced
from autograder.loading.usage import Dotted, Import, bound_name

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
        self._by_last_name: dict[str, list[Module]] = {}
        for module in modules.values():
            self._by_last_name.setdefault(_spelling(module).rpartition(".")[2], []).append(module)

    def _loaded(self, importer: Module, node: Import, alias: ast.alias) -> Target | None:
        """What an import asks for. None for a library, or a file that was not handed in."""
        if isinstance(node, ast.Import):
            if alias.name.startswith(ROOT) and alias.name in self.modules:
                return Target(self.modules[alias.name])
            used = [name for name in self.graded if importer.mentions(f".{name}")]
            module = self._find(importer, alias.name, used)
            return Target(module) if module else None
        wanted = self.graded if alias.name == "*" else [alias.name]
        module = self._relative(importer, node) or self._find(importer, node.module or "", wanted)
        if module and (alias.name == "*" or not module.is_package):
            return Target(module, (alias.name,))
        if module and module is not importer and {alias.name, "*"} & module.binders.keys():
            return Target(module, (alias.name,))
        # `from cs231n import layers`, with or without that folder
        inner = self._find(importer, f"{node.module or ''}.{alias.name}".lstrip("."), ())
        return Target(inner) if inner else None

    def bound(self, importer: Module, node: Import, alias: ast.alias) -> Target | None:
        """What an import gives a name to: `import a.b` loads b, but binds a."""
        target = self.loaded(importer, node, alias)
        if target and isinstance(node, ast.Import) and not alias.asname:
            return Target(self.modules[target.module.name.rsplit(".", alias.name.count("."))[0]])
        return target

    def redirected(self, importer: Module, node: Import, alias: ast.alias) -> list[Import]:
        """An import of one name, made to find the student's file wherever that lies."""
        name = bound_name(alias)
        targets = self.loaded(importer, node, alias), self.bound(importer, node, alias)
        if any(targets):
            return [import_of(target, name, node) for target in dict.fromkeys(targets) if target]
        if getattr(node, "module", "") in _PYTHON_2_BRIDGES and alias.name.endswith("range"):
            substitute = ast.copy_location(ast.alias("range", name), node)
            return [replaced(node, module="builtins", names=[substitute])]
        return [replaced(node, names=[alias])]

    def _relative(self, importer: Module, node: ast.ImportFrom) -> Module | None:
        if not node.level:
            return None
        package = importer.name.rsplit(".", node.level - importer.is_package)[0]
        module = self.modules.get(f"{package}.{node.module}" if node.module else package)
        return module if module and (module.parts or not node.module) else None

    def _find(self, importer: Module, name: str, wanted: Collection[str]) -> Module | None:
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
        elif wanted and wanted != self.graded:  # `from sklearn.utils import x` is not utils.py
            found = [each for each in found if fits(each) or any(map(each.may_bind, wanted))]
        return max((each for each in found if each is not importer), key=likeness, default=None)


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
