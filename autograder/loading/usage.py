"""What a piece of code binds, reads, calls and changes."""

import ast
import builtins
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

Dotted = tuple[str, ...]  # `np.random.seed` is ("np", "random", "seed")
Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Import = ast.Import | ast.ImportFrom

# The only annotations that a dataclass looks up.
_FIELD_MARKERS = ("ClassVar", "InitVar", "KW_ONLY")
_MUTATING = re.compile(
    "add|append|attach|clear|define|defvjp|discard|extend|fill|insert|itemset|pop|push|put|register"
    "|remove|reset|resize|reverse|set|sort|update|__(set|del)(item|attr)__"
)
# Library functions that change their first argument. PyTorch ends such names with an underscore.
_IN_PLACE = re.compile(
    r"at|copyto|fill_diagonal|place|put|put_along_axis|putmask|shuffle|heap(ify|push|pop)|insort.*"
    r"|setitem|[a-z]\w*[a-z]_"
)
_PATCHING = re.compile("patch|attach|extend|method|register")


@dataclass
class Usage:
    binds: set[str] = field(default_factory=set)
    reads: set[Dotted] = field(default_factory=set)
    calls: set[Dotted] = field(default_factory=set)
    changes: set[Dotted] = field(default_factory=set)  # as in `a.b = 1` or `a.append(1)`
    # Those of `changes` that get an attribute which could be a function.
    given_methods: set[Dotted] = field(default_factory=set)
    declared_global: set[str] = field(default_factory=set)
    imports: list[Import] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)  # their bodies run later, if ever

    def absorb(self, inner: "Usage", local: set[str]) -> None:
        """Take in an inner scope, except for what it does with its own names."""
        for outer_paths, inner_paths in (
            (self.reads, inner.reads),
            (self.calls, inner.calls),
            (self.changes, inner.changes),
            (self.given_methods, inner.given_methods),
        ):
            for path in inner_paths:
                if path[0] not in local:
                    outer_paths.add(path)
        self.imports += inner.imports


@dataclass
class Bodies:
    """What some functions do with global names when they are called."""

    own: Usage = field(default_factory=Usage)
    nested: Usage = field(default_factory=Usage)  # with the functions inside them too
    changes_arguments: bool = False


def dotted(node: ast.AST | None) -> Dotted:
    """The path of `a.b.c`; empty for any other expression."""
    attributes = []
    while isinstance(node, ast.Attribute):
        attributes.append(node.attr)
        node = node.value
    return (node.id, *reversed(attributes)) if isinstance(node, ast.Name) else ()


def owner_of(node: ast.expr) -> Dotted:
    """The path of what an expression is part of: `a.b` for `a.b[0].c`."""
    while not (path := dotted(node)) and isinstance(node, ast.Subscript | ast.Attribute):
        node = node.value
    return path


def is_builtin(name: str) -> bool:
    """In a notebook, which has two more than Python."""
    return hasattr(builtins, name) or name in ("display", "get_ipython")


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def patched_class(node: ast.AST) -> ast.expr | None:
    """The `Value` of `@patch def exp(self: Value)`: an annotation that has an effect."""
    if isinstance(node, ast.FunctionDef) and node.decorator_list and node.args.args:
        first = node.args.args[0]
        decorators = " ".join(map(ast.unparse, node.decorator_list))
        if first.arg in ("self", "cls") or _PATCHING.search(decorators):
            return first.annotation
    return None


def scan(nodes: Iterable[ast.AST]) -> Usage:
    """What these nodes do as they run. Function bodies are left for `scan_bodies`."""
    usage = Usage()
    pending = list(nodes)
    while pending:
        node = pending.pop()
        pending += _VISITORS.get(type(node), _children)(node, usage)
    return usage


def scan_bodies(functions: Iterable[Function]) -> Bodies:
    bodies = Bodies()
    for function in functions:
        body = scan([function.body] if isinstance(function, ast.Lambda) else function.body)
        parameters = _parameters(function.args)
        local = (body.binds | parameters) - body.declared_global
        body.changes.update((name,) for name in body.binds & body.declared_global)
        bodies.own.absorb(body, local)
        if body.functions:
            inner = scan_bodies(body.functions)
            body.absorb(inner.nested, set())
            bodies.changes_arguments |= inner.changes_arguments
        bodies.nested.absorb(body, local)
        arguments = parameters - {"self"}
        bodies.changes_arguments |= any(path[0] in arguments for path in body.changes)
    return bodies


def _parameters(arguments: ast.arguments) -> set[str]:
    named = [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs]
    return {each.arg for each in (*named, arguments.vararg, arguments.kwarg) if each}


# Each visitor notes what its node does, and returns the children that are still to be seen.
Children = Iterable[ast.AST]


def _children(node: ast.AST, usage: Usage) -> Children:
    return ast.iter_child_nodes(node)


def _name(node: ast.Name, usage: Usage) -> Children:
    if isinstance(node.ctx, ast.Load):
        usage.reads.add((node.id,))
    elif isinstance(node.ctx, ast.Store):
        usage.binds.add(node.id)
    return ()


