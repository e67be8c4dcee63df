"""The practice key: read from a released repo, or else built from the assignment."""

from pathlib import Path

from autograder.assignment.lookup import DECLARATION, bundled_assignments, find_assignment
from autograder.errors import UserError
from autograder.key.key import Key
from gradcheck_student.child import KEY_FILE


def practice_key(assignment: str) -> Key:
    if path := _key_file(assignment):
        try:
            return Key.from_bytes(path.read_bytes())
        except OSError as error:
            advice = "Copy it from the assignment that you were given."
            raise UserError(f"{path} cannot be read ({error.strerror}). {advice}") from error
    from autograder.key.build import build_key  # slow to import, and a student does without it

    return build_key(find_assignment(assignment))


def problem_names(assignment: str) -> list[str]:
    """Builds no key, since `--collect-only` should be quick."""
    if _key_file(assignment):
        return [problem.name for problem in practice_key(assignment).problems]
    return find_assignment(assignment).problem_names


def course_folder(assignment: str) -> Path:
    """For `autograder check`: the folder of the declaration or, for a student, their own repo."""
    key_file = _key_file(assignment)
    if key_file is None:
        return find_assignment(assignment).folder
    if bundled_assignments():  # an instructor's installation, so the repo may be anybody's
        raise UserError(
            f"a student could have changed {key_file}, and a key can run code. Give the folder "
            f"that holds your {DECLARATION}. To check your own work, run pytest."
        )
    return key_file.resolve().parent


def framework_of(assignment: str) -> str:
    return (practice_key if _key_file(assignment) else find_assignment)(assignment).framework


def _key_file(assignment: str) -> Path | None:
    path = Path(assignment)
    if path.name == KEY_FILE:
        return path
    is_released = (path / KEY_FILE).is_file() and not (path / DECLARATION).is_file()
    return path / KEY_FILE if is_released else None
