"""Closer looks at a forward and a backward pass, whether they are right or wrong."""

from collections.abc import Callable, Sequence
from statistics import median
from typing import Any

import numpy as np

import gradcheck
from autograder.cases.case import Case
from autograder.cases.streams import stream
from autograder.cases.trial import Trial
from autograder.nests import leaves, map_leaves

ROUNDING = 3e-14  # two formulas for one derivative agree to about this, relative to its size
FLOAT32_ROUNDING = 1e-6  # a few units in its last place
NUDGES = 1e-10 * np.arange(8) ** 1.5  # uneven, so that rounding cannot fall into step with them

Run = Callable[[Sequence[Case]], Sequence[Trial[Case]]]


def moved(case: Case, distance: float) -> Case:
    """The case some way along a fixed direction, in which every entry moves differently."""
    point = {name: case.inputs[name] for name in case.targets.values()}
    there = map_leaves(lambda label, x: x + distance * direction(label, x), point)
    return case.but(inputs=case.inputs | there)


def direction(label: str, like: Any) -> Any:
    found = stream("direction", label).uniform(0.5, 1.5, np.shape(like))
    return found if np.ndim(like) else float(found)


def loss_of(trial: Trial[Case]) -> float:
    """The student's outputs, each weighed by its upstream gradient. NaN if they do not fit."""
    case = trial.case
    weighed = {output: np.ravel(case.inputs[name]) for output, name in case.upstreams.items()}
    if not weighed:  # then the last value is the loss
        output = list(case.values)[-1]
        weighed = {output: np.ones(np.size(case.values[output]))}
    weights, out = np.concatenate(list(weighed.values())), trial.numbers(*weighed)
    return float(out @ weights) if np.shape(out) == weights.shape else np.nan


def is_own_derivative(run: Run, trials: Sequence[Trial[Case]]) -> bool:
    """Whether the gradients are those of the student's own forward pass, right or wrong."""
    confirmed = False
    for trial in trials:
        if not all(pair.fits for pair in trial.values + trial.gradients):
            return False
        verdict = _check_one_direction(run, trial)
        if verdict is gradcheck.Verdict.FAIL:
            return False
        # A constant with a zero gradient is consistent too, but shows no understanding.
        is_alive = any(np.any(pair.yours) for pair in trial.gradients)
        confirmed |= verdict is gradcheck.Verdict.PASS and is_alive
    return confirmed


def _check_one_direction(run: Run, trial: Trial[Case]) -> gradcheck.Verdict:
    """Each evaluation is a call into another process, so one direction stands for them all."""
    case = trial.case

    def forward(distance: float) -> float:
        return loss_of(run([moved(case, distance).forward_only])[0])

    slope, yours = 0.0, {pair.label: pair.yours for pair in trial.gradients}
    for name, target in case.targets.items():
        for place, x in leaves(case.inputs[target], target).items():
            label = name + place.removeprefix(target)  # a dict of gradients may be in any order
            slope += np.sum(yours[label] * direction(place, x)) / case.multiples.get(name, 1)
    if not np.isfinite(forward(0.0)):
        return gradcheck.Verdict.FAIL
    return gradcheck.check(forward, float(slope), 0.0).verdict


def concerns(
    run: Run, function: str, trials: Sequence[Trial[Case]], failed: Trial[Case] | None
) -> tuple[str, ...]:
    """Answers that vary, or look like finite differences. `trials` are a few typical ones."""
    if failed is None and all(map(_is_exact, trials)):
        return ()
    sound = [t for t in trials if all(pair.fits for pair in t.values + t.gradients)]
    value_error = median([max((pair.error for pair in t.values), default=0) for t in sound] or [0])
    error = median([max((pair.error for pair in t.gradients), default=0) for t in sound] or [0])
    suspect = failed or (sound[0] if max(error, value_error) > ROUNDING else None)
    if varies := suspect and varying(run, function, suspect):
        return varies
    if value_error > ROUNDING or error <= ROUNDING:
        return ()
    return _finite_differences(run, function, sound[0].case, error)


def _is_exact(trial: Trial[Case]) -> bool:
    """A quick look at a case of plain numbers, which spares making arrays of them."""
    readings, answers = trial.reply.readings, trial.case.plain_answers
    if not (answers and trial.is_right):
        return False
    pairs = ((readings[place], right) for place, right, _ in answers)
    return all(
        type(x) is float and abs(x - right) <= ROUNDING * abs(right) / 2 for x, right in pairs
    )


def varying(run: Run, function: str, trial: Trial[Case]) -> tuple[str, ...]:
    """`run` must use the stand-ins that the trial had, or we would compare two programs."""
    if trial.fault and trial.fault.kind != "raised":
        return ()
    case = trial.case
    labels = [label for label in (*case.values, *case.gradients) if label in trial.yours]
    first = trial.numbers(*labels)
    for again in (each.numbers(*labels) for each in run([case] * 2)):
        if np.shape(again) != np.shape(first) or (first is None) != (again is None):
            return (f"{function} answers the same input in different ways from run to run.",)
        if first is not None and not (same := _are_the_same(again, first)).all():
            place = int(np.argmin(same))
            return (
                f"{function} varies from run to run: on one input it gave {first[place]:.12g}, "
                f"then {again[place]:.12g}.",
            )
    return ()


def _are_the_same(again: Any, first: Any) -> Any:
    """Up to rounding, since the order of a sum may change between runs."""
    if _is_float32(first) and _is_float32(again):
        largest = np.abs(first[np.isfinite(first)]).max(initial=0)
        return np.isclose(again, first, 0, FLOAT32_ROUNDING * largest, equal_nan=True)
    return np.isclose(again, first, 1e-11, 1e-13, equal_nan=True)


def _is_float32(numbers: Any) -> bool:
    return np.array_equal(numbers.astype(np.float32), numbers, equal_nan=True)


def _finite_differences(run: Run, function: str, case: Case, error: float) -> tuple[str, ...]:
    """Finite differences lose digits that the forward pass has, and lose them erratically."""
    trials = run([moved(case, nudge) for nudge in NUDGES.tolist()])
    nearby = [trial.numbers(*case.gradients) for trial in trials]
    at = nearby[0]
    if any(g is None or np.shape(g) != np.shape(at) for g in nearby):
        return ()
    # A formula that is slightly off, say by an epsilon in a denominator, still moves smoothly.
    line = at + np.outer(NUDGES / NUDGES[-1], nearby[-1] - at)
    is_jittery = np.abs(nearby - line).max() > ROUNDING * np.abs(at).max()
    # On a straight line there is no jitter, only the rounding of the step itself.
    is_rounded_step = (nearby[-1] == at).all() and error < 1e-7
    if _is_float32(at) or not (is_rounded_step or (is_jittery and error < 1e-2)):
        return ()
    return (
        f"{function} seems to use finite differences. Its values are exact, yet its gradients are "
        f"off by {error:.0e} of their size, and the error does not move smoothly with the input.",
    )