def _attribute(node: ast.Attribute, usage: Usage) -> Children:
    if not isinstance(node.ctx, ast.Load):
        _note_change(node.value, usage)
    elif path := dotted(node):
        usage.reads.add(path)
        return ()
    return (node.value,)


def _subscript(node: ast.Subscript, usage: Usage) -> Children:
    if not isinstance(node.ctx, ast.Load):
        _note_change(node.value, usage)
    return node.value, node.slice


def _note_change(target: ast.expr, usage: Usage) -> None:
    if path := owner_of(target):
        usage.changes.add(path)


def _assignment(node: ast.Assign, usage: Usage) -> Children:
    if isinstance(node.value, ast.Name | ast.Lambda | ast.Call):
        for target in node.targets:
            if isinstance(target, ast.Attribute) and (owner := dotted(target.value)):
                usage.given_methods.add(owner)
    return *node.targets, node.value


def _call(node: ast.Call, usage: Usage) -> Children:
    if path := dotted(node.func):
        usage.calls.add(path)
        if path in (("setattr",), ("delattr",)) and node.args:
            _note_change(node.args[0], usage)
            usage.given_methods.update(filter(None, [dotted(node.args[0])]))
    for keyword in node.keywords:
        if keyword.arg == "out":
            _note_change(keyword.value, usage)
    return node.func, *node.args, *node.keywords


def _expression(node: ast.Expr, usage: Usage) -> Children:
    match node.value:
        case ast.Call(ast.Attribute(owner, method)) if _MUTATING.match(method):
            _note_change(owner, usage)
    match node.value:
        case ast.Call(ast.Attribute(_, name) | ast.Name(name), [first, *_]):
            if _IN_PLACE.fullmatch(name):
                _note_change(first, usage)
    return (node.value,)


def _augmented(node: ast.AugAssign, usage: Usage) -> Children:
    if isinstance(node.target, ast.Name):
        usage.reads.add((node.target.id,))
    return node.target, node.value


def _annotated(node: ast.AnnAssign, usage: Usage) -> Children:
    outer = node.annotation.value if isinstance(node.annotation, ast.Subscript) else node.annotation
    if (path := dotted(outer)) and path[-1] in _FIELD_MARKERS:
        usage.reads.add(path)
    return (node.target, node.value) if node.value else ()


def _function(node: Function, usage: Usage) -> Children:
    usage.functions.append(node)
    defaults = [*node.args.defaults, *filter(None, node.args.kw_defaults)]
    if isinstance(node, ast.Lambda):
        return defaults
    usage.binds.add(node.name)
    usage.calls.update(filter(None, map(dotted, node.decorator_list)))
    return *defaults, *node.decorator_list


def _class(node: ast.ClassDef, usage: Usage) -> Children:
    usage.binds.add(node.name)
    usage.calls.update(filter(None, map(dotted, node.decorator_list)))
    members: set[str] = set()
    for statement in node.body:
        inner = scan([statement])
        usage.absorb(inner, members)
        usage.functions += inner.functions
        members |= inner.binds
    return *node.bases, *node.keywords, *node.decorator_list


def _comprehension(node: ast.ListComp, usage: Usage) -> Children:
    inner = scan(ast.iter_child_nodes(node))
    inner.absorb(scan_bodies(inner.functions).nested, set())
    usage.absorb(inner, inner.binds)
    return (node.generators[0].iter,)  # the one part that is evaluated outside


def _import(node: Import, usage: Usage) -> Children:
    usage.binds.update(map(bound_name, node.names))
    usage.imports.append(node)
    return ()


def _global(node: ast.Global, usage: Usage) -> Children:
    usage.declared_global.update(node.names)
    return ()


def _capture(node: ast.ExceptHandler | ast.MatchAs | ast.MatchStar, usage: Usage) -> Children:
    """`except Error as e` and `case [x, *rest]` name something for their own block."""
    inner = scan(ast.iter_child_nodes(node))
    usage.absorb(inner, {node.name or ""})
    usage.functions += inner.functions
    usage.binds |= inner.binds
    if node.name and not isinstance(node, ast.ExceptHandler):
        usage.binds.add(node.name)
    return ()


_VISITORS: dict[type, Callable[[Any, Usage], Children]] = {
    ast.Name: _name,
    ast.Attribute: _attribute,
    ast.Subscript: _subscript,
    ast.Call: _call,
    ast.Expr: _expression,
    ast.Assign: _assignment,
    ast.AugAssign: _augmented,
    ast.AnnAssign: _annotated,
    ast.ClassDef: _class,
    ast.Global: _global,
    # These are most of a notebook, and the general way is slower.
    ast.Constant: lambda node, usage: (),
    ast.BinOp: lambda node, usage: (node.left, node.right),
    ast.keyword: lambda node, usage: (node.value,),
    ast.Tuple: lambda node, usage: node.elts,
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda), _function),
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp), _comprehension),
    **dict.fromkeys((ast.Import, ast.ImportFrom), _import),
    **dict.fromkeys((ast.ExceptHandler, ast.MatchAs, ast.MatchStar), _capture),
}
