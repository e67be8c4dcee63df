"""The checks of PyTorch and JAX functions that users call, and their twins that raise."""

import inspect
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from gradcheck import constants as c
from gradcheck import nest
from gradcheck.backward import judge_backward
from gradcheck.checks import Options, require_pass, validate
from gradcheck.findings import Mode, Reason, Verdict
from gradcheck.frameworks import precision
from gradcheck.frameworks.function import AlongLines, Differentiable, Function
from gradcheck.nest import Array
from gradcheck.objective import OutOfEvaluationsError, undisturbed
from gradcheck.report import Report, undecided, wrong_shape
from gradcheck.weighted import WeightedObjective

WORST_FIRST = (Verdict.FAIL, Verdict.INCONCLUSIVE, Verdict.PASS)


class FrameworkOptions(Options, total=False):
    order: int
    modes: Sequence[str]


def check_torch(
    f: Any,
    *inputs: Any,
    order: int = 1,
    modes: Sequence[str] = ("reverse",),
    rtol: float = 0.0,
    seed: int = 0,
    max_evaluations: int | None = None,
    kwargs: Mapping[str, Any] | None = None,
) -> Report:
    """Check the derivatives of `f(*inputs, **kwargs)`, up to an order, in each of the modes.

    f is a function, an `autograd.Function` class or an `nn.Module`. Inputs are tensors or nests
    of them, given one by one or in a tuple. Those that require grad are checked or, if none does,
    all that hold floats; so are a module's parameters. Anything else is passed along unchanged.
    The modes are "reverse" and "forward". The other options are `check`'s.
    """
    import torch

    from gradcheck.frameworks.torch_function import read

    checker = Checker(order, modes, rtol, seed, max_evaluations)
    call = f.apply if isinstance(f, type(torch.autograd.Function)) else f
    kwargs = dict(kwargs or {})
    inputs = _unpacked(f.forward if isinstance(f, torch.nn.Module) else call, inputs, kwargs)
    with undisturbed(), read(call, inputs, kwargs, seed, checker.count_call) as function:
        return checker.check(function, len(inputs))


def check_jax(
    f: Callable[..., Any],
    *inputs: Any,
    order: int = 1,
    modes: Sequence[str] = ("reverse",),
    rtol: float = 0.0,
    seed: int = 0,
    max_evaluations: int | None = None,
    kwargs: Mapping[str, Any] | None = None,
) -> Report:
    """Check the derivatives of `f(*inputs, **kwargs)`, such as a `custom_vjp` or `custom_jvp`.

    Inputs are pytrees, given one by one or in a tuple. Their floats are checked, and anything
    else is passed along unchanged. The options are `check_torch`'s.
    """
    from gradcheck.frameworks.jax_function import read

    checker = Checker(order, modes, rtol, seed, max_evaluations)
    kwargs = dict(kwargs or {})
    inputs = _unpacked(f, inputs, kwargs)
    with undisturbed():
        return checker.check(read(f, inputs, kwargs, checker.count_call), len(inputs))


def assert_torch(f: Any, *inputs: Any, **options: Unpack[FrameworkOptions]) -> None:
    """Like `check_torch`, but raise AssertionError unless the verdict is "pass"."""
    __tracebackhide__ = True
    require_pass(check_torch(f, *inputs, **options))


def assert_jax(f: Callable[..., Any], *inputs: Any, **options: Unpack[FrameworkOptions]) -> None:
    """Like `check_jax`, but raise AssertionError unless the verdict is "pass"."""
    __tracebackhide__ = True
    require_pass(check_jax(f, *inputs, **options))


