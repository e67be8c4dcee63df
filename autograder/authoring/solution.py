"""The instructor's solution in its own process, graded with one bug at a time."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from msgspec.structs import replace

from autograder.cases.loaded import NO_PATCHES, AnyCase, LoadedSubmission, Patches
from autograder.cases.trial import Trial
from autograder.key.key import Key
from autograder.kinds.kind import Grading, ProblemCases
from autograder.loading import load
from autograder.sandbox import Isolation, Sandbox
from autograder.sandbox.settings import Limits
from autograder.sandbox.worker.protocol import Frame


class Solution(LoadedSubmission):
    def __init__(self, key: Key, files: dict[str, bytes], sandbox: Sandbox) -> None:
        program = load(files, key.needs, key.provided, key.course)
        super().__init__(program, key.open_session(sandbox, program, files), key.glue)
        self.key = key
        self.slowest_case = 0.0  # in seconds
        self._bug = NO_PATCHES
        self._ran: set[Frame] | None = None

    def run(
        self, cases: Sequence[AnyCase], patches: Patches = NO_PATCHES, traced: bool = False
    ) -> list[Trial[AnyCase]]:
        if self._ran is None:
            return super().run(cases, self._bug + patches, traced)
        trials = []
        for case in cases:
            start = time.monotonic()
            trials += super().run([case], patches, traced=True)
            self.slowest_case = max(self.slowest_case, time.monotonic() - start)
            self._ran.update(trials[-1].reply.ran)
        return trials

    def failing_trial(self, problem: ProblemCases, bug: Patches = NO_PATCHES) -> Trial[Any] | None:
        self._bug = bug
        problems = {each.name: each for each in self.key.problems}
        try:
            return problem.failing_trial(
                Grading(work=self, problems=problems, costs=self.key.costs)
            )
        finally:
            self._bug = NO_PATCHES

    def functions_run(self, problem: ProblemCases) -> set[Frame]:
        """Where each function starts that the grading of this problem runs."""
        self._ran = ran = set[Frame]()
        self.failing_trial(problem)
        self._ran = None
        return ran

    def passing_part(self, problem: ProblemCases) -> ProblemCases | None:
        """The problem, without any cases that the solution itself fails."""
        if self.failing_trial(problem) is None:
            return problem
        cases = [x for x in problem.cases if not self.failing_trial(replace(problem, cases=(x,)))]
        part = replace(problem, cases=tuple(cases))
        return part if cases and self.failing_trial(part) is None else None


@contextmanager
def with_short_limit(solution: Solution, files: dict[str, bytes]) -> Iterator[Solution]:
    """The same solution, but a slip that loops for ever is stopped in a moment."""
    limits = Limits(call_seconds=0.25 + 3 * solution.slowest_case, total_seconds=math.inf)
    with Sandbox(Isolation.UNCONFINED, limits=limits) as sandbox:
        yield Solution(solution.key, files, sandbox)
