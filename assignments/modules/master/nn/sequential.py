class Sequential:
    """Layers in a row. The output of each is the input of the next.

    This is all of backpropagation. The gradient of one layer's input is the gradient of the output
    of the layer before it, so `backward` only has to hand it along, in the right direction.
    """

    def __init__(self, *layers):
        self.layers = list(layers)

    def forward(self, x):
        ### BEGIN SOLUTION
        for layer in self.layers:
            x = layer.forward(x)
        return x
        ### END SOLUTION

    def backward(self, dout):
        """Return dx. Each layer stores the gradients of its own parameters."""
        ### BEGIN SOLUTION
        for layer in reversed(self.layers):
            dout = layer.backward(dout)
        return dout
        ### END SOLUTION
