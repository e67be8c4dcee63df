"""Right engines of different construction, as source text in which to plant bugs."""

_SGD = """

def sgd_step(params, lr):
    for p in params:
        p.data -= lr * p.grad
"""

# A closure in each op, children in a set, and sub, div and neg built from other ops.
CLOSURES = (
    """
import math

class Value:
    def __init__(self, data, children=()):
        self.data = data
        self.grad = 0.0
        self.children = set(children)
        self.push = lambda: None

    def __add__(self, other):
        other = other if isinstance(other, Value) else Value(other)  # add
        out = Value(self.data + other.data, (self, other))
        def push():
            self.grad += 1.0 * out.grad
            other.grad += 1.0 * out.grad
        out.push = push  # add
        return out

    def __mul__(self, other):
        other = other if isinstance(other, Value) else Value(other)  # mul
        out = Value(self.data * other.data, (self, other))
        def push():
            self.grad += other.data * out.grad
            other.grad += self.data * out.grad
        out.push = push  # mul
        return out

    def __pow__(self, k):
        out = Value(self.data ** k, (self,))
        def push():
            self.grad += k * self.data ** (k - 1) * out.grad
        out.push = push  # pow
        return out

    def exp(self):
        out = Value(math.exp(self.data), (self,))
        def push():
            self.grad += out.data * out.grad
        out.push = push  # exp
        return out

    def log(self):
        out = Value(math.log(self.data), (self,))
        def push():
            self.grad += (1 / self.data) * out.grad
        out.push = push  # log
        return out

    def tanh(self):
        out = Value(math.tanh(self.data), (self,))
        def push():
            self.grad += (1 - out.data ** 2) * out.grad
        out.push = push  # tanh
        return out

    def relu(self):
        out = Value(max(self.data, 0.0), (self,))
        def push():
            self.grad += (self.data > 0) * out.grad
        out.push = push  # relu
        return out

    def __neg__(self):
        return self * -1

    def __sub__(self, other):
        return self + (-other)

    def __truediv__(self, other):
        return self * other ** -1

    __radd__ = __add__
    __rmul__ = __mul__

    def __rsub__(self, other):
        return other + (-self)

    def __rtruediv__(self, other):
        return other * self ** -1

    def backward(self):
        order, seen = [], set()
        def visit(node):
            if node not in seen:
                seen.add(node)
                for child in node.children:
                    visit(child)
                order.append(node)
        visit(self)
        self.grad = 1.0
        for node in reversed(order):
            node.push()
"""
    + _SGD
)

# Each op stores its local slopes, and one loop applies the chain rule. NumPy does the arithmetic.
SLOPES = (
    """
import numpy as np

def wrap(x):
    return x if isinstance(x, Value) else Value(x)

def add(a, b):
    a, b = wrap(a), wrap(b)
    return Value(a.data + b.data, [(a, 1.0), (b, 1.0)])

def mul(a, b):
    a, b = wrap(a), wrap(b)
    return Value(a.data * b.data, [(a, b.data), (b, a.data)])

def neg(a):
    return Value(-a.data, [(a, -1.0)])

def sub(a, b):
    return add(a, neg(wrap(b)))

def div(a, b):
    a, b = wrap(a), wrap(b)
    return Value(a.data / b.data, [(a, 1 / b.data), (b, -a.data / b.data ** 2)])

class Value:
    def __init__(self, data, edges=()):
        self.data, self.grad, self.edges = np.float64(data), 0.0, edges

    def __add__(self, other): return add(self, other)
    def __radd__(self, other): return add(other, self)
    def __mul__(self, other): return mul(self, other)
    def __rmul__(self, other): return mul(other, self)
    def __sub__(self, other): return sub(self, other)
    def __rsub__(self, other): return sub(other, self)
    def __truediv__(self, other): return div(self, other)
    def __rtruediv__(self, other): return div(other, self)
    def __neg__(self): return neg(self)

    def __pow__(self, k):
        return Value(self.data ** k, [(self, k * self.data ** (k - 1))])

    def exp(self):
        return Value(np.exp(self.data), [(self, np.exp(self.data))])

    def log(self):
        return Value(np.log(self.data), [(self, 1 / self.data)])

    def tanh(self):
        e = (self * 2).exp()
        return (e - 1) / (e + 1)

    def relu(self):
        return Value(np.maximum(self.data, 0), [(self, float(self.data > 0))])

    def backward(self):
        users, stack = {self: 0}, [self]
        while stack:
            for source, _ in stack.pop().edges:
                if source not in users:
                    stack.append(source)
                users[source] = users.get(source, 0) + 1
        self.grad = 1.0
        ready = [self]
        while ready:
            node = ready.pop()
            for source, slope in node.edges:
                source.grad += slope * node.grad
                users[source] -= 1
                if users[source] == 0:
                    ready.append(source)
"""
    + _SGD
)

# Nodes name their op, every op is a primitive, and a recursive pass walks each path separately.
PATHS = (
    """
from math import exp, log, tanh

class Value:
    __slots__ = ("data", "grad", "op", "a", "b")

    def __init__(self, data, op=None, a=None, b=None):
        self.data, self.grad, self.op, self.a, self.b = float(data), 0.0, op, a, b

    @staticmethod
    def of(x):
        return x if isinstance(x, Value) else Value(x)

    def __add__(self, o): o = Value.of(o); return Value(self.data + o.data, "+", self, o)
    def __sub__(self, o): o = Value.of(o); return Value(self.data - o.data, "-", self, o)
    def __mul__(self, o): o = Value.of(o); return Value(self.data * o.data, "*", self, o)
    def __truediv__(self, o): o = Value.of(o); return Value(self.data / o.data, "/", self, o)
    def __radd__(self, c): return Value(c) + self
    def __rsub__(self, c): return Value(c) - self
    def __rmul__(self, c): return Value(c) * self
    def __rtruediv__(self, c): return Value(c) / self
    def __neg__(self): return Value(-self.data, "neg", self)
    def __pow__(self, k): return Value(self.data ** k, "**", self, k)
    def exp(self): return Value(exp(self.data), "exp", self)
    def log(self): return Value(log(self.data), "log", self)
    def tanh(self): return Value(tanh(self.data), "tanh", self)
    def relu(self): return Value(max(self.data, 0.0), "relu", self)

    def backward(self, up=1.0):
        self.grad += up
        op, a, b = self.op, self.a, self.b
        if op == "+":
            a.backward(up); b.backward(up)
        elif op == "-":
            a.backward(up); b.backward(-up)
        elif op == "*":
            a.backward(up * b.data); b.backward(up * a.data)
        elif op == "/":
            a.backward(up / b.data); b.backward(-up * self.data / b.data)
        elif op == "neg":
            a.backward(-1 * up)
        elif op == "**":
            a.backward(up * b * a.data ** (b - 1))
        elif op == "exp":
            a.backward(up * self.data)
        elif op == "log":
            a.backward(up / a.data)
        elif op == "tanh":
            a.backward(up * (1 - self.data ** 2))
        elif op == "relu":
            a.backward(up * (a.data > 0))
"""
    + _SGD
)

ENGINES = {"closures": CLOSURES, "slopes": SLOPES, "paths": PATHS}
