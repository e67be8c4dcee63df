import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from msgspec import msgpack

from autograder.sandbox import Opaque, pack, unpack
from autograder.sandbox.worker.values import ARRAY, Unpacker

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=50)

scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
keys = st.text(max_size=3) | st.integers(-9, 9)
plain = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=10,
)
arrays = npst.arrays(
    npst.boolean_dtypes() | npst.integer_dtypes() | npst.floating_dtypes(),
    npst.array_shapes(min_dims=0, min_side=0, max_side=3),
)


def forged_array(*parts):
    return msgpack.encode(msgpack.Ext(ARRAY, msgpack.encode(parts)))


@seeded
@given(plain)
def test_plain_values_come_back_as_they_were(value):
    assert repr(unpack(pack(value))) == repr(value)


@seeded
@given(arrays)
def test_arrays_come_back_equal_and_writable(array):
    copy = unpack(pack(array.T))
    np.testing.assert_array_equal(copy, array.T)
    assert copy.shape == array.T.shape and copy.dtype.kind == array.dtype.kind
    assert copy.flags.writeable and copy.flags.aligned


def test_numpy_scalars_and_tuples_become_plain():
    value = (np.float32(0.5), np.longdouble(2), np.int8(3), np.bool_(True), -math.inf, math.nan)
    assert repr(unpack(pack(value))) == "[0.5, 2.0, 3, True, -inf, nan]"


@pytest.mark.parametrize("base", [float, int, str, list, dict])
def test_an_always_equal_subclass_loses_its_trick(base):
    trick = type("Trick", (base,), {"__eq__": lambda self, other: True})
    assert type(unpack(pack(trick()))) is base


def test_an_array_subclass_becomes_a_plain_array():
    copy = unpack(pack(np.ma.masked_array([1.0, 2.0], mask=True)))
    assert type(copy) is np.ndarray and copy.tolist() == [1.0, 2.0]


def test_everything_else_is_opaque():
    @dataclass
    class Value:
        data: float

    values = [Value(1.0), {1}, b"", 1j, np.array([None]), {(1, 2): 3}, Opaque("Kept")]
    names = ["Value", "set", "bytes", "complex", "ndarray of object", "dict", "Kept"]
    assert unpack(pack(values)) == [Opaque(name) for name in names]


def test_a_list_that_holds_itself_is_cut_off():
    loop = []
    loop.append(loop)
    assert "Opaque(type_name='list')" in repr(unpack(pack(loop)))


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(b"", id="nothing"),
        pytest.param(b"\x01\x01", id="trailing bytes"),
        pytest.param(b"\xdd\xff\xff\xff\xff", id="a list of four billion"),
        pytest.param(b"\x91" * 100 + b"\x01", id="deep"),
        pytest.param(b"\x91" * 100_000 + b"\x01", id="very deep"),
        pytest.param(b"\xa1\xff", id="bad text"),
        pytest.param(msgpack.encode(b"bytes"), id="bytes"),
        pytest.param(msgpack.encode({(1, 2): 3}), id="keys whose hashes can be made to collide"),
        pytest.param(msgpack.encode(msgpack.Ext(9, b"")), id="unknown extension"),
        pytest.param(forged_array("<f8", [2**20, 2**20], b"\0" * 8), id="terabytes"),
        pytest.param(forged_array("<f8", [10**9, 0], b""), id="a billion empty rows"),
        pytest.param(forged_array("<f8", [-1], b"\0" * 8), id="negative side"),
        pytest.param(forged_array("<f8", [2], b"\0" * 8), id="too little data"),
        pytest.param(forged_array("|O", [1], b"\0" * 8), id="pointers"),
    ],
)
def test_forged_bytes_are_refused(data):
    with pytest.raises(ValueError):
        unpack(data)


def test_items_are_counted_across_values():
    unpacker = Unpacker(items=5)
    assert unpacker.unpack(pack([1, 2, 3])) == [1, 2, 3]
    with pytest.raises(ValueError):
        unpacker.unpack(pack([1, 2, 3]))


@settings(seeded, max_examples=300)
@given(st.integers(0, 90), st.integers(0, 3), st.binary(max_size=4))
def test_damaged_bytes_give_a_plain_value_or_a_value_error(position, removed, inserted):
    data = pack({"a": [1.5, None, 2**70, "text"], "b": np.eye(2), "c": object()})
    with suppress(ValueError):
        value = unpack(data[:position] + inserted + data[position + removed :])
        assert repr(unpack(pack(value))) == repr(value)
