"""Stand-ins for the parts of an engine, whose nodes are in a format of the student's own."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from numbers import Real
from typing import Any

from .bugs import spoil
from .host import Host, aliases, swap
from .interpreter import Interpreter
from .script import Bug, EngineNames, OpMethods, UseReferenceArrayOps, UseReferenceOps

Backward = Callable[[Any], None]  # from a root


def override(
    node_class: type, name: str, backward: Callable[[Any, Backward], None], undo: ExitStack
) -> None:
    """`backward` is also given the pass that it replaces, which each node may hold for itself."""
    before = inspect.getattr_static(node_class, name, None)

    def replaced(root: Any) -> None:
        with ExitStack() as meanwhile:  # a recursive pass must meet itself, and not us
            swap(node_class, name, before, meanwhile)
            getattr(root, name)()

    def keep(node: Any, own: Any) -> None:
        vars(node)[name] = own

    swap(node_class, name, property(lambda root: lambda: backward(root, replaced), keep), undo)


def _places(methods: OpMethods, node_class: type, host: Host) -> list[tuple[Any, str]]:
    """Every name under which the student's code may reach an op."""
    (method, *helpers), owners = methods.names, [node_class, *host.modules]
    original = getattr(node_class, method, None)
    places = [(node_class, method), *(aliases(original, owners) if original else ())]
    return places + [(o, name) for o in owners for name in helpers if callable(vars(o).get(name))]


def _function_classes(methods: OpMethods, host: Host) -> list[tuple[Any, str]]:
    """Where each op is a class, one op uses another as `Mul.apply(a, b)`."""
    named = ((x, name.lower()) for module in host.modules for name, x in vars(module).items())
    classes = (x for x, name in named if name in methods.names and isinstance(x, type))
    return [(each, "apply") for each in dict.fromkeys(classes) if hasattr(each, "apply")]


class StandInOps:
    """We cannot write a node in the student's format, so a stand-in op cuts the graph.

    It returns a new leaf that holds the right value. The student's backward pass finds the
    gradient at that leaf, and is then run again from each operand, to carry it further down.
    """

    def __init__(self, patch: UseReferenceOps, host: Host) -> None:
        self.patch, self.host, self.engine = patch, host, patch.engine
        self.node_class = host.find(patch.engine.node)
        self.nodes: list[Any] = []
        self.cuts: list[tuple[Any, list[tuple[Any, float]]]] = []  # leaf, [(operand, slope)]

    def install(self, undo: ExitStack) -> None:
        for owner, name, replacement in list(self._replacements()):
            swap(owner, name, replacement, undo)
        override(self.node_class, self.engine.backward, self._across_cuts, undo)

    def _replacements(self) -> Iterator[tuple[Any, str, Any]]:
        node_class = self.node_class
        create = node_class.__init__

        def create_and_keep(node: Any, *args: Any, **kwargs: Any) -> None:
            self.nodes.append(node)
            create(node, *args, **kwargs)

        yield node_class, "__init__", create_and_keep
        for methods in self.patch.ops:
            places = _places(methods, node_class, self.host) + _function_classes(methods, self.host)
            for owner, name in places:
                yield owner, name, self._stand_in(methods.op, getattr(owner, name, None))
            if methods.reflected:
                yield node_class, methods.reflected, lambda x, c, op=methods.op: self._cut(op, c, x)

    def _stand_in(self, op: str, original: Any) -> Callable[..., Any]:
        def stand_in(*operands: Any, **keywords: Any) -> Any:
            nodes = sum(isinstance(x, self.node_class) for x in operands)
            has_number = nodes < len(operands) and op != "pow"
            applies = self.patch.on_numbers if has_number else self.patch.on_nodes
            cut = self._cut(op, *operands) if nodes and applies and not keywords else None
            return original(*operands, **keywords) if cut is None else cut

        return stand_in

    def _cut(self, op: str, *operands: Any) -> Any:
        is_node = [isinstance(x, self.node_class) for x in operands]
        numbers = [
            getattr(x, self.engine.data) if node else x
            for x, node in zip(operands, is_node, strict=True)
        ]
        answer = self.host.ask([op, *numbers])
        if answer is None:  # the reference takes no such operands
            return None
        value, slopes = answer
        leaf = self.node_class(value)
        edges = zip(operands, slopes, is_node, strict=False)  # an exponent has no slope
        self.cuts.append((leaf, [(x, slope) for x, slope, node in edges if node]))
        return leaf

    def _across_cuts(self, root: Any, own: Backward) -> None:
        grad, nodes = self.engine.grad, list(self.nodes)
        totals = dict.fromkeys(map(id, nodes), 0.0)

        def add_pass(start: Any, weight: float) -> None:
            for node in nodes:
                setattr(node, grad, 0.0)
            own(start)
            if not getattr(start, grad):  # an engine need not give the root a gradient of its own
                setattr(start, grad, 1.0)
            for node in nodes:
                totals[id(node)] += weight * float(getattr(node, grad) or 0)

        add_pass(root, 1.0)
        for leaf, edges in reversed(self.cuts):  # a leaf's users are all younger than it
            upstream = spoil(totals[id(leaf)], self.patch.bug)
            for operand, slope in edges:
                if self.patch.bug is Bug.OVERWRITE:
                    totals[id(operand)] = 0.0
                add_pass(operand, upstream * slope)
        for node in nodes:
            setattr(node, grad, totals[id(node)])


