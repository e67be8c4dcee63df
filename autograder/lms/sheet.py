"""A CSV file in which single cells can be changed, while every other byte stays as it was."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass

from autograder.errors import UserError

_BOM = "\ufeff"


@dataclass(frozen=True, slots=True)
class Row:
    line: int  # where it starts in the file, from 1
    text: str  # exactly as written, with its line end
    cells: list[str]

    def __getitem__(self, column: int) -> str:
        """A cell without its padding. Spreadsheets may leave out a row's last empty cells."""
        return self.cells[column].strip() if column < len(self.cells) else ""


@dataclass(frozen=True)
class Sheet:
    bom: str
    separator: str
    rows: list[Row]

    def write(
        self, rows: Sequence[Row], columns: Sequence[int] | None, column: int, new: dict[int, str]
    ) -> bytes:
        """These rows and columns (None for all), with `new` values in one column, by line."""
        texts = [self.bom]
        for row in rows:
            body = row.text.rstrip("\r\n")
            cells = self._as_written(body)
            if (value := new.get(row.line)) is not None:
                cells += [""] * (max(columns or [column]) + 1 - len(cells))
                needs_quotes = self.separator in value or cells[column].startswith('"')
                cells[column] = f'"{value}"' if needs_quotes else value
            kept = [cells[i] for i in columns] if columns else cells
            texts.append(self.separator.join(kept) + row.text[len(body) :])
        return "".join(texts).encode(errors="surrogateescape")

    def _as_written(self, row: str) -> list[str]:
        """The cells, with their quotes and padding."""
        cell = rf'(?: *"(?:[^"]|"")*+")?+[^{self.separator}]*'
        return re.findall(f"({cell}){self.separator}", row + self.separator)


def read_sheet(data: bytes, name: str) -> Sheet:
    """`name` is what a message calls the file."""
    if b"\0" in data:
        raise UserError(f"{name} is a workbook or UTF-16 text. Save it as CSV UTF-8.")
    # Bytes that are not UTF-8, as in a name saved by an older Excel, pass through unchanged.
    text = data.decode(errors="surrogateescape")
    lines = io.StringIO(text.removeprefix(_BOM), newline="").readlines()
    separator = _find_separator(lines)
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))  # a cell may hold an essay
    rows = _read_rows(lines, separator, name)
    return Sheet(_BOM if text.startswith(_BOM) else "", separator, rows)


def _read_rows(lines: list[str], separator: str, name: str) -> list[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    rows, start = [], 0
    try:
        for cells in reader:
            rows.append(Row(start + 1, "".join(lines[start : reader.line_num]), cells))
            start = reader.line_num
    except csv.Error as error:
        raise UserError(
            f"{name} has a stray quotation mark on line {start + 1}. Correct that line."
        ) from error
    return rows


def _find_separator(lines: list[str]) -> str:
    """The separator of the first line that has many, which is the header and not a title."""
    for line in lines:
        unquoted = re.sub(r'"[^"]*"', "", line)
        # A comma may stand unquoted in a heading of a file with semicolons, so it comes last.
        for separator in "\t;,":
            if unquoted.count(separator) >= 3:
                return separator
    return ","


def printable(cell: str) -> str:
    """A cell's text on one line, with a placeholder for each byte that is not UTF-8."""
    return " ".join(cell.encode(errors="surrogateescape").decode(errors="replace").split())


def normal(cell: str) -> str:
    """What a heading or an id keeps when people retype it or a spreadsheet saves it."""
    text = " ".join(cell.split()).casefold()
    number = re.fullmatch(r"0*(\d+)(?:[.,]0+)?", text)
    return number[1] if number else text
