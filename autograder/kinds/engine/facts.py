"""What is known of one student's engine: which ops are right, and what each is built on."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING

from autograder.cases.loaded import Patches
from autograder.kinds.engine.failures import class_behind
from autograder.kinds.engine.graph_case import (
    GraphCase,
    Names,
    Role,
    graph_case,
    problem_of,
)
from autograder.kinds.engine.runs import GraphTrial, Runner
from autograder.kinds.kind import Grading, forward_and_backward
from autograder.sandbox.worker.protocol import Frame
from autograder.sandbox.worker.script import UseReferenceTraversal
from reference import constant, variable
from reference.scalar_ops import OPS
from reference.steps import sources

if TYPE_CHECKING:
    from autograder.kinds.engine import OpCases

SAME_FAULT = 3  # when every op fails in one way, and there are this many, it is one mistake
MOST_GRAPHS_SPLIT = 2


class EngineFacts:
    """Each fact is found out when it is first needed."""

    def __init__(self, grading: Grading, names: Names) -> None:
        from autograder.kinds.engine import GraphCases, OpCases

        self.work, self.names = grading.work, names
        own = [each for each in grading.problems.values() if getattr(each, "names", None) == names]
        self.ops = {each.topic: each for each in own if isinstance(each, OpCases)}
        self.graphs: GraphCases = next(each for each in own if isinstance(each, GraphCases))
        self.backward = f"{names.node}.{names.backward}"
        self.plain = Runner(self.work)
        self.alone = {name: list(op.alone) for name, op in self.ops.items()}

    @cached_property
    def sound(self) -> frozenset[str]:
        """The ops that are right on their own, with the student's traversal or else with ours."""
        (leaf,) = self.plain.run([leaf_case(self.names)])
        self.plain.hang = leaf if leaf.is_fatal else None  # each hang costs seconds
        # One batch for all the ops is quicker than one for each, and the runner remembers it.
        alone = self.plain.run([case for cases in self.alone.values() for case in cases])
        sound = frozenset(filter(self._is_sound, self.ops))
        while sound > (rest := frozenset(filter(self._is_sound, self._split_graphs(sound)))):
            sound = rest
        if all(trial.is_right for trial in alone):  # then each op will ask for these next
            self.plain.run([case for op in self.ops.values() for case in op.helped_by(sound)])
        return sound

    def _is_sound(self, name: str) -> bool:
        return self.passes_alone(name, self.plain) or (
            name in self.written and self.passes_alone(name, self.our_traversal)
        )

    def passes_alone(self, name: str, runner: Runner) -> bool:
        return all(trial.is_right for trial in runner.run(self.alone[name]))

    def first_miss(self, name: str) -> GraphTrial:
        return next(trial for trial in self.plain.run(self.alone[name]) if not trial.is_right)

    @cached_property
    def written(self) -> list[str]:
        """The ops whose values are right."""
        forward = {
            name: forward_and_backward(self.plain.run, op.alone)[0] for name, op in self.ops.items()
        }
        return [name for name, trials in forward.items() if all(t.values_are_right for t in trials)]

    def _split_graphs(self, sound: frozenset[str]) -> frozenset[str]:
        """If a gate of a failing graph also fails alone, that becomes a case of its own op."""
        trials = self.plain.run([case for case in self.graphs.cases if case.uses <= sound])
        failing = [trial.case for trial in trials if not trial.is_right][:MOST_GRAPHS_SPLIT]
        gates = [gate for case in failing for gate in _gates_alone(self.names, case)]
        for trial in self.plain.run(gates):
            if not trial.is_right:
                self.alone[trial.case.problem].append(trial.case)
        return sound

    @cached_property
    def our_traversal(self) -> Runner:
        """If it misreads the student's nodes, then their own traversal has to do."""
        ours = Runner(self.work, Patches((UseReferenceTraversal(self.names),)), self.plain)
        cases = [self.alone[name][0] for name in self.written]
        for trial in ours.afresh(cases):
            if trial.is_fatal or self.plain.run([trial.case])[0].is_right > trial.is_right:
                return self.plain
        return ours

    def helpers(self, replaced: frozenset[str]) -> frozenset[str]:
        """The ops that may help to test others."""
        gone = replaced.intersection(self.ops)
        return frozenset(x for x in self.sound - gone if not gone or gone.isdisjoint(self.calls[x]))

    @cached_property
    def calls(self) -> dict[str, set[str]]:
        """The other problems that each op may be built on, as sub often is on add and mul."""
        calls = {name: set(self.ops) - {name} for name in self.ops}
        for name in set(self.written) - {"constants"}:
            cases = {case.graph: case.forward_only for case in self.ops[name].alone}.values()
            ran = {x for trial in self.work.run(list(cases), traced=True) for x in trial.reply.ran}
            ran -= self._starts(name)  # one decorator or factory may be behind them all
            functions = {frame.function.rpartition(".")[2] for frame in ran}
            functions |= {class_behind(frame, "forward") for frame in ran}
            calls[name] = {
                x for x in calls[name] if ran & self._starts(x) or functions & _helpers(x)
            }
            if calls[name]:
                calls[name].add("constants")  # it may hand them plain numbers
        return calls

    def _starts(self, name: str) -> set[Frame | None]:
        return set(map(self.work.start_of, self.ops[name].definitions()))

    @cached_property
    def common_fault(self) -> list[GraphTrial]:
        """The trials of the first role in which every op fails alike, whichever op helps."""
        ops = [op for name, op in self.ops.items() if name in self.sound and name != "constants"]
        for role in Role:
            tried = {op.topic: self._checks(op, role) for op in ops}
            for pattern in dict.fromkeys(x[0].pattern for checks in tried.values() for x in checks):
                alike = {n: [x for x in xs if x[0].pattern == pattern] for n, xs in tried.items()}
                users = [name for name, checks in alike.items() if checks]
                if all(any(map(self._always_fails, alike[name])) for name in users) and (
                    sum(not self.calls[name] for name in users) >= SAME_FAULT
                ):
                    return self.plain.run([x[0] for checks in tried.values() for x in checks])
        return []

    def _checks(self, op: "OpCases", role: Role) -> list[list[GraphCase]]:
        if role is Role.ALONE:
            return [[case] for case in op.alone]
        checks = (forms for forms in op.checks if forms[0].role is role)
        return list(filter(None, ([x for x in forms if x.uses <= self.sound] for forms in checks)))

    def _always_fails(self, forms: Sequence[GraphCase]) -> bool:
        return not any(self.plain.run([case])[0].is_right for case in forms)

    @cached_property
    def is_repeated_in_each_op(self) -> bool:
        """Whether the common fault is still there when our traversal walks the nodes."""
        trials = self.our_traversal.run([trial.case for trial in self.common_fault])
        return not all(trial.is_right for trial in trials)


def _helpers(problem: str) -> set[str]:
    return {name for op, spec in OPS.items() if problem_of(op) == problem for name in spec.helpers}


@cache
def leaf_case(names: Names) -> GraphCase:
    return graph_case(names, variable("x"), {"x": 1.5})


def _gates_alone(names: Names, case: GraphCase) -> Iterator[GraphCase]:
    """Each gate of a graph, on the numbers that it was fed there."""
    for step in filter(sources, case.graph):
        numbers = {name: case.node_values[n] for name, n in zip("xy", sources(step), strict=False)}
        operands = [
            constant(numbers[name]) if case.graph[n][0] == "constant" else variable(name)
            for name, n in zip("xy", sources(step), strict=False)
        ]
        gate = OPS[step[0]].op(*operands, *step[1 + len(operands) :])
        yield graph_case(names, gate, numbers, [gate], pattern="alone").but(
            looseness=case.looseness
        )
