"""Optimisers and training loops are judged on many steps."""

import numpy as np
import pytest
from judging import faults, key_of, marked, master_source, planted, problem

TRAIN = """
import numpy as np

def train(params, X, Y, gradient, rate, decay, epochs, batch_size):
    count, curve = X.shape[1], []
    for epoch in range(epochs):
        order, total = np.random.permutation(count), 0
        for start in range(0, count, batch_size):
            batch = order[start : start + batch_size]
            loss, grads = gradient(params, X[:, batch], Y[:, batch])
            step = rate / (1 + decay * epoch) / len(batch)
            params = [p - step * g for p, g in zip(params, grads)]
            total += loss
        curve.append(total / count)
    return params, curve
"""
ASK = "loss, grads = gradient(params, X[:, batch], Y[:, batch])"
BY_SAMPLE = (
    "parts = [gradient(params, X[:, i], Y[:, i]) for i in batch]; "
    "loss, grads = sum(p[0] for p in parts), [sum(p[1][k] for p in parts) for k in (0, 1)]"
)


def trained(old, new):
    return problem(marked(key_of("network"), planted(TRAIN, old, new)), "train")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("np.random.permutation(count)", "np.arange(count)"),
        ("np.random.permutation(count)", "np.random.default_rng().permutation(count)"),
        ("range(0, count, batch_size)", "reversed(range(0, count, batch_size))"),
        (ASK, BY_SAMPLE),
        (
            "params = [p - step * g for p, g in zip(params, grads)]",
            "for p, g in zip(params, grads): p -= step * g",
        ),
        ("total / count", "gradient(params, X, Y)[0] / count"),
        ("total / count", "np.mean([gradient(params, x, y)[0] for x, y in zip(X.T, Y.T)])"),
        ("    for epoch in", "    gradient(params, X, Y)\n    for epoch in"),
    ],
)
def test_a_loop_may_shuffle_update_and_measure_as_it_likes(old, new):
    assert trained(old, new).status == "correct"


@pytest.mark.parametrize(
    ("old", "new", "step"),
    [
        (" / len(batch)", "", 1),
        ("p - step", "p + step", 1),
        ("decay * epoch", "decay * (epoch + 1)", 1),
        ("len(batch)", "batch_size", 3),
        ("decay * epoch", "0", 4),
    ],
)
def test_the_first_update_that_diverges_is_reported(old, new, step):
    failure = trained(old, new).failure
    assert (failure.symptom, failure.step) == ("update", step)
    assert failure.curves.yours[:step] == failure.curves.expected[:step]
    assert failure.curves.yours[step] != failure.curves.expected[step]


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("range(0, count,", "range(0, count - batch_size + 1,", "6 times, but 5 samples"),
        ("range(epochs)", "range(epochs + 1)", "make 9 updates"),
        ("np.random.permutation(count)", "np.arange(count) // 2", "uses sample 0 twice"),
        ("Y[:, batch]", "Y[:, start : start + batch_size]", "targets of other samples"),
        ("X[:, batch]", "X[:, batch] / 2", "not a sample"),
        ("params = [p", "updated = [p", "the parameters never change"),
    ],
)
def test_batches_that_break_the_rules_of_an_epoch_are_named(old, new, complaint):
    failure = trained(old, new).failure
    assert failure.symptom == "batches"
    assert complaint in failure.detail


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("decay * epoch", "0"),
        ("total / count", "total"),
        ("order, total =", "import random; rate *= random.random(); order, total ="),
    ],
)
def test_a_pasted_loop_shuffles_as_it_did_and_prints_just_the_table(old, new):
    failure, printed = trained(old, new).failure, []
    exec(planted(TRAIN, old, new) + failure.code, {"print": printed.append})
    shown = sorted(failure.comparisons, key=lambda each: each.label)
    numbers = np.concatenate([np.ravel(part) for part in printed[0]])
    assert numbers == pytest.approx([x for each in shown for x in each.yours.values])


def test_a_wrong_curve_after_right_updates_costs_a_little():
    found = trained("total / count", "total")
    assert (found.status, found.score, found.failure.comparisons[0].label) == ("wrong", 4, "curve")


def optimised(changes):
    return marked(key_of("layers"), f"{master_source('layers')}\n\n{changes}")


MOMENTUM = """
def sgd_momentum(w, dw, config):
    v = config["momentum"] * config["velocity"] - config["learning_rate"] * dw
    config["velocity"] = v
    w += v
    return w, config
"""


def test_an_optimiser_may_update_in_place():
    assert faults(optimised(MOMENTUM)) == {}


def test_an_optimiser_that_forgets_its_state_diverges_at_the_second_step():
    result = optimised(planted(MOMENTUM, 'config["velocity"] = v', "pass"))
    assert faults(result) == {"sgd_momentum": "wrong"}
    assert problem(result, "sgd_momentum").failure.step == 2


@pytest.mark.parametrize(
    ("body", "status", "symptom"),
    [
        ("return w, config", "unfinished", "unwritten"),
        ("return None, config", "unfinished", "unwritten"),
        ("return w - config['learning_rate'] * dw", "wrong", "form"),
        ("return (w - config['learning_rate'] * dw).ravel(), config", "wrong", "shape"),
        ("return w - config['rate'] * dw, config", "error", "raised"),
    ],
)
def test_an_optimiser_that_gives_no_weights_says_how(body, status, symptom):
    found = problem(optimised(f"def sgd(w, dw, config): {body}"), "sgd")
    assert (found.status, found.failure.symptom, found.score) == (status, symptom, 0)


def test_an_optimiser_must_return_what_its_signature_says():
    found = problem(marked(key_of("gates"), "def sgd_step(W, dW, rate): W -= rate * dW"), "sgd")
    assert (found.status, found.failure.symptom) == ("wrong", "form")


FOLDED_ADAM = """
import numpy as np

def adam(w, dw, c):
    c["t"] += 1
    c["m"] = c["beta1"] * c["m"] + (1 - c["beta1"]) * dw
    c["v"] = c["beta2"] * c["v"] + (1 - c["beta2"]) * dw**2
    rate = c["learning_rate"] * np.sqrt(1 - c["beta2"] ** c["t"]) / (1 - c["beta1"] ** c["t"])
    return w - rate * c["m"] / (np.sqrt(c["v"]) + c["epsilon"]), c
"""


def test_adam_may_fold_its_corrections_into_the_rate_but_not_put_epsilon_under_the_root():
    inside = planted(FOLDED_ADAM, 'c["v"]) + c["epsilon"])', 'c["v"] + c["epsilon"]))')
    results = (marked(key_of("layers"), source) for source in (FOLDED_ADAM, inside))
    assert [problem(result, "adam").status for result in results] == ["correct", "wrong"]
