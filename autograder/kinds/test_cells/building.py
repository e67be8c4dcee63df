"""From the cells of a `Tests` to cases that the solution is seen to pass."""

import ast
import re
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from autograder.assignment.cells import Tests
from autograder.assignment.fields import require
from autograder.cases.trial import Trial
from autograder.errors import UserError
from autograder.kinds.builder import KeyBuilder
from autograder.kinds.master import site_of
from autograder.kinds.test_cells.judging import END, CellCase, Miss, miss_in, test_steps
from autograder.kinds.test_cells.names import CellNames, Origins, with_expected_output
from autograder.kinds.test_cells.rewriting import split
from autograder.loading.parsing import Broken, parse
from autograder.loading.replay import Wanted
from autograder.loading.roles import Cell
from autograder.loading.usage import scan
from autograder.sandbox.worker.script import CHECK, REPLACED

_GENERATED = re.compile(r"^\s*###\s*(HASHED )?AUTOTEST", re.MULTILINE)


class CellCaseMaker:
    def __init__(self, declared: Tests, builder: KeyBuilder) -> None:
        self.declared, self.builder, self.name = declared, builder, declared.name
        self.part = builder.master.part(declared)
        self.wanted = Wanted(site_of(self.part), (), ())
        self.lacks_hidden = False
        self.imports_solution = False
        tests = (each for each in builder.assignment.problems if isinstance(each, Tests))
        self._tests = {cell for each in tests for cell in builder.master.part(each).cells}

    def cases(self) -> tuple[CellCase, ...]:
        cases = tuple(
            x
            for pair in zip(self.part.cells, self.part.shares(), strict=True)
            for x in self._of(*pair)
        )
        require(self.name, "name", cases or self.lacks_hidden, "its cell holds no code")
        self.builder.tests[self.name] = self.wanted
        return cases

    def _of(self, cell: Cell, share: float) -> Iterator[CellCase]:
        advice = f"{cell.place} has AUTOTEST lines. Use the tests that nbgrader generates from them"
        require(self.name, "name", not _GENERATED.search(cell.source), advice)
        visible, whole = (self._statements(cell, x) for x in (cell.public_text, cell.source))
        if visible:
            yield self._proved(cell, share, visible, is_hidden=False)
        if self._has_hidden_part(cell) and whole:
            self.lacks_hidden = not self.builder.is_private
            if self.builder.is_private:
                yield self._proved(cell, share, whole, is_hidden=True)

    def _has_hidden_part(self, cell: Cell) -> bool:
        return cell.is_for_staff or cell.stripped.has_hidden_tests

    def _statements(self, cell: Cell, text: str) -> list[ast.stmt]:
        statements = []
        for node in parse(text):
            if isinstance(node, Broken):
                raise UserError(f"{cell.place}, line {node.line}: {node.message}")
            if not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
                statements.append(node)
        is_doctest = statements and "TESTS" in cell.blocks
        return list(with_expected_output(cell, statements)) if is_doctest else statements

    def _proved(
        self, cell: Cell, share: float, statements: list[ast.stmt], is_hidden: bool
    ) -> CellCase:
        """As much as can be is kept from the student: first the data, and then the comparing."""
        code = "\n".join(ast.unparse(statement) for statement in statements)

        def text_of(other: Cell) -> str:
            return code if other is cell else other.source if is_hidden else other.public_text

        files, graded = self.builder.assignment.solution_code(), self.builder.graded_names
        names = CellNames(cell, self.part.notebook, text_of, files, graded, self._tests)
        self.imports_solution |= any(
            any(names.binders.imported(unit, name))
            for unit in names.own
            for name in unit.usage.binds
        )
        blank = CellCase(
            steps=test_steps(self.name),
            checks=(),
            cell=cell.number,
            share=share,
            limit=self.declared.seconds,
            is_hidden=is_hidden,
            text="" if is_hidden else cell.public_text.strip(),
        )
        attempts = [(origins, self._runner(origins)) for origins in _ways_to_divide(names)]
        for may_leave_whole in (False, True):
            for origins, run in attempts:
                trial = _settled(blank, statements, origins, run, may_leave_whole)
                if not (miss := miss_in(trial)):
                    self.wanted = self._wanting(origins)
                    return trial.case
        raise UserError(
            f"problem {self.name!r}: the solution fails {cell.place}: {_why(trial, miss)}"
        )

    def _wanting(self, origins: Origins) -> Wanted:
        return Wanted(
            self.wanted.site,
            tuple(dict.fromkeys([*self.wanted.definitions, *origins.definitions])),
            tuple(dict.fromkeys([*self.wanted.variables, *origins.variables])),
        )

    def _runner(self, origins: Origins) -> Callable[[CellCase], Trial[CellCase]]:
        def run(case: CellCase) -> Trial[CellCase]:
            self.builder.tests[self.name] = wanted = self._wanting(origins)
            solution = self.builder.solution([*self.builder.graded_names, *wanted.definitions])
            with solution.session:
                (trial,) = solution.run([case])
                if not miss_in(trial) or trial.is_fatal:
                    return trial
                (again,) = solution.run([case.thorough])
            return (
                again
                if len(again.reply.readings) > len(trial.reply.readings) or not miss_in(again)
                else trial
            )

        return run


def _ways_to_divide(names: CellNames) -> list[Origins]:
    """Students may tune what an unlocked cell gives, and their results then rest on that."""
    every = names.origins(lambda cell: True)
    first = names.origins(names.is_fixed) if every.variables else every
    least = names.origins(names.is_test)
    return [first] if least == first else [first, least]


def _settled(
    blank: CellCase,
    statements: list[ast.stmt],
    origins: Origins,
    run: Callable[[CellCase], Trial[CellCase]],
    may_leave_whole: bool,
) -> Trial[CellCase]:
    """The solution's trial. An assertion that the judge cannot make is left to the worker."""
    setup, left_whole = origins.statements(), set[str]()
    students = {*origins.definitions, *origins.variables} - scan(setup).binds | origins.globals
    while True:
        code, checks = split([*setup, *statements], students, left_whole)
        code += f"\n{CHECK}({len(checks)}, {REPLACED}())"
        trial = run(blank.but(inputs={"code": code}, checks=(*checks, END)))
        miss = miss_in(trial)
        if miss and miss.is_skipped and not trial.fault:
            # Those in a `try`, or in a helper that this cell never calls.
            reached = {reading[0] for reading in trial.reply.readings}
            every = enumerate(trial.case.checks)
            kept = (replace(x, is_required=x.is_required and n in reached) for n, x in every)
            return Trial(trial.case.but(checks=tuple(kept)), trial.reply)
        if not (may_leave_whole and miss and miss.check and miss.check.text not in left_whole):
            return trial
        left_whole.add(miss.check.text)


def _why(trial: Trial[CellCase], miss: Miss | None) -> str:
    if miss and miss.check:
        return f"`{miss.check.text}` does not hold."
    fault = trial.fault
    assert fault is not None
    if fault.kind == "timeout":
        return f"it needs more than {fault.message}. Raise the field 'seconds'."
    if fault.kind == "forbidden":
        return f"it imports {fault.message}, which the assignment forbids."
    place = f" (at `{fault.location.text}`)" if fault.location else ""
    waiting = trial.case.checks[max((x[0] + 1 for x in trial.reply.readings), default=0) :][:1]
    near = "".join(f", at or before `{x.text}`" for x in waiting if not place and x != END)
    cause = str(fault).partition("\n")[0].rstrip(".")
    advice = " List its data in the field 'provided'." * (fault.type == "FileNotFoundError")
    return f"{cause}{place}{near}.{advice}"
