"""A training loop. The key holds no answers: they depend on the batches that the loop draws."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from autograder.assignment.inputs import array, number
from autograder.assignment.problems import Training
from autograder.cases.case import Call, Case, call_step, read_step
from autograder.cases.compare import all_right, expect, pair_up, stored_number
from autograder.cases.failure import (
    fault_failure,
    load_failure,
    shown_failure,
    unwritten,
    with_numbers,
)
from autograder.cases.loaded import LoadedSubmission
from autograder.cases.trial import Trial
from autograder.kinds.builder import KeyBuilder
from autograder.kinds.kind import (
    Evidence,
    FailedTrial,
    Grading,
    Mark,
    Mutant,
    ProblemCases,
    wrong_steps,
)
from autograder.kinds.training.batches import (
    BadBatches,
    Batch,
    Replay,
    batches_drawn,
    check_epochs,
    without_measurements,
)
from autograder.result import Condition, Curves, Failure, Symptom
from autograder.sandbox.worker.frameworks import FRAMEWORKS, NUMPY

# Samples, batch size and epochs. Last batches are short, full, of one sample, and of them all.
SCHEDULES = [(5, 2, 3), (6, 3, 3), (3, 1, 2), (4, 4, 4), (11, 4, 5), (3, 8, 2)]
CURVE_COST = 0.2  # the share of the marks lost when every update is right but the curve is not

# Handouts name its parameters as they like, so those that come by name are told apart by shape.
_GRADIENT = """{header}
batches = []  # the parameters, X and Y of each call

def gradient(*given, **named):
    lists = [x for x in named.values() if isinstance(x, list | tuple)]
    arrays = [x for x in named.values() if hasattr(x, "shape")]
    (W, b), X, Y = *given, *lists, *sorted(arrays, key=lambda x: -x.shape[{features}])
    W, b, X, Y = (np.asarray(x).copy() for x in (W, b, X, Y))
    X, Y = ({columns} for x in (X, Y))
    batches.append([[W, b], X, Y])
    error = W @ X + b - Y
    dW, db = error @ X.T{mean}, error.sum(axis=1, keepdims=True){mean}
    return {prefix}.sum({array}(error**2)) / 2{mean}, [{array}(dW), {array}(db)]
