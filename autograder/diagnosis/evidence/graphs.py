"""Evidence from a scalar engine: small graphs, with the student's gradients at their inputs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from autograder.diagnosis.evidence.faults import raised, require_responsive
from autograder.judge.engine.exam import EngineExam
from autograder.judge.engine.ops import OpExam, numbers
from autograder.judge.engine.runs import Run, Runner
from autograder.key.banks import GraphCase
from reference.arrays import Array
from reference.steps import SCALAR_OPS


@dataclass(frozen=True)
class Edge:
    """From a gate back to one of its operands."""

    gate: int
    source: int
    op: str
    side: int
    slope: float

    @property
    def operand(self) -> tuple[str, int]:
        return self.op, self.side


class Graph:
    def __init__(self, run: Run) -> None:
        self.run, self.case = run, run.case

    @property
    def yours(self) -> Array:
        """The student's gradients at the inputs."""
        return numbers(self.run.traced.gradients, self.run.inputs)

    def sources(self, step: int) -> Sequence[int]:
        op, *operands = self.case.steps[step]
        return () if op in ("variable", "constant") else operands[:1] if op == "pow" else operands

    @cached_property
    def edges(self) -> list[Edge]:
        """In the order of a backward pass."""
        edges = []
        for gate, (op, *operands) in reversed(list(enumerate(self.case.steps))):
            if sources := self.sources(gate):
                values = (np.float64(self.case.values[source]) for source in sources)
                settings = {"exponent": operands[1]} if op == "pow" else {}
                _, backward = SCALAR_OPS[op].rule(*values, **settings)
                for side, slope in enumerate(backward(np.float64(1))):
                    edges.append(Edge(gate, sources[side], op, side, float(slope)))
        return edges

    def edges_into(self, step: int) -> list[Edge]:
        return [edge for edge in self.edges if edge.source == step]

    def paths(self, step: int) -> list[float]:
        """What each path from the root adds to this step's gradient."""
        edges = self.edges_into(step)
        return [edge.slope * above for edge in edges for above in self.paths(edge.gate)] or [1.0]

    def steps_below(self, steps: Iterable[int]) -> set[int]:
        tops = set(steps)
        below: set[int] = set()
        for step in reversed(range(len(self.case.steps))):
            if step in tops or step in below:
                below.update(self.sources(step))
        return below


class Graphs:
    def __init__(self, runner: Runner, runs: Sequence[Run]) -> None:
        require_responsive(run.fault for run in runs)
        self.runner = runner
        self.all = [Graph(run) for run in runs]
        self.misses = [graph for graph in self.all if not graph.run.is_right]
        self.has_wrong_values = any(graph.run.wrong_values for graph in self.misses)

    def probe(self, cases: Sequence[GraphCase], **options: Any) -> list[Graph]:
        runs = self.runner.run(cases, **options)
        require_responsive(run.fault for run in runs)
        return [Graph(run) for run in runs]


class Op(Graphs):
    """The graphs that test one op, in each of its roles."""

    def __init__(self, exam: OpExam) -> None:
        runs = [run for runs in exam.runs.values() for run in runs]
        # An operator that was never written is a gap, and no mistake in the others.
        shown = (exam.forward_misses or exam.backward_misses)[0]
        super().__init__(exam.runner, [r for r in runs if r.case is shown.case or not _lacks_op(r)])
        self.exam = exam


class Traversal(Graphs):
    """The graphs on which `backward` itself was found at fault."""

    def __init__(self, exam: EngineExam) -> None:
        super().__init__(exam.runner, exam.traversal_runs)


class SecondPass(Graphs):
    """A graph that is right the first time, built again on the same leaves."""


def _lacks_op(run: Run) -> bool:
    message = run.fault.message if run.fault else ""
    return raised(run.fault, "TypeError") and "operand type" in message
