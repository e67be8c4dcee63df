"""Check a gradient for yourself: python try_it.py

A gradient says how fast the loss changes as each entry moves. `gradcheck` moves each entry a
little, measures that, and compares. It needs no answer key, so it works on any layer you write.
"""

import numpy as np
from nn import Linear

import gradcheck

layer = Linear(3, 2)
x = np.random.default_rng(0).normal(size=(4, 3))


def backward(x, dout):
    layer.forward(x)
    return layer.backward(dout)


print(gradcheck.check_vjp(layer.forward, backward, x))
# Now try another layer. Then break its backward pass on purpose, and read the report.
