"""Cases for an optimiser, and for a training loop."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from autograder.assignment.inputs import Draw, array, number
from autograder.assignment.problems import Optimizer, Training, blaming, require
from autograder.assignment.signatures import Call
from autograder.errors import UserError
from autograder.key.banks import Case, DescentBank, DescentCase, TrainingBank
from autograder.key.oracles import SolutionFailed, ask_solution
from autograder.key.streams import stream
from autograder.key.workshop import Workshop

DESCENTS = 6  # for each seed
STEPS = 12
# Samples, batch size and epochs. Last batches are short, full, of one sample, and of them all.
SCHEDULES = [(5, 2, 3), (6, 3, 3), (3, 1, 2), (4, 4, 4), (11, 4, 5), (3, 8, 2)]


def descent_bank(
    problem: Optimizer, workshop: Workshop, engine: dict[str, str] | None = None
) -> DescentBank:
    call = problem.parse("call")
    needs = workshop.needs(problem.name, [call.function])
    # An engine's update finds the gradients on the nodes, not among its arguments.
    described = [name for n, name in enumerate(call.parameters) if engine or n != 1]
    solution = None if problem.reference else workshop.solution(needs)
    cases = []
    for draw in _draws(problem.name, workshop.seeds, DESCENTS):
        with blaming(problem.name, "inputs"):
            drawn = dict(draw(problem.inputs))
        complaint = f"it must describe {', '.join(described)}; the gradients are ours to supply"
        require(problem.name, "inputs", set(drawn) == set(described), complaint)
        inputs = {name: drawn[name] for name in described}
        start, *settings = inputs.values()
        is_array = isinstance(start, np.ndarray | float)
        require(problem.name, "inputs", is_array, f"{described[0]} must be one array")
        target = np.round(start + draw.numbers(np.shape(start), -3, 3), 2)

        rules = {"reference": [problem.reference], "alternatives": problem.alternatives}
        paths = (
            [] if solution is None else [_solution_path(problem, call, inputs, target, solution)]
        )
        for field, makers in rules.items():
            with blaming(problem.name, field):
                paths += [walk(make(*settings).step, start, target) for make in makers if make]
        cases.append(DescentCase(inputs=inputs, target=target, paths=tuple(paths)))
    return DescentBank(
        name=problem.name,
        points=problem.points,
        needs=needs,
        call=call,
        cases=tuple(cases),
        engine=engine,
    )


def walk(step: Callable[[Any, Any], Any], w: Any, target: Any) -> Any:
    """The weights after each of many steps down the bowl."""
    path = []
    for _ in range(STEPS):
        w = step(w, w - target)
        path.append(w)
    return np.array(path)


def _solution_path(
    problem: Optimizer, call: Call, inputs: dict[str, Any], target: Any, solution: Any
) -> Any:
    case = {"call": call, "inputs": inputs, "target": target, "steps": STEPS}
    start = inputs[call.parameters[0]]
    try:
        path = ask_solution(solution, "descent.arrays", case, call.function)["path"]
    except SolutionFailed as error:
        advice = "If the code is right, check the fields 'call', 'inputs'."
        raise UserError(f"problem {problem.name!r}: {error}\n{advice}") from error
    is_whole = all(w is not None and np.shape(w) == np.shape(start) for w in path)
    if not (
        is_whole and np.isfinite(path).all() and np.sum((path[0] - start) * (target - start)) > 0
    ):
        raise UserError(
            f"problem {problem.name!r}: the solution's {call.function} is wrong. Its first step "
            f"must go downhill, and every step must give finite weights of the same shape.\n"
            f"The input was: {inputs}"
        )
    return np.array(path)


def training_bank(problem: Training, workshop: Workshop) -> TrainingBank:
    call = problem.parse("call")
    cases = []
    for draw in _draws(problem.name, workshop.seeds, len(SCHEDULES)):
        samples, batch_size, epochs = SCHEDULES[draw.case]
        inputs = {
            "params": [array("2 3", -1, 1), array("2 1", -1, 1)],
            "X": array(f"3 {samples}", -1, 1),
            "Y": array(f"2 {samples}"),
            "rate": number(0.1, 0.3),
            "decay": number(0.3, 0.9) if "decay" in call.parameters else 0.0,
            "epochs": epochs,
            "batch_size": batch_size,
        }
        cases.append(Case(inputs=draw(inputs)))
    return TrainingBank(
        name=problem.name,
        points=problem.points,
        needs=workshop.needs(problem.name, [call.function]),
        call=call,
        in_rows=problem.samples == "rows",
        averaged=problem.gradient == "mean",
        cases=tuple(cases),
    )


def _draws(problem: str, seeds: Iterable[str], count: int) -> list[Draw]:
    return [Draw(stream(seed, problem, n), n, {}) for seed in seeds for n in range(count)]
