"""Levels in dB, and the histogram's grid of them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

FLOOR_DB = -200.0
FLOOR_POWER = 1e-20
CODES_PER_DB = 128
LEVELS = 512


@dataclass(frozen=True)
class Grid:
    """The histogram's rows. `step_db` is a power of two, so that a level code shifts into its row."""

    bottom_db: float = -160.0
    step_db: float = 0.5

    @property
    def edges_db(self) -> NDArray[np.float64]:
        return self.bottom_db + self.step_db * np.arange(LEVELS + 1.0)

    @property
    def top_db(self) -> float:
        return self.bottom_db + self.step_db * LEVELS


def nearest_code(level_db: float) -> int:
    """As the kernels code a level."""
    return round((level_db - FLOOR_DB) * CODES_PER_DB)


def to_db(power: NDArray[np.floating]) -> NDArray[np.floating]:
    return np.maximum(10 * np.log10(np.maximum(power, FLOOR_POWER)), FLOOR_DB)


def to_power(level_db: NDArray[np.floating]) -> NDArray[np.float64]:
    return np.power(10.0, level_db.astype(np.float64) / 10)
