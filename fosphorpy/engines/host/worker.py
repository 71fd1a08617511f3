"""What one core does to its share of a batch, in as few passes of numpy as will do it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.encoding import Bytes
from ...core.frame import Floats
from ...core.levels import CODES_PER_DB, FLOOR_DB, LEVELS, Grid, to_db
from ..backend import HUGE, LEAST, MOST_POWER, PEAK, SUM, Job, Matches, Zone
from . import fft
from .tiles import Pooled, pool

_PIECE_POINTS = 1 << 17
"""They fit a core's cache."""
_DROPPED_BITS = 14
"""What is left of a float32 power tells its level to 0.005 dB, so a table can replace the logarithm."""


Cells = NDArray[np.uint16]
"""By stripe of neighbouring bins, spectrum and bin: the cell of the stripe that is hit, numbered row by row."""


class Outcome(NamedTuple):
    slices: Floats
    """The rows PEAK, LEAST and SUM of each."""
    matches: Matches
    bad_samples: int
    pooled: list[Pooled]


@lru_cache(maxsize=16)
def _row_table(grid: Grid, scale: int) -> NDArray[np.uint16]:
    """A multiple of the histogram row of every power, by the power's leading bits."""
    bits = np.arange(255 << (23 - _DROPPED_BITS), dtype=np.uint32) << _DROPPED_BITS | 1 << (_DROPPED_BITS - 1)
    rows = (to_db(bits.view(np.float32)) - grid.bottom_db) // grid.step_db
    return (np.clip(rows, 0, LEVELS - 1) * scale).astype(np.uint16)


def rows_of(powers: Floats, grid: Grid) -> NDArray[np.uint16]:
    return _row_table(grid, 1)[powers.view(np.int32) >> _DROPPED_BITS]


@contextmanager
def _unbuffered() -> Iterator[None]:
    """numpy would copy rows that are shorter than its buffer together, which costs more than it saves."""
    before = np.setbufsize(1024)
    try:
        yield
    finally:
        np.setbufsize(before)


