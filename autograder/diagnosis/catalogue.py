"""Every mistake that we can name, by its id."""

from autograder.diagnosis.mistake import Mistake
from autograder.diagnosis.mistakes import (
    activations,
    chain_rule,
    classifiers,
    dense,
    engines,
    networks,
    pooling,
    python,
    scales,
    updates,
)

_SUBJECTS = (
    chain_rule,
    engines,
    activations,
    dense,
    pooling,
    networks,
    classifiers,
    scales,
    updates,
    python,
)

MISTAKES = {
    entry.id: entry
    for subject in _SUBJECTS
    for entry in vars(subject).values()
    if isinstance(entry, Mistake)
}

__all__ = ["MISTAKES", "Mistake"]
