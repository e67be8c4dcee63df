"""Mark an engine's problems. Blame then decides which of the failed ones are charged."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import TYPE_CHECKING

from autograder.cases.failure import load_failure
from autograder.kinds import suspicion
from autograder.kinds.engine.facts import SAME_FAULT, EngineFacts, leaf_case
from autograder.kinds.engine.failures import graph_failure, lookalikes
from autograder.kinds.engine.graph_case import (
    GraphCase,
    Names,
    Role,
    method_of,
)
from autograder.kinds.engine.runs import GraphTrial, Runner
from autograder.kinds.kind import HALF, Evidence, FailedTrial, Grading, Mark, forward_and_backward
from autograder.result import Remark, Symptom
from autograder.sandbox import Absent
from autograder.sandbox.worker.script import OrderSets
from reference.scalar_ops import OPS

if TYPE_CHECKING:
    from autograder.kinds.engine import OpCases

_ONLY_CHAINS = (
    "No op with two inputs is right, so only chains could be tried. Faults in the traversal, "
    "and gradients that are overwritten, may have gone unseen."
)


def engine_grader(grading: Grading, names: Names) -> "EngineGrader":
    if names not in grading.shared:
        grading.shared[names] = EngineGrader(grading, names)
    grader: EngineGrader = grading.shared[names]
    return grader


class EngineGrader(EngineFacts):
    """The marks that follow from the facts."""

    def __init__(self, grading: Grading, names: Names) -> None:
        super().__init__(grading, names)
        self.costs = grading.costs
        self._runners: dict[object, Runner] = {}

    def op_mark(self, op: "OpCases", grading: Grading) -> Mark:
        if self.broken_class:
            return self.broken_class
        replaced, sound = self._replaced(grading), self.sound
        runner, roles = self._runner_for(op.topic, replaced)
        alone = self.alone[op.topic]
        backward: list[GraphTrial]
        if self.broken_backward:
            forward, backward = runner.run([case.forward_only for case in alone]), []
        else:
            forward, backward = forward_and_backward(runner.run, alone)
            if backward[0].has_values and not backward[-1].is_fatal:
                helped = op.helped_by(self.helpers(replaced) if replaced else sound)
                trials = runner.run([case for case in helped if case.role in roles])
                backward += [trial for trial in trials if trial.has_values or trial.is_fatal]
        grading.used_stand_ins.update(
            self.names.prefix + x for x in self._excuses(runner, replaced)
        )
        mark = OpTrials(self, op, runner, forward, backward).mark()
        is_all_or_nothing = self.graphs.forward_is_given and mark.share <= HALF
        return replace(mark, share=0) if is_all_or_nothing else mark

    def _replaced(self, grading: Grading) -> frozenset[str]:
        """This engine's replaced problems. Here they all go by their names without its prefix."""
        own = (*self.ops, "graphs")
        return frozenset(x for x in own if self.names.prefix + x in grading.replaced)

    def traversal_mark(self, grading: Grading) -> Mark:
        """Graphs that need a replaced op are left out: a stand-in would cut them into pieces."""
        if broken := self.broken_class or self.broken_backward:
            return broken
        usable = self.helpers(self._replaced(grading))
        cases = [case for case in self.graphs.cases if case.uses <= usable]
        if not cases:
            return Mark(
                share=0, blocker=next(x.name for x in self.ops.values() if x.topic not in usable)
            )
        tiny = [t for t in self.common_fault if t.case.uses | {t.case.problem} <= usable]
        for trials in (tiny, self.plain.run(cases)):
            if not all(trial.is_right for trial in trials):
                return TraversalTrials(self, trials).mark()
        has_branches = any(OPS[name].is_binary for name in usable if name in OPS)
        return self._second_pass(cases[0]).noting(concerns=() if has_branches else [_ONLY_CHAINS])

    def _second_pass(self, case: GraphCase) -> Mark:
        """A `backward` that remembers its earlier calls is right once, and then ruins training."""
        (trial,) = self.plain.afresh([case.twice(self.names)])
        if trial.is_right or trial.fault:
            return Mark()
        if not self.plain.afresh([case.after_an_unused_graph(self.names)])[0].is_right:
            return Mark(remarks=(Remark("tape"),))  # a sound design, if its user clears the tape
        return TraversalTrials(self, [trial], is_second_pass=True).mark()

    def failed(self, trial: GraphTrial, function: str, forward: bool = False) -> FailedTrial:
        describe = partial(graph_failure, self.work, self.names, function, forward)
        return FailedTrial(trial, describe, lambda again: again.is_right)

    @cached_property
    def broken_class(self) -> Mark | None:
        """The mark of every problem, if not even one node can be made."""
        name = self.names.node
        if unloadable := FailedTrial.at_load(load_failure(self.work, name)):
            return Mark(share=0, failed=unloadable)
        (trial,) = self.plain.run([leaf_case(self.names).forward_only])
        if trial.values_are_right:
            return None
        mark = Mark(share=0, failed=self.failed(trial, name, forward=True))
        cause = self._renamed(trial, self.names.data) or f"{name}(1.5) itself fails"
        concern = f"{cause}, so no op could be tested. They score 0 for now."
        return mark if mark.is_unwritten else mark.noting(concerns=[concern])

    @cached_property
    def broken_backward(self) -> Mark | None:
        """The traversal's mark, if it is unwritten, or if no op works even with ours instead."""
        works = {name for name in self.sound if self.passes_alone(name, self.plain)}
        if works - {"add"}:  # add can pass by luck, since its slope is 1
            return None
        failing = [self.first_miss(x) for x in self.written if x not in self.sound]
        (leaf,) = self.plain.run([leaf_case(self.names)])
        if not leaf.is_right and not works:
            mark = Mark(share=0, failed=self.failed(leaf, self.backward))
            if mark.is_unwritten:
                return self._with_lookalike(mark)
        if self.sound > works or not (len(failing) >= SAME_FAULT or (leaf.fault and not works)):
            return None
        mark = TraversalTrials(self, failing or [leaf]).mark()
        renamed = self._renamed((failing or [leaf])[0], self.names.grad)
        return mark.noting(concerns=[f"{renamed}."] if renamed else ())

    def _with_lookalike(self, mark: Mark) -> Mark:
        """Only a real graph shows whether another method does the backward pass."""
        cases = (case for case in self.graphs.cases if case.uses <= set(self.written))
        case = next(cases, None)
        if case is None or mark.failed is None:
            return mark
        if mark.failed.failure.symptom is Symptom.UNDEFINED:
            return replace(mark, failed=self.failed(self.plain.run([case])[0], self.backward))
        others = islice(lookalikes(self.work, self.names, self.backward, case), 1)
        concerns = (
            f"{self.backward} is empty, but {other} may be it under another name."
            for other in others
        )
        return mark.noting(concerns=concerns)

    def _renamed(self, trial: GraphTrial, attribute: str) -> str:
        reading = trial.yours.get(f"out.{attribute}")
        if not isinstance(reading, Absent):
            return ""
        others = [f".{x}" for x in reading.others if x not in (self.names.data, self.names.grad)]
        instead = f" (it has {', '.join(others[:4])} instead)" if others else ""
        return f"A {self.names.node} has no .{attribute}{instead}"

    def _runner_for(self, name: str, replaced: frozenset[str]) -> tuple[Runner, list[Role]]:
        """How to try an op while these problems are replaced, and in which roles."""
        if not replaced:
            return self.plain, list(Role)
        cut, roles, is_split = replaced & self.calls[name], list(Role), False
        if "graphs" in replaced and not self.broken_backward:
            # A derived op has inner nodes of its own, on which a faulty traversal can trip.
            is_split = bool(self.calls[name])
            roles = [Role.ALONE] if is_split else self._roles_that_tell
        elif not cut:
            return self.plain, roles
        if (name, cut, is_split) not in self._runners:
            runner = self.our_traversal
            if is_split:
                others = set(self.ops) - {name, "constants"}
                runner = runner.replacing(self.names, others, on_numbers=False)
            self._runners[name, cut, is_split] = (
                runner.replacing(self.names, cut) if cut else runner
            )
        return self._runners[name, cut, is_split], roles

    def _excuses(self, runner: Runner, replaced: frozenset[str]) -> Iterable[str]:
        fallback = {"graphs"} if "graphs" in replaced else {"constants"} if runner.asked else ()
        return runner.asked & replaced or fallback

    @cached_property
    def _roles_that_tell(self) -> list[Role]:
        """A mistake that every op makes is charged once, so from its role on no op is tried."""
        roles = list(Role)
        if not self.is_repeated_in_each_op:
            return roles
        return roles[: max(1, roles.index(self.common_fault[0].case.role))]


