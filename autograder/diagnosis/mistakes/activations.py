"""Mistakes in an activation function or its slope."""

from typing import Any

import numpy as np

from autograder.cases.compare import close
from autograder.diagnosis.arrays import activate, is_squashed, products, same, squashing_kinds
from autograder.diagnosis.evidence.gates import Activation, Gate, Gates, Rule
from autograder.diagnosis.evidence.graphs import Op
from autograder.diagnosis.evidence.network import Network
from autograder.diagnosis.mistake import Mistake
from autograder.kinds.functions.grading import CallTrial
from reference.arrays import Array


def _follows_any(gates: Gates, *rules: Rule) -> bool:
    return gates.is_activation and any(map(gates.follow, rules))


DERIVATIVE_OF_OUTPUT = Mistake(
    "derivative-of-output",
    "The activation's input and output are mixed up in its slope",
    "Which did you save, the input or the output? Which does your formula for the slope expect?",
)


@DERIVATIVE_OF_OUTPUT.shows_in(Gates)
def squashes_twice_or_not_at_all(gates: Gates) -> bool:
    return _follows_any(
        gates,
        lambda gate: gate.upstream * activate(squashing_kinds(gate.x, gate.out), gate.out)[1],
        lambda gate: gate.upstream * _slope_at_output(squashing_kinds(gate.x, gate.out), gate.x),
    )


@DERIVATIVE_OF_OUTPUT.shows_in(Network)
def some_layers_squash_twice_or_not_at_all(network: Network) -> bool:
    twice = network.has_slopes(lambda layer: activate(layer.kinds, layer.out)[1])
    return twice or network.has_slopes(lambda x: _slope_at_output(x.kinds, x.z, otherwise=x.slope))


def _slope_at_output(kinds: Any, y: Array, otherwise: Array = np.nan) -> Array:
    return np.where(kinds == "sigmoid", y * (1 - y), np.where(kinds == "tanh", 1 - y**2, otherwise))


ACTIVATION_DERIVATIVE_MISSING = Mistake(
    "activation-derivative-missing",
    "The backward pass skips the activation's slope",
    "Go through your forward pass line by line. Where does the backward pass handle each line?",
    refines=("chain-wrong-gradient",),  # with one hidden layer, the two give the same numbers
)


@ACTIVATION_DERIVATIVE_MISSING.shows_in(Gates)
def passes_upstream_unchanged(gates: Gates) -> bool:
    return _follows_any(gates, lambda gate: gate.upstream)


@ACTIVATION_DERIVATIVE_MISSING.shows_in(Network)
def some_layers_are_linear_on_the_way_back(network: Network) -> bool:
    return network.has_slopes(lambda layer: np.ones_like(layer.z))


LEAKY_CONSTANT = Mistake(
    "leaky-constant",
    "The negative side returns its slope without the upstream gradient",
    "On the positive side you use the gradient that arrives. What happens to it on the other side?",
    refines=("upstream-dropped",),
)


@LEAKY_CONSTANT.shows_in(Gates)
def drops_upstream_below_zero(gates: Gates) -> bool:
    return _follows_any(gates, lambda gate: np.where(gate.x < 0, gate.slope, gate.right))


VALUE_FOR_DERIVATIVE = Mistake(
    "value-for-derivative",
    "The activation's value is used as its slope",
    "Sketch the function. Is its steepness at a point the same thing as its height there?",
)


@VALUE_FOR_DERIVATIVE.shows_in(Gates)
def scales_by_the_output(gates: Gates) -> bool:
    return _follows_any(
        gates,
        lambda gate: gate.upstream * gate.out,
        lambda gate: np.where(gate.x > 0, gate.upstream * gate.out, gate.right),
    )


MASK_FROM_UPSTREAM = Mistake(
    "mask-from-upstream",
    "The mask is made from the sign of the upstream gradient",
    "In the forward pass, some entries became 0. Which array's sign decided that?",
)


@MASK_FROM_UPSTREAM.shows_in(Gates)
def shuts_on_negative_upstream(gates: Gates) -> bool:
    def rule(gate: Gate) -> Array:
        leak = np.max(gate.slope, where=gate.x < 0, initial=0)
        return gate.upstream * np.where(gate.upstream > 0, 1, leak)

    return _follows_any(gates, rule, lambda gate: gate.right * (gate.upstream > 0))


MATMUL_FOR_ELEMENTWISE = Mistake(
    "matmul-for-elementwise",
    "A matrix product is used in place of an entry-by-entry product",
    "How many of the outputs does one input of this layer affect?",
)


@MATMUL_FOR_ELEMENTWISE.shows_in(Activation)
def multiplies_matrices_when_they_are_square(activation: Activation) -> bool:
    def is_product(square: CallTrial) -> bool:
        gate, yours = activation.gate(square), activation.main(square).yours
        return any(close(yours, product) for product in products(gate.upstream, gate.slope))

    return not activation.calls.wrong[0].fits and any(map(is_product, activation.calls.squares))


ACTIVATION_FORMULA = Mistake(
    "activation-formula",
    "The activation's formula is wrong",
    "Work out your expression by hand at 0 and at 1. Are the signs and brackets where you "
    "meant them?",
)


@ACTIVATION_FORMULA.shows_in(Activation)
def draws_another_curve(activation: Activation) -> bool:
    answers = activation.calls.values
    x = [activation.gate(answer.trial).x for answer in answers]
    columns = x, [answer.yours for answer in answers], [answer.right for answer in answers]
    is_whole = all(answer.fits and answer.right.shape == answer.out.shape for answer in answers)
    return is_whole and _is_another_curve(*(np.concatenate(c, axis=None) for c in columns))


@ACTIVATION_FORMULA.shows_in(Op)
def op_draws_another_curve(op: Op) -> bool:
    if not op.wrong_forward or op.problem.topic not in ("sigmoid", "tanh"):
        return False
    # The op may be built from others, whose faults are not in its formula.
    isolated = op.runner.replacing(op.names, op.engine.ops.keys() - {op.problem.topic})
    graphs = op.run(
        [case.forward_only for case in op.problem.alone if case.node_values[0]], isolated
    )
    x, right = np.array([graph.case.node_values for graph in graphs]).T
    return _is_another_curve(x, np.array([graph.values[-1] for graph in graphs]), right)


def _is_another_curve(x: Array, yours: Array, right: Array) -> bool:
    """Only sigmoids or tanhs are off, by far more than rounding, and some formula is there."""
    is_wrong = ~same(yours, right)
    x, yours, right = x[is_wrong], yours[is_wrong], right[is_wrong]
    is_formula = len(set(yours)) > 1 and not close(yours, x)
    is_far = is_squashed(x, right) & (np.abs(yours - right) > 0.05)
    return is_formula and is_far.any() and (squashing_kinds(x, right) != "").all()
