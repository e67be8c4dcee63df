"""Right tensor engines, each built in its own way. The bundled master is one more."""

# Closures that add to their inputs. Subtraction and division are built on other ops.
CLOSURES = """
import numpy as np

def shrink(g, shape):
    if g.shape != shape:
        g = g.sum(axis=tuple(range(g.ndim - len(shape))))
        g = g.sum(axis=tuple(i for i, n in enumerate(shape) if n == 1), keepdims=True)
    return g

class Tensor:
    def __init__(self, data, parents=()):
        self.data = np.asarray(data, dtype=np.float32)
        self.grad = np.zeros_like(self.data)
        self.parents, self.step = set(parents), lambda: None

    def __add__(self, other):
        out = Tensor(self.data + other.data, (self, other))
        def step():
            self.grad += shrink(out.grad, self.data.shape)
            other.grad += shrink(out.grad, other.data.shape)
        out.step = step
        return out

    def __mul__(self, other):
        out = Tensor(self.data * other.data, [self, other])
        def step():
            self.grad += shrink(out.grad * other.data, self.data.shape)
            other.grad += shrink(out.grad * self.data, other.data.shape)
        out.step = step
        return out

    def __sub__(self, other):
        return self + other * Tensor(-1.0)

    def __truediv__(self, other):
        return self * other ** -1

    def __matmul__(self, other):
        out = Tensor(self.data @ other.data, (other, self))
        def step():
            self.grad += out.grad @ other.data.T
            other.grad += self.data.T @ out.grad
        out.step = step
        return out

    def unary(self, data, back):
        out = Tensor(data, (self,))
        def step():
            self.grad += back(out.grad)
        out.step = step
        return out

    def __pow__(self, k):
        return self.unary(self.data ** k, lambda g: g * k * self.data ** (k - 1))

    def exp(self):
        return self.unary(np.exp(self.data), lambda g: g * np.exp(self.data))

    def log(self):
        return self.unary(np.log(self.data), lambda g: g / self.data)

    def relu(self):
        return self.unary(self.data.clip(0), lambda g: np.where(self.data > 0, g, 0))

    def sum(self, axis=None, keepdims=False):
        kept = self.data.sum(axis, keepdims=True).shape
        return self.unary(self.data.sum(axis, keepdims=keepdims), lambda g: g.reshape(kept))

    def reshape(self, shape):
        return self.unary(self.data.reshape(shape), lambda g: g.reshape(self.data.shape))

    def transpose(self, axes):
        back = np.argsort(np.array(axes) % len(axes))
        return self.unary(self.data.transpose(axes), lambda g: g.transpose(back))

    def __getitem__(self, index):
        out = Tensor(self.data[index], (self,))
        out.step = lambda: np.add.at(self.grad, index, out.grad)
        return out

    def backward(self):
        order = []
        def visit(node):
            if node not in order:
                for parent in node.parents:
                    visit(parent)
                order.append(node)
        visit(self)
        self.grad = np.ones_like(self.data)
        for node in reversed(order):
            node.step()
"""

# Gradients start as None, only leaves keep one, and each path is walked by itself. Every op that
# moves entries is one gather.
PATHS = """
import numpy as np

class Tensor:
    def __init__(self, data, *edges):
        self.data, self.edges, self.grad = np.array(data, float), edges, None

    def backward(self, g=1.0):
        if not self.edges:
            self.grad = g if self.grad is None else self.grad + g
        for source, back in self.edges:
            source.backward(back(g))

    def gather(self, move):
        places = move(np.arange(self.data.size).reshape(self.data.shape))
        def back(g):
            flat = np.bincount(np.ravel(places), np.ravel(g), self.data.size)
            return flat.reshape(self.data.shape)
        return Tensor(self.data.ravel()[places], (self, back))

    def beside(self, other):
        shape = np.broadcast_shapes(self.data.shape, other.data.shape)
        return [t.gather(lambda a: np.broadcast_to(a, shape)) for t in (self, other)]

    def __add__(self, other):
        a, b = self.beside(other)
        return Tensor(a.data + b.data, (a, lambda g: g), (b, lambda g: g))

    def __sub__(self, other):
        a, b = self.beside(other)
        return Tensor(a.data - b.data, (a, lambda g: g), (b, lambda g: -g))

    def __mul__(self, other):
        a, b = self.beside(other)
        return Tensor(a.data * b.data, (a, lambda g: g * b.data), (b, lambda g: g * a.data))

    def __truediv__(self, other):
        a, b = self.beside(other)
        y = a.data / b.data
        return Tensor(y, (a, lambda g: g / b.data), (b, lambda g: -g * y / b.data))

    def __matmul__(self, other):
        (n, d), m = self.data.shape, other.data.shape[1]
        return (self.reshape((n, d, 1)) * other.reshape((1, d, m))).sum(1)

    def __pow__(self, k):
        return Tensor(self.data ** k, (self, lambda g: k * g * self.data ** (k - 1)))

    def exp(self):
        return Tensor(np.exp(self.data), (self, lambda g: g * np.exp(self.data)))

    def log(self):
        return Tensor(np.log(self.data), (self, lambda g: g / self.data))

    def relu(self):
        return self * Tensor(self.data > 0)

    def sum(self, axis=None, keepdims=False):
        def back(g):
            g = g if keepdims or axis is None else np.expand_dims(g, axis)
            return g + np.zeros(self.data.shape)
        return Tensor(np.sum(self.data, axis=axis, keepdims=keepdims), (self, back))

    def reshape(self, shape):
        return self.gather(lambda a: a.reshape(shape))

    def transpose(self, axes):
        return self.gather(lambda a: a.transpose(axes))

    def __getitem__(self, index):
        return self.gather(lambda a: a[index])
"""

