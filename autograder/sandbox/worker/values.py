"""Plain values as bytes: None, bool, int, float, str, lists, dicts and numeric arrays.

The format is msgpack with three extensions. Reading it runs no code and trusts no length.
"""

import math
import sys
from typing import Annotated, Any

import numpy as np
from msgspec import DecodeError, Meta, Raw, Struct, msgpack

ARRAY, BIG_INTEGER, OPAQUE = 1, 2, 3
PACKED, ABSENT = 4, 5  # these two wrap a whole reading: any value, or the lack of an attribute
MAX_DEPTH = 32
MAX_LENGTH = 1_000_000  # of one list or dict
MAX_EMPTY_SIZE = 10_000  # an array of shape (10**9, 0) has no data, yet a billion rows
DTYPES = {
    dtype.str: dtype
    for dtype in map(np.dtype, "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split())  # noqa: SIM905
}

Scalar = None | bool | int | float | str
Short = Meta(max_length=MAX_LENGTH)

# One level at a time, so that depth, size and the type of keys are checked before going deeper.
_level = msgpack.Decoder(
    Scalar | msgpack.Ext | Annotated[list[Raw], Short] | Annotated[dict[Scalar, Raw], Short]
)
_array_parts = msgpack.Decoder(
    tuple[str, Annotated[list[Annotated[int, Meta(ge=0)]], Meta(max_length=32)], bytearray]
)


class Opaque(Struct, frozen=True):
    """Stands for a value that cannot cross, such as a student's own object."""

    type_name: str


class Absent(Struct, frozen=True):
    """Stands for an attribute that an object lacks."""

    owner: str  # the name of the object's type
    others: tuple[str, ...]  # those of its attributes that hold numbers


def pack(value: object) -> bytes:
    """Encode a value. Whatever is not plain becomes an Opaque."""
    return msgpack.encode(simplify(value))


def unpack(data: bytes) -> Any:
    """Decode what `pack` wrote. Anything else is a ValueError."""
    return Unpacker(items=sys.maxsize).unpack(data)


def simplify(value: Any, depth: int = 0) -> Any:
    """Reduce a value to what msgpack writes. Subclasses lose their behaviour here."""
    kind = type(value)
    if kind is float or kind is bool or value is None:
        return value
    if issubclass(kind, str):
        return str.encode(value, errors="replace").decode()
    if issubclass(kind, int):
        return _simplify_integer(int.__int__(value))
    if issubclass(kind, (list, tuple)) and depth < MAX_DEPTH:
        return [simplify(item, depth + 1) for item in value]
    if issubclass(kind, dict) and depth < MAX_DEPTH:
        return _simplify_dict(value, depth)
    if issubclass(kind, np.ndarray):
        return _simplify_array(np.asarray(value))
    if issubclass(kind, (float, np.floating)):
        return float(value)
    if issubclass(kind, (np.integer, np.bool_)):
        return simplify(value.item())
    return _opaque(value.type_name if kind is Opaque else kind.__name__)


def _simplify_integer(number: int) -> int | msgpack.Ext:
    if number.bit_length() < 64:
        return number
    return msgpack.Ext(BIG_INTEGER, number.to_bytes(number.bit_length() // 8 + 1, signed=True))


def _simplify_dict(mapping: dict[Any, Any], depth: int) -> Any:
    simple = {}
    for key, item in mapping.items():
        key = simplify(key, depth + 1)
        if not isinstance(key, Scalar):
            return _opaque("dict")
        simple[key] = simplify(item, depth + 1)
    return simple


def _simplify_array(array: np.ndarray[Any, Any]) -> msgpack.Ext:
    if array.dtype.kind not in "biufc":
        return _opaque(f"ndarray of {array.dtype.name}")
    if array.dtype.str not in DTYPES:  # long doubles, or the other byte order
        widest = {"i": "i8", "u": "u8", "f": "f8", "c": "c16"}
        array = array.astype(widest[array.dtype.kind])
    return msgpack.Ext(ARRAY, msgpack.encode((array.dtype.str, array.shape, array.tobytes())))


def _opaque(type_name: str) -> msgpack.Ext:
    return msgpack.Ext(OPAQUE, type_name.encode(errors="replace"))


class Unpacker:
    """Decodes untrusted values, up to a total number of items in their lists and dicts."""

    def __init__(self, items: int) -> None:
        self._items_left = items

    def unpack(self, data: bytes | Raw) -> Any:
        try:
            return self._read(data, 0)
        except (DecodeError, RecursionError, OverflowError) as error:
            raise ValueError(f"not a packed value: {error}") from error

    def _read(self, data: bytes | Raw, depth: int) -> Any:
        value = _level.decode(data)
        kind = type(value)
        if kind is list:
            self.admit(len(value), depth)
            return [self._read(item, depth + 1) for item in value]
        if kind is dict:
            self.admit(len(value), depth)
            return {key: self._read(item, depth + 1) for key, item in value.items()}
        return read_extension(value.code, value.data) if kind is msgpack.Ext else value

    def admit(self, items: int, depth: int = 0) -> None:
        self._items_left -= items
        if self._items_left < 0 or depth >= MAX_DEPTH:
            raise ValueError("too many items, or too deeply nested")


def read_extension(code: int, data: bytes | memoryview) -> Any:
    if code == ARRAY:
        return _read_array(*_array_parts.decode(data))
    if code == BIG_INTEGER:
        return int.from_bytes(data, signed=True)
    if code == OPAQUE:
        return Opaque(str(data[:200], "utf-8", "replace"))
    raise ValueError(f"unknown extension {code}")


def _read_array(dtype: str, shape: list[int], data: bytearray) -> np.ndarray[Any, Any]:
    if dtype not in DTYPES:
        raise ValueError("an array of something other than numbers")
    if math.prod(side or 1 for side in shape) > max(len(data), MAX_EMPTY_SIZE):
        raise ValueError("an array's shape is larger than its data")
    return np.frombuffer(data, DTYPES[dtype]).reshape(shape)
