"""Split each assertion in two: the worker works out the operands, and the judge compares them.

    assert np.allclose(relu(x), [0, 2])

becomes `check(0, relu(x))` for the worker, and `numpy.allclose(v0, [0, 2])` for the judge.
"""

import ast
import copy
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct

from autograder.kinds.test_cells.conditions import BUILTINS, is_known
from autograder.loading.usage import Dotted, bound_name, dotted, scan, scan_bodies
from autograder.sandbox.worker.script import ATTEMPT, CHECK, COMPARED

_COMPARING = re.compile(
    r"(all|is)close|array_equ(al|iv)|equal|approx|assert_(allclose|close|\w*equal\w*|array_less)"
    r"|assert((Not)?(Almost)?Equals?|(List|Tuple|Set|Dict|Sequence|Count)Equal"
    r"|(Less|Greater)(Equal)?|(Not)?In|Is(Not)?None)"
)
_TRUTH = {"assertTrue": True, "assert_": True, "assertFalse": False}
_METHODS = ("all", "any", "max", "min", "mean", "sum", "item", "round")
_ALIASES = {"jax.numpy": "numpy", "nose.tools": "unittest"}
_NOSE_NAMES = {"eq_": "assertEqual", "ok_": "assertTrue"}
MOST_ROUNDS = 100  # of a loop that is written out


class Check(Struct, frozen=True):
    """One assertion."""

    text: str  # as the instructor wrote it
    condition: str = ""  # with none, the worker asserts, and only says that it got past
    operands: tuple[str, ...] = ()  # the expressions behind v0, v1 and so on
    is_required: bool = True  # right work is sure to reach it


def split(
    statements: Sequence[ast.stmt], given: Collection[str], left_whole: Collection[str]
) -> tuple[str, list[Check]]:
    """The worker's code, and the checks. `given` are the names that the student's code has."""
    read = _free_names(statements)
    statements = list(_written_out(statements))
    # One that the cell never reads is there for the student's functions.
    literals = (_assigned_names(statements) & (read | _free_names(statements))) - set(given)
    while True:  # a name is the judge's alone only if the worker never reads it
        splitter = _Splitter(_libraries(statements, given), literals, left_whole)
        module = ast.Module(list(splitter.top_level(copy.deepcopy(statements))), [])
        code = ast.unparse(ast.fix_missing_locations(module))
        if not (shared := literals & _workers_names(ast.parse(code))):
            return ast.unparse(_Guard(splitter.libraries).visit(module)), splitter.checks
        literals -= shared


def is_assertion(node: ast.AST) -> bool:
    match node:
        case ast.Expr(ast.Call(ast.Name(name) | ast.Attribute(attr=name))):
            return name.startswith("assert") or name in _NOSE_NAMES
        case ast.If(body=[ast.Raise(ast.Call(ast.Name(name)) | ast.Name(name))], orelse=[]):
            return name in ("AssertionError", "Exception")
    return isinstance(node, ast.Assert)