"""


class TrainingCase(Case, frozen=True, kw_only=True):
    in_rows: bool

    @property
    def is_random(self) -> bool:
        return True  # a loop may shuffle

    @property
    def settings(self) -> dict[str, Any]:
        """The inputs with samples in columns, whichever layout the student sees."""
        return self.inputs | {name: self.inputs[name].T for name in "XY" if self.in_rows}


class TrainingCases(ProblemCases, frozen=True, kw_only=True):
    declared_by = (Training,)

    call: Call
    averaged: bool  # what `gradient` does over a batch
    cases: tuple[TrainingCase, ...]

    @classmethod
    def build(cls, declared: Training, builder: KeyBuilder) -> Iterable["TrainingCases"]:
        call, averaged, cases = declared.parse("call"), declared.gradient == "mean", []
        for draw in builder.draws(declared.name, len(SCHEDULES)):
            samples, batch_size, epochs = SCHEDULES[draw.case]
            inputs = {
                "params": [array("2 3", -1, 1), array("2 1", -1, 1)],
                "X": array(f"3 {samples}", -1, 1),
                "Y": array(f"2 {samples}"),
                "rate": number(0.1, 0.3),
                "decay": number(0.3, 0.9) if "decay" in call.parameters else 0.0,
                "epochs": epochs,
                "batch_size": batch_size,
            }
            in_rows, framework = declared.samples == "rows", builder.assignment.framework
            cases.append(training_case(call, draw(inputs), in_rows, averaged, framework))
        yield cls(
            name=declared.name,
            points=declared.points,
            needs=builder.needs(declared.name, [call.function]),
            call=call,
            averaged=averaged,
            cases=tuple(cases),
        )

    def grade(self, grading: Grading) -> Mark:
        if unloadable := FailedTrial.at_load(load_failure(grading.work, self.call.function)):
            return Mark(share=0, failed=unloadable)
        grader = TrainingGrader(self, grading.work, grading.run(self.cases))
        checks = [(0.0, grader.update_failure)]
        checks += [(1 - CURVE_COST, grader.curve_failure)] if "curve" in self.call.results else []
        for share, describe in checks:
            if wrong := next(filter(describe, grader.trials), None):
                return Mark(share=share, failed=FailedTrial(wrong, describe), evidence=grader)
        return Mark()

    def mutants(self, work: LoadedSubmission) -> Iterable[Mutant]:
        return wrong_steps(self.call, "rate", "before")


def training_case(
    call: Call, inputs: dict[str, Any], in_rows: bool, averaged: bool, framework: str = NUMPY
) -> TrainingCase:
    """`inputs` has its samples in columns."""
    numpy, arrays = FRAMEWORKS[NUMPY], FRAMEWORKS[framework]
    prelude = _GRADIENT.format(
        header="\n".join(dict.fromkeys([numpy.header, arrays.header])),
        prefix=arrays.prefix,
        array=arrays.constructor,
        features=-1 if in_rows else 0,
        columns="np.array(x, float, ndmin=2).T" if in_rows else "np.array(np.c_[x], float)",
        mean=" / max(X.shape[1], 1)" if averaged else "",
    )
    shown = ["batches", "params", *(name for name in call.results if name == "curve")]
    return TrainingCase(
        steps=(call_step(call), read_step(shown)),
        inputs=inputs | {name: inputs[name].T.copy() for name in "XY" if in_rows},
        prelude=prelude,
        in_rows=in_rows,
    )


@dataclass
class TrainingGrader(Evidence):
    problem: TrainingCases
    work: LoadedSubmission
    trials: list[Trial[TrainingCase]]

    def __post_init__(self) -> None:
        self.function = self.work.student_name(self.problem.call.function)
        self._replays: dict[Trial[TrainingCase], Replay] = {}

    def batches(self, trial: Trial[TrainingCase]) -> list[Batch]:
        """Raises BadBatches if something else than samples of X was drawn."""
        calls, inputs = trial.yours.get("batches"), trial.case.settings
        if not isinstance(calls, list) or not all(
            isinstance(c, list) and len(c) == 3 for c in calls
        ):
            calls = []
        if not calls:
            raise BadBatches("it never asks for a gradient")
        return without_measurements(batches_drawn(calls, inputs), inputs, trial.yours.get("params"))

    def replay(self, trial: Trial[TrainingCase]) -> Replay:
        """Raises BadBatches unless the batches keep the rules of an epoch."""
        if trial not in self._replays:
            batches, inputs = self.batches(trial), trial.case.settings
            check_epochs(batches, inputs)
            self._replays[trial] = Replay(inputs, batches, trial.yours.get("params"))
        return self._replays[trial]

    def update_failure(self, trial: Trial[TrainingCase]) -> Failure | None:
        if trial.fault:
            return fault_failure(self.work, trial, self._shown(trial, Symptom.UPDATE, "params"))
        if not trial.yours.get("batches") and self.work.looks_blank(self.function):
            return unwritten(self.work, self.function)
        try:
            replay = self.replay(trial)
        except BadBatches as rule:
            return replace(self._shown(trial, Symptom.BATCHES, "batches"), detail=str(rule))
        for step, pairs in enumerate(replay.steps):
            if not all_right(pairs):
                later = replay.batches[step:]  # the next batch saw what this step left
                params = f"batches[{later[0].call}][0]" if later else "params"
                failure = with_numbers(self._shown(trial, Symptom.UPDATE, params), pairs)
                line = f"print({params})"
                code = failure.code.replace(line, f"{line}  # params after step {step}")
                return replace(failure, code=code, step=step, curves=_curves(replay))
        return None

    def curve_failure(self, trial: Trial[TrainingCase]) -> Failure | None:
        if failure := self.update_failure(trial):
            return failure
        curves = self.replay(trial).accepted_curves()
        options = [pair_up(trial.yours, expect({"curve": curve})) for curve in curves]
        if any(map(all_right, options)):
            return None
        return with_numbers(self._shown(trial, Symptom.VALUE, "curve"), options[0])

    def conditions(self, mark: Mark) -> tuple[Condition, ...]:
        """Whether every run is right for the same number of whole epochs, and then goes wrong."""
        epochs_right = set()
        for trial in self.trials:
            failure = self.update_failure(trial)
            if not (failure and failure.step):
                return ()
            epochs_right.add(self.replay(trial).epoch_of(failure.step - 1))
        count, *others = epochs_right
        if others or not count:
            return ()
        return (Condition(name="epoch", relation="from", value=count + 1),)

    def _shown(self, trial: Trial[TrainingCase], symptom: Symptom, label: str) -> Failure:
        return shown_failure(self.work, trial, self.function, symptom, trial.case, [label])


def _curves(replay: Replay) -> Curves:
    sound = ([pair.yours for pair in pairs] for pairs in replay.steps if all(p.fits for p in pairs))
    return Curves(
        yours=tuple(stored_number(replay.mean_loss(params)) for params in sound),
        expected=tuple(stored_number(replay.mean_loss(params)) for params in replay.path),
    )
