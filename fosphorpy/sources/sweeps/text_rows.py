"""Rows from the text of hackrf_sweep, rtl_power, rx_power and soapy_power.

`_take_line` decides what a line is. `_take_batch` is a shortcut for many lines that are laid out like the last row:
it takes only what `_take_line` would take, and hands it the rest.
"""

import codecs
import copy
import io
import itertools
import json
import re
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ...core.errors import InputError
from ...core.spreadsheet import DELIMITERS
from .dialects import MAX_BYTES_BEFORE_ROWS, Layout, clean_levels, joined, no_rows, text_layout, too_many_bins
from .hundredths import two_decimal_levels
from .lines import begins_row, is_message
from .rows import HACKRF, MAX_LINE_BYTES, MAX_ROW_BINS, RTL, SOAPY, Rows
from .spelling import (
    LossError,
    NoRowError,
    cells_of,
    has_two_decimals,
    head_numbers,
    level_of,
    quoted,
    scientific_unit,
)
from .stamps import StampReader, split_stamp

_HEAD_CELLS = 6
_PIECE_BYTES = 1 << 19
"""Less than any line that is over a limit, so only a line that spans pieces has to be measured."""
_MIN_BATCH_CHARACTERS = 500
_MANY_VALUES = 8
"""With fewer in a row, parting it from its head costs more than is saved."""
_HAS_STRICT_INTEGERS = np.lib.NumpyVersion(np.__version__) >= "2.3.0"
"""Before that, loadtxt reads 1.5 as the integer 1."""
_COLUMNS = "a row needs the columns date, time, low Hz, high Hz, step, count and levels, in that order"
_USE_ORIGINAL = "use the tool's own file"
_PART_OF_ROW = re.compile(r"^\d{4}-\d\d-\d\d, ?\d\d:[\d:.]*(, ?\d|$)|-\d+\.\d+, ?-\d+\.\d")


