import student


def model_cost(X, Y, parameters):
    AL, caches = student.L_model_forward(X, parameters)
    return student.compute_cost(AL, Y), AL, caches


def model_gradients(AL, Y, caches):
    grads = student.L_model_backward(AL, Y, caches)
    return {name[1:]: grad for name, grad in grads.items() if name.startswith(("dW", "db"))}
