"""Random streams that stay the same across versions of Python and NumPy."""

import hashlib

import numpy as np

PRACTICE_SEED = "practice"


def stream(seed: str, *purpose: object) -> np.random.RandomState:
    """Each purpose has its own stream, so that editing one problem changes no other's cases."""
    digest = hashlib.sha256(repr((seed, *purpose)).encode()).digest()
    # RandomState is frozen; the newer Generator is allowed to change.
    return np.random.RandomState(np.frombuffer(digest, dtype="<u4"))
