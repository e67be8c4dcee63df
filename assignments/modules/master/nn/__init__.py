"""A small library of layers, for you to finish.

Each layer is an object with two methods.

- `forward` computes the output. It keeps on `self` whatever the way back will need.
- `backward` is given the gradient of the loss with respect to that output. It returns the
  gradients of the inputs, and stores the gradient of each parameter beside it: `self.dW` for
  `self.W`. A gradient always has the shape of the thing that it is the gradient of.

Samples are rows, so an input has the shape (N, D). Do not change an array that you are passed.
Training uses each layer again and again, so one round must leave nothing that spoils the next.

Work in this order: linear.py, tanh.py, sequential.py, layernorm.py, dropout.py, lstm.py.
Run `pytest` to see your marks, and `python try_it.py` to check a gradient for yourself.
"""

from .dropout import Dropout
from .layernorm import LayerNorm
from .linear import Linear
from .lstm import LSTMCell
from .sequential import Sequential
from .tanh import Tanh

__all__ = ["Dropout", "LSTMCell", "LayerNorm", "Linear", "Sequential", "Tanh"]
