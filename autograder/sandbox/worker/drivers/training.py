"""Let a student's loop train a linear model, and write down every batch that it draws."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..host import Host
from .calls import Malformed, snapshot, unpack
from .stand_ins import Call, functions_put_right


def run(
    host: Host,
    call: Call,
    inputs: dict[str, Any],
    in_rows: bool,
    averaged: bool,
    put_right: Sequence[Sequence[Call]] = (),
) -> dict[str, Any]:
    """`inputs` and the record hold samples in columns, whichever layout the student sees."""
    function, parameters, names = call
    drawn = []

    def columns(samples: Any) -> Any:
        samples = np.array(samples, dtype=float)
        return samples[:, None] if samples.ndim == 1 else samples.T if in_rows else samples

    def gradient(params: Any, x_batch: Any, y_batch: Any) -> tuple[float, list[Any]]:
        (w, b), x, y = params, columns(x_batch), columns(y_batch)
        drawn.append(snapshot([[w, b], x, y]))
        error = w @ x + b - y
        share = 1 / max(x.shape[1], 1) if averaged else 1
        grads = [share * error @ x.T, share * error.sum(axis=1, keepdims=True)]
        return share * float((error**2).sum()) / 2, grads

    given = inputs | {"gradient": gradient}
    if in_rows:
        given |= {"X": inputs["X"].T.copy(), "Y": inputs["Y"].T.copy()}
    with functions_put_right(host, put_right):
        returned = host.find(function)(*(given[name] for name in parameters))
    try:
        results = {"params": inputs["params"]} | unpack(returned, names)
    except Malformed as problem:
        return {"drawn": drawn, "malformed": str(problem)}
    return {"drawn": drawn, "values": snapshot(results)}
