"""The judge's side of a stand-in: it answers for a student's faulty function or op."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import reference
from autograder.assignment.signatures import Call
from autograder.key.banks import FunctionBank
from autograder.key.oracles import ReferenceOracle
from autograder.nests import map_leaves
from reference.steps import SCALAR_OPS


class StandIns:
    """For these problems' functions. A case carries `calls`, and its questions go to `answer`."""

    def __init__(self, banks: Sequence[FunctionBank] = ()) -> None:
        self.calls: list[tuple[Call, ...]] = [bank.task.calls for bank in banks]
        self._banks = {call.function: bank for bank in banks for call in bank.task.calls}

    def answer(self, question: Any) -> dict[str, Any]:
        function, inputs = question
        bank = self._banks[function]
        task = bank.task
        if all(isinstance(x, float) for x in bank.cases[0].inputs.values()):
            # A gate for numbers works on arrays too, entry by entry, and students use it so.
            inputs = dict(zip(inputs, np.broadcast_arrays(*inputs.values()), strict=True))
        oracle = ReferenceOracle(task, getattr(reference, str(bank.reference)))
        wants_gradients = function == task.calls[-1].function
        return oracle.answer(inputs) if wants_gradients else oracle.values(inputs)


class OpStandIns:
    """The same for the ops of an engine's problems."""

    def __init__(self, problems: Sequence[str]) -> None:
        self.ops = [*problems, "neg"] if "sub" in problems else list(problems)
        self.asked: set[str] = set()

    def answer(self, question: Any) -> Any:
        """An op's value and local slopes at some numbers."""
        op, *numbers = question
        self.asked.add(op)
        settings = {"exponent": numbers.pop()} if op == "pow" else {}
        value, backward = SCALAR_OPS[op].rule(*map(np.float64, numbers), **settings)
        return map_leaves(lambda _, number: float(number), [value, backward(np.float64(1))])
