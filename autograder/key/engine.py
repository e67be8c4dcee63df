"""The banks of a scalar engine: its ops, its traversal and its update."""

from collections.abc import Callable, Collection, Iterator

import numpy as np

from autograder.assignment.inputs import array, number
from autograder.assignment.problems import ENGINE_NAMES, ENGINE_OPS, Engine, Optimizer
from autograder.key.banks import AnyBank, GraphBank, GraphCase, OpBank
from autograder.key.descent import descent_bank
from autograder.key.engine_ops import extreme_cases, op_checks
from autograder.key.graph_cases import graph_case, is_proved, problem_of
from autograder.key.streams import stream
from autograder.key.workshop import Workshop
from reference import SGD, Node, variable
from reference.generate import scalar_graphs
from reference.steps import BINARY

GENERATED_GRAPHS = 120  # for each seed


def engine_banks(engine: Engine, workshop: Workshop) -> Iterator[AnyBank]:
    names = {name: name for name in ENGINE_NAMES} | dict(engine.names)
    needs, declared = workshop.needs("graphs", [names["Value"]]), engine.points.keys()
    for name, points in engine.points.items():
        if name == "sgd":
            update = Optimizer(
                name,
                points=points,
                call=f"{names['sgd_step']}(params, lr)",
                inputs={"params": array("N"), "lr": number(0.1, 0.6)},
                reference=SGD,
            )
            yield descent_bank(update, workshop, engine=names)
        elif name == "graphs":
            cases = tuple(case for seed in workshop.seeds for case in _graphs(seed, declared))
            yield GraphBank(
                name=name,
                points=points,
                needs=needs,
                engine=names,
                cases=cases,
                forward_is_given=bool(engine.forward_is_given),
            )
        else:
            streams = (stream(seed, name) for seed in workshop.seeds)
            checks = [check for random in streams for check in op_checks(name, declared, random)]
            yield OpBank(
                name=name,
                points=points,
                needs=needs,
                checks=tuple(checks),
                extreme=extreme_cases(name),
            )


def _graphs(seed: str, declared: Collection[str]) -> Iterator[GraphCase]:
    ops = [op for op in (*ENGINE_OPS, "neg") if problem_of(op) in declared]
    generated = scalar_graphs(seed, GENERATED_GRAPHS, ops=ops)
    directed = _diamonds(stream(seed, "graphs"), [BINARY[op] for op in ops if op in BINARY])
    for root, inputs in [*directed, *((example.root, example.inputs) for example in generated)]:
        case = graph_case(root, inputs)
        if case.uses_only(declared) and is_proved(root, inputs):
            yield case


def _diamonds(
    random: np.random.RandomState, ops: list[Callable[[Node, Node], Node]]
) -> Iterator[tuple[Node, dict[str, float]]]:
    """The smallest graphs that need an order. Each has one kind of op, so any right op will do."""
    x, y, z = map(variable, "xyz")
    shapes: list[Callable[..., Node]] = [
        lambda op, shared: op(shared, shared),
        lambda op, shared: op(op(shared, z), shared),
        lambda op, shared: op(shared, op(shared, z)),
        lambda op, shared: op(op(shared, z), op(z, shared)),
        lambda op, shared: op(op(op(shared, z), z), shared),
        lambda op, shared: op(shared, op(z, op(z, shared))),
    ]
    for shape in shapes:
        for op in ops:
            point = random.choice(np.arange(11, 20) / 10, 3, replace=False).tolist()
            yield shape(op, op(x, y)), dict(zip("xyz", point, strict=True))
