"""Try every op in every role, and tell the ops' own faults from those of the traversal."""

from collections.abc import Sequence
from dataclasses import replace

from autograder.judge.engine.failures import method_of
from autograder.judge.engine.ops import OpExam
from autograder.judge.engine.runs import Run, Runner
from autograder.judge.stand_ins import OpStandIns
from autograder.key.banks import OpBank, Role

# When this many ops or more all fail in one way, and none passes, they share one faulty traversal.
SAME_FAULT = 3
FEEDERS = ("add", "mul", "sub", "div")


class Survey:
    def __init__(self, runner: Runner, banks: Sequence[OpBank]) -> None:
        self.runner, self.banks = runner, banks
        self.ops: dict[str, OpExam] = {}
        self.helpers: dict[Role, set[str]] = {}  # the ops that are trusted to help in each role
        self.traversal_runs: list[Run] = []
        self.traversal_misses: list[Run] = []
        self.excused: set[str] = set()  # the ops whose misses were put down to the traversal

    @property
    def written(self) -> list[OpExam]:
        """The ops whose values are right."""
        return [op for op in self.ops.values() if not op.forward_misses]

    @property
    def right(self) -> set[str]:
        """The ops that have passed all that was tried so far."""
        return {name for name, op in self.ops.items() if op.is_right}

    def try_alone(self) -> None:
        self._try_each_alone()
        misses = [run for op in self.written for run in op.backward_misses]
        if self.right or not misses or any(op.hangs for op in self.written):
            return
        # Perhaps `backward` only forgets that the root's gradient is 1.
        unseeded = self.ops
        self.runner = replace(self.runner, preset=True)
        self._try_each_alone()
        if self.right:
            self.traversal_runs, self.traversal_misses = list(misses), misses
            self.excused = self.right
        else:
            self.runner, self.ops = replace(self.runner, preset=False), unseeded

    def _try_each_alone(self) -> None:
        self.ops = {}
        for bank in self.banks:
            # Each hang costs seconds, so stop asking once it is clear that `backward` always hangs.
            is_hopeless = sum(op.hangs for op in self.written[:SAME_FAULT]) == SAME_FAULT
            self.ops[bank.name] = OpExam(self.runner, bank)
            self.ops[bank.name].try_alone(backward=not is_hopeless)

    def try_together(self) -> None:
        """Once the traversal fails on such tiny graphs, later roles would prove nothing."""
        sound = self.right
        self._try(Role.CARRIED, sound)
        if self._blames_traversal(Role.CARRIED, sound):
            return
        self._try_fed([n for n in FEEDERS if n in sound and self.ops[n].passes_some(Role.CARRIED)])
        if self._blames_traversal(Role.FED, sound):
            return
        # A carrier sits above another op, so one that fails there has misled us.
        carriers = {name for name in sound if not self.ops[name].misses[Role.FED]} or sound
        if carriers != sound:
            self._try(Role.CARRIED, carriers)
        self._try(Role.SHARED, carriers)
        if self._blames_traversal(Role.SHARED, sound):
            self._forget(Role.FED)

    def _try_fed(self, feeders: Sequence[str]) -> None:
        """A faulty feeder fails other ops, so trust a sound one under which most of them pass."""
        doubts: dict[str, tuple[bool, int]] = {}
        for feeder in feeders:
            self._try(Role.FED, {feeder})
            failing = [
                op for op in self.written if not op.misses[Role.ALONE] and op.misses[Role.FED]
            ]
            if not failing:
                return
            doubts[feeder] = (bool(self.ops[feeder].misses[Role.FED]), len(failing))
        self._try(Role.FED, set(sorted(doubts, key=doubts.__getitem__)[:1]))

    def _try(self, role: Role, helpers: set[str]) -> None:
        self.helpers[role] = helpers
        for op in self.ops.values():
            op.try_role(role, helpers)

    def _forget(self, role: Role) -> None:
        del self.helpers[role]
        for op in self.ops.values():
            op.runs[role], op.misses[role] = [], []

    def _blames_traversal(self, role: Role, sound: set[str]) -> bool:
        """Whether some pattern of this role fails for every op that it applies to."""
        ops = [op for name, op in self.ops.items() if name in sound and name != "constants"]
        for pattern in dict.fromkeys(run.case.pattern for op in ops for run in op.misses[role]):
            tried = [op for op in ops if any(run.case.pattern == pattern for run in op.runs[role])]
            failed = [[r for r in op.misses[role] if r.case.pattern == pattern] for op in tried]
            if all(failed) and self._is_no_coincidence(role, pattern, tried, len(ops)):
                self.traversal_runs += [run for op in ops for run in op.runs[role]]
                self.traversal_misses += [run for runs in failed for run in runs]
                self.excused |= {op.bank.name for op in tried}
                self._forget(role)
                return True
        return False

    def _is_no_coincidence(self, role: Role, pattern: str, ops: list[OpExam], out_of: int) -> bool:
        if role is Role.SHARED and len(ops) == out_of and not any(map(self.touches_grad, ops)):
            return True  # however few they are, ops that store no gradient cannot overwrite one
        if role is Role.CARRIED:
            # If all the carriers are one op in disguise, that op may be the faulty one.
            forms = (form for check in ops[0].bank.checks for form in check.forms)
            used = {name for form in forms if form.pattern == pattern for name in form.uses}
            carriers = [self.ops[name] for name in self.helpers[role] & used]
            if sum(map(self._is_primitive, carriers)) < 2:
                return False
        return sum(map(self._is_primitive, ops)) >= SAME_FAULT

    def touches_grad(self, op: OpExam) -> bool:
        method = method_of(op.runs[Role.ALONE][0].case, self.runner.names)
        return self.runner.names["grad"] in self.runner.bench.definition(method).mentions

    def _is_primitive(self, op: OpExam) -> bool:
        """Whether it is made without the other ops, and so fails for reasons of its own."""
        others = OpStandIns([name for name in self.ops if name not in (op.bank.name, "constants")])
        replace(self.runner, stand_ins=others).run([op.runs[Role.ALONE][0].case], backward=False)
        return not others.asked
