"""Find the name that a student probably meant for one that is missing."""

from collections.abc import Iterable
from difflib import get_close_matches


def misspelling_of(wanted: str, names: Iterable[str]) -> str | None:
    """Strict, since a notebook is full of names like `relu_forward` and `rnn_forward`."""
    alike = (name for name in names if abs(len(_plain(name)) - len(_plain(wanted))) <= 1)
    return _closest(wanted, alike, likeness=0.8)


def method_like(wanted: str, methods: Iterable[str]) -> str | None:
    """Looser, since a class has few: `backprop` for `backward`, `__div__` for `__truediv__`."""
    return _closest(wanted, methods, likeness=0.6)


def _closest(wanted: str, names: Iterable[str], likeness: float) -> str | None:
    spellings = {_plain(name): name for name in sorted(names)}
    matches = get_close_matches(_plain(wanted), spellings, n=1, cutoff=likeness)
    return spellings[matches[0]] if matches else None


def _plain(name: str) -> str:
    return name.replace("_", "").casefold()
