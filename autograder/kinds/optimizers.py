"""An optimiser: many steps down the bowl |w - target|^2 / 2, whose gradient is w - target."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from autograder.assignment.fields import errors_about, require
from autograder.assignment.inputs import Draw
from autograder.assignment.problems import Optimizer
from autograder.assignment.signatures import head
from autograder.cases.case import Call, Case, Step, Verb, call_step, read_step
from autograder.cases.compare import Pair, close, expect, pair_up, stored_number
from autograder.cases.conditions import Settings, separating, settings_of
from autograder.cases.failure import first_failure, load_failure, unwritten
from autograder.cases.loaded import LoadedSubmission
from autograder.cases.streams import PRACTICE_SEED, stream
from autograder.cases.trial import Trial
from autograder.errors import UserError
from autograder.kinds import suspicion
from autograder.kinds.builder import KeyBuilder, SolutionFailed, ask_solution
from autograder.kinds.kind import (
    Evidence,
    FailedTrial,
    Grading,
    Mark,
    Mutant,
    ProblemCases,
    wrong_steps,
)
from autograder.nests import map_leaves
from autograder.result import Condition, Curves, Failure, Symptom
from autograder.sandbox import Reply

DESCENTS = 6  # for each seed
STEPS = 12


class Trajectory(Struct, frozen=True):
    """The way of one parameter down its bowl."""

    label: str
    start: Any
    target: Any
    paths: tuple[Any, ...]  # the weights after each step, for each accepted formula


class OptimizerCase(Case, frozen=True, kw_only=True):
    trajectories: tuple[Trajectory, ...]  # two, if they take turns in one loop
    is_edge: bool = False  # it has a size of 1, a vector for a matrix, or two parameters

    def stopping_after(self, rounds: int) -> "OptimizerCase":
        steps = (replace(x, args=(rounds,)) if x.verb is Verb.REPEAT else x for x in self.steps)
        return self.but(steps=tuple(steps))

    @cached_property
    def returning(self) -> "OptimizerCase":
        """For a function that returns new weights, although it was free to return nothing."""
        before, loop = self.parts
        steps = (replace(x, results=x.args[:1]) if x.verb is Verb.CALL else x for x in loop)
        return self.but(steps=(*before, *steps))

    @property
    def parts(self) -> tuple[tuple[Step, ...], tuple[Step, ...]]:
        """The steps that make the optimiser, and the loop."""
        start = [step.verb for step in self.steps].index(Verb.REPEAT)
        return self.steps[:start], self.steps[start:]


class OptimizerCases(ProblemCases, frozen=True, kw_only=True):
    declared_by = (Optimizer,)

    call: Call
    cases: tuple[OptimizerCase, ...]
    method: str = ""  # such as "Momentum.update", if the call is on an object

    @classmethod
    def build(cls, declared: Optimizer, builder: KeyBuilder) -> Iterable["OptimizerCases"]:
        maker = OptimizerCaseMaker(declared, builder)
        cases = [maker.case(draw) for draw in builder.draws(declared.name, DESCENTS)]
        cases[DESCENTS:DESCENTS] = maker.edge_cases(*cases[:2])
        yield cls(
            name=declared.name,
            points=declared.points,
            needs=maker.needs,
            call=maker.call,
            cases=tuple(cases),
            method=maker.definition if maker.task.setup else "",
        )

    def grade(self, grading: Grading) -> Mark:
        cases = self.cases
        if not self.call.results and _returns_weights(grading.run, cases[0]):
            cases = tuple(case.returning for case in cases)
        return OptimizerGrader(self.call, grading, self.method).mark(cases)

    def definitions(self) -> tuple[str, ...]:
        return (self.method,) if head(self.method) in self.needs else self.needs

    def mutants(self, work: LoadedSubmission) -> Iterable[Mutant]:
        """Spoiling the gradient would not do, since Adam ignores its scale."""
        return wrong_steps(self.call, self.call.parameters[0], "change")


def optimizer_case(
    call: Call,
    inputs: dict[str, Any],
    target: Any,
    paths: Iterable[Any] = (),
    setup: Iterable[Call] = (),
) -> OptimizerCase:
    """A result that is named like a parameter is fed back in."""
    weights, gradient = call.parameters[:2]
    return OptimizerCase(
        steps=(
            *map(call_step, setup),
            Step(Verb.REPEAT, "", (STEPS,)),
            Step(Verb.OP, "sub", (weights, "target"), (gradient,)),
            call_step(call),
            read_step([weights]),
        ),
        inputs=inputs | {"target": target},
        trajectories=(Trajectory(weights, inputs[weights], target, tuple(paths)),),
    )


def path_down(step: Callable[[Any, Any], Any], w: Any, target: Any) -> Any:
    """The weights after each of many steps down the bowl."""
    path = []
    for _ in range(STEPS):
        w = step(w, w - target)
        path.append(w)
    return np.array(path)


def _returns_weights(run: suspicion.Run, case: OptimizerCase) -> bool:
    """With no result in the signature, an update in place will do, and so will a copy."""
    (trial,) = run([case.returning.stopping_after(1)])
    return any(reading is not None for reading in trial.reply.readings)


@dataclass
class OptimizerGrader(Evidence):
    call: Call
    grading: Grading
    method: str = ""

    def mark(self, cases: Sequence[OptimizerCase]) -> Mark:
        self.work, definition = self.grading.work, self.method or self.call.function
        if unloadable := FailedTrial.at_load(load_failure(self.work, definition)):
            return Mark(share=0, failed=unloadable)
        self.function = self.work.student_name(definition)
        self.trials = self.grading.run(cases)
        # One accepted formula must fit every case.
        formulas = range(len(cases[0].trajectories[0].paths))
        fitting = (n for n in formulas if all(steps_right(t, n) == STEPS for t in self.trials))
        if next(fitting, None) is not None:
            return Mark()
        self.formula = max(formulas, key=lambda n: sum(steps_right(t, n) for t in self.trials))
        wrong = next(t for t in self.trials if steps_right(t, self.formula) < STEPS)
        failed = FailedTrial(wrong, self._failure, lambda t: steps_right(t, self.formula) == STEPS)
        return Mark(share=0, failed=failed, evidence=self)

    def look_closer(self, mark: Mark) -> Mark:
        trial = next(t for t in self.trials if steps_right(t, self.formula) < STEPS)
        last = {each.label: each.paths[self.formula][-1] for each in trial.case.trajectories}
        whole = Trial(trial.case.but(values=last), trial.reply)
        return mark.noting(concerns=suspicion.varying(self.grading.run, self.function, whole))

    def conditions(self, mark: Mark) -> tuple[Condition, ...]:
        """Each parameter of a case counts by itself, since it has its own settings."""
        failing: list[Settings] = []
        passing: list[Settings] = []
        for trial in self.trials:
            for each, prefix in zip(trial.case.trajectories, ("", "other_"), strict=False):
                is_right = all(pair.is_right for pair in _steps(trial, each, self.formula))
                (passing if is_right else failing).append(settings_of(trial.case, prefix))
        return separating(failing, passing)

    def _failure(self, trial: Trial[OptimizerCase]) -> Failure | None:
        """The case is cut off at the first step that diverges, and goes down the usual ladder."""
        step, trajectories = steps_right(trial, self.formula) + 1, trial.case.trajectories
        if step > STEPS:
            return None
        right = {each.label: each.paths[self.formula][step - 1] for each in trajectories}
        case = trial.case.stopping_after(STEPS if trial.is_fatal else step).but(values=right)
        readings = trial.reply.readings[: len(case.labels)]
        is_whole = len(readings) == len(case.labels)
        reply = replace(trial.reply, readings=readings, fault=None)
        cut = Trial(case, reply if is_whole else Reply(fault=trial.fault, printed=reply.printed))
        failure = first_failure(self.work, cut, self.function, Symptom.UPDATE)
        if failure is None or not failure.comparisons:
            return failure
        wrong = next(
            t for t, pair in zip(trajectories, cut.values, strict=True) if not pair.is_right
        )
        if close(cut.yours[wrong.label], wrong.start) and self.work.looks_blank(self.function):
            return unwritten(self.work, self.function)
        yours = [pair.yours for pair in _steps(trial, wrong, self.formula) if pair.fits]
        curves = Curves(
            yours=_curve(wrong, yours), expected=_curve(wrong, wrong.paths[self.formula])
        )
        return replace(failure, step=step, curves=curves)


def steps_right(trial: Trial[OptimizerCase], formula: int) -> int:
    """How many steps agree with that formula, before the first that diverges."""
    counts = [STEPS]
    for each in trial.case.trajectories:
        if not close(trial.history(each.label), each.paths[formula]):
            pairs = enumerate(_steps(trial, each, formula))
            counts.append(next((n for n, pair in pairs if not pair.is_right), STEPS))
    return min(counts)


def _steps(trial: Trial[OptimizerCase], trajectory: Trajectory, formula: int) -> Iterator[Pair]:
    yours = trial.history(trajectory.label) + [None] * STEPS
    for w, right in zip(yours, trajectory.paths[formula], strict=False):
        yield from pair_up({"w": w}, expect({"w": right}))


def _curve(trajectory: Trajectory, path: Any) -> tuple[float | str, ...]:
    losses = (np.sum((w - trajectory.target) ** 2) / 2 for w in [trajectory.start, *path])
    return tuple(stored_number(float(loss)) for loss in losses)


class OptimizerCaseMaker:
    def __init__(self, problem: Optimizer, builder: KeyBuilder) -> None:
        self.problem, self.task = problem, problem.task()
        self.call, self.definition = self.task.forward, self.task.definition(self.task.forward)
        self.needs = builder.needs(problem.name, self.task.functions)
        self.solution = None if problem.reference else builder.solution(self.needs)

    def case(self, draw: Draw) -> OptimizerCase:
        name, (weights, gradient) = self.problem.name, self.call.parameters[:2]
        described = [weights, *(x for x in self.task.arguments if x not in (weights, gradient))]
        with errors_about(name, "inputs"):
            drawn = dict(draw(self.problem.inputs))
        complaint = f"it must describe {', '.join(described)}; the gradients are ours to supply"
        require(name, "inputs", set(drawn) == set(described), complaint)
        start = drawn[described[0]]
        is_array = isinstance(start, np.ndarray | float)
        require(name, "inputs", is_array, f"{described[0]} must be one array")
        target = np.round(start + draw.numbers(np.shape(start), -3, 3), 2)
        return self._with_paths({name: drawn[name] for name in described}, target)

    def edge_cases(self, first: OptimizerCase, second: OptimizerCase) -> list[OptimizerCase]:
        """Each is left out if the solution itself cannot take it."""
        random = stream(PRACTICE_SEED, self.problem.name, "edges")
        (draw := Draw(random, 0, {}))(self.problem.inputs)
        makers: list[Callable[[], OptimizerCase]]
        makers = [partial(self.case, Draw(random, 0, {name: 1})) for name in draw.sizes]
        if np.ndim(first.trajectories[0].start) > 1:
            makers.append(partial(self._on_a_vector, first))
        makers += [partial(self._together, first, second)]
        makers += [lambda: self._together(first, self.case(Draw(random, 0, draw.sizes)))]
        cases = []
        for make in makers:
            try:
                cases.append(make().but(is_edge=True))
            except UserError:
                continue
        return cases

    def _on_a_vector(self, case: OptimizerCase) -> OptimizerCase:
        """A bias goes through the same optimiser as the weights."""
        shape = np.shape(case.trajectories[0].start)
        flat = map_leaves(lambda _, x: x.ravel()[:3] if np.shape(x) == shape else x, case.inputs)
        return self._with_paths(flat, flat.pop("target"))

    def _together(self, case: OptimizerCase, other: OptimizerCase) -> OptimizerCase:
        """Two parameters take turns, so a state that is kept in a global gets mixed up."""

        def renamed(names: Iterable[Any]) -> tuple[str, ...]:
            return tuple(name if name == "_" else f"other_{name}" for name in names)

        def for_other(step: Step) -> Step:
            is_method = step.verb is Verb.CALL and head(step.name) in self.task.objects
            name = f"other_{step.name}" if is_method else step.name
            return replace(step, name=name, args=renamed(step.args), results=renamed(step.results))

        (trajectory,), (before, loop) = other.trajectories, case.parts
        both = case.but(
            steps=(*before, *map(for_other, before), *loop, *map(for_other, loop[1:])),
            inputs=case.inputs
            | dict(zip(renamed(other.inputs), other.inputs.values(), strict=True)),
            trajectories=(
                *case.trajectories,
                replace(trajectory, label=f"other_{trajectory.label}"),
            ),
        )
        if self.solution and steps_right(self._ask(self.solution, both), 0) < STEPS:
            raise UserError("the solution keeps its state in a global")
        return both

    def _with_paths(self, inputs: dict[str, Any], target: Any) -> OptimizerCase:
        problem, (start, *settings) = self.problem, inputs.values()
        paths = [self._solution_path(self.solution, inputs, target)] if self.solution else []
        rules = {"reference": [problem.reference], "alternatives": problem.alternatives}
        for field, makers in rules.items():
            with errors_about(problem.name, field):
                paths += [path_down(make(*settings).step, start, target) for make in makers if make]
        return optimizer_case(self.call, inputs, target, paths, self.task.setup)

    def _ask(self, solution: LoadedSubmission, case: OptimizerCase) -> Trial[Any]:
        if not self.call.results and _returns_weights(solution.run, case):
            case = case.returning
        try:
            return ask_solution(solution, case, self.definition)
        except SolutionFailed as error:
            fields = "'setup', " * bool(self.task.setup) + "'call', 'inputs'"
            advice = f"If the code is right, check the fields {fields}."
            raise UserError(f"problem {self.problem.name!r}: {error}\n{advice}") from error

    def _solution_path(
        self, solution: LoadedSubmission, inputs: dict[str, Any], target: Any
    ) -> Any:
        case = optimizer_case(self.call, inputs, target, setup=self.task.setup)
        weights = self.call.parameters[0]
        start, path = inputs[weights], self._ask(solution, case).history(weights)
        is_whole = all(w is not None and np.shape(w) == np.shape(start) for w in path)
        if not (
            is_whole
            and np.isfinite(path).all()
            and np.sum((path[0] - start) * (target - start)) > 0
        ):
            raise UserError(
                f"problem {self.problem.name!r}: the solution's {self.definition} is wrong. Its "
                "first step must go downhill, and every step must give finite weights of the same "
                f"shape.\nThe input was: {inputs}"
            )
        return np.array(path)
