import student


def learner_f(a, W, c, lr):
    layer = student.Learner(W.copy(), c.copy())
    return layer.forward(a), (layer, W, c, lr)


def learner_b(g, memo):
    """The layer updates itself, so its gradients are read from how far it moves."""
    layer, W, c, lr = memo
    da = layer.backward(g, lr)
    return da, (W - layer.W) / lr, (c - layer.c) / lr
