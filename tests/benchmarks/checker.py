"""Accuracy, evaluations and CPU time of gradcheck beside PyTorch, JAX and SciPy.

Run `python tests/benchmarks/checker.py`, or name some parts: rivals seeds graphs million.
"""

import statistics
import sys
import time
import tracemalloc
import warnings
from collections import Counter
from pathlib import Path

import numpy as np

import gradcheck
from gradcheck import nest

sys.path.append(str(Path(__file__).parents[1] / "support"))

import gradient_cases
import gradient_families
from gradient_verdicts import ACCEPTED, graph_reports, locates

PATIENCE = 10  # CPU seconds for one case


class OutOfTime(BaseException):
    pass


class Flattened:
    """A case as a function of one vector, which every other checker accepts."""

    def __init__(self, case):
        self.case, self.evaluations, self.began = case, 0, time.process_time()
        self.leaves = [leaf for _, leaf in nest.leaves(case.x)]
        self.x = np.concatenate([nest.float_array(leaf, "x").ravel() for leaf in self.leaves])

    def f(self, vector):
        self.evaluations += 1
        if time.process_time() - self.began > PATIENCE:
            raise OutOfTime
        return np.array(self.case.f(self._unflatten(vector)), dtype=self.x.dtype)

    def grad(self, vector):
        claim = self.case.grad
        claim = claim(self._unflatten(vector)) if callable(claim) else claim
        parts = [leaf.ravel() for leaf in nest.matching_leaves(self.case.x, claim)]
        return np.concatenate(parts).astype(self.x.dtype)

    def _unflatten(self, vector):
        ends = np.cumsum([np.size(leaf) for leaf in self.leaves])
        parts = zip(self.leaves, np.split(np.array(vector), ends[:-1]), strict=True)
        values = (nest.like(leaf, part.reshape(np.shape(leaf))) for leaf, part in parts)
        return nest.rebuild(self.case.x, values)


def torch_checker(fast_mode):
    import torch

    def accepts(problem):
        class Function(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                ctx.x = x.detach().numpy().copy()
                return torch.from_numpy(problem.f(ctx.x))

            @staticmethod
            def backward(ctx, upstream):
                return upstream * torch.from_numpy(problem.grad(ctx.x))

        x = torch.tensor(problem.x, requires_grad=True)
        return torch.autograd.gradcheck(
            Function.apply, x, fast_mode=fast_mode, raise_exception=False
        )

    return accepts


def jax_checker():
    import jax
    import jax.test_util

    jax.config.update("jax_enable_x64", True)

    def accepts(problem):
        f = jax.custom_vjp(lambda x: problem.f(x))
        f.defvjp(lambda x: (problem.f(x), x), lambda x, upstream: (upstream * problem.grad(x),))
        try:
            jax.test_util.check_grads(f, (problem.x,), order=1, modes=["rev"])
        except AssertionError:
            return False
        return True

    return accepts


def scipy_checker():
    from scipy.optimize import check_grad

    def accepts(problem):
        # check_grad returns a distance and no verdict, so this threshold is ours.
        allowed = 1e-6 + 1e-4 * np.linalg.norm(problem.grad(problem.x))
        return check_grad(problem.f, problem.grad, problem.x) <= allowed

    return accepts


def rival(accepts):
    def run(case):
        problem = Flattened(case)
        try:
            verdict = "pass" if accepts(problem) else "fail"
        except nest.StructureError:
            verdict = "fail"
        except (OutOfTime, ArithmeticError, ValueError):
            verdict = "no answer"
        return verdict, problem.evaluations

    return run


def ours(case):
    report = gradcheck.check(case.f, case.grad, case.x)
    return report.verdict, report.evaluations


def score(checker, cases):
    tally, evaluations, began = Counter(), {"right": [], "wrong": []}, time.process_time()
    for case in cases:
        verdict, count = checker(case)
        truth = "right" if case.expect in ("pass", "not-fail") else "wrong"
        tally["accepted" if verdict in ACCEPTED[case.expect] else (truth, verdict)] += 1
        evaluations[truth].append(count)
    return [
        f"{tally['accepted']}/{tally.total()}",
        tally["right", "fail"],
        tally["wrong", "pass"],
        tally["right", "no answer"] + tally["wrong", "no answer"],
        *(f"{statistics.median(counts):.0f}" for counts in evaluations.values()),
        f"{time.process_time() - began:.1f}",
    ]


def rivals():
    checkers = {
        "gradcheck": ours,
        "PyTorch": rival(torch_checker(fast_mode=False)),
        "PyTorch, fast mode": rival(torch_checker(fast_mode=True)),
        "JAX": rival(jax_checker()),
        "SciPy": rival(scipy_checker()),
    }
    print("| checker | accepted | false alarms | missed bugs | no answer ", end="")
    print("| median evaluations, right | wrong | CPU seconds |")
    for source in (gradient_cases, gradient_families):
        print(source.__name__)
        for name, checker in checkers.items():
            print("|", " | ".join(map(str, [name, *score(checker, source.cases())])), "|")


def seeds():
    draws = {
        "gradient_cases": lambda seed: gradient_cases.cases(),
        "gradient_families": gradient_families.cases,
    }
    for name, draw in draws.items():
        tally = Counter()
        for seed in range(10):
            for case in draw(seed):
                report = gradcheck.check(case.f, case.grad, case.x, seed=seed)
                good = report.verdict in ACCEPTED[case.expect]
                good = good and (not case.wrong_at or locates(report, case))
                tally["accepted and located" if good else f"{case.name}: {report.verdict}"] += 1
        print(f"{name} on ten seeds: {dict(tally)}")


def graphs():
    tally = Counter()
    for right, wrong in graph_reports(seed=1, count=10_000):
        tally[f"right: {right.verdict}"] += 1
        tally["nothing sizeable" if wrong is None else f"0.1% off: {wrong.verdict}"] += 1
    print(f"10,000 generated graphs: {dict(sorted(tally.items()))}")


def million():
    for case in gradient_cases.cases():
        if "million" in case.name:
            tracemalloc.start()
            verdict, evaluations = ours(case)
            peak = tracemalloc.get_traced_memory()[1] / case.x.nbytes
            tracemalloc.stop()
            print(f"{case.name}: {verdict}, {evaluations} evaluations, memory {peak:.1f} times x")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (rivals, seeds, graphs, million)}
    for part in sys.argv[1:] or parts:
        np.random.seed(0)  # one family draws from the global generator
        parts[part]()
