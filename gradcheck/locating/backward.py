"""Compare the backward pass with the learner's own forward pass.

Nudging an array of the forward pass gives the slope of the loss along it. A value in the backward
pass that reproduces those slopes is that array's true gradient, whatever it is called.
"""

import math
import re
from dataclasses import dataclass
from itertools import islice

import numpy as np

from gradcheck.locating import names
from gradcheck.locating.network import Network, Parameter
from gradcheck.locating.probes import DIRECTIONS, Probe, probe
from gradcheck.locating.source import Sources, Statement
from gradcheck.locating.tracing import Recorder, Value, traced
from gradcheck.locating.verdicts import Claims
from gradcheck.nest import Array

MOST_COST = 300_000  # of measuring the slopes, in lines run


@dataclass(frozen=True)
class Match:
    """A value is `factor` times the true gradient of the array called `of`."""

    of: str
    factor: float

    @property
    def is_exact(self) -> bool:
        return math.isclose(self.factor, 1, rel_tol=1e-3)


class BackwardPass:
    """One run of gradients(), with what is known to be right in it."""

    def __init__(self, network: Network, claims: Claims, wrong: list[Parameter]) -> None:
        self._network, self._sources = network, Sources()
        self.forward = Recorder(self._sources)
        with traced(self.forward):
            network.loss()
        for statement in self.forward.statements:
            statement.scope = {}
        self.backward = Recorder(self._sources)
        network.prepare()
        with traced(self.backward):
            network.call_gradients()
        self._slopes = self._measure()
        self._known = [(x.name, x.copy, slopes) for x, slopes in self._slopes.items()]
        self._known += [(x.name, x.start, network.probes[x]) for x in network.parameters]
        self._wrong = self._results(claims, wrong)
        self.matches = {x: match for x in self.backward.values if (match := self._match(x))}
        read = {value.copy.tobytes() for value in self._slopes}
        self._recomputed = {x for x in self.backward.values if x.copy.tobytes() in read}

    def feeding(self) -> list[Statement]:
        """The statements between the last right values and the first wrong one."""
        first = next(filter(self._is_wrong, self.backward.values), None)
        found, waiting = set(), [first] if first else []
        while waiting:
            found.add(value := waiting.pop())
            known = (found, self.matches, self._recomputed)
            waiting += [x for x in value.inputs if not any(x in each for each in known)]
        return list(dict.fromkeys(x.statement for x in self.backward.values if x in found))

    def is_right(self, statement: Statement, exactly: bool) -> bool:
        """Whether all that the statement computes is a true gradient, or else a multiple of one."""
        matches = [self.matches.get(x) for x in self._values(statement)]
        return bool(matches) and all(x and (x.is_exact or not exactly) for x in matches)

    def is_as_named(self, statement: Statement) -> bool:
        """Whether it computes what it says, as when `dz` is the gradient of `z`."""
        own = self._values(statement)
        return bool(own) and all(map(self._is_as_named, own))

    def follows_right_value(self, statement: Statement) -> bool:
        # The name must agree: the gradient of `a`, used as that of `z`, is a fault further back.
        right = [x for value in self._values(statement) for x in value.inputs if x in self.matches]
        return bool(right) and all(map(self._is_as_named, right))

    def computes(self, statement: Statement) -> bool:
        """Whether it makes an array, and does not only pass one along."""
        return bool(self._values(statement))

    def right_before(self, statement: Statement) -> list[tuple[Value, Match]]:
        """The named values that are right when the statement first ends."""
        earlier = self.backward.values[: self.backward.statements.get(statement, 0)]
        return [(x, self.matches[x]) for x in earlier if x.name and x in self.matches]

    def _values(self, statement: Statement) -> list[Value]:
        return [value for value in self.backward.values if value.statement is statement]

    def _is_as_named(self, value: Value) -> bool:
        return value in self.matches and _names_gradient_of(value.name, self.matches[value].of)

    def _results(self, claims: Claims, wrong: list[Parameter]) -> list[Array]:
        """The arrays in which the wrong claims end up."""
        if not self._network.stepped:
            return [claims[each] for each in wrong]
        return [p.start - claims[p] for p in wrong if claims[p].shape == p.start.shape]

    def _measure(self) -> dict[Value, Probe]:
        """The slopes along each array that the loss depends on, starting at the loss."""
        is_stored = self._network.state.holds
        values = reversed(list(enumerate(self.forward.values)))
        computed = ((n, x) for n, x in values if x.array.flags.writeable and not is_stored(x.array))
        count = math.ceil(MOST_COST / (1 + 2 * DIRECTIONS * self.forward.cost))
        probes = ((x, self._probe(position, x.copy)) for position, x in islice(computed, count))
        return {value: slopes for value, slopes in probes if slopes.has_effect}

    def _probe(self, position: int, start: Array) -> Probe:
        def loss_at(values: Array) -> float:
            def nudge(now: int, array: Array) -> None:
                if now == position and array.shape == values.shape:
                    array[...] = values

            with traced(Recorder(self._sources, nudge)):
                return self._network.loss()

        return probe(loss_at, start, self._network.start_loss)

    def _match(self, value: Value) -> Match | None:
        found = []
        for name, array, slopes in self._known:
            for gradient in (value.copy, value.copy.T):
                if gradient.squeeze().shape == array.squeeze().shape:
                    factor = slopes.factor(gradient)
                    # A single number is a multiple of anything.
                    if factor and (array.size > 1 or Match(name, factor).is_exact):
                        found.append(Match(name, factor))
        return max(
            found, key=lambda x: (x.is_exact, _names_gradient_of(value.name, x.of)), default=None
        )

    def _is_wrong(self, value: Value) -> bool:
        if any(
            x.size == value.copy.size
            and x.any()
            and np.allclose(x.ravel(), value.copy.ravel(), 1e-12, 0)
            for x in self._wrong
        ):
            return True
        # A value called dz1 that is not the gradient of z1, and is not a part of a sum either.
        if names.without_gradient((value.name,)) == (value.name,) or value in self.matches:
            return False
        if sum(x.name == value.name for x in self.backward.values) > 1:
            return False
        return not any(value in x.inputs for x in self.matches) and any(
            slopes.is_precise
            and array.shape == value.copy.shape
            and _names_gradient_of(value.name, name)
            for name, array, slopes in self._known
        )


def _names_gradient_of(gradient: str, array: str) -> bool:
    own = names.without_gradient(tuple(re.findall(r"\w+", gradient)[-1:]))
    return names.same_ending(names.words(own), names.words((array,)))