class Worker:
    """One core's plan and scratch."""

    def __init__(self, job: Job, stripe: int, with_fftw: bool) -> None:
        size, self._encoding, self._stripe = job.settings.fft_size, job.encoding, stripe
        self.spectra = _PIECE_POINTS // size
        self._transform = fft.Transform(self.spectra, size, with_fftw)
        self._power = np.empty((self.spectra, size), np.float32)
        self._rows = np.empty((self.spectra, size), np.uint16)
        self._lanes = (np.arange(size) % stripe).astype(np.uint16)
        self._places = np.empty((_PIECE_POINTS // stripe, stripe), np.intp)
        window = job.window()
        self._window = window if job.encoding.real else np.repeat(window, 2)
        self._bad_samples = 0

    @_unbuffered()
    def transform(
        self,
        samples: Bytes,
        hop: int,
        edges: list[int],
        all_cells: list[tuple[Grid, Cells]],
        zone: Zone | None,
        pool_offset: int | None,
        gains: Floats | None,
    ) -> Outcome:
        """Some slices of a batch, by the spectra that they start and end at. It fills in their part of the cells."""
        pooled = []
        current = self._bad_samples = 0
        slices = np.zeros((len(edges) - 1, 3, self._power.shape[1]), np.float32)
        slices[:, LEAST] = HUGE
        found: list[Matches] = [np.empty((0, 4), np.uint32)]
        lowest = None if zone is None else _code_power(zone.lower - 1)
        for start in range(edges[0], edges[-1], self.spectra):
            stop = min(start + self.spectra, edges[-1])
            power = self._powers(samples, start * hop, hop, stop - start)
            if gains is not None:
                np.minimum(power, np.float32(MOST_POWER) / np.maximum(gains, 1), out=power)
                power *= gains
            for grid, cells in all_cells:
                self._find_cells(grid, cells[:, start:stop])
            at = start
            while at < stop:
                until = min(stop, edges[current + 1])
                part, kept = power[at - start : until - start], slices[current]
                peak = part.max(axis=0)
                np.maximum(kept[PEAK], peak, out=kept[PEAK])
                np.minimum(kept[LEAST], part.min(axis=0), out=kept[LEAST])
                kept[SUM] += part.sum(axis=0)
                if zone is not None and (near := peak >= lowest).any():
                    found.append(scan(part, np.flatnonzero(near), zone, at))
                at = until
                if until == edges[current + 1]:
                    current += 1
            if pool_offset is not None:
                scratch = self._places.view(np.float32).ravel()
                pooled.append(pool(power, pool_offset + start * hop, hop, scratch))
        return Outcome(slices, np.concatenate(found), self._bad_samples, pooled)

    def _powers(self, block: Bytes, first: int, hop: int, count: int) -> Floats:
        encoding, size = self._encoding, self._power.shape[1]
        width, components = encoding.sample_bytes, 1 if encoding.real else 2
        raw = block[first * width : (first + (count - 1) * hop + size) * width]
        values = raw.view(encoding.dtype)
        if encoding.dtype.kind != "f":
            values = np.subtract(values, encoding.zero, dtype=np.float32)
        elif (bad := encoding.bad(raw)) is not None:
            self._bad_samples += int(bad[: count * hop].sum())
            values = np.where(np.repeat(bad, components), np.float32(0), values)
        if encoding.swap_iq:
            values = values.reshape(-1, 2)[:, ::-1].ravel()
        frames = np.ndarray((count, size * components), np.float32, values, strides=(4 * hop * components, 4))
        points = self._transform.points[:count]
        np.multiply(frames, self._window, out=points if encoding.real else points.view(np.float32))
        parts, power = self._transform.bins(count).view(np.float32).ravel(), self._power[:count]
        np.square(parts, out=parts)
        # Adding every pair of neighbours and keeping half is quicker than adding with a stride.
        sums = points.view(np.float32).ravel()
        np.add(parts[:-1], parts[1:], out=sums[:-1])
        np.copyto(power.view(np.uint32).ravel(), sums.view("<u8"), casting="unsafe")
        if encoding.real:
            power[:, :: size // 2] *= 0.25
        return power

    def _find_cells(self, grid: Grid, cells: Cells) -> None:
        """Those that the last powers hit."""
        stripes, count, stripe = cells.shape
        keys, rows = self._places.reshape(-1, stripes * stripe)[:count], self._rows[:count]
        np.right_shift(self._power[:count].view(np.int32), _DROPPED_BITS, out=keys)
        _row_table(grid, stripe).take(keys, out=rows, mode="clip")
        rows += self._lanes
        cells[:] = rows.reshape(count, stripes, stripe).swapaxes(0, 1)

    def count(self, cells: Cells, low: int, high: int) -> NDArray[np.uint32]:
        """The hits of some stripes, all of which lie in these rows."""
        stripe, step = self._stripe, len(self._places)
        hits = np.empty((high - low, len(cells), stripe), np.uint32)
        for number, of_stripe in enumerate(cells):
            total = np.zeros((high - low) * stripe, np.intp)
            for start in range(0, len(of_stripe), step):
                places = self._places[: len(of_stripe) - start]
                places[:] = of_stripe[start : start + step]
                total += np.bincount(places.ravel(), minlength=high * stripe)[low * stripe :]
            hits[:, number] = total.reshape(-1, stripe)
        return hits.reshape(high - low, -1)


def _code_power(codes: NDArray[np.int32]) -> Floats:
    levels_db = np.minimum(codes / CODES_PER_DB + FLOOR_DB, 380)
    return np.where(codes > 0, 10 ** (levels_db / 10), 0).astype(np.float32)


def scan(power: Floats, bins: NDArray[np.intp], zone: Zone, first_spectrum: int) -> Matches:
    codes = np.rint((to_db(power[:, bins]) - FLOOR_DB) * CODES_PER_DB).astype(np.int64)
    inside = (codes >= zone.lower[bins]) & (codes < zone.upper)
    spectra = np.flatnonzero(inside.any(axis=1))
    codes, inside = codes[spectra], inside[spectra]
    peaks = np.where(inside, codes << 16 | bins, 0).max(axis=1)
    spans = bins[inside.argmax(axis=1)] << 16 | bins[::-1][inside[:, ::-1].argmax(axis=1)]
    return np.stack((spectra + first_spectrum, inside.sum(axis=1), peaks, spans), axis=1).astype(np.uint32)
