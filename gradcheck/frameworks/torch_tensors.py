"""Copies of a user's tensors that f cannot tell from the originals, but for their values."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch.autograd.forward_ad import unpack_dual
from torch.overrides import TorchFunctionMode

from gradcheck import nest
from gradcheck.constants import LARGEST_STORAGE_COPIED
from gradcheck.frameworks.function import coarsest
from gradcheck.nest import Array
from gradcheck.point import shares_memory

Tensor = Any


def is_float(tensor: Tensor) -> bool:
    return bool(tensor.is_floating_point() or tensor.is_complex())


def is_sparse(tensor: Tensor) -> bool:
    return "sparse" in str(tensor.layout)


def precision_of(tensors: Iterable[Tensor]) -> str:
    return coarsest(torch.finfo(tensor.dtype).dtype for tensor in tensors)


def widened(tensor: Tensor, precision: Any) -> Tensor:
    """The tensor in at least this precision, if it holds floats and there is one."""
    if precision is None or not is_float(tensor):
        return tensor
    return tensor.to(torch.promote_types(tensor.dtype, precision))


def to_numpy(tensor: Tensor) -> Array:
    dense = tensor.detach().to_dense()
    return np.array((dense.float() if dense.dtype == torch.bfloat16 else dense).numpy(force=True))


def from_numpy(array: Array, like: Tensor) -> Tensor:
    return torch.from_numpy(np.array(array, order="C")).to(like.device, like.dtype)


class Template:
    """A tensor's values, and the way in which they are stored."""

    def __init__(self, tensor: Tensor, precision: Any = None) -> None:
        self._tensor = tensor = tensor.detach()
        self._storage, self._offset = None, 0
        if is_sparse(tensor):
            self._tensor = tensor.coalesce() if tensor.is_sparse else tensor
            self.values = widened(self._tensor.values(), precision)
            return
        self.values = widened(tensor, precision)
        stored = tensor.untyped_storage().nbytes() // tensor.element_size()
        if tensor.is_contiguous() and stored == tensor.numel() and not tensor.is_conj():
            return
        first, last = 0, stored
        if stored > LARGEST_STORAGE_COPIED:  # such as one batch of a data set
            first = tensor.storage_offset()
            steps = zip(tensor.shape, tensor.stride(), strict=True)
            last = first + 1 + sum(max(size - 1, 0) * stride for size, stride in steps)
        storage = tensor.as_strided((last - first,), (1,), first)
        self._storage = widened(storage.conj() if tensor.is_conj() else storage, precision)
        self._offset = tensor.storage_offset() - first

    def filled(self, values: Tensor) -> Tensor:
        """A new tensor, stored as the original is, whose gradient flows back to `values`."""
        tensor = self._tensor
        if tensor.is_sparse:
            return torch.sparse_coo_tensor(
                tensor.indices(), values, tensor.shape, is_coalesced=True, check_invariants=False
            )
        if is_sparse(tensor):
            by_rows = tensor.layout in (torch.sparse_csr, torch.sparse_bsr)
            compressed = tensor.crow_indices() if by_rows else tensor.ccol_indices()
            plain = tensor.col_indices() if by_rows else tensor.row_indices()
            options = {"layout": tensor.layout, "check_invariants": False}
            return torch.sparse_compressed_tensor(
                compressed, plain, values, tensor.shape, **options
            )
        if self._storage is None:
            return values.clone()
        view = self._storage.clone().as_strided(tensor.shape, tensor.stride(), self._offset)
        view = view.conj() if tensor.is_conj() else view
        if not shares_memory(tensor.shape, tensor.stride()):
            return view.copy_(values)
        # Elements that share memory, as after expand(), cannot move one at a time.
        is_at_x = torch.equal(values, view) and unpack_dual(values).tangent is None
        return _ViewOfValues.apply(values, view) if is_at_x else values.clone()


class _ViewOfValues(torch.autograd.Function):  # type: ignore[misc]
    """A view that equals `values`, and passes its derivatives on to them."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, view: Tensor) -> Tensor:
        return view.detach()

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None]:
        return upstream, None


@contextmanager
def holding(tensor: Tensor, values: Tensor) -> Iterator[None]:
    """Give other values to a tensor that f may reach by itself. Its own are never written to."""
    own = tensor.data
    tensor.data = values
    try:
        yield
    finally:
        tensor.data = own


@contextmanager
def default_type(precision: Any) -> Iterator[None]:
    before = torch.get_default_dtype()
    torch.set_default_dtype(precision)
    try:
        yield
    finally:
        torch.set_default_dtype(before)


class Widening(TorchFunctionMode):  # type: ignore[misc]
    """Widens every operation, for an f that has tensors of its own or casts to float32."""

    def __init__(self, precision: Any) -> None:
        super().__init__()
        self.precision = precision
        self.was_needed = False

    def __torch_function__(
        self, operation: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if operation is torch.Tensor.float:
            operation, args = torch.Tensor.to, (*args, torch.float32)
        given = (args, kwargs or {})
        args, kwargs = nest.rebuild(given, (self._widen(leaf) for _, leaf in nest.leaves(given)))
        return operation(*args, **kwargs)

    def _widen(self, argument: Any) -> Any:
        wide = self.precision if argument is torch.float32 else argument
        if torch.is_tensor(argument):
            wide = widened(argument, self.precision)
        self.was_needed |= wide is not argument
        return wide
