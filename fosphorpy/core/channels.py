"""Named bands, and the files that list them."""

import logging
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from .axis import MAX_HZ
from .errors import InputError
from .spreadsheet import Row, cell_hz, column_names, decimal_mark, is_number, prefix_in, read_sheet
from .table import sequence
from .units import checked_range

log = logging.getLogger(__name__)
Channel = tuple[float, float, str]
"""Low and high in Hz, and the name."""
MAX_CHANNELS = 1000
_WRONG_COUNT = f"a file of channels needs from 1 to {MAX_CHANNELS} lines, each with a name, a low and a high frequency"
_UNIT = re.compile(r"\W*(?:[kmg]?hz)?\W*", re.IGNORECASE)
"""A cell of a row of units, or of a rule, under the header."""
_NOT_FREQUENCIES = {"level", "power", "gain", "time", "date"}
_HEADERS = "a header with name, low and high, or name, centre and width"
_HEADINGS = {
    # The first that a heading has a word of counts, so that "channel low" is a low and "start frequency" no centre.
    "low": {"low", "lower", "lowest", "lo", "start", "begin", "from", "min", "minimum", "flow", "fmin", "fstart"},
    "high": {
        "high",
        "higher",
        "highest",
        "hi",
        "upper",
        "stop",
        "end",
        "to",
        "max",
        "maximum",
        "fhigh",
        "fmax",
        "fstop",
    },
    "width": {"width", "bandwidth", "bw", "span"},
    "centre": {"centre", "center", "frequency", "freq", "fc", "cf", "carrier"},
    "unit": {"unit", "units"},
    "name": {"name", "label"},
    "channel": {"channel", "ch", "band", "service", "station"},
}


class _Columns(NamedTuple):
    name: int
    frequencies: tuple[int, int]
    prefixes: tuple[str, ...]
    is_centre_and_width: bool
    unit: int | None
    width: int
    """How many are accounted for."""


def channels_from(given: Any) -> tuple[Channel, ...]:
    """A file's path, or pairs of frequencies that may have a name after them."""
    if isinstance(given, str | os.PathLike):
        return read_channels(Path(given))
    return sequence("channels", MAX_CHANNELS, _labelled_band)(given)


def _labelled_band(given: Any) -> Channel:
    items = sequence("a channel", 3)(given)
    return *checked_range("a channel", items[:2], MAX_HZ), str(items[2]) if items[2:] else ""


def read_channels(path: Path) -> tuple[Channel, ...]:
    rows, comments, delimiter = read_sheet(path, MAX_CHANNELS, _WRONG_COUNT, has_names=True)
    like_data = [row for row in comments if len(row.numbers) > 1 and delimiter != " "]
    rows = sorted(rows + [row for row in like_data if re.match(r"#\d", row.filled[0])])  # "#1" is a name
    start = _first_data(rows)
    if not 1 <= len(rows) - start <= MAX_CHANNELS:
        raise InputError(f"{path}: {_WRONG_COUNT}")
    commented_headers = [row for row in comments if row.line < rows[start].line and _is_header(row)]
    columns = _columns(path, sorted(commented_headers + rows[:start]), rows[start:])
    mark, channels = decimal_mark(_cell(row, index) for row in rows[start:] for index in columns.frequencies), []
    for row in rows[start:]:
        try:
            channels.append(_channel(row, columns, delimiter == ";", mark))
        except InputError as error:
            raise InputError(f"{path}, line {row.line}: {error}") from None
    if left_out := [str(row.line) for row in like_data if row not in rows]:
        log.warning(
            "%s: a line that starts with # is a comment, so this is left out: line %s", path, ", ".join(left_out)
        )
    if any("\N{REPLACEMENT CHARACTER}" in name for _, _, name in channels):
        log.warning("%s: some letters of its names cannot be read; save it as CSV UTF-8", path)
    return tuple(channels)


def _kind_of(heading: str) -> str | None:
    words = set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower()))
    if words & _NOT_FREQUENCIES or any(word.startswith("db") for word in words):
        return None
    return next((kind for kind, known in _HEADINGS.items() if words & known), None)


def _is_header(row: Row) -> bool:
    kinds = set(map(_kind_of, row.cells))
    return not row.numbers and ({"low", "high"} <= kinds or {"centre", "width"} <= kinds)


