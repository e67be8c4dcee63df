"""Run a case while the reference answers for some of the ops that the student's op is built on.

We cannot write a node in the student's format, so a stand-in cuts the graph: it returns a new leaf
with the right value. The student's backward pass finds the gradient of that leaf. The case is then
run again from each operand of the cut, and the gradients of all these runs are added up.
"""

from collections.abc import Collection
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from autograder.assignment.spellings import USUAL, definition
from autograder.cases.compare import as_array
from autograder.cases.loaded import Patches
from autograder.cases.trial import Trial
from autograder.kinds.tensors.array_case import LOSS, ArrayCase, problem_of
from autograder.kinds.tensors.endings import Endings
from autograder.sandbox.worker.script import OpMethods, UseReferenceArrayOps
from reference import Array, Backward
from reference.array_ops import ARITHMETIC, ARRAY_OPS
from reference.scalar_ops import OPS

MOST_CUTS = 12  # in one case


class Cut(NamedTuple):
    shape: tuple[int, ...]  # of its value, in the reference
    nodes: list[int]  # the operands that are not plain numbers
    backward: Backward


class StandIns:
    def __init__(self, endings: Endings, problems: Collection[str]) -> None:
        self.endings, self.problems = endings, problems
        self.work, self.dialect = endings.work, endings.dialect
        self.asked: set[str] = set()  # the problems whose stand-ins have answered
        self._cuts: dict[str, Cut] = {}
        is_general = not {"broadcasting", "constants"}.isdisjoint(problems)
        every_op = self.dialect.every_op
        ops = [x for x in every_op if x in problems or (is_general and x in ARITHMETIC)]
        spelt, methods = self.dialect.spelt, tuple(map(self._methods, ops))
        loss = "" if self.dialect.takes_upstream else LOSS
        patch = UseReferenceArrayOps(self.dialect.node, spelt["leaf"], spelt["data"], loss, methods)
        self.patches = Patches((patch,), {op: partial(self._answer, op) for op in ops})

    def retried(self, trial: Trial[ArrayCase]) -> Trial[ArrayCase]:
        """What passes as the student wrote it needs no stand-ins."""
        return trial if trial.is_right or trial.is_fatal else self.run(trial.case)

    def run(self, case: ArrayCase) -> Trial[ArrayCase]:
        self._cuts = {}
        (trial,) = self.work.run([case.forward_only], self.patches)
        cuts = dict(self._cuts)
        if trial.fault or not case.gradients or not 0 < len(cuts) <= MOST_CUTS:
            return self.work.run([case], self.patches)[0]
        names = [*case.point, *cuts]
        totals = self._gradients(case, "out", case.weights, names)
        for name, cut in reversed(cuts.items()):  # a leaf's users are all younger than it
            if np.size(totals[name]) == np.prod(cut.shape):
                shares = cut.backward(np.reshape(totals[name], cut.shape))
                for n in cut.nodes:
                    more = self._gradients(case, f"{name}_{n}", shares[n], names)
                    totals = {x: _added(totals[x], more[x]) for x in names}
        readings = [*trial.reply.readings, *(totals[name] for name in case.point)]
        return Trial(case, replace(trial.reply, readings=readings))

    def _gradients(
        self, case: ArrayCase, root: str, upstream: Array, names: list[str]
    ) -> dict[str, Array]:
        """Those of the named leaves after one backward pass, or 0 where there is none."""
        found: dict[str, Array] = dict.fromkeys(names, 0.0)
        if ending := self.endings.find([np.shape(upstream)])[np.shape(upstream)]:
            steps, inputs = self.dialect.backward(root, upstream, ending)
            forward = case.forward_only
            one_pass = forward.but(steps=(*forward.steps, *steps), inputs=case.inputs | inputs)
            (trial,) = self.work.run([one_pass.asking_for(self.dialect, names)], self.patches)
            arrays = {name: as_array(trial.yours.get(f"gradient_of({name})")) for name in names}
            found |= {name: x for name, x in arrays.items() if isinstance(x, np.ndarray)}
        return found

    def _methods(self, op: str) -> OpMethods:
        """A function such as `summation` usually has a twin among the methods."""
        owner, _, name = self.dialect.definition(op).rpartition(".")
        method = name if owner else definition(USUAL[op], "").lstrip(".")
        return OpMethods(op, (method, name, op, *(OPS[op].helpers if op in OPS else ())))

    def _answer(
        self, op: str, name: str, nodes: list[int], args: list[Any], keywords: dict[str, Any]
    ) -> Array | None:
        count = ARRAY_OPS[op].input_count
        operands = [np.asarray(x, dtype=float) for x in args[:count]]
        problem = op if op in self.problems else problem_of(op, operands, len(nodes) < count)
        if problem not in self.problems or max(nodes) >= count:
            return None
        settings = self._settings(op, args[count:], keywords)
        value, backward = ARRAY_OPS[op].rule(*operands, **settings)
        self.asked.add(problem)
        if name:
            self._cuts[name] = Cut(np.shape(value), nodes, backward)
        return self.dialect.array(value)

    def _settings(self, op: str, args: list[Any], keywords: dict[str, Any]) -> dict[str, Any]:
        """Whatever the course calls them, they come in the reference's order."""
        names, given = ARRAY_OPS[op].setting_names, [*args]
        given += [x for key, x in keywords.items() if key != "keepdims"]
        if names in (["shape"], ["axes"]) and given and isinstance(given[0], int):
            given = [given]  # as in view(2, 3)
        settings = {
            k: tuple(x) if type(x) is list else x for k, x in zip(names, given, strict=False)
        }
        if "keepdims" in names:
            usual = self.dialect.conventions.keepdims[0] and settings.get("axis") is not None
            settings.setdefault("keepdims", keywords.get("keepdims", usual))
        return settings


def _added(total: Array, more: Array) -> Array:
    """A misshapen gradient stays misshapen, and is not broadcast into shape."""
    if np.shape(total) == np.shape(more) or not np.ndim(total) or not np.ndim(more):
        return total + more
    return np.nan
