"""Mistakes in chaining layers into a network."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from autograder.cases.compare import close, flat_numbers
from autograder.diagnosis.arrays import activate
from autograder.diagnosis.evidence.network import Layer, Network, gradients_at_z
from autograder.diagnosis.mistake import Mistake
from autograder.kinds.functions.grading import CallTrial
from autograder.nests import leaves
from reference.arrays import Array

OUTPUT_ACTIVATION_EXTRA = Mistake(
    "output-activation-extra",
    "The backward pass applies an activation that the forward pass does not",
    "What is the very last thing that your forward pass does, and the very first that your "
    "backward pass does?",
)


@OUTPUT_ACTIVATION_EXTRA.shows_in(Network)
def scales_the_first_gradient_by_a_slope(network: Network) -> bool:
    def backward(kind: str, layers: Sequence[Layer], upstream: Array) -> list[Array]:
        _, slope = activate(kind if layers[-1].kinds == "identity" else "", layers[-1].z)
        return gradients_at_z(layers, upstream * slope)

    return any(network.follows(partial(backward, kind)) for kind in ("relu", "sigmoid", "tanh"))


CHAIN_WRONG_GRADIENT = Mistake(
    "chain-wrong-gradient",
    "A layer's parameters get the gradient from the wrong side of the layer",
    "One gradient arrives at a layer and another leaves it. Which of them tells how its "
    "parameters affect the loss?",
)


@CHAIN_WRONG_GRADIENT.shows_in(Network)
def takes_the_gradient_beside_the_right_one(network: Network) -> bool:
    def leaving(layers: Sequence[Layer], upstream: Array) -> list[Array]:
        return [
            layer.w.T @ dz
            for layer, dz in zip(layers, gradients_at_z(layers, upstream), strict=True)
        ]

    def not_yet_through_the_activation(layers: Sequence[Layer], upstream: Array) -> list[Array]:
        return [*leaving(layers, upstream)[1:], upstream]

    return network.follows(leaving) or network.follows(not_yet_through_the_activation)


CHAIN_LOOP_BOUNDS = Mistake(
    "chain-loop-bounds",
    "The backward loop misses a layer",
    "List the indices that your loop visits for two layers. Is every layer among them?",
)


@CHAIN_LOOP_BOUNDS.shows_in(Network)
def stops_short_of_the_first_layer(network: Network) -> bool:
    def has_only_later_layers(trial: CallTrial) -> bool:
        net = network.rebuilt[trial]
        returned = leaves([trial.yours.get(name) for name in trial.case.gradients]).values()
        yours = [gradient for gradient in returned if np.any(flat_numbers(gradient))]
        for skipped in range(len(net.layers) + 1):
            kept = [a.right for a in net.weights[skipped:] + net.biases[skipped:] if a.right.any()]
            if len(kept) == len(yours) and all(any(close(y, k) for y in yours) for k in kept):
                # Gradients that are all there are out of order, and none at all is no loop.
                return trial.gradients_are_right or (skipped > 0 and (skipped == 1 or bool(kept)))
        return False

    is_deep = any(len(net.layers) > 1 for net in network.rebuilt.values())
    return is_deep and all(not t.fault and has_only_later_layers(t) for t in network.rebuilt)
