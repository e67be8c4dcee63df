"""Evidence about a local rule, whether it sits in a backward function or in an engine's op."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import reference
from autograder.cases.compare import close
from autograder.diagnosis.arrays import is_squashed, same
from autograder.diagnosis.evidence.calls import Answer, Calls
from autograder.diagnosis.evidence.graphs import Graph, Graphs
from autograder.kinds.functions.grading import CallTrial
from autograder.kinds.suspicion import direction
from autograder.kinds.tensors.array_case import ArrayCase
from autograder.kinds.tensors.grading import ArrayTrials
from autograder.nests import leaves
from reference.arrays import Array, unbroadcast
from reference.layers import ACTIVATIONS
from reference.scalar_ops import OPS
from reference.steps import sources


@dataclass(frozen=True)
class Gate:
    """What a gate knows when it passes a gradient back to its input x."""

    x: Array
    others: list[Array]
    out: Array
    upstream: Array
    slope: Array

    @property
    def right(self) -> Array:
        return self.upstream * self.slope


Rule = Callable[[Gate], Array]  # what a gate with some mistake would pass back; NaN if it has none


class Gates:
    """All the uses of one gate."""

    is_activation = False

    def follow(self, rule: Rule) -> bool:
        """Whether the values are right, and this rule accounts for every gradient that is not."""
        raise NotImplementedError


@dataclass
class FunctionGates(Gates):
    calls: Calls

    def follow(self, rule: Rule) -> bool:
        return self.calls.gradients_follow(lambda a: rule(_gate(a)) if _is_entrywise(a) else None)


def _is_entrywise(answer: Answer) -> bool:
    return answer.case.upstream is not None and answer.x.shape == answer.upstream.shape


def _gate(answer: Answer) -> Gate:
    others = [other for other in answer.others if other.shape in ((), answer.x.shape)]
    return Gate(answer.x, others, answer.out, answer.upstream, answer.right / answer.upstream)


class Activation(FunctionGates):
    """A layer that puts each entry through a curve by itself, perhaps after adding a bias."""

    is_activation = True

    def main(self, trial: CallTrial) -> Answer:
        """The gradient of the input that is not a bias."""
        return next(a for a in self.calls.gradients_of(trial) if a.target not in self.calls.biases)

    def lined_up(self, answer: Answer) -> Array:
        main = self.main(answer.trial)
        return main.x if answer is main else answer.x.reshape(answer.shape_as_bias(main.right))

    def gate(self, trial: CallTrial) -> Gate:
        total = sum(map(self.lined_up, self.calls.gradients_of(trial)))
        return replace(_gate(self.main(trial)), x=np.asarray(total))

    def follow(self, rule: Rule) -> bool:
        return self.calls.gradients_follow(lambda answer: self._predicted(answer, rule))

    def _predicted(self, answer: Answer, rule: Rule) -> Array:
        main, gate = self.main(answer.trial), self.gate(answer.trial)
        predicted = np.broadcast_to(rule(gate), gate.x.shape)
        if main.fits and any(isinstance(x, str) for x in leaves(answer.inputs).values()):
            # Text chooses between kinds of activation, and the mistake may be in just one kind.
            predicted = np.where(same(main.yours, gate.right), gate.right, predicted)
        return unbroadcast(predicted, self.lined_up(answer)).reshape(answer.x.shape)


def activation_in(calls: Calls) -> Activation | None:
    mains = [answer for answer in calls.gradients if answer.target not in calls.biases]
    if [main.trial for main in mains] != calls.trials or not all(map(_is_entrywise, mains)):
        return None
    activation = Activation(calls)
    biases = (answer for answer in calls.gradients if answer.target in calls.biases)
    if not all(bias.shape_as_bias(activation.main(bias.trial).right) for bias in biases):
        return None
    gates = [activation.gate(trial) for trial in calls.trials]
    if calls.wrong_values:  # the student's forward pass cannot tell us, so go by the key's
        return activation if any(is_squashed(gate.x, gate.out).any() for gate in gates) else None
    if not _is_curved(gates):
        return None
    # If each output depends on its own input alone, its slope accounts for all of its change.
    # The allowance is for the finite difference, on code that may work in float32.
    expected = gates[-1].slope * direction(mains[-1].source, mains[-1].x)
    is_alone = np.allclose(calls.rate_of_change(mains[-1]), expected, rtol=0.02, atol=0.02)
    return activation if is_alone else None


def _is_curved(gates: list[Gate]) -> bool:
    """Unlike a shift, a scaling or a dropout mask."""
    slopes = np.concatenate([gate.slope for gate in gates], axis=None)
    is_proportional = all(close(gate.out, gate.slope * gate.x) for gate in gates)
    is_rectifier = any(close(np.maximum(gate.out, 0), np.maximum(gate.x, 0)) for gate in gates)
    return not same(slopes, slopes[0]).all() and (is_rectifier or not is_proportional)


class TensorGates(Gates):
    """An op of a tensor engine that works entry by entry, in the cases where it stands alone."""

    def __init__(self, op: ArrayTrials) -> None:
        self.is_activation = op.problem in ACTIVATIONS
        self.trials = [t for t in op.trials if len(t.case.graph) == len(t.case.point) + 1]

    def follow(self, rule: Rule) -> bool:
        if not all(t.values_are_right and t.gradients and not t.fault for t in self.trials):
            return False
        # An op may be right for one operand and wrong for the other.
        faulty = {n for t in self.trials for n, pair in enumerate(t.gradients) if not pair.is_right}
        return bool(faulty) and all(
            close(t.gradients[n].yours, rule(self._gate(t.case, n)), 0, t.case.looseness)
            for t in self.trials
            for n in faulty
        )

    def _gate(self, case: ArrayCase, side: int) -> Gate:
        others = list(case.point.values())
        x, slopes = others.pop(side), list(case.gradients.values())[side] / case.weights
        return Gate(x, others, case.trace.value, case.weights, slopes)


class EngineGates(Gates):
    def __init__(self, graphs: Graphs) -> None:
        self.graphs = graphs
        tested = [(graph, place) for graph in graphs.all for place in graph.case.tested]
        self.is_activation = all(graph.steps[place][0] in ACTIVATIONS for graph, place in tested)
        # With an upstream gradient of 1, too many rules give the same numbers.
        self.has_upstream = any(graph.case.node_gradients[place] != 1 for graph, place in tested)
        # An op may be right for one operand and wrong for the other.
        self.faulty = {
            (graph.steps[place][0], side)
            for graph, place in tested
            for side, source in enumerate(sources(graph.steps[place]))
            if graph.uses[source] == 1 and source in graph.wrong_inputs
        }

    def follow(self, rule: Rule) -> bool:
        if not self.has_upstream or not self.faulty or self.graphs.wrong_forward:
            return False
        wrong_first = sorted(self.graphs.all, key=lambda graph: graph.trial.is_right)
        return all(self._follows(graph, rule) for graph in wrong_first)

    def _follows(self, graph: Graph, rule: Rule) -> bool:
        ops = {place: self._with_rule(graph.steps[place][0], rule) for place in graph.case.tested}
        grads = reference.backprop(graph.tree(ops=ops), graph.case.point).grads
        predicted = np.array([grads[graph.steps[place][1]] for place in graph.inputs])
        return close(graph.gradients[graph.inputs], predicted, graph.case.scale)

    def _with_rule(self, name: str, rule: Rule) -> reference.Op:
        """The reference's op, with the rule in place of the faulty operands' own."""

        def faulty(*xs: Array, **settings: Any) -> tuple[Array, reference.Backward]:
            out, backward = OPS[name].op.rule(*xs, **settings)

            def share(side: int, upstream: Array) -> Array:
                others = [*xs[:side], *xs[side + 1 :]]
                gate = Gate(xs[side], others, out, upstream, backward(np.float64(1))[side])
                return rule(gate) if (name, side) in self.faulty else gate.right

            return out, lambda upstream: tuple(share(side, upstream) for side in range(len(xs)))

        return reference.op(faulty)
