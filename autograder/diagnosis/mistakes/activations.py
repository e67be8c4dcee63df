"""Mistakes in an activation function or its slope."""

from dataclasses import replace

import numpy as np

from autograder.diagnosis.arrays import close, products, same, sigmoid
from autograder.diagnosis.evidence.activation import Activation, is_squashed
from autograder.diagnosis.evidence.gates import Gate, Gates, Rule
from autograder.diagnosis.evidence.graphs import Graphs, Op
from autograder.diagnosis.evidence.network import Network
from autograder.diagnosis.evidence.perceptron import bend, slope_from
from autograder.diagnosis.mistake import Mistake
from autograder.judge.stand_ins import OpStandIns
from autograder.key.banks import OpBank, Role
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
        lambda gate: gate.upstream * slope_from(_kinds(gate), bend(_kinds(gate), gate.out)),
        lambda gate: gate.upstream * slope_from(_kinds(gate), gate.x),
    )


@DERIVATIVE_OF_OUTPUT.shows_in(Network)
def some_layers_squash_twice_or_not_at_all(network: Network) -> bool:
    return network.has_slopes(
        lambda layer: slope_from(layer.kinds, bend(layer.kinds, layer.out))
    ) or network.has_slopes(lambda layer: slope_from(layer.kinds, layer.z))


def _kinds(gate: Gate) -> Array:
    is_tanh = np.where(same(gate.out, np.tanh(gate.x)), "tanh", "other")
    return np.where(same(gate.out, sigmoid(gate.x)), "sigmoid", is_tanh)


ACTIVATION_DERIVATIVE_MISSING = Mistake(
    "activation-derivative-missing",
    "The backward pass skips the activation's slope",
    "Go through your forward pass line by line. Where is each line undone on the way back?",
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
    "The gate is opened by the sign of the upstream gradient",
    "In the forward pass, the sign of what decided which entries got through?",
)


@MASK_FROM_UPSTREAM.shows_in(Gates)
def shuts_on_negative_upstream(gates: Gates) -> bool:
    def rule(gate: Gate) -> Array:
        leak = np.max(gate.slope, where=gate.x < 0, initial=0)
        return gate.upstream * np.where(gate.upstream > 0, 1, leak)

    return _follows_any(gates, rule, lambda gate: gate.right * (gate.upstream > 0))


MATMUL_FOR_ELEMENTWISE = Mistake(
    "matmul-for-elementwise",
    "A matrix product stands where an entry-by-entry one belongs",
    "How many of the outputs does one input of this layer affect?",
)


@MATMUL_FOR_ELEMENTWISE.shows_in(Activation)
def multiplies_matrices_when_they_are_square(activation: Activation) -> bool:
    calls = activation.calls
    first = calls.wrong[0]
    if first.pair.fits:
        return False
    (square,) = calls.run(calls.exam.bank.probes)
    gate, answer = activation.gate(square), activation.main(square)
    return any(close(answer.yours, product) for product in products(gate.upstream, gate.slope))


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
    is_whole = all(answer.pair.fits for answer in answers)
    return is_whole and _is_another_curve(*(np.concatenate(c, axis=None) for c in columns))


@ACTIVATION_FORMULA.shows_in(Op)
def op_draws_another_curve(op: Op) -> bool:
    cases = [run.case for run in op.exam.runs[Role.ALONE]]
    if not op.exam.forward_misses or cases[0].steps[-1][0] not in ("sigmoid", "tanh"):
        return False
    # The op may be built from others, whose faults are not in its formula.
    banks = op.runner.bench.key.banks
    others = [b.name for b in banks if isinstance(b, OpBank) and b is not op.exam.bank]
    isolated = Graphs(replace(op.runner, stand_ins=OpStandIns(others)), [])
    probes = [g for g in isolated.probe(cases, backward=False) if g.case.values[0] != 0]
    points = [(g.case.values[0], g.run.traced.values[-1], g.case.values[-1]) for g in probes]
    return _is_another_curve(*np.array(points, dtype=float).T)


def _is_another_curve(x: Array, yours: Array, right: Array) -> bool:
    """Only sigmoids or tanhs are off, by far more than rounding, and some formula is there."""
    is_wrong = ~same(yours, right)
    x, yours, right = x[is_wrong], yours[is_wrong], right[is_wrong]
    is_formula = len(set(yours)) > 1 and not close(yours, x)
    return is_formula and is_squashed(x, right).all() and np.abs(yours - right).max() > 0.05
