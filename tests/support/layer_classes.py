"""The `modules` assignment, as two other students would write it."""

from autograder.assignment.lookup import find_assignment

MASTER = {name: data.decode() for name, data in find_assignment("modules").solution_code().items()}

# One file, a base class, calls through `__call__`, and gradients that add up.
INHERITING = """
import numpy as np

def squash(z):
    return 1 / (1 + np.exp(-z))

class Module:
    training = True
    def __call__(self, *inputs):
        return self.forward(*inputs)
    def add_bias_gradient(self, name, upstream):
        setattr(self, name, getattr(self, name, 0) + np.sum(upstream, axis=0))

class Elementwise(Module):
    def backward(self, dout):
        return dout * self.slope

class Linear(Module):
    def __init__(self, n_in, n_out):
        self.W, self.b = np.random.rand(n_in, n_out), np.random.rand(n_out)
    def forward(self, x):
        self.input = x.copy()
        return np.einsum("nd,dm->nm", x, self.W) + self.b
    def backward(self, dout):
        self.dW = np.einsum("nd,nm->dm", self.input, dout)
        self.add_bias_gradient("db", dout)
        return np.einsum("nm,dm->nd", dout, self.W)

class Tanh(Elementwise):
    def forward(self, x):
        self.slope = 1 - np.tanh(x) ** 2
        return np.tanh(x)

class Dropout(Elementwise):
    def __init__(self, p):
        self.keep, self.random = 1 - p, np.random.default_rng()
    def forward(self, x):
        kept = self.random.binomial(1, self.keep, x.shape)
        self.slope = kept / self.keep if self.training else 1.0
        return x * self.slope

class LayerNorm(Module):
    def __init__(self, n, eps):
        self.gamma, self.beta, self.eps = np.ones(n), np.zeros(n), eps
    def forward(self, x):
        self.centred = x - x.mean(-1, keepdims=True)
        self.var = (self.centred ** 2).mean(-1, keepdims=True) + self.eps
        return self.centred * self.var ** -0.5 * self.gamma + self.beta
    def backward(self, dout):
        self.add_bias_gradient("dbeta", dout)
        self.dgamma = (dout * self.centred * self.var ** -0.5).sum(0)
        g = dout * self.gamma
        dvar = -0.5 * (g * self.centred).sum(-1, keepdims=True) * self.var ** -1.5
        dcentred = g * self.var ** -0.5 + 2 * self.centred * dvar / dout.shape[-1]
        return dcentred - dcentred.mean(-1, keepdims=True)

class LSTMCell(Module):
    def __init__(self, n_in, n_hidden):
        self.H = n_hidden
    def forward(self, x, h, c):
        a, H = x.dot(self.Wx) + h.dot(self.Wh) + self.b, self.H
        self.gates = np.concatenate([squash(a[:, :3 * H]), np.tanh(a[:, 3 * H:])], axis=1)
        i, f, o, g = np.hsplit(self.gates, 4)
        self.kept = x, h, c, f * c + i * g
        return [o * np.tanh(self.kept[3]), self.kept[3]]
    def backward(self, dh, dc):
        (x, h, c, new_c), (i, f, o, g) = self.kept, np.hsplit(self.gates, 4)
        dc = dc + dh * o / np.cosh(new_c) ** 2
        slopes = self.gates * (1 - self.gates)
        slopes[:, 3 * self.H:] = 1 - g * g
        da = np.concatenate([dc * g, dc * c, dh * np.tanh(new_c), dc * i], axis=1) * slopes
        self.dWx, self.dWh, self.db = x.T.dot(da), h.T.dot(da), da.sum(0)
        return da.dot(self.Wx.T), da.dot(self.Wh.T), dc * f

class Sequential(Module):
    def __init__(self, *layers):
        assert all(isinstance(layer, Module) for layer in layers)
        self.layers = layers
    def forward(self, x):
        for layer in self.layers:
            x = layer(x)
        return x
    def backward(self, dout):
        for n in range(len(self.layers)):
            dout = self.layers[-1 - n].backward(dout)
        return dout
"""

# Each forward pass leaves a closure, and the masks come from Python's own generator.
CLOSING = """
import random
import numpy as np

class Layer:
    def backward(self, *upstream):
        return self.way_back(*upstream)

class Linear(Layer):
    def __init__(self, n_in, n_out):
        self.W, self.b = np.zeros((n_in, n_out)), np.zeros(n_out)
    def forward(self, x):
        def way_back(dout):
            self.dW, self.db = sum(map(np.outer, x, dout)), sum(dout)
            return np.array([self.W @ row for row in dout])
        self.way_back = way_back
        return np.array([row @ self.W + self.b for row in x])

class Tanh(Layer):
    def forward(self, x):
        self.way_back = lambda dout: dout / np.cosh(np.clip(x, -300, 300)) ** 2
        return np.tanh(x)

class Dropout(Layer):
    def __init__(self, p):
        self.p, self.training = p, True
    def forward(self, x):
        p = self.p if self.training else 0
        gone = np.reshape([random.random() < p for _ in x.flat], x.shape)
        self.way_back = lambda y: np.where(gone, 0, y / (1 - p))
        return self.way_back(x)

class LayerNorm(Layer):
    def __init__(self, n, eps):
        self.n, self.eps = n, eps
    def forward(self, x):
        centre = np.eye(self.n) - 1 / self.n
        spreads = np.sqrt(np.var(x, 1) + self.eps)
        z = x @ centre / spreads[:, None]
        def way_back(dout):
            self.dgamma, self.dbeta = sum(dout * z), sum(dout)
            jacobians = [(centre - np.outer(row, row) / self.n) / s for row, s in zip(z, spreads)]
            return np.array([j @ (row * self.gamma) for j, row in zip(jacobians, dout)])
        self.way_back = way_back
        return z * self.gamma + self.beta

class LSTMCell(Layer):
    def __init__(self, n_in, n_hidden):
        self.D = n_in
    def forward(self, x, h, c):
        both, W = np.c_[x, h], np.r_[self.Wx, self.Wh]
        a = (both @ W + self.b).reshape(len(x), 4, -1).swapaxes(0, 1)
        (i, f, o), g = 1 / (1 + np.exp(-a[:3])), np.tanh(a[3])
        t = np.tanh(f * c + i * g)
        def way_back(dh, dc):
            dc = dc + dh * o * (1 - t * t)
            da = np.c_[dc * g * (i - i * i), dc * c * (f - f * f), dh * t * (o - o * o),
                       dc * i * (1 - g * g)]
            (self.dWx, self.dWh), self.db = np.vsplit(both.T @ da, [self.D]), sum(da)
            return *np.hsplit(da @ W.T, [self.D]), dc * f
        self.way_back = way_back
        return o * t, f * c + i * g

class Sequential:
    def __init__(self, first, *rest):
        self.first, self.rest = first, Sequential(*rest) if rest else None
    def forward(self, x):
        x = self.first.forward(x)
        return self.rest.forward(x) if self.rest else x
    def backward(self, dout):
        return self.first.backward(self.rest.backward(dout) if self.rest else dout)
"""
