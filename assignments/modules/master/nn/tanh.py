import numpy as np


class Tanh:
    """out = tanh(x), entry by entry.

    The slope of tanh is 1 - tanh(x)^2, so the output is all that you need to keep. By the chain
    rule, each entry of dx is that slope times the same entry of dout.
    """

    def forward(self, x):
        ### BEGIN SOLUTION
        self.out = np.tanh(x)
        return self.out
        ### END SOLUTION

    def backward(self, dout):
        """Return dx."""
        ### BEGIN SOLUTION
        return dout * (1 - self.out**2)
        ### END SOLUTION
