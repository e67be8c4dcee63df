"""A JAX function as a `Function`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.random import Generator

from gradcheck import nest
from gradcheck.findings import Mode
from gradcheck.frameworks.function import (
    NO_FLOATS,
    NO_OUTPUT,
    Differentiable,
    as_wrong_shape,
    coarsest,
    random_like,
    widen,
)
from gradcheck.nest import Array

Call = Callable[[list[Any]], list[Any]]


class JaxFunction(Differentiable):
    def __init__(self, call: Call, x: dict[nest.Path, Array], *, x64: bool) -> None:
        self._call, self._x64, self._point = call, x64, x
        self.paths, self.x = list(x), _to_numpy(list(x.values()))
        self.precision = _precision(x.values())

    def forward(self, x: list[Array]) -> list[Array]:
        with jax.enable_x64(self._x64):
            outputs = self._call(self._to_jax(x))
        self.output_precision = _precision(outputs)
        return _to_numpy(outputs)

    def backward(self, x: list[Array], upstream: list[Array]) -> list[Array]:
        # JAX's upstream and gradient are the complex conjugates of ours.
        with jax.enable_x64(self._x64), as_wrong_shape("Custom VJP"):
            arguments = self._to_jax(x) + [jnp.asarray(np.conj(u)) for u in upstream]
            return [np.conj(g) for g in _to_numpy(_vjp(self._call, len(x), arguments))]

    def tangents(self, x: list[Array], moved: int, direction: Array) -> list[Array]:
        directions = [direction if i == moved else np.zeros_like(a) for i, a in enumerate(x)]
        with jax.enable_x64(self._x64), as_wrong_shape("Custom JVP"):
            return _to_numpy(_jvp(self._call, len(x), self._to_jax(x) + self._to_jax(directions)))

    def copies(self, precision: str) -> Iterator["JaxFunction"]:
        x = {path: widen(a, precision) for path, a in zip(self.paths, self.x, strict=True)}
        yield JaxFunction(self._call, x, x64=self._x64 or precision == "float64")

    def derivatives(
        self, modes: Sequence[Mode], rng: Generator
    ) -> Iterator[tuple[Mode, "JaxFunction"]]:
        for mode in modes:
            with jax.enable_x64(self._x64):
                arguments = self._to_jax(self.x)
                rule, name, like = _jvp, "tangent", arguments
                if mode is Mode.REVERSE:
                    rule, name, like = _vjp, "upstream", self._call(arguments)
            x = dict(self._point)
            for array, template in zip(_to_numpy(like), like, strict=True):
                number = sum(path[0] == name for path in x)
                x[name, number] = random_like(array, rng).astype(template.dtype)
            yield mode, JaxFunction(partial(rule, self._call, len(self.x)), x, x64=self._x64)

    def _to_jax(self, x: list[Array]) -> list[Any]:
        pairs = zip(x, self._point.values(), strict=True)
        return [jnp.asarray(np.asarray(array, like.dtype)) for array, like in pairs]


def read(
    f: Callable[..., Any],
    inputs: tuple[Any, ...],
    kwargs: dict[str, Any],
    on_call: Callable[[], None],
) -> JaxFunction:
    """f as a function of the floats in its inputs."""
    flat, tree = jax.tree_util.tree_flatten_with_path(inputs)
    given = {tuple(map(_plain_key, path)): leaf for path, leaf in flat}
    x = {path: np.asarray(jnp.asarray(leaf)) for path, leaf in given.items() if _is_float(leaf)}
    if not x:
        raise ValueError(NO_FLOATS)

    def call(arrays: list[Any]) -> list[Any]:
        on_call()
        moved = given | dict(zip(x, arrays, strict=True))
        result = f(*tree.unflatten(moved.values()), **kwargs)
        if result is None:
            raise TypeError(NO_OUTPUT)
        return [jnp.asarray(y) for y in jax.tree_util.tree_leaves(result) if _is_float(y)]

    return JaxFunction(call, x, x64=jax.config.jax_enable_x64)


def _vjp(call: Call, count: int, arguments: list[Any]) -> list[Any]:
    """The gradient, from `count` inputs followed by the upstream gradients."""
    outputs, pullback = jax.vjp(call, arguments[:count])
    upstream = [u.astype(y.dtype) for u, y in zip(arguments[count:], outputs, strict=True)]
    return list(pullback(upstream)[0])


def _jvp(call: Call, count: int, arguments: list[Any]) -> list[Any]:
    """The outputs' tangents, from `count` inputs followed by theirs."""
    return list(jax.jvp(call, [arguments[:count]], [arguments[count:]])[1])


def _to_numpy(arrays: list[Any]) -> list[Array]:
    return [np.asarray(a, np.float32 if a.dtype == jnp.bfloat16 else None) for a in arrays]


def _precision(arrays: Iterable[Any]) -> str:
    return coarsest(str(jnp.finfo(array.dtype).dtype) for array in arrays)


def _is_float(leaf: Any) -> bool:
    return bool(jnp.issubdtype(getattr(leaf, "dtype", type(leaf)), np.inexact))


def _plain_key(entry: Any) -> Any:
    return next(getattr(entry, name) for name in ("key", "idx", "name") if hasattr(entry, name))
