"""A PyTorch function as a `Function`."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch.autograd import forward_ad

from gradcheck.findings import Finding, Mode
from gradcheck.frameworks import torch_backward
from gradcheck.frameworks.function import Differentiable, random_like
from gradcheck.frameworks.torch_backward import gradients
from gradcheck.frameworks.torch_call import Call, Graph
from gradcheck.frameworks.torch_tensors import (
    Tensor,
    Widening,
    from_numpy,
    precision_of,
    to_numpy,
    widened,
)
from gradcheck.nest import Array, Path


class TorchFunction(Differentiable):
    def __init__(self, point: dict[Path, Tensor]) -> None:
        self.point = point
        self.paths, self.x = list(point), [to_numpy(tensor) for tensor in point.values()]
        self.precision = precision_of(point.values())

    @abstractmethod
    def run(self, x: list[Tensor]) -> AbstractContextManager[Graph]:
        """One forward pass."""

    @abstractmethod
    def copies(self, precision: str) -> Iterator["TorchFunction"]: ...

    def forward(self, x: list[Array]) -> list[Array]:
        with self.run(self._variables(x)) as graph:
            self.output_precision = precision_of(graph.outputs)
            return [to_numpy(y) for y in graph.outputs]

    def backward(self, x: list[Array], upstream: list[Array]) -> list[Array]:
        with self.run(self._variables(x)) as graph:
            tensors = [from_numpy(u, y) for u, y in zip(upstream, graph.outputs, strict=True)]
            return [to_numpy(gradient) for gradient in gradients(graph, tensors)]

    def tangents(self, x: list[Array], moved: int, direction: Array) -> list[Array]:
        with forward_ad.dual_level():
            variables = self._variables(x)
            tangent = from_numpy(direction, variables[moved])
            variables[moved] = forward_ad.make_dual(variables[moved], tangent)
            with self.run(variables) as graph:
                duals = map(forward_ad.unpack_dual, graph.outputs)
                return [np.zeros(y.shape) if t is None else to_numpy(t) for y, t in duals]

    def derivatives(
        self, modes: Sequence[Mode], rng: Generator
    ) -> Iterator[tuple[Mode, "TorchFunction"]]:
        # PyTorch cannot nest forward mode, so either mode is applied to the backward pass.
        with self.run(self._variables(self.x)) as graph:
            upstream = [from_numpy(random_like(to_numpy(y), rng), y) for y in graph.outputs]
        yield Mode.REVERSE, BackwardPass(self, upstream)

    def broken_rules(self, rng: Generator) -> Iterator[Finding]:
        with self.run(self._variables(self.x)) as graph:
            yield from torch_backward.broken_rules(graph, self.paths, rng)

    def _variables(self, x: list[Array]) -> list[Tensor]:
        pairs = zip(x, self.point.values(), strict=True)
        return [from_numpy(array, like).requires_grad_() for array, like in pairs]


class ForwardPass(TorchFunction):
    """The user's own function."""

    def __init__(self, call: Call) -> None:
        super().__init__({path: call.templates[path].values for path in call.checked})
        self._call = call
        self._wanted: list[bool] | None = None

    @contextmanager
    def run(self, x: list[Tensor]) -> Iterator[Graph]:
        with self._call.run(x) as (variables, outputs):
            if self._wanted is None:
                # If no output has a gradient, the claim is that all of them are constant.
                wanted = [y.requires_grad for y in outputs]
                self._wanted = wanted if any(wanted) else [True] * len(outputs)
                self.skipped_outputs = self._wanted.count(False)
            pairs = zip(outputs, self._wanted, strict=True)
            yield Graph(variables, [y for y, wanted in pairs if wanted])

    def copies(self, precision: str) -> Iterator[TorchFunction]:
        dtype = getattr(torch, precision)
        widening = Widening(dtype)
        watched = ForwardPass(self._call.copy(dtype, widening))
        # To watch every operation is slow, so learn from one run whether it changes anything.
        if watched.runs() and widening.was_needed:
            yield watched
        yield ForwardPass(self._call.copy(dtype, None))


class BackwardPass(TorchFunction):
    """The gradient of a function, as a function of its inputs and of its upstream gradient."""

    def __init__(self, function: TorchFunction, upstream: list[Tensor]) -> None:
        taken = sum(path[0] == "upstream" for path in function.paths)
        named: dict[Path, Any] = {("upstream", i): u for i, u in enumerate(upstream, taken)}
        super().__init__(function.point | named)
        self._function, self._upstream = function, upstream

    @contextmanager
    def run(self, x: list[Tensor]) -> Iterator[Graph]:
        count = len(self._function.x)
        with self._function.run(x[:count]) as graph:
            upstream = [u.to(y.dtype) for u, y in zip(x[count:], graph.outputs, strict=True)]
            outputs = gradients(graph, upstream, create_graph=True)
            yield Graph(graph.variables + [[u] for u in x[count:]], outputs)

    def copies(self, precision: str) -> Iterator[TorchFunction]:
        upstream = [widened(u, getattr(torch, precision)) for u in self._upstream]
        return (BackwardPass(copy, upstream) for copy in self._function.copies(precision))


@contextmanager
def read(
    f: Any, inputs: tuple[Any, ...], kwargs: dict[str, Any], seed: int, on_call: Callable[[], None]
) -> Iterator[TorchFunction]:
    """f as a function of the tensors to check. PyTorch's random state is put back afterwards."""
    with torch.random.fork_rng(), torch.inference_mode(False), torch.enable_grad():
        yield ForwardPass(Call(f, inputs, kwargs, seed, on_call))
