"""Putting scores into a copy of the gradebook that a platform exported."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from typing import NamedTuple

from autograder.errors import UserError
from autograder.gradebook.book import NOT_TO_BE_GRADED, NUMBER, Book
from autograder.gradebook.canvas import read_canvas
from autograder.gradebook.moodle import read_moodle
from autograder.gradebook.sheet import normal, printable, read_sheet
from autograder.result import Result, Standing


class Student(NamedTuple):
    id: str
    name: str


@dataclass(frozen=True, kw_only=True)
class Filled:
    """The file to upload. Only the rows of `filled` differ from the export."""

    data: bytes
    platform: str  # "canvas" or "moodle"
    column: str  # the heading of the column that was filled
    points: float  # the column's full marks, to which scores were scaled
    names: dict[str, str]  # as the gradebook spells them, by the results' ids
    by_group: bool  # if so, each result is a group's, and its id is no participant's
    filled: tuple[Student, ...]
    replaced: tuple[Student, ...]  # those of `filled` who had another grade before
    excused: tuple[Student, ...]
    awaiting_review: tuple[Student, ...]
    without_submission: tuple[Student, ...]
    without_student: tuple[Student, ...]  # results that match no row


class _Score(NamedTuple):
    student: Student
    share: Decimal | None  # of full marks; None until it is final


def fill_gradebook(
    data: bytes, results: Iterable[Result], *, assignment: str, column: str | None = None
) -> Filled:
    """Fill a Canvas gradebook or Moodle worksheet. With no results, this only checks the file."""
    book = _read_book(data, assignment, column)
    scores = [_score(result) for result in results]
    matched, by_group = _match(book, scores)
    values, filled, replaced, excused, awaiting, absent = {}, [], [], [], [], []
    for person in book.people:
        student, before = Student(person.id, printable(person.name)), person.row[book.column]
        score = matched.get(person.row.line)
        if normal(before) in NOT_TO_BE_GRADED:
            excused.append(student)
        elif score is None:
            absent.append(student)
        elif score.share is None:
            awaiting.append(student)
        else:
            grade = (score.share * book.points).quantize(Decimal("0.01"), ROUND_HALF_UP)
            values[person.row.line] = str(grade).replace(".", book.decimal_mark)
            filled.append(student)
            if before and not _is_same_grade(before, grade):
                replaced.append(student)
    placed = set(matched.values())
    return Filled(
        data=book.sheet.write(book.header, book.column, values),
        platform=book.platform,
        column=printable(book.header[book.column]),
        points=float(book.points),
        names={} if by_group else _names(book, matched),
        by_group=by_group,
        filled=tuple(filled),
        replaced=tuple(replaced),
        excused=tuple(excused),
        awaiting_review=tuple(awaiting),
        without_submission=tuple(absent),
        without_student=tuple(score.student for score in scores if score not in placed),
    )


def _read_book(data: bytes, assignment: str, column: str | None) -> Book:
    sheet = read_sheet(data)
    if book := read_canvas(sheet, assignment, column) or read_moodle(sheet, column):
        return book
    raise UserError(
        "The gradebook is neither Canvas's export (columns Student and ID) nor Moodle's grading "
        "worksheet (rows that start like 'Participant 12'). Download one of those as CSV."
    )


def _score(result: Result) -> _Score:
    student = Student(result.student, result.name)
    if result.status != Standing.GRADED or result.score is None or not result.max_score:
        return _Score(student, None)
    return _Score(student, Decimal(str(result.score)) / Decimal(str(result.max_score)))


def _match(book: Book, scores: list[_Score]) -> tuple[dict[int, _Score], bool]:
    """Each row's score, by line, and whether the scores are those of groups."""
    rows = [person.row for person in book.people]
    by_id = _index(scores, [score.student.id for score in scores])
    by_name = _index(scores, [_group_name(score.student.name) for score in scores])
    # A group's id may also be some participant's, so groups are tried first.
    for column in book.groups:
        matched = _look_up({row.line: _group_name(row[column]) for row in rows}, by_name)
        if 2 * len(set(matched.values())) > len(scores):
            return matched, True
    # One column serves the whole class: a student's number in one may be another's in the next.
    id_columns = [{person.row.line: person.id for person in book.people}]
    id_columns += [{row.line: row[column] for row in rows} for column in book.other_ids]
    return max((_look_up(ids, by_id) for ids in id_columns), key=len), False


def _names(book: Book, matched: dict[int, _Score]) -> dict[str, str]:
    names = {person.row.line: printable(person.name) for person in book.people}
    return {score.student.id: names[line] for line, score in matched.items()}


def _index(scores: list[_Score], labels: list[str]) -> dict[str, _Score]:
    """The scores by label, without those whose label is blank or shared."""
    keys = [normal(label) for label in labels]
    uses = Counter(keys)
    return {key: score for key, score in zip(keys, scores, strict=True) if key and uses[key] == 1}


def _look_up(labels: dict[int, str], index: dict[str, _Score]) -> dict[int, _Score]:
    return {line: score for line, label in labels.items() if (score := index.get(normal(label)))}


def _group_name(text: str) -> str:
    return re.sub(r"[\W_]", "", text)  # Moodle drops punctuation from names in a download


def _is_same_grade(cell: str, grade: Decimal) -> bool:
    return bool(NUMBER.fullmatch(cell)) and Decimal(cell.replace(",", ".")) == grade
