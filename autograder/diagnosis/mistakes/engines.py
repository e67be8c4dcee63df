"""Mistakes in the machinery of a scalar engine."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import product

import msgspec
import numpy as np

from autograder.diagnosis.arrays import close, same
from autograder.diagnosis.evidence.faults import raised
from autograder.diagnosis.evidence.graphs import Graph, Graphs, Op, Traversal
from autograder.diagnosis.mistake import Mistake
from autograder.key.banks import GraphCase, Role
from autograder.key.graph_cases import graph_case
from reference import unflatten, variable

GRAD_OVERWRITE = Mistake(
    "grad-overwrite",
    "A gradient is overwritten instead of accumulated",
    "When a value feeds two places, what should the second contribution do to the first?",
)


@GRAD_OVERWRITE.shows_in(Op)
def keeps_one_contribution(op: Op) -> bool:
    return _keeps_one_path(op)


@GRAD_OVERWRITE.shows_in(Traversal)
def keeps_the_last_contribution(graphs: Traversal) -> bool:
    """A walk that never returns to a node keeps one too, but that is the first to arrive."""
    x, y = variable("x"), variable("y")
    probes = [graph_case(root, {"x": 1.5, "y": 2.5}) for root in (x * y + x, x + x * y)]
    # What comes through the product arrives last, and gives each input the other's value.
    return _keeps_one_path(graphs) and all(
        close(graph.yours, [2.5, 1.5]) for graph in graphs.probe(probes)
    )


def _keeps_one_path(graphs: Graphs) -> bool:
    def is_one_of_several(graph: Graph, step: int) -> bool:
        paths, yours = graph.paths(step), graph.run.traced.gradients[step]
        return len(graph.edges_into(step)) > 1 and any(close(yours, path) for path in paths)

    return not graphs.has_wrong_values and all(
        graph.case.tested and is_one_of_several(graph, step)
        for graph in graphs.misses
        for step in graph.run.wrong_gradients
    )


BACKWARD_ON_WRONG_NODE = Mistake(
    "backward-on-wrong-node",
    "The backward step is attached to the input, not the result",
    "The input had a backward step of its own. What became of it?",
    refines=("grad-overwrite",),
)


@BACKWARD_ON_WRONG_NODE.shows_in(Op)
def is_undone_by_an_unused_result(op: Op) -> bool:
    """Applying the op again replaces the step that the first use left on the input."""
    if op.has_wrong_values or op.exam.misses[Role.ALONE] or op.exam.misses[Role.CARRIED]:
        return False
    probes = op.probe([_with_unused_copy(run.case) for run in op.exam.runs[Role.CARRIED]])
    return any(graph.run.gradients_are_zero and not graph.run.is_right for graph in probes)


def _with_unused_copy(case: GraphCase) -> GraphCase:
    (tested,) = case.tested
    return msgspec.structs.replace(
        case,
        steps=(*case.steps[:-1], case.steps[tested], case.steps[-1]),
        values=(*case.values[:-1], case.values[tested], case.values[-1]),
        gradients=(*case.gradients[:-1], 0.0, 1.0),
    )


SEED_MISSING = Mistake(
    "seed-missing",
    "The backward pass never sets the output's own gradient",
    "Every gradient is a multiple of the first one. What is the slope of the output with "
    "respect to itself?",
)


@SEED_MISSING.shows_in(Traversal)
def works_once_the_root_is_set(graphs: Traversal) -> bool:
    """The exam presets the root's gradient only if that has brought some op to life."""
    runs = (graph.run for graph in graphs.misses)
    # Where gradients start as None, the first product with one raises.
    return graphs.runner.preset and all(
        run.gradients_are_zero or raised(run.fault, "TypeError") for run in runs
    )


NO_TOPOLOGICAL_ORDER = Mistake(
    "no-topological-order",
    "A node passes its gradient back more than once",
    "A shared node gets its gradient in parts. When is it ready to pass the total on?",
)


@NO_TOPOLOGICAL_ORDER.shows_in(Traversal)
def counts_some_paths_again(graphs: Traversal) -> bool:
    return _miscounts_paths(graphs, counts=range(1, 13))


VISITED_TOO_EARLY = Mistake(
    "visited-too-early",
    "A node passes its gradient back before it is complete",
    "Follow your order on this graph. Have all of a node's users had their turn before it has "
    "its own?",
)


