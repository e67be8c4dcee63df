"""A framework's own way to pair a forward pass with a hand-written backward pass."""

from collections.abc import Sequence
from dataclasses import dataclass

from autograder.assignment.problems import Differentiable
from autograder.assignment.signatures import IGNORED, Call, Task

FORWARD, BACKWARD, GRAPH = "run_forward", "run_backward", "graph"  # ours, in a case's prelude


@dataclass(frozen=True, kw_only=True)
class CustomOp(Differentiable):
    """A `torch.autograd.Function` or a `jax.custom_vjp`, such as "Affine(x, w, b) -> out"."""

    call: str
    constants: Sequence[str] = ()  # the inputs that get no gradient, such as labels or a setting

    @property
    def functions(self) -> list[str]:
        return [self.parse("call").function]

    def task(self) -> Task:
        call = self.parse("call")
        names = (call.function, *call.parameters, *call.results)
        is_plain = all(map(str.isidentifier, names)) and not call.keywords
        is_complete = call.results and IGNORED not in call.results
        advice = 'name the op, its inputs and its outputs, as in "Affine(x, w, b) -> out"'
        self._require("call", is_plain and is_complete, advice)
        self._require("setup", not self.setup, "a custom op needs no object")
        self._expect("constants", list[str], 'a list, such as ["y"]')
        is_known = set(self.constants) < set(call.parameters)
        self._require("constants", is_known, f"give some, but not all, of {call.parameters}")
        gradients = {f"d{x}": x for x in call.parameters if x not in self.constants}
        upstreams = {out: f"d{out}" for out in call.results}
        ours = [*call.parameters, *call.results, *gradients, *upstreams.values(), GRAPH]
        self._require("call", len(set(ours)) == len(ours), f"these must all differ: {ours}")
        return Task(
            forward=Call(FORWARD, call.parameters, (*call.results, GRAPH)),
            backward=Call(BACKWARD, (*upstreams.values(), GRAPH), tuple(gradients)),
            values=call.results,
            gradients=gradients,
            upstreams=upstreams,
        )
