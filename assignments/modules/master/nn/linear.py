import numpy as np


class Linear:
    """out = x @ W + b

    When a number is used several times, the gradients from its uses add. W[d, m] is used once for
    each sample, and x[n, d] once for each output:

        dW[d, m] = sum over n of x[n, d] * dout[n, m]
        dx[n, d] = sum over m of dout[n, m] * W[d, m]

    Each sum is a matrix product, and the shapes will show you which. How often is b[m] used?
    Do not divide by N. Averaging is the business of the loss.
    """

    def __init__(self, n_in, n_out):
        self.W = np.random.randn(n_in, n_out) / np.sqrt(n_in)
        self.b = np.zeros(n_out)

    def forward(self, x):
        """From (N, n_in) to (N, n_out)."""
        ### BEGIN SOLUTION
        self.x = x
        return x @ self.W + self.b
        ### END SOLUTION

    def backward(self, dout):
        """Return dx, and store self.dW and self.db."""
        ### BEGIN SOLUTION
        self.dW = self.x.T @ dout
        self.db = dout.sum(axis=0)
        return dout @ self.W.T
        ### END SOLUTION
