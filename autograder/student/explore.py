"""Search graphs beyond the practice cases for a failure, and shrink it. It changes no score."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import hypothesis
import numpy as np
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.errors import NoSuchExample, Unsatisfiable
from hypothesis.strategies import SearchStrategy

from autograder.assignment.engines import ENGINE_OPS
from autograder.cases.loaded import LoadedSubmission
from autograder.cases.trial import Trial
from autograder.judge.single import read_work
from autograder.key.key import Key
from autograder.kinds.engine import GraphCases
from autograder.kinds.engine.failures import graph_failure
from autograder.kinds.engine.graph_case import GraphCase, Names, graph_case
from autograder.kinds.proof import is_proved
from autograder.kinds.tensors import TensorCases
from autograder.kinds.tensors.array_case import ArrayCase, Dialect, array_case
from autograder.kinds.tensors.endings import Endings, counting
from autograder.kinds.tensors.failures import array_failure
from autograder.loading import load
from autograder.report.text import counted, visible
from autograder.result import Failure, Numbers, Result, Status
from autograder.sandbox import Sandbox
from reference import Array, evaluate, flatten
from reference.generate import Example
from reference.strategies import scalar_graphs, tensor_graphs

GRAPHS = 500  # for each search
SECONDS = 15.0  # for each search, shrinking included


class ScalarGraphs:
    """How to draw graphs for one engine, and to turn them into cases."""

    extra = "constants"

    def __init__(self, names: Names) -> None:
        self.names, self.prefix, self.ops, self.given = names, names.prefix, ENGINE_OPS, ()

    def graphs(self, goal: "Goal") -> SearchStrategy[Example]:
        ops = goal.ops | ({"neg"} if "sub" in goal.ops else set())
        return scalar_graphs(ops=ops, constants=goal.extra)

    def case(self, work: LoadedSubmission, example: Example) -> GraphCase:
        return graph_case(self.names, *example)

    def is_proved(self, example: Example) -> bool:
        return self.names.can_build(tuple(flatten(example.root))) and is_proved(*example)

    def failure(self, work: LoadedSubmission, trial: Trial[Any]) -> Failure | None:
        backward = f"{self.names.node}.{self.names.backward}"
        return graph_failure(work, self.names, backward, False, trial)


class ArrayGraphs:
    """The same for a tensor engine."""

    extra = "broadcasting"

    def __init__(self, dialect: Dialect) -> None:
        self.dialect, self.prefix = dialect, dialect.prefix
        self.ops, self.given = tuple(dialect.ops), dialect.given
        self._endings = cache(partial(Endings, dialect=dialect))

    def graphs(self, goal: "Goal") -> SearchStrategy[Example]:
        rules = replace(self.dialect.conventions, broadcasting=goal.extra)
        return tensor_graphs(ops=goal.ops, rules=rules)

    def case(self, work: LoadedSubmission, example: Example) -> ArrayCase:
        case = array_case(self.dialect, *example, self._weights(example))
        return self._endings(work).ready([case])[0]

    def is_proved(self, example: Example) -> bool:
        return is_proved(*example, self._weights(example))

    def failure(self, work: LoadedSubmission, trial: Trial[Any]) -> Failure | None:
        return array_failure(work, self.dialect, self.dialect.definition("backward"), trial)

    def _weights(self, example: Example) -> Array:
        return counting(np.shape(evaluate(*example)), -1.75)


Graphs = ScalarGraphs | ArrayGraphs


@dataclass(frozen=True)
class Goal:
    """What to build graphs from."""

    ops: frozenset[str]
    extra: bool  # whether ops may take plain numbers or, in a tensor engine, may broadcast
    suspect: str | None = None  # the failed problem that every graph must exercise


def exploration(key: Key, path: Path, result: Result, sandbox: Sandbox, seed: str | None) -> str:
    """What the searches found, in words and in code to paste."""
    engines = list(_engines(key))
    if not engines:
        return f"--explore builds graphs for an engine, and {key.assignment} has no engine."
    goals = [(engine, goal) for engine in engines for goal in _goals(engine, result)]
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
            GraphSearch(work, engine, goal).report(Random(seed)) for engine, goal in goals
        )


def _engines(key: Key) -> Iterator[Graphs]:
    for problem in key.problems:
        if isinstance(problem, GraphCases):
            yield ScalarGraphs(problem.names)
        elif isinstance(problem, TensorCases) and problem.topic == "graphs":
            yield ArrayGraphs(problem.dialect)


def _goals(engine: Graphs, result: Result) -> Iterator[Goal]:
    """One search for each op that fails, and one among those that pass."""
    topics = {engine.prefix + x: x for x in (*engine.ops, engine.extra, "graphs")}
    problems = {topics[x.name]: x for x in result.problems if x.name in topics}
    if problems["graphs"].status in (Status.UNFINISHED, Status.MISSING, Status.TIMEOUT):
        return
    # An excused op keeps its points, but it is built on a broken one and gives wrong numbers.
    right = {
        name
        for name, problem in problems.items()
        if problem.status is Status.CORRECT
        and all(remark.kind != "excused" for remark in problem.remarks)
    }
    ops = frozenset(right.intersection(engine.ops)).union(engine.given)
    for name, problem in problems.items():
        if problem.status in (Status.WRONG, Status.ERROR):
            if name in engine.ops:
                yield Goal(ops | {name}, extra=False, suspect=name)
            elif name == engine.extra and ops:
                yield Goal(ops, extra=True, suspect=name)
    if ops:
        yield Goal(ops, extra=engine.extra in right)


class GraphSearch:
    def __init__(self, work: LoadedSubmission, engine: Graphs, goal: Goal) -> None:
        self.work, self.engine, self.goal = work, engine, goal
        self.deadline = time.monotonic() + SECONDS
        self.misses: list[Trial[Any]] = []
        # Hypothesis asks twice about some graphs, and must get the same answer each time.
        self.verdicts: dict[Any, bool] = {}

    def report(self, random: Random) -> str:
        self._search(random)
        about = f"use {self.goal.suspect}" if self.goal.suspect else "use only ops that passed"
        if not self.misses:
            return f"No failure in {counted(len(self.verdicts), 'fresh graph')} that {about}."
        smallest = min(reversed(self.misses), key=lambda trial: len(trial.case.graph))
        heading = f"The smallest failure among graphs that {about}. Paste it below your code:"
        return "\n".join([heading, "", *(f"    {line}" for line in self._code(smallest))])

    def _search(self, random: Random) -> None:
        settings = hypothesis.settings(
            max_examples=GRAPHS,
            database=None,
            deadline=None,
            derandomize=False,
            phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        )
        graphs = self.engine.graphs(self.goal)
        with suppress(NoSuchExample, Unsatisfiable):
            hypothesis.find(graphs, self._fails, settings=settings, random=random)

    def _fails(self, example: Example) -> bool:
        case = self.engine.case(self.work, example)
        identity = bytes(case.script)
        is_wanted = self.goal.suspect in (None, *case.uses)
        if is_wanted and identity not in self.verdicts and time.monotonic() < self.deadline:
            (trial,) = self.work.run([case])
            self.verdicts[identity] = not trial.is_right and self.engine.is_proved(example)
            if self.verdicts[identity]:
                self.misses.append(trial)
        return self.verdicts.get(identity, False)

    def _code(self, trial: Trial[Any]) -> list[str]:
        failure = self.engine.failure(self.work, trial)
        assert failure is not None
        comments = [
            f"# {each.label} is {_short(each.yours)}, but should be {_short(each.expected)}"
            for each in failure.comparisons
            if each.wrong or each.yours.shape != each.expected.shape
        ]
        detail = [f"# {failure.symptom}: {' '.join(failure.detail.split())}"]
        return [*failure.code.split("\n"), *map(visible, comments or detail)]


def _short(numbers: Numbers) -> str:
    rounded = [float(f"{float(number):.8g}") for number in numbers.values]
    return str(np.resize(rounded, numbers.shape).tolist())
