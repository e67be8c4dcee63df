"""Call a student's functions by the signatures of the assignment."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..host import Host
from .stand_ins import Call, functions_put_right


class Malformed(Exception):
    """A function returned something that its signature cannot unpack."""


def run(
    host: Host,
    calls: Sequence[Call],
    inputs: dict[str, Any],
    wanted: Sequence[str],
    put_right: Sequence[Sequence[Call]] = (),
) -> dict[str, Any]:
    """Make the calls in order. Each may use the inputs and the results of those before it."""
    results: dict[str, Any] = {}
    values: dict[str, Any] = {}
    lent: list[tuple[str, str, Any]] = []
    with functions_put_right(host, put_right):
        for function, parameters, names in calls:
            # Fresh copies, so that a forward pass that changes x cannot spoil the backward one.
            given = {p: results[p] if p in results else snapshot(inputs[p]) for p in parameters}
            # An argument that is graded is one that the function is asked to update.
            lent += [(function, p, given[p]) for p in parameters if p not in [*results, *wanted]]
            try:
                results |= unpack(host.find(function)(*given.values()), names)
            except Malformed as problem:
                return {"values": values, "malformed": [function, str(problem)]}
            visible = given | results
            values |= {n: snapshot(visible[n]) for n in wanted if n in visible and n not in values}
    changed = [[function, p] for function, p, value in lent if has_changed(value, inputs[p])]
    return {"values": values, "changed": changed}


def unpack(returned: Any, names: Sequence[str]) -> dict[str, Any]:
    """Name what a function returned, as `a, b = f()` would."""
    if len(names) <= 1:
        return dict.fromkeys(names, returned)
    if returned is None or returned is Ellipsis:
        raise Malformed("None")
    is_vector = isinstance(returned, np.ndarray) and returned.ndim == 1
    parts = list(returned) if is_vector or isinstance(returned, tuple | list | Iterator) else [0]
    if len(parts) != len(names):
        count = "1 value" if len(parts) == 1 else f"{len(parts)} values"
        raise Malformed(f"{count} instead of {len(names)} ({', '.join(names)})")
    return dict(zip(names, parts, strict=True))


def snapshot(value: Any) -> Any:
    """A copy that later changes cannot reach."""
    if isinstance(value, np.ndarray):
        return np.array(value)
    if isinstance(value, dict):
        return {name: snapshot(part) for name, part in value.items()}
    if isinstance(value, list | tuple | Iterator):
        return [snapshot(part) for part in value]
    return None if value is Ellipsis else value


def has_changed(now: Any, before: Any) -> bool:
    """Dicts are left out: they carry settings and state, which a function may update."""
    if isinstance(before, np.ndarray):
        return not np.array_equal(now, before)
    if isinstance(before, list):
        return len(now) != len(before) or any(
            type(a) is not type(b) or has_changed(a, b) for a, b in zip(now, before, strict=True)
        )
    return False
