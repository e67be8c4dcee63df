"""Names that are safe, and stay distinct, on every file system."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Collection

CODE = (".ipynb", ".py")

_UNSAFE = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f]|[. ]\Z')
_WINDOWS_DEVICE = re.compile(r"(?=(con|prn|aux|nul|com\d|lpt\d) *(\.|\Z))", re.IGNORECASE)
# Browsers save a notebook as "work.ipynb.txt" or "work.ipynb.json".
_KNOWN_SUFFIX = re.compile(r"(.+)(\.ipynb|\.py|\.zip)(?:\.txt|\.json)?", re.IGNORECASE | re.DOTALL)
_DIGEST = re.compile(r"~[0-9a-f]{8}$", re.IGNORECASE)
# As browsers, Windows, macOS, Jupyter and Colab name a second file. Longer numbers may be ids.
_COPY = re.compile(r"^(copy of )+|( ?\(\d\d?\)|( - |[ _-])copy ?\d*)+$")
_LONGEST_STEM = 150  # in bytes; most file systems allow 255 for the whole name


def split(name: str) -> tuple[str, str]:
    """A file name's stem, and its suffix in lower case."""
    if known := _KNOWN_SUFFIX.fullmatch(name):
        return known[1], known[2].lower()
    stem, _, suffix = name.rpartition(".")
    return (stem, f".{suffix.lower()}") if stem and suffix.isalnum() else (name, "")


def composed(text: str) -> str:
    """The usual spelling of accents; macOS stores each apart from its letter."""
    return unicodedata.normalize("NFC", text)


def folded(name: str) -> str:
    """What is left of a name on a file system that ignores case and Unicode form."""
    return composed(name).casefold()


def original(stem: str) -> str:
    """What a stem shares with those of its copies: "Kim (1)" and "kim-Copy1" give "kim"."""
    return _COPY.sub("", folded(stem))


def safe(name: str) -> str:
    name = _UNSAFE.sub("_", composed(name)) or "_"
    if len(name.encode()) > _LONGEST_STEM:
        name = name.encode()[:_LONGEST_STEM].decode(errors="ignore") + split(name)[1][:10]
    return f"_{name}" if _WINDOWS_DEVICE.match(name) else name


def student_ids(labels: Collection[str]) -> dict[str, str]:
    """An id for each label: the label itself, unless it is unsafe or too like another."""
    alike = Counter(map(folded, labels))
    ids = {}
    for label in labels:
        name = safe(label)
        clashes = alike[folded(label)] > 1 and label != folded(label)
        altered = name != composed(label) or _DIGEST.search(label)
        # A digest, unlike a running number, does not change when the class does.
        ids[label] = f"{name}~{_digest(label)}" if clashes or altered else name
    return ids


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]
