"""A sweep's ready-made levels in numpy, as kernels/levels.cl takes them."""

import math

import numpy as np
from numpy.typing import NDArray

from ...core.frame import Floats
from ...core.levels import CODES_PER_DB, FLOOR_DB, LEVELS, Grid
from ..backend import HUGE, LEAST, PEAK, SUM, Matches, Zone
from .worker import scan

_LOWEST_DB, _HIGHEST_DB = -199.99, 300.0
_FEW_SWEEPS = 32


class Levels:
    """One batch, by sweep and bin."""

    def __init__(self, given_db: Floats) -> None:
        self._is_hole = np.isnan(given_db)
        self._levels_db = np.fmin(np.fmax(given_db, np.float32(_LOWEST_DB)), np.float32(_HIGHEST_DB))
        self._powers = np.exp2(self._levels_db * np.float32(math.log2(10) / 10))
        self._powers *= ~self._is_hole

    def slices(self, edges: list[int]) -> Floats:
        """The rows PEAK, LEAST and SUM of each."""
        slices = np.empty((len(edges) - 1, 3, self._powers.shape[1]), np.float32)
        without_holes = self._powers + self._is_hole * HUGE
        for kept, start, stop in zip(slices, edges, edges[1:], strict=False):
            self._powers[start:stop].max(axis=0, out=kept[PEAK])
            without_holes[start:stop].min(axis=0, out=kept[LEAST])
            self._powers[start:stop].sum(axis=0, out=kept[SUM])
        return slices

    def tally(self, hits: NDArray[np.uint32], grid: Grid) -> tuple[int, int]:
        """Returns the first row that may have been hit, and the one after the last."""
        rows = (self._levels_db + np.float32(0.5 / CODES_PER_DB - grid.bottom_db)) * np.float32(1 / grid.step_db)
        size, is_level = hits.shape[1], ~self._is_hole
        cells = np.clip(rows, 0, LEVELS - 1).astype(np.int32) * size + np.arange(size, dtype=np.int32)
        if not len(found := cells[is_level]):
            return LEVELS, 0
        low, high = int(found.min()) // size, int(found.max()) // size + 1
        if len(cells) < _FEW_SWEEPS:
            for own, has_level in zip(cells, is_level, strict=True):
                hits.ravel()[own] += has_level
        else:
            counts = np.bincount(found - low * size, minlength=(high - low) * size)
            hits[low:high] += counts.reshape(-1, size).astype(np.uint32)
        return low, high

    def matches(self, zone: Zone) -> Matches:
        highest_codes = (self._levels_db.max(axis=0) - FLOOR_DB) * CODES_PER_DB
        near = np.flatnonzero(highest_codes + 1 >= zone.lower)
        return scan(self._powers, near, zone, 0) if len(near) else np.empty((0, 4), np.uint32)
