import numpy as np


def linear_forward(A_prev, W, b):
    """Return Z, cache. Each column is a sample."""
    ### BEGIN SOLUTION
    return W @ A_prev + b, (A_prev, W)
    ### END SOLUTION


def linear_backward(dZ, cache):
    """Return dA_prev, dW, db. The last two are means over the samples."""
    ### BEGIN SOLUTION
    A_prev, W = cache
    return W.T @ dZ, dZ @ A_prev.T / dZ.shape[1], dZ.mean(axis=1, keepdims=True)
    ### END SOLUTION


def L_model_forward(X, parameters):
    """Return AL, caches. Hidden layers use ReLU, and the last one a sigmoid."""
    ### BEGIN SOLUTION
    A, caches = X, []
    for n in range(1, len(parameters) // 2 + 1):
        Z, cache = linear_forward(A, parameters[f"W{n}"], parameters[f"b{n}"])
        caches.append((A, cache))
        A = np.maximum(Z, 0)
    return 1 / (1 + np.exp(-Z)), caches
    ### END SOLUTION


def compute_cost(AL, Y):
    """Return the mean cross-entropy."""
    ### BEGIN SOLUTION
    return -np.mean(Y * np.log(AL) + (1 - Y) * np.log(1 - AL))
    ### END SOLUTION


def L_model_backward(AL, Y, caches):
    """Return a dict of dW1, db1, dW2, ..."""
    ### BEGIN SOLUTION
    grads, dZ = {}, AL - Y
    for n in range(len(caches), 0, -1):
        A_prev, cache = caches[n - 1]
        dA_prev, grads[f"dW{n}"], grads[f"db{n}"] = linear_backward(dZ, cache)
        dZ = dA_prev * (A_prev > 0)
    return grads
    ### END SOLUTION


def update_parameters(parameters, grads, learning_rate):
    """Return the parameters after one step of gradient descent."""
    ### BEGIN SOLUTION
    return {name: value - learning_rate * grads[f"d{name}"] for name, value in parameters.items()}
    ### END SOLUTION
