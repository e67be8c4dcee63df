import numpy as np


class Dropout:
    """While training, set each entry to 0 with probability p, and divide the rest by 1 - p.

    The division keeps the average output equal to the input. So when `training` is false, the
    layer can simply pass its input on.

    Draw a new mask in every forward pass, in any way you like. Once it is drawn, the layer is just
    a product with a fixed array. The backward pass must use that same array, and not a new one.
    """

    def __init__(self, p):
        self.p = p
        self.training = True

    def forward(self, x):
        ### BEGIN SOLUTION
        if not self.training:
            return x
        self.mask = (np.random.random(x.shape) >= self.p) / (1 - self.p)
        return x * self.mask
        ### END SOLUTION

    def backward(self, dout):
        """Return dx."""
        ### BEGIN SOLUTION
        return dout * self.mask if self.training else dout
        ### END SOLUTION
