"""How close is close enough. Every tolerance on a claimed gradient is set here."""

import numpy as np

from gradcheck.ladder import Slope
from gradcheck.line import sizes
from gradcheck.nest import Array
from gradcheck.objective import Leaf, Objective, epsilon_of, norm

LARGE = 500  # elements in one array


class Standard:
    """The tolerances for one leaf. Each method gives one figure per element at `where`."""

    def __init__(self, leaf: Leaf, claim: Array, overall: "Overall") -> None:
        self.leaf, self.overall = leaf, overall
        self.large = claim.size > LARGE
        self._epsilon = epsilon_of(claim)
        self.claim = finite_part(claim)
        self._largest = float(np.abs(self.claim).max())
        if self.large:
            size = sizes(leaf.values)
            effects = np.abs(self.claim * size)
            self._usual_size = float(np.median(size))
            self._usual_effect = float(np.median(effects[effects > 0])) if effects.any() else 0.0

    def slack(self, where: Array) -> Array:
        """The rounding error that a right gradient may have. So small a difference is no bug."""
        own = max(1e-6, 16 * self._epsilon) * np.abs(self.claim[where])
        cancelled = 1e-13 * self.overall.sensitivity / np.maximum(sizes(self.leaf.values[where]), 1)
        if self._epsilon > 1e-10:
            cancelled += 16 * self._epsilon * self._largest
        return np.asarray(own + cancelled)

    def goal(self, where: Array) -> Array:
        """An error bar so small that there is no point in working for a better one."""
        claim, size = np.abs(self.claim[where]), sizes(self.leaf.values[where])
        floor = np.minimum(
            1e-11 * self.overall.magnitude / np.maximum(size, 1), 1e-6 * (self.overall.largest or 1)
        )
        if self.large:
            usual = self._usual_effect / np.maximum(size, self._usual_size)
            return np.asarray(np.maximum(1e-4 * np.maximum(claim, usual), floor))
        return np.asarray(np.maximum(1e-5 * claim, floor))

    def limit(self, where: Array, slope: Slope) -> Array:
        """The widest error bar that still counts as a pass, when we can do no better."""
        claim, overall = np.abs(self.claim[where]), self.overall.largest
        # A leaf whose gradient is zero, give or take rounding, has no scale of its own.
        scale = self._largest if self._largest > 1e-5 * overall else overall
        if overall < slope.error / sizes(self.leaf.values[where]).max() / 10 or not overall:
            if slope.flat and overall:
                return np.zeros_like(claim)  # f is rounded flat, which confirms nothing
            scale = overall = 1e-2
        if self.large:
            return np.full_like(claim, 1e-2 * scale)
        if slope.noise > 1e-9 * self.overall.magnitude:  # f works in low precision
            return np.full_like(claim, 1e-3 * scale)
        return np.where(claim > 1e-3 * overall, 4e-4 * claim, 1e-4 * overall)


class Overall:
    """The sizes of f and of its whole claimed gradient."""

    def __init__(self, objective: Objective, claims: list[Array]) -> None:
        pairs = zip(objective.leaves, claims, strict=True)
        effects = [norm(finite_part(claim) * leaf.values) for leaf, claim in pairs]
        self.largest = max(float(np.abs(finite_part(claim)).max(initial=0)) for claim in claims)
        self.sensitivity = norm(np.array(effects))
        # f(x) may be small only because its terms cancel; its sensitivity to x shows their size.
        self.magnitude = objective.size + self.sensitivity


def finite_part(claim: Array) -> Array:
    finite = np.isfinite(claim)
    return (claim if finite.all() else np.where(finite, claim, 0)).astype(float, copy=False)