class TextReader:
    """A `RowReader` for text in any encoding, with any delimiter and line end."""

    form = "text"

    def __init__(self, name: str) -> None:
        self.skipped = 0
        self._name = name
        self._first_bytes = b""
        self._decoder: io.IncrementalNewlineDecoder | None = None
        self._unfinished = bytearray()
        self._delimiters: Counter[str] = Counter()
        self._lines_done = 0
        self._bytes_before_rows = 0
        self._first_problem = ""
        self._layout: Layout | None = None
        self._stamps = StampReader()
        self._parts: list[Rows] = []

    @property
    def is_between_rows(self) -> bool:
        return not (self._first_bytes or self._unfinished or (self._decoder and self._decoder.getstate()[0]))

    def feed(self, data: bytes) -> list[Rows]:
        for at in range(0, len(data), _PIECE_BYTES):
            self._take_text(self._decode(data[at : at + _PIECE_BYTES], is_last=False))
        return self._hand_over()

    def finish(self) -> list[Rows]:
        self._take_text(self._decode(b"", is_last=True))
        self._take_line(self._end_line(), has_end=False)
        if self._layout is None and self._first_problem:
            raise InputError(self._first_problem)
        return self._hand_over()

    def _hand_over(self) -> list[Rows]:
        parts, self._parts = self._parts, []
        return joined(parts)

    def _decode(self, data: bytes, is_last: bool) -> str:
        if self._decoder is None:
            self._first_bytes += data
            if len(self._first_bytes) < 4 and not is_last:
                return ""
            data, self._first_bytes = self._first_bytes, b""
            decoder = codecs.getincrementaldecoder(json.detect_encoding(data))(errors="replace")
            self._decoder = io.IncrementalNewlineDecoder(decoder, translate=True)
        # numpy drops a NUL at the end of a stamp, and the damage would go unseen.
        return self._decoder.decode(data, is_last).replace("\0", "?")

    def _take_text(self, text: str) -> None:
        *lines, rest = text.split("\n")
        if lines:
            self._extend_line(lines[0])
            lines[0] = self._end_line()
            if "#" in text:  # minus infinity on Windows, which can be in every row
                lines = [line.replace(" -1.#J", " -inf") for line in lines]
            has_message = "s" in text  # a guess that costs nothing, and spares a batch that would fail
            if has_message or not self._take_batch(lines):
                for _, alike in itertools.groupby(lines, lambda line: line.count(",")):
                    self._take_halving(list(alike))
        self._extend_line(rest)

    def _extend_line(self, text: str) -> None:
        self._unfinished += text.encode()
        self._delimiters.update({mark: text.count(mark) for mark in DELIMITERS if mark in text})
        if max(self._delimiters.values(), default=0) > MAX_ROW_BINS + _HEAD_CELLS:
            raise too_many_bins(self._place(1))
        if len(self._unfinished) > MAX_LINE_BYTES:
            raise InputError(
                f"{self._place(1)}: is longer than the limit of {MAX_LINE_BYTES >> 20} MiB; "
                "check that this is a sweep log, or sweep with wider bins"
            )

    def _end_line(self) -> str:
        line = self._unfinished.decode()
        self._unfinished.clear()
        self._delimiters.clear()
        return line

    def _place(self, ahead: int = 0) -> str:
        return f"{self._name}, line {self._lines_done + ahead}"

    def _take_halving(self, lines: list[str]) -> None:
        if self._take_batch(lines):
            return
        if len(lines) == 1:
            self._take_line(lines[0])
        else:
            self._take_halving(lines[: len(lines) // 2])
            self._take_halving(lines[len(lines) // 2 :])

    def _take_batch(self, lines: list[str]) -> bool:
        """Takes all of the lines, or none."""
        layout = self._layout
        if layout is None or len(lines) * len(lines[0]) < _MIN_BATCH_CHARACTERS:
            return False
        if lines[0].count(",") + 1 != _HEAD_CELLS + layout.values:
            return False
        try:
            table, levels = _heads_and_levels(lines, layout)
            step, count = _numbers(table["step"]), _numbers(table["count"])
        except ValueError:
            return False
        low, high = table["low"].astype(np.float64), table["high"].astype(np.float64)
        with np.errstate(all="ignore"):
            is_good = clean_levels(levels) & layout.fits(low, high, step, count, levels)
        if layout.tool == HACKRF:
            # A message that begins with a line end can cut the last level, which then has one decimal at most.
            tenths = levels[:, -1] * 10
            maybe_cut = np.flatnonzero(is_good & (abs(tenths - np.rint(tenths)) < 0.01)).tolist()
            is_good[[at for at in maybe_cut if lines[at][-3] != "." or lines[at][-1] != "0"]] = False
        edges = [0, *(np.flatnonzero(is_good[1:] != is_good[:-1]) + 1).tolist(), len(lines)]
        for start, stop in itertools.pairwise(edges):
            times = self._times(table[start:stop], layout) if is_good[start] and self._layout is layout else None
            if times is None:
                for line in lines[start:stop]:
                    self._take_line(line)
            else:
                self._parts.append(layout.rows(low[start:stop], levels[start:stop], times))
                self._lines_done += stop - start
        return True

    def _times(self, table: NDArray[np.void], layout: Layout) -> NDArray[np.float64] | None:
        """None if any stamp cannot be read, and then none has been taken."""
        dates, times = table["date"], table["time"]
        stamps, is_utc = copy.copy(self._stamps), layout.tool == SOAPY
        try:
            starts = _changes(dates, times)
            found = [
                stamps.time_of(date.decode("latin-1"), time.decode("latin-1"), is_utc)
                for date, time in zip(dates[starts].tolist(), times[starts].tolist(), strict=True)
            ]
        except ValueError:
            return None
        self._stamps = stamps
        return np.repeat(found, np.diff(starts, append=len(table)))

    def _take_line(self, line: str, has_end: bool = True) -> None:
        self._lines_done += 1
        cells = cells_of(line)
        try:
            if cells:
                self._parts.append(self._row(cells, has_end, has_spaces=", " in line))
        except LossError as error:
            raise InputError(f"{self._place()}: {error}") from None
        except NoRowError as error:
            is_bad_row = self._layout is None and begins_row(line, has_end)
            if is_bad_row and has_end and not self._first_problem:
                self._first_problem = f"{self._place()}: {error}"
            if self._layout or is_bad_row or is_message(line) or _PART_OF_ROW.search(line):
                self.skipped += 1
        if self._layout is None:
            self._bytes_before_rows += len(line) + 1
            if self._bytes_before_rows > MAX_BYTES_BEFORE_ROWS:
                raise InputError(self._first_problem) if self._first_problem else no_rows(self._name)

    def _row(self, cells: list[str], has_end: bool, has_spaces: bool) -> Rows:
        if len(cells) < _HEAD_CELLS:
            raise NoRowError(_COLUMNS)
        date, time, cells = split_stamp(cells)
        if len(cells) < 5 or not (":" in time or ":" in date or re.search(r"\d[-./]\w+[-./]\d", date)):
            raise NoRowError(f"{quoted(date)} and {quoted(time)} are no date and time; {_COLUMNS}")
        head = head_numbers(cells)
        with np.errstate(over="ignore"):
            levels = np.array([[level_of(cell) for cell in cells[4:]]]).astype(np.float32)
        if not clean_levels(levels)[0]:
            raise NoRowError(f"{np.nanmax(abs(levels)):g} is too large for a level in dB; {_USE_ORIGINAL}")
        layout = self._layout_of(cells, head, levels[0])
        is_short = layout.tool != RTL and not has_two_decimals(cells[-1])
        if is_short and (not has_end or (layout.tool == HACKRF and _keeps_zeros(cells, has_spaces))):
            raise NoRowError(f"the last level, {quoted(cells[-1])}, is cut short; {_USE_ORIGINAL}")
        times = np.array([self._stamps.time_of(date, time, layout.tool == SOAPY)])
        self._layout = layout
        return layout.rows(np.array(head[:1]), levels, times)

    def _layout_of(self, cells: list[str], head: list[float], levels: NDArray[np.float32]) -> Layout:
        low, high, step, count = head
        last = self._layout
        if last and last.values == len(levels) and last.fits(low, high, step, count, levels):
            return last
        layout = text_layout(head, levels, has_float_edges=bool(re.search(r"\d{4}[.,](0|\d*[1-9])$", cells[0])))
        units = [unit for cell in cells[:2] if (unit := scientific_unit(cell)) and ("+" in cell or not last)]
        # Rounded edges can fit by chance, unless they are hackrf_sweep's, which are whole MHz.
        if units and min(units) > 1 and (layout is None or (layout.tool != HACKRF and min(units) > step / 10)):
            raise LossError(
                f"the frequencies {quoted(cells[0])} and {quoted(cells[1])} are rounded by scientific notation; "
                "format those columns as numbers before saving, or use the tool's own file"
            )
        if layout is None or (last and last.resembles(layout)):
            raise NoRowError(
                f"{len(levels):,} levels from {quoted(cells[0])} to {quoted(cells[1])} Hz in steps of "
                f"{quoted(cells[2])} are no row of {HACKRF}, {RTL} or {SOAPY}: "
                f"columns are lost or numbers are rounded; {_USE_ORIGINAL}"
            )
        if layout.tool != RTL and layout.values > MAX_ROW_BINS:
            raise too_many_bins(self._place())
        return layout


def _heads_and_levels(lines: list[str], layout: Layout) -> tuple[NDArray[Any], NDArray[np.float32]]:
    """Cells that seldom change stay text, since reading a float is what takes the time."""
    edge = "i8" if layout.tool != SOAPY and _HAS_STRICT_INTEGERS else "f8"
    head = [("date", "S16"), ("time", "S24"), ("low", edge), ("high", edge), ("step", "S24"), ("count", "S16")]
    if layout.values >= _MANY_VALUES and layout.tool != SOAPY:
        tails = [line.split(",", _HEAD_CELLS)[-1] for line in lines]
        if (levels := two_decimal_levels(tails, layout.values)) is not None:
            return _load([line[: -len(tail) - 1] for line, tail in zip(lines, tails, strict=True)], head), levels
    table = _load(lines, [*head, ("levels", "f4", (layout.values,))])
    return table, table["levels"]


def _load(lines: list[str] | list[bytes], columns: DTypeLike) -> NDArray[Any]:
    if not all(lines):  # numpy would pass over them
        raise ValueError("an empty line")
    return np.loadtxt(lines, columns, delimiter=",", comments=None, ndmin=1)


def _changes(*columns: NDArray[np.bytes_]) -> NDArray[np.intp]:
    """The first row, and each that differs from the one before."""
    is_new = np.zeros(len(columns[0]), bool)
    is_new[0] = True
    for column in columns:
        words = column[:, None].view("<u8")  # compared several times faster than text
        if words[:, -1].max() >> np.uint64(56):
            raise ValueError("a cell is longer than its column")
        for word in words.T:
            is_new[1:] |= word[1:] != word[:-1]
    return np.flatnonzero(is_new)


def _numbers(column: NDArray[np.bytes_]) -> NDArray[np.float64]:
    starts = _changes(column)
    return np.repeat(_load(column[starts].tolist(), np.float64), np.diff(starts, append=len(column)))


def _keeps_zeros(cells: list[str], has_spaces: bool) -> bool:
    """Whether the row is as hackrf_sweep prints it. In a spreadsheet's copy, -38.2 is whole."""
    others = [cells[2], *cells[4:-1]]
    return (
        bool(re.search(r"\.\d\d$", cells[2]))
        and all(map(has_two_decimals, others[1:]))
        and (has_spaces or any(cell.endswith("0") for cell in others))
    )
