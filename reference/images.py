"""Layers that slide a window over a batch of images, of shape (samples, channels, height, width).

Each visits one position of the window at a time: slow for photographs, but easy to follow.
"""

import numpy as np

from reference.arrays import Array, require_axes, require_shape
from reference.graph import Backward, op


@op
def convolve(
    x: Array, w: Array, b: Array, *, stride: int = 1, pad: int = 0
) -> tuple[Array, Backward]:
    """A dense layer applied to every window, with the same weights at each position."""
    require_axes("x", x, "samples", "channels", "height", "width")
    require_axes("w", w, "filters", "channels", "height", "width")
    require_shape("w", w, (len(w), x.shape[1], *w.shape[2:]))
    require_shape("b", b, (len(w),))
    padded = np.pad(x, [(0, 0), (0, 0), (pad, pad), (pad, pad)])
    rows = _spans(padded.shape[2], w.shape[2], stride)
    columns = _spans(padded.shape[3], w.shape[3], stride)

    out = np.zeros((len(x), len(w), len(rows), len(columns)))
    for i, j in np.ndindex(len(rows), len(columns)):
        window = padded[..., rows[i], columns[j]]
        out[..., i, j] = np.einsum("nchw,fchw->nf", window, w) + b

    def backward(upstream: Array) -> tuple[Array, Array, Array]:
        dpadded, dw = np.zeros(padded.shape), np.zeros(w.shape)
        for i, j in np.ndindex(len(rows), len(columns)):
            window, dout = padded[..., rows[i], columns[j]], upstream[..., i, j]
            # Windows overlap and weights are shared, so both gradients add up.
            dpadded[..., rows[i], columns[j]] += np.einsum("nf,fchw->nchw", dout, w)
            dw += np.einsum("nf,nchw->fchw", dout, window)
        dx = dpadded[..., pad : pad + x.shape[2], pad : pad + x.shape[3]]
        return dx, dw, upstream.sum(axis=(0, 2, 3))

    return out, backward


@op
def max_pool(x: Array, *, height: int, width: int, stride: int) -> tuple[Array, Backward]:
    """The largest entry of every window. It gets the whole gradient; the first one, in a tie."""
    require_axes("x", x, "samples", "channels", "height", "width")
    rows = _spans(x.shape[2], height, stride)
    columns = _spans(x.shape[3], width, stride)

    out = np.zeros((*x.shape[:2], len(rows), len(columns)))
    for i, j in np.ndindex(len(rows), len(columns)):
        out[..., i, j] = x[..., rows[i], columns[j]].max(axis=(2, 3))

    def backward(upstream: Array) -> tuple[Array]:
        dx = np.zeros(x.shape)
        for i, j in np.ndindex(len(rows), len(columns)):
            winners = _winners(x[..., rows[i], columns[j]])
            # Where windows overlap, one entry can win more than once.
            dx[..., rows[i], columns[j]] += winners * upstream[..., i, j, None, None]
        return (dx,)

    return out, backward


def _spans(length: int, window: int, stride: int) -> list[slice]:
    """Each place where a window fits along one side of an image."""
    if stride < 1:
        raise ValueError(f"the stride must be at least 1, not {stride}")
    if not 1 <= window <= length:
        raise ValueError(f"a window of {window} does not fit a side of {length}")
    return [slice(start, start + window) for start in range(0, length - window + 1, stride)]


def _winners(window: Array) -> Array:
    """True at the largest entry, for each sample and channel."""
    entries = window.reshape(*window.shape[:2], -1)
    is_largest = np.arange(entries.shape[-1]) == entries.argmax(axis=-1, keepdims=True)
    return is_largest.reshape(window.shape)
