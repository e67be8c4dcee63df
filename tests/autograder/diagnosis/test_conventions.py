"""Each convention that a bundled assignment leaves free earns full marks, and no name."""

import pytest
from planted import plant

SQUARED = "np.sum(error**2) / (2 * batch_size), error / batch_size"
HINGE_SUM = ("shortfalls.sum() / N +", "shortfalls.sum() +", "> 0) / N", "> 0) * 1.0")
HALF_PENALTY = ("+ reg * np.sum", "+ reg / 2 * np.sum", "2 * reg * W", "reg * W")
WINNERS = "(x[place] == x[place].max())"
VELOCITY = '* v - config["learning_rate"] * dw'

CONVENTIONS = {
    "a hinge loss summed over the batch": plant("gates.hinge", *HINGE_SUM),
    "a penalty with a half": plant("gates.hinge", *HALF_PENALTY),
    "a summed loss and a penalty with a half": plant("gates.hinge", *HINGE_SUM, *HALF_PENALTY),
    **{
        f"squared errors divided by {divisor}": plant(
            "network.squared_error",
            SQUARED,
            f"np.sum(error**2) / ({divisor}), 2 * error / ({divisor})",
        )
        for divisor in ("1", "2", "batch_size", "error.size", "2 * error.size")
    },
    "an engine's ReLU with slope 1 at 0": plant("closures.relu", "data > 0", "data >= 0"),
    "a layer's ReLU with slope 1 at 0": plant("loops.relu", "dx[x <= 0]", "dx[x < 0]"),
    "a network's ReLU with slope 1 at 0": plant("network.activation", "z), z > 0", "z), z >= 0"),
    "a margin of exactly 0 counts": plant("loops.svm_loss", "margin > 0", "margin >= 0"),
    "the second of two tied inputs wins": plant("gates.max", "x >= y", "x > y"),
    "tied entries split the gradient": plant(
        "loops.max_pool", WINNERS, f"{WINNERS} / {WINNERS}.sum()"
    ),
    "gradients in a list": plant("loops.affine", "return dx, dw, db", "return [dx, dw, db]"),
    "gradients from an iterator": plant(
        "network.network", "dweights[::-1], dbiases[::-1]", "reversed(dweights), reversed(dbiases)"
    ),
    "a function for a cache": plant(
        "loops.sigmoid",
        *("np.exp(-x)), x", "np.exp(-x)), lambda: x"),
        *("s = 1 / (1 + np.exp(-x))", "s = 1 / (1 + np.exp(-x()))"),
    ),
    "a backward pass that clears old gradients": plant(
        "closures.graphs", "seen.add(node)", "seen.add(node); node.grad = 0.0"
    ),
    "a backward pass that frees inner gradients": plant(
        "closures.graphs", "node.push()", "node.push(); node.grad *= not node.children"
    ),
    "an update that clears the gradients": plant(
        "closures.sgd", "lr * p.grad", "lr * p.grad; p.grad = 0.0"
    ),
    "an update in place": plant("gates.sgd", "return W - rate * dW", "W -= rate * dW; return W"),
    "the rate outside the velocity": plant(
        "loops.sgd_momentum", VELOCITY, "* v + dw", "w + v,", 'w - config["learning_rate"] * v,'
    ),
    "a guarded logarithm": plant("loops.softmax_loss", "log(probs)", "log(probs + 1e-8)"),
    "a clipped logarithm": plant("loops.softmax_loss", "log(probs)", "log(probs.clip(1e-12))"),
    "batches in their given order": plant("network.train", "rng.permutation(N)", "np.arange(N)"),
}


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_a_free_convention_earns_full_marks(convention):
    result = CONVENTIONS[convention].graded_alone()
    assert (result.status, result.score, result.mistake) == ("correct", result.max_score, None)
