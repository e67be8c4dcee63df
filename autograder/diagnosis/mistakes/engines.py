"""Mistakes in the machinery of a scalar engine."""

import re
from collections.abc import Sequence
from itertools import product

import numpy as np

from autograder.cases.case import Step, Verb
from autograder.cases.compare import close
from autograder.diagnosis.arrays import same
from autograder.diagnosis.evidence.failure import raised
from autograder.diagnosis.evidence.graphs import Graph, Graphs, Op, Traversal
from autograder.diagnosis.lines import Finding
from autograder.diagnosis.mistake import Mistake
from autograder.diagnosis.mistakes.crashes import Crash
from autograder.kinds.engine.graph_case import GraphCase
from autograder.kinds.engine.runs import Runner
from autograder.sandbox import Opaque
from reference import evaluate, unflatten
from reference.steps import sources

GRAD_OVERWRITE = Mistake(
    "grad-overwrite",
    "A gradient is overwritten instead of accumulated",
    "When a value is used twice, what should the second gradient do to the first?",
)


@GRAD_OVERWRITE.shows_in(Op)
def keeps_one_contribution(op: Op) -> bool:
    def is_one_of_several(graph: Graph, place: int) -> bool:
        yours, scale = graph.gradients[place], graph.case.scale
        return graph.uses[place] > 1 and any(close(yours, x, scale) for x in graph.paths(place))

    return not op.wrong_forward and all(
        graph.case.tested and is_one_of_several(graph, place)
        for graph in op.misses
        for place in graph.wrong_inputs
    )


BACKWARD_ON_WRONG_NODE = Mistake(
    "backward-on-wrong-node",
    "The backward step is attached to the input, not the result",
    "The input had a backward step of its own. What happened to it?",
    refines=("grad-overwrite",),
)


SEED_MISSING = Mistake(
    "seed-missing",
    "The backward pass never sets the output's own gradient",
    "Every gradient is a multiple of the first one. What is the slope of the output with "
    "respect to itself?",
)


@SEED_MISSING.shows_in(Traversal)
def works_once_the_root_is_set(graphs: Traversal) -> bool:
    def gives_gradients(cases: list[GraphCase], runner: Runner) -> bool:
        return not all(
            graph.gives_no_gradient or graph.trial.fault for graph in graphs.run(cases, runner)
        )

    # Where gradients start as None, the first product with one raises.
    if not all(
        graph.gives_no_gradient or raised(graph.trial, "TypeError") for graph in graphs.misses
    ):
        return False
    cases = [graph.case for graph in graphs.misses]
    seed = Step(Verb.SET, graphs.names.grad, ("out", 1.0))
    seeded = [case.but(steps=(*case.steps[:-2], seed, *case.steps[-2:])) for case in cases]
    # A backward pass that starts by writing zeros would wipe our seed out.
    wipes_root = all(graph.gradients[-1] == 0 for graph in graphs.misses)
    return gives_gradients(seeded, graphs.runner) or (
        wipes_root and gives_gradients(cases, graphs.engine.our_traversal)
    )


RULE_NOT_ATTACHED = Mistake(
    "rule-not-attached",
    "The backward rule is never attached to the result",
    "Defining a function does not run it. How does `backward` find the rule of a node?",
)


@RULE_NOT_ATTACHED.shows_in(Finding)
def never_runs(finding: Finding) -> bool:
    return finding.evidence in ("rule-not-run", "rule-misplaced")


INPUTS_NOT_RECORDED = Mistake(
    "inputs-not-recorded",
    "The result does not record the right inputs",
    "`backward` walks from each node to the nodes that it was made from. What will it find here?",
)


@INPUTS_NOT_RECORDED.shows_in(Crash)
def gives_the_constructor_a_node_for_a_tuple(crash: Crash) -> bool:
    """As `(self)` does, for `(self,)`."""
    node, _, method = crash.fault.function.partition(".")
    message = re.escape(f"'{node}' object is not iterable")
    return method == "__init__" and crash.says("TypeError", message)


NODE_FOR_NUMBER = Mistake(
    "node-for-number",
    "A node and its number are mixed up",
    "For each name in that line: is it a node, or a plain number? Which does the line need?",
)


@NODE_FOR_NUMBER.shows_in(Op)
def holds_a_node_in_place_of_a_number(op: Op) -> bool:
    node = Opaque(op.names.node)
    return all(
        any(isinstance(x, Opaque) and x == node for x in graph.trial.yours.values())
        for graph in op.misses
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
    "Follow your order on this graph. Does each node wait for all the nodes that use it?",
)


WRONG_ORDERS = {NO_TOPOLOGICAL_ORDER, VISITED_TOO_EARLY}


