"""Write a case as Python that a student can paste and run."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, count
from typing import Any

import numpy as np

from autograder.assignment.signatures import Call

_SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "div": "/"}
_LINE_WIDTH = 88


def literal(value: Any, indent: int = 0) -> str:
    """Python source for a value that starts `indent` characters into its line."""
    if isinstance(value, np.ndarray):
        if len(flat := f"np.array({value.tolist()})") + indent <= _LINE_WIDTH:
            return flat
        text = np.array2string(
            value,
            separator=", ",
            prefix=" " * (indent + len("np.array(")),
            floatmode="unique",
            max_line_width=_LINE_WIDTH,
            threshold=sys.maxsize,
        )
        return "np.array(" + "\n".join(filter(None, text.split("\n"))) + ")"
    if isinstance(value, dict):
        heads = [f"{key!r}: " for key in value]
        parts = zip(heads, value.values(), strict=True)
        return _bracketed("{}", [h + literal(v, indent + 1 + len(h)) for h, v in parts], indent)
    if isinstance(value, list | tuple):
        return _bracketed("[]", [literal(part, indent + 1) for part in value], indent)
    return repr(value.item() if isinstance(value, np.generic) else value)


def _bracketed(brackets: str, parts: Sequence[str], indent: int) -> str:
    fits = indent + len(", ".join(parts)) < _LINE_WIDTH
    return brackets[0] + (", " if fits else ",\n" + " " * (indent + 1)).join(parts) + brackets[1]


def assignments(values: Mapping[str, Any]) -> str:
    return "\n".join(f"{name} = {literal(v, len(name) + 3)}" for name, v in values.items())


def call_line(call: Call) -> str:
    results = f"{', '.join(call.results)} = " if call.results else ""
    return f"{results}{call.function}({', '.join(call.parameters)})"


def script(*parts: str) -> str:
    """The parts, in order, with the import that they need."""
    body = "\n".join(part for part in parts if part)
    needs_import = "np." in body and "import numpy as np" not in body
    return f"import numpy as np\n{body}" if needs_import else body


def in_a_function(code: str) -> str:
    """The same script, but its variables are not there for the student's code to lean on."""
    return "def case():\n    " + code.replace("\n", "\n    ") + "\n\ncase()"


def printing(labels: Iterable[str]) -> str:
    listed = ", ".join(labels)
    return f"print({listed})" if listed else ""


def node_names(steps: Sequence[Sequence[Any]]) -> list[str]:
    """Variables keep their names, inner nodes are a, b, c and so on, and the root is `out`."""
    inner = (letter + suffix for suffix in chain([""], map(str, count(2))) for letter in "abcdefgh")
    names = [
        step[1]
        if step[0] == "variable"
        else repr(step[1])
        if step[0] == "constant"
        else next(inner)
        for step in steps
    ]
    return [*names[:-1], "out"]


def graph_lines(
    steps: Sequence[Sequence[Any]], inputs: Mapping[str, float], engine: Mapping[str, str]
) -> str:
    return f"{leaf_lines(inputs, engine)}\n{gate_lines(steps, engine)}".strip()


def leaf_lines(inputs: Mapping[str, float], engine: Mapping[str, str]) -> str:
    return "\n".join(f"{name} = {engine['Value']}({value!r})" for name, value in inputs.items())


def gate_lines(steps: Sequence[Sequence[Any]], engine: Mapping[str, str]) -> str:
    names, gates = node_names(steps), []
    for name, (op, *operands) in zip(names, steps, strict=True):
        if op in _SYMBOLS:
            gates.append(f"{name} = {names[operands[0]]} {_SYMBOLS[op]} {names[operands[1]]}")
        elif op == "pow":
            gates.append(f"{name} = {names[operands[0]]} ** {operands[1]!r}")
        elif op == "neg":
            gates.append(f"{name} = -{names[operands[0]]}")
        elif op not in ("variable", "constant"):
            gates.append(f"{name} = {names[operands[0]]}.{engine[op]}()")
    return "\n".join(gates) or f"out = {steps[-1][1]}"  # a lone variable is its own root
