"""A layer such as dropout. It is judged by its properties, and never against the solution's draw.

Each entry must be dropped or scaled, the backward pass must use the forward pass's mask, and over
many entries the masks must look like the solution's. Where the solution draws nothing, as at test
time, a case is an ordinary one.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

import gradcheck
from autograder.assignment.inputs import Draw
from autograder.assignment.problems import Inputs, RandomLayer
from autograder.cases.case import Case, Step, Verb, read_step
from autograder.cases.compare import OF_ITS_CASE, close
from autograder.cases.loaded import NO_PATCHES, Patches
from autograder.cases.trial import Trial
from autograder.kinds.builder import KeyBuilder, ask_solution
from autograder.kinds.functions import FunctionCases
from autograder.kinds.functions.building import NOTHING, CallCaseMaker
from autograder.kinds.functions.call_case import CallCase
from autograder.kinds.functions.grading import CallTrial, FunctionGrader
from autograder.kinds.kind import FailedTrial, Grading, Mark, ProblemCases
from autograder.result import Symptom
from autograder.sandbox.worker.script import IgnoreSeeds

ENTRIES = 20_000  # enough to tell a rate to within about 0.025
MOST_RATES = 4  # of the cases, this many are tried on so many entries
REPEATS = 30  # of the solution, to learn how much each share varies
DEVIATIONS = 7  # right work lies further out about once in ten million tries

_SHARES = ("dropped", "same_in_next_call", "same_in_next_row", "same_in_next_column")
_PRELUDE = '''import numpy as np
rows = np.arange({many}) % {few}

def shares(first, second):
    """How many entries are dropped, and how often two masks agree."""
    a, b = (np.asarray(out == 0) for out in (first, second))
    return a.mean(), (a == b).mean(), *((a == np.roll(a, 1, n)).mean() for n in (0, -1))
'''


class RandomCases(FunctionCases, frozen=True, kw_only=True):
    declared_by = (RandomLayer,)

    rates: tuple[Case, ...] = ()

    @classmethod
    def build(cls, declared: Any, builder: KeyBuilder) -> Iterable["RandomCases"]:
        maker = RandomCaseMaker(declared, builder)
        problem = cls.made_by(maker)
        drawing = [case for case in problem.cases if case.kept_scale and not case.is_edge]
        by_scale = {round(case.kept_scale or 0, 6): case for case in reversed(drawing)}
        chosen = [*by_scale.values()] if len(by_scale) > 1 else drawing
        yield structs.replace(problem, rates=tuple(map(maker.rate_case, chosen[:MOST_RATES])))

    def among(self, problems: Sequence[ProblemCases], builder: KeyBuilder) -> "RandomCases":
        return self  # one draw cannot stand in for another

    def measured_backward(self) -> Patches:
        return NO_PATCHES  # each measurement would draw another mask

    def grade(self, grading: Grading) -> Mark:
        return replace(RandomGrader(self, grading).mark(), evidence=None)


def as_drawn(trial: CallTrial) -> CallTrial:
    """The trial, with the answers that are right for the mask that it drew."""
    case = trial.case
    ((output, upstream),), (name,) = case.upstreams.items(), case.targets.values()
    x, out = case.inputs[name], trial.numbers(output)
    if out is None or out.size != x.size:
        return trial
    own = out.reshape(x.shape) / x
    right = case.values[output] / x
    if case.kept_scale is not None:
        right = np.where(own == 0, 0, case.kept_scale)
    # A wrong forward pass must not cost the backward one, which may follow it or be right.
    for factor in (own, right):
        gradients = dict.fromkeys(case.gradients, case.inputs[upstream] * factor)
        judged = Trial(case.but(values={output: x * right}, gradients=gradients), trial.reply)
        if judged.gradients_are_right:
            break
    return judged


def _on_positive_input(case: CallCase) -> CallCase:
    (output,), (name,) = case.upstreams, case.targets.values()
    x = case.inputs[name]
    values = {output: case.values[output] * np.sign(x)}
    return case.but(inputs=case.inputs | {name: np.abs(x)}, values=values)


class RandomGrader(FunctionGrader):
    problem: RandomCases

    def _run_cases(self, has_backward: bool) -> None:
        super()._run_cases(has_backward)
        self.forward = list(map(as_drawn, self.forward))
        # `return x` with `return dout` is consistent too, but neither has a mask.
        outputs = (t.values[0] for t in self.forward if t.case.kept_scale)
        self.has_masks = any(
            x.fits and 0 < np.count_nonzero(x.yours) < x.yours.size for x in outputs
        ) or not self.work.looks_blank(self.name_of(self.task.calls[-1]))
        if self.has_masks:
            self.backward = list(map(as_drawn, self.backward))

    def _judged(self, trial: CallTrial) -> CallTrial:
        return as_drawn(trial)

    def _wrong_value(self) -> FailedTrial | None:
        if wrong := super()._wrong_value():
            return wrong
        function = self.name_of(self.task.forward)
        rate = next((t for t in self.grading.run(self.problem.rates) if not t.is_right), None)
        return FailedTrial.of(self.work, rate, function, Symptom.VALUE) if rate else None

    def _wrong_gradient(self) -> FailedTrial | None:
        """A forward pass that also clips, as a ReLU does, hides its mask where x is negative."""
        wrong = super()._wrong_gradient()
        if wrong and self.has_masks and self._wrong_value():
            trials = self.grading.run([_on_positive_input(t.case) for t in self.backward])
            if all(as_drawn(trial).is_right for trial in trials):
                return None
        return wrong

    def _failed(self, trial: CallTrial | None, of_gradients: bool) -> FailedTrial | None:
        """The case is run again to be shown, and then draws another mask."""
        failed = super()._failed(trial, of_gradients)
        if failed is None or (of_gradients and not self.has_masks):
            return failed
        return FailedTrial(trial, lambda again: failed.describe(as_drawn(again)))


class RandomCaseMaker(CallCaseMaker):
    def __init__(self, problem: RandomLayer, builder: KeyBuilder) -> None:
        super().__init__(problem, builder)
        self.solution = builder.solution(builder.needs(problem.name, self.functions))
        (self.source,), (self.output,) = self.task.gradients.values(), self.task.values

    def _refuse_randomness(self) -> None:
        """Here it is expected."""

    def _zeros(self, like: CallCase) -> Iterator[CallCase]:
        """A zero would hide its own entry of the mask."""
        yield from ()

    def _case(self, draw: Draw, field: str = "inputs", overrides: Inputs = NOTHING) -> CallCase:
        case = super()._case(draw, field, overrides)
        x, large = case.inputs[self.source], self._on_many_rows(case)
        first, second = self._ask(large).yours.values()
        if np.ndim(x) == 0 or np.shape(case.values[self.output]) != np.shape(x) or not np.all(x):
            raise self._refusal(_NOT_A_MASK, case.inputs)
        factors = first / np.resize(x, np.shape(first))
        if np.all(factors) and close(factors, np.full_like(factors, factors.flat[0])):
            return case
        kept = factors[factors != 0]
        if not kept.size or not close(kept, np.full_like(kept, kept[0])):
            raise self._refusal(_NOT_A_MASK, case.inputs)
        # A handout may have the layer seed itself. Its rate can only be measured without that.
        patches = (IgnoreSeeds(),) if np.array_equal(first, second) else ()
        return case.but(kept_scale=float(kept[0]), patches=patches)

    def _prove(self, case: CallCase) -> gradcheck.Report | None:
        if case.kept_scale is None:
            return super()._prove(case)
        if not all(self.solution_passes(case) for _ in range(3)):
            backward = self.task.definition(self.task.calls[-1])
            complaint = f"the solution's {backward} must use its forward pass's mask and scale."
            raise self._refusal(complaint, case.inputs)
        return None

    def solution_passes(self, case: CallCase) -> bool:
        return as_drawn(self.solution.run([case])[0]).is_right

    def _on_many_rows(self, case: CallCase) -> Case:
        """The forward pass runs twice on the same few rows, repeated."""
        *setup, forward, _ = case.forward_only.steps
        x = np.atleast_1d(case.inputs[self.source])
        results = tuple("again" if name == self.output else name for name in forward.results)
        steps = (
            Step(Verb.OP, "getitem", (self.source, "rows"), (self.source,)),
            *setup,
            forward,
            structs.replace(forward, results=results),
            read_step([self.output, "again"]),
        )
        prelude = _PRELUDE.format(many=ENTRIES * len(x) // x.size, few=len(x))
        inputs = case.inputs | {self.source: x}
        return Case(steps=steps, inputs=inputs, prelude=prelude, patches=case.patches)

    def rate_case(self, case: CallCase) -> Case:
        large = self._on_many_rows(case)
        counting = Step(Verb.CALL, "shares", (self.output, "again"), _SHARES)
        large = large.but(steps=(*large.steps[:-1], counting, read_step(_SHARES)))
        shares = np.array([self._ask(large).numbers(*_SHARES) for _ in range(REPEATS)])
        margin = DEVIATIONS * shares.std(axis=0, ddof=1).max()
        usual = dict(zip(_SHARES, shares.mean(axis=0).round(3).tolist(), strict=True))
        return large.but(values=usual, scale=float(margin / OF_ITS_CASE))

    def _ask(self, case: Case) -> Trial[Case]:
        return ask_solution(self.solution, case, self.task.definition(self.task.forward))


_NOT_A_MASK = (
    "a RandomLayer must set some entries of its input to 0, and multiply all the rest by one "
    "number. Its input must be an array with no zeros."
)
