import numpy as np


def forwardLeakyRelu(x):
    """Return out, cache. The slope left of zero is 0.01."""
    ### BEGIN SOLUTION
    return np.where(x > 0, x, 0.01 * x), x
    ### END SOLUTION


def backwardLeakyRelu(upstreamGradient, cache):
    """Return dx."""
    ### BEGIN SOLUTION
    return np.where(cache > 0, upstreamGradient, 0.01 * upstreamGradient)
    ### END SOLUTION


def svmLoss(W, X, y, reg):
    """Return loss, dW for the hinge loss of the scores X W, with an L2 penalty."""
    ### BEGIN SOLUTION
    scores, rows = X @ W, np.arange(len(X))
    margins = np.maximum(0, scores - scores[rows, y, None] + 1)
    margins[rows, y] = 0
    dscores = (margins > 0).astype(float)
    dscores[rows, y] = -dscores.sum(axis=1)
    loss = margins.sum() / len(X) + reg * np.sum(W**2)
    return loss, X.T @ dscores / len(X) + 2 * reg * W
    ### END SOLUTION


def momentumStep(w, dw, velocity, rate):
    """Return w, velocity after one step with a momentum of 0.9."""
    ### BEGIN SOLUTION
    velocity = 0.9 * velocity - rate * dw
    return w + velocity, velocity
    ### END SOLUTION
