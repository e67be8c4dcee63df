import numpy as np


class Dense:
    def __init__(self, inputs, outputs):
        self.weights = np.random.default_rng().normal(size=(inputs, outputs))
        self.bias = np.zeros(outputs)

    def forward(self, x):
        ### BEGIN SOLUTION
        self.x = x
        return x @ self.weights + self.bias
        ### END SOLUTION

    def backward(self, grad, lr):
        """Take one step of gradient descent, and return the gradient of the input."""
        ### BEGIN SOLUTION
        dx = grad @ self.weights.T
        self.weights -= lr * self.x.T @ grad
        self.bias -= lr * grad.sum(axis=0)
        return dx
        ### END SOLUTION


class Tanh:
    def forward(self, x):
        ### BEGIN SOLUTION
        self.out = np.tanh(x)
        return self.out
        ### END SOLUTION

    def backward(self, grad, lr):
        ### BEGIN SOLUTION
        return grad * (1 - self.out**2)
        ### END SOLUTION


def mse(y, pred):
    """The mean over all entries."""
    ### BEGIN SOLUTION
    return np.mean((pred - y) ** 2)
    ### END SOLUTION


def mse_prime(y, pred):
    ### BEGIN SOLUTION
    return 2 * (pred - y) / y.size
    ### END SOLUTION
