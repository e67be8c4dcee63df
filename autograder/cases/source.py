"""Write a case as Python that a student can paste and run."""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from autograder.cases.case import Case, Step, Verb
from autograder.sandbox.worker.frameworks import FRAMEWORKS, NUMPY

_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "pow": "**", "matmul": "@"}
_LINE_WIDTH = 88


def source(case: Case, shown: Sequence[str], glue: str = "", framework: str = NUMPY) -> str:
    """The very steps that the worker ran, and then a line that prints the `shown` labels."""
    used = {arg for step in case.steps for arg in step.args}
    named = {name: x for name, x in case.inputs.items() if name in used and name.isidentifier()}
    printing = f"print({', '.join(shown)})" if shown else ""
    header = FRAMEWORKS[framework].header
    header = "" if framework == NUMPY or header in case.prelude else header
    steps = [assignments(named, framework), *_lines(case, framework), printing]
    body = "\n".join(filter(None, [header, glue, case.prelude, *steps]))
    needs_import = re.search(r"\bnp\.", body) and "import numpy as np" not in body
    return f"import numpy as np\n{body}" if needs_import else body


def in_a_function(code: str) -> str:
    """The same script, but its variables are not there for the student's code to lean on."""
    return "def case():\n    " + code.replace("\n", "\n    ") + "\n\ncase()"


def _lines(case: Case, framework: str) -> Iterator[str]:
    """An input whose name is not Python's, such as "<x>", is written where it is used."""
    in_place = {
        name: literal(value, len(f"{name} = "), framework)
        for name, value in case.inputs.items()
        if not name.isidentifier()
    }
    indent = ""
    for step in case.steps:
        if step.verb is Verb.REPEAT:
            yield f"{indent}for step in range({step.args[0]}):"
            indent += "    "
        # A result that is named by its own expression, such as "p.data", needs no line.
        elif step.verb is not Verb.READ and all(map(str.isidentifier, step.results)):
            results = f"{', '.join(step.results)} = " if step.results else ""
            yield indent + results + _expression(step, in_place, framework)


def _expression(step: Step, in_place: Mapping[str, str], framework: str) -> str:
    name, args = step.name, [in_place.get(str(arg), str(arg)) for arg in step.args]
    match step.verb, name:
        case Verb.CALL, _:
            labels = [""] * (len(args) - len(step.keywords)) + [f"{x}=" for x in step.keywords]
            return f"{name}({', '.join(map(str.__add__, labels, args))})"
        case Verb.METHOD, _:
            return f"{args[0]}.{name}({', '.join(args[1:])})"
        case Verb.EVAL, _:
            return name
        case Verb.GET, _:
            return f"{args[0]}.{name}"
        case Verb.SET, _:
            return f"{args[0]}.{name} = {args[1]}"
        case _, "neg":
            return f"-{args[0]}"
        case _, "getitem":
            return f"{args[0]}[{args[1]}]"
        case _, "list":
            return f"[{', '.join(args)}]"
        case _, "asarray":
            return f"{FRAMEWORKS[framework].prefix}.asarray({args[0]})"
    return f" {_OPERATORS[name]} ".join(args)


def literal(value: Any, indent: int = 0, framework: str = NUMPY) -> str:
    """Python source for a value that starts `indent` characters into its line."""
    if isinstance(value, np.ndarray):
        start = f"{FRAMEWORKS[framework].constructor}("
        if len(flat := f"{start}{value.tolist()})") + indent <= _LINE_WIDTH:
            return flat
        text = np.array2string(
            value,
            separator=", ",
            prefix=" " * (indent + len(start)),
            floatmode="unique",
            max_line_width=_LINE_WIDTH,
            threshold=sys.maxsize,
        )
        return start + "\n".join(filter(None, text.split("\n"))) + ")"
    if isinstance(value, dict):
        heads = [f"{key!r}: " for key in value]
        parts = zip(heads, value.values(), strict=True)
        return _bracketed(
            "{}", [h + literal(v, indent + 1 + len(h), framework) for h, v in parts], indent
        )
    if isinstance(value, list | tuple):
        return _bracketed("[]", [literal(part, indent + 1, framework) for part in value], indent)
    return repr(value.item() if isinstance(value, np.generic) else value)


def _bracketed(brackets: str, parts: Sequence[str], indent: int) -> str:
    fits = indent + len(", ".join(parts)) < _LINE_WIDTH
    return brackets[0] + (", " if fits else ",\n" + " " * (indent + 1)).join(parts) + brackets[1]


def assignments(values: Mapping[str, Any], framework: str = NUMPY) -> str:
    return "\n".join(
        f"{name} = {literal(v, len(name) + 3, framework)}" for name, v in values.items()
    )
