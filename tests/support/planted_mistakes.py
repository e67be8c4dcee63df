"""Each mistake of the catalogue, as students make it."""

from planted import plant

WALK = "for node in reversed(order):\n            node.push()"
RECURSIVE = """def walk(node):
            node.push()
            for child in node.children: walk(child)
        walk(self)"""
DEPTH_FIRST = """done = set()
        def walk(node):
            done.add(node)
            node.push()
            for child in node.children:
                if child not in done: walk(child)
        walk(self)"""
BREADTH_FIRST = """queue = [self]
        for node in queue:
            node.push()
            queue += [child for child in dict.fromkeys(node.children) if child not in queue]"""
TRAIN_STEP = "param - epoch_rate * grad / len(batch)"
EPOCH_RATE = "epoch_rate = decayed_rate(rate, decay, epoch)"
WRAP = "other = other if isinstance(other, Value) else Value(other)  # "
DENSE_STEP = "dW, dx = linear_backward(dx, linear_cache)"
LAST_STEP = "dW, dx = linear_backward(dy_hat, last_cache)"

PLANTED = {
    "call-mismatch": [
        plant("closures.graphs", "def backward(self)", "def backward(self, seed)"),
        plant("layers.affine", "db = dout.sum(axis=0)", "db = dout.sum(dim=0)"),
    ],
    "not-a-function": [plant("layers.affine", ".reshape(x.shape)", ".reshape(x.shape())")],
    "unknown-attribute": [
        plant("closures.pow", "out.push = push  # pow", "out.psuh.append(push)"),
        plant("closures.constants", "other + (-self)", "other + (-self.dta)"),
        plant("layers.affine", "db = dout.sum(axis=0)", "db = dout.total(axis=0)"),
    ],
    "unpacking-count": [plant("layers.batchnorm", "std, gamma = cache", "std, gamma, _ = cache")],
    "result-count": [plant("layers.affine", "return dx, dw, db", "return dx, dw")],
    "batch-paths-missing": [
        plant("layers.batchnorm", " - through_variance", ""),
        plant("layers.batchnorm", "(dx_hat - through_mean - through_variance)", "dout"),
    ],
    "grad-overwrite": [
        plant("closures.tanh", "+= (1 - out", "= (1 - out"),
        plant("closures.pow", "+= k *", "= k *"),
        plant("closures.relu", "+= (self.data > 0)", "= (self.data > 0)"),
        plant(
            "closures.add",
            "self.grad += 1.0",
            "self.grad = 1.0",
            "other.grad += 1.0",
            "other.grad = 1.0",
        ),
        plant("closures.mul", "other.grad += self.data", "other.grad = self.data"),
    ],
    "upstream-dropped": [
        plant("closures.exp", "out.data * out.grad", "out.data"),
        plant("closures.mul", "other.data * out.grad", "other.data"),
        plant(
            "closures.add",
            "self.grad += 1.0 * out.grad",
            "self.grad += 1.0",
            "other.grad += 1.0 * out.grad",
            "other.grad += 1.0",
        ),
        plant("paths.relu", "up * (a.data > 0)", "1.0 * (a.data > 0)"),
        plant("slopes.graphs", "slope * node.grad", "slope"),
        plant("gates.multiply", "upstream * y, upstream * x", "y, x"),
        plant("layers.relu", "dout * (x > 0)", "1.0 * (x > 0)"),
        plant("loops.sigmoid", "s * (1 - s) * dout", "s * (1 - s)"),
        plant("loops.max_pool", ".max()) * dout[n, c, i, j]", ".max())"),
        plant("loops.conv", "w[f] * dout[n, f, i, j]", "w[f]"),
        plant("network.activation", "dx = dout * slopes", "dx = slopes"),
        plant("course.leaky", "g, leak * g", "1, leak"),
    ],
    "upstream-added": [
        plant(
            "closures.mul",
            "other.data * out.grad",
            "other.data + out.grad",
            "self.data * out.grad",
            "self.data + out.grad",
        ),
        plant(
            "closures.add",
            "self.grad += 1.0 *",
            "self.grad += 1.0 +",
            "other.grad += 1.0 *",
            "other.grad += 1.0 +",
        ),
        plant("paths.tanh", "up * (1 -", "up + (1 -"),
        plant("layers.tanh", "dout * (1 - out**2)", "dout + (1 - out**2)"),
    ],
    "no-topological-order": [
        plant("tuples.graphs", WALK, RECURSIVE),
        plant("tuples.graphs", "seen.add(node)", "pass"),
        plant("slopes.graphs", "users[source] == 0", "True"),
        plant("paths.graphs", "self.grad += up", "self.grad += up; up = self.grad"),
    ],
    "visited-too-early": [
        plant("tuples.graphs", WALK, DEPTH_FIRST),
        plant("tuples.graphs", WALK, BREADTH_FIRST),
        plant(
            "slopes.graphs",
            "if users[source] == 0:",
            "if users[source] >= 0:\n                    users[source] = -1",
        ),
    ],
    "seed-missing": [
        plant("closures.graphs", "self.grad = 1.0", "self.grad == 1.0"),
        plant("slopes.graphs", "self.grad = 1.0", "pass"),
    ],
    "reflected-operand-order": [
        plant("closures.constants", "other + (-self)", "self + (-other)"),
        plant("slopes.constants", "div(other, self)", "div(self, other)"),
        plant("paths.constants", "Value(c) - self", "self - c", "Value(c) / self", "self / c"),
    ],
    "operator-self-recursion": [
        plant("closures.sub", "return self * -1", "return -self"),
        plant("paths.constants", "Value(c) - self", "c - self"),
    ],
    "constant-not-wrapped": [
        plant("closures.constants", WRAP + "add", ""),
        plant("closures.constants", WRAP + "mul", ""),
        plant("paths.constants", "__truediv__(self, o): o = Value.of(o);", "__truediv__(self, o):"),
        plant("slopes.pow", "self.data ** k,", "self.data ** k.data,"),
    ],
    "sub-sign": [
        plant("paths.sub", "b.backward(-up)", "b.backward(up)"),
        plant("slopes.sub", "[(a, -1.0)]", "[(a, 1.0)]"),
        plant("gates.subtract", "upstream, -upstream", "upstream, upstream"),
    ],
    "mul-own-value": [
        plant(
            "closures.mul",
            "+= other.data * out.grad",
            "+= out.grad * self.data",
            "+= self.data * out.grad",
            "+= other.data * out.grad",
        ),
        plant("slopes.mul", "(a, b.data), (b, a.data)", "(a, a.data), (b, b.data)"),
        plant("gates.multiply", "upstream * y, upstream * x", "upstream * x, upstream * y"),
    ],
    "pow-exponent-log": [
        plant(
            "closures.pow",
            "self.grad += k *",
            "dk = out.data * math.log(self.data)\n            self.grad += k *",
        ),
        plant(
            "paths.pow",
            "up * b * a.data ** (b - 1)",
            "up * b * a.data ** (b - 1) + 0 * log(abs(a.data))",
        ),
        plant("slopes.pow", "k * self.data ** (k - 1)", "k * np.exp((k - 1) * np.log(self.data))"),
    ],
    "stale-gradients": [
        plant(
            "network.train",
            "    curve = []",
            "    curve, grads = [], [0, 0]",
            "loss, grads = gradient(params, X[:, batch], Y[:, batch])",
            "loss, new = gradient(params, X[:, batch], Y[:, batch]); "
            "grads = [a + b for a, b in zip(grads, new)]",
        ),
        plant(
            "course.loop",
            "for _ in range(epochs):",
            "for _ in range(epochs):\n        grads = [0, 0]",
            "_, grads = gradient(params, rows, targets)",
            "grads = [a + b for a, b in zip(grads, gradient(params, rows, targets)[1])]",
        ),
    ],
    "broadcast-not-reduced": [
        plant("layers.affine", "db = dout.sum(axis=0)", "db = dout"),
        plant("loops.conv", "np.sum(dout, axis=(0, 2, 3))", "dout"),
        plant("network.activation", "dx.sum(axis=1, keepdims=True)", "dx"),
        plant("course.shift", "-g.sum(axis=0)", "-g"),
    ],
    "result-not-returned": [
        plant("closures.tanh", "# tanh\n        return out", ""),
        plant("closures.exp", "# exp\n        return out", ""),
        plant("loops.sigmoid", "return s * (1 - s)", "dx = s * (1 - s)"),
        plant("layers.affine", "    return dx, dw, db\n", ""),
        plant("loops.relu", "    return out, x\n", ""),
        plant("loops.relu", "    return dx\n\ndef sigmoid", "\ndef sigmoid"),
        plant("closures.pow", "# pow\n        return out", ""),
        plant("gates.add", "return upstream, upstream", "dx, dy = upstream, upstream"),
        plant("gates.subtract", "return upstream, -upstream", "dx, dy = upstream, -upstream"),
        plant("course.loop", "    return params\n", ""),
        plant("loops.sgd_momentum", "return w + v, config", "w = w + v"),
    ],
    "bias-summed-to-scalar": [
        plant("layers.affine", "db = dout.sum(axis=0)", "db = dout.sum()"),
        plant("loops.affine", "db += dout[n]", "db += dout[n].sum()"),
        plant("loops.batchnorm", "np.sum(dout, 0)", "np.sum(dout)"),
        plant("network.activation", "dx.sum(axis=1, keepdims=True)", "dx.sum()"),
        plant("course.learner", "lr * g.sum(axis=0)", "lr * g.sum()"),
    ],
    "bias-mean-weight-sum": [
        plant("layers.affine", "db = dout.sum(axis=0)", "db = dout.mean(axis=0)"),
        plant("loops.affine", "np.outer(x[n], dout[n])", "np.outer(x[n], dout[n]) / len(x)"),
        plant("loops.conv", "np.sum(dout, axis=(0, 2, 3))", "np.mean(dout, axis=(0, 2, 3))"),
        plant(
            "network.activation", "dx.sum(axis=1, keepdims=True)", "dx.mean(axis=1, keepdims=True)"
        ),
        plant("course.learner", "lr * g.sum(axis=0)", "lr * g.mean(axis=0)"),
    ],
    "bias-missing-forward": [
        plant("layers.affine", "rows @ w + b", "rows @ w"),
        plant("layers.affine", "rows @ w + b", "rows @ w", "def affine_backward(", "def to_do("),
        plant("loops.conv", ".sum() + b[f]", ".sum()"),
        plant("network.activation", "zip(x + b, kinds", "zip(x, kinds"),
        plant("course.learner", "a @ self.W + self.c", "a @ self.W"),
    ],
    "transpose-missing": [
        plant("layers.affine", "rows.T @ dout", "dout.T @ rows"),
        plant("gates.hinge", "dscores.T @ X + 2 * reg * W", "X.T @ dscores + 2 * reg * W.T"),
    ],
    "flat-vector-broadcast": [
        plant("course.fit", "truth[:, None]", "truth"),
        plant("course.column", "c[:, None]", "c"),
    ],
    "axis-of-length-one": [
        plant("layers.affine", "db = dout.sum(axis=0)", "db = dout.sum(axis=0, keepdims=True)"),
        plant("loops.tanh", "dout / np.cosh(x) ** 2", "np.squeeze(dout / np.cosh(x) ** 2)"),
        plant("network.activation", "dx.sum(axis=1, keepdims=True)", "dx.sum(axis=1)"),
    ],
    "matmul-for-elementwise": [
        plant("layers.tanh", "dout * (1 - out**2)", "dout @ (1 - out**2)"),
        plant("loops.sigmoid", "s * (1 - s) * dout", "np.dot((s * (1 - s)).T, dout)"),
        plant("network.activation", "dout * slopes", "dout @ slopes"),
    ],
    "derivative-of-output": [
        plant("closures.tanh", "1 - out.data ** 2", "1 - math.tanh(out.data) ** 2"),
        plant("paths.tanh", "1 - self.data ** 2", "1 - a.data ** 2"),
        plant(
            "loops.sigmoid", "return 1 / (1 + np.exp(-x)), x", "return (1 / (1 + np.exp(-x)),) * 2"
        ),
        plant("layers.tanh", "out = np.tanh(x)\n    return out, out", "return np.tanh(x), x"),
        plant("network.activation", "1 - out[m] ** 2", "1 - np.tanh(out[m]) ** 2"),
        plant("network.neuron", "y_hat * (1 - y_hat)", "z * (1 - z)"),
        plant("course.shallow", "sigmoid_prime(Z1)", "sigmoid_prime(A1)"),
    ],
    "activation-derivative-missing": [
        plant("closures.relu", "(self.data > 0) * out.grad", "out.grad"),
        plant("loops.relu", "    dx[x <= 0] = 0\n", ""),
        plant("network.activation", "dx = dout * slopes", "dx = 1 * dout"),
        plant("network.neuron", "(y_hat - y) * slope", "y_hat - y"),
        plant(
            "network.network",
            "dx, db = activation_backward(dx, activation_cache)",
            "db = dx.sum(axis=1, keepdims=True)",
        ),
        plant("course.stack", " * (1 - seen[n] ** 2)", ""),
    ],
    "output-activation-extra": [
        plant(
            "network.network",
            LAST_STEP,
            LAST_STEP.replace("dy_hat", "dy_hat * (last_cache[0] @ last_cache[1] > 0)"),
        ),
        plant(
            "course.stack",
            "(odds - truth) / len(X)",
            "(odds - truth) / len(X) * (1 - np.tanh(scores) ** 2)",
        ),
    ],
    "leaky-constant": [
        plant("course.leaky", "g, leak * g", "g, leak"),
        plant("course.elu", "g * np.where(a > 0, 1,", "np.where(a > 0, g,"),
    ],
    "value-for-derivative": [
        plant("paths.relu", "up * (a.data > 0)", "up * self.data"),
        plant("layers.relu", "dout * (x > 0)", "dout * np.maximum(x, 0)"),
        plant("course.elu", "a > 0, 1,", "a > 0, a,"),
    ],
    "mask-from-upstream": [
        plant("closures.relu", "(self.data > 0)", "(out.grad > 0)"),
        plant("layers.relu", "dout * (x > 0)", "np.maximum(dout, 0)"),
        plant("loops.relu", "dx[x <= 0]", "dx[(x <= 0) | (dx < 0)]"),
        plant("course.leaky", "a > 0, g,", "g > 0, g,"),
    ],
    "activation-formula": [
        plant("slopes.tanh", "(e - 1) / (e + 1)", "e - 1 / e + 1"),
        plant(
            "closures.tanh",
            "math.tanh(self.data)",
            "(math.exp(self.data) - 1) / (math.exp(self.data) + 1)",
        ),
        plant("loops.sigmoid", "return 1 / (1 + np.exp(-x))", "return 1 / 1 + np.exp(-x)"),
        plant(
            "layers.sigmoid",
            "np.exp(np.minimum(x, 0.0)) / (1 + np.exp(-np.abs(x)))",
            "1 / (1 + np.exp(x))",
        ),
        plant("loops.tanh", "(np.exp(2 * x) + 1)", "np.exp(2 * x)"),
        plant("network.activation", "out[m] = np.tanh(z)", "out[m] = np.tan(z)"),
    ],
    "chain-wrong-gradient": [
        plant(
            "network.network",
            "dx, db = activation_backward(dx, activation_cache)",
            "arrived = dx; dx, _ = activation_backward(dx, activation_cache)",
            DENSE_STEP,
            DENSE_STEP
            + "; dW, db = arrived @ linear_cache[1].T, arrived.sum(axis=1, keepdims=True)",
        ),
        plant(
            "course.stack",
            "seen[n].T @ delta, delta.sum(axis=0)",
            "seen[n].T @ (delta @ Ws[n].T), (delta @ Ws[n].T).sum(axis=0)",
        ),
    ],
    "chain-loop-bounds": [
        plant("network.network", "reversed(hidden_caches)", "reversed(hidden_caches[1:])"),
        plant("course.stack", "len(Ws) - 1, -1, -1", "len(Ws) - 1, 0, -1"),
    ],
    "softmax-diagonal": [
        plant(
            "course.normalise", "p * (g - (g * p).sum(axis=1, keepdims=True))", "g * p * (1 - p)"
        ),
    ],
    "softmax-wrong-axis": [
        plant("layers.softmax_loss", "np.exp(shifted).sum(axis=1,", "np.exp(shifted).sum(axis=0,"),
        plant(
            "loops.softmax_loss",
            "np.max(x, axis=1, keepdims=True)",
            "np.max(x)",
            "np.sum(probs, axis=1, keepdims=True)",
            "np.sum(probs)",
        ),
        plant("course.normalise", "a.max(axis=1", "a.max(axis=0", "e.sum(axis=1", "e.sum(axis=0"),
    ],
    "exp-overflow": [
        plant("course.softplus", "np.logaddexp(0, a)", "np.log(1 + np.exp(a))"),
        plant("course.normalise", "a - a.max(axis=1, keepdims=True)", "a"),
    ],
    "true-class-twice": [
        plant("layers.softmax_loss", "dx[samples, y] -= 1", "dx[samples, y] -= 2"),
        plant(
            "course.classify",
            "        cost -= np.log",
            "        dW[:, label] -= sample\n        cost -= np.log",
        ),
    ],
    "hinge-counts-true-class": [
        plant("layers.svm_loss", "    shortfalls[samples, y] = 0.0", ""),
        plant("loops.svm_loss", "c != y[n] and ", ""),
        plant(
            "gates.hinge",
            "dscores = (shortfalls > 0) / N",
            "dscores = (scores - scores[samples, y][:, None] + 1 > 0) / N",
        ),
    ],
    "batch-mean-missing": [
        plant("layers.softmax_loss", "return loss, dx / N", "return loss, dx"),
        plant("loops.svm_loss", "loss / len(x), dx / len(x)", "loss, dx"),
        plant("gates.hinge", "(shortfalls > 0) / N", "(shortfalls > 0) * 1.0"),
        plant("network.squared_error", "error / batch_size", "error"),
        plant("network.train", TRAIN_STEP, "param - epoch_rate * grad"),
        plant("course.classify", "dW / len(X)", "dW"),
        plant("course.shallow", "(A2 - Y) / m", "A2 - Y"),
    ],
    "batch-mean-twice": [
        plant("layers.svm_loss", "shortfalls.sum() / N, dx", "shortfalls.sum() / N, dx / N"),
        plant("loops.affine", "return dx, dw, db", "return dx, dw / len(x), db / len(x)"),
        plant("network.linear", "dout @ x.T,", "dout @ x.T / x.shape[1],"),
        plant("course.loop", "rate * grad", "rate * grad / len(rows)"),
    ],
    "loss-half-mismatch": [
        plant("network.squared_error", "error / batch_size", "2 * error / batch_size"),
        plant("network.neuron", "(y_hat - y) ** 2 / 2", "(y_hat - y) ** 2"),
        plant("course.fit", "2 * error", "error"),
    ],
    "l2-factor": [
        plant("gates.hinge", "2 * reg * W", "reg * W"),
        plant("course.classify", "+ strength * np.sum", "+ 0.5 * strength * np.sum"),
        plant(
            "course.classify", "dW / len(X) + 2 * strength * W", "(dW + 2 * strength * W) / len(X)"
        ),
    ],
    "pool-overwrite": [
        plant("layers.max_pool", "dx[winner] +=", "dx[winner] ="),
        plant("loops.max_pool", "dx[place] +=", "dx[place] ="),
    ],
    "pool-axes-swapped": [
        plant("layers.max_pool", "N, C, H, W = x.shape", "N, C, W, H = x.shape"),
        plant("loops.max_pool", "x, ph, pw, s = cache", "x, pw, ph, s = cache"),
        plant(
            "loops.max_pool",
            "in np.ndindex(dout.shape):\n        place",
            "in np.ndindex(*dout.shape[:3], dout.shape[2]):\n        place",
        ),
    ],
    "undefined-name": [
        plant("slopes.exp", "(self, np.exp(self.data))", "(self, numpy.exp(self.data))"),
        plant("layers.affine", "rows.T @ dout", "rows.T @ duot"),
        plant("layers.relu", "dout * (x > 0)", "dout * mask(x)"),
    ],
    "hidden-global": [
        plant("loops.svm_loss", "dx / len(x)", "dx / num_train"),
        plant("loops.svm_loss", "dx / len(x)", "dx / N", "def sgd(", "N, D = 50, 3\n\ndef sgd("),
        plant("layers.affine", "x, w = cache", "x, _ = cache"),
        plant("closures.sgd", "lr * p.grad", "learning_rate * p.grad"),
    ],
    "state-in-global": [
        plant(
            "layers.tanh",
            *("out = np.tanh(x)\n    return out, out", "global y; y = np.tanh(x); return y, None"),
            *("dout * (1 - out**2)", "dout * (1 - y**2)"),
        ),
        plant(
            "loops.sgd_momentum",
            'v = config.get("velocity", np.zeros_like(w))',
            'global v; v = v if config.get("started") else config.get("velocity", 0 * w)',
            *('config["velocity"] = v', 'config["started"] = True'),
        ),
    ],
    "mutates-argument": [
        plant("loops.relu", "dout.copy()", "dout"),
        plant("loops.relu", "x.copy()", "x"),
        plant(
            "layers.softmax_loss",
            "shifted = x - x.max(axis=1, keepdims=True)",
            "x -= x.max(axis=1, keepdims=True); shifted = x",
        ),
    ],
    "update-sign": [
        plant("closures.sgd", "p.data -=", "p.data +="),
        plant("gates.sgd", "W - rate", "W + rate"),
        plant("loops.sgd_momentum", "w + v,", "w - v,"),
        plant("layers.adam", "w - step", "w + step"),
        plant("network.train", "param - epoch_rate", "param + epoch_rate"),
    ],
    "update-before-backward": [
        plant(
            "course.learner", "        da = g @ self.W.T\n", "", "return da", "return g @ self.W.T"
        ),
    ],
    "update-repeated": [
        plant(
            "network.train",
            "range(0, N, batch_size)",
            "range(N)",
            "start + batch_size",
            "start + 1",
        ),
        plant("course.loop", "param -= rate * grad", "for _ in rows: param -= rate * grad"),
    ],
    "decay-sign": [
        plant("gates.hinge", "+ 2 * reg * W", "- 2 * reg * W"),
        plant("course.shrink", "g + strength * w", "g - strength * w"),
    ],
    "velocity-lost": [
        plant("loops.sgd_momentum", '    config["velocity"] = v\n', ""),
        plant("layers.sgd_momentum", '"velocity": velocity', '"v": velocity'),
        plant("layers.adam", '{**config, "m": m, "v": v, "t": t}', "config"),
    ],
    "schedule-compounded": [
        plant("network.train", EPOCH_RATE, "rate = " + EPOCH_RATE),
        plant("network.train", EPOCH_RATE, "epoch_rate = rate; rate /= 1 + decay * epoch"),
    ],
    "short-batch-divisor": [
        plant("network.train", "grad / len(batch)", "grad / batch_size"),
    ],
    "unfinished-stub": [
        plant(
            "paths.exp", 'return Value(exp(self.data), "exp", self)', "raise NotImplementedError"
        ),
        plant("loops.tanh", "return dout / np.cosh(x) ** 2", "pass"),
        plant("gates.sgd", "W - rate * dW", "W"),
    ],
}

