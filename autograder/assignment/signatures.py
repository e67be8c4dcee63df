"""Signatures such as "affine_backward(dout, cache) -> dx, dw, db", and what they ask for."""

import re
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from autograder.sandbox.worker.script import Call as Call

IGNORED = "_"  # the name for a result that is not graded


class Task(Struct, frozen=True, kw_only=True):
    """The calls that make up one case, and which of their results are graded."""

    forward: Call
    backward: Call | None = None  # None where the forward call returns the gradients too
    values: tuple[str, ...]
    gradients: dict[str, str] = {}  # from each result to the input that it is the gradient of
    upstream: str | None = None

    @property
    def calls(self) -> tuple[Call, ...]:
        return (self.forward, self.backward) if self.backward else (self.forward,)


def parse_call(signature: object) -> Call:
    pattern = r"\s*(\w+)\s*\(([^()]*)\)\s*(?:->\s*\(?([^()]*)\)?\s*)?"
    if isinstance(signature, str) and (found := re.fullmatch(pattern, signature)):
        call = Call(found[1], _names(found[2]), _names(found[3] or ""))
        if all(name.isidentifier() for name in (call.function, *call.parameters, *call.results)):
            _refuse_repeats(call.parameters)
            _refuse_repeats([name for name in call.results if name != IGNORED])
            return call
    is_method = re.match(r"\s*\w+\.\w+\(", str(signature))
    advice = "a method is reached through glue" if is_method else "write plain names only"
    raise ValueError(f'{signature!r} should read like "f(x, w) -> out, cache"; {advice}')


def _refuse_repeats(names: Sequence[str]) -> None:
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"the name {name} is used twice")


def _names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(",") if name.strip())


def gradient_targets(
    results: Iterable[str], inputs: Sequence[str], stated: Mapping[str, str]
) -> dict[str, str]:
    """Pair each returned gradient with its input: dx, d_x, grad_x and x_grad all belong to x."""
    targets: dict[str, str] = {}
    for result in (name for name in results if name != IGNORED):
        stem = re.sub(r"^(d_?|grad_?|nabla_)|_?grad$", "", result, count=1, flags=re.IGNORECASE)
        matches = [x for x in inputs if x == stem] or [
            x for x in inputs if x.lower() == stem.lower()
        ]
        target = stated.get(result, matches[0] if len(matches) == 1 else None)
        if target is None or target not in inputs:
            raise ValueError(
                f"{result!r} is the gradient of which input ({', '.join(inputs)})? "
                f'Say so with gradients={{"{result}": "{inputs[0] if inputs else "x"}"}}, '
                f"or name it {IGNORED} to leave it ungraded"
            )
        if target in targets.values():
            raise ValueError(f"two of its results are the gradient of {target}")
        targets[result] = target
    if not targets:
        raise ValueError("name the gradients that it returns after ->")
    return targets
