"""Check a gradient against finite differences, with no step or tolerance to choose.

To learn the method, read `line`, `ladder`, `element` and `search`, in that order.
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
