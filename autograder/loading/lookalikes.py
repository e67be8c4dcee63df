"""Find the name that a student probably meant for one that is missing."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher, get_close_matches
from itertools import groupby

SHORT_WORD = 4  # letters
_DIGIT = re.compile(r"\d")  # as in relu6 and conv2d, where it is no slip


def misspelling_of(wanted: str, names: Iterable[str]) -> str | None:
    """Strict, since a notebook is full of names like `relu_forward` and `gelu_forward`."""
    return _closest(wanted, (name for name in names if _has_one_slip(name, wanted)), likeness=0)


def method_like(wanted: str, methods: Iterable[str]) -> str | None:
    """Looser, since a class has few: `backprop` for `backward`."""
    return _closest(wanted, methods, likeness=0.6)


def _has_one_slip(name: str, wanted: str) -> bool:
    """Whether one word at most is mistyped. Capitals and underscores do not count."""
    typed, words = _plain(name), re.sub("(?<=[a-z])(?=[A-Z][a-z])", "_", wanted).split("_")
    for place, word in enumerate(words):
        before, after = (_plain("".join(part)) for part in (words[:place], words[place + 1 :]))
        middle = re.fullmatch(f"{re.escape(before)}(.+){re.escape(after)}", typed)
        if middle and _is_slip(middle[1], _plain(word)):
            return True
    return False


def _is_slip(typed: str, word: str) -> bool:
    if abs(len(typed) - len(word)) > 1 or _DIGIT.findall(typed) != _DIGIT.findall(word):
        return False
    # With another letter, a short word is another word: gelu and relu, tan and tanh.
    if len(word) <= SHORT_WORD:
        return _letters(typed) == _letters(word)
    return SequenceMatcher(a=typed, b=word).ratio() >= 0.8


def _letters(word: str) -> list[str]:
    """What stays the same when letters are swapped or doubled."""
    return sorted(letter for letter, _ in groupby(word))


def _closest(wanted: str, names: Iterable[str], likeness: float) -> str | None:
    spellings = {_plain(name): name for name in sorted(names)}
    matches = get_close_matches(_plain(wanted), spellings, n=1, cutoff=likeness)
    return spellings[matches[0]] if matches else None


def _plain(name: str) -> str:
    return name.replace("_", "").casefold()
