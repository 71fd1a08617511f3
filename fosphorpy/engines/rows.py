"""Which spectra go in which waterfall row. A row holds a power of two of them."""

import numpy as np
from numpy.typing import NDArray

from ..core.frame import Rows
from .backend import Cursor

Spacing = int | NDArray[np.int64]
"""From one spectrum to the next; or for sweeps, from the first to each one and to the end of the last."""


def _row_starts(index: int, count: int, shift: int) -> range:
    """Which of `count` spectra, from number `index` on, open a row."""
    return range(-index % (1 << shift), count, 1 << shift)


def _places(spectra: range, first: int, step: Spacing) -> NDArray[np.int64]:
    if isinstance(step, np.ndarray):
        return first + step[spectra.start : spectra.stop : spectra.step]
    return np.arange(len(spectra), dtype=np.int64) * (spectra.step * step) + (first + spectra.start * step)


class Overview:
    """The whole input in a bounded number of rows, which double in length whenever they run out."""

    def __init__(self, rows: int) -> None:
        self.shift = 0
        self.spectra = 0
        self.weight = 0
        """The sum of all spectra's hops."""
        self._starts = np.zeros((rows, 2), np.int64)
        """Each row's first sample, and the weight before it."""

    @property
    def room(self) -> int:
        return (len(self._starts) << self.shift) - self.spectra

    @property
    def start_sample(self) -> NDArray[np.int64]:
        return self._starts[: -(-self.spectra >> self.shift), 0].copy()

    @property
    def row_spectra(self) -> NDArray[np.int64]:
        return np.diff(np.append(np.arange(0, self.spectra, 1 << self.shift, dtype=np.int64), self.spectra))

    @property
    def row_weights(self) -> NDArray[np.int64]:
        return np.diff(self._starts[: len(self.start_sample), 1], append=self.weight)

    def halve(self) -> None:
        kept = self._starts[::2].copy()
        self._starts[: len(kept)] = kept
        self.shift += 1

    def advance(self, count: int, sample: int, hop: int, spacing: Spacing) -> Cursor:
        row, phase = divmod(self.spectra, 1 << self.shift)
        if opening := _row_starts(self.spectra, count, self.shift):
            first = row + 1 if phase else row
            self._starts[first : first + len(opening), 0] = _places(opening, sample, spacing)
            self._starts[first : first + len(opening), 1] = _places(opening, self.weight, hop)
        self.spectra, self.weight = self.spectra + count, self.weight + count * hop
        return Cursor(len(self._starts), row, self.shift, phase, phase)


class History:
    """The newest rows, in a ring. Their length can change without losing the older ones."""

    def __init__(self, rows: int) -> None:
        self.shift = 0
        self.stop_clock = 0
        self._capacity = rows
        self._opened = 0
        self._filled = 0
        self._starts = np.zeros((2, 2 * rows), np.int64)  # twice over, so that the ring is one slice in any state

    @property
    def used_rows(self) -> int:
        return min(self._opened, self._capacity)

    def set_shift(self, shift: int) -> None:
        if shift != self.shift:
            self.shift, self._filled = shift, 0

    def advance(self, index: int, count: int, clock: int, sample: int, spacing: Spacing) -> Cursor:
        """Takes `count` spectra, no more than fill the ring, from number `index` on."""
        period = 1 << self.shift
        row = (self._opened - 1 if self._filled else self._opened) % self._capacity
        cursor = Cursor(self._capacity, row, self.shift, index % period, self._filled)
        if not self._filled and index % period:
            self._open(range(1), clock, sample, spacing)
        if opening := _row_starts(index, count, self.shift):
            self._open(opening, clock, sample, spacing)
        self._filled = min((index + count) % period, self._filled + count)
        self.stop_clock = clock + (int(spacing[count]) if isinstance(spacing, np.ndarray) else count * spacing)
        return cursor

    def _open(self, spectra: range, clock: int, sample: int, spacing: Spacing) -> None:
        starts, size = self._starts, self._capacity
        first = self._opened % size
        stop, clocks = first + len(spectra), _places(spectra, clock, spacing)
        starts[0, first:stop], starts[1, first:stop] = clocks, clocks + (sample - clock)
        starts[:, first + size : stop + size] = starts[:, first : min(stop, size)]
        if stop > size:
            starts[:, : stop - size] = starts[:, size:stop]
        self._opened += len(spectra)

    def rows(self, hop: int) -> Rows:
        oldest = max(0, self._opened - self._capacity)
        clock, sample = self._starts[:, oldest % self._capacity :][:, : self._opened - oldest].copy()
        return Rows(oldest % self._capacity, clock, sample, self.stop_clock, hop << self.shift)
