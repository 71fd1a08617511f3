"""Mask files: frequency in Hz and level in dB."""

import re
from pathlib import Path

from ..core.axis import MAX_BIN_HZ
from ..core.errors import InputError
from ..core.files import write_whole
from ..core.spreadsheet import Row, cell_hz, column_names, is_number, plain_number, prefix_in, read_sheet
from ..core.units import parse_db

Points = tuple[tuple[float, float], ...]
MAX_POINTS = 200_000
_WRONG_COUNT = f"a mask needs from 2 to {MAX_POINTS:,} points, each a line with a frequency in Hz and a level in dB"
_FREQUENCY, _LEVEL = re.compile(r"freq|hz|cycles", re.IGNORECASE), re.compile(r"db|level|power|ampl", re.IGNORECASE)


def ordered(points: list[tuple[float, float]]) -> Points:
    """By frequency. Two points at one frequency make a step, whose direction their order gives."""
    descending = all(a[0] >= b[0] for a, b in zip(points, points[1:], strict=False))
    return tuple(sorted(points[::-1] if descending else points, key=lambda point: point[0]))


def write_mask(path: Path, points: Points) -> None:
    with write_whole(path) as file:
        file.write(("frequency_hz,level_db\n" + "".join(f"{hz!r},{level:.3f}\n" for hz, level in points)).encode())


def read_mask(path: Path) -> Points:
    rows, _, delimiter = read_sheet(path, MAX_POINTS, _WRONG_COUNT)
    start = next((index for index, row in enumerate(rows) if _is_data(row)), len(rows))
    if not 2 <= len(rows) - start <= MAX_POINTS:
        raise InputError(f"{path}: {_WRONG_COUNT}")
    hz_at, level_at, prefix, width = _columns(path, rows[:start], rows[start].cells)
    comma_decimals = delimiter == ";" or any(
        "," in cell for _, cells in rows[start:] for cell in cells[level_at : level_at + 1]
    )
    points = []
    for number, cells in rows[start:]:
        try:
            is_whole = len(cells) > max(hz_at, level_at) and cells[hz_at] and cells[level_at]
            if not is_whole or any(map(is_number, cells[width:])):
                raise InputError(f"has {sum(map(bool, cells))} values, where a frequency and a level should be")
            hz = cell_hz(cells[hz_at], prefix, comma_decimals)
            level_db = parse_db(plain_number(cells[level_at], comma_decimals, thousands=False))
            if abs(hz) > MAX_BIN_HZ or abs(level_db) > 1000:
                raise InputError(f"{hz:g} Hz and {level_db:g} dB are out of range; the frequency comes first")
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
        points.append((hz, level_db))
    return ordered(points)


def _is_data(row: Row) -> bool:
    """A damaged first point must not pass for a title, so a leading number is enough, and so is a level."""
    numbers = row.numbers
    has_level = any(cell.lstrip("'")[0] in "-\N{MINUS SIGN}" for cell in numbers)
    return len(numbers) > 1 or row.filled[0] in numbers or has_level


def _columns(path: Path, above: list[Row], first: list[str]) -> tuple[int, int, str, int]:
    """Where the frequency and the level are, the frequency's prefix, and how many columns are accounted for."""
    headers = [row for row in above if len(row.filled) > 1][-2:]
    names = column_names(headers)
    frequencies = {i for i, name in enumerate(names) if _FREQUENCY.search(name) and "db" not in name.lower()}
    levels = [i for i, name in enumerate(names) if _LEVEL.search(name) and i not in frequencies]
    if len(frequencies) > 1 or len(levels) > 1:
        raise InputError(f"{path}, line {headers[-1].line}: has several frequency or level columns; keep one of each")
    numbers = [i for i, cell in enumerate(first) if cell] + [len(first), len(first) + 1]
    hz_at = min(frequencies) if frequencies else next(i for i in numbers if i not in levels)
    level_at = levels[0] if levels else next(i for i in numbers if i != hz_at)
    width = len(names) if frequencies and levels else max(hz_at, level_at) + 1
    return hz_at, level_at, prefix_in(names[hz_at]) if frequencies else "", width
