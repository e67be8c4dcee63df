"""One-call checks of PyTorch and JAX functions. Neither library is imported until it is used."""

import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from gradcheck import nest
from gradcheck.checks import check_vjp
from gradcheck.report import Report


def check_torch(f: Any, *inputs: Any) -> Report:
    """Check the backward pass of `f(*inputs)`, where f may be an `autograd.Function` class.

    Inputs are tensors or nests of them, given one by one or in a tuple. Those that require grad
    are checked or, if none does, all that hold floats. Anything else is passed along unchanged.
    """
    import torch

    call = f.apply if isinstance(f, type(torch.autograd.Function)) else f
    inputs = _unpacked(call, inputs)
    given = dict(nest.leaves(inputs))
    with torch.enable_grad():  # or a converted tensor would no longer require grad
        tensors = _tensors(given)
    checked = {path: t for path, t in tensors.items() if t.requires_grad} or {
        path: t for path, t in tensors.items() if t.is_floating_point() or t.is_complex()
    }

    def run(x: Any) -> tuple[list[Any], list[Any]]:
        variables = {
            path: torch.tensor(array, device=tensor.device, requires_grad=True)
            for (path, tensor), array in zip(checked.items(), _values(x), strict=True)
        }
        # Clones, because f may work in place.
        clones = {path: tensor.clone() for path, tensor in (tensors | variables).items()}
        outputs = _values(call(*nest.rebuild(inputs, (given | clones).values())))
        return list(variables.values()), [torch.as_tensor(y) * 1 for y in outputs if y is not None]

    def forward(x: Any) -> list[nest.Array]:
        outputs = run(x)[1]
        if any(y.dtype == torch.bfloat16 for y in outputs):
            raise TypeError("f returns bfloat16, which is too coarse to check; compute in float32")
        return [y.numpy(force=True) for y in outputs]

    def backward(x: Any, upstream: list[nest.Array]) -> Any:
        variables, outputs = run(x)
        pairs = zip(outputs, upstream, strict=True)
        loss = sum((y * torch.tensor(weights, device=y.device)).sum() for y, weights in pairs)
        if not loss.requires_grad:  # type: ignore[union-attr]
            return nest.rebuild(x, map(np.zeros_like, _values(x)))
        with _as_wrong_shape("returned an (invalid gradient|incorrect number of gradients)"):
            grads = torch.autograd.grad(loss, variables, materialize_grads=True)
        return nest.rebuild(x, (grad.to_dense().numpy(force=True) for grad in grads))

    with torch.random.fork_rng(), torch.enable_grad():
        arrays = {path: tensor.numpy(force=True) for path, tensor in checked.items()}
        return check_vjp(forward, backward, _as_x(arrays, inputs))


def check_jax(f: Callable[..., Any], *inputs: Any) -> Report:
    """Check the reverse-mode derivative of `f(*inputs)`, such as a `jax.custom_vjp`.

    Inputs are pytrees, given one by one or in a tuple. Their floats are checked, in the precision
    that JAX is set to use. Anything else is passed along unchanged.
    """
    import jax

    inputs = _unpacked(f, inputs)
    flat, tree = jax.tree_util.tree_flatten_with_path(inputs)
    given = {tuple(map(_plain_key, path)): leaf for path, leaf in flat}
    checked = {
        path: np.asarray(jax.numpy.asarray(leaf, "float32" if _is_bfloat16(leaf) else None))
        for path, leaf in given.items()
        if jax.numpy.issubdtype(getattr(leaf, "dtype", type(leaf)), np.inexact)
    }

    def run(variables: list[Any]) -> list[Any]:
        moved = dict(zip(checked, map(jax.numpy.asarray, variables), strict=True))
        outputs = jax.tree_util.tree_leaves(f(*tree.unflatten((given | moved).values())))
        return [jax.numpy.asarray(y) * 1.0 for y in outputs]

    def backward(x: Any, upstream: list[nest.Array]) -> Any:
        _, pullback = jax.vjp(run, _values(x))
        with _as_wrong_shape("Custom VJP"):
            return nest.rebuild(x, pullback(upstream)[0])

    return check_vjp(lambda x: run(_values(x)), backward, _as_x(checked, inputs))


def _unpacked(f: Callable[..., Any], inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """A lone tuple holds the arguments, as in both libraries' checkers, if f takes that many."""
    if len(inputs) != 1 or type(inputs[0]) is not tuple:
        return inputs
    try:
        inspect.signature(f).bind(*inputs[0])
    except TypeError:
        return inputs
    except ValueError:
        pass  # a built-in, with no signature to go by
    return inputs[0]


def _tensors(given: dict[nest.Path, Any]) -> dict[nest.Path, Any]:
    """The tensors among the inputs or, if there are none, the NumPy arrays as tensors."""
    import torch

    tensors = {path: leaf for path, leaf in given.items() if torch.is_tensor(leaf)} or {
        path: torch.from_numpy(leaf.copy())
        for path, leaf in given.items()
        if isinstance(leaf, np.ndarray)
    }
    return {path: t.float() if _is_bfloat16(t) else t for path, t in tensors.items()}


def _is_bfloat16(leaf: Any) -> bool:
    """Its two digits are too few for finite differences, so we check in float32 instead."""
    return str(getattr(leaf, "dtype", "")).endswith("bfloat16")


def _as_x(arrays: dict[nest.Path, nest.Array], inputs: tuple[Any, ...]) -> Any:
    """The checked arrays in nested dicts, so that a report names each by its place in `inputs`."""
    if not arrays:
        raise ValueError("none of the inputs is an array of floats, so there is nothing to check")
    x: dict[Any, Any] = {}
    for (*parents, last), array in arrays.items():
        node = x
        for key in parents:
            node = node.setdefault(key, {})
        node[last] = array
    return x[0] if len(inputs) == 1 else x


def _values(nested: Any) -> list[Any]:
    return [leaf for _, leaf in nest.leaves(nested)]


def _plain_key(entry: Any) -> Any:
    return next(getattr(entry, name) for name in ("key", "idx", "name") if hasattr(entry, name))


@contextmanager
def _as_wrong_shape(complaint: str) -> Iterator[None]:
    """Both libraries refuse a gradient of the wrong shape before we can see it."""
    try:
        yield
    except (RuntimeError, TypeError, ValueError) as error:
        if not re.search(complaint, str(error)):
            raise
        raise nest.StructureError((), str(error).splitlines()[0].rstrip(".")) from error
