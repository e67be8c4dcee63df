"""Notices when JAX does the differentiating.

However it is spelt, that ends in a trace being handed an op. A `custom_vjp` takes another way.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import jax
from jax._src.interpreters.ad import JVPTrace, LinearizeTrace


def install(notice: Callable[[], None]) -> None:
    def on_op(trace: Any, primitive: Any, *args: Any) -> None:
        operands = (x for arg in args if isinstance(arg, list | tuple) for x in arg)
        is_traced = any(getattr(x, "_trace", None) is trace for x in operands)
        if is_traced and not _is_custom_vjp(primitive, args[-1]):
            notice()

    for trace in (JVPTrace, LinearizeTrace):
        _before(trace, "process_primitive", on_op)
        _before(trace, "process_custom_jvp_call", on_op)
    _before(jax, "linear_transpose", lambda *_: notice())


def _is_custom_vjp(primitive: Any, parameters: Any) -> bool:
    """Or a jitted function that holds nothing else."""
    if primitive.name == "jit":
        return all(_is_custom_vjp(each.primitive, each.params) for each in parameters["jaxpr"].eqns)
    return bool(primitive.name == "custom_vjp_call")


def _before(owner: Any, name: str, hook: Callable[..., None]) -> None:
    function = getattr(owner, name)

    @wraps(function)
    def hooked(*args: Any, **kwargs: Any) -> Any:
        hook(*args)
        return function(*args, **kwargs)

    setattr(owner, name, hooked)
