"""Rows from the records of hackrf_sweep -B and of soapy_power -F soapy_power_bin."""

import re
import struct
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from ...core.axis import MAX_HZ
from .dialects import (
    HACKRF_HEAD,
    HACKRF_SPAN_HZ,
    MAX_BYTES_BEFORE_ROWS,
    Layout,
    clean_levels,
    hackrf_layout,
    is_hackrf_edge,
    is_hackrf_head,
    joined,
    no_rows,
    soapy_layout,
    too_many_bins,
)
from .rows import MAX_ROW_BINS, Rows

_HACKRF_HEADER = np.dtype([("length", "<u4"), ("low", "<u8"), ("high", "<u8")])
_HACKRF_START = re.compile(rb"(?s)[^\0][\0-\x20]\0\0.{4}[\0-\2]\0\0\0.{4}[\0-\2]\0\0\0")
_SOAPY_HEADER = np.dtype(
    [("magic", "S6"), ("began", "<f8"), ("ended", "<f8"), ("low", "<f8"), ("high", "<f8"), ("step", "<f8")]
    + [("samples", "<u8"), ("size", "<u8"), ("padding", "<u2")]
)
_SOAPY_MAGIC = b"SDRFF\2"
_MARK_BYTES = 4
"""The records of one run all begin with the same bytes."""
_LAST_TIME = 7e9
_MAX_RUN_BYTES = 1 << 17
"""What is checked in one go, and so again after each damaged record."""


class BinaryReader:
    """A `RowReader` for records. After damage it looks for the next good header."""

    form = "binary"

    def __init__(self, name: str, is_soapy: bool) -> None:
        self.skipped = 0
        self._name = name
        self._is_soapy = is_soapy
        self._header = _SOAPY_HEADER if is_soapy else _HACKRF_HEADER
        self._start = re.compile(_SOAPY_MAGIC) if is_soapy else _HACKRF_START
        self._waiting = bytearray()
        self._needed = self._header.itemsize
        self._bytes_done = 0
        self._is_in_damage = False
        self._layout: Layout | None = None

    @property
    def is_between_rows(self) -> bool:
        return not self._waiting

    def feed(self, data: bytes) -> list[Rows]:
        self._waiting += data
        return self._take(is_last=False) if len(self._waiting) >= self._needed else []

    def finish(self) -> list[Rows]:
        rows = self._take(is_last=True)
        if self._waiting:
            self._count_damage()
            self._waiting.clear()
        return rows

    def _count_damage(self) -> None:
        if not self._is_in_damage:
            self.skipped += 1
        self._is_in_damage = True

    def _take(self, is_last: bool) -> list[Rows]:
        data, at, parts = bytes(self._waiting), 0, []
        self._needed = header_bytes = self._header.itemsize
        while len(data) - at >= header_bytes:
            layout = self._layout_at(data, at)
            if layout is None:
                self._count_damage()
                found = self._start.search(data, at + 1)
                at = found.start() if found else len(data) - header_bytes + 1
                if self._layout is None and self._bytes_done + at > MAX_BYTES_BEFORE_ROWS:
                    raise no_rows(self._name)
                continue
            self._is_in_damage = False
            size = header_bytes + 4 * layout.values
            is_here = len(data) - at >= size
            needed = size + header_bytes if is_here and self._needs_next(data, at, size) else size
            if len(data) - at < needed and not is_last:
                self._needed = needed
                break
            ends_well = needed == size or (is_last and at + size == len(data)) or self._layout_at(data, at + size)
            rows = self._run(data, at, size, layout) if is_here and ends_well else None
            if rows is None:
                self._count_damage()
                at += 1
            else:
                parts.append(rows)
                self._layout = layout
                at += size * len(rows.levels)
        del self._waiting[:at]
        self._bytes_done += at
        return joined(parts)

    def _layout_at(self, data: bytes, at: int) -> Layout | None:
        """Of the record whose header is there, if a good one is."""
        if len(data) - at < self._header.itemsize:
            return None
        if not self._is_soapy:
            length, low, high = HACKRF_HEAD.unpack_from(data, at)
            is_good = is_hackrf_head(length, low, high) and is_hackrf_edge(low)
            return hackrf_layout((length - 16) // 4) if is_good else None
        magic, _, ended, low, high, step, _, size = struct.unpack_from("<6s5d2Q", data, at)
        if magic != _SOAPY_MAGIC:
            return None
        layout = self._layout
        if not (layout and size == 4 * layout.values and layout.has_widths(low, high, step)):
            layout = soapy_layout(high - low, step, size // 4)
        if size // 4 > MAX_ROW_BINS and (layout or self._bytes_done + at == 0):
            raise too_many_bins(f"{self._name}, byte {self._bytes_done + at:,}")
        return layout if size % 4 == 0 and abs(low) < MAX_HZ and 0 <= ended < _LAST_TIME else None

    def _needs_next(self, data: bytes, at: int, size: int) -> bool:
        """Whether a record is believed only if a header follows it.

        One that is cut runs on into the next header, or into a message. Nearly every whole one ends in a negative
        level, whose last byte is no ASCII, and is given without waiting.
        """
        mark, end = data[at : at + _MARK_BYTES], at + size
        return (
            data[end - 1] < 0x7F
            or data.find(mark, at + self._header.itemsize - 2, end) >= 0
            or data.endswith((mark[:1], mark[:2], mark[:3]), at, end)
        )

    def _run(self, data: bytes, at: int, size: int, layout: Layout) -> Rows | None:
        """The record at `at` and the good ones like it that follow. None if its own levels are impossible."""
        count = max(min(len(data) - at, _MAX_RUN_BYTES) // size, 1)
        records = np.frombuffer(data, [("header", self._header), ("levels", "<f4", (layout.values,))], count, at)
        headers = records["header"]
        with np.errstate(all="ignore"):
            count = max(_leading(self._are_alike(headers, layout)) - 1, 1)  # the last has no header to vouch for it
            levels = records["levels"][:count].astype(np.float32)
            count = _leading(clean_levels(levels))
        if not count:
            return None
        times = np.array([_true_time(time) for time in headers["ended"][:count].tolist()]) if self._is_soapy else None
        return layout.rows(headers["low"][:count].astype(np.float64), levels[:count], times)

    def _are_alike(self, headers: NDArray[np.void], layout: Layout) -> NDArray[np.bool_]:
        low, high = headers["low"].astype(np.float64), headers["high"].astype(np.float64)
        if not self._is_soapy:
            return (headers["length"] == 16 + 4 * layout.values) & (high - low == HACKRF_SPAN_HZ) & is_hackrf_edge(low)
        has_time = (headers["ended"] >= 0) & (headers["ended"] < _LAST_TIME)
        has_place = layout.has_widths(low, high, headers["step"]) & (abs(low) < MAX_HZ)
        return (headers["magic"] == _SOAPY_MAGIC) & (headers["size"] == 4 * layout.values) & has_time & has_place


def _leading(flags: NDArray[np.bool_]) -> int:
    """How many are true before the first that is not."""
    return len(flags) if flags.all() else int(flags.argmin())


def _true_time(stamp: float) -> float:
    """soapy_power converts a time in UTC as if it were local."""
    try:
        return datetime.fromtimestamp(stamp).replace(tzinfo=UTC).timestamp()
    except (OSError, OverflowError):  # Windows has no local time around 1970
        return stamp
