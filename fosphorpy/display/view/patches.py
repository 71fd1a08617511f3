"""Which cells lie under which pixels, and the images that panes ask a renderer to make of them."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.axis import Axis
from ...core.frame import Floats, Patch, Rows
from ...core.levels import LEVELS, Grid
from .canvas import Rect
from .layout import Column, TimeScale
from .theme import Color


class Cover(NamedTuple):
    """Groups of `size` cells that start at `firsts`. A pane's edges lie at `start` and `stop`, counted in groups."""

    firsts: NDArray[np.int32]
    size: int
    start: float
    stop: float


class Lines(NamedTuple):
    """Lines of a layer, which a renderer keeps in a ring and presents again only as they change."""

    ring: object
    """Names the ring."""
    made_for: object
    """The lines in the ring hold for as long as this stays the same."""
    layer: str
    bins: Cover
    capacity: int
    wanted: range
    final: int
    """The first line that may yet change."""
    spans: Callable[[int, int], NDArray[np.int32]]
    """The layer's rows under the lines from one to another."""
    present: Callable[[Sequence[Patch]], Floats | None] | None = None
    """Where the layer is not that of the scene's frame."""

    @classmethod
    def whole(cls, ring: object, made_for: object, layer: str, bins: Cover, spans: NDArray[np.int32]) -> "Lines":
        return cls(ring, made_for, layer, bins, len(spans), range(len(spans)), len(spans), lambda a, b: spans[a:b])


class Image(NamedTuple):
    lines: Lines
    rect: Rect
    top: float
    bottom: float
    """The lines at the rectangle's edges."""
    color_map: int
    scale: tuple[float, float] = (1.0, 0.0)
    """The gain and the offset that take a value to the colour map's 0 to 1."""
    backdrop: Rect | None = None
    """Gets the map's first colour, where the image does not fill it."""


class Curves(NamedTuple):
    lines: Lines
    rect: Rect
    levels: tuple[float, float]
    """The gain and the offset that take a value to y."""
    inks: list[tuple[int, Color]]
    """The lines to draw, back to front."""
    has_holes: bool = False
    """Whether to leave out values that are no level."""


class Part(NamedTuple):
    """Where one range of an axis lies in one column."""

    name: tuple[int, int]
    column: Column
    bins: Cover


def _cover(start: float, stop: float, pixels: int) -> Cover:
    """One group a pixel where cells outnumber pixels; otherwise the cells themselves, for GL to blend."""
    per_pixel = (stop - start) / pixels
    if per_pixel > 1:
        firsts = np.floor(start + per_pixel * np.arange(pixels) + 1e-6).astype(np.int32)
        return Cover(firsts, math.ceil(per_pixel), 0, pixels)
    first = math.floor(start) - 1
    return Cover(np.arange(first, math.ceil(stop) + 1, dtype=np.int32), 1, start - first, stop - first)


@lru_cache(maxsize=16)
def parts_under(columns: tuple[Column, ...], axis: Axis) -> list[Part]:
    """They fill the columns, except between the ranges of sweeps, and while a picture of another range stands in."""
    parts = []
    for (number, whole), (index, bins) in itertools.product(enumerate(columns), enumerate(axis.ranges)):
        if column := whole.over(*axis.edges_of(bins.start, bins.stop - 1)):
            start, stop = (axis.bin(hz) + 0.5 - bins.start for hz in (column.low_hz, column.high_hz))
            cover = cells_under(start, max(stop, start + 1e-3), column.width, bins.stop - bins.start)
            parts.append(Part((number, index), column, cover._replace(firsts=cover.firsts + np.int32(bins.start))))
    return parts


def cells_under(start: float, stop: float, pixels: int, cells: int) -> Cover:
    firsts, size, start, stop = _cover(start, stop, pixels)
    size = min(size, cells)
    if size > 1:
        return Cover(np.clip(firsts, 0, cells - size), size, start, stop)
    inside = firsts[(firsts >= 0) & (firsts < cells)]
    inside = inside if len(inside) else np.clip(firsts[:1], 0, cells - 1)
    return Cover(inside, 1, start + int(firsts[0] - inside[0]), stop + int(firsts[0] - inside[0]))


@lru_cache(maxsize=16)
def level_lines(bottom_db: float, top_db: float, grid: Grid, pixels: int) -> tuple[NDArray[np.int32], Cover]:
    """From the bottom up. The grid's end rows hold what lies beyond it, and are left out."""
    lines = _cover((bottom_db - grid.bottom_db) / grid.step_db, (top_db - grid.bottom_db) / grid.step_db, pixels)
    first, stop = np.clip(lines.firsts, 1, LEVELS - 1), np.clip(lines.firsts + lines.size, 1, LEVELS - 1)
    return np.stack((first, stop - first), axis=1).astype(np.int32), lines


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
        rows, ends = self._rows, np.arange(first + 1, stop + 1, dtype=np.int64) * self.length
        reach = math.ceil(self.length / rows.usual_length - 1e-9) * rows.usual_length
        last = np.maximum(np.searchsorted(rows.start_clock, np.ceil(ends).astype(np.int64)) - 1, 0)
        start = np.minimum(np.searchsorted(rows.start_clock, np.ceil(ends - reach - 1e-3).astype(np.int64)), last)
        return np.stack((rows.first + start, last + 1 - start), axis=1).astype(np.int32)


def pixel_edges(time: TimeScale) -> NDArray[np.floating]:
    """On the waterfall's clock, from the bottom up."""
    pixels = int(time.rect.height)
    return time.top - time.span + np.arange(pixels + 1) * (time.span / pixels)


def covered_pixels(rows: Rows, edges: NDArray[np.floating]) -> NDArray[np.bool_]:
    begins, ends = np.array(rows.covered, np.int64).reshape(-1, 2).T
    return np.searchsorted(begins, edges[1:]) > np.searchsorted(ends, edges[:-1], "right")


def still_spans(rows: Rows, time: TimeScale) -> NDArray[np.int32]:
    """The rows under each pixel of a still waterfall, from the bottom up; none where there is no spectrum."""
    pixels, edges, starts = int(time.rect.height), pixel_edges(time), rows.start_clock
    if not (len(starts) and rows.covered):
        return np.zeros((pixels, 2), np.int32)
    last = np.maximum(np.searchsorted(starts, edges[1:]) - 1, 0)
    # Every pixel takes as many rows, or noise would show stripes.
    first = last + 1 - math.ceil(time.span / pixels / rows.usual_length - 1e-9)
    first = np.clip(np.maximum(first, np.searchsorted(starts, edges[:-1] - rows.usual_length) - 1), 0, last)
    return np.stack((rows.first + first, (last + 1 - first) * covered_pixels(rows, edges)), axis=1).astype(np.int32)
