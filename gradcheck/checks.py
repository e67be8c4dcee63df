"""The checks that users call, and their twins that raise."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypedDict, Unpack

import numpy as np

from gradcheck import nest
from gradcheck.backward import judge_backward
from gradcheck.compare import blank_report, compare
from gradcheck.jacobian import judge_jacobian, one_array
from gradcheck.objective import Objective, undisturbed
from gradcheck.report import Report, wrong_shape
from gradcheck.weighted import WeightedObjective


class Options(TypedDict, total=False):
    """The keyword arguments that every check takes. `check` explains them."""

    rtol: float
    seed: int
    max_evaluations: int | None
    kwargs: Mapping[str, Any] | None


def check(
    f: Callable[..., Any],
    grad: Any,
    x: Any,
    *,
    rtol: float = 0.0,
    seed: int = 0,
    max_evaluations: int | None = None,
    kwargs: Mapping[str, Any] | None = None,
) -> Report:
    """Check the gradient of a scalar function at x.

    `x` is a number, an array, or any nest of dicts, lists and tuples of them. `grad` is a
    function of x that returns the same structure, or is that value itself. For a complex x the
    gradient is df/d(x.real) + 1j * df/d(x.imag).

    `rtol` is the relative error to allow in a gradient that is approximate by design. `seed`
    picks the random directions, for a second opinion. `max_evaluations` limits the calls of f.
    `kwargs` are passed on to f and to grad.
    """
    validate(rtol, max_evaluations)
    with undisturbed():
        objective = Objective(_bound(f, kwargs), x, max_evaluations)
        if callable(grad):
            objective.gradient = _bound(grad, kwargs)
            grad = objective.gradient(objective.argument())
        try:
            claims = objective.point.flatten(grad)
        except nest.StructureError as error:
            return wrong_shape(blank_report(objective), error)
        return compare(objective, claims, np.random.default_rng(seed), rtol)


def check_vjp(
    f: Callable[..., Any],
    vjp: Callable[..., Any],
    x: Any,
    *,
    rtol: float = 0.0,
    seed: int = 0,
    max_evaluations: int | None = None,
    kwargs: Mapping[str, Any] | None = None,
) -> Report:
    """Check a backward pass at x, with a random upstream gradient.

    `f(x)` returns an array or a nest of them. `vjp(x, upstream)` gets an upstream gradient of
    that structure, and returns the gradient of sum(upstream * f(x)) in the structure of x.
    With complex outputs that sum is sum(conj(upstream) * f(x)).real. The options are `check`'s.
    """
    validate(rtol, max_evaluations)
    with undisturbed():
        rng = np.random.default_rng(seed)
        objective = WeightedObjective(_bound(f, kwargs), x, rng, max_evaluations)
        try:
            return judge_backward(objective, _bound(vjp, kwargs), rng, rtol)
        except nest.StructureError as error:
            return wrong_shape(blank_report(objective), error)


def check_jacobian(
    f: Callable[..., Any],
    jacobian: Any,
    x: Any,
    *,
    rtol: float = 0.0,
    seed: int = 0,
    max_evaluations: int | None = None,
    kwargs: Mapping[str, Any] | None = None,
) -> Report:
    """Check the Jacobian of an f that returns one array. A Hessian is a gradient's Jacobian.

    `jacobian` is a function of x, or its value: an array of shape f(x).shape + x.shape or, if x
    is a nest, one such array for each of its leaves. The options are `check`'s.
    """
    validate(rtol, max_evaluations)
    if isinstance(x, list | tuple) and all(np.isscalar(item) for item in x):
        x = np.array(x)  # a vector, as in SciPy
    with undisturbed():
        rng = np.random.default_rng(seed)
        objective = WeightedObjective(one_array(_bound(f, kwargs)), x, rng, max_evaluations)
        try:
            report = judge_jacobian(objective, _bound(jacobian, kwargs), rng, rtol)
        except nest.StructureError as error:
            report = wrong_shape(blank_report(objective), error)
        return replace(report, subject="Jacobian", evaluations=objective.evaluations)


def assert_gradient(f: Callable[..., Any], grad: Any, x: Any, **options: Unpack[Options]) -> None:
    """Like `check`, but raise AssertionError with the report unless the verdict is "pass"."""
    __tracebackhide__ = True  # pytest then points at the caller's line
    require_pass(check(f, grad, x, **options))


def assert_vjp(
    f: Callable[..., Any], vjp: Callable[..., Any], x: Any, **options: Unpack[Options]
) -> None:
    """Like `check_vjp`, but raise AssertionError unless the verdict is "pass"."""
    __tracebackhide__ = True
    require_pass(check_vjp(f, vjp, x, **options))


def assert_jacobian(
    f: Callable[..., Any], jacobian: Any, x: Any, **options: Unpack[Options]
) -> None:
    """Like `check_jacobian`, but raise AssertionError unless the verdict is "pass"."""
    __tracebackhide__ = True
    require_pass(check_jacobian(f, jacobian, x, **options))


def require_pass(report: Report) -> None:
    __tracebackhide__ = True
    if not report:
        raise AssertionError(str(report))


def _bound(function: Any, kwargs: Mapping[str, Any] | None) -> Any:
    """The function with its keyword arguments. A value that is given in its place needs none."""
    return partial(function, **kwargs) if kwargs and callable(function) else function


def validate(rtol: float, max_evaluations: int | None) -> None:
    if not 0 <= rtol < 1:
        raise ValueError(f"rtol must be at least 0 and less than 1, not {rtol}.")
    if max_evaluations is not None and max_evaluations < 1:
        raise ValueError(f"max_evaluations must be at least 1, not {max_evaluations}.")
