import student


def build(weights, biases):
    net = student.Network([weights[0].shape[1], *(len(w) for w in weights)])
    net.weights, net.biases = [w.copy() for w in weights], [b.copy() for b in biases]
    return net


def cost(weights, biases, x, y):
    net = build(weights, biases)
    return ((net.feedforward(x) - y) ** 2).sum() / 2, net


def backprop(net, x, y):
    return net.backprop(x, y)


def update(weights, biases, batch, eta):
    net = build(weights, biases)
    # Made-up gradients, so that a bug in the student's backprop is not charged twice.
    net.backprop = lambda x, y: ([b * y[0] for b in net.biases], [w * x[0] for w in net.weights])
    net.update_mini_batch(batch, eta)
    return net.weights, net.biases
