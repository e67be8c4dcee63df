"""The cells of a right answer, written as a student might. The sample class varies them."""

IMPORTS = """\
import math
import random
"""

VALUE = """\
class Value:
    def __init__(self, data, parents=()):
        self.data = data
        self.grad = 0.0
        self.parents = parents
        self.send_back = lambda: None

    def __add__(self, other):
        other = as_value(other)
        out = Value(self.data + other.data, (self, other))

        def send_back():
            self.grad += out.grad
            other.grad += out.grad

        out.send_back = send_back
        return out

    def __mul__(self, other):
        other = as_value(other)
        out = Value(self.data * other.data, (self, other))

        def send_back():
            self.grad += other.data * out.grad
            other.grad += self.data * out.grad

        out.send_back = send_back
        return out

    def __pow__(self, n):
        out = Value(self.data**n, (self,))

        def send_back():
            if n != 0:
                self.grad += n * self.data ** (n - 1) * out.grad

        out.send_back = send_back
        return out

    def exp(self):
        out = Value(math.exp(self.data), (self,))

        def send_back():
            self.grad += out.data * out.grad

        out.send_back = send_back
        return out

    def log(self):
        out = Value(math.log(self.data), (self,))

        def send_back():
            self.grad += out.grad / self.data

        out.send_back = send_back
        return out

    def tanh(self):
        out = Value(math.tanh(self.data), (self,))

        def send_back():
            self.grad += (1 - out.data**2) * out.grad

        out.send_back = send_back
        return out

    def relu(self):
        out = Value(max(self.data, 0.0), (self,))

        def send_back():
            self.grad += out.grad if self.data > 0 else 0.0

        out.send_back = send_back
        return out

    def __neg__(self):
        return self * -1

    def __sub__(self, other):
        return self + -other

    def __truediv__(self, other):
        return self * other**-1

    def __radd__(self, number):
        return self + number

    def __rmul__(self, number):
        return self * number

    def __rsub__(self, number):
        return Value(number) - self

    def __rtruediv__(self, number):
        return Value(number) / self

    def backward(self):
        self.grad = 1.0
        for node in reversed(parents_first(self, [], set())):
            node.send_back()
"""

HELPERS = """\
def as_value(x):
    return x if isinstance(x, Value) else Value(x)


def parents_first(node, order, seen):
    if node not in seen:
        seen.add(node)
        for parent in node.parents:
            parents_first(parent, order, seen)
        order.append(node)
    return order
"""

SGD = """\
def sgd_step(params, lr):
    for p in params:
        p.data -= lr * p.grad
"""

TRAINING = """\
w = Value(random.uniform(-1, 1))
for step in range(100_000):
    loss = ((w * 2.0).tanh() - 0.5) ** 2
    w.grad = 0.0
    loss.backward()
    sgd_step([w], 0.1)
    print(step, loss.data)
"""

RIGHT = (IMPORTS, VALUE, HELPERS, SGD, TRAINING)
