"""What a known mistake needs in order to offer its own edits."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice, product
from typing import Any

from autograder.cases.edits import Edit, EditKind, own_nodes
from autograder.diagnosis.lines.code import Line
from autograder.diagnosis.lines.feeding import Variable, computes, reads, variable_of
from autograder.diagnosis.lines.repair import Repair

MOST_PAIRS = 150

Rewrite = Mapping[Any, Any]  # from nodes of the function to those that take their places


@dataclass(frozen=True)
class Code:
    """The lines of one function that may be at fault."""

    lines: Sequence[Line]

    @property
    def function(self) -> ast.FunctionDef:
        return self.lines[0].function.node

    @cached_property
    def statements(self) -> list[ast.stmt]:
        return [line.statement for line in self.lines]

    @cached_property
    def nodes(self) -> list[ast.stmt | ast.expr]:
        return [node for statement in self.statements for node in own_nodes(statement)]

    @cached_property
    def formulas(self) -> list[ast.Assign | ast.AugAssign | ast.Return]:
        """The statements that work out a value."""
        kinds = ast.Assign | ast.AugAssign | ast.Return
        return [x for x in self.statements if isinstance(x, kinds) and x.value and computes(x)]

    @cached_property
    def parameters(self) -> list[str]:
        return [each.arg for each in self.function.args.args if each.arg != "self"]

    @cached_property
    def _variables(self) -> list[Variable]:
        found = (entry_got_by(node) or variable_of(node) for node in ast.walk(self.function))
        return list(dict.fromkeys([*self.parameters, *filter(None, found)]))

    def spelt(self, pattern: str) -> list[Variable]:
        """Such as `eps`, `self.eps` and `config['eps']`. It is a guess, which the cases test."""
        return [x for x in self._variables if is_spelt(x, pattern)]

    def setting(self, pattern: str) -> Variable | None:
        """A parameter or an entry is preferred, since a local name may have no value yet."""
        found = self.spelt(pattern)
        return min(found, key=lambda x: x.isidentifier() and x not in self.parameters, default=None)

    def repair(self, rewrite: Rewrite, mistake: str) -> Repair:
        line = next(x for x in self.lines if not rewrite.keys().isdisjoint(own_nodes(x.statement)))
        edits = tuple(Edit(EditKind.KNOWN, old, new) for old, new in rewrite.items())
        return Repair(line, edits, mistake=mistake)


Rewriter = Callable[[Code], Iterable[Rewrite]]


def known_repairs(
    lines: Sequence[Line], rewriters: Iterable[tuple[str, Rewriter]]
) -> list[list[Repair]]:
    """A group for each mistake that has something to offer."""
    functions = dict.fromkeys(line.function for line in lines)
    codes = [Code([line for line in lines if line.function == each]) for each in functions]
    groups = (
        [code.repair(rewrite, mistake) for code in codes for rewrite in rewriter(code)]
        for mistake, rewriter in rewriters
    )
    return [group for group in groups if group]


def two_at_once(
    groups: Sequence[Sequence[Repair]], raises_in: Callable[[Line], bool]
) -> list[Repair]:
    """Of different mistakes. A pair goes by the half that ends a crash, or else the earlier one."""

    def rank(repair: Repair) -> tuple[bool, int]:
        return not raises_in(repair.line), repair.line.statement.lineno

    pairs = (pair for two in combinations(groups, 2) for pair in product(*two))
    ordered = (sorted(pair, key=rank) for pair in pairs)
    both = (first.together_with(second) for first, second in ordered)
    return list(islice(filter(None, both), MOST_PAIRS))


def entry_got_by(node: ast.AST) -> Variable | None:
    """`config['t']` for `config.get("t")`."""
    match node:
        case ast.Call(
            ast.Attribute(ast.Name(owner), "get" | "setdefault"), [ast.Constant(key), *_]
        ):
            return f"{owner}[{key!r}]"
    return None


def is_spelt(variable: Variable | None, pattern: str) -> bool:
    words = re.findall(r"\w+", variable or "")
    return bool(words and re.fullmatch(pattern, words[-1], re.IGNORECASE))


def mentions(node: ast.AST, pattern: str) -> bool:
    return any(is_spelt(variable, pattern) for variable in reads(node))


def text(node: ast.AST) -> str:
    return f"({ast.unparse(node)})"


def each_and_all(rewrite: Rewrite) -> Iterator[Rewrite]:
    """A mistake may be made in one place, or wherever it can be."""
    yield from ({old: new} for old, new in rewrite.items())
    if len(rewrite) > 1:
        yield rewrite
