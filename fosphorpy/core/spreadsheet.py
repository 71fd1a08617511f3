"""Small tables of numbers, as spreadsheets in any country save them and as people type them."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from .errors import InputError, first_line
from .files import as_text, read_small
from .units import parse_hz

_MAX_LINES = 1_100_000
"""A spreadsheet may save all of its 1,048,576 rows, however few are filled."""
_MAX_TITLE_LINES = 10_000
_MAX_LINES_OF_A_CELL = 10
DELIMITERS = "\t;|,"
PADDING = DELIMITERS + " "
GAP_IN_NUMBER = re.compile(r"(?<=\d)[\s'\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3})")
_NUMERIC = re.compile(r"[-+\N{MINUS SIGN}]?[.,]?\d[\d.,'\s]*(?:e[-+]?\d+\s*)?(?:[kmg]?hz|[kmg]|db\w*)?", re.IGNORECASE)
_COMMENT = re.compile(r'[" ]*#(?!N/A|[A-Z/0]+[!?])')  # but not a spreadsheet's error value
_SURE_DECIMALS = re.compile(r"-?(?:\d+([.,])(?:\d\d?|\d{4,})|(?:0|\d{4,})([.,])\d{3})")
_CELLS = re.compile(r"[\t;|,].*[\t;|,]")
_OPEN_CELL = re.compile(r'(?:^|[\t;|,]) *"[^"]*$')


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def numbers(self) -> list[str]:
        return [cell for cell in self.cells if is_number(cell)]


class Sheet(NamedTuple):
    rows: list[Row]
    """Those that have something in them."""
    comments: list[Row]
    delimiter: str


def is_number(cell: str) -> bool:
    return _NUMERIC.fullmatch(cell.lstrip("'")) is not None


def read_sheet(path: Path, most_rows: int, too_many: str, has_names: bool = False) -> Sheet:
    """`too_many` says what is wrong with a file that has far more than `most_rows`. A name may take several lines."""
    try:
        text = as_text(read_small(path))
    except OSError as error:
        raise InputError(f"{path}: {first_line(error)}") from error
    if max(text.count("\n"), text.count("\r")) > _MAX_LINES:
        raise InputError(f"{path}: has more than {_MAX_LINES:,} lines; {too_many}")
    lines: list[tuple[int, str]] = []
    comments: list[tuple[int, str]] = []
    for number, line in _lines(text.splitlines(), has_names):
        (comments if _COMMENT.match(line) else lines).append((number, line))
    if len(lines) > most_rows + _MAX_TITLE_LINES:
        raise InputError(f"{path}: {too_many}")

    def rows_of(numbered: list[tuple[int, str]], delimiter: str) -> list[Row]:
        return [row for number, line in numbered if (row := _row(path, number, line, delimiter)).filled]

    def fit(delimiter: str) -> tuple[int, int]:
        rows = rows_of([(number, line[:1000]) for number, line in (lines or comments)[-50:]], delimiter)
        return sum(len(row.numbers) > 1 for row in rows), sum(len(row.cells) > 1 for row in rows) > len(rows) / 2

    delimiter = max(PADDING, key=fit)
    return Sheet(rows_of(lines, delimiter), rows_of(comments[:_MAX_TITLE_LINES], delimiter), delimiter)


def _lines(lines: list[str], joins: bool) -> Iterator[tuple[int, str]]:
    """Those that are not empty, with their numbers. With `joins`, a quoted cell may go on in the next ones."""
    taken = 0
    for index, line in enumerate(lines):
        if index < taken or not line.strip(PADDING):
            continue
        if joins and line.count('"') % 2 and _OPEN_CELL.search(line.replace('""', "")) and not _COMMENT.match(line):
            rest, closed, _ = (
                "\n".join(lines[index + 1 : index + _MAX_LINES_OF_A_CELL]).replace('""', "").partition('"')
            )
            if closed and not _CELLS.search(rest):  # or the quote is a stray one, such as a ditto mark
                taken = index + 2 + rest.count("\n")
                line = "\n".join(lines[index:taken])
        yield index + 1, line


def _row(path: Path, number: int, line: str, delimiter: str) -> Row:
    try:
        records = list(csv.reader(line.strip(" ").splitlines(True), delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{path}, line {number}: {error}") from error
    return Row(number, [cell.strip() for record in records for cell in record])


def column_names(headers: list[Row]) -> list[str]:
    """A header may have its units on a line of their own."""
    return [" ".join(column) for column in itertools.zip_longest(*(row.cells for row in headers), fillvalue="")]


def prefix_in(column_name: str) -> str:
    """The "M" of "Frequency (MHz)" or "lowMHz"."""
    match = re.search(r"(?i:(?<![a-z])[kmg](?=hz))|(?<=[a-z])[KMG](?=[hH]z)", column_name)
    return match[0] if match else ""


def decimal_mark(cells: Iterable[str]) -> str:
    """The one mark that these numbers show to stand for decimals, as 433,92 does and 433,920 does not; or nothing."""
    matches = (_SURE_DECIMALS.fullmatch(cell) for cell in cells)
    marks = {match[1] or match[2] for match in matches if match}
    return marks.pop() if len(marks) == 1 else ""


def cell_hz(cell: str, prefix: str, comma_decimals: bool, mark: str = "") -> float:
    """`prefix` counts for a number that has no unit of its own, and `mark` is known to stand for decimals."""
    # Nobody means hundreds of gigahertz.
    is_too_high_for_thousands = prefix.lower() == "g" or (prefix.lower() == "m" and re.match(r"-?\d{3}", cell))
    is_decimal = (mark and mark in cell) or is_too_high_for_thousands
    text = plain_number(cell, comma_decimals, thousands=not is_decimal)
    return parse_hz(text + prefix if text[-1:].isdigit() else text)


def plain_number(cell: str, comma_decimals: bool, thousands: bool) -> str:
    """A number without its grouping, and with a decimal point."""
    text = GAP_IN_NUMBER.sub("", cell.lstrip("'"))
    if thousands and re.fullmatch(rf"-?[1-9]\d{{0,2}}[{',.' if comma_decimals else ','}]\d{{3}}", text):
        raise InputError(f"'{cell}' could have decimals or thousands; write it without the separator, or with a unit")
    for group in ",.":
        grouped = re.match(rf"[-+]?\d{{1,3}}(\{group}\d{{3}})+(?!\d)", text)
        if grouped and len(re.findall(r"[.,]", text)) > 1:
            text = grouped[0].replace(group, "") + text[grouped.end() :]
            break
    return text.replace(",", ".") if text.count(",") == 1 else text
