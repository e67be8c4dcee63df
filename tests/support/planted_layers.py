"""The `layers` assignment as another student would write it: with loops, masks and copies."""

LOOPS = """
import numpy as np

def affine_forward(x, w, b):
    out = np.dot(x.reshape(x.shape[0], -1), w)
    out += b
    return out, (x, w, b)

def affine_backward(dout, cache):
    x, w, b = cache
    dx, dw, db = np.zeros_like(x), np.zeros_like(w), np.zeros_like(b)
    for n in range(len(x)):
        dx[n] = w.dot(dout[n]).reshape(x[n].shape)
        dw += np.outer(x[n], dout[n])
        db += dout[n]
    return dx, dw, db

def relu_forward(x):
    out = x.copy()
    out[x < 0] = 0
    return out, x

def relu_backward(dout, x):
    dx = dout.copy()
    dx[x <= 0] = 0
    return dx

def sigmoid_forward(x):
    return 1 / (1 + np.exp(-x)), x

def sigmoid_backward(dout, x):
    s = 1 / (1 + np.exp(-x))
    return s * (1 - s) * dout

def tanh_forward(x):
    return (np.exp(2 * x) - 1) / (np.exp(2 * x) + 1), x

def tanh_backward(dout, x):
    return dout / np.cosh(x) ** 2

def batchnorm_forward(x, gamma, beta, p):
    mu, var = p["running_mean"], p["running_var"]
    if p["mode"] == "train":
        p["running_mean"] = mu + (1 - p["momentum"]) * (x.mean(0) - mu)
        p["running_var"] = var + (1 - p["momentum"]) * (x.var(0) - var)
        mu, var = x.mean(0), x.var(0)
    inv = (var + p["eps"]) ** -0.5
    return gamma * (x - mu) * inv + beta, (x - mu, inv, gamma)

def batchnorm_backward(dout, cache):
    centred, inv, gamma = cache
    dvar = -0.5 * (dout * gamma * centred).sum(0) * inv ** 3
    dcentred = dout * gamma * inv + 2 * centred * dvar / len(dout)
    return dcentred - dcentred.mean(0), np.sum(dout * centred * inv, 0), np.sum(dout, 0)

def conv_forward_naive(x, w, b, p):
    s, pad, (F, C, HH, WW) = p["stride"], p["pad"], w.shape
    xp = np.pad(x, ((0, 0), (0, 0), (pad, pad), (pad, pad)))
    out = np.zeros((len(x), F, (xp.shape[2] - HH) // s + 1, (xp.shape[3] - WW) // s + 1))
    for n, f, i, j in np.ndindex(out.shape):
        out[n, f, i, j] = (xp[n, :, i*s:i*s+HH, j*s:j*s+WW] * w[f]).sum() + b[f]
    return out, (x, xp, w, s, pad)

def conv_backward_naive(dout, cache):
    x, xp, w, s, pad = cache
    dxp, dw, (HH, WW) = np.zeros_like(xp), np.zeros_like(w), w.shape[2:]
    for n, f, i, j in np.ndindex(dout.shape):
        dxp[n, :, i*s:i*s+HH, j*s:j*s+WW] += w[f] * dout[n, f, i, j]
        dw[f] += xp[n, :, i*s:i*s+HH, j*s:j*s+WW] * dout[n, f, i, j]
    return dxp[:, :, pad:pad+x.shape[2], pad:pad+x.shape[3]], dw, np.sum(dout, axis=(0, 2, 3))

def max_pool_forward_naive(x, p):
    ph, pw, s = p["pool_height"], p["pool_width"], p["stride"]
    out = np.zeros((*x.shape[:2], (x.shape[2] - ph) // s + 1, (x.shape[3] - pw) // s + 1))
    for i, j in np.ndindex(out.shape[2:]):
        out[:, :, i, j] = x[:, :, i*s:i*s+ph, j*s:j*s+pw].max(axis=(2, 3))
    return out, (x, ph, pw, s)

def max_pool_backward_naive(dout, cache):
    x, ph, pw, s = cache
    dx = np.zeros_like(x)
    for n, c, i, j in np.ndindex(dout.shape):
        place = np.s_[n, c, i*s:i*s+ph, j*s:j*s+pw]
        dx[place] += (x[place] == x[place].max()) * dout[n, c, i, j]
    return dx

def svm_loss(x, y):
    loss, dx = 0.0, np.zeros_like(x)
    for n, c in np.ndindex(x.shape):
        margin = x[n, c] - x[n, y[n]] + 1
        if c != y[n] and margin > 0:
            loss += margin
            dx[n, c] += 1
            dx[n, y[n]] -= 1
    return loss / len(x), dx / len(x)

def softmax_loss(x, y):
    probs = np.exp(x - np.max(x, axis=1, keepdims=True))
    probs /= np.sum(probs, axis=1, keepdims=True)
    truth = np.eye(x.shape[1])[y]
    return -np.sum(truth * np.log(probs)) / x.shape[0], (probs - truth) / x.shape[0]

def sgd(w, dw, config):
    w -= config["learning_rate"] * dw
    return w, config

def sgd_momentum(w, dw, config):
    v = config.get("velocity", np.zeros_like(w))
    v = config["momentum"] * v - config["learning_rate"] * dw
    config["velocity"] = v
    return w + v, config

def adam(w, dw, c):
    c["t"] += 1
    c["m"] += (1 - c["beta1"]) * (dw - c["m"])
    c["v"] += (1 - c["beta2"]) * (dw * dw - c["v"])
    m, v = c["m"] / (1 - c["beta1"] ** c["t"]), c["v"] / (1 - c["beta2"] ** c["t"])
    return w - c["learning_rate"] * m / (v ** 0.5 + c["epsilon"]), c
"""
