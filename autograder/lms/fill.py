"""Putting scores into a copy of the gradebook that a platform exported."""

import re
from collections import Counter
from collections.abc import Iterable, Set
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from typing import NamedTuple

from autograder.errors import UserError
from autograder.lms.gradebook import NUMBER, Gradebook, Person, RowState
from autograder.lms.layout import Platform
from autograder.lms.platforms import canvas, moodle
from autograder.lms.sheet import normal, printable, read_sheet
from autograder.result import Result, Standing


class Student(NamedTuple):
    id: str
    name: str


@dataclass(frozen=True, kw_only=True)
class Filled:
    """The file to upload, and what became of each student."""

    data: bytes
    platform: Platform
    column: str  # the heading of the column that was filled
    points: float  # the column's points possible, to which scores were scaled
    names: dict[str, str]  # the gradebook's, by the ids of the results that have no full name
    by_group: bool  # if so, each result is a group's, and its id is no participant's
    filled: tuple[Student, ...]
    students: dict[RowState, list[Student]]  # one may be in several states, or in none


class _Score(NamedTuple):
    student: Student
    share: Decimal | None  # of the points possible; None until it is final
    is_adjusted: bool


def fill_gradebook(
    data: bytes, results: Iterable[Result], *, assignment: str, column: str | None = None
) -> Filled:
    """Fill a Canvas gradebook or Moodle worksheet. With no results, this only checks the file."""
    book = _read_book(data, assignment, column)
    scores = [_score(result) for result in results]
    matched, by_group = _match(book, scores)
    values, filled = {}, []
    students: dict[RowState, list[Student]] = {state: [] for state in RowState}
    for person in book.people:
        student = Student(person.id, printable(person.name))
        grade, states = _grade(book, person, matched.get(person.row.line))
        if grade is not None:
            values[person.row.line] = str(grade).replace(".", book.decimal_mark)
            filled.append(student)
        for state in states:
            students[state].append(student)
    placed = set(matched.values())
    students[RowState.NO_ROW] = [score.student for score in scores if score not in placed]
    # No platform would import the file with a title above the header.
    rows = [row for row in book.sheet.rows if row.line > book.header.line]
    if book.uploaded_columns:
        rows = [row for row in rows if row.line in values]
    return Filled(
        data=book.sheet.write([book.header, *rows], book.uploaded_columns, book.column, values),
        platform=book.platform,
        column=printable(book.header[book.column]),
        points=float(book.points),
        names={} if by_group else _names(book, matched),
        by_group=by_group,
        filled=tuple(filled),
        students=students,
    )


def _grade(
    book: Gradebook, person: Person, score: _Score | None
) -> tuple[Decimal | None, Set[RowState]]:
    """What goes into the person's cell, if anything, and what to tell the instructor."""
    if RowState.EXCUSED in person.states:
        return None, {RowState.EXCUSED}
    if score is None:
        return None, {RowState.NO_SUBMISSION}
    if score.share is None:
        return None, {RowState.IN_REVIEW}
    if RowState.DRAFT in person.states and not score.is_adjusted:
        return None, {RowState.DRAFT}
    grade = (score.share * book.points).quantize(Decimal("0.01"), ROUND_HALF_UP)
    before, obstacles = person.row[book.column], person.states - {RowState.DRAFT}
    if before and not obstacles and not _is_same_grade(before, grade):
        return grade, {RowState.REPLACED}
    return grade, obstacles


def _read_book(data: bytes, assignment: str, column: str | None) -> Gradebook:
    sheet = read_sheet(data, "The gradebook")
    book = canvas.read_gradebook(sheet, assignment, column) or moodle.read_gradebook(sheet, column)
    if book:
        return book
    raise UserError(
        "The gradebook is neither Canvas's export (columns Student and ID) nor Moodle's grading "
        "worksheet (rows that start like 'Participant 12'). Download one of those as CSV."
    )


def _score(result: Result) -> _Score:
    student = Student(result.student, result.name)
    if result.status != Standing.GRADED or result.score is None or not result.max_score:
        return _Score(student, None, is_adjusted=False)
    share = Decimal(str(result.score)) / Decimal(str(result.max_score))
    has_row = any(each.late_rule != "charged" for each in result.adjustments)
    return _Score(student, share, is_adjusted=has_row)


def _match(book: Gradebook, scores: list[_Score]) -> tuple[dict[int, _Score], bool]:
    """Each row's score, by line, and whether the scores are those of groups."""
    by_name = _index(scores, [_group_name(score.student.name) for score in scores])
    by_id = _index(scores, [score.student.id for score in scores])
    ways = [(_match_groups(book, column, by_name), True) for column in book.groups]
    ways += [(_match_ids(book, column, by_id), False) for column in (None, *book.other_ids)]
    # One column serves the whole class: a student's number in one may be another's in the next.
    return max(ways, key=lambda way: len(set(way[0].values())))


def _match_groups(book: Gradebook, column: int, scores: dict[str, _Score]) -> dict[int, _Score]:
    groups = {person.row.line: normal(person.row[column]) for person in book.people}
    alike = Counter(map(_group_name, set(groups.values())))  # as "Team 1.1" and "Team 11" are
    return {
        line: scores[name]
        for line, group in groups.items()
        if (name := _group_name(group)) in scores and alike[name] == 1
    }


def _match_ids(book: Gradebook, column: int | None, scores: dict[str, _Score]) -> dict[int, _Score]:
    """A group's id may also be some participant's, so where there are groups, names must agree."""
    return {
        person.row.line: score
        for person in book.people
        if (score := scores.get(person.id if column is None else normal(person.row[column])))
        and (not book.groups or _may_be_one_person(score.student.name, person.name))
    }


def _may_be_one_person(submitter: str, row_name: str) -> bool:
    # A spreadsheet that lacks a name's script leaves no letter of it.
    return not submitter or not _words(row_name) or bool(_words(submitter) & _words(row_name))


def _words(name: str) -> set[str]:
    return {re.sub(r"[\W\d]", "", word) for word in re.split("[-_ ]", normal(name))} - {""}


def _names(book: Gradebook, matched: dict[int, _Score]) -> dict[str, str]:
    """Canvas's download has "chenli" where its gradebook has "Chen, Li"."""
    names = {person.row.line: printable(person.name) for person in book.people}
    return {x.student.id: names[line] for line, x in matched.items() if " " not in x.student.name}


def _index(scores: list[_Score], labels: list[str]) -> dict[str, _Score]:
    """The scores by label, without those whose label is blank or shared."""
    keys = [normal(label) for label in labels]
    uses = Counter(keys)
    return {key: score for key, score in zip(keys, scores, strict=True) if key and uses[key] == 1}


def _group_name(text: str) -> str:
    return normal(re.sub(r"[\W_]", "", text))  # Moodle drops punctuation from names in a download


def _is_same_grade(cell: str, grade: Decimal) -> bool:
    return bool(NUMBER.fullmatch(cell)) and Decimal(cell.replace(",", ".")) == grade
