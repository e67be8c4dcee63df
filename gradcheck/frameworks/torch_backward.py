"""A PyTorch backward pass, and what autograd expects of it besides the right numbers."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.random import Generator

from gradcheck import constants as c
from gradcheck.findings import Finding, Pattern, describe_error
from gradcheck.frameworks.function import EPSILONS, as_wrong_shape, random_like
from gradcheck.frameworks.torch_call import Graph
from gradcheck.frameworks.torch_tensors import Tensor, from_numpy, precision_of, to_numpy
from gradcheck.nest import Array, Path
from gradcheck.objective import largest


def gradients(graph: Graph, upstream: list[Tensor], *, create_graph: bool = False) -> list[Tensor]:
    """One gradient for each array of x. An output whose upstream is None goes unused."""
    pairs = zip(graph.outputs, upstream, strict=True)
    used = [(y, u) for y, u in pairs if y.requires_grad and u is not None]
    tensors = [tensor for variable in graph.variables for tensor in variable]
    found: list[Tensor] = [None] * len(tensors)
    if used:
        outputs, weights = zip(*used, strict=True)
        options = {"retain_graph": True, "create_graph": create_graph, "allow_unused": True}
        with as_wrong_shape("returned an (invalid gradient|incorrect number of gradients)"):
            found = torch.autograd.grad(outputs, tensors, weights, **options)
    each, totals = iter(found), []
    for variable in graph.variables:
        parts = [part.to_dense() for part in [next(each) for _ in variable] if part is not None]
        totals.append(sum(parts[1:], parts[0]) if parts else torch.zeros_like(variable[0]))
    return totals


def broken_rules(graph: Graph, paths: list[Path], rng: Generator) -> Iterator[Finding]:
    """Run the backward pass of one graph in the ways that larger programs do."""
    weights = [random_like(to_numpy(y), rng) for y in graph.outputs]

    def fresh(arrays: list[Array]) -> list[Tensor]:
        return [from_numpy(array, y) for array, y in zip(arrays, graph.outputs, strict=True)]

    def backward(upstream: list[Tensor], graph: Graph = graph) -> list[Array]:
        return [to_numpy(gradient) for gradient in gradients(graph, upstream)]

    upstream = fresh(weights)
    first = backward(upstream)
    if not all(map(torch.equal, upstream, fresh(weights))):
        yield Finding(path=(), pattern=Pattern.UPSTREAM_OVERWRITTEN)
        return

    def trials() -> Iterator[tuple[Pattern, Callable[[], list[Array]], list[Array]]]:
        """Each other way to call the backward pass, with the gradient that it should give."""
        yield Pattern.SECOND_BACKWARD, lambda: backward(fresh(weights)), first
        yield Pattern.STRIDED_UPSTREAM, lambda: backward([*map(_strided, fresh(weights))]), first
        ones = fresh([np.ones_like(w) for w in weights])
        summed = [u.new_ones(()).expand(u.shape) for u in ones]  # what sum() sends back
        yield Pattern.STRIDED_UPSTREAM, lambda: backward(summed), backward(ones)
        cut = graph._replace(outputs=[_NoGradient.apply(y) for y in graph.outputs])
        nothing = [np.zeros_like(gradient) for gradient in first]
        yield Pattern.ABSENT_UPSTREAM, lambda: backward(fresh(weights), cut), nothing
        for unused in range(len(weights) if len(weights) > 1 else 0):
            zeroed, absent = fresh(weights), fresh(weights)
            zeroed[unused], absent[unused] = 0 * zeroed[unused], None
            yield Pattern.ABSENT_UPSTREAM, partial(backward, absent), backward(zeroed)

    # Another layout or a parallel sum may round differently, but not in the first digits.
    precision = precision_of([*graph.outputs, *(variable[0] for variable in graph.variables)])
    share = max(EPSILONS[precision] ** c.HALF_THE_DIGITS, c.NEAR_SHARE)
    allowed = share * max(share, *map(largest, first))
    for pattern, trial, expected in trials():
        try:
            found = trial()
        except Exception as error:  # the same call worked a moment ago, so any error is a finding
            yield Finding(path=(), pattern=pattern, detail=describe_error(error))
            return
        for path, usual, wanted, got in zip(paths, first, expected, found, strict=True):
            comparable = np.isfinite(usual) & np.isfinite(wanted)
            if not (np.abs(got - wanted) <= allowed)[comparable].all():
                yield Finding(path=path, pattern=pattern)
                return


def _strided(tensor: Tensor) -> Tensor:
    """The same values in the reverse order of axes, with a gap after each."""
    axes = tuple(reversed(range(tensor.ndim)))
    spaced = tensor.new_zeros((*reversed(tensor.shape), 2))[..., 1]
    return spaced.permute(axes).copy_(tensor)


class _NoGradient(torch.autograd.Function):  # type: ignore[misc]
    """A later operation that sends back None, which stands for zero."""

    @staticmethod
    def forward(ctx: Any, y: Tensor) -> Tensor:
        return y.clone()

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> None:
        return None