class Checker:
    """Checks each derivative that was asked for, within one limit on evaluations."""

    def __init__(
        self, order: int, modes: Sequence[str], rtol: float, seed: int, limit: int | None
    ) -> None:
        validate(rtol, limit)
        if not isinstance(order, int) or order < 1:
            raise ValueError(f"order must be 1, 2 or a higher whole number, not {order!r}.")
        modes = [modes] if isinstance(modes, str) else modes
        if not modes or not set(modes) <= set(Mode):
            raise ValueError(f'modes must hold "reverse", "forward" or both, not {modes!r}.')
        self._order, self._modes = order, [mode for mode in Mode if mode in modes]
        self._rtol, self._seed, self._limit = rtol, seed, limit or math.inf
        self._rng = np.random.default_rng(seed)
        self._calls = 0

    def count_call(self) -> None:
        self._calls += 1

    def check(self, function: Differentiable, inputs: int) -> Report:
        """The first failure, or else the first doubt, or else the pass of the first derivative."""
        reports, passed = [], []
        for derivative, differentiated in self._derivatives(function):
            report = replace(self._judge(differentiated, derivative[-1]), derivative=derivative)
            if derivative[-1] is Mode.FORWARD:
                report = _for_whole_arrays(report, differentiated)
            lone_input = inputs == 1 and all(path[0] == 0 for path in differentiated.paths)
            reports.append(_without_position(report) if lone_input else report)
            passed += [derivative] if report else []
            if report.verdict is Verdict.FAIL:
                break
        worst = min(reports, key=lambda report: WORST_FIRST.index(report.verdict))
        skipped = function.skipped_outputs
        return replace(
            worst, evaluations=self._calls, passed=tuple(passed), skipped_outputs=skipped
        )

    def _derivatives(
        self, function: Differentiable, taken: tuple[Mode, ...] = ()
    ) -> Iterator[tuple[tuple[Mode, ...], Function]]:
        """The modes that lead to each derivative, and the function that it is the slope of."""
        for mode in self._modes:
            yield (*taken, mode), function
        if len(taken) + 1 < self._order:
            for mode, derivative in function.derivatives(self._modes, self._rng):
                yield from self._derivatives(derivative, (*taken, mode))

    def _judge(self, function: Function, mode: Mode) -> Report:
        setup = c.SETUP_CALLS * (1 if function.precision == "float64" else 2)
        if self._calls + setup * (len(function.x) if mode is Mode.FORWARD else 1) >= self._limit:
            return undecided(function.blank_report(), Reason.LIMIT)
        try:
            if mode is Mode.FORWARD:
                lines = AlongLines.at_random(function, self._rng)
                return precision.judge(lines, self._differences, self._rng, self._rtol)
            broken = tuple(function.broken_rules(self._rng))
            report = precision.judge(function, self._differences, self._rng, self._rtol)
        except nest.StructureError as error:
            return wrong_shape(function.blank_report(), error)
        # Wrong numbers come first, since they break the other rules too.
        return report if report.verdict is Verdict.FAIL else replace(report, findings=broken)

    def _differences(self, function: Function) -> Report:
        """Set the backward pass against finite differences."""
        if any(a.size for a in function.x) and not any(np.isfinite(a).any() for a in function.x):
            return undecided(function.blank_report(), Reason.EDGE)
        # NaN marks a missing value, as for nansum. It is held still, as a mask is.
        x = _nested(function.paths, [np.where(np.isnan(a), -np.inf, a) for a in function.x])

        def arrays(point: Any) -> list[Array]:
            pairs = zip(function.paths, function.x, strict=True)
            return [np.where(np.isnan(a), a, _at(point, path)) for path, a in pairs]

        def backward(point: Any, upstream: list[Array]) -> Any:
            objective.spend(function.calls_per_backward)  # a framework's backward pass runs f
            return _nested(function.paths, function.backward(arrays(point), upstream))

        def forward(point: Any) -> list[Array]:
            return function.forward(arrays(point))

        left = self._limit - self._calls
        if left < 1:
            return undecided(function.blank_report(), Reason.LIMIT)
        rng = np.random.default_rng(self._seed)
        objective = WeightedObjective(forward, x, rng, None if left == math.inf else int(left))
        if left == math.inf and len(function.x) > 1 and objective.point.size > c.LARGE:
            objective.failure_budget = c.MODEL_FAILURE_BUDGET
        try:
            return judge_backward(objective, backward, rng, self._rtol)
        except OutOfEvaluationsError:
            return undecided(function.blank_report(), Reason.LIMIT)


def _unpacked(
    f: Callable[..., Any], inputs: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Any, ...]:
    """A lone tuple holds the arguments, as in both libraries' checkers, if f takes that many."""
    if len(inputs) != 1 or type(inputs[0]) is not tuple:
        return inputs
    try:
        inspect.signature(f).bind(*inputs[0], **kwargs)
    except TypeError:
        return inputs
    except ValueError:
        pass  # a built-in, with no signature to go by
    return inputs[0]


def _nested(paths: list[nest.Path], arrays: list[Array]) -> dict[Any, Any]:
    """The arrays in nested dicts, so that a report names each by its path."""
    x: dict[Any, Any] = {}
    for (*parents, last), array in zip(paths, arrays, strict=True):
        node = x
        for key in parents:
            node = node.setdefault(key, {})
        node[last] = array
    return x


def _at(nested: Any, path: nest.Path) -> Any:
    for key in path:
        nested = nested[key]
    return nested


def _for_whole_arrays(report: Report, function: Function) -> Report:
    """A report on one line through each array, as a report on the arrays' elements."""
    sizes = {path: array.size for path, array in zip(function.paths, function.x, strict=True)}
    total = sum(sizes.values())
    doubts = [
        replace(doubt, index=None, count=doubt.count and sizes.get(doubt.path, total))
        for doubt in report.doubts
    ]
    return replace(report, elements=total, doubts=tuple(doubts))


def _without_position(report: Report) -> Report:
    """The only input is called x, not x[0]."""

    def shortened(facts: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(replace(fact, path=fact.path[1:]) for fact in facts)

    return replace(
        report,
        mismatches=shortened(report.mismatches),
        findings=shortened(report.findings),
        doubts=shortened(report.doubts),
    )