@VISITED_TOO_EARLY.shows_in(Traversal)
def loses_some_paths(graphs: Traversal) -> bool:
    def is_gate_used_twice(graph: Graph) -> bool:
        operands = sources(graph.steps[-1])
        return len(operands) > len(set(operands)) and bool(sources(graph.steps[operands[0]]))

    # In a + a, both contributions arrive at once. If one is lost there, it was not for being late.
    survives = any(is_gate_used_twice(graph) for graph in graphs.all if graph.trial.is_right)
    return survives and _miscounts_paths(graphs, counts=(0, 1))


def _miscounts_paths(graphs: Graphs, counts: Sequence[int]) -> bool:
    """Only inputs below a shared gate are wrong, and in a diamond each path has such a count."""
    weights = np.array([pair for pair in product(counts, repeat=2) if any(pair)])
    has_diamond = False
    for graph in graphs.misses:
        gates = [place for place, step in enumerate(graph.steps) if sources(step)]
        below: set[int] = set()
        for gate in reversed(gates):
            if graph.uses[gate] > 1 or gate in below:
                below.update(sources(graph.steps[gate]))
        if graphs.wrong_forward or not below.issuperset(graph.wrong_inputs):
            return False
        for place in graph.wrong_inputs if len(gates) <= 4 else ():
            if len(paths := graph.paths(place)) == 2:
                if not same(weights @ paths, graph.gradients[place]).any():
                    return False
                has_diamond = True
    return has_diamond


REFLECTED_OPERAND_ORDER = Mistake(
    "reflected-operand-order",
    "The operands are swapped when the plain number comes first",
    "In `2 - x`, Python calls a method of x. On which side of the minus is self?",
)


@REFLECTED_OPERAND_ORDER.shows_in(Op)
def computes_the_swapped_expression(op: Op) -> bool:
    def is_swapped(graph: Graph) -> bool:
        steps = list(graph.steps)
        for place in graph.case.tested:
            name, *operands = steps[place]
            if steps[operands[0]][0] == "constant":
                steps[place] = (name, *reversed(operands))
        swapped = evaluate(unflatten(steps), graph.case.point)
        return steps != list(graph.steps) and close(graph.values[-1], swapped)

    return bool(op.wrong_forward) and all(map(is_swapped, op.misses))


OPERATOR_SELF_RECURSION = Mistake(
    "operator-self-recursion",
    "An operator is defined in terms of itself",
    "Write down the method that each operator in that line calls. Where does the chain end?",
)


@OPERATOR_SELF_RECURSION.shows_in(Op)
def never_finishes_the_forward_pass(op: Op) -> bool:
    return bool(op.wrong_forward) and all(raised(g.trial, "RecursionError") for g in op.misses)


CONSTANT_NOT_WRAPPED = Mistake(
    "constant-not-wrapped",
    "A plain number is treated as if it were a node",
    "Which attributes does a node have that the number 2 does not?",
)


@CONSTANT_NOT_WRAPPED.shows_in(Op)
def finds_the_attribute_once_the_number_is_a_node(op: Op) -> bool:
    def wrapped(step: Step) -> list[Step]:
        nodes = [arg for arg in step.args if isinstance(arg, str)]
        numbers = tuple(arg for arg in step.args if arg not in nodes)
        if step.verb is not Verb.OP or not numbers:
            return [step]
        method = f"__{'r' * (step.args[0] in numbers)}{step.name}__"
        wrapping = Step(Verb.CALL, op.names.node, numbers, ("number",))
        return [wrapping, Step(Verb.METHOD, method, (*nodes, "number"), step.results)]

    first = op.misses[0].trial
    if not first.fault or not all(raised(graph.trial, "AttributeError") for graph in op.misses):
        return False
    steps = tuple(new for step in first.case.steps for new in wrapped(step))
    fault = op.run([first.case.but(steps=steps)])[0].trial.fault
    # A power may read its exponent's data in one place, and take it for a number in the next.
    gets_further = fault is None or first.fault.name == op.names.data != fault.name
    return steps != first.case.steps and gets_further


POW_EXPONENT_LOG = Mistake(
    "pow-exponent-log",
    "The power takes the logarithm of its base",
    "Which gradient needs that logarithm, and does a constant exponent need one at all?",
)


@POW_EXPONENT_LOG.shows_in(Op)
def fails_where_a_logarithm_would(op: Op) -> bool:
    def base(graph: Graph) -> float:
        name, source, *_ = graph.steps[graph.case.tested[0]]
        return graph.case.node_values[source] if name == "pow" else np.nan

    def is_out_of_domain(graph: Graph) -> bool:
        if fault := graph.trial.fault:
            return fault.type == "ValueError" and bool(
                fault.location and "log" in fault.location.text
            )
        return all(pair.fits and np.isnan(pair.yours) for pair in graph.trial.gradients)

    # Dividing by a base of 0 gives NaN too, so NaN tells of a logarithm only below 0.
    is_telling = any(graph.trial.fault or base(graph) < 0 for graph in op.misses)
    return (
        is_telling
        and bool(op.misses[0].case.gradients)
        and all(base(graph) <= 0 and is_out_of_domain(graph) for graph in op.misses)
    )
