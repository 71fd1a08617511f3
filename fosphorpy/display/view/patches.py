"""Which cells lie under which pixels."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.axis import Axis
from ...core.frame import Rows
from ...core.levels import LEVELS, Grid
from .layout import Pane, TimeScale


class Cover(NamedTuple):
    """Groups of `size` cells that start at `firsts`. A pane's edges lie at `start` and `stop`, counted in groups."""

    firsts: NDArray[np.int32]
    size: int
    start: float
    stop: float


def _cover(start: float, stop: float, pixels: int) -> Cover:
    """One group a pixel where cells outnumber pixels; otherwise the cells themselves, for GL to blend."""
    per_pixel = (stop - start) / pixels
    if per_pixel > 1:
        firsts = np.floor(start + per_pixel * np.arange(pixels) + 1e-6).astype(np.int32)
        return Cover(firsts, math.ceil(per_pixel), 0, pixels)
    first = math.floor(start) - 1
    return Cover(np.arange(first, math.ceil(stop) + 1, dtype=np.int32), 1, start - first, stop - first)


@lru_cache(maxsize=16)
def columns(pane: Pane, axis: Axis) -> Cover:
    firsts, size, start, stop = _cover(
        axis.bin(pane.low_hz) + 0.5, axis.bin(pane.high_hz) + 0.5, int(pane.spectrum.width)
    )
    size = min(size, axis.bins)
    if size > 1:
        return Cover(np.clip(firsts, 0, axis.bins - size), size, start, stop)
    inside = firsts[(firsts >= 0) & (firsts < axis.bins)]
    return Cover(inside, 1, start + int(firsts[0] - inside[0]), stop + int(firsts[0] - inside[0]))


@lru_cache(maxsize=16)
def level_lines(bottom_db: float, top_db: float, grid: Grid, pixels: int) -> tuple[NDArray[np.int32], Cover]:
    """From the bottom up. The grid's end rows hold what lies beyond it, and are left out."""
    cover = _cover((bottom_db - grid.bottom_db) / grid.step_db, (top_db - grid.bottom_db) / grid.step_db, pixels)
    first, stop = np.clip(cover.firsts, 1, LEVELS - 1), np.clip(cover.firsts + cover.size, 1, LEVELS - 1)
    return np.stack((first, stop - first), axis=1).astype(np.int32), cover


class TimeLines:
    """The waterfall's lines. Line n covers the clock from n * length, so it stays the same as it scrolls."""

    def __init__(self, rows: Rows, time: TimeScale) -> None:
        self._rows = rows
        self.length = max(time.span / time.rect.height, rows.usual_length)
        self.top, self.bottom = time.top / self.length, (time.top - time.span) / self.length
        oldest, newest = (int(rows.start_clock[0]), int(rows.start_clock[-1])) if len(rows.start_clock) else (0, -1)
        self.growing = math.floor(newest / self.length)
        """The first line that may yet change."""
        self.first = max(math.floor(self.bottom) - 1, math.floor(oldest / self.length))
        self.stop = max(self.first, min(math.ceil(self.top) + 1, self.growing + 1))
        self.capacity = math.ceil(time.span / self.length) + 5

    def spans(self, first: int, stop: int) -> NDArray[np.int32]:
        """Every line takes as many rows, sharing one with its neighbour at times, or noise would show stripes."""
        rows, ends = self._rows, np.arange(first + 1, stop + 1) * self.length
        reach = math.ceil(self.length / rows.usual_length - 1e-9) * rows.usual_length
        last = np.maximum(np.searchsorted(rows.start_clock, np.ceil(ends).astype(np.int64)) - 1, 0)
        start = np.minimum(np.searchsorted(rows.start_clock, np.ceil(ends - reach - 1e-3).astype(np.int64)), last)
        return np.stack((rows.first + start, last + 1 - start), axis=1).astype(np.int32)
