"""A tensor engine: the ideas of `engine`, on arrays and in the spelling of any course.

array_case  a graph, as the steps of a case
building    directed graphs for each op, and generated ones for the traversal
endings     which of the student's ops can turn an array into the number that `backward` needs
overwriting whether a backward rule writes into its operand
stand_ins   right ops, for the ops that are built on wrong ones
grading     which ops can be trusted to help, and the mark of each problem
failures    a failing graph's picture, and the method behind it
"""

from collections.abc import Iterable, Sequence
from itertools import chain

from autograder.assignment.engines import TensorEngine
from autograder.assignment.spellings import students_names
from autograder.cases.loaded import LoadedSubmission
from autograder.cases.trial import Trial
from autograder.kinds.builder import KeyBuilder
from autograder.kinds.engine.graph_case import forms_in
from autograder.kinds.engine.limits import lacking_forms, solution_trials
from autograder.kinds.kind import Grading, Mark, Mutant, ProblemCases
from autograder.kinds.tensors.array_case import UPSTREAM, ArrayCase, Dialect
from autograder.kinds.tensors.building import ArrayCaseMaker
from autograder.kinds.tensors.grading import TensorGrader
from autograder.sandbox.worker.script import Bug, InjectBug


class TensorCases(ProblemCases, frozen=True, kw_only=True):
    """One op, `constants`, `broadcasting` or `graphs`."""

    declared_by = (TensorEngine,)

    dialect: Dialect
    cases: tuple[ArrayCase, ...]
    left_out: tuple[str, ...] = ()  # what the solution cannot take

    @property
    def topic(self) -> str:
        return self.name.removeprefix(self.dialect.prefix)

    @classmethod
    def build(cls, declared: TensorEngine, builder: KeyBuilder) -> Iterable[ProblemCases]:
        dialect = Dialect(
            spellings=tuple(declared.spelt.items()),
            prefix=declared.prefix,
            given=tuple(declared.given),
            conventions=declared.conventions,
            scalar_shape=declared.scalar_shape,
            forward_is_given=declared.forward_is_given,
            forward_only=tuple(declared.forward_only),
        )
        names = (name for x in dialect.spelt.values() for name in students_names(x))
        needs = builder.needs(declared.prefix + "graphs", list(dict.fromkeys(names)))
        for topic, points in declared.points.items():
            cases, left_out = _cases_within_the_course(dialect, topic, builder, needs)
            name = declared.prefix + topic
            yield cls(
                name=name,
                points=points,
                needs=needs,
                dialect=dialect,
                cases=tuple(cases),
                left_out=left_out,
            )

    def grader(self, grading: Grading) -> TensorGrader:
        """The one that all the problems of this engine share."""
        if self.dialect not in grading.shared:
            cases = {each.topic: each.cases for each in self._siblings(grading)}
            grading.shared[self.dialect] = TensorGrader(grading.work, self.dialect, cases)
        grader: TensorGrader = grading.shared[self.dialect]
        return grader

    def _siblings(self, grading: Grading) -> list["TensorCases"]:
        problems = grading.problems.values()
        return [x for x in problems if isinstance(x, TensorCases) and x.dialect == self.dialect]

    def grade(self, grading: Grading) -> Mark:
        replaced = (x.topic for x in self._siblings(grading) if x.name in grading.replaced)
        mark, asked = self.grader(grading).mark(self.topic, frozenset(replaced))
        grading.used_stand_ins.update(self.dialect.prefix + topic for topic in asked)
        return mark

    def definitions(self) -> tuple[str, ...]:
        part = "backward" if self.topic == "graphs" else self.topic
        return (self.dialect.definition(part),) if part in self.dialect.spelt else ()

    def mutants(self, work: LoadedSubmission) -> Iterable[Mutant]:
        """The op at the root of each graph passes on a spoilt gradient."""
        upstream = self.dialect.leaf(UPSTREAM).name
        bugs = (Bug.UPSTREAM, Bug.SIGN, Bug.SCALE)
        if self.topic in self.dialect.forward_only:
            return ()
        return [Mutant.of(InjectBug(upstream, bug, 0, "before")) for bug in bugs]

    def failing_trial(self, grading: Grading) -> Trial[ArrayCase] | None:
        """Most bugs show in the first few graphs, so the rest need not run."""
        batches = (some for some in (self.cases[:4], self.cases[4:]) if some)
        trials = (trial for some in batches for trial in grading.work.run(some))
        return next((trial for trial in trials if not trial.is_right), None)


def _cases_within_the_course(
    dialect: Dialect, topic: str, builder: KeyBuilder, needs: Sequence[str]
) -> tuple[list[ArrayCase], tuple[str, ...]]:
    """A problem's cases, and what was left out of them because the solution cannot take it."""
    makers = [ArrayCaseMaker(dialect, topic, seed) for seed in builder.seeds]
    practice, *private = (maker.cases() for maker in makers)
    cases = [*practice, *chain(*private)]
    if topic == "constants":
        probes = {form: case for case in practice for form in forms_in(case.graph)}
        lacking = lacking_forms(builder, needs, probes)
        return [x for x in cases if set(lacking).isdisjoint(forms_in(x.graph))], lacking
    if not (optional := makers[0].optional_cases()):
        return cases, ()
    # A solution that fails an ordinary case is simply wrong, and shows nothing of the course.
    trials = solution_trials(builder, needs, [practice[0], *optional.values()])
    edges = zip(optional, trials[1:], strict=False) if trials and trials[0].is_right else ()
    lacking = tuple(shapes for shapes, trial in edges if not trial.is_right)
    kept = (case for shapes, case in optional.items() if shapes not in lacking)
    return [*practice, *kept, *chain(*private)], lacking
