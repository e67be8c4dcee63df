import math


class Scalar:
    def __init__(self, value, slopes=()):
        """`slopes` pairs each input with the local gradient along it."""
        self.value, self.slopes, self.grad = value, slopes, 0.0

    def __add__(self, other):
        ### BEGIN SOLUTION
        return Scalar(self.value + other.value, [(self, 1.0), (other, 1.0)])
        ### END SOLUTION

    def __mul__(self, other):
        ### BEGIN SOLUTION
        return Scalar(self.value * other.value, [(self, other.value), (other, self.value)])
        ### END SOLUTION

    def ln(self):
        ### BEGIN SOLUTION
        return Scalar(math.log(self.value), [(self, 1 / self.value)])
        ### END SOLUTION

    def backprop(self):
        """Fill in .grad for every scalar that this one depends on."""
        ### BEGIN SOLUTION
        order = []

        def visit(node):
            if node not in order:
                for source, _ in node.slopes:
                    visit(source)
                order.append(node)

        visit(self)
        self.grad = 1.0
        for node in reversed(order):
            for source, slope in node.slopes:
                source.grad += node.grad * slope
        ### END SOLUTION