@dataclass(frozen=True)
class OpTrials(Evidence):
    engine: EngineGrader
    op: "OpCases"
    runner: Runner
    forward: list[GraphTrial]  # in which the values are judged
    backward: list[GraphTrial]  # and the gradients, in every role

    def mark(self) -> Mark:
        engine = self.engine
        value = next((t for t in self.forward if not t.values_are_right), None)
        gradient = next((t for t in self.backward if not t.gradients_are_right), None)
        if (broken := engine.broken_backward) and not value:
            # Nobody reviews an unwritten problem, so the forward halves must count now.
            unwritten = broken.failed if broken.is_unwritten else None
            return Mark(share=HALF, blocker=engine.graphs.name, failed=unwritten)
        if wrong := value or gradient:
            failed = engine.failed(wrong, self._method(wrong), forward=bool(value))
            return Mark(share=self._share(value, gradient), failed=failed, evidence=self)
        for trial in self.runner.run(self.op.extreme):
            if not trial.is_right:
                failed = engine.failed(trial, self._method(trial), not trial.values_are_right)
                remark = Remark("overflow", self._method(trial))
                return Mark(evidence=self).less(engine.costs.overflow, failed, remark)
        return Mark(evidence=self)

    def _share(self, value: GraphTrial | None, gradient: GraphTrial | None) -> float:
        has_right_gradients = bool(self.backward) and not gradient
        if self.op.topic != "constants":
            return HALF * ((not value) + has_right_gradients)
        # Each form, such as `x + 2` or `2 - x`, carries an equal share.
        forms = {method_of(case, self.engine.names) for case in self.op.alone}
        right = set(map(self._method, self.backward))
        right -= {self._method(t) for t in self.forward if not t.values_are_right}
        right -= {self._method(t) for t in self.backward if not t.gradients_are_right}
        return max(len(right) / len(forms), HALF * (not value))

    def _method(self, trial: GraphTrial) -> str:
        return method_of(trial.case, self.engine.names)

    def look_closer(self, mark: Mark) -> Mark:
        run, failed = self.runner.again, mark.trial
        method = self._method(failed or self.forward[0])
        mark = mark.noting(concerns=suspicion.concerns(run, method, self.backward[:4], failed))
        if mark.share or self.engine.graphs.forward_is_given or not self.backward:
            return mark
        one_of_each_shape = {t.case.graph: t for t in self.backward if not t.is_right}.values()
        return replace(mark, is_consistent=suspicion.is_own_derivative(run, [*one_of_each_shape]))


