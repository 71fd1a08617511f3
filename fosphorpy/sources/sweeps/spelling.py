"""Cells and numbers, as the tools write them and as spreadsheets in any country save them."""

import csv
import math
import re

from ...core.errors import printable
from ...core.spreadsheet import DELIMITERS, GAP_IN_NUMBER, PADDING

_NOT_CONTENT = "'\N{ZERO WIDTH NO-BREAK SPACE}"
"""A spreadsheet's mark for text, and the byte-order mark of a file that was appended."""
_NO_LEVEL = re.compile(r"[-+]?(1[.,]#[A-Z]+0*|nan\(\w+\))|#[A-Z/0]+[!?]|#N/?[AV]|Err:\d+|=-inf")
_WITH_POINT = re.compile(r"[-+]?((\d+|\d{1,3}(,\d\d\d?)*,\d{3})(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_TWO_DECIMALS = re.compile(r"[.,]\d\d+$")
_SWAP_MARKS = str.maketrans(",.", ".,")


class NoRowError(ValueError):
    """Why a line is no row. Damage can cause it, so it is reported only if the input has no rows at all."""


class LossError(ValueError):
    """Only a spreadsheet causes it, and what remains could be misread, so it is reported at once."""


def quoted(cell: str) -> str:
    return f"'{printable(cell, 40)}'"


def cells_of(line: str) -> list[str]:
    """Without padding at either end. A spreadsheet that expects another delimiter keeps the line in one cell."""
    if not line.strip(PADDING):  # a spreadsheet may save a million of these
        return []
    cells = _split(line.replace("\N{MINUS SIGN}", "-"))
    return _split(cells[0]) if len(cells) == 1 else cells


def _split(line: str) -> list[str]:
    line = line.strip(PADDING)
    delimiter = next((mark for mark in DELIMITERS if line.count(mark) > 3), ",")
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) if '"' in line else None
    except csv.Error:
        cells = None
    cells = [cell.strip().strip(_NOT_CONTENT) for cell in cells or line.split(delimiter)]
    while cells and not cells[-1]:
        cells.pop()
    return cells[next((at for at, cell in enumerate(cells) if cell), 0) :]


def head_numbers(cells: list[str]) -> list[float]:
    """The edges, step and count that `cells` begin with. The levels after them tell which mark is the decimal one."""
    head = [GAP_IN_NUMBER.sub("", cell) for cell in cells[:4]]
    readings = [head, [cell.translate(_SWAP_MARKS) for cell in head]]
    if any("," in cell for cell in cells[4:24]):
        readings.reverse()
    for reading in readings:
        if all(map(_WITH_POINT.fullmatch, reading)):
            return [float(cell.replace(",", "")) for cell in reading]
    raise NoRowError(f"{', '.join(map(quoted, cells[:4]))} should be two frequencies, a step and a count, as numbers")


def level_of(cell: str) -> float:
    try:
        return float(cell.replace(",", ".").replace("_", "?"))  # float() takes 1_0 for 10
    except ValueError:
        if _NO_LEVEL.fullmatch(cell):
            return math.nan
    raise NoRowError(f"{quoted(cell)} should be a level in dB; save levels as plain numbers, with no other columns")


def has_two_decimals(cell: str) -> bool:
    """Or more. What is no finite number counts too, as no shorter part of it reads as one."""
    return bool(_TWO_DECIMALS.search(cell)) or not math.isfinite(level_of(cell))


def scientific_unit(cell: str) -> float:
    """What the last digit is worth in scientific notation, or 0 in any other."""
    match = re.fullmatch(r"[-+]?\d+[.,]?(\d*)[eE]([-+]?\d{1,2})", cell)
    return 10.0 ** (int(match[2]) - len(match[1])) if match else 0.0