def _is_damaged(row: Row) -> bool:
    return len(row.filled) > 1 and bool(row.numbers or any(cell.startswith("#") for cell in row.filled[1:]))


def _first_data(rows: list[Row]) -> int:
    """A damaged first channel must not pass for a title: all after the header is data, and with none a number is."""
    whole = next((index for index, row in enumerate(rows) if len(row.numbers) > 1), len(rows))
    header = max((index for index in range(whole) if _is_header(rows[index])), default=None)
    if header is None:
        return next((index for index in range(whole) if _is_damaged(rows[index])), whole)
    return next(
        (index for index in range(header + 1, whole) if not all(map(_UNIT.fullmatch, rows[index].filled))), whole
    )


def _columns(path: Path, above: list[Row], data: list[Row]) -> _Columns:
    used = sorted({index for row in data for index, cell in enumerate(row.cells) if cell})
    header = max((index for index, row in enumerate(above) if _is_header(row)), default=None)
    if header is None:
        return _by_their_order(path, [row for row in above if len(row.filled) > 2][-2:], data, used)
    names, kinds = column_names(above[header:][:2]), [_kind_of(name) for name in above[header].cells]
    pair = ("low", "high") if "low" in kinds and "high" in kinds else ("centre", "width")
    for kind in pair:
        if kinds.count(kind) > 1:
            raise InputError(f"{path}, line {above[header].line}: has several {kind} columns; keep one")
    frequencies, unit = (kinds.index(pair[0]), kinds.index(pair[1])), kinds.index("unit") if "unit" in kinds else None
    others = [index for index in used if index not in (*frequencies, unit)]
    with_heading = [index for index in others if index < len(kinds) and names[index].strip()]
    named = [kinds.index(kind) for kind in ("name", "channel") if kind in kinds]
    prefixes = tuple(prefix_in(names[index]) for index in frequencies)
    for index in frequencies if any(prefixes) else ():
        if "hz" not in names[index].lower() and any(_cell(row, index)[-1:].isdigit() for row in data):
            raise InputError(
                f"{path}, line {above[header].line}: '{names[index].strip()}' needs a unit too, such as (kHz)"
            )
    name = next(iter(named + with_heading + others), len(names))
    return _Columns(name, frequencies, prefixes, pair[0] == "centre", unit, len(names))


def _by_their_order(path: Path, headers: list[Row], data: list[Row], used: list[int]) -> _Columns:
    """The name comes first, or else last. `headers` have no words that are known."""
    if headers:
        place = f"{path}, line {headers[-1].line}"
        if "width" in map(_kind_of, headers[-1].cells):
            raise InputError(f"{place}: cannot tell which column is which; write {_HEADERS}")
        log.warning("%s: is taken for a header, and the frequencies under it for low and high edges", place)
    first, second, third = (used + [used[-1] + 1, used[-1] + 2])[:3]
    are_numbers = [all(is_number(_cell(row, index)) for row in data) for index in (first, third)]
    name, frequencies = (third, (first, second)) if are_numbers == [True, False] else (first, (second, third))
    names = column_names(headers)
    prefixes = tuple(prefix_in(names[index]) if index < len(names) else "" for index in frequencies)
    return _Columns(name, frequencies, prefixes, False, None, third + 1)


def _cell(row: Row, index: int) -> str:
    return row.cells[index] if index < len(row.cells) else ""


def _channel(row: Row, columns: _Columns, comma_decimals: bool, mark: str) -> Channel:
    cells = [_cell(row, index) for index in columns.frequencies]
    if not all(cells) or any(map(is_number, row.cells[columns.width :])):
        raise InputError(f"has {len(row.filled)} values, where a name and two frequencies should be")
    own_prefix = "" if columns.unit is None else prefix_in(_cell(row, columns.unit))
    prefixes = [own_prefix or prefix for prefix in columns.prefixes]
    low, high = (cell_hz(cell, prefix, comma_decimals, mark) for cell, prefix in zip(cells, prefixes, strict=True))
    if low > high and not columns.is_centre_and_width:
        raise InputError(f"a channel must run from low to high, not {cells[0]} to {cells[1]}; or give it {_HEADERS}")
    if columns.is_centre_and_width:
        low, high = low - high / 2, low + high / 2
    return *checked_range("a channel", (low, high), MAX_HZ), _cell(row, columns.name).replace("\N{NO-BREAK SPACE}", " ")
