"""Tiles in numpy, as kernels/tiles.cl makes and reads them."""

from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...core.frame import Floats
from ...core.levels import FLOOR_POWER
from ...core.threads import ThreadGroup
from ..backend import HUGE
from ..tiles import MEAN, PERIOD_ROWS, QUIET, QUIET_PEAK, TILE_BINS, Loud, Pooling, ring_parts

T = TypeVar("T")
_PIECE_TILES = 1 << 17
"""They fit a core's cache."""
_MOST_THREADS = 4


class Pooled(NamedTuple):
    """What some neighbouring spectra add to the rows from `first_row` of a batch."""

    first_row: int
    counts: NDArray[np.intp]
    means: Floats
    peaks: NDArray[np.int32]


def pool(power: Floats, first_point: int, hop: int, scratch: Floats) -> Pooled:
    """`first_point` is where the first of these spectra starts, counted from the start of the batch's first row.

    It spoils `power`. `scratch` is twice as large.
    """
    spectra, size = power.shape
    rows = (first_point + hop * np.arange(spectra)) // size
    firsts = np.flatnonzero(np.diff(rows, prepend=-1))
    counts, points = np.diff(firsts, append=spectra), len(firsts) * size
    sums = highest = power
    if len(firsts) < spectra:
        sums, highest = (scratch[start : start + points].reshape(-1, size) for start in (0, points))
        for first, stop in pairwise([0, *(np.flatnonzero(np.diff(counts)) + 1).tolist(), len(counts)]):
            alike = power[firsts[first] :][: (stop - first) * counts[first]].reshape(stop - first, -1, size)
            alike.sum(axis=1, out=sums[first:stop])
            alike.max(axis=1, out=highest[first:stop])
    spare = (scratch if sums is power else power.ravel())[:points]
    tiles = _of_fours(np.add, sums.ravel(), spare).reshape(len(firsts), -1)
    tiles *= (1 / (TILE_BINS * counts)).astype(np.float32)[:, np.newaxis]
    np.maximum(tiles, np.float32(FLOOR_POWER), out=tiles)
    keys = highest.view(np.int32)
    keys &= ~3
    keys |= _lanes(size)
    peaks = _of_fours(np.maximum, keys.ravel(), spare.view(np.int32))
    return Pooled(int(rows[0]), counts, tiles, peaks.reshape(len(firsts), -1))


@cache
def _lanes(size: int) -> NDArray[np.int32]:
    return np.arange(size, dtype=np.int32) % TILE_BINS


def _of_fours(join: np.ufunc, values: NDArray[Any], spare: NDArray[Any]) -> NDArray[Any]:
    """Joining every pair of neighbours and keeping some is quicker than working with a stride."""
    join(values[:-1], values[1:], out=spare[:-1])
    return np.asarray(join(spare[::TILE_BINS], spare[2::TILE_BINS]))


def _with_neighbours(values: Floats) -> Floats:
    """Each column plus the one on each side."""
    total, flat = np.empty_like(values), values.ravel()
    np.add(flat[:-2], flat[2:], out=total.ravel()[1:-1])
    total[..., 0], total[..., -1] = values[..., 1], values[..., -2]
    total += values
    return total


def _settle(tiles: Floats, peaks: NDArray[np.int32]) -> Floats:
    """Both are by period, row and column."""
    second = min(1, tiles.shape[1] - 1)
    stop = max(1, tiles.shape[1] // 2) * 2
    pairs = tiles[:, :stop:2] + tiles[:, second:stop:2]
    wide = _with_neighbours(pairs)
    is_near = wide <= np.float32(4.5) * wide.min(axis=1, keepdims=True)
    is_quiet = is_near.astype(np.float32)
    limit = 3 * np.einsum("prc,prc->pc", wide, is_quiet) / is_quiet.sum(axis=1)
    lowest = np.where(is_near, pairs, HUGE).min(axis=1, keepdims=True)
    is_quiet[:] = ((wide <= limit[:, np.newaxis]) & (pairs <= 30 * lowest)) | (pairs == lowest)
    levels = np.empty((len(tiles), 3, tiles.shape[2]), np.float32)
    levels[:, QUIET] = np.einsum("prc,prc->pc", pairs, is_quiet) / (2 * is_quiet.sum(axis=1))
    levels[:, QUIET_PEAK] = (np.maximum(peaks[:, :stop:2], peaks[:, second:stop:2]).view(np.float32) * is_quiet).max(1)
    levels[:, MEAN] = pairs.sum(axis=1) / stop
    return levels


class HostTiles:
    """A `TileStore`."""

    def __init__(self, fft_size: int, ring_rows: int, threads: ThreadGroup) -> None:
        self._threads = threads
        self.ring_rows, self._columns = ring_rows, fft_size // TILE_BINS
        self._tiles = np.zeros((ring_rows, self._columns), np.float32)
        self._peaks = np.zeros((ring_rows, self._columns), np.int32)
        self._piece_rows = max(PERIOD_ROWS, _PIECE_TILES // self._columns)

    def take(self, pooling: Pooling, parts: list[Pooled]) -> None:
        """A batch's parts, in order."""
        open_row, had = 0, pooling.had
        for first_row, counts, means, peaks in parts:
            row = pooling.first_row + first_row
            if first_row == open_row and had:
                counts[0] += had
                means[0] += (self._tiles[row % self.ring_rows] - means[0]) * np.float32(had / counts[0])
                peaks[0] = np.maximum(peaks[0], self._peaks[row % self.ring_rows])
            self.write(row, means, peaks)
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

    def _side_by_side(self, work: Callable[[int, int], T], pieces: list[tuple[int, int]]) -> list[T]:
        """The results for each first row and number of rows."""
        threads = min(self._threads.size, _MOST_THREADS)
        return self._threads.in_turns(lambda turn, number: work(*pieces[number]), len(pieces), threads)

    def _pieces(self, first_row: int, rows: int) -> list[tuple[int, int]]:
        return [(first_row + start, min(self._piece_rows, rows - start)) for start in range(0, rows, self._piece_rows)]

    def levels(self, first_row: int, rows: int) -> Floats:
        def settle(first: int, count: int) -> Floats:
            tiles, peaks = self.read(first, count)
            shape = -1, min(count, PERIOD_ROWS), self._columns
            return _settle(tiles.reshape(shape), peaks.reshape(shape))

        whole = rows - rows % PERIOD_ROWS
        pieces = self._pieces(first_row, whole) + self._pieces(first_row + whole, rows - whole)
        return np.concatenate(self._side_by_side(settle, pieces))

    def loud(self, first_row: int, rows: int, last_row: int, weights: Floats, limits: Floats) -> Loud:
        row_limits = np.repeat(limits, PERIOD_ROWS)[:, np.newaxis]

        def sift(first: int, count: int) -> tuple[NDArray[Any], ...]:
            tiles, peaks = self.read(first - 1, count + 2)
            if first == 0 or first + count > last_row:
                numbers = np.arange(first - 1, first + count + 1)[:, np.newaxis]
                tiles = np.where((numbers >= 0) & (numbers <= last_row), tiles, np.float32(0))
            three = tiles[:-2] + tiles[2:]
            three += tiles[1:-1]
            with np.errstate(over="ignore"):
                three *= weights
                at = np.flatnonzero(_with_neighbours(three) > row_limits[first - first_row :][:count])
            row, column = np.divmod(at, self._columns)
            return row + first, column, *(tiles[down:].take(at) for down in range(3)), peaks[1:].take(at)

        return Loud._make(
            map(np.concatenate, zip(*self._side_by_side(sift, self._pieces(first_row, rows)), strict=True))
        )
