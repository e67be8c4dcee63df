"""Wire a student's layers into a network, and pass a gradient back through it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..host import Host
from .calls import snapshot, unpack
from .stand_ins import Call

# The name of the result, the layer (None for a sum of two branches), and the names of its inputs.
Wire = tuple[str, str | None, Sequence[str]]
# Forward, backward, the upstream's name, and the parameter that each gradient belongs to.
Layer = tuple[Call, Call, str, dict[str, str]]


def run(
    host: Host,
    layers: dict[str, Layer],
    wires: Sequence[Wire],
    inputs: dict[str, Any],
    upstream: Any,
) -> dict[str, Any]:
    """Every forward pass runs before any backward one, so a cache kept in a global goes stale."""
    values, seen = dict(inputs), {}
    for result, layer, sources in wires:
        # Copies, since changing an argument is charged to the layer that does it.
        arguments = [snapshot(values[source]) for source in sources]
        if layer is None:
            values[result] = arguments[0] + arguments[1]
        else:
            function, parameters, names = layers[layer][0]
            seen[result] = dict(zip(parameters, arguments, strict=True))
            seen[result] |= unpack(host.find(function)(*arguments), names)
            values[result] = seen[result][names[0]]

    output = wires[-1][0]
    out, gradients = snapshot(values[output]), {output: upstream}
    for result, layer, sources in reversed(wires):
        if layer is None:
            flows = [(source, gradients[result]) for source in sources]
        else:
            forward, (function, parameters, names), upstream_name, targets = layers[layer]
            known = seen[result] | {upstream_name: snapshot(gradients[result])}
            found = unpack(host.find(function)(*(known[name] for name in parameters)), names)
            source_of = dict(zip(forward[1], sources, strict=True))
            flows = [(source_of[target], found[name]) for name, target in targets.items()]
        for source, flow in flows:
            gradients[source] = gradients.get(source, 0.0) + np.asarray(flow)
    return {"values": {output: out} | {f"d{n}": gradients[n] for n in inputs if n in gradients}}
