"""What a check can find, as plain frozen data."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from gradcheck.nest import Path


class Verdict(StrEnum):
    PASS = "pass"  # the error bars were small enough to have exposed a bug
    FAIL = "fail"  # the claim lies outside an error bar
    INCONCLUSIVE = "inconclusive"


class Mode(StrEnum):
    """How a framework takes a derivative."""

    REVERSE = "reverse"
    FORWARD = "forward"


class Reason(StrEnum):
    """Why finite differences could not decide."""

    KINK = "kink"
    JUMP = "jump"
    NOISE = "noise"
    SATURATION = "saturation"
    LOST_DIGITS = "lost digits"
    COARSE = "too coarse"
    RANDOMNESS = "randomness"
    EDGE = "domain edge"
    BUDGET = "not examined"
    LIMIT = "out of evaluations"
    OVERFLOW = "overflow"
    NAN_OUTPUT = "NaN output"


class Pattern(StrEnum):
    """A way in which a whole array is wrong."""

    SIGN_FLIPPED = "sign flipped"
    CONSTANT_FACTOR = "constant factor"
    TRANSPOSED = "transposed"
    ZERO = "zero"
    UNUSED = "unused by f"
    SYMMETRIC_ONLY = "symmetric only"
    LOW_PRECISION = "wrong in low precision"
    SECOND_BACKWARD = "second backward"
    ZERO_UPSTREAM = "zero upstream"
    ABSENT_UPSTREAM = "absent upstream"
    STRIDED_UPSTREAM = "non-contiguous upstream"
    UPSTREAM_OVERWRITTEN = "upstream overwritten"
    MASK_IGNORED = "mask ignored"
    WRONG_SHAPE = "wrong shape"
    NOT_FINITE = "not finite"
    UPSTREAM_IGNORED = "upstream ignored"
    WRONG_OVERALL = "wrong overall"
    CONJUGATED = "conjugated"
    NOT_LINEAR = "not linear in upstream"


@dataclass(frozen=True, kw_only=True)
class WideCopy:
    """Finite differences were taken of a copy of f in a wider float type."""

    real: str
    wide: str


@dataclass(frozen=True, kw_only=True)
class Mismatch:
    """One wrong element of a claimed gradient."""

    path: Path  # the keys that lead to its array
    index: tuple[int, ...]
    claimed: float
    estimate: float
    uncertainty: float  # of the estimate, in the same units
    output: tuple[int, ...] | None = None  # in a Jacobian, the index of the element of f(x)

    @property
    def gap(self) -> float:
        """The distance between claim and estimate. A claim of NaN is the furthest off."""
        gap = abs(self.claimed - self.estimate)
        return math.inf if math.isnan(gap) else gap


def worst_first(mismatches: Iterable[Mismatch]) -> tuple[Mismatch, ...]:
    return tuple(sorted(mismatches, key=lambda mismatch: mismatch.gap, reverse=True))


@dataclass(frozen=True, kw_only=True)
class Doubt:
    """Elements that could be neither confirmed nor refuted."""

    path: Path
    index: tuple[int, ...] | None  # None when it concerns many elements
    reason: Reason
    count: int = 1  # zero when it concerns outputs of f, and no element in particular
    tied: bool = False  # the element is zero, or equals another


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A pattern that a probe has confirmed."""

    path: Path
    pattern: Pattern
    factor: float | None = None  # claimed / true, for a constant factor
    detail: str = ""  # what was expected, for a wrong shape; or what vjp raised


def describe_error(error: Exception) -> str:
    """An error in one line, for `Finding.detail`."""
    return f"{type(error).__name__}: {error}".splitlines()[0].rstrip(".")
