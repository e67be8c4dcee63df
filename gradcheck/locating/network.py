"""The learner's network: which of its arrays are parameters, and what it claims for each."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gradcheck.locating import names
from gradcheck.locating.probes import Probe, probe
from gradcheck.locating.state import Leaf, Place, Snapshot, leaves
from gradcheck.nest import Array

Path = tuple[Hashable, ...]


@dataclass(eq=False)
class Parameter:
    """A number or an array that the loss may depend on."""

    leaf: Leaf
    paths: list[Path]  # one array can have several names
    holders: list[Place]
    start: Array

    @property
    def name(self) -> str:
        name = self.leaf.name or "parameters"
        return f"parameters{name}" if name.startswith("[") else name

    @property
    def needs_gradient(self) -> bool:
        """An object also holds data and settings, so there only the name can tell."""
        is_array = isinstance(self.leaf.value, np.ndarray)
        return not self.leaf.in_object or (is_array and names.is_weight(self.leaf.path))

    def write(self, values: Array) -> None:
        if isinstance(self.leaf.value, np.ndarray):
            self.leaf.value[...] = values
        else:
            self.holders[0].set(float(values))

    def read(self) -> Array:
        """Its present values, whether they were changed in place or assigned anew."""
        for holder in self.holders:
            now = holder.get()
            if now is not self.leaf.value and isinstance(now, np.ndarray | np.number | float):
                return np.array(now)
        return np.array(self.leaf.value)


class Network:
    """Runs the learner's two functions, each time from the state in which they were given."""

    def __init__(
        self, loss: Callable[[], Any], gradients: Callable[[], Any], root: Any, state: Snapshot
    ) -> None:
        self.call_loss, self.call_gradients, self.root, self.state = loss, gradients, root, state
        self.start_loss = self.loss()
        self.is_random = self.loss() == self.start_loss != _number(loss())
        self.loss()
        state.restore_generators()
        self._keeps_state = _number(loss()) != self.start_loss
        self.probes = self._probe(_candidates(root, state))
        self.stepped = False
        self._sources: dict[Parameter, Path] = {}
        self._is_stored = False
        self.parameters = self._match()

    def loss(self, values: Mapping[Parameter, Array] | None = None) -> float:
        self.state.restore()
        for parameter, array in (values or {}).items():
            parameter.write(array)
        return _number(self.call_loss())

    def prepare(self) -> float:
        """Fill the caches that gradients() may read, and let it draw the same dropout masks."""
        loss = self.loss()
        if self._keeps_state:
            self.state.restore()
        self.state.restore_generators()
        return loss

    def claims(self, returned: Any) -> dict[Parameter, Array]:
        """Each parameter's gradient, or its step downhill, just after gradients() has run."""
        if self.stepped:
            now = {each: _fitted(each.read(), each.start) for each in self.parameters}
            return {p: p.start - x if x.shape == p.start.shape else x for p, x in now.items()}
        found = _arrays(self.root if self._is_stored else returned)
        return {
            each: _fitted(found.get(self._sources.get(each), np.zeros_like(each.start)), each.start)
            for each in self.parameters
        }

    def _probe(self, candidates: list[Parameter]) -> dict[Parameter, Probe]:
        """Measure the loss's slopes. A cache is left out: the loss replaces it unread."""
        probes = {}
        for each in candidates:
            self.loss()
            kept = [place for place in each.holders if place.get() is each.leaf.value]
            if each.leaf.in_object and each.holders[0] not in kept:
                continue
            each.holders = kept or each.holders
            try:
                slopes = probe(partial(self._loss_at, each), each.start, self.start_loss)
            except (TypeError, ValueError, IndexError, AssertionError):
                if each.needs_gradient:
                    raise
                continue  # a setting, such as a count or a probability, that cannot be nudged
            # `weights` that the loss ignores were forgotten, but `weights_error` is a cache.
            is_plain_weight = each.needs_gradient and len(names.words(each.leaf.path[-1:])) == 1
            if slopes.has_effect or is_plain_weight or not each.leaf.in_object:
                probes[each] = slopes
        if not any(each.has_effect for each in probes.values()):
            raise ValueError(
                "loss() does not change when the arrays in `parameters` change. Pass the "
                "network's own arrays, not copies. You can also pass the object that holds them."
            )
        return probes

    def _loss_at(self, parameter: Parameter, values: Array) -> float:
        return self.loss({parameter: values})

    def _match(self) -> list[Parameter]:
        self.prepare()
        returned = self.call_gradients()
        moved = [p for p in self.probes if not np.array_equal(p.read(), p.start, equal_nan=True)]
        found = _arrays(returned)
        if not moved and returned is None:
            stored = _arrays(self.root).items()
            found = {path: x for path, x in stored if path and names.without_gradient(path) != path}
            self._is_stored = True
        self._sources = _by_name(found, list(self.probes))
        if not self._is_stored:
            self._sources |= _in_order(found, self.probes, self._sources)
        is_whole = all(
            p in self._sources and np.size(found[self._sources[p]]) == p.start.size for p in moved
        )
        self.stepped = not is_whole or (bool(moved) and np.isscalar(returned))
        claimed = moved if self.stepped else list(self._sources)
        if not claimed:
            raise ValueError(
                "gradients() returned no gradient, and it changed no parameter. "
                "It must return the gradients, or update the arrays in `parameters` once."
            )
        return [each for each in self.probes if each in claimed or each.needs_gradient]


