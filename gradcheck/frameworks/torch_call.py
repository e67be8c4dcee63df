"""One call of a user's PyTorch function or module, which leaves no trace."""

import copy
import random
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import fields, is_dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.autograd import forward_ad

from gradcheck import nest
from gradcheck.frameworks.function import NO_FLOATS, NO_OUTPUT
from gradcheck.frameworks.torch_tensors import (
    Template,
    Tensor,
    Widening,
    default_type,
    holding,
    is_float,
    is_sparse,
)


class Graph(NamedTuple):
    """A forward pass that is ready for backward passes."""

    # For each array of x, the tensors through which f can reach it: an argument, a parameter.
    variables: list[list[Tensor]]
    outputs: list[Tensor]


class Call:
    """f with its arguments. Those in `checked` get new values at each run."""

    def __init__(
        self,
        f: Any,
        inputs: tuple[Any, ...],
        kwargs: dict[str, Any],
        seed: int,
        on_call: Callable[[], None],
    ) -> None:
        self._f, self._seed, self._count = f, seed, len(inputs)
        self._on_call = on_call
        self._arguments = dict(enumerate(inputs)) | kwargs
        # All that f is given; the tensors among that; and the tensors that its module holds.
        self._given = dict(nest.leaves(self._arguments))
        self._passed = _tensors(self._given)
        self._module = _module_of(f)
        self._state = _state_of(self._module, passed=self._passed)
        self._tensors = self._passed | self._state
        for path, tensor in self._tensors.items():
            _refuse_if_unsupported(path, tensor)
        self.checked = [path for path, t in self._passed.items() if t.requires_grad] or [
            path for path, t in self._passed.items() if is_float(t) and path[0] not in kwargs
        ]
        self.checked += [path for path, t in self._state.items() if _is_trained(t)]
        if not self.checked:
            raise ValueError(NO_FLOATS)
        # f may ignore an argument and read the very tensor, as a module reads its parameters.
        readable = {p: t for p, t in self._passed.items() if _can_be_read(t) and p in self.checked}
        each_once = {id(tensor): path for path, tensor in readable.items()}.values()
        self._held = self._state | {path: readable[path] for path in each_once}
        self.templates = {path: Template(tensor) for path, tensor in self._tensors.items()}
        self._precision: Any = None
        self._widening: Widening | None = None

    def copy(self, precision: Any, widening: Widening | None) -> "Call":
        wide = copy.copy(self)
        wide._precision, wide._widening = precision, widening
        wide.templates = {path: Template(t, precision) for path, t in self._tensors.items()}
        return wide

    @contextmanager
    def run(self, x: list[Tensor]) -> Iterator[Graph]:
        """Call f. Whatever a backward pass needs stays in place until the block ends."""
        self._on_call()
        moved = dict(zip(self.checked, x, strict=True))
        variables = {path: [moved[path]] if path in self._passed else [] for path in moved}
        with ExitStack() as stack:
            if self._module is not None:
                stack.enter_context(_attributes_put_back(self._module))
                self._seed_generators()
            if self._precision:
                stack.enter_context(default_type(self._precision))
            for path, tensor in self._held.items():
                values = moved[path] if path in moved else self.templates[path].values
                stack.enter_context(holding(tensor, self.templates[path].filled(values.detach())))
                if path in moved:
                    stack.enter_context(_differentiated_as(tensor, values))
                    variables[path].append(tensor)
            fresh = {
                path: self.templates[path].filled(moved.get(path, self.templates[path].values))
                for path in self._passed
            }
            arguments = nest.rebuild(self._arguments, (self._given | fresh).values())
            inputs = [arguments.pop(position) for position in range(self._count)]
            with self._widening or nullcontext():
                result = self._f(*inputs, **arguments)
            yield Graph(list(variables.values()), _float_outputs(result))

    def _seed_generators(self) -> None:
        np.random.seed(self._seed)
        random.seed(self._seed)
        on_cpu = all(tensor.is_cpu for tensor in self._tensors.values())
        (torch.default_generator if on_cpu else torch).manual_seed(self._seed)


