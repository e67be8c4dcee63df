"""Check a declaration's fields. Every complaint names the problem and the field."""

import difflib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import MISSING, fields
from typing import Any, ClassVar, get_args, get_origin

from autograder.errors import UserError


@contextmanager
def errors_about(problem: object, field_name: str) -> Iterator[None]:
    """Turn an error into a message that names the problem and the field."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        plain = isinstance(error, ValueError)
        cause = str(error) if plain else f"{type(error).__name__}: {error}"
        raise UserError(f"problem {problem!r}, field {field_name!r}: {cause}") from error


def require(
    name: object, field_name: str, holds: object, complaint: str, noun: str = "problem"
) -> None:
    if not holds:
        raise UserError(f"{noun} {name!r}, field {field_name!r}: {complaint}")


def has_form(value: object, form: Any) -> bool:
    """Whether the value fits a type such as `list[str]`, for which a tuple will do too."""
    container, parts = get_origin(form), get_args(form)
    if container is list:
        return isinstance(value, list | tuple) and all(has_form(x, parts[0]) for x in value)
    if container is dict:
        return isinstance(value, Mapping) and all(
            has_form(key, parts[0]) and has_form(x, parts[1]) for key, x in value.items()
        )
    return isinstance(value, form)


class CheckedArguments(type):
    """Python's own complaints about a dataclass's arguments would not say whose they are."""

    def __call__(cls: Any, *args: Any, **given: Any) -> Any:
        name = args[0] if args and isinstance(args[0], str) else given.get("name", cls.__name__)
        known = {field.name: field for field in fields(cls)}
        for unknown in given.keys() - known:
            guesses = difflib.get_close_matches(unknown, known, n=1)
            hint = f"did you mean {guesses[0]}?" if guesses else f"it has {', '.join(known)}"
            complaint = f"{cls.__name__} has no such field; {hint}"
            require(name, unknown, False, complaint, cls.noun)
        for place, field in enumerate(known.values()):
            is_placed, is_named = place < len(args), field.name in given
            has_default = field.default is not MISSING or field.default_factory is not MISSING
            for holds, complaint in [
                (not (is_placed and field.kw_only), f"give it by keyword, as {field.name}=..."),
                (not (is_placed and is_named), "it is given twice"),
                (is_placed or is_named or has_default, "it is required"),
            ]:
                require(name, field.name, holds, complaint, cls.noun)
        return type.__call__(cls, *args, **given)


class Declaration(metaclass=CheckedArguments):
    """A dataclass that an instructor fills in."""

    noun: ClassVar[str] = "problem"

    @property
    def _title(self) -> object:
        return getattr(self, "name", type(self).__name__)

    def _require(self, field_name: str, holds: object, complaint: str) -> None:
        require(self._title, field_name, holds, complaint, self.noun)

    def _expect(self, field_name: str, form: Any, wanted: str) -> None:
        value = getattr(self, field_name)
        self._require(field_name, has_form(value, form), f"give {wanted}, not {value!r}")
