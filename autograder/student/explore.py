"""Search graphs beyond the practice cases for a failure, and shrink it. No mark depends on this."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import hypothesis
import numpy as np
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.errors import NoSuchExample, Unsatisfiable

from autograder.assignment.problems import ENGINE_OPS
from autograder.cases.loaded import LoadedSubmission
from autograder.cases.trial import Trial
from autograder.judge.single import read_work
from autograder.key.key import Key
from autograder.kinds.engine import GraphCases
from autograder.kinds.engine.failures import graph_failure
from autograder.kinds.engine.graph_case import GraphCase, Names, graph_case, is_proved
from autograder.loading import load
from autograder.report.text import counted, visible
from autograder.result import Result, Status
from autograder.sandbox import Sandbox
from reference.generate import Example
from reference.strategies import scalar_graphs

GRAPHS = 500  # for each search
SECONDS = 15.0  # for each search, shrinking included


@dataclass(frozen=True)
class Goal:
    """What to build graphs from."""

    ops: frozenset[str]
    constants: bool
    suspect: str | None = None  # the failed problem that every graph must exercise


def exploration(key: Key, path: Path, result: Result, sandbox: Sandbox, seed: str | None) -> str:
    """What the searches found, in words and in code to paste."""
    graphs = next((each for each in key.problems if isinstance(each, GraphCases)), None)
    if graphs is None:
        return f"--explore builds graphs for an engine, and {key.assignment} has no engine."
    goals = list(_goals(result))
    if not goals:
        return "There is nothing to explore until an operation and the backward pass are written."
    key, submission = read_work(key, path)
    program = load(submission.files, key.needs, key.provided, key.course)
    with (
        key.open_session(sandbox, program, submission.files) as session,
        np.errstate(all="ignore"),
        TemporaryDirectory() as scratch,
    ):
        set_hypothesis_home_dir(scratch)  # or it leaves a folder in the student's repo
        work = LoadedSubmission(program, session, key.glue)
        return "\n\n".join(
            GraphSearch(work, graphs.names, goal).report(Random(seed)) for goal in goals
        )


def _goals(result: Result) -> Iterator[Goal]:
    """One search for each op that fails, and one among those that pass."""
    statuses = {problem.name: problem.status for problem in result.problems}
    if statuses["graphs"] in (Status.UNFINISHED, Status.MISSING, Status.TIMEOUT):
        return
    # An excused op keeps its marks, but it is built on a broken one and gives wrong numbers.
    right = {
        problem.name
        for problem in result.problems
        if problem.status is Status.CORRECT
        and all(remark.kind != "excused" for remark in problem.remarks)
    }
    ops = frozenset(right.intersection(ENGINE_OPS))
    for name, status in statuses.items():
        if status in (Status.WRONG, Status.ERROR):
            if name in ENGINE_OPS:
                yield Goal(ops | {name}, constants=False, suspect=name)
            elif name == "constants" and ops:
                yield Goal(ops, constants=True, suspect=name)
    if ops:
        yield Goal(ops, constants="constants" in right)


class GraphSearch:
    def __init__(self, work: LoadedSubmission, names: Names, goal: Goal) -> None:
        self.work, self.names, self.goal = work, names, goal
        self.deadline = time.monotonic() + SECONDS
        self.misses: list[Trial[GraphCase]] = []
        # Hypothesis asks twice about some graphs, and must get the same answer each time.
        self.verdicts: dict[Any, bool] = {}

    def report(self, random: Random) -> str:
        self._hunt(random)
        about = f"use {self.goal.suspect}" if self.goal.suspect else "use only ops that passed"
        if not self.misses:
            return f"No failure in {counted(len(self.verdicts), 'fresh graph')} that {about}."
        smallest = min(reversed(self.misses), key=lambda run: len(run.case.graph))
        heading = f"The smallest failure among graphs that {about}. Paste it below your code:"
        return "\n".join([heading, "", *(f"    {line}" for line in self._code(smallest))])

    def _hunt(self, random: Random) -> None:
        ops = self.goal.ops | ({"neg"} if "sub" in self.goal.ops else set())
        settings = hypothesis.settings(
            max_examples=GRAPHS,
            database=None,
            deadline=None,
            derandomize=False,
            phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        )
        graphs = scalar_graphs(ops=ops, constants=self.goal.constants)
        with suppress(NoSuchExample, Unsatisfiable):
            hypothesis.find(graphs, self._fails, settings=settings, random=random)

    def _fails(self, example: Example) -> bool:
        case = graph_case(self.names, example.root, example.inputs)
        identity = (case.graph, tuple(case.inputs.items()))
        is_wanted = self.goal.suspect in (None, *case.uses)
        if is_wanted and identity not in self.verdicts and time.monotonic() < self.deadline:
            (run,) = self.work.run([case])
            self.verdicts[identity] = not run.is_right and is_proved(example.root, example.inputs)
            if self.verdicts[identity]:
                self.misses.append(run)
        return self.verdicts.get(identity, False)

    def _code(self, run: Trial[GraphCase]) -> list[str]:
        backward = f"{self.names.node}.{self.names.backward}"
        failure = graph_failure(self.work, self.names, backward, False, run)
        assert failure is not None
        comments = [
            f"# {each.label} is {_short(each.yours.values[0])}, "
            f"but should be {_short(each.expected.values[0])}"
            for each in failure.comparisons
            if each.wrong
        ]
        detail = [f"# {failure.symptom}: {' '.join(failure.detail.split())}"]
        return [*failure.code.split("\n"), *map(visible, comments or detail)]


def _short(number: float | str) -> str:
    return f"{float(number):.8g}"
