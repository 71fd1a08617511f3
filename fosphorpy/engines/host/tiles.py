"""Tiles in numpy, as kernels/tiles.cl makes and reads them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.frame import Floats
from ...core.levels import FLOOR_POWER
from ..tiles import MEAN, PERIOD_ROWS, QUIET, QUIET_PEAK, TILE_BINS, Loud, Pooling, ring_parts

_PIECE_TILES = 1 << 16
"""They fit a core's cache."""
_LANES = np.arange(TILE_BINS, dtype=np.int32)


class Pooled(NamedTuple):
    """What some neighbouring spectra add to the rows from `first_row` of a batch."""

    first_row: int
    counts: NDArray[np.intp]
    sums: Floats
    peaks: NDArray[np.int32]


def pool(power: Floats, first_point: int, hop: int) -> Pooled:
    """`first_point` is where the first of these spectra starts, counted from the start of the batch's first row."""
    size = power.shape[1]
    rows = (first_point + hop * np.arange(len(power))) // size
    firsts = np.flatnonzero(np.diff(rows, prepend=-1))
    counts = np.diff(firsts, append=len(power))
    if counts.max() == 1:
        sums, highest = power, power.copy()
    else:
        sums, highest = power[firsts], power[firsts]
        for step in range(1, int(counts.max())):
            longer = np.flatnonzero(counts > step)
            own = slice(longer[0], longer[-1] + 1) if longer[-1] - longer[0] < len(longer) else longer
            more = power[firsts[own] + step]
            sums[own] += more
            highest[own] = np.maximum(highest[own], more)
    keys = highest.view(np.int32)
    keys &= ~3
    keys |= np.tile(_LANES, size // TILE_BINS)
    halves, higher = sums[:, ::2] + sums[:, 1::2], np.maximum(keys[:, ::2], keys[:, 1::2])
    peaks = np.maximum(higher[:, ::2], higher[:, 1::2])
    return Pooled(int(rows[0]), counts, halves[:, ::2] + halves[:, 1::2], peaks)


def _with_neighbours(values: Floats) -> Floats:
    """Each column plus the one on each side."""
    total = values.copy()
    total[..., 1:] += values[..., :-1]
    total[..., :-1] += values[..., 1:]
    return total


def _settle(tiles: Floats, peaks: NDArray[np.int32]) -> Floats:
    """Both are by period, row and column."""
    second = min(1, tiles.shape[1] - 1)
    stop = max(1, tiles.shape[1] // 2) * 2
    pairs = tiles[:, :stop:2] + tiles[:, second:stop:2]
    wide = _with_neighbours(pairs)
    is_quiet = (wide <= np.float32(4.5) * wide.min(axis=1, keepdims=True)).astype(np.float32)
    limit = 3 * np.einsum("prc,prc->pc", wide, is_quiet) / is_quiet.sum(axis=1)
    np.less_equal(wide, limit[:, np.newaxis], out=is_quiet, casting="unsafe")
    levels = np.empty((len(tiles), 3, tiles.shape[2]), np.float32)
    levels[:, QUIET] = np.einsum("prc,prc->pc", pairs, is_quiet) / (2 * is_quiet.sum(axis=1))
    levels[:, QUIET_PEAK] = (np.maximum(peaks[:, :stop:2], peaks[:, second:stop:2]).view(np.float32) * is_quiet).max(1)
    levels[:, MEAN] = pairs.sum(axis=1) / stop
    return levels


class HostTiles:
    """A `TileStore`."""

    def __init__(self, fft_size: int, ring_rows: int) -> None:
        self.ring_rows, self._columns = ring_rows, fft_size // TILE_BINS
        self._tiles = np.zeros((ring_rows, self._columns), np.float32)
        self._peaks = np.zeros((ring_rows, self._columns), np.int32)
        self._piece_rows = max(PERIOD_ROWS, _PIECE_TILES // self._columns)

    def take(self, pooling: Pooling, parts: list[Pooled]) -> None:
        """A batch's parts, in order."""
        open_row, had = 0, pooling.had
        for first_row, counts, sums, peaks in parts:
            row = pooling.first_row + first_row
            if first_row == open_row and had:
                sums[0] += self._tiles[row % self.ring_rows] * (TILE_BINS * had)
                peaks[0] = np.maximum(peaks[0], self._peaks[row % self.ring_rows])
                counts[0] += had
            sums *= (1 / (TILE_BINS * counts)).astype(np.float32)[:, np.newaxis]
            self.write(row, np.maximum(sums, np.float32(FLOOR_POWER), out=sums), peaks)
            open_row, had = first_row + len(counts) - 1, int(counts[-1])

    def read(self, first_row: int, rows: int) -> tuple[Floats, NDArray[np.int32]]:
        parts = ring_parts(first_row, rows, self.ring_rows)
        if len(parts) == 1:
            return self._tiles[parts[0]], self._peaks[parts[0]]
        return np.vstack([self._tiles[part] for part in parts]), np.vstack([self._peaks[part] for part in parts])

    def write(self, first_row: int, tiles: Floats, peaks: NDArray[np.int32]) -> None:
        done = 0
        for part in ring_parts(first_row, len(tiles), self.ring_rows):
            own = slice(done, done + part.stop - part.start)
            self._tiles[part], self._peaks[part], done = tiles[own], peaks[own], own.stop

    def levels(self, first_row: int, rows: int) -> Floats:
        whole = rows - rows % PERIOD_ROWS
        pieces = [(start, min(self._piece_rows, whole - start)) for start in range(0, whole, self._piece_rows)]
        found = []
        for start, count in pieces + ([(whole, rows - whole)] if rows > whole else []):
            tiles, peaks = self.read(first_row + start, count)
            shape = -1, min(count, PERIOD_ROWS), self._columns
            found.append(_settle(tiles.reshape(shape), peaks.reshape(shape)))
        return np.concatenate(found)

    def loud(self, first_row: int, rows: int, last_row: int, weights: Floats, limits: Floats) -> Loud:
        found, row_limits = [], np.repeat(limits, PERIOD_ROWS)[:, np.newaxis]
        for start in range(0, rows, self._piece_rows):
            first, count = first_row + start, min(self._piece_rows, rows - start)
            tiles, peaks = self.read(first - 1, count + 2)
            if first == 0 or first + count > last_row:
                numbers = np.arange(first - 1, first + count + 1)[:, np.newaxis]
                tiles = np.where((numbers >= 0) & (numbers <= last_row), tiles, np.float32(0))
            three = tiles[:-2] + tiles[1:-1] + tiles[2:]
            with np.errstate(over="ignore"):
                is_loud = _with_neighbours(three * weights) > row_limits[start : start + count]
            at = np.flatnonzero(is_loud)
            row, column = np.divmod(at, self._columns)
            powers = (tiles[down:].take(at) for down in range(3))
            found.append((row + first, column, *powers, peaks[1:].take(at)))
        return Loud(*map(np.concatenate, zip(*found, strict=True)))
