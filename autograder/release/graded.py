"""Finding the definitions that each problem grades, in a master or a starter."""

import ast
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from autograder.assignment.glue import Glue
from autograder.key.key import Key
from autograder.kinds.functions import FunctionCases
from autograder.kinds.kind import ProblemCases
from autograder.loading.magics import cell_magic
from autograder.loading.parsing import parse
from autograder.loading.walking import reachable
from autograder.program import Source

_ARITHMETIC = (ast.BinOp, ast.AugAssign, ast.USub, ast.Gt, ast.GtE, ast.Lt, ast.LtE)


@dataclass(frozen=True)
class Definition:
    names: frozenset[str]  # its own, and any by which it is attached: `Value.__add__ = add`
    owner: str | None  # the class in whose body it stands
    node: ast.FunctionDef
    source: Source

    @property
    def text(self) -> str:
        return "\n".join(self.source.text.split("\n")[self.node.lineno - 1 : self.node.end_lineno])


def definitions(sources: Sequence[Source]) -> list[Definition]:
    """Every function and method, but not the functions inside those."""
    found = [(source, *each) for source in sources for each in _walk(_statements(source), None)]
    aliases = [
        (node.value.id, ast.unparse(target).rpartition(".")[2])
        for _, _, node in found
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Name)
        for target in node.targets
    ]
    return [
        Definition(
            frozenset([node.name, *(alias for name, alias in aliases if name == node.name)]),
            owner,
            node,
            source,
        )
        for source, owner, node in found
        if isinstance(node, ast.FunctionDef)
    ]


def graded_by(problem: ProblemCases, among: Sequence[Definition]) -> list[Definition]:
    """A class that is graded as a whole counts by its forward and backward methods."""
    parts = [name.rpartition(".") for name in problem.definitions()]
    methods = [method for owner, _, method in parts if owner] or ["forward", "backward"]
    return _named([name for _, _, name in parts], methods, problem.needs, among)


def left_to_write(problem: ProblemCases, key: Key, among: Sequence[Definition]) -> list[Definition]:
    """The same, less what the assignment hands out."""
    if isinstance(problem, FunctionCases) and problem.forward_is_given:
        owner, _, method = problem.task.definition(problem.task.calls[-1]).partition(".")
        names = Glue(key.glue).student_names([owner])
        return _named(names, (method or "backward",), names, among)
    return graded_by(problem, among)


def passed_on_to(
    caller: Definition, among: Sequence[Definition], graded: Collection[str]
) -> list[Definition]:
    """What does the work of a function with no arithmetic, as `Mul` does that of `__mul__`."""

    def callees(each: Definition) -> Iterator[Definition]:
        nodes = [node for statement in each.node.body for node in ast.walk(statement)]
        if not any(isinstance(node, _ARITHMETIC) for node in nodes):
            words = {getattr(node, "id", None) or getattr(node, "attr", None) for node in nodes}
            yield from (x for x in among if (x.owner or x.node.name) in words.difference(graded))

    return reachable(callees(caller), callees)


def _named(
    functions: Collection[str],
    methods: Collection[str],
    classes: Collection[str],
    among: Sequence[Definition],
) -> list[Definition]:
    return [
        each
        for each in among
        if each.owner in (None, *classes)
        and each.names.intersection(methods if each.owner else functions)
    ]


def _statements(source: Source) -> list[ast.AST]:
    magic = cell_magic(source.text)
    return [
        node for node in parse(magic.body if magic else source.text) if isinstance(node, ast.AST)
    ]


def _walk(nodes: Sequence[ast.AST], owner: str | None) -> Iterator[tuple[str | None, ast.AST]]:
    for node in nodes:
        yield owner, node
        if isinstance(node, ast.ClassDef):
            yield from _walk(node.body, node.name)
        elif isinstance(node, ast.If | ast.Try | ast.With):
            yield from _walk(list(ast.iter_child_nodes(node)), owner)
