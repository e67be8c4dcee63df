"""Evidence from a scalar engine: small graphs, with the student's gradients at their inputs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

import reference
from autograder.diagnosis.evidence.failure import responsive
from autograder.kinds.engine.failures import numbers_at
from autograder.kinds.engine.grading import EngineGrader, OpTrials, TraversalTrials
from autograder.kinds.engine.graph_case import GraphCase, Names, method_of, problem_of
from autograder.kinds.engine.runs import GraphTrial, Runner
from reference.arrays import Array
from reference.scalar_ops import OPS
from reference.steps import sources


class Graph:
    """One trial. A node goes by its place among the graph's steps."""

    def __init__(self, trial: GraphTrial, names: Names) -> None:
        self.trial, self.case, self.steps, self.names = trial, trial.case, trial.case.graph, names
        self.inputs = self.case.graded_inputs

    @cached_property
    def values(self) -> Array:
        return np.array(numbers_at(self.trial, self.names.data), dtype=float)

    @cached_property
    def gradients(self) -> Array:
        return np.array(numbers_at(self.trial, self.names.grad), dtype=float)

    @property
    def wrong_inputs(self) -> list[int]:
        """Those whose gradients are wrong."""
        pairs = zip(self.inputs, self.trial.gradients, strict=False)
        return [place for place, pair in pairs if not pair.is_right]

    @property
    def gives_no_gradient(self) -> bool:
        """The backward pass ran to its end, and no gradient reached an input."""
        return not self.trial.fault and not np.nan_to_num(self.gradients[self.inputs]).any()

    @cached_property
    def uses(self) -> Counter[int]:
        return Counter(source for step in self.steps for source in sources(step))

    def tree(self, top: int = -1, ops: Mapping[int, reference.Op] = {}) -> reference.Node:
        """The graph with a copy of a node for each of its uses, and these ops at these places."""
        step = self.steps[top]
        if not (inputs := [self.tree(source, ops) for source in sources(step)]):
            return reference.unflatten([step])
        gate = OPS[step[0]].op(*inputs, *step[1 + len(inputs) :])
        assert isinstance(gate, reference.Gate)
        return reference.Gate(ops.get(top % len(self.steps), gate.op), gate.inputs, gate.settings)

    def paths(self, place: int) -> list[float]:
        """What each path from the root adds to this input's gradient."""
        copies = self._tree_gradients.items()
        return [g for x, g in copies if getattr(x, "name", "") == self.steps[place][1]]

    @cached_property
    def _tree_gradients(self) -> Mapping[reference.Node, Array]:
        return reference.backprop(self.tree(), self.case.point).gradients


class Graphs:
    def __init__(self, engine: EngineGrader, runner: Runner, trials: list[GraphTrial]) -> None:
        self.engine, self.runner, self.names = engine, runner, engine.names
        self.all = [Graph(trial, self.names) for trial in responsive(trials)]
        self.misses = [graph for graph in self.all if not graph.trial.is_right]
        self.wrong_forward = [graph for graph in self.misses if not graph.trial.values_are_right]

    def run(self, cases: Sequence[GraphCase], runner: Runner | None = None) -> list[Graph]:
        trials = responsive((runner or self.runner).afresh(cases))
        return [Graph(trial, self.names) for trial in trials]


class Op(Graphs):
    """The graphs that test one op, in each of its roles."""

    def __init__(self, op: OpTrials, shown: GraphTrial) -> None:
        def is_gap(trial: GraphTrial) -> bool:
            """An operator that was never written is no mistake in the others."""
            is_defined = op.engine.work.is_defined(method_of(trial.case, op.engine.names))
            return not is_defined and trial.fault is not None and not trial.fault.location

        trials = [t for t in dict.fromkeys(op.forward + op.backward) if t is shown or not is_gap(t)]
        super().__init__(op.engine, op.runner, trials)
        self.problem = op.op


class Traversal(Graphs):
    """The graphs on which `backward` itself was found at fault."""

    def __init__(self, traversal: TraversalTrials) -> None:
        engine, trials = traversal.engine, responsive(traversal.trials)

        def is_as_drawn(case: GraphCase) -> bool:
            """An op that is built on others has inner nodes, which our graph does not show."""
            return not any(engine.calls[problem_of(op)] for op, *_ in case.graph if op in OPS)

        drawn = [trial for trial in trials if is_as_drawn(trial.case)]
        super().__init__(engine, engine.plain, trials if all(t.is_right for t in drawn) else drawn)


class SecondPass(Graph):
    """A graph that is right the first time, built again on the same leaves."""

    def __init__(self, traversal: TraversalTrials) -> None:
        super().__init__(traversal.trials[0], traversal.engine.names)