def _number(loss: Any) -> float:
    array = np.asarray(loss)
    if array.size != 1 or array.dtype.kind not in "fiu":
        found = f"an array of shape {array.shape}" if array.ndim else type(loss).__name__
        raise TypeError(f"loss() must return one number. It returned {found}.")
    return float(array.item())


def _candidates(root: Any, state: Snapshot) -> list[Parameter]:
    found: dict[object, Parameter] = {}
    for leaf in leaves(root):
        value, holders = leaf.value, [leaf.place] if leaf.place else []
        start = np.array(value)
        if isinstance(value, np.ndarray):
            can_nudge = value.dtype.kind == "f" and value.flags.writeable
            holders += state.holders(value)
        else:
            # `self.b = 0` is a parameter, but `self.layers = 3` is not.
            is_real = start.dtype.kind == "f" or not leaf.in_object or names.is_weight(leaf.path)
            can_nudge = is_real and bool(holders) and not isinstance(holders[0].owner, tuple)
            start = start.astype(float)
        if can_nudge and start.size:
            key = id(value) if isinstance(value, np.ndarray) else leaf
            found.setdefault(key, Parameter(leaf, [], holders, start)).paths.append(leaf.path)
        elif start.size and not leaf.in_object:
            raise TypeError(
                f"{Parameter(leaf, [], [], start).name} cannot be changed by a small amount. "
                "Make it an array of floats, with np.array(..., dtype=float)."
            )
    return list(found.values())


def _arrays(nest: Any) -> dict[Path | None, Array]:
    found = {leaf.path: np.array(leaf.value) for leaf in leaves(nest)}
    return {path: x * 1 for path, x in found.items() if x.dtype.kind in "fiub"}


def _fitted(claim: Array, parameter: Array) -> Array:
    """Axes of length 1 do not count: a bias of shape (1, 3) may have a gradient of shape (3,)."""
    return claim.reshape(parameter.shape) if _fits(claim, parameter) else claim


def _fits(claim: Array, parameter: Array) -> bool:
    return claim.squeeze().shape == parameter.squeeze().shape


def _by_name(found: Mapping[Any, Array], parameters: list[Parameter]) -> dict[Parameter, Path]:
    sources: dict[Parameter, Path] = {}
    known = {each: [names.words(path) for path in each.paths] for each in parameters}
    for spell in (tuple, names.without_gradient):
        for path in [path for path in found if path not in sources.values()]:
            name = names.words(spell(path))
            free = [each for each in parameters if each not in sources]
            alike = [p for p in free if any(names.same_ending(name, x) for x in known[p])]
            alike = [each for each in alike if name in known[each]] or alike
            if len(alike) == 1:
                sources[alike[0]] = path
    return sources


def _in_order(
    found: Mapping[Any, Array], probes: dict[Parameter, Probe], named: dict[Parameter, Path]
) -> dict[Parameter, Path]:
    """Pair what has no name, by the best evidence first. Ties go by order."""

    def is_right(each: Parameter, path: Path) -> bool:
        # The order of an object's attributes is no promise about the order of its gradients.
        return each.leaf.in_object and fits(each, path) and probes[each].agrees(found[path], 1)

    def fits(each: Parameter, path: Path) -> bool:
        return _fits(found[path], each.start)

    def is_plain(each: Parameter, path: Path) -> bool:
        """A leftover name, such as dX or dA1, is the gradient of something else."""
        return not named or not any(isinstance(key, str) for key in path)

    tests: list[Callable[[Parameter, Path], bool]] = [
        is_right,
        lambda p, path: path == p.leaf.path and fits(p, path),
        lambda p, path: p.needs_gradient and fits(p, path),
        lambda p, path: is_plain(p, path) and p.start.ndim > 0 and fits(p, path),
        lambda p, path: is_plain(p, path) and p.needs_gradient,
    ]
    sources = dict(named)
    for test in tests:
        for each in (each for each in probes if each not in sources):
            free = (path for path in found if path not in sources.values())
            if (path := next((path for path in free if test(each, path)), None)) is not None:
                sources[each] = path
    return sources
