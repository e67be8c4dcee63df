"""Which names of a test cell are the student's, and which the instructor's own statements give."""

import ast
import copy
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from autograder.kinds.master import is_test
from autograder.kinds.test_cells.rewriting import is_assertion
from autograder.loading.binders import Binders
from autograder.loading.lookup import only_imports
from autograder.loading.modules import lay_out
from autograder.loading.reading import SCRIPT, read_sources
from autograder.loading.replay import names_read, shaping
from autograder.loading.roles import Cell
from autograder.loading.units import DEFINITIONS, Unit, defined_names
from autograder.loading.usage import is_builtin
from autograder.program import Source


@dataclass
class Origins:
    setup: dict[Unit, None] = field(default_factory=dict)  # the instructor's, from cells above
    definitions: dict[str, None] = field(default_factory=dict)  # the student's
    variables: dict[str, None] = field(default_factory=dict)
    globals: set[str] = field(default_factory=set)  # that the solution's functions read

    def statements(self) -> list[ast.stmt]:
        """An earlier test's assertions are not this one's."""
        units = sorted(self.setup, key=lambda unit: unit.position)
        nodes = (copy.deepcopy(unit.node) for unit in units if isinstance(unit.node, ast.stmt))
        return [_WithoutAssertions().visit(node) for node in nodes]


class CellNames:
    """For one test cell. `text_of` gives each cell's code, with or without what is hidden."""

    def __init__(
        self,
        test: Cell,
        notebook: Sequence[Cell],
        text_of: Callable[[Cell], str],
        files: Mapping[str, bytes],
        graded: Collection[str],
        tests: Collection[Cell],
    ) -> None:
        self.graded, self.tests = graded, tests
        self.cells = {cell.number: cell for cell in notebook if cell.is_code}
        self.has_answers = any(cell.is_answer for cell in self.cells.values())
        documents = {x: read_sources(x, files[x]) for x in filter(SCRIPT.search, files)}
        documents[test.file] = [
            Source(file=test.file, cell=number, text=x.source if x.is_answer else text_of(x))
            for number, x in self.cells.items()
        ]
        modules = lay_out(documents, {}, graded)
        self.binders = Binders(modules, graded)
        self.module = next(each for each in modules.values() if each.path == test.file)
        self.own = [unit for unit in self.module.units if self._cell(unit) is test]

    def origins(self, is_given: Callable[[Cell], bool]) -> Origins:
        """`is_given` says whose data is the instructor's. Given functions always are."""
        origins = Origins()
        if not self.own:
            return origins
        answers = (unit for unit in self.module.units if self._cell(unit).is_answer)
        read = (path[0] for unit in answers for path in unit.bodies.nested.reads)
        origins.globals = {name for name in read if not is_builtin(name)}
        start, end = self.own[0].position, self.own[-1].position + 1
        pending = [each for unit in self.own for each in names_read(unit, end)]
        seen = set(pending)
        for name, position in pending:
            found = shaping(self.binders, self.module, name, position)
            units = [unit for unit in found if unit.position < start]
            if found and found[0].position >= start:
                continue  # the cell binds it itself
            if self._is_ours(name, units, is_given):
                origins.setup |= dict.fromkeys(units)
                fresh = [x for unit in units for x in names_read(unit, end) if x not in seen]
                seen.update(fresh)
                pending += fresh
            elif self._is_definition(name, units, start):
                origins.definitions[name] = None
            elif units:
                origins.variables[name] = None
        return origins

    def is_fixed(self, cell: Cell) -> bool:
        """Whether a student's changes to it would not count."""
        return self.is_test(cell) or bool(cell.nbgrader.get("locked")) or cell.is_for_staff

    def is_test(self, cell: Cell) -> bool:
        return cell in self.tests or is_test(cell)

    def _is_ours(self, name: str, units: list[Unit], is_given: Callable[[Cell], bool]) -> bool:
        if not units:
            if not is_builtin(name):  # any library's `import *` may bring it
                units += self.module.binders.get("*", ())
            return bool(units) and name not in self.graded
        if name in self.graded or any(self.binders.imported(units[0], name)):
            return False
        if only_imports(units[0], name):
            units[1:] = [unit for unit in units[1:] if not self._cell(unit).is_answer]
            return True

        def is_handed_out(unit: Unit) -> bool:
            cell = self._cell(unit)
            if cell.is_answer or not (self.has_answers or self.is_fixed(cell)):
                return False
            return isinstance(unit.core, DEFINITIONS) or is_given(cell)

        return all(map(is_handed_out, units))

    def _is_definition(self, name: str, units: list[Unit], start: int) -> bool:
        """Loading takes the last one, so it must not be defined again below the test."""
        if name in self.graded:
            return True
        binders = self.binders.of(self.module.name, name)
        if not units or any(x.position >= start and name in defined_names(x.core) for x in binders):
            return False
        targets = list(self.binders.imported(units[0], name))
        origins = (self.binders.of(x.module.name, x.path[0]) for x in targets if x.path)
        defining = [units[0], *(unit for each in origins for unit in each)]
        return any(name in defined_names(unit.core) for unit in defining)

    def _cell(self, unit: Unit) -> Cell:
        """A unit that `%run` has brought in counts as the first cell's."""
        return self.cells.get(unit.source.cell or 0) or next(iter(self.cells.values()))


class _WithoutAssertions(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, DEFINITIONS):
            return node
        return ast.Pass() if is_assertion(node) else self.generic_visit(node)


def with_expected_output(cell: Cell, statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Otter's tests are doctests: the cell must show again what it showed when it was saved."""
    outputs = cell.node.get("outputs", ())
    shown = [x["data"].get("text/plain") for x in outputs if x["output_type"] == "execute_result"]
    printed = "".join(x["text"] for x in outputs if x.get("name") == "stdout").strip()
    match statements[-1:], shown:
        case [ast.Expr(value)], [str(text)]:
            statements = [*statements[:-1], *ast.parse(_showing(ast.unparse(value), text)).body]
        case [ast.FunctionDef(name, parameters)], _ if name.startswith("test"):
            names = ("globals()" if x.arg == "env" else x.arg for x in parameters.args)
            statements = [*statements, *ast.parse(f"{name}({', '.join(names)})").body]
    if not printed:
        yield from statements
        return
    lines = [
        "import contextlib, io",
        "with contextlib.redirect_stdout(io.StringIO()) as printed: pass",
        f"assert printed.getvalue().split() == {printed.split()!r}",
    ]
    imports, redirection, comparison = ast.parse("\n".join(lines)).body
    vars(redirection)["body"] = statements
    yield from (imports, redirection, comparison)


def _showing(expression: str, text: str) -> str:
    if text in ("True", "np.True_"):
        return f"assert ({expression})"
    try:
        ast.literal_eval(text)
    except (SyntaxError, ValueError):
        return f"assert repr(({expression})).split() == {text.split()!r}"
    return f"assert ({expression}) == ({text})"
