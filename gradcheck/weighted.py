"""An f with many outputs, made scalar by weighing them with a random upstream gradient."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gradcheck import constants as c
from gradcheck import nest
from gradcheck.findings import Reason
from gradcheck.line import evened_sizes, usual_step
from gradcheck.nest import Array
from gradcheck.objective import Objective, epsilon_of, norm, random_weights

CACHE_ADVICE = (
    "If f returns (out, cache), check `lambda x: f(x)[0]` in its place. "
    "Inside vjp, get the cache from f(x)[1]."
)


class WeightedObjective(Objective):
    """sum(upstream * f(x)), whose gradient is what a VJP computes.

    All outputs are kept in one flat real array. Those without a slope get a weight of zero:
    integers, masks such as -inf, and the ones in `unchecked`.
    """

    allows_empty_arrays = True  # a backward pass must cope with an empty batch

    def __init__(
        self, f: Callable[[Any], Any], x: Any, rng: np.random.Generator, limit: int | None
    ) -> None:
        self._rng = rng
        super().__init__(f, x, limit)

    def upstream(self, weights: Array) -> Any:
        """Flat weights as a fresh upstream gradient, in the structure of f(x)."""
        values = []
        pieces = zip(self._arrays, np.split(weights, self._starts), strict=False)
        for (_, original), (y, flat) in zip(nest.leaves(self.output), pieces, strict=True):
            numbers = flat[: y.size] + 1j * flat[y.size :] if y.dtype.kind == "c" else flat
            values.append(nest.like(original, numbers.astype(y.dtype).reshape(y.shape)))
        return nest.rebuild(self.output, values)

    def is_intact(self, upstream: Any) -> bool:
        """Whether an upstream gradient still holds the weights that it was made from."""
        return np.array_equal(_flat(upstream), self.weights)

    def weigh(self, weights: Array) -> None:
        """Use these weights from now on, rounded as the upstream gradient will be."""
        self.weights = _flat(self.upstream(weights))
        self._used = np.flatnonzero((self.weights != 0) & ~self.masks)
        self.size = norm(self.weights[self._used] * self._flat_base[self._used])

    def stop_scaling_up(self) -> None:
        """From now on, give small outputs no more weight than the others."""
        self.gain = 1.0
        self.weigh(self._modest_weights)

    def weights_for_constant_masks(self) -> Array:
        """Random weights for the masked outputs that do not depend on x, and zero elsewhere.

        where(keep, x, -inf) and x + mask give the same numbers, but only the first must stop the
        upstream gradient. NaN tells them apart: it spreads through the sum, and not through where.
        """
        outputs = self._flat_like_base(self.call(self.point.all_nan()))
        # If an output that moves with x is still an ordinary number, f hides NaN, as fmax does.
        ordinary = np.isfinite(outputs) & ~np.isin(outputs, self._flat_base[self.masks])
        hides_nan = (ordinary & self._moving).any()
        constant = self.masks & (outputs == self._flat_base) & ~hides_nan
        return np.where(constant, c.UPSTREAM_SIZE * random_weights(self._rng, outputs.size), 0)

    def rises(self, argument: Any) -> Array:
        return np.asarray(self.weights[self._used] * self._used_rises(self.call(argument)))

    def _set_base(self, output: Any) -> None:
        self.output, self._arrays = output, _read_outputs(output)
        self.epsilon = max(map(epsilon_of, self._arrays), default=c.FLOAT64_EPSILON)
        self._flat_base = base = _flat(self._arrays)
        lengths = [y.size * len(nest.parts(y)) for y in self._arrays]
        self._starts = np.cumsum(lengths)[:-1]  # of each array after the first
        # Integers have no slope. If f returns nothing else, they are checked as constants.
        integers = np.repeat([_is_integer(y) for _, y in nest.leaves(output)], lengths).astype(bool)
        wanted = ~integers | integers.all()
        slopes, noise = np.zeros((2, base.size))
        masks = np.isinf(base)
        if base.size > 1 and self.can_afford(c.SCALE_BUDGET):
            slopes, noise = self._slopes_and_noise()
            # A fill such as finfo.min or -1e30 swallows whatever is added to it, as -inf does.
            masks |= (base * self.epsilon < -1) & (slopes == 0) & (noise == 0)
        if np.isnan(base).any():
            self.unchecked = Reason.NAN_OUTPUT
        elif masks.any() and (masks[wanted].all() or self._has_overflowed()):
            self.unchecked = Reason.OVERFLOW
        else:
            self.masked_outputs = int(masks.sum())
        self.masks, self._moving = masks & (self.unchecked is None), slopes > 0
        wanted &= ~masks & ~np.isnan(base)
        weights = c.UPSTREAM_SIZE * random_weights(self._rng, base.size) * wanted
        self._modest_weights = weights
        if slopes[wanted].any():
            gains = self._gains(slopes * wanted, noise, wanted)
            self._modest_weights = weights * np.minimum(gains, 1)
            self.gain = float(gains[wanted].max())
            weights = weights * gains
        self.weigh(weights)

    def _slopes_and_noise(self) -> tuple[Array, Array]:
        """How fast each output moves with x, or zero if that is unclear; and its noise."""

        def rises(moves: list[Array], times: int) -> Array:
            x = [leaf.values + times * move for leaf, move in zip(self.leaves, moves, strict=True)]
            return np.asarray(self._outputs_at(x) - self._flat_base)

        slopes, noise = np.zeros((2, self._flat_base.size))
        step = usual_step(self.coarsest_epsilon)
        units = [evened_sizes(leaf.values) for leaf in self.leaves]
        for _ in range(c.SCALE_DIRECTIONS):
            moves = [step * unit * random_weights(self._rng, unit.size) for unit in units]
            far_left, left, right, far_right = (rises(moves, times) for times in (-2, -1, 1, 2))
            near, far = (right - left) / 2, (far_right - far_left) / 4
            steady = np.abs(near - far) < np.abs(near) / c.CLEAR_MARGIN
            slopes = np.maximum(slopes, np.where(steady, np.abs(near) / step, 0))
            # A fourth difference, in which all that is smooth cancels.
            noise = np.fmax(noise, np.abs((far_left + far_right) / 4 - left - right))
        return slopes, noise

    def _gains(self, slopes: Array, noise: Array, wanted: Array) -> Array:
        """Factors that bring all outputs to about one scale, so that none hides behind another."""
        ordinary = slopes.max() / c.SAME_SCALE
        scales = []
        for in_array in np.split(slopes, self._starts):
            steepest = in_array.max(initial=0) or 1.0
            # Far below the rest of its array, an output may be the small difference of large terms.
            least = self.epsilon**c.HALF_THE_DIGITS * min(steepest, 1)
            scales.append(np.where(in_array > 0, np.maximum(in_array, least), steepest))
        # Never raise an output so far that its rounding hides the others.
        rounding = np.maximum(np.abs(self._flat_base), noise / self.epsilon) / c.SAME_SCALE
        scale = np.where(wanted, np.fmax(np.concatenate(scales), rounding), ordinary)
        scale = np.minimum(scale, ordinary)
        common = np.clip(1, scale.min(), ordinary)  # as near to 1 as the outputs' own scales go
        most = min(float(np.finfo(y.dtype).max) for y in self._arrays) ** c.WEIGHT_RANGE
        return np.asarray(np.clip(common / scale, 1 / most, most))

    def _has_overflowed(self) -> bool:
        """Whether an infinite output is finite at a much smaller x. A mask stays infinite."""
        infinite = np.isinf(self._flat_base)
        if not infinite.any():
            return False
        smaller = [np.clip(leaf.values, -1, 1) * self.epsilon for leaf in self.leaves]
        # A pole, as of log at 0, is finite beside x.
        beside = [leaf.values + self.epsilon * (leaf.values == 0) for leaf in self.leaves]
        return any(
            not self.can_afford(2) or np.isfinite(self._outputs_at(x)[infinite]).any()
            for x in (smaller, beside)
        )

    def _outputs_at(self, values: list[Array]) -> Array:
        return self._flat_like_base(self.call(self.point.at(values)))

    def _flat_like_base(self, output: Any) -> Array:
        """All NaN if f gave no answer, or one of another shape or kind than f(x)."""
        values = np.empty(0) if output is None else _flat(output)
        same = values.shape == self._flat_base.shape
        return values if same else np.full_like(self._flat_base, np.nan)

    def _used_rises(self, output: Any) -> Array:
        return np.asarray((self._flat_like_base(output) - self._flat_base)[self._used])

    def _above_base(self, output: Any) -> float:
        # Subtract before summing, so that outputs which did not move add no rounding error.
        return float(self.weights[self._used] @ self._used_rises(output))


def _read_outputs(output: Any) -> list[Array]:
    try:
        return [
            nest.float_array(y * 1 if _is_integer(y) else y, nest.name("f(x)", path)).copy()
            for path, y in nest.leaves(output)
        ]
    except TypeError as error:
        if isinstance(output, tuple):
            raise TypeError(f"{error} {CACHE_ADVICE}") from None
        raise


def _is_integer(y: Any) -> bool:
    """Python's own ints do not count: max(0, x) returns one."""
    return isinstance(y, bool) or (hasattr(y, "dtype") and np.asarray(y).dtype.kind in "biu")


def _flat(output: Any) -> Array:
    parts = [part.ravel() for _, y in nest.leaves(output) for _, part in nest.parts(np.asarray(y))]
    return np.concatenate([np.empty(0), *parts])  # the empty array makes them all doubles
