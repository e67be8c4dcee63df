import student


def dense_forward(x, w, b):
    layer = student.Dense(*w.shape)
    layer.weights, layer.bias = w.copy(), b.reshape(layer.bias.shape).copy()
    return layer.forward(x), layer


def dense_backward(dout, layer):
    """The layer updates itself, so its gradients show in the step that it takes."""
    w, b, rate = layer.weights.copy(), layer.bias.copy(), 0.5
    dx = layer.backward(dout, rate)
    return dx, (w - layer.weights) / rate, (b - layer.bias).ravel() / rate


def tanh_forward(x):
    layer = student.Tanh()
    return layer.forward(x), layer


def tanh_backward(dout, layer):
    return layer.backward(dout, 0.5)
