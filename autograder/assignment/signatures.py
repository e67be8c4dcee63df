"""Signatures such as "affine_backward(dout, cache) -> dx, dw, db", and what they ask for.

A name with a dot belongs to an object or a class: `layer.forward(x)`, `layer.grads['W']`.
"""

import ast
import difflib
import re
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from autograder.sandbox.worker.frameworks import FLOAT64
from autograder.sandbox.worker.script import Call as Call
from autograder.sandbox.worker.script import head as head

IGNORED = "_"  # the name for a result that is not graded
# A setup may use these, which are Python's own, to hold the student's objects.
LIST, NAMESPACE = "[]", "SimpleNamespace"

_MARK_OF_A_GRADIENT = re.compile(r"^(dl_?d|d_?|grad_?|nabla_)|_?grad$", re.IGNORECASE)


class Task(Struct, frozen=True, kw_only=True):
    """The calls that make up one case, and which of their results are graded."""

    setup: tuple[Call, ...] = ()  # these make objects, and put them in a mode
    forward: Call
    backward: Call | None = None  # None where the forward call returns the gradients too
    values: tuple[str, ...]
    gradients: dict[str, str] = {}  # from each result to the input that it is the gradient of
    upstreams: dict[str, str] = {}  # from each output to the input that is its gradient
    attributes: tuple[str, ...] = ()  # the inputs that are set on an object, such as "layer.W"
    loss: str = ""  # the value that is one number, in an array of any shape
    prelude: str = ""  # Python of our own, which the calls may name
    behind: dict[str, str] = {}  # from each function of the prelude to the definition that it runs

    @property
    def calls(self) -> tuple[Call, ...]:
        return (self.forward, self.backward) if self.backward else (self.forward,)

    @property
    def student_setup(self) -> tuple[Call, ...]:
        return tuple(call for call in self.setup if call.function not in (LIST, NAMESPACE))

    @property
    def upstream(self) -> str | None:
        return next(iter(self.upstreams.values()), None)

    @property
    def objects(self) -> dict[str, str]:
        """The class of each."""
        return {name: call.function for call in self.setup for name in call.results}

    @property
    def arguments(self) -> list[str]:
        """What the calls must be given, besides what they give each other."""
        made = {*self.objects, *self.upstreams.values(), *self.forward.returned}
        made -= set(self.forward.parameters) - set(self.objects)
        names = [name for call in self.setup for name in call.parameters if name not in FLOAT64]
        names += [name for call in self.calls for name in call.parameters]
        return list(dict.fromkeys(name for name in names if head(name) not in made))

    @property
    def functions(self) -> list[str]:
        """The names that it looks up in the student's work, or in the glue."""
        called = (call.function for call in (*self.student_setup, *self.calls))
        heads = (head(self.behind.get(name, name)) for name in called)
        return list(dict.fromkeys(name for name in heads if name not in self.objects))

    def definition(self, call: Call) -> str:
        """Such as "Linear.forward" for `layer.forward(x)`."""
        owner, _, method = call.function.partition(".")
        if owner not in self.objects:
            return self.behind.get(call.function, call.function)
        return f"{self.objects[owner]}.{method or '__call__'}"


def parse_call(signature: object) -> Call:
    left, _, right = signature.partition("->") if isinstance(signature, str) else ("", "", "")
    try:
        call = ast.parse(left.strip(), mode="eval").body
        results = ast.parse(right.strip() or "()", mode="eval").body
    except SyntaxError:
        call = results = ast.Constant(None)
    if isinstance(call, ast.List):
        call = ast.Call(ast.Name(LIST), call.elts, [])
    if isinstance(call, ast.Call):
        parameters = [*call.args, *(keyword.value for keyword in call.keywords)]
        returned = results.elts if isinstance(results, ast.Tuple) else [results]
        keywords = tuple(keyword.arg or "" for keyword in call.keywords)
        if all(map(_is_a_name, (call.func, *parameters, *returned))) and all(keywords):
            parsed = Call(ast.unparse(call.func), _names(parameters), _names(returned), keywords)
            refuse_repeats([name for name in parsed.results if name != IGNORED])
            return parsed
    raise ValueError(
        f'{signature!r} should read like "f(x, w) -> out, cache"; write plain names only'
    )


def _is_a_name(node: ast.expr) -> bool:
    match node:
        case ast.Attribute(owner) | ast.Subscript(owner, ast.Constant()):
            return _is_a_name(owner)
    return isinstance(node, ast.Name)


def single_quoted(name: str) -> str:
    """So that `grads["W"]` and `grads['W']` are one name."""
    return name.replace('"', "'")


def _names(nodes: Iterable[ast.expr]) -> tuple[str, ...]:
    return tuple(map(ast.unparse, nodes))


def refuse_repeats(names: Sequence[str]) -> None:
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"the name {name} is used twice")


def owner_of(gradient: str, names: Sequence[str]) -> str | None:
    """dx, d_x, dLdx, grad_x, x_grad and x.grad all belong to x, and layer.dW to layer.W."""
    owner, dot, last = gradient.rpartition(".")
    stems = [owner + dot + _MARK_OF_A_GRADIENT.sub("", last, count=1)]
    stems += [owner + dot + last[1:]] if last[:1] == "d" else []  # dldx may be that of ldx
    stems += [owner, f"{owner}.data", f"{owner}.value"] if last == "grad" else []
    for fold in (str, str.lower):
        if len(matches := [x for x in names if fold(x) in map(fold, stems)]) == 1:
            return matches[0]
    return None


def gradient_targets(
    results: Iterable[str], inputs: Sequence[str], stated: Mapping[str, str]
) -> dict[str, str]:
    """Pair each gradient with its input."""
    stated = {single_quoted(result): single_quoted(target) for result, target in stated.items()}
    targets: dict[str, str] = {}
    for result in (name for name in results if name != IGNORED):
        target = stated.get(result) or owner_of(result, inputs)
        if target is None or target not in inputs:
            free = [x for x in inputs if x not in (*targets.values(), *stated.values())]
            (guess,) = difflib.get_close_matches(result, free or ["x"], n=1, cutoff=0)
            raise ValueError(
                f"{result!r} is the gradient of which input ({', '.join(inputs)})? "
                f'Say so with gradients={{"{result}": "{guess}"}}, '
                f"or name it {IGNORED} to leave it ungraded"
            )
        if target in targets.values():
            raise ValueError(f"two of its results are the gradient of {target}")
        targets[result] = target
    if not targets:
        raise ValueError("name the gradients that it returns after ->")
    return targets
