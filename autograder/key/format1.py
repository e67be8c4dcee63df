"""Reads a key in format 1, which held numbers but no steps. Every name in quotes is pinned."""

from collections.abc import Iterator
from typing import Any

import msgspec

from autograder.assignment.signatures import Task
from autograder.assignment.sizes import calculate
from autograder.cases.case import Call
from autograder.kinds.engine import GraphCases, OpCases, StepCases, step_case
from autograder.kinds.engine.graph_case import GraphCase, Names, Role, case_of_numbers
from autograder.kinds.functions import FunctionCases
from autograder.kinds.functions.call_case import CallCase, call_case
from autograder.kinds.kind import Costs, ProblemCases
from autograder.kinds.networks import NetworkCases, network_case
from autograder.kinds.optimizers import OptimizerCases, Trajectory, optimizer_case
from autograder.kinds.training import TrainingCases, training_case
from autograder.sandbox import unpack

Stored = dict[str, Any]

ROLES = {"alone": Role.ALONE, "carried": Role.CARRIED, "fed": Role.FED, "shared": Role.SHARED}


def read_key(data: bytes) -> Stored:
    """The fields of a `Key`."""
    key = unpack(data)
    engine: Stored = next(
        (bank["engine"] for bank in key["banks"] if bank["type"] == "GraphBank"), {}
    )
    return {
        "assignment": key["assignment"],
        "seed": key["seed"],
        "problems": tuple(_problem(bank, Names.given(engine)) for bank in key["banks"]),
        "glue": key["glue"],
        "provided": msgspec.convert(key["provided"], dict[str, bytes]),
        "forbidden": tuple(key["forbidden"]),
        "costs": Costs(mutation=key["mutation_cost"], overflow=key["overflow_cost"]),
    }


def _problem(bank: Stored, names: Names) -> ProblemCases:
    head = {"name": bank["name"], "points": bank["points"], "needs": tuple(bank["needs"])}
    call = msgspec.convert(bank.get("call", ["", [], []]), Call)
    cases = bank.get("cases", ())
    match bank["type"]:
        case "FunctionBank":
            return _functions(bank, head)
        case "NetworkBank":
            tasks = {name: _task(stored) for name, stored in bank["layers"].items()}
            networks = (
                network_case(
                    [(result, layer, tuple(sources)) for result, layer, sources in x["wires"]],
                    *(tasks, x["inputs"], x["upstream"], x["expected"]),
                )
                for x in cases
            )
            return NetworkCases(**head, layers=tasks, cases=tuple(networks))
        case "DescentBank" if bank["engine"]:
            steps = []
            for x in cases:
                start, rate = x["inputs"].values()
                way = Trajectory("", start, x["target"], tuple(x["paths"]))
                steps.append(step_case(call.function, names, rate, way))
            return StepCases(**head, names=names, call=call, cases=tuple(steps))
        case "DescentBank":
            ways = (optimizer_case(call, x["inputs"], x["target"], x["paths"]) for x in cases)
            return OptimizerCases(**head, call=call, cases=tuple(ways))
        case "TrainingBank":
            loops = (
                training_case(call, x["inputs"], bank["in_rows"], bank["averaged"]) for x in cases
            )
            return TrainingCases(**head, call=call, averaged=bank["averaged"], cases=tuple(loops))
        case "OpBank":
            extreme = tuple(_graph(x, names) for x in bank["extreme"])
            return OpCases(**head, names=names, cases=tuple(_checks(bank, names)), extreme=extreme)
        case "GraphBank":
            graphs, given = tuple(_graph(x, names) for x in cases), bank["forward_is_given"]
            return GraphCases(**head, names=names, cases=graphs, forward_is_given=given)
    raise ValueError(f"no such kind of problem: {bank['type']}")


def _task(stored: Stored) -> Task:
    upstreams = {stored["values"][0]: stored["upstream"]} if stored["upstream"] else {}
    return msgspec.convert(stored | {"upstreams": upstreams}, Task)


def _functions(bank: Stored, head: Stored) -> FunctionCases:
    task = _task(bank["task"])

    def case(stored: Stored) -> CallCase:
        sizes, formulas = stored["sizes"], bank["gradient_scales"].items()
        multiples = {name: calculate(formula, sizes.__getitem__) for name, formula in formulas}
        facts = {"sizes": sizes, "penalty": stored["penalty"], "multiples": multiples}
        return call_case(task, stored["inputs"], stored["expected"], **facts)

    return FunctionCases(
        **head,
        task=task,
        cases=tuple(map(case, bank["cases"])),
        scales=tuple(bank["scales"]),
        penalty_scales=tuple(bank["penalty_scales"]),
        forward_is_given=bank["forward_is_given"],
        reference=bank["reference"],
        also=tuple(_functions(extra, head) for extra in bank["also"]),
        extreme=tuple(map(case, bank["extreme"])),
        tied=tuple(map(case, bank["tied"])),
        probes=tuple(map(case, bank["probes"])),
    )


def _checks(bank: Stored, names: Names) -> Iterator[GraphCase]:
    for number, check in enumerate(bank["checks"]):
        for form in check["forms"]:
            yield _graph(form, names).but(role=ROLES[check["role"]], check=number)


def _graph(stored: Stored, names: Names) -> GraphCase:
    graph, numbers = tuple(map(tuple, stored["steps"])), (stored["values"], stored["gradients"])
    return case_of_numbers(
        names, graph, *numbers, tuple(stored["tested"]), pattern=stored["pattern"]
    )
