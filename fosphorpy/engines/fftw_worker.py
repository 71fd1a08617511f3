"""What one thread of the FFTW backend does to a piece of samples, in as few passes of numpy as will do it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ..core.encoding import Bytes
from ..core.frame import Floats
from ..core.levels import LEVELS, Grid, to_db
from . import host_fft
from .backend import Job

_DROPPED_BITS = 14
"""What is left of a float32 power tells its level to 0.005 dB, so a table can replace the logarithm."""


@lru_cache(maxsize=16)
def _row_table(grid: Grid, scale: int) -> NDArray[np.uint16]:
    """A multiple of the histogram row of every power, by the power's leading bits."""
    bits = np.arange(255 << (23 - _DROPPED_BITS), dtype=np.uint32) << _DROPPED_BITS | 1 << (_DROPPED_BITS - 1)
    rows = (to_db(bits.view(np.float32)) - grid.bottom_db) // grid.step_db
    return (np.clip(rows, 0, LEVELS - 1) * scale).astype(np.uint16)


def rows_of(powers: Floats, grid: Grid) -> NDArray[np.uint16]:
    return _row_table(grid, 1)[powers.view(np.int32) >> _DROPPED_BITS]


@contextmanager
def unbuffered() -> Iterator[None]:
    """numpy would copy rows that are shorter than its buffer together, which costs more than it saves."""
    before = np.setbufsize(1024)
    try:
        yield
    finally:
        np.setbufsize(before)


class Worker:
    """One thread's plan and scratch."""

    def __init__(self, job: Job, points: int, stripe: int) -> None:
        size, self._encoding, self._stripe = job.settings.fft_size, job.encoding, stripe
        self.spectra = max(1, points // size)
        self._transform = host_fft.Transform(self.spectra, size)
        self._power = np.empty((self.spectra, size), np.float32)
        self._rows = np.empty((self.spectra, size), np.uint16)
        self._lanes = (np.arange(size) % stripe).astype(np.uint16)
        self._places = np.empty((points // stripe, stripe), np.intp)
        window = job.window()
        self._window = window if job.encoding.real else np.repeat(window, 2)
        self.bad_samples = 0

    def powers(self, block: Bytes, first: int, hop: int, count: int) -> Floats:
        encoding, size = self._encoding, self._power.shape[1]
        width, components = encoding.sample_bytes, 1 if encoding.real else 2
        raw = block[first * width : (first + (count - 1) * hop + size) * width]
        values = raw.view(encoding.dtype)
        if encoding.dtype.kind != "f":
            values = np.subtract(values, encoding.zero, dtype=np.float32)
        elif (bad := encoding.bad(raw)) is not None:
            self.bad_samples += int(bad[: count * hop].sum())
            values = np.where(np.repeat(bad, components), np.float32(0), values)
        if encoding.swap_iq:
            values = values.reshape(-1, 2)[:, ::-1].ravel()
        frames = np.ndarray((count, size * components), np.float32, values, strides=(4 * hop * components, 4))
        points = self._transform.points[:count]
        np.multiply(frames, self._window, out=points if encoding.real else points.view(np.float32))
        parts, power = self._transform.bins(count).view(np.float32).ravel(), self._power[:count]
        np.square(parts, out=parts)
        # Adding every pair of neighbours and keeping half is quicker than adding with a stride.
        np.add(parts[:-1], parts[1:], out=(sums := points.view(np.float32).ravel())[:-1])
        np.copyto(power.view(np.uint32).ravel(), sums.view("<u8"), casting="unsafe")
        if encoding.real:
            power[:, :: size // 2] *= 0.25
        return power

    def find_cells(self, grid: Grid, cells: NDArray[np.uint16]) -> None:
        """Numbers the cell that each of the last powers hits, row by row within its stripe."""
        stripes, count, stripe = cells.shape
        keys, rows = self._places.reshape(-1, stripes * stripe)[:count], self._rows[:count]
        np.right_shift(self._power[:count].view(np.int32), _DROPPED_BITS, out=keys)
        _row_table(grid, stripe).take(keys, out=rows, mode="clip")
        rows += self._lanes
        cells[:] = rows.reshape(count, stripes, stripe).swapaxes(0, 1)

    def count(self, cells: NDArray[np.uint16], low: int, high: int) -> NDArray[np.uint32]:
        """The hits of one stripe, all of which lie in these rows."""
        stripe, step = self._stripe, len(self._places)
        total = np.zeros((high - low) * stripe, np.intp)
        for start in range(0, len(cells), step):
            places = self._places[: len(cells) - start]
            places[:] = cells[start : start + step]
            total += np.bincount(places.ravel(), minlength=high * stripe)[low * stripe :]
        return total.reshape(-1, stripe).astype(np.uint32)
