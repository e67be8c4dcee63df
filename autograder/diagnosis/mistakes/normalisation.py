"""Mistakes in batch normalisation, and in the epsilon that it shares with optimisers."""

import ast
from collections.abc import Iterator
from itertools import product

import numpy as np

from autograder.cases.additions import values_of
from autograder.cases.compare import close
from autograder.cases.edits import local_names
from autograder.diagnosis.evidence.calls import Answer, Calls
from autograder.diagnosis.lines.feeding import stores, variable_of
from autograder.diagnosis.lines.rewriting import (
    Code,
    Rewrite,
    each_and_all,
    is_spelt,
    mentions,
    text,
)
from autograder.diagnosis.mistake import Mistake
from autograder.nests import leaves
from gradcheck.locating.slips import REDUCTIONS
from gradcheck.locating.trees import expression
from reference.arrays import Array

EPSILON = r"eps|epsilon"
USUAL_EPSILON = 1e-5


def under_root(node: ast.AST) -> ast.expr | None:
    match node:
        case ast.Call(ast.Attribute(attr="sqrt") | ast.Name("sqrt"), [inside]):
            return inside
        case ast.BinOp(inside, ast.Pow(), power) if ast.unparse(power).endswith(("0.5", "/ 2")):
            return inside
    return None


def _beside_epsilon(node: ast.AST | None) -> ast.expr | None:
    """The other term, if this adds epsilon to it."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        for term, other in (node.left, node.right), (node.right, node.left):
            if is_spelt(variable_of(term), EPSILON):
                return other
    return None


EPSILON_MISSING = Mistake(
    "epsilon-missing",
    "Epsilon is left out",
    "What happens here when a number under the root is 0? Which setting is there for that?",
)


@EPSILON_MISSING.is_repaired_by
def adding_epsilon(code: Code) -> Iterator[Rewrite]:
    if not (eps := code.setting(EPSILON)):
        return
    sums = [x for x in code.nodes if isinstance(x, ast.BinOp) and isinstance(x.op, ast.Add)]
    with_a_number = {x for x in sums if isinstance(x.right, ast.Constant)}
    beside_a_root = any(under_root(x.left) for x in with_a_number)
    if beside_a_root or not with_a_number.isdisjoint(map(under_root, code.nodes)):
        return  # a fixed number has epsilon's place, which is another mistake
    guarded = set(map(_beside_epsilon, code.nodes))
    bare = [x for x in code.nodes if x not in guarded and not mentions(x, EPSILON)]
    roots = {x: inside for x in bare if (inside := under_root(x))}
    deviations = [x for x in bare if isinstance(x, ast.Call) and text(x.func).endswith("std)")]
    yield from each_and_all({x: expression(f"{text(x)} + {eps}") for x in roots.values()})
    yield from ({x: expression(f"{text(x)} + {eps}")} for x in roots)
    yield from ({x: expression(f"({text(x)} ** 2 + {eps}) ** 0.5")} for x in deviations)


EPSILON_MISPLACED = Mistake(
    "epsilon-misplaced",
    "Epsilon is on the wrong side of the square root",
    "A tiny epsilon hides this. In the handout's formula, what exactly is epsilon added to?",
)


@EPSILON_MISPLACED.is_repaired_by
def moving_epsilon(code: Code) -> Iterator[Rewrite]:
    if not (eps := code.setting(EPSILON)):
        return
    outside = {x: root for x in code.nodes if (root := _beside_epsilon(x))}
    inside = {x: rest for x in code.nodes if (rest := _beside_epsilon(under_root(x)))}
    for under in map(under_root, inside):
        outside.pop(under)  # type: ignore[arg-type]
    yield from each_and_all(
        {x: expression(f"({text(root)} ** 2 + {eps}) ** 0.5") for x, root in outside.items()}
    )
    yield from ({x: expression(f"{text(rest)} ** 0.5 + {eps}")} for x, rest in inside.items())


def _running(code: Code, statistic: str) -> list[ast.Assign]:
    """The statements that work out a new running mean or variance."""
    updates = (x for x in code.formulas if isinstance(x, ast.Assign))
    return [x for x in updates if any(is_spelt(y, f"running_?{statistic}") for y in stores(x))]


EPSILON_IN_RUNNING_VARIANCE = Mistake(
    "epsilon-in-running-variance",
    "The running variance includes epsilon",
    "Test mode adds epsilon to the running variance. How many times has it been added by then?",
)


@EPSILON_IN_RUNNING_VARIANCE.is_repaired_by
def taking_epsilon_out(code: Code) -> Iterator[Rewrite]:
    eps, momentum = code.setting(EPSILON), code.setting("momentum|alpha")
    for update in _running(code, r"v\w*") if eps and momentum else ():
        yield {update.value: expression(f"{text(update.value)} - (1 - {momentum}) * {eps}")}


RUNNING_STATISTICS = Mistake(
    "running-statistics",
    "The running mean or variance is updated wrongly",
    "With a momentum near 1, should one batch move the running value a lot or a little? And "
    "towards which statistic of the batch?",
)


@RUNNING_STATISTICS.is_repaired_by
def averaging_the_statistics(code: Code) -> Iterator[Rewrite]:
    if not (kept := code.setting("momentum|alpha")) or not code.parameters:
        return
    averages = {
        update.value: expression(
            f"{kept} * {stores(update)[0]} + (1 - {kept}) * {code.parameters[0]}.{statistic}(0)"
        )
        for statistic in ("mean", "var")
        for update in _running(code, rf"{statistic[0]}\w*")
    }
    yield from each_and_all(averages)


SCALE_OR_SHIFT_MISSING = Mistake(
    "scale-or-shift-missing",
    "The learned scale or shift is left out",
    "If gamma or beta changed, which of this function's results should change? Do yours?",
)


@SCALE_OR_SHIFT_MISSING.is_repaired_by
def scaling_and_shifting(code: Code) -> Iterator[Rewrite]:
    if not (gamma := code.setting("gamma")):
        return
    beta = code.setting("beta")
    for value in (x for each in code.statements for x in values_of(each)[:1]):
        yield {value: expression(f"{gamma} * {text(value)}")}
        if beta:
            yield {value: expression(f"{gamma} * {text(value)} + {beta}")}
            yield {value: expression(f"{text(value)} + {beta}")}


BATCH_PATHS_MISSING = Mistake(
    "batch-paths-missing",
    "The gradient leaves out a path through the batch's mean or variance",
    "Change one sample a little. Apart from its own output, what else in the forward pass changes?",
)


@BATCH_PATHS_MISSING.shows_in(Calls)
def gives_only_some_paths(calls: Calls) -> bool:
    """Gamma may be left out as well, and other gradients may be wrong."""
    answers = [a for a in calls.gradients if a.x.ndim == 2 and a.x.shape == a.upstream.shape]
    if calls.wrong_values or not answers or not all("gamma" in a.inputs for a in answers):
        return False
    return bool(set.intersection(*map(_paths_taken, answers)))


def _paths_taken(answer: Answer) -> set[tuple[int, int]]:
    """Each choice of the mean's and the variance's path, short of both, that gives this answer."""
    x, gamma = answer.x, np.asarray(answer.inputs["gamma"])
    settings = (x for name, x in leaves(answer.inputs).items() if is_spelt(name, EPSILON))
    std = np.sqrt(x.var(axis=0) + next(settings, USUAL_EPSILON))
    x_hat = (x - x.mean(axis=0)) / std

    def dx(scale: Array | float, mean: int, variance: int) -> Array:
        g = answer.upstream * scale
        return (g - mean * g.mean(axis=0) - variance * x_hat * (g * x_hat).mean(axis=0)) / std

    if (
        answer.is_right
        or gamma.size != len(std)
        or not close(dx(gamma.ravel(), 1, 1), answer.right)
    ):
        return set()
    choices = product((gamma.ravel(), 1.0), [(0, 0), (1, 0), (0, 1)])
    return {paths for scale, paths in choices if close(answer.yours, dx(scale, *paths))}


@BATCH_PATHS_MISSING.is_repaired_by
def adding_the_paths(code: Code) -> Iterator[Rewrite]:
    """Each path needs a sum over the batch. With two sums, a path is wrong rather than missing."""
    sums = sum(isinstance(x, ast.Attribute) and x.attr in REDUCTIONS for x in code.nodes)
    if not code.setting("gamma") or not code.formulas or sums > 1:
        return
    value = values_of(code.formulas[-1])[0]
    direct = text(value)
    through_mean = f" - {direct}.mean(0)"
    yield {value: expression(direct + through_mean)}
    for x_hat in local_names(code.function):
        through_variance = f" - {x_hat} * ({direct} * {x_hat}).mean(0)"
        yield {value: expression(direct + through_variance)}
        yield {value: expression(direct + through_mean + through_variance)}