@dataclass
class _Splitter(ast.NodeTransformer):
    libraries: Mapping[str, Dotted]  # what each name stands for, in the judge's spelling
    literals: Collection[str]  # the names that may be the judge's alone
    left_whole: Collection[str]  # the assertions that the judge cannot make
    checks: list[Check] = field(default_factory=list)
    known: dict[str, ast.expr] = field(default_factory=dict)  # those names' values, so far
    operands: list[ast.expr] = field(default_factory=list)  # of the current assertion
    branches: int = 0  # that the current statement lies in

    def top_level(self, statements: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
        for statement in statements:
            name, value = _assignment(statement)
            own = self._judges_own(value) if value and name in self.literals else None
            if own:
                self.known[name] = own
            if not own or isinstance(statement, ast.FunctionDef):  # students may call a helper too
                parts = self.visit(statement)
                yield from parts if isinstance(parts, list) else [parts]

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.stmt) and is_assertion(node):
            return self._assertion(node)
        is_branch = isinstance(node, ast.If | ast.While | ast.ExceptHandler | ast.Match)
        self.branches += is_branch
        visited = super().visit(node)
        self.branches -= is_branch
        return visited

    def visit_ImportFrom(self, node: ast.ImportFrom) -> Any:
        """nose no longer runs, but its tools were only `unittest`'s under other names."""
        if node.module != "nose.tools":
            return node
        tools = "__import__('unittest').TestCase()"
        lines = (f"{bound_name(x)} = getattr({tools}, {_camel(x.name)!r}, 0)" for x in node.names)
        return ast.parse("\n".join(lines)).body

    def _assertion(self, node: ast.stmt) -> list[ast.stmt]:
        text, self.operands = ast.unparse(node), []
        condition = None if text in self.left_whole else self._condition(node)
        operands = self.operands if condition else []
        number = ast.Constant(len(self.checks))
        self.checks.append(
            Check(
                text,
                ast.unparse(ast.fix_missing_locations(condition)) if condition else "",
                tuple(ast.unparse(ast.fix_missing_locations(_bare(x))) for x in operands),
                is_required=not self.branches,
            )
        )
        check = ast.Expr(_call(CHECK, number, *operands))
        return [check] if condition else [node, check]

    def _condition(self, node: ast.stmt) -> ast.expr | None:
        match node:
            case ast.Assert(test):
                return self._truth(test)
            case ast.If(test):
                return self._truth(ast.UnaryOp(ast.Not(), test))
            case ast.Expr(ast.Call(function, [first, *_]) as call):
                name = "".join(self._path(function)[-1:])
                if name in _TRUTH:
                    return self._truth(first if _TRUTH[name] else ast.UnaryOp(ast.Not(), first))
                if self._compares(call):  # it raises, or else it returns None
                    return ast.Compare(self._operand(call), [ast.Is()], [ast.Constant(None)])
        return None

    def _truth(self, node: ast.expr) -> ast.expr:
        """An expression of which only the truth matters."""
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                return ast.UnaryOp(ast.Not(), self._truth(operand))
            case ast.BoolOp(op, [first, *rest]):
                parts = [self._truth(first)]
                start = len(self.operands)
                parts += map(self._truth, rest)
                self.operands[start:] = map(_attempted, self.operands[start:])
                return ast.BoolOp(op, parts)
        return self._operand(node)

    def _operand(self, node: ast.expr) -> ast.expr:
        """As the judge has it. All that lies below the comparing is left to the worker."""
        if own := self._judges_own(node):
            return own
        if not self._compares(node):
            self.operands.append(node)
            return ast.Name(f"v{len(self.operands) - 1}")
        match node:
            case ast.Compare(left, ops, others):
                return ast.Compare(self._operand(left), ops, list(map(self._operand, others)))
            case ast.BinOp(left, op, right):
                return ast.BinOp(self._operand(left), op, self._operand(right))
            case ast.Call(function, arguments, keywords):
                return ast.Call(
                    self._function(function) or self._method(function),
                    list(map(self._operand, arguments)),
                    [ast.keyword(each.arg, self._operand(each.value)) for each in keywords],
                )
            case ast.GeneratorExp(element, loops) | ast.ListComp(element, loops):
                return self._comprehension(element, loops)
        return self._truth(node)

    def _method(self, function: ast.expr) -> ast.expr:
        """`(a == b).all()`: NumPy's function of that name takes a plain number too."""
        assert isinstance(function, ast.Attribute)
        return ast.Attribute(_call("numpy.asarray", self._operand(function.value)), function.attr)

    def _comprehension(self, element: ast.expr, loops: list[ast.comprehension]) -> ast.expr:
        """The worker makes a list with the operands of each round."""
        outer, self.operands = self.operands, []
        condition, inner = self._operand(element), self.operands
        self.operands = [*outer, ast.ListComp(ast.Tuple(inner), loops)]
        names = ast.Tuple([ast.Name(f"v{n}") for n in range(len(inner))])
        return ast.ListComp(
            condition, [ast.comprehension(names, ast.Name(f"v{len(outer)}"), [], 0)]
        )

    def _compares(self, node: ast.expr) -> bool:
        """Whether it sets one value against another, as `a < b` and `abs(a - b).max()` do."""
        match node:
            case ast.Compare(left, [ast.Is() | ast.IsNot()], [right]):
                return isinstance(right, ast.Constant)  # only the worker can tell objects apart
            case ast.Compare() | ast.UnaryOp(ast.Not()) | ast.BinOp(op=ast.Sub()):
                return True
            case ast.BinOp(left, ast.Div() | ast.BitAnd() | ast.BitOr(), _):
                return self._compares(left)
            case ast.BinOp(left, ast.Pow(), ast.Constant()):
                return self._compares(left)
            case ast.BoolOp(values=parts):
                return all(map(self._compares, parts))
            case ast.GeneratorExp(element) | ast.ListComp(element):
                return self._compares(element)
            case ast.Call(args=arguments) if any(isinstance(x, ast.Starred) for x in arguments):
                return False
            case ast.Call(function, arguments) if found := self._function(function):
                if isinstance(found, ast.Lambda):  # a helper such as `rel_error(a, b)`
                    return len(arguments) > 1
                is_comparer = _COMPARING.fullmatch(self._path(function)[-1])
                return bool(is_comparer) or any(map(self._compares, arguments))
            case ast.Call(ast.Attribute(owner, method)):
                return method in _METHODS and self._compares(owner)
        return False

    def _function(self, node: ast.expr) -> ast.expr | None:
        if isinstance(node, ast.Name) and isinstance(self.known.get(node.id), ast.Lambda):
            return self.known[node.id]
        path = self._path(node)
        return ast.Name(".".join(path)) if is_known(path) else None

    def _path(self, node: ast.expr) -> Dotted:
        """Of a library's function, as the judge spells it."""
        path = dotted(node)
        if isinstance(node, ast.Attribute) and re.fullmatch(r"assert[A-Z]\w+", node.attr):
            return "unittest", node.attr
        if not path or path[0] not in self.libraries:
            return ()
        whole = ".".join([*self.libraries[path[0]], *path[1:]])
        for alias, ours in _ALIASES.items():
            whole = re.sub(rf"^{alias}\b", ours, whole)
        first, *rest = whole.split(".")
        return first, *(map(_camel, rest) if first == "unittest" else rest)

    def _judges_own(self, node: ast.expr, local: Collection[str] = ()) -> ast.expr | None:
        """The expression in the judge's spelling, if it needs nothing of the worker's."""
        if isinstance(node, ast.Name) and node.id in (*local, *self.known):
            return node if node.id in local else self.known[node.id]
        if path := self._path(node):
            return ast.Name(".".join(path)) if is_known(path) else None
        if isinstance(node, ast.Name | ast.NamedExpr | ast.Await | ast.Yield):
            return None
        if isinstance(node, ast.Lambda | ast.GeneratorExp | ast.ListComp):
            nodes = list(ast.walk(node))
            local = [*local, *(x.arg for x in nodes if isinstance(x, ast.arg))]
            local += scan(x.target for x in nodes if isinstance(x, ast.comprehension)).binds
        missing = False

        class Parts(ast.NodeTransformer):
            def visit(inner, part: ast.AST) -> ast.AST:
                nonlocal missing
                if not isinstance(part, ast.expr):
                    return inner.generic_visit(part)
                own = self._judges_own(part, local)
                missing |= own is None
                return own or part

        own = Parts().generic_visit(copy.deepcopy(node))
        assert isinstance(own, ast.expr)
        return None if missing else own


