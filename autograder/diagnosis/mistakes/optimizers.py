"""Mistakes in an optimiser."""

from collections.abc import Callable, Sequence

import numpy as np

from autograder.cases.compare import as_array, close
from autograder.cases.trial import Trial
from autograder.diagnosis.evidence.failure import responsive
from autograder.diagnosis.mistake import Mistake
from autograder.diagnosis.mistakes.scales import DECAY_SIGN
from autograder.kinds.optimizers import STEPS, OptimizerCase, OptimizerGrader, steps_right
from autograder.nests import leaves, map_leaves
from reference.arrays import Array


class OptimizerSteps:
    """The ordinary cases, each with one parameter."""

    def __init__(self, grader: OptimizerGrader) -> None:
        self.grader, self.weights = grader, grader.call.parameters[0]
        self.trials = [trial for trial in responsive(grader.trials) if not trial.case.is_edge]

    def run(self, cases: Sequence[OptimizerCase]) -> list[Trial[OptimizerCase]]:
        return responsive(self.grader.grading.run(cases))

    def first_steps_are(self, test: Callable[[Array, Array, Array], bool]) -> bool:
        """The test is given the weights, the student's first step, and a right one."""

        def passes(trial: Trial[OptimizerCase]) -> bool:
            start, paths = trial.case.trajectories[0].start, trial.case.trajectories[0].paths
            return any(test(start, _path(trial)[0] - start, path[0] - start) for path in paths)

        return all(map(passes, self.trials))

    def is_right_with_a_setting_negated(self) -> bool:
        """Whether every step comes out right once we negate one of the settings."""
        inputs, paths = self.trials[0].case.inputs, self.trials[0].case.trajectories[0].paths
        for label, setting in leaves(inputs).items():
            if isinstance(setting, float) and label not in (self.weights, "target"):
                trials = self.run([_negated(trial.case, label) for trial in self.trials])
                if any(all(steps_right(t, n) == STEPS for t in trials) for n in range(len(paths))):
                    return True
        return False


def _path(trial: Trial[OptimizerCase]) -> Array:
    """The student's weights after each step."""
    (trajectory,) = trial.case.trajectories
    yours, right = as_array(trial.history(trajectory.label)), trajectory.paths[0]
    return yours if np.shape(yours) == right.shape else right * np.nan


def _negated(case: OptimizerCase, setting: str) -> OptimizerCase:
    return case.but(inputs=map_leaves(lambda label, x: -x if label == setting else x, case.inputs))


UPDATE_SIGN = Mistake(
    "update-sign",
    "The update goes uphill",
    "The gradient points to where the loss grows fastest. Which way do you want to go?",
)


@UPDATE_SIGN.shows_in(OptimizerSteps)
def walks_uphill(steps: OptimizerSteps) -> bool:
    is_opposite = steps.first_steps_are(lambda _, yours, right: close(yours, -right))
    return is_opposite and steps.is_right_with_a_setting_negated()


VELOCITY_LOST = Mistake(
    "velocity-lost",
    "The optimiser forgets its state between steps",
    "Your first step is right. How does the second one find out what the first one did?",
)


@VELOCITY_LOST.shows_in(OptimizerSteps)
def takes_every_step_as_its_first(steps: OptimizerSteps) -> bool:
    def is_a_fresh_start(trial: Trial[OptimizerCase], step: int) -> bool:
        path, weights = _path(trial), steps.weights
        restarted = trial.case.but(inputs=trial.case.inputs | {weights: path[step - 1]})
        (again,) = steps.run([restarted.stopping_after(1)])
        return close(again.yours.get(weights), path[step])

    has_arrays = steps.weights in steps.trials[0].case.inputs  # an engine's step has nodes
    starts_right = has_arrays and steps.first_steps_are(lambda _, a, b: close(a, b))
    return starts_right and all(is_a_fresh_start(t, n) for t in steps.trials for n in (1, 2))


@DECAY_SIGN.shows_in(OptimizerSteps)
def pushes_the_weights_outwards(steps: OptimizerSteps) -> bool:
    def is_off_along_the_weights(start: Array, yours: Array, right: Array) -> bool:
        growth = np.mean((yours - right) / start)
        return bool(growth > -1e-9) and close(yours, right + growth * start)

    return (
        steps.first_steps_are(is_off_along_the_weights)
        and not steps.first_steps_are(lambda _, yours, right: close(yours, right))
        and steps.is_right_with_a_setting_negated()
    )