@VISITED_TOO_EARLY.shows_in(Traversal)
def loses_some_paths(graphs: Traversal) -> bool:
    def is_gate_used_twice(graph: Graph) -> bool:
        first, *rest = graph.sources(-1)
        return rest == [first] and bool(graph.sources(first))

    # In a + a, both contributions arrive at once. If one is lost there, it was not for being late.
    survives = any(is_gate_used_twice(graph) for graph in graphs.all if graph.run.is_right)
    return survives and _miscounts_paths(graphs, counts=(0, 1))


def _miscounts_paths(graphs: Graphs, counts: Sequence[int]) -> bool:
    """Only inputs below a shared gate are wrong, and in a diamond each path has such a count."""
    diamonds = []
    for graph in graphs.misses:
        gates = [step for step in range(len(graph.case.steps)) if graph.sources(step)]
        uses = Counter(source for gate in gates for source in graph.sources(gate))
        shared = (gate for gate in gates if uses[gate] > 1)
        wrong = graph.run.wrong_gradients
        if graph.run.wrong_values or not graph.steps_below(shared).issuperset(wrong):
            return False
        if len(gates) <= 4:
            diamonds += [(graph, step) for step in wrong if len(graph.paths(step)) == 2]
    weights = np.array([pair for pair in product(counts, repeat=2) if any(pair)])
    return bool(diamonds) and all(
        same(weights @ graph.paths(step), graph.run.traced.gradients[step]).any()
        for graph, step in diamonds
    )


REFLECTED_OPERAND_ORDER = Mistake(
    "reflected-operand-order",
    "The operands are swapped when the plain number comes first",
    "In `2 - x`, Python calls a method of x. On which side of the sign is self?",
)


@REFLECTED_OPERAND_ORDER.shows_in(Op)
def computes_the_swapped_expression(op: Op) -> bool:
    def is_swapped(graph: Graph) -> bool:
        steps = list(graph.case.steps)
        for step in graph.case.tested:
            name, left, right = steps[step]
            if steps[left][0] == "constant":
                steps[step] = (name, right, left)
        swapped = graph_case(unflatten(steps), graph.case.inputs)
        return close(graph.run.traced.values[-1], swapped.values[-1])

    return op.has_wrong_values and all(map(is_swapped, op.misses))


OPERATOR_SELF_RECURSION = Mistake(
    "operator-self-recursion",
    "An operator is defined in terms of itself",
    "Write down the method that each operator in that line calls. Where does the chain end?",
)


@OPERATOR_SELF_RECURSION.shows_in(Op)
def never_finishes_the_forward_pass(op: Op) -> bool:
    runs = [*op.exam.forward_misses[:1], *(graph.run for graph in op.misses)]
    return bool(op.exam.forward_misses) and all(raised(run.fault, "RecursionError") for run in runs)


CONSTANT_NOT_WRAPPED = Mistake(
    "constant-not-wrapped",
    "A plain number is treated as if it were a node",
    "What has a node got that the number 2 has not?",
)


@CONSTANT_NOT_WRAPPED.shows_in(Op)
def reads_an_attribute_of_a_number(op: Op) -> bool:
    messages = [graph.run.fault.message if graph.run.fault else "" for graph in op.misses]
    types = {message.partition(" object has no attribute ")[0] for message in messages}
    # Our nodes hold floats, so a float may also be a node's data that was taken for a node.
    is_operand = "'int'" in types or op.exam.bank.name == "constants"
    return is_operand and types <= {"'int'", "'float'"}


POW_EXPONENT_LOG = Mistake(
    "pow-exponent-log",
    "The power takes the logarithm of its base",
    "Which gradient needs that logarithm, and does a constant exponent need one at all?",
)


@POW_EXPONENT_LOG.shows_in(Op)
def fails_where_a_logarithm_would(op: Op) -> bool:
    def base(graph: Graph) -> float:
        name, source, *_ = graph.case.steps[graph.case.tested[0]]
        return graph.case.values[source] if name == "pow" else np.nan

    def is_out_of_domain(graph: Graph) -> bool:
        if graph.run.fault:
            return bool(re.match("math domain|expected a positive", graph.run.fault.message))
        return bool(np.isnan(graph.yours).all())

    # Dividing by a base of 0 gives NaN too, so NaN tells of a logarithm only below 0.
    is_telling = any(graph.run.fault or base(graph) < 0 for graph in op.misses)
    return is_telling and all(base(graph) <= 0 and is_out_of_domain(graph) for graph in op.misses)
