"""An instructor's glue: functions that run beside the student's code, which they call `student`."""

import ast
from collections.abc import Iterable

from autograder.assignment.signatures import head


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

    def methods_called(self, function: str) -> list[str]:
        """The methods that one function calls, of whatever object, the last first."""
        calls = [
            node for node in ast.walk(self._definitions[function]) if isinstance(node, ast.Call)
        ]
        calls.sort(key=lambda call: (call.end_lineno, call.end_col_offset), reverse=True)
        return [call.func.attr for call in calls if isinstance(call.func, ast.Attribute)]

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
