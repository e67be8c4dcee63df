"""Try every op in every role, and tell the ops' own faults from those of the traversal."""

from collections.abc import Sequence
from dataclasses import replace

from autograder.judge.engine.ops import OpExam
from autograder.judge.engine.runs import Run, Runner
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
        if self.right or not any(run.gradients_are_zero for run in misses):
            return
        # Perhaps `backward` only forgets that the root's gradient is 1.
        unseeded = self.ops
        self.runner = replace(self.runner, preset=True)
        self._try_each_alone()
        if self.right:
            self.traversal_runs, self.traversal_misses = list(misses), misses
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
        sound = self.right
        self._try(Role.CARRIED, sound)
        self._try_fed([n for n in FEEDERS if n in sound and self.ops[n].passes_some(Role.CARRIED)])
        # A carrier sits above another op, so one that fails there has misled us.
        carriers = {name for name in sound if not self.ops[name].misses[Role.FED]} or sound
        if carriers != sound:
            self._try(Role.CARRIED, carriers)
        self._try(Role.SHARED, carriers)
        for role in list(self.helpers):
            tried = [op for name, op in self.ops.items() if name in sound and op.runs[role]]
            if len(tried) >= SAME_FAULT and all(op.misses[role] for op in tried):
                self._charge_traversal(role, tried)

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

    def _charge_traversal(self, role: Role, tried: Sequence[OpExam]) -> None:
        self.traversal_runs += [run for op in tried for run in op.runs[role]]
        self.traversal_misses += [run for op in tried for run in op.misses[role]]
        del self.helpers[role]
        for op in self.ops.values():
            op.runs[role], op.misses[role] = [], []
