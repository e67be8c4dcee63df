"""Cases for a Function, Layer or Loss, each proved by finite differences."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import gradcheck
import reference
from autograder.assignment.inputs import Draw, Sizes
from autograder.assignment.problems import (
    Calculation,
    Differentiable,
    Inputs,
    Layer,
    Loss,
    blaming,
    require,
)
from autograder.assignment.sizes import calculate
from autograder.errors import UserError
from autograder.key.banks import Case, FunctionBank
from autograder.key.oracles import SolutionFailed
from autograder.key.streams import PRACTICE_SEED, stream
from autograder.key.workshop import Workshop
from autograder.nests import leaves, map_leaves
from autograder.snippets import assignments

ATTEMPTS = 20  # at drawing a case that is clear of kinks


def function_bank(problem: Calculation, workshop: Workshop) -> FunctionBank:
    task = problem.task()
    maker = CaseMaker(problem, workshop)
    cases = [maker.special("examples", example, proved=True) for example in problem.examples]
    for seed in workshop.seeds:
        cases += [maker.clear(seed, n) for n in range(problem.cases)]
        if seed == PRACTICE_SEED:  # the first failure is the one shown, so it should be small
            cases = sorted(cases + maker.ends(), key=_entries)
    unused = ", ".join(set(problem.sizes).difference(*(case.sizes for case in cases)))
    require(problem.name, "sizes", not unused, f"no input's shape mentions {unused}")
    fields: dict[str, Any] = {}
    if problem.extreme is not None:
        fields["extreme"] = (maker.special("extreme", problem.extreme),)
    if isinstance(problem, Differentiable):
        fields |= {
            "scales": _formulas(problem, "scales", cases),
            "gradient_scales": dict(problem.gradient_scales),
            "forward_is_given": problem.forward_is_given,
            "tied": () if problem.tied is None else (maker.special("tied", problem.tied),),
            "probes": maker.square(cases[-1].sizes),
        }
    if isinstance(problem, Loss):
        fields["penalty_scales"] = _formulas(problem, "penalty_scales", cases)
    if isinstance(problem, Layer):
        fields["also"] = tuple(function_bank(extra, workshop) for extra in problem.also)
    named = (name for name in reference.__all__ if getattr(reference, name) is problem.reference)
    needs = workshop.needs(problem.name, [call.function for call in task.calls])
    extra_needs = [name for bank in fields.get("also", ()) for name in bank.needs]
    return FunctionBank(
        name=problem.name,
        points=problem.points,
        needs=tuple(dict.fromkeys([*needs, *extra_needs])),
        task=task,
        cases=tuple(cases),
        reference=next(named, None),
        **fields,
    )


def _entries(case: Case) -> int:
    return sum(np.size(leaf) for leaf in leaves(case.inputs).values())


def _formulas(problem: Calculation, field: str, cases: Sequence[Case]) -> tuple[float | str, ...]:
    formulas = tuple(getattr(problem, field))
    for formula in formulas:
        for case in cases:
            _scale(problem, field, formula, case.sizes)
    return formulas


def _scale(problem: Calculation, field: str, formula: float | str, sizes: dict[str, int]) -> float:
    def size(name: str) -> int:
        if name not in sizes:
            raise ValueError(f"{name} is not among the inputs' sizes ({', '.join(sizes)})")
        return sizes[name]

    with blaming(problem.name, field):
        scale = calculate(formula, size)
    require(problem.name, field, scale != 0, "a scale cannot be 0")
    return scale


class CaseMaker:
    def __init__(self, problem: Calculation, workshop: Workshop) -> None:
        self.problem, self.task, self.oracle = problem, problem.task(), workshop.oracle(problem)
        self.uses_glue = any(call.function in workshop.glue for call in self.task.calls)

    def clear(self, seed: str, number: int) -> Case:
        """A case whose gradients finite differences confirm."""
        for attempt in range(ATTEMPTS):
            random = stream(seed, self.problem.name, number, attempt)
            case = self._case(Draw(random, number, self.problem.sizes), "inputs", {})
            if (report := self._prove(case)) is None or report:
                return case
        raise UserError(
            f"problem {self.problem.name!r}, field 'inputs': finite differences cannot confirm "
            f"the gradient on any of {ATTEMPTS} draws. On the last:\n{report}"
        )

    def ends(self) -> list[Case]:
        """Cases that reach each end of every range, where chance might never find a branch."""
        random, sizes = stream(PRACTICE_SEED, self.problem.name, "ends"), self.problem.sizes
        draws = Draw(random, 0, sizes, "low"), Draw(random, 1, sizes, "high")
        cases = [self._case(draw, "inputs", {}) for draw in draws]
        return [case for case in cases if (report := self._prove(case)) is None or report]

    def special(self, field: str, overrides: Inputs, proved: bool = False) -> Case:
        """A case in which some inputs are replaced. It may sit on a kink."""
        draw = Draw(stream(PRACTICE_SEED, self.problem.name, field), 0, self.problem.sizes)
        case = self._case(draw, field, overrides)
        if proved:
            self._prove(case)
        return case

    def square(self, sizes: dict[str, int]) -> tuple[Case, ...]:
        """A case in which all sizes are equal, if the problem allows one."""
        pinned: Sizes = dict.fromkeys(sizes, 3) | dict(self.problem.sizes)
        draw = Draw(stream(PRACTICE_SEED, self.problem.name, "square"), 1, pinned)
        try:
            case = self._case(draw, "inputs", {})
            return (case,) if self._prove(case) else ()
        except UserError:
            return ()

    def _case(self, draw: Draw, field: str, overrides: Inputs) -> Case:
        inputs = self._draw_inputs(draw, field, overrides)
        with blaming(self.problem.name, "reference"):
            try:
                if self.task.upstream:
                    out = self._numbers(self.oracle.values(inputs), field)[self.task.values[0]]
                    is_array = not isinstance(out, list | dict)
                    require(self.problem.name, "forward", is_array, "its output must be one array")
                    upstream = draw.numbers(np.shape(out), -3, 3)
                    inputs[self.task.upstream] = upstream if upstream.ndim else float(upstream)
                expected = self._numbers(self.oracle.answer(inputs), field)
                penalty = self._penalty(inputs, expected)
            except SolutionFailed as error:
                raise self._refusal(str(error), inputs) from error
        if isinstance(self.problem, Loss):
            is_scalar = np.shape(expected[self.task.values[0]]) == ()
            require(self.problem.name, "call", is_scalar, "its first result must be one number")
        return Case(inputs=inputs, sizes=draw.sizes, expected=expected, penalty=penalty)

    def _draw_inputs(self, draw: Draw, field: str, overrides: Inputs) -> dict[str, Any]:
        with blaming(self.problem.name, "inputs"):
            inputs = dict(draw(self.problem.inputs))
        with blaming(self.problem.name, field):
            inputs |= draw(overrides)
        parameters = self.task.forward.parameters
        require(
            self.problem.name,
            field,
            set(inputs) == set(parameters),
            f"it describes {', '.join(inputs) or 'nothing'}, but {self.task.forward.function} "
            f"takes {', '.join(parameters)}",
        )
        for label, leaf in leaves(inputs).items():
            is_plain = (
                leaf is None or isinstance(leaf, str) or np.asarray(leaf).dtype.kind in "biuf"
            )
            require(self.problem.name, field, is_plain, f"{label} must be numbers or text")
        return inputs

    def _numbers(self, answer: dict[str, Any], field: str) -> dict[str, Any]:
        for label, leaf in leaves(answer).items():
            if np.asarray(leaf).dtype.kind not in "biuf":
                raise SolutionFailed(f"the solution's {label} is not made of numbers.")
            if not np.isfinite(leaf).all():
                raise SolutionFailed(
                    f"the solution's {label} is not finite. If this input is outside its domain, "
                    f"narrow the field {field!r}, as in array(..., low=0.1)."
                )
        return answer

    def _penalty(self, inputs: dict[str, Any], expected: dict[str, Any]) -> dict[str, Any]:
        if not (isinstance(self.problem, Loss) and self.problem.penalty):
            return {}
        without = leaves(self.oracle.answer(inputs | {self.problem.penalty: 0.0}))
        return dict(map_leaves(lambda label, whole: whole - without[label], expected))

    def _prove(self, case: Case) -> gradcheck.Report | None:
        """Refuse a wrong gradient. None means that the problem has no gradients."""
        problem, task = self.problem, self.task
        if not isinstance(problem, Differentiable):
            return None
        claimed = {}
        for name, target in task.gradients.items():
            formula = problem.gradient_scales.get(name, 1)
            scale = _scale(problem, "gradient_scales", formula, case.sizes)
            claimed[target] = map_leaves(lambda _, g, s=scale: g / s, case.expected[name])  # type: ignore[misc]

        def objective(varied: dict[str, Any]) -> float:
            try:
                out = self.oracle.values(case.inputs | varied)[task.values[0]]
            except SolutionFailed:
                return np.nan
            return float(np.sum(out * case.inputs[task.upstream] if task.upstream else out))

        with blaming(problem.name, "inputs"):
            report = gradcheck.check(objective, claimed, {x: case.inputs[x] for x in claimed})
        if report.verdict is gradcheck.Verdict.FAIL:
            source = "reference" if problem.reference else "solution"
            function = task.calls[-1].function
            raise self._refusal(f"the {source}'s {function} is wrong.\n\n{report}\n", case.inputs)
        return report

    def _refusal(self, complaint: str, inputs: dict[str, Any]) -> UserError:
        shown = "\n".join(f"    {line}" for line in assignments(inputs).splitlines())
        suspects = ("call", "forward", "backward", "inputs", "examples", "gradient_scales")
        fields = [name for name in suspects if getattr(self.problem, name, None)]
        fields += ["glue"] if self.uses_glue else []
        return UserError(
            f"problem {self.problem.name!r}: {complaint}\nThe input was:\n{shown}\n"
            f"If the code is right, check the fields {', '.join(map(repr, fields))}."
        )
