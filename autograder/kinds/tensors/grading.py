"""Mark a tensor engine's problems. Blame then decides which of the failed ones are charged."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from autograder.cases.failure import first_failure, load_failure
from autograder.cases.loaded import LoadedSubmission
from autograder.cases.trial import Trial
from autograder.kinds import suspicion
from autograder.kinds.engine.facts import MOST_GRAPHS_SPLIT, SAME_FAULT
from autograder.kinds.kind import HALF, Evidence, FailedTrial, Mark, forward_and_backward
from autograder.kinds.tensors.array_case import ENDINGS, ArrayCase, Dialect, array_case, problem_of
from autograder.kinds.tensors.building import JOINERS
from autograder.kinds.tensors.endings import Endings, counting
from autograder.kinds.tensors.failures import array_failure
from autograder.kinds.tensors.overwriting import changed_leaves, overwritten, reading_again
from autograder.kinds.tensors.stand_ins import StandIns
from autograder.result import Failure, Remark, Symptom
from reference import variable
from reference.array_ops import ARITHMETIC, ARRAY_OPS
from reference.steps import settings, sources

ArrayTrial = Trial[ArrayCase]

SECOND_UPSTREAM = -3.0  # times the first, so that a gradient which is left over cannot pass


class TensorGrader:
    """What is known of one student's class. Each fact is found out when it is first needed.

    Problems go by their plain names here, without the prefix of their engine.
    """

    def __init__(
        self, work: LoadedSubmission, dialect: Dialect, cases: Mapping[str, Sequence[ArrayCase]]
    ) -> None:
        self.work, self.dialect = work, dialect
        self.cases = {problem: list(each) for problem, each in cases.items()}
        self.endings = Endings(work, dialect)
        self._trials: dict[int, tuple[ArrayCase, ArrayTrial]] = {}
        self._overwrites: dict[str, ArrayTrial] = {}  # for each problem whose op changes a leaf

    def mark(self, problem: str, replaced: frozenset[str]) -> tuple[Mark, set[str]]:
        """The mark, and those of the replaced problems whose stand-ins were needed for it."""
        if self.broken_class:
            return self.broken_class, set()
        sound = self.sound
        if problem in self._overwrites:
            return self._overwriting_mark(problem, replaced)
        if problem not in ARRAY_OPS:
            return self._whole_mark(problem, sound), set()
        forward, backward = self._op_trials(problem)
        if not replaced - {"graphs"}:
            return self._op_mark(problem, forward, backward), set()
        stand_ins = StandIns(self.endings, replaced)
        forward = list(map(stand_ins.retried, forward))
        backward = [
            trial for trial in forward if trial.case.gradients and trial.has_values
        ] or backward
        return self._op_mark(problem, forward, backward, stand_ins), stand_ins.asked

    def run(self, cases: Sequence[ArrayCase]) -> list[ArrayTrial]:
        """Trials are remembered, since blame asks many times. A timeout or a death ends them."""
        known = [self._trials.get(id(case)) for case in cases]
        end = next((n for n, each in enumerate(known) if each and each[1].is_fatal), len(cases))
        new = [case for case, each in zip(cases[:end], known, strict=False) if each is None]
        ready = [x.forward_only for x in new] if self.broken_backward else self.endings.ready(new)
        trials = self.work.run(ready) if new else []
        self._trials |= {id(case): (case, t) for case, t in zip(new, trials, strict=False)}
        trials = []
        for case in cases:
            trials.append(self._trials[id(case)][1])
            if trials[-1].is_fatal:
                break
        return trials

    def failed(self, trial: ArrayTrial, function: str) -> FailedTrial:
        return FailedTrial(trial, partial(array_failure, self.work, self.dialect, function))

    def _op_trials(self, op: str) -> tuple[list[ArrayTrial], list[ArrayTrial]]:
        """Those in which to judge the op's values, and those in which to judge its gradients."""
        helpers = {op} if op in JOINERS else self._joiner
        cases = [case for case in self.cases[op] if helpers.issuperset(case.uses)]
        forward, backward = forward_and_backward(self.run, cases)
        return forward, [trial for trial in backward if trial.case.gradients]

    @cached_property
    def _joiner(self) -> set[str]:
        """One op that may help to test the others, if there is any."""
        right = [op for op in JOINERS if op in self.dialect.ops and self._passes(op)]
        if len(right) == 2 and right[0] in self.cases and (misses := self._misses_with(right[0])):
            others = misses.keys() - self._misses_with(right[1]).keys()
            if len(others) >= SAME_FAULT:  # it is right among its own kind, and spoils the rest
                self.cases[right[0]].append(misses[min(others)])
                return {right[1]}
        return set(right[:1])

    def _misses_with(self, joiner: str) -> dict[str, ArrayCase]:
        """For each op, a case that fails with this helper."""
        return {
            op: trial.case
            for op in self.dialect.ops
            for trial in self.run(
                [case for case in self.cases.get(op, ()) if case.uses == (joiner,)]
            )
            if not trial.is_right
        }

    def _passes(self, op: str) -> bool:
        if op in self.dialect.given:
            return True
        forward, backward = self._op_trials(op)
        return bool(backward) and all(trial.is_right for trial in forward + backward)

    def _op_mark(
        self,
        op: str,
        forward: list[ArrayTrial],
        backward: list[ArrayTrial],
        stand_ins: StandIns | None = None,
    ) -> Mark:
        value = next((t for t in forward if not t.values_are_right), None)
        if op in self.dialect.forward_only:
            failed = value and self.failed(value, self.dialect.definition(op))
            return Mark(share=0, failed=failed) if failed else Mark()
        gradient = next((t for t in backward if not t.gradients_are_right), None)
        if not backward and self._obstacle == op:
            gradient = self.endings.misses[0]
        half = 0 if self.dialect.forward_is_given else HALF
        evidence = ArrayTrials(self, op, backward or forward, stand_ins)
        if wrong := value or gradient:
            share = half * ((not value) + (bool(backward) and not gradient))
            failed = self.failed(wrong, self.dialect.definition(op))
            return Mark(share=share, failed=failed, evidence=evidence)
        if backward:
            return Mark(evidence=evidence)
        # Nobody reviews an unwritten problem, so the forward halves must count now.
        broken = self.broken_backward
        unwritten = broken.failed if broken and broken.is_unwritten else None
        return Mark(share=half, blocker=self.dialect.prefix + self._obstacle, failed=unwritten)

    def _overwriting_mark(self, problem: str, replaced: frozenset[str]) -> tuple[Mark, set[str]]:
        """It passes its own cases, but may be built on another op that does the writing."""
        trial, stand_ins = self._overwrites[problem], StandIns(self.endings, replaced)
        (again,) = self.work.run([trial.case], stand_ins.patches) if replaced else [trial]
        if stand_ins.asked and not changed_leaves(self.dialect, again):
            return Mark(), stand_ins.asked
        function = self.dialect.definition(trial.case.graph[-1][0])
        has_halves = problem in ARRAY_OPS and not self.dialect.forward_is_given
        failed = overwritten(self.work, self.dialect, function, trial)
        return Mark(share=HALF * has_halves, failed=failed), set()

    def _whole_mark(self, problem: str, sound: frozenset[str]) -> Mark:
        """For a problem that is about all the ops. Only those that are right take part."""
        if broken := self.broken_backward:
            unwritten = broken.failed if broken.is_unwritten else None
            blocked = Mark(share=0, blocker=self.dialect.prefix + "graphs", failed=unwritten)
            return broken if problem == "graphs" else blocked
        trials = self._on_sound_ops(problem, sound)
        if misses := [trial for trial in trials if not trial.is_right]:
            part = self._behind(misses) if problem == "graphs" else misses[0].case.graph[-1][0]
            failed = self.failed(misses[0], self.dialect.definition(part))
            return Mark(share=0, failed=failed, evidence=ArrayTrials(self, problem, trials))
        if trials:
            deep = (t.case for t in trials if len(t.case.graph) > len(t.case.point) + 1)
            return self._second_pass(next(deep, trials[0].case)) if problem == "graphs" else Mark()
        wanted = (op for op in (self._obstacle, *self.dialect.ops) if op not in sound)
        return Mark(share=0, blocker=self.dialect.prefix + next(filter(None, wanted)))

    def _second_pass(self, case: ArrayCase) -> Mark:
        """A `backward` that remembers its earlier calls is right once, and then ruins training."""
        function, shape = self.dialect.definition("backward"), np.shape(case.weights)
        if self.endings.find([shape])[shape] is not ENDINGS[0]:
            return Mark()
        # Courses differ in whether a leaf's gradients add up, and in how they are cleared.
        twice = case.twice(SECOND_UPSTREAM)
        added, replaced = twice.times(1 + SECOND_UPSTREAM), twice.times(SECOND_UPSTREAM)

        def describe(trial: ArrayTrial) -> Failure | None:
            if Trial(replaced, trial.reply).gradients_are_right:
                return None
            return first_failure(self.work, trial, function, Symptom.GRADIENT)

        (trial,) = self.work.run([added])
        if trial.fault or describe(trial) is None:
            return Mark()
        if grad := self.dialect.attribute("grad"):
            (later,) = self.work.run([case.after_an_unused_graph(grad)])
            if not (later.is_right or later.fault):
                return Mark(remarks=(Remark("tape"),))  # a sound design, if its user clears it
        return Mark(share=0, failed=FailedTrial(trial, describe))

    def _on_sound_ops(self, problem: str, sound: frozenset[str]) -> list[ArrayTrial]:
        trials = self.run([case for case in self.cases[problem] if sound.issuperset(case.uses)])
        return [trial for trial in trials if trial.case.gradients or not trial.is_right]

    def _behind(self, misses: list[ArrayTrial]) -> str:
        """Where to look for a fault at shared nodes: an op that every miss has, or `backward`."""
        common = set(self.dialect.ops).intersection(*(trial.case.uses for trial in misses))
        suspects = common - self._joiner
        # Beside a third op, the suspect may only be what shows that op's fault.
        is_shown = any(set(t.case.uses) & ARRAY_OPS.keys() <= common | self._joiner for t in misses)
        return min(suspects) if len(suspects) == 1 and is_shown else "backward"

    @cached_property
    def sound(self) -> frozenset[str]:
        """The problems, apart from `graphs`, that are right as the student wrote them."""
        while True:
            ops = sorted(self.dialect.ops, key=JOINERS.__contains__)  # last, as others expose them
            sound = frozenset(filter(self._passes, ops))
            for problem in self.cases.keys() & {"broadcasting", "constants"}:
                trials = self._on_sound_ops(problem, sound)
                sound |= {problem} if all(trial.is_right for trial in trials) else set()
            sound -= self._overwrites.keys()
            if not self._split_graphs(sound):
                return sound

    def _split_graphs(self, sound: frozenset[str]) -> bool:
        """If a gate of a failing graph also fails alone, that becomes a case of its own problem."""
        failing = [t for t in self._on_sound_ops("graphs", sound) if not (t.is_right or t.is_fatal)]
        for trial in failing[:MOST_GRAPHS_SPLIT]:
            for problem, case in _gates_alone(self.dialect, trial.case):
                if problem in self.cases and not self.run([case])[0].is_right:
                    self.cases[problem].append(case)
                    return True
                if problem in self.cases and problem in sound and self._overwrite(case):
                    self._note_overwrite(problem, case)
                    return True
        return False

    def _note_overwrite(self, problem: str, gate: ArrayCase) -> None:
        """An op that does it on equal shapes too pays for it, and not `broadcasting`."""
        op = gate.graph[-1][0]
        plain = [(op, case) for case in self.cases.get(op, [])[:1]]
        for name, case in [*plain, (problem, gate)]:
            if name not in self._overwrites and (trial := self._overwrite(case)):
                self._overwrites[name] = trial
                return

    def _overwrite(self, gate: ArrayCase) -> ArrayTrial | None:
        """A trial in which this gate, and nothing else, changes one of its operands."""
        op, trial = gate.graph[-1][0], self._changing_a_leaf(gate)
        if trial is None:
            return None
        # The result may be a view of the operand, which an op of the ending then writes into.
        ending = self.endings.find([np.shape(gate.weights)])[np.shape(gate.weights)]
        if ending and op not in ending.ops and self.endings.writes_into_the_root(ending):
            return None
        # What happens under every op is the traversal's doing.
        others = (self.cases[x][0] for x in self.dialect.ops if x in self.cases and x != op)
        changes = [self._changing_a_leaf(x) for x in others if self.run([x])[0].is_right]
        return None if changes and all(changes) else trial

    def _changing_a_leaf(self, case: ArrayCase) -> ArrayTrial | None:
        (alone,) = self.run([case])
        if not (alone.is_right and alone.case.gradients):
            return None
        (trial,) = self.work.run([reading_again(self.dialect, alone.case)])
        return trial if changed_leaves(self.dialect, trial) else None

    @cached_property
    def broken_class(self) -> Mark | None:
        """The mark of every problem, if not even one node can be made."""
        name = self.dialect.node
        if unloadable := FailedTrial.at_load(load_failure(self.work, name)):
            return Mark(share=0, failed=unloadable)
        (trial,) = self.work.run([_leaf(self.dialect).forward_only])
        if trial.values_are_right:
            return None
        mark = Mark(share=0, failed=self.failed(trial, name))
        concern = (
            f"A {name} cannot be made and read, so no op could be tested. They score 0 for now."
        )
        return mark if mark.is_unwritten else mark.noting(concerns=[concern])

    @cached_property
    def broken_backward(self) -> Mark | None:
        """The traversal's mark, if it is unwritten, or if it works for none of several ops."""
        function = self.dialect.definition("backward")
        (leaf,) = self.work.run([_leaf(self.dialect)])
        at_leaf = None if leaf.is_right else Mark(share=0, failed=self.failed(leaf, function))
        if at_leaf and (leaf.is_fatal or at_leaf.is_unwritten):
            return at_leaf
        trials = [
            trial for trial in self._trees.values() if trial.values_are_right or trial.is_fatal
        ]
        if any(trial.is_right for trial in trials) or len(trials) < 2:
            return None
        if not self.dialect.takes_upstream and self.endings.find([(3,)])[(3,)]:
            return None
        failed = self.failed(trials[0], function)
        return Mark(share=0, failed=failed, evidence=ArrayTrials(self, "graphs", trials))

    @cached_property
    def _trees(self) -> dict[str, ArrayTrial]:
        ops = [op for op in (*ARITHMETIC, "exp", "relu") if op in self.dialect.ops]
        return {op: self.work.run([_tree(self.dialect, op)])[0] for op in ops}

    @cached_property
    def _obstacle(self) -> str:
        """The problem that is at fault, if no gradient can be sent into a graph."""
        if self.broken_backward:
            return "graphs"
        if not self.endings.misses:
            return ""
        usual = [op for op in ENDINGS[0].ops if op in self.cases]
        wrong = (op for op in usual if not self.run(self.cases[op][:1])[0].values_are_right)
        suspect = "sum" if self._trees["mul"].is_right else "mul"
        return next(wrong, suspect if suspect in usual else "graphs")


