"""A key, and its stored form."""

from collections.abc import Sequence

import msgspec
import numpy as np

from autograder.errors import UserError
from autograder.key.banks import AnyBank
from autograder.sandbox import pack, unpack

FORMAT = 1


class Key(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    assignment: str
    seed: str | None  # None in a practice key
    banks: tuple[AnyBank, ...]
    glue: str
    provided: dict[str, bytes]
    forbidden: tuple[str, ...]
    mutation_cost: float
    overflow_cost: float

    @property
    def needs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for bank in self.banks for name in bank.needs))

    def select(self, only: Sequence[str] = ()) -> tuple[AnyBank, ...]:
        """The banks of the named problems, or all of them."""
        names = [bank.name for bank in self.banks]
        if unknown := [name for name in only if name not in names]:
            raise UserError(
                f"{self.assignment} has no problem {unknown[0]!r}. It has: {', '.join(names)}."
            )
        return tuple(bank for bank in self.banks if not only or bank.name in only)

    def to_bytes(self) -> bytes:
        return pack(msgspec.to_builtins(self, builtin_types=[np.ndarray]))

    @staticmethod
    def from_bytes(data: bytes) -> "Key":
        try:
            stored = unpack(data)
            if stored["format"] > FORMAT:
                raise UserError("this key was made by a newer gradcheck. Upgrade to read it.")
            return msgspec.convert(stored, Key)
        except (ValueError, TypeError, KeyError, msgspec.MsgspecError) as error:
            raise UserError(f"this key is damaged ({error}). Get a fresh copy.") from error
