"""Search for one edit that makes every gradient right, and rank the lines that have one."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import NamedTuple

import numpy as np

from gradcheck.locating.backward import BackwardPass
from gradcheck.locating.edits import Edit, Size, edits
from gradcheck.locating.network import Network
from gradcheck.locating.source import Statement
from gradcheck.locating.tracing import LineCounter, traced
from gradcheck.locating.verdicts import Claims, all_agree, common_factor, is_multiple

# Counts, and not times, so that every machine finds the same lines.
MOST_TRIES = 6_000
MOST_COST = 3_000_000  # of all the tries together, in lines run, so a slow network gets fewer
MOST_SUSPECTS = 3


class Rank(NamedTuple):
    """The reasons to doubt that a line is at fault, strongest first."""

    leaves_factor: bool  # the edit leaves every gradient off by one constant
    was_right: bool  # its own result was right, so the edit only cancels a fault elsewhere
    only_passes_on: bool  # it only hands on what another line computed
    is_forward: bool  # loss() runs it too, and the loss may have stayed the same by luck
    size: Size
    feeds_nothing_wrong: bool  # it does not feed the first wrong value
    order: int

    @property
    def doubts(self) -> tuple[bool, ...]:
        """The strong reasons. A line is not shown beside one that has fewer of them."""
        return self.leaves_factor, self.was_right, self.only_passes_on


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
            x for x in dict.fromkeys(x.function for x in ran) if self._has_its_source(x.edited({}))
        }
        self.statements = [x for x in dict.fromkeys(ran) if x.function in functions]

    def repairs(self) -> list[Repair]:
        """The lines that one edit repairs, likeliest first."""
        if all_agree(self._network, self._claims, self._rate):
            return []  # the probes are not exact enough to show the fault, so any edit would pass
        found: dict[Statement, Repair] = {}
        cost = 1 + self._run.forward.cost + self._run.backward.cost
        for edit in islice(self._edits(found), min(MOST_TRIES, int(MOST_COST / cost))):
            if repair := self._try(edit):
                best = found.get(edit.statement, repair)
                found[edit.statement] = min(best, repair, key=lambda x: x.rank)
        ranked = sorted(found.values(), key=lambda x: x.rank)
        return [x for x in ranked if x.rank.doubts == ranked[0].rank.doubts][:MOST_SUSPECTS]

    def _edits(self, found: dict[Statement, Repair]) -> Iterator[Edit]:
        """Smallest first. `found` grows while they are tried."""

        def is_unrepaired(edit: Edit) -> bool:
            return edit.statement not in found or found[edit.statement].rank.leaves_factor

        forward = self._run.forward.statements
        ordered = sorted(self.statements, key=lambda x: (x not in self._feeding, x in forward))
        for size in Size:
            for statement in ordered:
                sizes = [x.rank.size for x in found.values() if not any(x.rank.doubts)]
                is_feeding = statement in self._feeding
                # Larger edits are many, so they are tried only for as long as they could win.
                if size > Size.ADDITION and sizes and (min(sizes) < size or not is_feeding):
                    return
                is_worth_it = is_feeding or statement not in forward or size <= Size.ADDITION
                if is_worth_it and not self._gives_right_values(statement, size, exactly=True):
                    yield from takewhile(is_unrepaired, edits(statement, size))

    def _gives_right_values(self, statement: Statement, size: Size, exactly: bool) -> bool:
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
            leaves_factor=not is_exact and not is_guess,
            was_right=not self._only_scale
            and self._gives_right_values(statement, edit.size, exactly=False),
            only_passes_on=statement.calls and not run.computes(statement),
            is_forward=statement in run.forward.statements,
            size=edit.size,
            feeds_nothing_wrong=not self._is_uniform and statement not in self._feeding,
            order=run.backward.statements.get(statement, 0),
        )
        return Repair(statement, edit.old.lineno, rank)

    def _has_its_source(self, unedited: AbstractContextManager[None]) -> bool:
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
