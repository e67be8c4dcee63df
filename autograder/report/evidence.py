"""The numbers and facts behind a headline."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from autograder.report import differences, tables
from autograder.report.differences import is_misshapen, is_wrong
from autograder.report.tables import Table
from autograder.report.text import listed, names
from autograder.result import Comparison, Failure, Graph, Symptom
from reference.steps import node_names

MOST_SCALARS, MOST_ARRAYS, MOST_SHAPES, MOST_SWAPS = 8, 2, 3, 4
# As in NumPy's "could not broadcast input array from shape (3,0,0) into shape (3,4,5)".
_EMPTY_SHAPE = re.compile(r"shapes? .*\((\d+, ?)*0[,)]")


@dataclass(frozen=True)
class Evidence:
    """Some tables, and then what can be said of them."""

    facts: Sequence[str] = ()
    tables: Sequence[Table] = ()


def evidence_for(failure: Failure, *, with_patterns: bool) -> Iterator[Evidence]:
    """Patterns, such as a constant factor, are for failures that no named mistake explains."""
    if failure.symptom is Symptom.MUTATION:
        yield Evidence(
            [f"The results are right, but your code changes the caller's `{failure.detail}`."]
        )
    if failure.glue_line:
        fact = (
            f"The error is raised at `{failure.glue_line}`, which is the course's line, not yours."
        )
        yield Evidence([fact, "Does your code give that line what the handout asks for?"])
    if failure.values:
        yield Evidence([f"`{code}` is `{value}`." for code, value in failure.values.items()])
    if failure.step:
        yield Evidence([_divergence(failure.step)])
    swaps = differences.swaps(failure.comparisons) if with_patterns else {}
    if swaps:
        yield Evidence([_swapped(swaps)])
    yield from _compared(failure.comparisons, with_patterns and not swaps)
    if with_patterns and any(0 in c.yours.shape for c in failure.comparisons if is_misshapen(c)):
        yield Evidence([differences.EMPTY_SLICE])
    if with_patterns and failure.symptom is Symptom.RAISED and _EMPTY_SHAPE.search(failure.detail):
        yield Evidence(["An array with a 0 in its shape is empty.", differences.EMPTY_SLICE])
    if failure.graph:
        yield from _first_wrong_node(failure, failure.graph)
    if failure.step and failure.curves and failure.curves.yours:
        yield Evidence(tables=[tables.loss_table(failure.curves, failure.step)])


def _swapped(swaps: dict[str, str]) -> str:
    facts = [f"`{yours}` is the expected `{other}`" for yours, other in swaps.items()]
    first, *rest = facts[:MOST_SWAPS]
    return listed([f"Your {first}", *(f"your {fact}" for fact in rest)]) + "."


def _compared(comparisons: Sequence[Comparison], with_patterns: bool) -> Iterator[Evidence]:
    def patterns(shown: Sequence[Comparison]) -> list[str]:
        return [fact for c in shown if with_patterns and (fact := differences.pattern(c))]

    misshapen = [c for c in comparisons if is_misshapen(c)][:MOST_SHAPES]
    fitting = [c for c in comparisons if not is_misshapen(c)]
    arrays = [c for c in fitting if c.wrong and not _is_scalar(c)][:MOST_ARRAYS]
    scalars = [c for c in fitting if _is_scalar(c)][:MOST_SCALARS]
    if not any(c.wrong for c in scalars):
        scalars = []

    if misshapen:
        yield Evidence([differences.wrong_shape(c) for c in misshapen])
    if scalars:
        yield Evidence(patterns(scalars[:2]), [tables.scalar_table(scalars)])
    for c in arrays:
        shown = tables.array_tables(c) if c.yours.values else ()
        yield Evidence([differences.wrong_entries(c), *patterns([c])], shown)
    if rest := [c for c in comparisons if c not in misshapen + scalars + arrays]:
        yield Evidence(list(_right_or_wrong(rest)))


def _is_scalar(comparison: Comparison) -> bool:
    return math.prod(comparison.expected.shape) == 1


def _right_or_wrong(comparisons: Sequence[Comparison]) -> Iterator[str]:
    wrong = [c.label for c in comparisons if is_wrong(c)]
    right = [c.label for c in comparisons if c.label not in wrong]
    for labels, verdict in ((wrong, "wrong too"), (right, "right")):
        if labels:
            yield f"Your {names(labels)} {'is' if len(labels) == 1 else 'are'} {verdict}."


def _first_wrong_node(failure: Failure, graph: Graph) -> Iterator[Evidence]:
    """What the picture highlights, as a line of the pasted code. A lone gate needs no naming."""
    gates = [n for n, step in enumerate(graph.steps) if step[0] not in ("variable", "constant")]
    if graph.first_wrong is None or graph.first_wrong not in gates or len(gates) == 1:
        return
    name = node_names(graph.steps)[graph.first_wrong]
    what = "The values" if failure.symptom is Symptom.VALUE else "Back from `out`, the gradients"
    for line in failure.code.split("\n"):
        if line.startswith(f"{name} = "):
            yield Evidence([f"{what} first go wrong at `{line}`."])


def _divergence(step: int) -> str:
    if step == 1:
        return "After the very first step:"
    return f"All is right up to step {step - 1}. After step {step}:"