@dataclass(frozen=True)
class ArrayTrials(Evidence):
    engine: TensorGrader
    problem: str
    trials: list[ArrayTrial]
    stand_ins: StandIns | None = None  # with which the failing ones were tried again

    def run(self, cases: Sequence[Any]) -> list[ArrayTrial]:
        """Afresh, and in the way that the trials came about."""
        trials = self.engine.work.run(cases)
        return list(map(self.stand_ins.retried, trials)) if self.stand_ins else trials

    def look_closer(self, mark: Mark) -> Mark:
        dialect, run = self.engine.dialect, self.run
        function = dialect.definition(self.problem if self.problem in ARRAY_OPS else "backward")
        mark = mark.noting(concerns=suspicion.concerns(run, function, self.trials[:2], mark.trial))
        wrong = [t for t in self.trials if t.case.gradients and not t.is_right]
        if mark.share or dialect.forward_is_given or self.problem not in ARRAY_OPS:
            return mark
        return replace(mark, is_consistent=suspicion.is_own_derivative(run, wrong[:3]))


@cache
def _leaf(dialect: Dialect) -> ArrayCase:
    weights = np.array(1.0) if dialect.takes_upstream else None
    return array_case(dialect, variable("x"), {"x": 1.5}, weights)


@cache
def _tree(dialect: Dialect, name: str) -> ArrayCase:
    """A few gates of one op, with no shared node. It is on numbers, and so needs no ending."""
    op, (x, y, z, u) = ARRAY_OPS[name], map(variable, "xyzu")
    root = op(op(x, y), op(z, u)) if op.input_count == 2 else op(op(x))
    shape = (2,) if dialect.takes_upstream else ()
    point = {leaf: counting(shape, 0.3 + 0.4 * n) for n, leaf in enumerate("xyzu")}
    return array_case(dialect, root, point, counting(shape, -1.75) if shape else None)


def _gates_alone(dialect: Dialect, case: ArrayCase) -> Iterator[tuple[str, ArrayCase]]:
    """Each gate of a graph, on the arrays that it was fed there, with the problem it belongs to."""
    values = [case.trace.values[node] for node in case.trace.nodes]
    for step, value in zip(case.graph, values, strict=True):
        if operands := [values[n] for n in sources(step)]:
            point = dict(zip("xy", operands, strict=False))
            gate = ARRAY_OPS[step[0]](*map(variable, point), **settings(step))
            alone = array_case(dialect, gate, point, counting(np.shape(value), -1.75), [gate])
            yield problem_of(step[0], operands, False), alone.but(looseness=case.looseness)
