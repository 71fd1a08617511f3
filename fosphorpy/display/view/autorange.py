"""Choosing the level range from the signal."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.levels import FLOOR_DB
from ...core.options import View
from .layout import Levels

_ABOVE_PEAK_DB, _BELOW_NOISE_DB = 4, 18
_DEEPEST_DB = 125
"""Noise further than this below the peak is arithmetic's, not the signal's: digital silence, or a pure tone."""


class AutoRange:
    """Follows the noise floor and the max hold in dBFS, and only ever widens."""

    def __init__(self) -> None:
        self._peak, self._noise = -math.inf, math.inf

    def follow(self, live_db: NDArray[Any], max_db: NDArray[Any], has_holes: bool = False) -> None:
        live_db = live_db[live_db > FLOOR_DB] if has_holes and live_db.max() > FLOOR_DB else live_db
        quarter = len(live_db) // 4
        self.include(float(max_db.max()), float(np.partition(live_db, quarter)[quarter]))

    def include(self, peak_db: float, noise_db: float) -> None:
        if peak_db > FLOOR_DB + 1:
            self._peak = max(self._peak, peak_db)
            if noise_db > max(peak_db - _DEEPEST_DB, FLOOR_DB + 1):
                self._noise = min(self._noise, noise_db)

    def levels(self, view: View, shift_db: float) -> Levels:
        """In the units shown. What the user has set stands."""
        peak = (self._peak if self._peak > -math.inf else -_ABOVE_PEAK_DB) + shift_db
        noise = self._noise + shift_db if self._noise < math.inf else peak - 80
        top = 5.0 * math.ceil((peak + _ABOVE_PEAK_DB) / 5) if view.ref_level_db is None else view.ref_level_db
        division = view.db_per_div or min(max(4, math.ceil((top - noise + _BELOW_NOISE_DB) / 10)), 30)
        return Levels(top, division, min(max(round(noise) - 3, top - 10 * division), top - 4 * division))
