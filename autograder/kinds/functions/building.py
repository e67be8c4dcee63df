"""Cases for a Function, Layer or Loss, each proved by finite differences."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

import gradcheck
from autograder.assignment.fields import errors_about, require
from autograder.assignment.inputs import Array, Draw, Sizes, Special, WideDraw
from autograder.assignment.problems import Calculation, Differentiable, Inputs, Layer, Loss
from autograder.assignment.signatures import Task, head, single_quoted
from autograder.assignment.sizes import calculate
from autograder.cases.compare import all_right, close, expect, pair_up
from autograder.cases.loaded import Patches
from autograder.cases.source import assignments
from autograder.cases.streams import PRACTICE_SEED, stream
from autograder.errors import UserError
from autograder.kinds.builder import KeyBuilder, SolutionFailed
from autograder.kinds.functions.call_case import CallCase, call_case, resized
from autograder.kinds.functions.oracles import Oracle, ReferenceOracle, SolutionOracle
from autograder.kinds.proof import objection
from autograder.nests import leaves, map_leaves
from autograder.sandbox import Absent
from autograder.sandbox.worker.script import IgnoreSeeds

NOTHING: Mapping[str, Any] = {}

MOST_LINES_SHOWN = 30  # of an input that the solution fails on
ATTEMPTS = 20  # at drawing a case that is clear of kinks
MOST_ZEROS = 4  # of the arrays of a problem, this many get a case with a zero in them
WIDE_CASES = 20  # for the sweep of `validate`
FAR = 60.0  # a layer that others build on is tried this far out, and no network feeds it more


class CallCaseMaker:
    def __init__(self, problem: Calculation, builder: KeyBuilder, task: Task | None = None) -> None:
        self.problem, self.builder, self.task = problem, builder, task or problem.task()
        self.functions = self.task.functions
        self.never_one: list[str] = []
        self.oracle: Oracle
        if problem.reference:
            self.oracle = ReferenceOracle(self.task, problem.reference)
        else:
            solution = builder.solution(builder.needs(problem.name, self.functions))
            self.oracle = SolutionOracle(self.task, solution)

    def graded_cases(self) -> tuple[CallCase, ...]:
        """The first failure is the one shown, so small, ordinary and public cases come first."""
        problem = self.problem
        examples = [self._fixed("examples", example) for example in problem.examples]
        for example in examples:
            self._prove(example)  # it may sit on a kink, but must not be wrong
        self._refuse_randomness()
        practice, *private = (
            [self._clear(seed, n) for n in range(problem.cases)] for seed in self.builder.seeds
        )
        cases = [
            *sorted([*resized(examples, practice), *practice, *self._ends()], key=_entries),
            *self._sizes_of_one(practice),
            *self._zeros(practice[0]),
            *self._far(practice[0]),
            *self._interleaved(practice),
            *(case for more in private for case in more),
        ]
        unused = ", ".join(set(problem.sizes).difference(*(case.sizes for case in cases)))
        require(problem.name, "sizes", not unused, f"no input's shape mentions {unused}")
        return tuple(cases)

    def changed_arguments(self, cases: Sequence[CallCase]) -> tuple[str, ...]:
        """Those that the solution itself changes. Students may then change them too."""
        if not isinstance(self.oracle, SolutionOracle):
            return ()
        trials = self.oracle.solution.run(cases)
        return tuple(sorted({name for trial in trials for _, name in trial.reply.changed}))

    def wide_cases(self) -> tuple[CallCase, ...]:
        """Those of many wide draws that the solution can take, smallest first."""
        name, sizes = self.problem.name, self.problem.sizes
        like = self._clear(PRACTICE_SEED, 0)
        draws = (WideDraw(stream("wide", name, n), n, sizes) for n in range(WIDE_CASES))
        cases = [like, *(case for draw in draws for case in self._edge(draw, like))]
        return tuple(sorted(cases, key=_entries))

    def special_cases(self, field: str) -> tuple[CallCase, ...]:
        overrides = getattr(self.problem, field)
        return () if overrides is None else (self._fixed(field, overrides),)

    def square_cases(self, cases: Sequence[CallCase]) -> tuple[CallCase, ...]:
        """A case in which all sizes are equal, if the problem allows one."""
        sizes = {name: 3 for case in cases for name in case.sizes} | dict(self.problem.sizes)
        return tuple(self._if_provable(self._draw("square", 1, sizes)))

    def second_rounds(self) -> tuple[CallCase, ...]:
        """An object that is right once may keep something that spoils its next round."""
        return tuple(filter(self.solution_passes, self._second_rounds())) if self.task.setup else ()

    def _second_rounds(self) -> Iterator[CallCase]:
        """Each of two cases comes after a round in the other's mode, such as training."""
        task = self.task
        first, second = (self._clear(PRACTICE_SEED, number) for number in (0, 1))
        modes = [name for name in task.attributes if type(first.inputs.get(name)) is bool]
        weights = [name for name in task.gradients.values() if name in task.attributes]

        # The weights change between the rounds. Their gradients may add up, so the earlier round
        # adds 0. A loss has no upstream gradient to make it so.
        for earlier in self._if_provable(self._draw("earlier", 0, first.sizes)):
            zeros = {name: 0 * abs(earlier.inputs[name]) for name in task.upstreams.values()}
            before = {x: second.inputs[x] for x in modes} | {x: earlier.inputs[x] for x in weights}
            case = first.after_a_round_on(earlier.inputs | zeros, before)
            yield case if zeros else case.without(weights)

        # The weights stay, so the earlier round must not have changed them.
        for earlier in self._if_provable(self._draw("earlier", 1, second.sizes)):
            before = {name: first.inputs[name] for name in modes}
            yield second.after_a_round_on(earlier.inputs, before).without(weights)

    def formulas(self, field: str, cases: Sequence[CallCase]) -> tuple[float | str, ...]:
        formulas = tuple(getattr(self.problem, field))
        for formula in formulas:
            for case in cases:
                self._scale(field, formula, case.sizes)
        return formulas

    def _refuse_randomness(self) -> None:
        """Its answers would depend on the order of its draws, which is no part of being right."""
        if not isinstance(self.oracle, SolutionOracle):
            return
        problem, name = self.problem, self.problem.name
        draws = (
            Draw(stream(PRACTICE_SEED, name, n, 0), n, problem.sizes) for n in range(problem.cases)
        )
        cases = [self._case(draw).forward_only for draw in draws]
        # A plain Function may be meant to follow a seed, as when it makes the first weights.
        patches = Patches((IgnoreSeeds(),) if isinstance(problem, Differentiable) else ())
        if not all(trial.is_right for trial in self.oracle.solution.run(cases, patches)):
            raise UserError(
                f"problem {name!r}: the solution's {self.task.definition(self.task.forward)} "
                "draws random numbers, or gives two answers to one input. If it is a layer such "
                "as dropout, declare it as a RandomLayer. If it draws its first weights, give "
                "them in the field 'inputs'."
            )

    def _clear(self, seed: str, number: int) -> CallCase:
        """A case whose gradients finite differences confirm."""
        for attempt in range(ATTEMPTS):
            random = stream(seed, self.problem.name, number, attempt)
            case = self._case(Draw(random, number, self.problem.sizes))
            if (doubt := self._prove(case)) is None:
                return case
        raise UserError(
            f"problem {self.problem.name!r}, field 'inputs': finite differences cannot confirm "
            f"the gradient on any of {ATTEMPTS} draws. On the last:\n{doubt}"
        )

    def _ends(self) -> Iterator[CallCase]:
        """Cases that reach each end of every range, where chance might never find a branch."""
        random = stream(PRACTICE_SEED, self.problem.name, "ends")
        for number, end in enumerate(("low", "high")):

            def at_the_end(array: Array, _: int, end: str = end) -> float | None:
                return None if getattr(array, end) in (0, 1) else getattr(array, end)

            case = self._case(Draw(random, number, self.problem.sizes, at_the_end))
            if self._prove(case) is None:
                yield case

    def _sizes_of_one(self, practice: Sequence[CallCase]) -> Iterator[CallCase]:
        """A slip such as `squeeze` shows only on an axis of length 1."""
        numbered = reversed(list(enumerate(practice)))
        first_use = {name: number for number, case in numbered for name in case.sizes}
        for name, number in sorted(first_use.items()):
            if np.min(self.problem.sizes.get(name, 1)) == 1:
                draws = (self._draw((name, n), number, {name: 1}) for n in range(3))
                found = (case for draw in draws for case in self._edge(draw, practice[number]))
                if case := next(found, None):
                    yield case
                else:
                    self.never_one.append(name)

    def _zeros(self, like: CallCase) -> Iterator[CallCase]:
        """Each array in turn has a 0 in it, which a ReLU or a mask will feed it one day."""
        for turn in range(MOST_ZEROS):

            def zero(array: Array, drawn: int, turn: int = turn) -> float | None:
                return 0.0 if drawn == turn and array.low < 0 < array.high else None

            for case in self._edge(self._draw(("zero", turn), 0, special=zero), like):
                if _zeros_in(case) > _zeros_in(like):
                    yield case

    def _far(self, like: CallCase) -> Iterator[CallCase]:
        """Only layers: far out, a loss that guards its logarithm is no longer the same function."""
        is_layer = isinstance(self.problem, Layer)
        if is_layer and self.builder.is_building_block(self.problem.name, self.functions):
            for sign in (1, -1):

                def far(array: Array, drawn: int, sign: int = sign) -> float | None:
                    # One array only: a far input times a far weight overflows an honest exp.
                    return sign * FAR if drawn == 0 and array.low < 0 < array.high else None

                draw = self._draw(("far", sign), 0, special=far)
                yield from (case.but(scale=FAR) for case in self._edge(draw, like))

    def _interleaved(self, practice: Sequence[CallCase]) -> Iterator[CallCase]:
        """A global in place of the cache goes stale, unless the homework itself works that way."""
        task, first = self.task, practice[0]
        if task.backward is None:
            return
        if not task.setup and set(task.backward.parameters) <= set(task.upstreams.values()):
            return
        same_sizes = self._if_provable(self._draw("interleaved", 0, first.sizes))
        for other in (*same_sizes, *practice[1:][-1:]):
            case = first.interleaved_with(other)
            if self.solution_passes(case):
                yield case

    def solution_passes(self, case: CallCase) -> bool:
        oracle = self.oracle
        return not isinstance(oracle, SolutionOracle) or oracle.solution.run([case])[0].is_right

    def _edge(self, draw: Draw, like: CallCase) -> Iterator[CallCase]:
        """The case, unless the solution fails there, or changes the rank of its results."""
        for case in self._if_provable(draw):
            ranks = ([np.ndim(x) for x in leaves(c.values).values()] for c in (case, like))
            if len({frozenset(each) for each in ranks}) == 1:
                yield case.but(is_edge=True, scale=1.0)  # its answers may all be zero

    def _if_provable(self, draw: Draw) -> list[CallCase]:
        try:
            case = self._case(draw)
            return [case] if self._prove(case) is None else []
        except UserError:
            return []

    def _draw(
        self, purpose: object, number: int, sizes: Sizes = NOTHING, special: Special | None = None
    ) -> Draw:
        random = stream(PRACTICE_SEED, self.problem.name, purpose)
        return Draw(random, number, {**self.problem.sizes, **sizes}, special)

    def _fixed(self, field: str, overrides: Inputs) -> CallCase:
        """A case in which some inputs are replaced."""
        return self._case(self._draw(field, 0), field, overrides)

    def _case(self, draw: Draw, field: str = "inputs", overrides: Inputs = NOTHING) -> CallCase:
        problem, task = self.problem, self.task
        inputs = self._draw_inputs(draw, field, overrides)
        with errors_about(problem.name, "reference"):
            try:
                values = self._numbers(self.oracle.values(inputs), field) if task.upstreams else {}
                for output, upstream in task.upstreams.items():
                    is_array = not isinstance(values[output], list | dict)
                    require(problem.name, "forward", is_array, "each output must be one array")
                    inputs[upstream] = draw.array(np.shape(values[output]), Array("", -3, 3))
                answers = self._numbers(self.oracle.answer(inputs), field)
                penalty = self._penalty(inputs, answers)
            except SolutionFailed as error:
                raise self._refusal(str(error), inputs) from error
        if isinstance(problem, Loss):
            is_scalar = np.size(answers[task.loss]) == 1
            require(problem.name, "call", is_scalar, "its first result must be one number")
        formulas = problem.gradient_scales if isinstance(problem, Differentiable) else {}
        multiples = {
            single_quoted(name): self._scale("gradient_scales", formula, draw.sizes)
            for name, formula in formulas.items()
        }
        return call_case(
            task, inputs, answers, sizes=draw.sizes, penalty=penalty, multiples=multiples
        )

    def _draw_inputs(self, draw: Draw, field: str, overrides: Inputs) -> dict[str, Any]:
        with errors_about(self.problem.name, "inputs"):
            inputs = dict(draw(self.problem.inputs))
        with errors_about(self.problem.name, field):
            inputs |= draw(overrides)
        task, inputs = self.task, {single_quoted(name): value for name, value in inputs.items()}
        # A constructor is often given sizes, and the shapes have named those already.
        named = (name for call in task.setup for name in call.parameters)
        inputs = {name: draw.sizes[name] for name in named if name in draw.sizes} | inputs
        parameters = [*task.arguments, *(x for x in inputs if "." in x and head(x) in task.objects)]
        callers = " with ".join(call.function for call in (*task.setup, task.forward))
        require(
            self.problem.name,
            field,
            set(inputs) == set(parameters),
            f"it describes {', '.join(inputs) or 'nothing'}, but {callers} "
            f"takes {', '.join(parameters)}",
        )
        for label, leaf in leaves(inputs).items():
            is_plain = (
                leaf is None or isinstance(leaf, str) or np.asarray(leaf).dtype.kind in "biuf"
            )
            advice = '. A dtype goes in `setup`, as in "Net(dtype=torch.float64) -> net"'
            complaint = f"{label} must be numbers or text{advice * ('dtype' in label)}"
            require(self.problem.name, field, is_plain, complaint)
        return inputs

    def _numbers(self, answer: dict[str, Any], field: str) -> dict[str, Any]:
        for label, leaf in leaves(answer).items():
            if isinstance(leaf, Absent):
                raise SolutionFailed(f"the solution sets no {label}.")
            if np.asarray(leaf).dtype.kind not in "biuf":
                advice = " Name each entry to grade as a result, like -> out, state['mean']."
                is_text = isinstance(leaf, str) and label != head(label)
                raise SolutionFailed(
                    f"the solution's {label} is not made of numbers.{advice * is_text}"
                )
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

    def _prove(self, case: CallCase) -> gradcheck.Report | None:
        """Refuse a wrong gradient. A report comes back only if finite differences cannot tell."""
        problem, task = self.problem, self.task
        if not task.gradients:
            return None
        claimed = {
            target: _divided(case.gradients[name], case.multiples.get(name, 1))
            for name, target in task.gradients.items()
        }
        point = {name: case.inputs[name] for name in claimed}

        def objective(varied: dict[str, Any]) -> float:
            try:
                values = self.oracle.values(case.inputs | varied)
            except SolutionFailed:
                return np.nan
            weighed = [values[out] * case.inputs[name] for out, name in task.upstreams.items()]
            return float(sum(map(np.sum, weighed or [values[task.values[0]]])))

        with errors_about(problem.name, "inputs"):
            report = objection(objective, claimed, point)
        if report is None or report.verdict is not gradcheck.Verdict.FAIL:
            return report
        # The checker can see the rounding of a float32 solution, which no mark depends on.
        scale = max(np.abs(g).max() for g in leaves(claimed).values())
        if report.mismatches and all(
            close(m.claimed, m.estimate, scale) for m in report.mismatches
        ):
            estimate = gradcheck.numerical_gradient(objective, point).estimate
            return None if all_right(pair_up(claimed, expect(estimate))) else report
        source = "reference" if problem.reference else "solution"
        complaint = f"the {source}'s {task.definition(task.calls[-1])} is wrong.\n\n{report}\n"
        raise self._refusal(complaint, case.inputs)

    def _scale(self, field: str, formula: float | str, sizes: dict[str, int]) -> float:
        def size(name: str) -> int:
            if name not in sizes:
                raise ValueError(f"{name} is not among the inputs' sizes ({', '.join(sizes)})")
            return sizes[name]

        with errors_about(self.problem.name, field):
            scale = calculate(formula, size)
        require(self.problem.name, field, scale != 0, "a scale cannot be 0")
        return scale

    def _refusal(self, complaint: str, inputs: dict[str, Any]) -> UserError:
        lines = assignments(inputs).splitlines()
        if len(lines) > MOST_LINES_SHOWN:
            parts = leaves(inputs).items()
            lines = [f"{x}: {f'shape {np.shape(y)}' if np.ndim(y) else y}" for x, y in parts]
        shown = "\n".join(f"    {line}" for line in lines)
        suspects = ("setup", "call", "forward", "backward", "inputs", "examples", "gradient_scales")
        fields = [name for name in suspects if getattr(self.problem, name, None)]
        fields += ["glue"] if any(name in self.builder.glue for name in self.functions) else []
        return UserError(
            f"problem {self.problem.name!r}: {complaint}\nThe input was:\n{shown}\n"
            f"If the code is right, check the fields {', '.join(map(repr, fields))}."
        )


def _divided(nest: Any, by: float) -> Any:
    return map_leaves(lambda _, x: x / by, nest)


def _entries(case: CallCase) -> float:
    """A case with an empty result explains nothing, so it counts as the largest."""
    if not all(map(np.size, leaves(case.values).values())):
        return np.inf
    return sum(np.size(leaf) for leaf in leaves(case.inputs).values())


def _zeros_in(case: CallCase) -> int:
    floats = (x for x in leaves(case.inputs).values() if np.asarray(x).dtype.kind == "f")
    return sum(int(np.count_nonzero(np.equal(x, 0))) for x in floats)