@dataclass
class _Guard(ast.NodeTransformer):
    """What is still compared in the worker must not be an object that equals everything."""

    libraries: Collection[str]

    def visit_Compare(self, node: ast.Compare) -> ast.Compare:
        self.generic_visit(node)
        if not all(isinstance(op, ast.Is | ast.IsNot) for op in node.ops):
            node.left, *node.comparators = map(_guarded, [node.left, *node.comparators])
        return node

    def visit_Call(self, node: ast.Call) -> ast.Call:
        """A function that the cell imports may compare its arguments."""
        self.generic_visit(node)
        first = "".join(dotted(node.func)[:1])
        if (first in self.libraries and first not in BUILTINS) or is_assertion(ast.Expr(node)):
            node.args = list(map(_guarded, node.args))
        return node


def _guarded(node: ast.expr) -> ast.expr:
    return node if isinstance(node, ast.Constant | ast.Starred) else _call(COMPARED, node)


def _libraries(statements: Sequence[ast.stmt], given: Collection[str]) -> dict[str, Dotted]:
    usage = scan(statements)
    nodes = [node for statement in statements for node in ast.walk(statement)]
    taken = {*usage.binds, *given, *(x.arg for x in nodes if isinstance(x, ast.arg))}
    found: dict[str, Dotted] = {name: (name,) for name in BUILTINS if name not in taken}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = getattr(node, "module", None)
            for alias in node.names:
                whole = alias.name if alias.asname or package else bound_name(alias)
                found[bound_name(alias)] = tuple(
                    ".".join(filter(None, [package, whole])).split(".")
                )
    return found


