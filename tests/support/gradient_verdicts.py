"""Score the checker's reports, for the tests and for the benchmark alike."""

from gradcheck import check
from reference import backprop, evaluate
from reference.generate import scalar_graphs

ACCEPTED = {
    "pass": {"pass"},
    "fail": {"fail"},
    "not-fail": {"pass", "inconclusive"},
    "not-pass": {"fail", "inconclusive"},
}


def locates(report, case):
    """Whether the report names the case's one wrong element, and no other."""
    key, index = case.wrong_at
    return [(m.path, m.index) for m in report.mismatches] == [
        (() if key is None else (key,), index)
    ]


def graph_reports(seed, count):
    """For each generated graph, a report on its right gradient and one on a 0.1% error.

    The error goes in a sizeable element: 1% of the largest or more, and above rounding error.
    The second report is None if there is no such element.
    """
    for number, (root, inputs) in enumerate(scalar_graphs(seed, count)):
        x = dict(inputs)
        grads = {name: float(grad) for name, grad in backprop(root, x).grads.items()}
        least = max(1e-9, *(abs(grad) / 100 for grad in grads.values()))
        sizeable = [name for name, grad in grads.items() if abs(grad) >= least]

        def f(x, root=root):
            return evaluate(root, x)

        wrong = None
        if sizeable:
            name = sizeable[number % len(sizeable)]
            wrong = check(f, grads | {name: 1.001 * grads[name]}, x)
        yield check(f, grads, x), wrong
