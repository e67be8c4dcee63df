"""Search for one edit that makes every gradient right, and rank the lines that have one."""

import math
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from gradcheck.locating.backward import BackwardPass
from gradcheck.locating.edits import Edit, Size, edits
from gradcheck.locating.network import Network
from gradcheck.locating.source import Statement
from gradcheck.locating.tracing import LineCounter, traced
from gradcheck.locating.verdicts import Claims, all_agree, common_factor, is_multiple

MOST_TRIES, SECONDS = 6_000, 15
MOST_SUSPECTS = 3


class Rank(NamedTuple):
    """What speaks against a line, weightiest first."""

    is_rough: bool  # the edit leaves every gradient off by one constant
    is_sound: bool  # its own result was right, so the edit only cancels a fault elsewhere
    is_relay: bool  # it only hands on what another line computed
    is_forward: bool  # loss() runs it too, and the loss may have stayed the same by luck
    size: Size
    is_apart: bool  # it does not feed the first wrong value
    order: int


@dataclass(frozen=True)
class Repair:
    statement: Statement
    line: int
    rank: Rank


class EditSearch:
    def __init__(
        self, network: Network, claims: Claims, run: BackwardPass, rate: float, only_scale: bool
    ) -> None:
        self._network, self._claims, self._run = network, claims, run
        self._rate, self._only_scale = rate, only_scale
        self._is_multiple = is_multiple(network, claims)
        flipped = {each: -claim for each, claim in claims.items()}
        self._is_uniform = self._is_multiple or is_multiple(network, flipped)
        self._feeding = run.feeding()
        with traced(counter := LineCounter(math.inf)):
            network.prepare()
            network.call_gradients()
        self._most_lines = 10 * counter.count + 1_000
        ran = [*run.backward.statements, *run.forward.statements]
        functions = {
            x for x in dict.fromkeys(x.function for x in ran) if self._is_same(x.edited({}))
        }
        self.statements = [x for x in dict.fromkeys(ran) if x.function in functions]

    def repairs(self) -> list[Repair]:
        """The lines that one edit mends, likeliest first."""
        if all_agree(self._network, self._claims, self._rate):
            return []  # the probes are too blunt to see the fault, so any edit would pass
        found: dict[Statement, Repair] = {}
        deadline = time.process_time() + SECONDS
        for tries, edit in enumerate(self._edits(found)):
            if tries > MOST_TRIES or time.process_time() > deadline:
                break
            if repair := self._try(edit):
                best = found.get(edit.statement, repair)
                found[edit.statement] = min(best, repair, key=lambda x: x.rank)
        ranked = sorted(found.values(), key=lambda x: x.rank)
        return [x for x in ranked if x.rank[:3] == ranked[0].rank[:3]][:MOST_SUSPECTS]

    def _edits(self, found: dict[Statement, Repair]) -> Iterator[Edit]:
        forward = self._run.forward.statements
        ordered = sorted(self.statements, key=lambda x: (x not in self._feeding, x in forward))
        for size in Size:
            for statement in ordered:
                best = min(
                    (x.rank.size for x in found.values() if not any(x.rank[:3])), default=None
                )
                # Larger edits are many, so they are tried only for as long as they could win.
                if (
                    size > Size.MARK
                    and best is not None
                    and (best < size or statement not in self._feeding)
                ):
                    return
                is_near = statement in self._feeding or statement not in forward
                if (is_near or size <= Size.MARK) and not self._is_sound(statement, size, True):
                    yield from takewhile(
                        lambda edit: (
                            edit.statement not in found or found[edit.statement].rank.is_rough
                        ),
                        edits(statement, size),
                    )

    def _is_sound(self, statement: Statement, size: Size, exactly: bool) -> bool:
        # Without an activation's factor, a line still gives a true gradient, of the wrong array.
        return self._run.is_right(statement, exactly) and (
            size is not Size.FACTOR or self._run.is_as_named(statement)
        )

    def _try(self, edit: Edit) -> Repair | None:
        statement, network, run = edit.statement, self._network, self._run
        claims = self._claims_with(statement.function.edited({edit.old: edit.new}))
        if claims is None:
            return None
        is_exact = all_agree(network, claims, self._rate)
        if not is_exact and (self._is_multiple or not is_multiple(network, claims)):
            return None
        # Where no step was right the rate is a guess, and another is as good.
        is_guess = network.stepped and common_factor(network, self._claims) is None
        rank = Rank(
            is_rough=not is_exact and not is_guess,
            is_sound=not self._only_scale and self._is_sound(statement, edit.size, False),
            is_relay=statement.calls and not run.computes(statement),
            is_forward=statement in run.forward.statements,
            size=edit.size,
            is_apart=not self._is_uniform and statement not in self._feeding,
            order=run.backward.statements.get(statement, 0),
        )
        return Repair(statement, edit.old.lineno, rank)

    def _is_same(self, unedited: AbstractContextManager[None]) -> bool:
        """Whether the source is that of the running code. A file can change after its import."""
        claims = self._claims_with(unedited)
        return claims is not None and all(
            np.array_equal(claims[each], claim, equal_nan=True)
            for each, claim in self._claims.items()
        )

    def _claims_with(self, edit: AbstractContextManager[None]) -> Claims | None:
        """None if the edited code crashes, or if it changes the loss that it should explain."""
        network = self._network
        try:
            with edit, traced(LineCounter(self._most_lines)):
                if network.prepare() != network.start_loss:
                    return None
                return network.claims(network.call_gradients())
        except Exception:  # most edits are nonsense, and can raise anything
            return None