class StandInArrayOps:
    """These cut the graph too, and leave it to the judge to carry gradients across the cuts.

    For that, the leaf of the first cut becomes the variable `cut0`, and its operands `cut0_0`
    and `cut0_1`. An op that is used within a backward pass only has to give the right value.
    """

    def __init__(self, patch: UseReferenceArrayOps, interpreter: Interpreter) -> None:
        self.patch, self.interpreter, self.host = patch, interpreter, interpreter.host
        self.node_class = self.host.find(patch.node)
        self.cuts = 0

    def install(self, undo: ExitStack) -> None:
        stand_ins = [
            (owner, name, self._stand_in(methods.op, getattr(owner, name, None)))
            for methods in self.patch.ops
            for owner, name in _places(methods, self.node_class, self.host)
        ]
        for owner, name, stand_in in stand_ins:
            swap(owner, name, stand_in, undo)

    def _stand_in(self, op: str, original: Any) -> Callable[..., Any]:
        def stand_in(*args: Any, **keywords: Any) -> Any:
            cut = None if self._is_ending else self._cut(op, args, keywords)
            return original(*args, **keywords) if cut is None else cut

        return stand_in

    @property
    def _is_ending(self) -> bool:
        """The case's own way from the root to a number must stay in one piece."""
        loss, interpreter = self.patch.loss, self.interpreter
        return bool(loss and interpreter.readings) and loss not in interpreter.variables

    def _cut(self, op: str, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        evaluate, variables = self.interpreter.evaluate, self.interpreter.variables
        nodes = {n: x for n, x in enumerate(args) if isinstance(x, self.node_class)}
        if not nodes:
            return None
        plain = [evaluate(self.patch.data, x=x) if n in nodes else x for n, x in enumerate(args)]
        name = "" if self.interpreter.readings else f"cut{self.cuts}"
        value = self.host.ask([op, name, list(nodes), plain, keywords])
        if value is None:  # the student's own op is to answer
            return None
        leaf = evaluate(self.patch.leaf, data=value)
        if name:
            self.cuts += 1
            variables |= {name: leaf} | {f"{name}_{n}": x for n, x in nodes.items()}
        return leaf


def walk_backward(engine: EngineNames, root: Any, own: Backward) -> None:
    """A right traversal, for the usual ways of keeping a node's inputs and its local rule."""
    order: dict[int, Any] = {}

    def visit(node: Any) -> None:
        if id(node) not in order:
            for source in _sources(_fields(node, engine), type(root)):
                visit(source)
            order[id(node)] = node

    visit(root)
    setattr(root, engine.grad, 1.0)
    is_leaf = len(order) == 1 and engine.backward not in getattr(root, "__dict__", ())
    if not is_leaf and not _has_a_rule(_fields(root, engine), type(root)):
        # The rules are inside `backward`, so setting the first gradient is all that we can do.
        own(root)
        return
    for node in reversed(order.values()):
        upstream = getattr(node, engine.grad)
        for source, share in _shares(_fields(node, engine), type(root), upstream):
            setattr(source, engine.grad, (getattr(source, engine.grad) or 0) + share)


def _fields(node: Any, engine: EngineNames) -> list[Any]:
    ours = (engine.data, engine.grad, engine.backward)
    names = [*getattr(node, "__dict__", ()), *getattr(node, "__slots__", ())]
    return [getattr(node, name, None) for name in names if name not in ours]


def _sources(field: Any, node_class: type) -> list[Any]:
    if isinstance(field, list | tuple | set | frozenset | dict):
        return [node for part in field for node in _sources(part, node_class)]
    return [field] if isinstance(field, node_class) else []


def _has_a_rule(fields: list[Any], node_class: type) -> bool:
    return any(map(callable, fields)) or bool(_slopes(fields, node_class))


def _shares(fields: list[Any], node_class: type, upstream: Any) -> list[tuple[Any, Any]]:
    """Run a node's rule. What the rule does not add to the inputs itself is returned."""
    for rule in filter(inspect.isroutine, fields):
        shares = rule(upstream) if _needs_an_argument(rule) else rule()
        if not isinstance(shares, list | tuple):
            return []
        return _slopes([shares, *fields], node_class)
    slopes = _slopes(fields, node_class)
    return [(x, slope(upstream) if callable(slope) else slope * upstream) for x, slope in slopes]


def _needs_an_argument(rule: Callable[..., Any]) -> bool:
    parameters = inspect.signature(rule).parameters.values()
    return any(each.default is each.empty for each in parameters)


def _slopes(fields: list[Any], node_class: type) -> list[tuple[Any, Any]]:
    """Each input with its number: they come in pairs, or in two rows side by side."""
    sources = _sources(fields, node_class)
    for field in fields:
        rows = list(field.items()) if isinstance(field, dict) else field
        if not (isinstance(rows, list | tuple) and rows):
            continue
        if all(isinstance(row, list | tuple) and len(row) == 2 for row in rows):
            return [(x, y) if isinstance(x, node_class) else (y, x) for x, y in rows]
        if all(isinstance(row, Real) for row in rows):
            return list(zip(sources, rows, strict=False))
    return []
