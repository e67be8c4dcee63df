"""Find how to send a gradient into the student's graph, with only ops that work for them."""

from collections.abc import Collection, Sequence
from functools import cache

import numpy as np

from autograder.cases.loaded import LoadedSubmission
from autograder.cases.trial import Trial
from autograder.kinds.tensors.array_case import ENDINGS, ArrayCase, Dialect, Ending, array_case
from autograder.kinds.tensors.overwriting import changed_leaves, reading_again
from reference import Array, variable
from reference.array_ops import ARRAY_OPS
from reference.arrays import Shape


class Endings:
    """An ending is trusted for a shape once it has brought a gradient to a leaf of that shape."""

    def __init__(self, work: LoadedSubmission, dialect: Dialect) -> None:
        self.work, self.dialect = work, dialect
        self.misses: list[Trial[ArrayCase]] = []  # of the usual ending
        self._by_shape: dict[Shape, Ending | None] = {}
        self._goes_on: dict[Ending, bool] = {}
        self._writes: dict[Ending, bool] = {}

    def ready(self, cases: Sequence[ArrayCase]) -> list[ArrayCase]:
        """Each case with an ending that works. With none, only its values can be judged."""
        endings = self.find({np.shape(case.weights) for case in cases})

        def ended(case: ArrayCase) -> ArrayCase:
            ending = endings[np.shape(case.weights)]
            if ending is ENDINGS[0] or not case.gradients:
                return case
            return case.ended(self.dialect, ending) if ending else case.forward_only

        return list(map(ended, cases))

    def find(self, shapes: Collection[Shape]) -> dict[Shape, Ending | None]:
        if self.dialect.takes_upstream:
            return dict.fromkeys(shapes, ENDINGS[0])
        left = sorted(set(shapes) - self._by_shape.keys())
        self._by_shape |= dict.fromkeys(left)
        for ending in ENDINGS:
            if left and set(ending.ops) <= set(self.dialect.ops) and self._is_carried_on(ending):
                trials = self._run(ending, [_at_a_leaf(self.dialect, ending, x) for x in left])
                passed = [x for x, trial in zip(left, trials, strict=False) if trial.is_right]
                if passed and self.writes_into_the_root(ending):  # it will do if no other does
                    self._by_shape |= {x: self._by_shape[x] or ending for x in passed}
                else:
                    self._by_shape |= dict.fromkeys(passed, ending)
                    left = [shape for shape in left if shape not in passed]
        return self._by_shape

    def writes_into_the_root(self, ending: Ending) -> bool:
        if ending not in self._writes:
            case = reading_again(self.dialect, _at_a_leaf(self.dialect, ending, (2,)))
            self._writes[ending] = bool(changed_leaves(self.dialect, *self.work.run([case])))
        return self._writes[ending]

    def _is_carried_on(self, ending: Ending) -> bool:
        """Whether the backward pass goes on below it, to a node that is not a leaf."""
        if ending not in self._goes_on:
            (trial,) = self._run(ending, [_at_a_result(self.dialect, ending)])
            self._goes_on[ending] = trial.is_right
        return self._goes_on[ending]

    def _run(self, ending: Ending, cases: list[ArrayCase]) -> list[Trial[ArrayCase]]:
        trials = self.work.run(cases)
        self.misses += [t for t in trials if not t.is_right and ending is ENDINGS[0]]
        return trials


def counting(shape: Shape, start: float) -> Array:
    """Numbers for a probe, all different."""
    return start + np.arange(np.prod(shape)).reshape(shape) / 2


@cache
def _at_a_leaf(dialect: Dialect, ending: Ending, shape: Shape) -> ArrayCase:
    leaf = variable("x")
    case = array_case(dialect, leaf, {"x": counting(shape, 1.25)}, counting(shape, -1.75), [leaf])
    return case.ended(dialect, ending)


@cache
def _at_a_result(dialect: Dialect, ending: Ending) -> ArrayCase:
    """The result is that of the ending's own first op, whose second operand does not matter."""
    op, point = ARRAY_OPS[ending.ops[0]], {"x": counting((2,), 1.25), "y": counting((2,), 2.5)}
    root = op(variable("x"), variable("y") if op.input_count == 2 else (2,))
    case = array_case(dialect, root, point, counting((2,), -1.75), [root]).ended(dialect, ending)
    label = dialect.label("grad", "x")
    return case.but(gradients={label: case.gradients[label]})