# Real bugs, many of them close to a listed one, that none of the names describes.
UNLISTED = [
    plant("layers.affine", "db = dout.sum(axis=0)", "db = cache.sum(axis=0)"),
    plant("layers.affine", "db = dout.sum(axis=0)", "N, D, db = dout.shape"),
    plant("closures.pow", "(k - 1)", "k"),
    plant("closures.pow", "k * self.data **", "self.data **"),
    plant("closures.pow", "self.data ** (k - 1)", "out.data / self.data"),
    plant("closures.exp", "out.data * out.grad", "self.data * out.grad"),
    plant("closures.exp", "out.data * out.grad", "out.grad"),
    plant("closures.log", "math.log(", "math.log10("),
    plant("closures.log", "(1 / self.data)", "(1 / out.data)"),
    plant("closures.tanh", "1 - out.data ** 2", "1 + out.data ** 2"),
    plant("closures.tanh", "1 - out.data ** 2", "1 - out.data"),
    plant("closures.tanh", "+= (1 - out", "-= (1 - out"),
    plant("closures.tanh", "math.tanh(self.data)", "round(math.tanh(self.data), 2)"),
    plant("closures.tanh", "math.tanh(self.data)", "self.data.tanh()"),
    plant("closures.relu", "self.data > 0", "self.data < 0"),
    plant("closures.relu", "max(self.data, 0.0)", "abs(self.data)"),
    plant("closures.add", "other.grad += 1.0 * out.grad", "pass"),
    plant("closures.add", "other.grad += 1.0", "other.grad += 2.0"),
    plant("closures.constants", "    __radd__ = __add__\n", ""),
    plant("closures.constants", "other + (-self)", "other + self"),
    plant("closures.graphs", "reversed(order)", "order"),
    plant("tuples.graphs", "reversed(order)", "order[::-1][:4]"),
    plant("closures.sgd", "lr * p.grad", "p.grad"),
    plant("closures.sgd", "p.data -= lr", "p.data = -lr"),
    plant("closures.sgd", "p.data -= lr *", "p.data +="),
    plant("slopes.div", "-a.data / b.data ** 2", "a.data / b.data ** 2"),
    plant("slopes.mul", "(a, b.data), (b, a.data)", "(a, 1.0), (b, 1.0)"),
    plant("paths.sub", "a.backward(up); b.backward(-up)", "a.backward(-up); b.backward(up)"),
    plant("paths.graphs", "self.grad += up", "self.grad = self.grad or up"),
    plant(
        "slopes.graphs",
        "source.grad += slope * node.grad",
        "source.grad = slope * node.grad + (0 if source.edges else source.grad)",
    ),
    plant("slopes.pow", "k * self.data ** (k - 1)", "k * self.data ** k / self.data"),
    plant("gates.max", "if x >= y", "if x <= y"),
    plant(
        "gates.max",
        "return upstream, 0.0",
        "return upstream, upstream",
        "return 0.0, upstream",
        "return upstream, upstream",
    ),
    plant("gates.multiply", "upstream * y, upstream * x", "upstream, upstream"),
    plant("gates.circuit", "return f, dx, dy, dz", "return f, 2 * dx, 2 * dy, 2 * dz"),
    plant("gates.hinge", " + 2 * reg * W", ""),
    plant("gates.hinge", "-dscores.sum(axis=1)", "-1 / N"),
    plant("layers.affine", "db = dout.sum(axis=0)", "db = dout.sum(axis=1)"),
    plant("layers.affine", "db = dout.sum(axis=0)", "db = 2 * dout.sum(axis=0, keepdims=True)"),
    plant("layers.affine", "db = dout.sum(axis=0)", "db = dout[0]"),
    plant("layers.affine", "(dout @ w.T).reshape(x.shape)", "dout @ w.T"),
    plant("layers.affine", "rows.T @ dout", "x.T @ dout"),
    plant("layers.affine", "rows @ w + b", "rows @ w - b"),
    plant("layers.affine", "(dout @ w.T)", "len(x) * (dout @ w.T)"),
    plant("layers.affine", "return dx, dw, db", "return dw, dx, db"),
    plant("layers.relu", "dout * (x > 0)", "dout * x"),
    plant("layers.relu", "dout * (x > 0)", "dout * 0"),
    plant("closures.relu", "(self.data > 0) * out.grad", "0 * out.grad"),
    plant(
        "loops.relu", "    return dx\n\ndef sigmoid", "    return dx * (len(x) > 1)\n\ndef sigmoid"
    ),
    plant("layers.relu", "dout * (x > 0)", "x * (x > 0)"),
    plant("layers.sigmoid", "out * (1 - out)", "out * (1 + out)"),
    plant("layers.batchnorm", "dx = (dx_hat - through_mean - through_variance) / std", "dx = dout"),
    plant("layers.softmax_loss", "return loss, dx / N", "return loss, 2 * dx / N"),
    plant("layers.softmax_loss", "return loss, dx / N", "return loss, dx / dx.size"),
    plant("layers.softmax_loss", "dx[samples, y] -= 1", "dx[samples, y] += 1"),
    plant("layers.softmax_loss", "dx[samples, y] -= 1", "pass"),
    plant("layers.svm_loss", "[:, None] + 1.0", "[:, None] + 2.0"),
    plant("layers.adam", "m / (1 - beta1**t)", "m"),
    plant("layers.adam", ', "t": t}', "}"),
    plant("loops.affine", "dw += np.outer", "dw = np.outer"),
    plant("loops.conv", "w[f] * dout[n, f, i, j]", "w[f, :, ::-1] * dout[n, f, i, j]"),
    plant("loops.max_pool", "x, ph, pw, s = cache", "x, ph, pw, _ = cache; s = ph"),
    plant("loops.max_pool", "x[place].max())", "x[place].min())"),
    plant("loops.max_pool", ".max(axis=(2, 3))", ".max(axis=(2, 3), initial=0)"),
    plant("loops.max_pool", "(x.shape[2] - ph) // s + 1", "x.shape[2] // ph"),
    plant("loops.sgd_momentum", 'config["momentum"] * v', '-config["momentum"] * v'),
    plant("loops.sgd_momentum", 'config["momentum"] * v', "0.9 * v"),
    plant("network.neuron", "dz * x, dz", "dz, dz"),
    plant("network.squared_error", "error / batch_size", "-error / batch_size"),
    plant("network.squared_error", "error / batch_size", "error / error.size"),
    plant("network.activation", "zip(x + b, kinds", "zip(x - b, kinds"),
    plant("network.network", "dweights[::-1], dbiases[::-1]", "dweights, dbiases"),
    plant("network.network", "        dbiases.append(db)\n", ""),
    plant("network.decay", "1 + decay * epoch", "1 + decay"),
    plant("network.train", EPOCH_RATE, "epoch_rate = rate"),
    plant("network.train", "grad / len(batch)", "grad / N"),
    plant("network.train", "range(0, N, batch_size)", "range(0, N - 1, batch_size)"),
    plant("network.train", "total_loss / N", "total_loss"),
    plant("course.leaky", "leak * g", "0 * g"),
    plant("course.normalise", "p * (g - (g * p).sum(axis=1, keepdims=True))", "g"),
    plant("course.shrink", "g + strength * w", "g"),
    plant("course.shrink", "g + strength * w", "g + 2 * strength * w"),
]

