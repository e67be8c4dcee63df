"""An instructor's glue: functions that run beside the student's code, which they call `student`."""

import ast
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from autograder.assignment.signatures import head


class StudentCall(NamedTuple):
    """A call of `student.owner`, or of a method of what that returned."""

    owner: str | None  # None if the glue was handed the object, so that its class is unknown
    method: str | None = None


class Glue:
    def __init__(self, source: str) -> None:
        self.source = source
        self._statements = ast.parse(source).body
        self._definitions = {name: s for s in self._statements for name in _bound_by(s)}

    def __contains__(self, name: str) -> bool:
        return name in self._definitions

    def student_names(self, functions: Iterable[str]) -> tuple[str, ...]:
        """What the student must define for these functions, ours or theirs, to run."""
        functions = list(map(head, functions))
        names = [name for name in functions if name not in self]
        for statement in self._reached_from(functions):
            for node in ast.walk(statement):
                match node:
                    case ast.Attribute(ast.Name("student"), name):
                        names.append(name)
                    case ast.ImportFrom("student"):
                        raise ValueError("write `import student`, and then `student.NAME`")
        return tuple(dict.fromkeys(names))

    def calls(self, function: str) -> list[StudentCall]:
        """What one function may call of the student's code, the last first."""
        nodes = list(ast.walk(self._definitions[function]))
        values = _assigned(nodes)
        calls = [node for node in nodes if isinstance(node, ast.Call)]
        calls.sort(key=lambda call: (call.end_lineno, call.end_col_offset), reverse=True)
        return [found for call in calls if (found := _student_call(call, values))]

    def pasteable(self, functions: Iterable[str]) -> str:
        """The glue behind these functions, to be pasted below a student's definitions."""
        lines = self.source.split("\n")
        parts = []
        for statement in self._reached_from(functions):
            first = min(
                node.lineno for node in [statement, *getattr(statement, "decorator_list", [])]
            )
            text = "\n".join(lines[first - 1 : statement.end_lineno])
            if isinstance(statement, ast.Import):
                text = "import " + ", ".join(map(_as_pasted, statement.names))
            parts.append(text)
        return "\n\n".join(parts)

    def _reached_from(self, functions: Iterable[str]) -> list[ast.stmt]:
        reached: set[ast.stmt] = set()
        waiting = list(map(head, functions))
        while waiting:
            statement = self._definitions.get(waiting.pop())
            if statement is not None and statement not in reached:
                reached.add(statement)
                waiting += [node.id for node in ast.walk(statement) if isinstance(node, ast.Name)]
        return [statement for statement in self._statements if statement in reached]


def _assigned(nodes: Iterable[ast.AST]) -> dict[str, ast.expr]:
    """The first value of each variable."""
    assignments = sorted((x for x in nodes if isinstance(x, ast.Assign)), key=lambda x: -x.lineno)
    return {x.id: each.value for each in assignments for x in each.targets if type(x) is ast.Name}


def _student_call(call: ast.Call, values: Mapping[str, ast.expr]) -> StudentCall | None:
    """None for one that only reads a result, as the last in `student.Net().run(x).numpy()` does."""
    match call.func:
        case ast.Attribute(ast.Name("student"), name):
            return StudentCall(name)
        case ast.Attribute(receiver, name):
            method: str | None = name
        case receiver:
            method = None
    made = values.get(receiver.id, receiver) if isinstance(receiver, ast.Name) else receiver
    match made:
        case ast.Call(ast.Attribute(ast.Name("student"), owner)):
            return StudentCall(owner, method)
        case ast.Attribute(ast.Name("student"), owner):
            return StudentCall(owner, method)
        case ast.Call(ast.Name(helper)) if helper not in values:
            pass  # other glue may have made the object
        case ast.Call() | ast.Attribute(attr="grad"):
            return None
    return StudentCall(None, method) if method else None


def _as_pasted(module: ast.alias) -> str:
    return "__main__ as student" if module.name == "student" else ast.unparse(module)


def _bound_by(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.FunctionDef(name) | ast.ClassDef(name):
            return [name]
        case ast.Import(names) | ast.ImportFrom(_, names):
            return [alias.asname or alias.name.partition(".")[0] for alias in names]
    stored = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return [node.id for node in stored if isinstance(node.ctx, ast.Store)]
