from itertools import pairwise

import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


class Network:
    def __init__(self, sizes):
        random = np.random.default_rng()
        self.weights = [random.normal(size=(rows, columns)) for columns, rows in pairwise(sizes)]
        self.biases = [np.zeros((rows, 1)) for rows in sizes[1:]]

    def feedforward(self, x):
        for w, b in zip(self.weights, self.biases, strict=True):
            x = sigmoid(w @ x + b)
        return x

    def backprop(self, x, y):
        """Return bias_grads, weight_grads of half the squared error, for one sample."""
        ### BEGIN SOLUTION
        outputs = [x]
        for w, b in zip(self.weights, self.biases, strict=True):
            outputs.append(sigmoid(w @ outputs[-1] + b))
        bias_grads, weight_grads, upstream = [], [], outputs[-1] - y
        for n in reversed(range(len(self.weights))):
            delta = upstream * outputs[n + 1] * (1 - outputs[n + 1])
            bias_grads.insert(0, delta)
            weight_grads.insert(0, delta @ outputs[n].T)
            upstream = self.weights[n].T @ delta
        return bias_grads, weight_grads
        ### END SOLUTION

    def update_mini_batch(self, batch, eta):
        """Take one step against the mean of self.backprop over a list of (x, y)."""
        ### BEGIN SOLUTION
        for bias_grads, weight_grads in [self.backprop(x, y) for x, y in batch]:
            for param, grad in zip(
                self.biases + self.weights, bias_grads + weight_grads, strict=True
            ):
                param -= eta * grad / len(batch)
        ### END SOLUTION
