"""Check a gradient against finite differences, with no step or tolerance to choose.

To learn the method, read `line`, `slope`, `element` and `search`, in that order.
They use these words:

claim      the gradient that is being checked
leaf       one array or number of x
rise       f at another point, minus f(x)
error bar  how far a measured slope may be from the true one
gap        the distance between the claim and a measured slope
stairs     the flat pieces between jumps, which rounding or a function like floor makes
"""

from gradcheck.checks import (
    assert_gradient,
    assert_jacobian,
    assert_vjp,
    check,
    check_jacobian,
    check_vjp,
)
from gradcheck.findings import Doubt, Finding, Mismatch, Mode, Pattern, Reason, Verdict
from gradcheck.frameworks.checks import assert_jax, assert_torch, check_jax, check_torch
from gradcheck.locating.locate import locate
from gradcheck.locating.report import LocateReport
from gradcheck.numerical import NumericalGradient, numerical_gradient
from gradcheck.report import Report

__all__ = [
    "Doubt",
    "Finding",
    "LocateReport",
    "Mismatch",
    "Mode",
    "NumericalGradient",
    "Pattern",
    "Reason",
    "Report",
    "Verdict",
    "assert_gradient",
    "assert_jacobian",
    "assert_jax",
    "assert_torch",
    "assert_vjp",
    "check",
    "check_jacobian",
    "check_jax",
    "check_torch",
    "check_vjp",
    "locate",
    "numerical_gradient",
]
