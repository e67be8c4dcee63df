import numpy as np


def sigmoid(z):
    """1 / (1 + exp(-z)), in a form that cannot overflow. Its slope is s * (1 - s)."""
    return (1 + np.tanh(z / 2)) / 2


class LSTMCell:
    """One step of a long short-term memory, with H = n_hidden.

        a = x @ Wx + h @ Wh + b, which is cut into four blocks of H columns
        i, f, o = the sigmoids of the first three blocks
        g = the tanh of the last
        next_c = f * c + i * g
        next_h = o * tanh(next_c)

    There are two outputs, so `backward` is given two gradients. next_c reaches the loss by two
    paths: as an output, and through next_h. Add those first. Then find the gradient of each block
    of `a`, join the four, and finish as you did in Linear.
    """

    def __init__(self, n_in, n_hidden):
        self.Wx = np.random.randn(n_in, 4 * n_hidden) / np.sqrt(n_in)
        self.Wh = np.random.randn(n_hidden, 4 * n_hidden) / np.sqrt(n_hidden)
        self.b = np.zeros(4 * n_hidden)

    def forward(self, x, h, c):
        """Return next_h, next_c. x is (N, n_in), and the rest are (N, H)."""
        ### BEGIN SOLUTION
        blocks = np.split(x @ self.Wx + h @ self.Wh + self.b, 4, axis=1)
        i, f, o = map(sigmoid, blocks[:3])
        g = np.tanh(blocks[3])
        next_c = f * c + i * g
        squashed = np.tanh(next_c)
        self.cache = x, h, c, i, f, o, g, squashed
        return o * squashed, next_c
        ### END SOLUTION

    def backward(self, dnext_h, dnext_c):
        """Return dx, dh, dc, and store self.dWx, self.dWh and self.db."""
        ### BEGIN SOLUTION
        x, h, c, i, f, o, g, squashed = self.cache
        dcell = dnext_c + dnext_h * o * (1 - squashed**2)
        di = dcell * g * i * (1 - i)
        df = dcell * c * f * (1 - f)
        do = dnext_h * squashed * o * (1 - o)
        dg = dcell * i * (1 - g**2)
        da = np.hstack([di, df, do, dg])
        self.dWx = x.T @ da
        self.dWh = h.T @ da
        self.db = da.sum(axis=0)
        return da @ self.Wx.T, da @ self.Wh.T, dcell * f
        ### END SOLUTION
