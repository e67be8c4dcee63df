"""From an assignment and a seed to a proved key."""

from collections.abc import Iterable

import numpy as np

from autograder.assignment.declaration import Assignment
from autograder.assignment.problems import (
    Calculation,
    Engine,
    Networks,
    Optimizer,
    Problem,
    Training,
)
from autograder.key.banks import AnyBank
from autograder.key.descent import descent_bank, training_bank
from autograder.key.engine import engine_banks
from autograder.key.functions import function_bank
from autograder.key.key import Key
from autograder.key.networks import network_bank
from autograder.key.streams import PRACTICE_SEED
from autograder.key.workshop import Workshop


def build_key(assignment: Assignment, seed: str | None = None) -> Key:
    """The practice key or, given a seed, a key with the practice cases and as many private ones."""
    seeds = [PRACTICE_SEED] if seed is None else [PRACTICE_SEED, f"private {seed}"]
    with Workshop(assignment, seeds) as workshop, np.errstate(all="ignore"):
        banks = [bank for problem in assignment.problems for bank in _banks(problem, workshop)]
    key = Key(
        assignment=assignment.name,
        seed=seed,
        banks=tuple(banks),
        glue=assignment.glue_source(),
        provided=assignment.provided_files(),
        forbidden=tuple(assignment.forbidden),
        mutation_cost=assignment.mutation_cost,
        overflow_cost=assignment.overflow_cost,
    )
    # Through its stored form, so that a fresh key and a reloaded one grade exactly alike.
    return Key.from_bytes(key.to_bytes())


def _banks(problem: Problem | Engine, workshop: Workshop) -> Iterable[AnyBank]:
    match problem:
        case Engine():
            return engine_banks(problem, workshop)
        case Calculation():
            return [function_bank(problem, workshop)]
        case Networks():
            return [network_bank(problem, workshop)]
        case Optimizer():
            return [descent_bank(problem, workshop)]
        case Training():
            return [training_bank(problem, workshop)]
    raise TypeError(f"{type(problem).__name__} is not a kind of problem")