# Another course: ops are functions, gradients are nodes built with those ops, a sum keeps its
# axis, and there are no scalars.
FUNCTIONS = """
import numpy as np

class Array:
    def __init__(self, numbers, *edges):
        self.numbers, self.edges = np.atleast_1d(numbers), edges

    def numpy(self):
        return self.numbers

    def backward(self, g):
        self.gradient = plus(self.gradient, g) if hasattr(self, "gradient") else g
        for source, back in self.edges:
            source.backward(back(g))

def plus(a, b):
    return Array(a.numpy() + b.numpy(), (a, lambda g: g), (b, lambda g: g))

def divide(a, b):
    slope = Array(-b.numpy() ** 2 / np.where(a.numpy(), a.numpy(), 1e-30))
    edges = (a, lambda g: divide(g, b)), (b, lambda g: divide(g, slope))
    return Array(a.numpy() / b.numpy(), *edges)

def ln(a):
    return Array(np.log(a.numpy()), (a, lambda g: divide(g, a)))

def summation(a, dims=None):
    kept = np.sum(a.numpy(), dims, keepdims=dims is not None)
    return Array(kept, (a, lambda g: Array(g.numpy() + 0 * a.numpy())))

def view(a, *shape):
    return Array(a.numpy().reshape(shape), (a, lambda g: view(g, *a.numpy().shape)))
"""

# Each operator only calls an op's class, as in needle.
OP_CLASSES = """
import numpy as np

class Tensor:
    def __init__(self, data, op=None, inputs=()):
        self.data, self.op, self.inputs, self.grad = np.array(data), op, inputs, None
    def numpy(self):
        return self.data
    def __add__(self, other):
        return Add()(self, other)
    def __sub__(self, other):
        return Add()(self, Neg()(other))
    def __mul__(self, other):
        return Mul()(self, other)
    def exp(self):
        return exp(self)
    def backward(self, upstream):
        backprop(self, upstream.data)

class Op:
    def __call__(self, *inputs):
        return Tensor(self.compute(*[x.data for x in inputs]), self, inputs)

class Add(Op):
    def compute(self, a, b):
        return a + b
    def gradient(self, g, a, b):
        return g, g

class Neg(Op):
    def compute(self, a):
        return -a
    def gradient(self, g, a):
        return [-g]

class Mul(Op):
    def compute(self, a, b):
        return a * b
    def gradient(self, g, a, b):
        return g * b.data, g * a.data

class Exp(Op):
    def compute(self, a):
        return np.exp(a)
    def gradient(self, g, a):
        slope = np.exp(a.data)
        return [g * slope]

def exp(a):
    return Exp()(a)

def visit(node, order):
    if node not in order:
        for each in node.inputs:
            visit(each, order)
        order.append(node)
    return order

def backprop(out, upstream):
    grads = {out: upstream}
    for node in reversed(visit(out, [])):
        node.grad = grads[node]
        if node.op:
            for x, g in zip(node.inputs, node.op.gradient(node.grad, *node.inputs)):
                grads[x] = grads.get(x, 0) + g
"""
