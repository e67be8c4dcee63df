"""A key, and its stored form."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Union

import msgspec
from msgspec import msgpack

from autograder.errors import UserError
from autograder.kinds import KINDS
from autograder.kinds.kind import Costs, ProblemCases
from autograder.kinds.test_cells import TestCellCases
from autograder.loading import Course
from autograder.program import Program
from autograder.sandbox import Sandbox, Session
from autograder.sandbox.worker.frameworks import NUMPY
from autograder.sandbox.worker.values import read_extension, simplify

FORMAT = 2

if TYPE_CHECKING:
    AnyKind = ProblemCases
else:
    AnyKind = Union[KINDS]  # noqa: UP007


class Versioned(msgspec.Struct, frozen=True, kw_only=True):
    format: int


class Key(Versioned, frozen=True, kw_only=True):
    format: int = FORMAT
    assignment: str
    seed: str | None  # None in a practice key
    problems: tuple[AnyKind, ...]
    glue: str
    provided: dict[str, bytes]
    forbidden: tuple[str, ...]
    costs: Costs
    places: dict[str, str] = {}  # the file in which a solution folder has each graded name
    folder: str = ""  # the name of that folder
    framework: str = NUMPY

    @property
    def course(self) -> Course:
        cells = (problem for problem in self.problems if isinstance(problem, TestCellCases))
        tests = {each.name: each.wanted for each in cells if each.cases}
        return Course(self.glue, self.places, tests, self.folder)

    @property
    def needs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for problem in self.problems for name in problem.needs))

    def select(self, only: Sequence[str] = ()) -> tuple[ProblemCases, ...]:
        """The named problems, or all of them."""
        names = [problem.name for problem in self.problems]
        if unknown := [name for name in only if name not in names]:
            raise UserError(
                f"{self.assignment} has no problem {unknown[0]!r}. It has: {', '.join(names)}."
            )
        return tuple(problem for problem in self.problems if not only or problem.name in only)

    def open_session(self, sandbox: Sandbox, program: Program, files: dict[str, bytes]) -> Session:
        """Load work as this assignment asks, beside its own `files` and the provided ones."""
        return sandbox.open(
            program,
            files=files | self.provided,
            glue=self.glue,
            forbidden=self.forbidden,
            framework=self.framework,
        )

    def to_bytes(self) -> bytes:
        return msgpack.encode(self, enc_hook=simplify, order=None)

    @staticmethod
    def from_bytes(data: bytes) -> "Key":
        try:
            stored = msgpack.decode(data, type=Versioned).format
            if stored > FORMAT:
                raise UserError("this key was made by a newer gradcheck. Upgrade to read it.")
            if stored == 1:
                from autograder.key.format1 import read_key

                return Key(**read_key(data))
            return msgpack.decode(data, type=Key, ext_hook=read_extension)
        except (ValueError, TypeError, KeyError, msgspec.MsgspecError) as error:
            raise UserError(f"this key is damaged ({error}). Get a fresh copy.") from error