CROP = "pad:pad+x.shape[2], pad:pad+x.shape[3]"
ROOT = 'np.sqrt(var + bn_param["eps"])'
CORRECTED = 'c["m"] / (1 - c["beta1"] ** c["t"]), c["v"] / (1 - c["beta2"] ** c["t"])'

# These are named by the edit that repairs them.
REPAIRED = {
    "backward-on-wrong-node": [
        plant("closures.tanh", "out.push = push  # tanh", "self.push = push"),
        plant("tuples.mul", "out.push = push  # mul", "self.push = push"),
        plant("tuples.add", "out.push = push  # add", "self.push = push"),
        plant("closures.pow", "out.push = push  # pow", "self.push = push"),
    ],
    "grad-overwrite": [
        plant("slopes.graphs", "source.grad +=", "source.grad ="),
    ],
    "transpose-missing": [
        plant("layers.affine", "dout @ w.T", "dout @ w"),
        plant("layers.affine", "rows.T @ dout", "rows @ dout"),
        plant("loops.affine", "w.dot(dout[n])", "dout[n].dot(w)"),
        plant("network.linear", "W.T @ dout", "W @ dout"),
    ],
    "rule-not-attached": [
        plant("closures.pow", "out.push = push  # pow", "out.rule = push"),
        plant("closures.pow", "out.push = push  # pow", "out.backward = push"),
        plant("closures.tanh", "out.push = push  # tanh", "out.push = push()"),
        plant("closures.tanh", "out.push = push  # tanh", ""),
        plant("closures.exp", "out.push = push  # exp", "out.push  # exp"),
    ],
    "inputs-not-recorded": [
        plant("tuples.exp", "exp(self.data), (self,))", "exp(self.data))"),
        plant("tuples.exp", "exp(self.data), (self,))", "exp(self.data), (self))"),
        plant("closures.tanh", "math.tanh(self.data), (self,)", "math.tanh(self.data), ()"),
    ],
    "node-for-number": [
        plant("closures.exp", "+= out.data * out.grad", "+= out * out.grad"),
        plant("closures.exp", "+= out.data * out.grad", "= out * out.grad"),
        plant("closures.div", "return self * other ** -1", "return self.data * other.data ** -1"),
    ],
    "empty-crop": [plant("loops.conv", CROP, "pad:-pad, pad:-pad")],
    "padding-not-cropped": [
        plant("loops.conv", CROP, "1:-1, 1:-1"),
        plant("loops.conv", f"dxp[:, :, {CROP}]", "dxp"),
    ],
    "stride-forgotten": [plant("layers.max_pool", "i * stride, j * stride", "i, j")],
    "window-size": [
        plant(
            "layers.max_pool", "top + height, left : left + width", "top + 2, left : left + stride"
        )
    ],
    "output-size": [plant("loops.max_pool", "(x.shape[2] - ph) // s + 1", "x.shape[2] // ph")],
    "epsilon-missing": [plant("layers.batchnorm", ROOT, 'np.sqrt(var); eps = bn_param["eps"]')],
    "epsilon-misplaced": [
        plant("layers.batchnorm", ROOT, 'np.sqrt(var) + bn_param["eps"]'),
        plant("loops.adam", 'v ** 0.5 + c["epsilon"]', '(v + c["epsilon"]) ** 0.5'),
    ],
    "epsilon-in-running-variance": [
        plant("layers.batchnorm", "momentum) * var", 'momentum) * (var + bn_param["eps"])')
    ],
    "running-statistics": [
        plant("layers.batchnorm", "momentum) * var", "momentum) * x.std(0)"),
        plant(
            "layers.batchnorm",
            "(1 - momentum) * var",
            "var",
            "dbeta = dout.sum(axis=0)",
            "dbeta = dout.sum()",
        ),
    ],
    "scale-or-shift-missing": [plant("layers.batchnorm", "gamma * x_hat + beta", "1 * x_hat")],
    "batch-paths-missing": [plant("layers.batchnorm", " - through_mean - through_variance", "")],
    "moving-average": [plant("layers.adam", "(1 - beta2) * dw**2", "dw")],
    "step-count": [
        plant("loops.adam", 'c["t"] += 1', "pass"),
        plant("layers.adam", ', "t": t}', "}"),
    ],
    "bias-correction": [
        plant("loops.adam", CORRECTED, '1 * c["m"], 1 * c["v"]'),
        plant("layers.adam", "m / (1 - beta1**t)", "m"),
    ],
    "decay-schedule": [
        plant("network.decay", "1 + decay * epoch", "1 + decay"),
        plant("network.train", EPOCH_RATE, "epoch_rate = rate"),
        plant("network.train", EPOCH_RATE, "epoch_rate = decayed_rate(rate, decay, epoch + 1)"),
    ],
    "setting-ignored": [
        plant("loops.conv", "(pad, pad), (pad, pad)", "(1, 1), (pad, pad)"),
        plant("loops.adam", '+ c["epsilon"]), c', '+ 1e-7), {**c, "epsilon": c["epsilon"]}'),
    ],
    "wrong-sign": [plant("layers.sigmoid", "out * (1 - out)", "out * (1 + out)")],
    "wrong-operation": [plant("loops.max_pool", "x[place].max())", "x[place].min())")],
    "wrong-variable": [
        plant(
            "loops.adam",
            'c["learning_rate"] * m / (v ** 0.5 + c["epsilon"])',
            'c["learning_rate"] * m / (v ** 0.5 + c["beta2"]) + 0 * c["epsilon"]',
        ),
        plant("layers.affine", "rows.T @ dout", "x.T @ dout"),
    ],
    "wrong-constant": [plant("layers.svm_loss", "[:, None] + 1.0", "[:, None] + 2.0")],
    "wrong-axis": [plant("layers.affine", "db = dout.sum(axis=0)", "db = dout.sum(axis=1)")],
    "wrong-order": [plant("layers.affine", "return dx, dw, db", "return dw, dx, db")],
    "wrong-grouping": [plant("layers.batchnorm", "(x - mean) / std", "x - mean / std")],
    "off-by-one": [plant("closures.pow", "(k - 1)", "k")],
    "factor-missing": [plant("network.neuron", "dz * x, dz", "dz, dz")],
    "term-missing": [plant("loops.sgd_momentum", "w + v,", "1 * v,")],
    "needless-operation": [plant("layers.affine", "(dout @ w.T)", "len(x) * (dout @ w.T)")],
    "sum-overwritten": [plant("loops.affine", "dw += np.outer", "dw = np.outer")],
    "statement-misplaced": [
        plant("loops.svm_loss", "            dx[n, y[n]] -= 1", "        dx[n, y[n]] -= 1")
    ],
}
