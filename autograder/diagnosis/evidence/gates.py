"""Evidence about a local rule, whether it sits in a backward function or in an engine's op."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from autograder.diagnosis.arrays import close
from autograder.diagnosis.evidence.calls import Answer, Calls
from autograder.diagnosis.evidence.graphs import Edge, Graph, Graphs
from reference.arrays import Array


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


Rule = Callable[[Gate], Array]  # what a gate with some mistake would pass back; None if it has none


class Gates:
    """All the uses of one gate that an exam saw."""

    is_activation = False

    def follow(self, rule: Rule) -> bool:
        """Whether the values are right, and this rule accounts for every gradient that is not."""
        raise NotImplementedError


class FunctionGates(Gates):
    def __init__(self, calls: Calls) -> None:
        self.calls = calls

    def follow(self, rule: Rule) -> bool:
        is_layer = self.calls.task.upstream is not None
        return is_layer and self.calls.gradients_follow(lambda answer: rule(gate_of(answer)))


def gate_of(answer: Answer) -> Gate:
    slope = answer.right / answer.upstream
    return Gate(np.asarray(answer.x), answer.others, answer.out, answer.upstream, slope)


class EngineGates(Gates):
    def __init__(self, graphs: Graphs) -> None:
        self.graphs = graphs
        tested = [(graph, step) for graph in graphs.all for step in graph.case.tested]
        ops = {graph.case.steps[step][0] for graph, step in tested}
        self.is_activation = ops <= {"relu", "sigmoid", "tanh"}
        # With an upstream gradient of 1, too many rules give the same numbers.
        self.has_upstream = any(graph.case.gradients[step] != 1 for graph, step in tested)
        # An op may be right for one operand and wrong for the other.
        self.faulty = {
            edge.operand
            for graph in graphs.misses
            for edge in graph.edges
            if edge.gate in graph.case.tested
            and edge.source in graph.run.wrong_gradients
            and len(graph.edges_into(edge.source)) == 1
        }

    def follow(self, rule: Rule) -> bool:
        if not self.has_upstream or not self.faulty or self.graphs.has_wrong_values:
            return False
        return all(close(graph.yours, self._backward(graph, rule)) for graph in self.graphs.all)

    def _backward(self, graph: Graph, rule: Rule) -> list[float]:
        """Backpropagate with the rule in place of the faulty operands' own."""
        gradients = [0.0] * (len(graph.case.steps) - 1) + [1.0]
        for edge in graph.edges:
            gate = _gate_at(graph, edge, gradients[edge.gate])
            is_faulty = edge.gate in graph.case.tested and edge.operand in self.faulty
            gradients[edge.source] += rule(gate) if is_faulty else gate.right
        return [gradients[step] for step in graph.run.inputs]


def _gate_at(graph: Graph, edge: Edge, upstream: float) -> Gate:
    values = np.array(graph.case.values)
    operands = [values[source] for source in graph.sources(edge.gate)]
    x = operands.pop(edge.side)
    return Gate(x, operands, values[edge.gate], np.float64(upstream), np.float64(edge.slope))