def _tensors(given: dict[nest.Path, Any]) -> dict[nest.Path, Tensor]:
    """The tensors among the inputs or, if there are none, the NumPy arrays as tensors."""
    return {path: leaf for path, leaf in given.items() if torch.is_tensor(leaf)} or {
        path: torch.from_numpy(leaf.copy(order="K"))
        for path, leaf in given.items()
        if isinstance(leaf, np.ndarray)
    }


def _module_of(f: Any) -> Any:
    """The module that f is, or is a method of."""
    owner = getattr(f, "__self__", f)
    return owner if isinstance(owner, torch.nn.Module) else None


def _state_of(module: Any, passed: dict[nest.Path, Tensor]) -> dict[nest.Path, Tensor]:
    """A module's parameters, buffers and other tensors, each once."""
    if module is None:
        return {}
    named = [*module.named_parameters(), *module.named_buffers()]
    for prefix, part in module.named_modules():
        tensors = ((name, t) for name, t in vars(part).items() if torch.is_tensor(t))
        named += [(f"{prefix}.{name}".lstrip("."), t) for name, t in tensors if t.is_leaf]
    seen = {id(tensor) for tensor in passed.values() if tensor.requires_grad}
    state: dict[nest.Path, Tensor] = {}
    for name, tensor in named:
        if id(tensor) not in seen:
            seen.add(id(tensor))
            state[(name,)] = tensor
    return state


def _is_trained(tensor: Tensor) -> bool:
    return isinstance(tensor, torch.nn.Parameter) and tensor.requires_grad


def _can_be_read(tensor: Tensor) -> bool:
    wanted = tensor.requires_grad or isinstance(tensor, torch.nn.Parameter)
    return wanted and not is_sparse(tensor)


def _refuse_if_unsupported(path: nest.Path, tensor: Tensor) -> None:
    name = nest.name("x", path)
    if torch.nn.parameter.is_lazy(tensor):
        raise ValueError(f"{name} has no values yet. Call the lazy module once, then check it.")
    kinds = {
        "a nested": tensor.is_nested,
        "an MKL-DNN": tensor.is_mkldnn,
        "a quantized": tensor.is_quantized,
        "a meta": tensor.is_meta,
        "a sparse parameter's": is_sparse(tensor) and _is_trained(tensor),
    }
    for kind, found in kinds.items():
        if found:
            raise TypeError(
                f"{name} is {kind} tensor, which cannot be checked. "
                "Pass its values as an ordinary tensor, and convert them inside f."
            )


def _float_outputs(result: Any) -> list[Tensor]:
    if result is None:
        raise TypeError(NO_OUTPUT)
    outputs = []
    for path, leaf in nest.leaves(result):
        if isinstance(leaf, float | complex | np.ndarray | np.generic):
            leaf = torch.as_tensor(np.asarray(leaf))
        if torch.is_tensor(leaf):
            outputs += [leaf.to_dense()] if is_float(leaf) else []
        elif is_dataclass(leaf):
            outputs += _float_outputs([getattr(leaf, field.name) for field in fields(leaf)])
        elif not isinstance(leaf, int | str | None):
            name = nest.name("f(x)", path)
            raise TypeError(f"{name} must be a tensor, not {type(leaf).__name__}.")
    return outputs


@contextmanager
def _differentiated_as(tensor: Tensor, values: Tensor) -> Iterator[None]:
    """Make the tensor require grad, and give it any tangent that the values have."""
    frozen = not tensor.requires_grad
    if forward_ad.unpack_dual(values).tangent is not None:
        with torch.no_grad():
            tensor.copy_(values)
    try:
        tensor.requires_grad_()
        yield
    finally:
        if frozen:
            tensor.requires_grad_(False)


@contextmanager
def _attributes_put_back(module: Any) -> Iterator[None]:
    """Undo what a call assigns or appends to a module: counters, caches, replaced buffers."""
    attributes = [vars(part) for part in module.modules()]
    containers = [a for each in attributes for a in each.values() if isinstance(a, dict | list)]
    saved = [(container, container.copy()) for container in attributes + containers]
    try:
        yield
    finally:
        for container, contents in saved:
            container.clear()
            (container.extend if isinstance(container, list) else container.update)(contents)
