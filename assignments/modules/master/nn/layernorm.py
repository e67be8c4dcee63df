import numpy as np


class LayerNorm:
    """Standardise each sample over its own n features, then scale and shift it.

        x_hat = (x - mean) / sqrt(variance + eps)
        out = gamma * x_hat + beta

    The variance is the biased one: it divides by n, as np.var does.

    An entry of x reaches the output by three paths: directly, through its row's mean, and through
    its row's variance. The three gradients add. With g for the gradient of x_hat, and with means
    taken along each row, they come to

        dx = (g - mean(g) - x_hat * mean(g * x_hat)) / sqrt(variance + eps)

    Try to derive that. gamma and beta are shared by all the samples, like a bias.
    """

    def __init__(self, n, eps=1e-5):
        self.gamma = np.ones(n)
        self.beta = np.zeros(n)
        self.eps = eps

    def forward(self, x):
        """From (N, n) to (N, n)."""
        ### BEGIN SOLUTION
        self.spread = np.sqrt(x.var(axis=1, keepdims=True) + self.eps)
        self.x_hat = (x - x.mean(axis=1, keepdims=True)) / self.spread
        return self.gamma * self.x_hat + self.beta
        ### END SOLUTION

    def backward(self, dout):
        """Return dx, and store self.dgamma and self.dbeta."""
        ### BEGIN SOLUTION
        self.dgamma = (dout * self.x_hat).sum(axis=0)
        self.dbeta = dout.sum(axis=0)
        direct = dout * self.gamma
        through_mean = direct.mean(axis=1, keepdims=True)
        through_variance = self.x_hat * (direct * self.x_hat).mean(axis=1, keepdims=True)
        return (direct - through_mean - through_variance) / self.spread
        ### END SOLUTION
