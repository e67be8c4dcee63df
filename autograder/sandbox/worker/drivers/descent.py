"""Let a student's optimiser walk down the bowl |w - target|^2 / 2, whose gradient is w - target."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..host import Host
from .calls import Malformed, snapshot, unpack
from .engine import Names, read
from .stand_ins import Call, functions_put_right


def arrays(
    host: Host,
    call: Call,
    inputs: dict[str, Any],
    target: Any,
    steps: int,
    put_right: Sequence[Sequence[Call]] = (),
) -> dict[str, Any]:
    """The weights after each step. A result that is named like a parameter is fed back in."""
    function, parameters, names = call
    weights, gradient = parameters[:2]
    state = dict(inputs)
    path: list[Any] = []
    with functions_put_right(host, put_right):
        for _ in range(steps):
            before = snapshot(state[weights])
            state[gradient] = before - target
            returned = host.find(function)(*(state[name] for name in parameters))
            try:
                # With no result in the signature, an update in place will do, and so will a copy.
                state |= unpack(returned, names or ([] if returned is None else [weights]))
            except Malformed as problem:
                return {"path": path, "malformed": str(problem)}
            path.append(snapshot(state[weights]))
            if state[weights] is None or np.shape(state[weights]) != np.shape(before):
                break
    return {"path": path}


def nodes(
    host: Host, function: str, names: Names, inputs: dict[str, Any], target: Any, steps: int
) -> dict[str, Any]:
    """The same for an engine's `sgd_step(params, lr)`. It needs none of the engine's ops."""
    start, rate = inputs.values()
    params = [_parameter(host, names, float(value)) for value in start]
    path: list[Any] = []
    for _ in range(steps):
        for param, bottom in zip(params, target.tolist(), strict=True):
            setattr(param, names["grad"], getattr(param, names["data"]) - bottom)
        host.find(function)(list(params), rate)
        weights = read(params, names["data"])
        if words := [w for w in weights if isinstance(w, str)]:
            return {"path": path, "malformed": f"{words[0]} in .{names['data']}"}
        path.append(np.array(weights))
    return {"path": path}


def _parameter(host: Host, names: Names, value: float) -> Any:
    try:
        node = host.find(names["Value"])(value)
        getattr(node, names["data"])
    except Exception:  # a broken class costs its own problems, not this one
        return SimpleNamespace(**{names["data"]: value})
    return node
