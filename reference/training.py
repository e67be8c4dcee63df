"""Mini-batch training: backpropagate, step, and repeat."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from reference.arrays import Array
from reference.engine import backprop, evaluate
from reference.graph import Node
from reference.optimisers import Optimiser, decayed_rate


@dataclass(frozen=True, kw_only=True, eq=False)
class Training:
    params: dict[str, Array]
    curve: list[float]  # the loss on all the data, after each epoch
    updates: int


def mini_batches(samples: int, batch_size: int, rng: np.random.Generator) -> list[Array]:
    """One epoch: every sample's index once, in random order. The last batch may be short."""
    if batch_size < 1:
        raise ValueError(f"batch_size must be at least 1, not {batch_size}")
    order = rng.permutation(samples)
    return [order[start : start + batch_size] for start in range(0, samples, batch_size)]


def train(
    loss: Callable[..., Node],
    params: Mapping[str, Array],
    data: Sequence[Array],
    *,
    optimiser: Optimiser,
    batch_size: int,
    epochs: int,
    decay: float = 0.0,
    seed: int = 0,
) -> Training:
    """Lower a loss by changing `params`, the values of its variables.

    `data` holds arrays, such as inputs and labels, with a sample in each row. `loss` is given a
    batch of rows from each, and builds the graph of their mean loss.
    """
    data = [np.asarray(array) for array in data]
    samples = _sample_count(data)
    params = dict(params)
    optimisers = {name: deepcopy(optimiser) for name in params}  # each has a memory of its own
    rng = np.random.default_rng(seed)
    curve, updates = [], 0

    for epoch in range(epochs):
        for each in optimisers.values():
            each.rate = decayed_rate(optimiser.rate, decay, epoch)
        for batch in mini_batches(samples, batch_size, rng):
            grads = backprop(loss(*(array[batch] for array in data)), params).grads
            params = {name: optimisers[name].step(w, grads[name]) for name, w in params.items()}
            updates += 1
        curve.append(evaluate(loss(*data), params))

    return Training(params=params, curve=curve, updates=updates)


def _sample_count(data: Sequence[Array]) -> int:
    lengths = [len(array) for array in data]
    if len(set(lengths)) != 1 or lengths[0] == 0:
        raise ValueError(f"each array of data needs a row per sample; their lengths are {lengths}")
    return lengths[0]
