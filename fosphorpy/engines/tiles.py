"""Tiles, the detector's view of the spectra. They stay on the device; kernels/tiles.cl defines them."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ..core.frame import Floats

TILE_BINS = 4
PERIOD_ROWS = 32
HELD_ROWS = 20 * PERIOD_ROWS
"""The most rows that the detector leaves unexamined while it waits to see what follows them."""
MARGIN = 8
_GATHERED_POINTS = 1 << 23
QUIET, QUIET_PEAK, MEAN = range(3)
"""The rows of a period's levels."""


class Pooling(NamedTuple):
    """Where a batch goes: `offset` points into row `first_row`, which `had` some spectra before."""

    first_row: int
    offset: int
    had: int

    def rows(self, spectra: int, hop: int, fft_size: int) -> int:
        return (self.offset + (spectra - 1) * hop) // fft_size + 1


class Loud(NamedTuple):
    """Tiles that stand out, in order of row and column."""

    row: NDArray[np.intp]
    column: NDArray[np.intp]
    before: Floats
    power: Floats
    after: Floats
    """With the powers of the same column in the rows next to it."""
    peak: NDArray[np.int32]

    def taken(self, which: slice | NDArray[np.bool_] | NDArray[np.intp]) -> "Loud":
        return Loud._make(values[which] for values in self)


class TileStore(Protocol):
    """The latest rows. One thread may read earlier ones while another pools.

    Whoever reads starts at a period's first row, and waits for the batches that the rows need.
    """

    ring_rows: int

    def levels(self, first_row: int, rows: int) -> Floats:
        """By period, QUIET to MEAN, and column."""

    def loud(self, first_row: int, rows: int, last_row: int, weights: Floats, limits: Floats) -> Loud:
        """Where nine tiles times their columns' weights exceed their period's limit. No row after `last_row` exists."""

    def read(self, first_row: int, rows: int) -> tuple[Floats, NDArray[np.int32]]:
        """The tiles and their peaks."""

    def write(self, first_row: int, tiles: Floats, peaks: NDArray[np.int32]) -> None: ...


def gathered_rows(fft_size: int, batch_spectra: int) -> int:
    """So many are worth the detector's while."""
    return max(_GATHERED_POINTS // fft_size, batch_spectra)


def ring_rows(fft_size: int, batch_spectra: int) -> int:
    """Room for the rows that are being searched, for those that gather meanwhile, and for the latest batch."""
    rows = HELD_ROWS + 2 * gathered_rows(fft_size, batch_spectra) + 3 * (batch_spectra + 1)
    return (rows // PERIOD_ROWS + 1) * PERIOD_ROWS


def ring_parts(first_row: int, rows: int, ring: int) -> list[slice]:
    """The one or two stretches of a ring that hold these rows."""
    start = first_row % ring
    return [slice(start, start + rows)] if start + rows <= ring else [slice(start, ring), slice(0, start + rows - ring)]
