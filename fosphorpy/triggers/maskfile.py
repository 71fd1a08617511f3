"""Mask files: frequency in Hz and level in dB, as spreadsheets in any country save them."""

import csv
import itertools
import re
from pathlib import Path

from ..core.axis import MAX_BIN_HZ
from ..core.errors import InputError, first_line
from ..core.files import as_text, read_small, write_whole
from ..core.units import parse_db, parse_hz

Points = tuple[tuple[float, float], ...]
MAX_POINTS = 200_000
_MAX_LINES = 1_100_000
"""A spreadsheet may save all of its 1,048,576 rows, however few are filled."""
_MAX_TITLE_LINES = 10_000
_EMPTY_ROW = " \t;|,"
_NUMERIC = re.compile(r"[-+\N{MINUS SIGN}]?[.,]?\d[\d.,'\s]*(?:e[-+]?\d+\s*)?(?:[kmg]?hz|[kmg]|db\w*)?", re.IGNORECASE)
_COMMENT = re.compile(r'[" ]*#(?!N/A|[A-Z/0]+[!?])')  # but not a spreadsheet's error value
_FREQUENCY, _LEVEL = re.compile(r"freq|hz|cycles", re.IGNORECASE), re.compile(r"db|level|power|ampl", re.IGNORECASE)


def ordered(points: list[tuple[float, float]]) -> Points:
    """By frequency. Two points at one frequency make a step, whose direction their order gives."""
    descending = all(a[0] >= b[0] for a, b in zip(points, points[1:], strict=False))
    return tuple(sorted(points[::-1] if descending else points, key=lambda point: point[0]))


def write_mask(path: Path, points: Points) -> None:
    with write_whole(path) as file:
        file.write(("frequency_hz,level_db\n" + "".join(f"{hz!r},{level:.3f}\n" for hz, level in points)).encode())


def read_mask(path: Path) -> Points:
    try:
        text = as_text(read_small(path))
    except OSError as error:
        raise InputError(f"{path}: {first_line(error)}") from error
    if max(text.count("\n"), text.count("\r")) > _MAX_LINES:
        raise InputError(f"{path}: has more than {_MAX_LINES:,} lines; a mask has at most {MAX_POINTS:,} points")
    lines = text.splitlines()
    numbered = [(n, line) for n, line in enumerate(lines, 1) if line.strip(_EMPTY_ROW) and not _COMMENT.match(line)]
    if len(numbered) > MAX_POINTS + _MAX_TITLE_LINES:
        raise _wrong_count(path)
    sample = [re.sub(r'"[^"]*"', "", line) for _, line in numbered[-50:]]
    delimiter = next((mark for mark in "\t;|," if 2 * sum(mark in line for line in sample) > len(sample)), " ")
    rows = [(n, _cells(path, n, line, delimiter)) for n, line in numbered]
    rows = [(n, cells) for n, cells in rows if any(cells)]
    start = next((i for i, (_, cells) in enumerate(rows) if _is_data(cells)), len(rows))
    if not 2 <= len(rows) - start <= MAX_POINTS:
        raise _wrong_count(path)
    hz_at, level_at, unit, width = _columns(path, rows[:start], rows[start][1])
    comma_decimals = delimiter == ";" or any(
        "," in cell for _, cells in rows[start:] for cell in cells[level_at : level_at + 1]
    )
    points = []
    for number, cells in rows[start:]:
        try:
            if (
                len(cells) <= max(hz_at, level_at)
                or not (cells[hz_at] and cells[level_at])
                or any(map(_NUMERIC.fullmatch, cells[width:]))
            ):
                raise InputError(f"has {sum(map(bool, cells))} values, where a frequency and a level should be")
            text = _plain(cells[hz_at], comma_decimals, thousands=True)
            hz = parse_hz(text + unit if text[-1:].isdigit() else text)
            point = hz, parse_db(_plain(cells[level_at], comma_decimals, thousands=False))
            if abs(point[0]) > MAX_BIN_HZ or abs(point[1]) > 1000:
                raise InputError(f"{point[0]:g} Hz and {point[1]:g} dB are out of range; the frequency comes first")
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
        points.append(point)
    return ordered(points)


def _wrong_count(path: Path) -> InputError:
    return InputError(
        f"{path}: a mask needs from 2 to {MAX_POINTS} lines, each with a frequency in Hz and a level in dB"
    )


def _cells(path: Path, number: int, line: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error as error:
        raise InputError(f"{path}, line {number}: {error}") from error
    return [cell.strip().lstrip("'") for cell in cells]


def _is_data(cells: list[str]) -> bool:
    """A damaged first point must not pass for a title, so a leading number is enough, and so is a level."""
    filled = [cell for cell in cells if cell]
    numbers = [cell for cell in filled if _NUMERIC.fullmatch(cell)]
    return len(numbers) > 1 or filled[0] in numbers or any(cell[0] in "-\N{MINUS SIGN}" for cell in numbers)


def _columns(path: Path, above: list[tuple[int, list[str]]], first: list[str]) -> tuple[int, int, str, int]:
    """Where the frequency and the level are, the frequency's prefix, and how many columns are accounted for."""
    headers = [(number, cells) for number, cells in above if sum(map(bool, cells)) > 1][-2:]
    names = [" ".join(column) for column in itertools.zip_longest(*(cells for _, cells in headers), fillvalue="")]
    frequencies = {i for i, name in enumerate(names) if _FREQUENCY.search(name) and "db" not in name.lower()}
    levels = [i for i, name in enumerate(names) if _LEVEL.search(name) and i not in frequencies]
    if len(frequencies) > 1 or len(levels) > 1:
        raise InputError(f"{path}, line {headers[-1][0]}: has several frequency or level columns; keep one of each")
    numbers = [i for i, cell in enumerate(first) if cell] + [len(first), len(first) + 1]
    hz_at = min(frequencies) if frequencies else next(i for i in numbers if i not in levels)
    level_at = levels[0] if levels else next(i for i in numbers if i != hz_at)
    prefix = re.search(r"(?<![a-z])([kmg])hz", names[hz_at] if frequencies else "", re.IGNORECASE)
    width = len(names) if frequencies and levels else max(hz_at, level_at) + 1
    return hz_at, level_at, prefix[1] if prefix else "", width


def _plain(cell: str, comma_decimals: bool, thousands: bool) -> str:
    """A number without its grouping, and with a decimal point."""
    text = re.sub(r"(?<=\d)[\s'\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3})", "", cell)
    if thousands and re.fullmatch(rf"-?[1-9]\d{{0,2}}[{',.' if comma_decimals else ','}]\d{{3}}", text):
        raise InputError(f"'{cell}' could have decimals or thousands; write it without the separator, or with a unit")
    for group in ",.":
        grouped = re.match(rf"[-+]?\d{{1,3}}(\{group}\d{{3}})+(?!\d)", text)
        if grouped and len(re.findall(r"[.,]", text)) > 1:
            text = grouped[0].replace(group, "") + text[grouped.end() :]
            break
    return text.replace(",", ".") if text.count(",") == 1 else text
