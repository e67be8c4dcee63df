"""A scalar engine, whose ops and traversal can only be tested through each other.

graph_case  a graph, as the steps of a case
building    tiny graphs for each duty of an op, and generated ones for the traversal
limits      what the solution cannot take, and so no student is asked
runs        those cases, put to the student's class
facts       which ops are right and can help to test others, and what each is built on
grading     the mark of each problem
failures    a failing graph's picture, and the method behind it
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby

import numpy as np
from msgspec.structs import replace

from autograder.assignment.engines import Engine
from autograder.assignment.inputs import array, number
from autograder.cases.case import Call, Step, Verb, read_step
from autograder.cases.loaded import LoadedSubmission, Patches
from autograder.cases.trial import Trial
from autograder.kinds.builder import KeyBuilder
from autograder.kinds.engine import building
from autograder.kinds.engine.grading import engine_grader
from autograder.kinds.engine.graph_case import GraphCase, Names, Role, method_of
from autograder.kinds.engine.limits import lacking_forms
from autograder.kinds.engine.runs import Runner
from autograder.kinds.kind import Grading, Mark, Mutant, ProblemCases, wrong_steps
from autograder.kinds.optimizers import (
    DESCENTS,
    STEPS,
    OptimizerCase,
    OptimizerGrader,
    Trajectory,
    path_down,
)
from autograder.sandbox.worker.script import Bug
from reference import SGD

_PLAIN_CLASS = "class {node}:\n    def __init__(self, number):\n        self.{data} = number\n"


class OpCases(ProblemCases, frozen=True, kw_only=True):
    """One op, or the handling of plain numbers ("constants")."""

    names: Names
    cases: tuple[GraphCase, ...]
    extreme: tuple[GraphCase, ...] = ()  # on which a careless formula overflows

    @property
    def topic(self) -> str:
        return self.name.removeprefix(self.names.prefix)

    @property
    def left_out(self) -> tuple[str, ...]:
        """What the solution cannot take."""
        return self.names.lacking if self.topic == "constants" else ()

    @cached_property
    def alone(self) -> list[GraphCase]:
        return [case for case in self.cases if case.role is Role.ALONE]

    @cached_property
    def checks(self) -> list[list[GraphCase]]:
        """The other cases. Those of one check differ only in which other op helps."""
        helped = (case for case in self.cases if case.role is not Role.ALONE)
        checks = [list(forms) for _, forms in groupby(helped, key=lambda case: case.check)]
        return sorted(checks, key=lambda forms: list(Role).index(forms[0].role))

    def helped_by(self, helpers: frozenset[str]) -> list[GraphCase]:
        """One case for each check that these ops can help with."""
        if helpers not in self._helped:
            usable = (next((x for x in forms if x.uses <= helpers), None) for forms in self.checks)
            self._helped[helpers] = list(filter(None, usable))
        return list(self._helped[helpers])

    @cached_property
    def _helped(self) -> dict[frozenset[str], list[GraphCase]]:
        return {}

    def grade(self, grading: Grading) -> Mark:
        return engine_grader(grading, self.names).op_mark(self, grading)

    def definitions(self) -> tuple[str, ...]:
        return self._methods

    @cached_property
    def _methods(self) -> tuple[str, ...]:
        methods = dict.fromkeys(method_of(case, self.names) for case in self.alone)
        return tuple(x for x in methods if self.topic != "constants" or ".__r" in x)

    def mutants(self, work: LoadedSubmission) -> Iterable[Mutant]:
        return _faulty_ops(work, self.names, {self.topic})

    def failing_trial(self, grading: Grading) -> Trial[GraphCase] | None:
        extreme = self.extreme if grading.costs.overflow else ()
        helped = self.helped_by(frozenset(engine_grader(grading, self.names).ops))
        if not any(case.role is Role.CARRIED for case in helped):  # only graphs send it an upstream
            helped += engine_grader(grading, self.names).graphs.cases
        return _first_wrong(grading, [*self.alone, *helped, *extreme])


class GraphCases(ProblemCases, frozen=True, kw_only=True):
    """The traversal."""

    declared_by = (Engine,)

    names: Names
    cases: tuple[GraphCase, ...]
    forward_is_given: bool = False  # then no op earns anything for its value

    @classmethod
    def build(cls, declared: Engine, builder: KeyBuilder) -> Iterable[ProblemCases]:
        names, problems = Names.given(declared.names, declared.prefix), declared.points.keys()
        needs = builder.needs("graphs", [names.node])
        if "constants" in problems:
            probes = building.form_probes(problems, names)
            names = replace(names, lacking=lacking_forms(builder, needs, probes))
        for name, points in declared.points.items():
            if name == "sgd":
                yield _step_cases(
                    points, declared.names.get("sgd_step", "sgd_step"), names, builder
                )
            elif name == "graphs":
                cases = (
                    x for seed in builder.seeds for x in building.graphs(seed, problems, names)
                )
                given = bool(declared.forward_is_given)
                yield cls(
                    name=names.prefix + name,
                    points=points,
                    needs=needs,
                    names=names,
                    cases=tuple(cases),
                    forward_is_given=given,
                )
            else:
                yield OpCases(
                    name=names.prefix + name,
                    points=points,
                    needs=needs,
                    names=names,
                    cases=tuple(building.op_cases(name, problems, names, builder.seeds)),
                    extreme=building.extreme_cases(name, names),
                )

    def grade(self, grading: Grading) -> Mark:
        return engine_grader(grading, self.names).traversal_mark(grading)

    def definitions(self) -> tuple[str, ...]:
        return (f"{self.names.node}.{self.names.backward}",)

    def mutants(self, work: LoadedSubmission) -> Iterable[Mutant]:
        return _faulty_ops(work, self.names, {"add", "mul"})

    def failing_trial(self, grading: Grading) -> Trial[GraphCase] | None:
        return _first_wrong(grading, [*self.cases, *(x.twice(self.names) for x in self.cases[:1])])


class StepCases(ProblemCases, frozen=True, kw_only=True):
    """`sgd_step(params, lr)`, which finds the gradients on the nodes. It needs none of the ops."""

    names: Names
    call: Call
    cases: tuple[OptimizerCase, ...]

    def grade(self, grading: Grading) -> Mark:
        cases = self.cases
        if engine_grader(grading, self.names).broken_class:  # which costs its own problems
            prelude = _PLAIN_CLASS.format(node=self.names.node, data=self.names.data)
            cases = tuple(case.but(prelude=prelude) for case in cases)
        return OptimizerGrader(self.call, grading).mark(cases)

    def mutants(self, work: LoadedSubmission) -> Iterable[Mutant]:
        return wrong_steps(self.call, "lr", "before")


def _faulty_ops(work: LoadedSubmission, names: Names, problems: set[str]) -> Iterator[Mutant]:
    right = Runner(work).replacing(names, problems).patches
    advice = "Put both add and mul in the field 'points', since they help to test other ops."
    for bug in (Bug.UPSTREAM, Bug.SIGN, Bug.SCALE, Bug.OVERWRITE):
        changes = tuple(replace(change, bug=bug) for change in right.changes)
        yield Mutant(bug, Patches(changes, right.answers), advice)


def _first_wrong(grading: Grading, cases: Sequence[GraphCase]) -> Trial[GraphCase] | None:
    """Most bugs show in the first few graphs, so the rest need not run."""
    trials = (trial for some in (cases[:8], cases[8:]) for trial in grading.work.run(some))
    return next((trial for trial in trials if not trial.is_right), None)


def _step_cases(points: float, function: str, names: Names, builder: KeyBuilder) -> StepCases:
    cases = []
    for draw in builder.draws("sgd", DESCENTS):
        start, rate = draw([array("N"), number(0.1, 0.6)])
        target = np.round(start + draw.numbers(start.shape, -3, 3), 2)
        path = path_down(SGD(rate).step, start, target)
        cases.append(step_case(function, names, rate, Trajectory("", start, target, (path,))))
    return StepCases(
        name=names.prefix + "sgd",
        points=points,
        needs=builder.needs("sgd", [function]),
        names=names,
        call=Call(function, ("params", "lr"), ()),
        cases=tuple(cases),
    )


def step_case(function: str, names: Names, rate: float, way: Trajectory) -> OptimizerCase:
    nodes = [f"p{n + 1}" for n in range(len(way.start))]
    numbers = [f"{node}.{names.data}" for node in nodes]

    def steps() -> Iterator[Step]:
        for node, start in zip(nodes, way.start.tolist(), strict=True):
            yield Step(Verb.CALL, names.node, (start,), (node,))
        yield Step(Verb.REPEAT, "", (STEPS,))
        for node, data, target in zip(nodes, numbers, way.target.tolist(), strict=True):
            yield Step(Verb.GET, names.data, (node,), (data,))
            yield Step(Verb.OP, "sub", (data, target), (f"{data} - {target}",))
            yield Step(Verb.SET, names.grad, (node, f"{data} - {target}"))
        yield Step(Verb.OP, "list", tuple(nodes), (_listed(nodes),))
        yield Step(Verb.CALL, function, (_listed(nodes), "lr"))
        for node, data in zip(nodes, numbers, strict=True):
            yield Step(Verb.GET, names.data, (node,), (data,))
        yield Step(Verb.OP, "list", tuple(numbers), (_listed(numbers),))
        yield read_step([_listed(numbers)])

    labelled = Trajectory(_listed(numbers), way.start, way.target, way.paths)
    return OptimizerCase(steps=tuple(steps()), inputs={"lr": rate}, trajectories=(labelled,))


def _listed(items: Collection[str]) -> str:
    return f"[{', '.join(items)}]"