@dataclass(frozen=True)
class TraversalTrials(Evidence):
    engine: EngineGrader
    trials: list[GraphTrial]  # some of them have failed
    is_second_pass: bool = False

    @property
    def misses(self) -> list[GraphTrial]:
        return [trial for trial in self.trials if not trial.is_right]

    def mark(self) -> Mark:
        failed = self.engine.failed(self.misses[0], self.engine.backward)
        return Mark(share=0, failed=failed, evidence=self)

    def look_closer(self, mark: Mark) -> Mark:
        engine, trial = self.engine, self._steadiest()
        function = engine.backward
        # Where every op makes the mistake for itself, `backward` is no place to look.
        is_readable = trial.case.role is not Role.ALONE and engine.our_traversal is not engine.plain
        if is_readable and engine.is_repeated_in_each_op and self._has_rules_of_its_own():
            function = method_of(trial.case, engine.names)
        concerns = suspicion.varying(engine.plain.afresh, engine.backward, trial)
        return replace(mark, failed=engine.failed(trial, function)).noting(concerns=concerns)

    def _has_rules_of_its_own(self) -> bool:
        """That is, our traversal does its work without calling the student's."""
        work, case = self.engine.work, self.misses[0].case
        (trial,) = work.run([case], self.engine.our_traversal.patches, traced=True)
        return work.start_of(self.engine.backward) not in trial.reply.ran

    def _steadiest(self) -> GraphTrial:
        """Prefer a graph that fails however sets are ordered: it will fail for the student too."""
        misses, backwards = self.misses[:30], (OrderSets(self.engine.names.node, -1),)
        if misses[0].fault:
            return misses[0]
        steady = (
            trial
            for trial in misses
            if not self.engine.plain.afresh([trial.case.but(patches=backwards)])[0].is_right
        )
        return next(steady, misses[0])
