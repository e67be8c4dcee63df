"""One loaded submission, and the ways in which every exam questions it."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Generic, TypeVar

import msgspec

from autograder import snippets
from autograder.assignment.glue import Glue
from autograder.key.banks import FunctionBank
from autograder.key.key import Key
from autograder.loading.usage import scan
from autograder.program import Location, Program, Statement
from autograder.result import Failure, Symptom
from autograder.sandbox import Fault, Reply, Session
from autograder.sandbox.process import SERVER_LOST

Answer = TypeVar("Answer")

_TO_DO = re.compile(r"raise .*(not ?(yet )?implemented|todo|your code)", re.IGNORECASE)
_SYMPTOMS = {
    "raised": Symptom.RAISED,
    "timeout": Symptom.TIMEOUT,
    "died": Symptom.DIED,
    "forbidden": Symptom.FORBIDDEN,
    "undefined": Symptom.UNDEFINED,
}


@dataclass(frozen=True)
class Outcome(Generic[Answer]):
    """Either an answer or a fault."""

    answer: Answer | None
    fault: Fault | None
    printed: str


class Definition(msgspec.Struct, frozen=True):
    exists: bool = True
    is_class: bool = False  # then the rest describes its constructor
    filename: str = ""
    line: int = 0
    computes: bool = True  # False if it holds no arithmetic, like most starter code
    mentions: tuple[str, ...] = ()  # the attributes that it reads or writes
    siblings: tuple[str, ...] = ()  # of a method that does not exist: what its class has instead


class Bench:
    def __init__(self, key: Key, program: Program, session: Session) -> None:
        self.key, self.program, self.session = key, program, session
        self.glue = Glue(key.glue)
        self._definitions: dict[str, Definition] = {}

    def call(
        self,
        driver: str,
        cases: Sequence[dict[str, Any]],
        form: type[Answer],
        answer: Callable[[Any], Any] | None = None,
    ) -> list[Outcome[Answer]]:
        """Run a driver on each case. A timeout or a death cuts the list short."""
        return [_checked(reply, form) for reply in self.session.call(driver, cases, answer=answer)]

    def student_name(self, function: str) -> str:
        """What the student calls the code behind a function that may be the instructor's glue."""
        if function not in self.glue:
            return function
        names = self.glue.student_names([function]) or self._made_by_the_forward_pass(function)
        methods = (f"{n}.{method}" for method in self.glue.methods_called(function) for n in names)
        written = (method for method in methods if self.definition(method).filename)
        return next(chain(written, names), function)

    def _made_by_the_forward_pass(self, backward: str) -> tuple[str, ...]:
        """Glue for a backward pass names nothing: it is handed the student's object."""
        banks = (bank for bank in self.key.banks if isinstance(bank, FunctionBank))
        users = [bank.needs for bank in banks if bank.task.calls[-1].function == backward]
        return users[0] if len(users) == 1 else ()

    def definition(self, name: str) -> Definition:
        """Of "function" or "Class.method"."""
        if name not in self._definitions:
            (outcome,) = self.call("definitions.describe", [{"name": name}], Definition)
            self._definitions[name] = outcome.answer or Definition()
        return self._definitions[name]

    def looks_blank(self, function: str) -> bool:
        name = self.student_name(function)
        return (
            name in self.glue
            or self.definition(name).is_class
            or not self.definition(name).computes
        )

    def failure(self, symptom: Symptom, function: str, **facts: Any) -> Failure:
        """A failure that points at the function's definition, for want of a better line."""
        name = self.student_name(function)
        if not facts.get("location"):
            definition = self.definition(name)
            facts["location"] = self.program.locate(definition.filename, definition.line)
        if facts.get("code") and self._would_replace_a_helper(facts["code"]):
            facts["code"] = snippets.in_a_function(facts["code"])
        return Failure(symptom=symptom, function=name, **facts)

    def _would_replace_a_helper(self, code: str) -> bool:
        bound = scan(ast.parse(code).body).binds
        return any(bound.intersection(helper.binds) for helper in self.helpers())

    def helpers(self) -> Iterator[Statement]:
        """The student's own definitions and constants that the graded names rest on."""
        for statements in self.program.modules.values():
            for each in statements:
                if each.binds and not each.is_import and set(each.binds).isdisjoint(self.key.needs):
                    yield each

    def fault_failure(self, fault: Fault, function: str, **facts: Any) -> Failure:
        symptom, detail = _SYMPTOMS[fault.kind], fault.message
        location: Location | None = fault.location
        if (cause := self._cause_at_load(fault)) and cause[1].kind == "forbidden":
            symptom, detail, location = Symptom.FORBIDDEN, cause[1].message, cause[0].location
        elif symptom is Symptom.UNDEFINED:
            return self._undefined(fault.message)
        elif fault.type == "NotImplementedError" or (location and _TO_DO.match(location.text)):
            return self.failure(Symptom.UNWRITTEN, function, location=location)
        elif symptom is Symptom.RAISED:
            detail = fault_text(fault)
            if fault.type == "NameError" and facts.get("code"):
                facts["code"] = snippets.in_a_function(facts["code"])
            if cause:
                detail += f" (`{cause[0].location.text}` failed: {fault_text(cause[1])})"
        return self.failure(symptom, function, detail=detail, location=location, **facts)

    def unloadable(self, function: str) -> Failure | None:
        """Why the last definition cannot be graded. An earlier draft must not take its place."""
        for name in self.glue.student_names([function]):
            if broken := self.program.unparsable.get(name):
                detail, location = broken.message, broken.location
                return Failure(
                    symptom=Symptom.UNPARSABLE, function=name, detail=detail, location=location
                )
            if name not in self.program.homes:
                return self._undefined(name)
            binding = [s for s in self.program.modules[self.program.homes[name]] if name in s.binds]
            for statement, fault in self.session.load_faults:
                if [statement] == binding[-1:]:
                    located = fault.location or statement.location
                    return self.fault_failure(
                        msgspec.structs.replace(fault, location=located), name
                    )
        return None

    def load_faults(self, names: Sequence[str]) -> list[tuple[Statement, Fault]]:
        """The statements that these names depend on, and that failed."""
        return [(s, f) for s, f in self.session.load_faults if set(s.needed_by) & set(names)]

    def depends_on(self, names: Sequence[str], others: Sequence[str]) -> bool:
        return bool(set(names) & set(others)) or any(
            set(statement.binds) & set(others) and set(statement.needed_by) & set(names)
            for statements in self.program.modules.values()
            for statement in statements
        )

    def _undefined(self, name: str) -> Failure:
        lookalike = self.program.lookalikes.get(name, "")
        return Failure(symptom=Symptom.UNDEFINED, function=name, detail=lookalike)

    def _cause_at_load(self, fault: Fault) -> tuple[Statement, Fault] | None:
        """The failed statement, usually an import, that should have bound a missing name."""
        missing = re.match(r"name '(\w+)' is not defined", fault.message)
        causes = (f for f in self.session.load_faults if missing and missing[1] in f[0].binds)
        return next(causes, None)


def fault_text(fault: Fault) -> str:
    return ": ".join(filter(None, (fault.type, fault.message)))


def _checked(reply: Reply, form: type[Answer]) -> Outcome[Answer]:
    """The drivers share a process with the student's code, so even their replies are suspect."""
    if reply.fault == SERVER_LOST:  # a fault of ours must not become a student's zero
        raise RuntimeError("the fork server was killed, twice in a row")
    if reply.fault:
        return Outcome(None, reply.fault, reply.printed)
    try:
        return Outcome(msgspec.convert(reply.value, form), None, reply.printed)
    except msgspec.ValidationError:
        return Outcome(None, Fault(kind="died", message="its reply made no sense"), reply.printed)
