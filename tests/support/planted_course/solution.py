import numpy as np


def leaky_f(a, leak):
    return np.where(a > 0, a, leak * a), (a, leak)


def leaky_b(g, memo):
    a, leak = memo
    return np.where(a > 0, g, leak * g)


def elu_f(a):
    return np.where(a > 0, a, np.exp(a) - 1), a


def elu_b(g, a):
    return g * np.where(a > 0, 1, np.exp(a))


def softplus_f(a):
    return np.logaddexp(0, a), a


def softplus_b(g, a):
    return g * (1 + np.tanh(a / 2)) / 2


def normalise_f(a):
    e = np.exp(a - a.max(axis=1, keepdims=True))
    p = e / e.sum(axis=1, keepdims=True)
    return p, p


def normalise_b(g, p):
    return p * (g - (g * p).sum(axis=1, keepdims=True))


def shift_f(a, c):
    return a - c, None


def shift_b(g, memo):
    return g, -g.sum(axis=0)


def column_f(a, W, c):
    return W @ a + c[:, None], (a, W)


def column_b(g, memo):
    a, W = memo
    return W.T @ g, g @ a.T, g[:, 0]


class Learner:
    def __init__(self, W, c):
        self.W, self.c = W, c

    def forward(self, a):
        self.a = a
        return a @ self.W + self.c

    def backward(self, g, lr):
        da = g @ self.W.T
        self.W -= lr * self.a.T @ g
        self.c -= lr * g.sum(axis=0)
        return da


def fit(guess, truth):
    error = guess - truth[:, None]
    return np.mean(error**2), 2 * error / len(error)


def classify(W, X, y, strength):
    cost, dW = 0.0, np.zeros(W.shape)
    for sample, label in zip(X, y, strict=True):
        chances = np.exp(sample @ W) / np.exp(sample @ W).sum()
        cost -= np.log(chances[label])
        for k, chance in enumerate(chances):
            dW[:, k] += (chance - (k == label)) * sample
    return cost / len(X) + strength * np.sum(W**2), dW / len(X) + 2 * strength * W


def stack(Ws, bs, X, y):
    seen = [X]
    for W, b in zip(Ws[:-1], bs[:-1], strict=True):
        seen.append(np.tanh(seen[-1] @ W + b))
    scores = seen[-1] @ Ws[-1] + bs[-1]
    odds = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
    truth = np.eye(odds.shape[1])[y]

    delta = (odds - truth) / len(X)
    dWs, dbs = [np.zeros(W.shape) for W in Ws], [np.zeros(b.shape) for b in bs]
    for n in range(len(Ws) - 1, -1, -1):
        dWs[n], dbs[n] = seen[n].T @ delta, delta.sum(axis=0)
        delta = delta @ Ws[n].T * (1 - seen[n] ** 2)
    return -np.sum(truth * np.log(odds)) / len(X), dWs, dbs


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def sigmoid_prime(z):
    return sigmoid(z) * (1 - sigmoid(z))


def shallow(params, X, Y):
    m = X.shape[1]
    Z1 = params["W1"] @ X + params["b1"]
    A1 = sigmoid(Z1)
    Z2 = params["W2"] @ A1 + params["b2"]
    A2 = sigmoid(Z2)
    dZ2 = (A2 - Y) / m
    dA1 = params["W2"].T @ dZ2
    dZ1 = dA1 * sigmoid_prime(Z1)
    grads = {"W2": dZ2 @ A1.T, "b2": dZ2.sum(axis=1, keepdims=True)}
    grads |= {"W1": dZ1 @ X.T, "b1": dZ1.sum(axis=1, keepdims=True)}
    return -np.sum(Y * np.log(A2) + (1 - Y) * np.log(1 - A2)) / m, grads


def shrink(w, g, lr, strength):
    return w - lr * (g + strength * w)


def loop(params, X, Y, gradient, rate, epochs, batch_size):
    for _ in range(epochs):
        for start in range(0, len(X), batch_size):
            rows, targets = X[start : start + batch_size], Y[start : start + batch_size]
            _, grads = gradient(params, rows, targets)
            for param, grad in zip(params, grads, strict=True):
                param -= rate * grad
    return params
