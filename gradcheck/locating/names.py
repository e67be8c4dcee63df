"""What the names in a network say: that `dW1` belongs to `W1`, and that `W1` is a weight."""

import re
from collections.abc import Hashable

_GRADIENT = re.compile(
    r"^(?:d_?(?:[JLEC]|loss|cost)_?d|grad(?:ient)?s?|nabla|delta|d)_?(?=.)|_?grad(?:ient)?s?$"
)
_SPELLINGS = {"weight": "w", "weights": "w", "bias": "b", "biases": "b"}
_WEIGHT = re.compile(r"[wb][xhyifocgzr]{0,2}|theta|gamma|beta|filters?|kernels?")


def words(path: tuple[Hashable, ...]) -> tuple[str, ...]:
    """The words and numbers of a path, each in one spelling: ("Weights_1",) gives w and 1."""
    found = re.findall(r"[^\W\d_]+|\d+", " ".join(map(str, path)).lower())
    return tuple(_SPELLINGS.get(word, word) for word in found)


def without_gradient(path: tuple[Hashable, ...]) -> tuple[Hashable, ...]:
    """The path of the array whose gradient this path names: ("nabla_w", 0) gives ("w", 0)."""
    return tuple(_GRADIENT.sub("", key, count=1) if isinstance(key, str) else key for key in path)


def same_ending(first: tuple[str, ...], second: tuple[str, ...]) -> bool:
    """Whether the shorter name ends the longer. Numbers alone name nothing."""
    short, long = sorted((first, second), key=len)
    return not all(map(str.isdigit, short)) and long[-len(short) :] == short


def is_weight(path: tuple[Hashable, ...]) -> bool:
    """Whether the last name in the path is one that people give to weights and biases."""
    last = tuple(key for key in path if isinstance(key, str))[-1:]
    return without_gradient(last) == last and any(map(_WEIGHT.fullmatch, words(last)))
