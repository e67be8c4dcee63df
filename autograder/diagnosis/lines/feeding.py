"""Walk back from a result to the statements that feed it."""

import ast
from collections.abc import Collection, Iterable, Iterator

from autograder.cases.edits import own_nodes
from autograder.diagnosis.lines.code import last_name

# A name, an attribute such as "self.dW", or an entry such as "config['m']".
Variable = str
Assignment = tuple[ast.stmt, Variable]

_COMPUTE_NOTHING = {
    "zeros",
    "zeros_like",
    "empty",
    "empty_like",
    "len",
    "get",
    "setdefault",
    "range",
    "copy",
    "int",
}


class Feeders:
    """Walks only statements that `ran`, and stops at values that are `known` to be right."""

    def __init__(self, ran: Collection[ast.stmt], known: Collection[Assignment] = ()) -> None:
        self.ran, self.known = ran, known
        self.found: set[ast.stmt] = set()
        self.stopped_at: list[Assignment] = []
        self._result: tuple[int, int] | None = None  # its place, and how many are returned

    def of_result(self, function: ast.FunctionDef, place: int, count: int) -> set[ast.stmt]:
        """Of the result at `place`, among the `count` that the function returns."""
        self._result = (place, count)
        self._walk(function.body, set())
        return self.found

    def of_variable(self, function: ast.FunctionDef, variable: Variable) -> None:
        self._walk(function.body, {variable})

    def _walk(self, body: list[ast.stmt], needed: set[Variable]) -> set[Variable]:
        """From what is needed after the body, to what is needed before it."""
        for statement in (each for each in reversed(body) if each in self.ran):
            if isinstance(statement, ast.Return):
                needed = needed | self._returned(statement)
            elif hasattr(statement, "body"):
                needed = self._block(statement, needed)
            elif stored := [x for x in stores(statement) if _overlaps(x, needed)]:
                right = [x for x in stored if (statement, x) in self.known]
                self.stopped_at += [(statement, x) for x in right]
                needed = needed - {*right, *(stored if _replaces(statement) else ())}
                if right != stored:
                    self.found.add(statement)
                    needed |= reads(statement)
        return needed

    def _returned(self, statement: ast.Return) -> set[Variable]:
        value = statement.value
        if self._result is None or value is None:
            return set()
        place, count = self._result
        if isinstance(value, ast.Tuple) and len(value.elts) == count > 1:
            value = value.elts[place]
        self.found.add(statement)
        return reads(value)

    def _block(self, block: ast.stmt, needed: set[Variable]) -> set[Variable]:
        if right := {x for x in needed if (block, x) in self.known}:
            self.stopped_at += [(block, x) for x in sorted(right)]
            needed = needed - right
        branches = [getattr(block, name, []) for name in ("body", "orelse")]
        taken = [body for body in branches if any(each in self.ran for each in body)] or [[]]
        before = set[Variable]().union(*(self._walk(body, needed) for body in taken))
        if isinstance(block, ast.For | ast.While):  # one round also feeds the next
            before |= needed | self._walk(block.body, needed | before)
        if not self.found.isdisjoint(ast.walk(block)):
            self.found.add(block)
            before |= reads(block)
        return before


def stores(statement: ast.stmt) -> list[Variable]:
    match statement:
        case ast.Assign(targets):
            return [name for target in targets for name in _targets(target)]
        case ast.AugAssign(target) | ast.AnnAssign(target):
            return list(_targets(target))
        case ast.Expr(ast.Call(func, args)):  # such as items.append(x), or np.add.at(dx, ...)
            owners = [*([func.value] if isinstance(func, ast.Attribute) else []), *args[:1]]
            return [name for owner in owners for name in _targets(owner)]
    return []


def _targets(target: ast.expr) -> Iterator[Variable]:
    if name := variable_of(target):
        yield name
    elif isinstance(target, ast.Tuple | ast.List):
        yield from (name for part in target.elts for name in _targets(part))
    elif isinstance(target, ast.Subscript | ast.Attribute | ast.Starred):
        yield from _targets(target.value)


def variable_of(node: ast.AST) -> Variable | None:
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(ast.Name("self")) | ast.Subscript(ast.Name(), ast.Constant(str())):
            return ast.unparse(node)
    return None


def reads(node: ast.AST) -> set[Variable]:
    """`config["m"]` counts as itself, and not as `config` too."""
    nodes = own_nodes(node)
    members = (x for x in nodes if isinstance(x, ast.Attribute | ast.Subscript))
    owners = {x.value for x in members if variable_of(x)}
    is_update = isinstance(node, ast.AugAssign)
    loads = (x for x in nodes if is_update or isinstance(getattr(x, "ctx", None), ast.Load))
    return {name for x in loads if x not in owners and (name := variable_of(x))}


def _overlaps(variable: Variable, others: Iterable[Variable]) -> bool:
    """As `config` does with `config['m']`."""
    pairs = (sorted([variable, other], key=len) for other in others)
    return any(long == short or long.startswith(f"{short}[") for short, long in pairs)


def _replaces(statement: ast.stmt) -> bool:
    """Whether nothing is left of the old value."""
    if not isinstance(statement, ast.Assign):
        return False
    parts = (x.elts if isinstance(x, ast.Tuple) else [x] for x in statement.targets)
    return all(variable_of(target) for each in parts for target in each)


def _only_chooses(statement: ast.stmt) -> bool:
    """As `if config is None` and `if mode == "train"` do."""
    match statement:
        case ast.If(ast.Compare(comparators=[ast.Constant(None | str())])):
            return True
    return False


def computes(statement: ast.stmt) -> bool:
    """It does more than unpack a cache, read a shape, make room for a result or start a loop."""
    if isinstance(statement, ast.For) or _only_chooses(statement):
        return False
    for node in own_nodes(statement):
        if isinstance(node, ast.BinOp | ast.UnaryOp | ast.Compare | ast.AugAssign | ast.Slice):
            return True
        if isinstance(node, ast.Call) and last_name(node.func) not in _COMPUTE_NOTHING:
            return True
    targets = statement.targets if isinstance(statement, ast.Assign) else []
    return any(isinstance(x, ast.Subscript | ast.Attribute) for x in targets)
