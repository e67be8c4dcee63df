"""Decide which of the student's files an import means, and point it there."""

import ast
import sys
from collections.abc import Mapping
from dataclasses import dataclass

from autograder.loading.modules import Module
from autograder.loading.reading import NOTEBOOK
from autograder.loading.steps import replaced
from autograder.loading.usage import Dotted, Import, bound_name

# A file that happens to bear one of these names is not what `import name` asks for.
_LIBRARIES = sys.stdlib_module_names | {"jax", "matplotlib", "numpy", "pandas", "scipy", "torch"}
_PYTHON_2_BRIDGES = ("past.builtins", "six.moves")


@dataclass(frozen=True)
class Target:
    """What an imported name stands for: a module of the student's, or something inside one."""

    module: Module
    path: Dotted = ()


class Imports:
    def __init__(self, modules: Mapping[str, Module]) -> None:
        self.modules = modules
        self._by_last_name: dict[str, list[Module]] = {}
        for name, module in modules.items():
            self._by_last_name.setdefault(name.rpartition(".")[2], []).append(module)

    def target(self, importer: Module, node: Import, alias: ast.alias) -> Target | None:
        """None for a library, or a file that was not handed in."""
        if isinstance(node, ast.Import):
            module = self._find(importer, alias.name)
            return Target(module) if module else None
        origin = node.module or ""
        module = self._relative(importer, node) or self._find(importer, origin, alias.name)
        if module and (alias.name == "*" or not module.path.endswith("__init__.py")):
            return Target(module, (alias.name,))
        if module and (alias.name in module.binders or "*" in module.binders):
            return Target(module, (alias.name,))
        # `from cs231n import layers`, with or without that folder
        inner = self._find(importer, f"{origin}.{alias.name}".lstrip("."))
        if inner and (module or not inner.mentions(f"def {alias.name}")):
            return Target(inner)
        return Target(inner, (alias.name,)) if inner else None

    def submodule(self, package: Module, name: str) -> Module | None:
        return self.modules.get(f"{package.name}.{name}")

    def redirected(self, importer: Module, node: Import, alias: ast.alias) -> Import:
        """An import of one name, which will find the student's file wherever that lies."""
        target, name = self.target(importer, node, alias), bound_name(alias)
        if target is None:
            if getattr(node, "module", "") in _PYTHON_2_BRIDGES and alias.name.endswith("range"):
                return import_node("builtins", "range", name, node)
            return replaced(node, names=[alias])
        if target.path:
            return import_node(target.module.name, alias.name, name, node)
        result = import_node(target.module.name, None, name, node)
        if isinstance(node, ast.Import) and not alias.asname and "." in alias.name:
            # `import a.b` loads b, but binds a.
            package = target.module.name.rsplit(".", alias.name.count("."))[0]
            result.names += import_node(package, None, name, node).names
        return result

    def _relative(self, importer: Module, node: ast.ImportFrom) -> Module | None:
        if not node.level:
            return None
        levels = node.level - importer.path.endswith("__init__.py")
        package = importer.name.rsplit(".", levels)[0]
        return self.modules.get(f"{package}.{node.module}" if node.module else package)

    def _find(self, importer: Module, name: str, wanted: str = "") -> Module | None:
        """The file whose path ends most like the name: `sys.path` could have held any folder."""
        parts = name.split(".")
        found = [each for each in self._by_last_name.get(parts[-1], ()) if each is not importer]
        if parts[0] in _LIBRARIES:
            found = [each for each in found if _replaces_library(each, name, wanted)]

        def likeness(module: Module) -> tuple[object, ...]:
            is_script = bool(module.parts) and not NOTEBOOK.search(module.path)
            return module.name.endswith(f".{name}"), is_script, importer.nearness(module)

        return max(found, key=likeness, default=None)


def _replaces_library(module: Module, name: str, wanted: str) -> bool:
    """`from code import Value` means the student's code.py, if that is where Value is."""
    if not module.name.endswith(f".{name}") or NOTEBOOK.search(module.path):
        return False
    if wanted and wanted != "*":
        return any(not step.is_import for step in module.binders.get(wanted, ()))
    return name.partition(".")[0] in ("code", "test", "operator", "types") and bool(module.parts)


def import_node(module: str, attribute: str | None, name: str, place: ast.stmt) -> Import:
    """`from module import attribute as name`, or with no attribute, `import module as name`."""
    alias = ast.copy_location(ast.alias(attribute or module, None if name == "*" else name), place)
    node = ast.ImportFrom(module, [alias], 0) if attribute else ast.Import([alias])
    return ast.copy_location(node, place)