def _assignment(statement: ast.stmt) -> tuple[str, ast.expr | None]:
    """A function that only returns one expression is as good as a lambda."""
    match statement:
        case ast.Assign([ast.Name(name)], value):
            return name, value
        case ast.FunctionDef(name, parameters, body, []):
            match body[bool(ast.get_docstring(statement)) :]:
                case [ast.Return(ast.expr() as value)]:
                    bare = copy.deepcopy(parameters)
                    for parameter in (x for x in ast.walk(bare) if isinstance(x, ast.arg)):
                        parameter.annotation = None
                    return name, ast.Lambda(bare, value)
    return "", None


def _assigned_names(statements: Sequence[ast.stmt]) -> set[str]:
    return {name for name, value in map(_assignment, statements) if value}


def _free_names(statements: Sequence[ast.stmt]) -> set[str]:
    usage = scan(statements)
    return {path[0] for path in usage.reads | scan_bodies(usage.functions).nested.reads}


def _workers_names(module: ast.Module) -> set[str]:
    """Those that it reads or binds, and the variables that could hide one of the judge's."""
    helpers = [x for x in module.body if isinstance(x, ast.FunctionDef) and _assignment(x)[1]]
    rest = [node for x in module.body if x not in helpers for node in ast.walk(x)]
    names = {node.id for node in rest if isinstance(node, ast.Name)}
    return names | {node.arg for node in rest if isinstance(node, ast.arg)} | _free_names(helpers)


def _written_out(statements: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    """A loop over a table of cases is written out, so that its answers are literals too."""
    nodes = [node for statement in statements for node in ast.walk(statement)]
    uses = [node.id for node in nodes if isinstance(node, ast.Name)]
    tables = {name: x for name, x in map(_assignment, statements) if x and uses.count(name) == 2}
    for statement in statements:
        match statement:
            case ast.For(target, items, body, []) if not any(map(_jumps, ast.walk(statement))):
                rows = _rows(items, tables)
            case _:
                rows = None
        if rows is None or len(rows) > MOST_ROUNDS:
            yield statement
            continue
        for row in rows:
            yield from _unpacked(target, row)
            yield from body


def _rows(items: ast.expr, tables: Mapping[str, ast.expr]) -> list[ast.expr] | None:
    match items:
        case ast.Name(name) if name in tables and not _may_vary(tables[name]):
            return _rows(tables[name], {})
        case ast.List(rows) | ast.Tuple(rows) if not _may_vary(items):
            return None if any(isinstance(row, ast.Starred) for row in rows) else rows
        case ast.Call(ast.Name("zip"), columns, []):
            found = list(filter(None, (_rows(column, tables) for column in columns)))
            if len(found) == len(columns):
                return [ast.Tuple(list(row), ast.Load()) for row in zip(*found, strict=False)]
    return None


def _may_vary(node: ast.expr) -> bool:
    """Whether it names anything that could change from round to round, unlike `np.array`."""
    return any(
        path[0] not in ("np", "numpy", "math") or "random" in path for path in scan([node]).reads
    )


def _unpacked(target: ast.expr, value: ast.expr) -> Iterator[ast.stmt]:
    match target, value:
        case ast.Tuple(names), ast.Tuple(parts) | ast.List(parts) if len(names) == len(parts):
            for name, part in zip(names, parts, strict=True):
                yield from _unpacked(name, part)
        case _:
            yield ast.Assign([target], value, lineno=0)


def _jumps(node: ast.AST) -> bool:
    return isinstance(node, ast.Break | ast.Continue)


def _camel(name: str) -> str:
    return _NOSE_NAMES.get(name) or re.sub(r"_(\w)", lambda found: found[1].upper(), name)


def _call(function: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(function), list(arguments), [])


def _attempted(operand: ast.expr) -> ast.expr:
    no_parameters = ast.arguments([], [], None, [], [], None, [])
    return _call(ATTEMPT, ast.Lambda(no_parameters, _bare(operand)))


def _bare(operand: ast.expr) -> ast.expr:
    match operand:
        case ast.Call(ast.Name(name), [ast.Lambda(body=body)]) if name == ATTEMPT:
            return body
    return operand
