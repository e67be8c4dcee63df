"""How close is close enough. The tolerances on a claimed gradient are set here."""

import numpy as np

from gradcheck.ladder import Slope
from gradcheck.line import sizes
from gradcheck.nest import Array
from gradcheck.objective import Leaf, Objective, epsilon_of, norm

LARGE = 500  # elements in one array


class Overall:
    """The sizes of x, of f and of the whole claimed gradient."""

    def __init__(self, objective: Objective, claims: list[Array]) -> None:
        values = [leaf.values for leaf in objective.leaves]
        claims = [_finite_part(claim) for claim in claims]
        self.epsilon = objective.epsilon
        self.largest_x = max(map(_largest, values))
        self.largest_claim = max(map(_largest, claims))
        # About how much f would change if x doubled.
        self.sensitivity = norm(
            np.array([norm(g * x) for g, x in zip(claims, values, strict=True)])
        )
        # f(x) may be small only because its terms cancel; the sensitivity shows their size.
        self.magnitude = objective.size + self.sensitivity


class Standard:
    """The tolerances for one leaf. Each method gives one figure per element at `where`."""

    def __init__(self, leaf: Leaf, claim: Array, overall: Overall) -> None:
        self.leaf, self.claim, self.overall = leaf, _finite_part(claim), overall
        self.large = claim.size > LARGE
        self._claim_epsilon = epsilon_of(claim)
        self._single = _is_single(max(epsilon_of(leaf.values), overall.epsilon))
        self._largest = _largest(self.claim)
        if self.large:
            size = sizes(leaf.values)
            effects = np.abs(self.claim * size)
            self._usual_size = float(np.median(size))
            self._usual_effect = float(np.median(effects[effects > 0])) if effects.any() else 0.0

    def slack(self, where: Array) -> Array:
        """The rounding error that a right gradient may have. So small a difference is no bug."""
        least_size = min(self.overall.largest_x, 1) or 1
        slack = self._slope_for(1e-13 * self.overall.sensitivity, where, least_size)
        slack += 1e-6 * np.abs(self.claim[where])
        if self._claim_epsilon > np.finfo(float).eps:
            slack += 16 * self._claim_epsilon * self._largest
        return slack

    def goal(self, where: Array) -> Array:
        """An error bar so small that there is no point in working for a better one."""
        # No bar is small beside a claim of zero. Ask for one near the best that rounding allows.
        goal = self._slope_for(1e-11 * self.overall.magnitude, where, least_size=1)
        np.minimum(goal, 1e-6 * (self.overall.largest_claim or 1), out=goal)
        if self.large:
            usual = self._slope_for(1e-4 * self._usual_effect, where, self._usual_size)
            np.maximum(goal, usual, out=goal)
        elif self._single:
            np.maximum(goal, 3e-4 * self._largest, out=goal)
        share = 1e-4 if self.large else 1e-5
        return np.asarray(np.maximum(goal, share * np.abs(self.claim[where])))

    def limit(self, where: Array, slope: Slope) -> Array:
        """The widest error bar that still counts as a pass, when we can do no better."""
        claim, largest = np.abs(self.claim[where]), self.overall.largest_claim
        # A leaf whose gradient is zero but for rounding has no scale of its own.
        scale = self._largest if self._largest > 1e-5 * largest else largest
        if largest <= slope.error / sizes(self.leaf.values[where]).max() / 10:
            if slope.flat and largest:
                return np.zeros_like(claim)  # f is rounded flat, which confirms nothing
            scale = largest = 1e-2  # the whole gradient is zero, so only an absolute bar will do
        if self.large or self._single:
            return np.full_like(claim, 1e-2 * scale)
        if slope.on_stair and _is_single(slope.noise / (self.overall.magnitude or 1)):
            return np.full_like(claim, 8e-4 * scale)  # float32 inside f, or heavy cancellation
        return np.where(claim > 1e-3 * largest, 4e-4 * claim, 1e-4 * largest)

    def _slope_for(self, change: float, where: Array, least_size: float) -> Array:
        """The slope at which each element, moving by its own size, changes f by this much."""
        size = np.abs(self.leaf.values[where], dtype=float)
        return np.asarray(change / np.maximum(size, least_size))


def _is_single(relative_noise: float) -> bool:
    return 1e-9 < relative_noise < 1e-5


def _largest(values: Array) -> float:
    return float(np.abs(values).max(initial=0))


def _finite_part(claim: Array) -> Array:
    finite = np.isfinite(claim)
    return (claim if finite.all() else np.where(finite, claim, 0)).astype(float, copy=False)
