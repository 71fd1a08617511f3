"""How much noise varies over some tiles, which depends on the window and the overlap."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...core.windows import Window, window_values
from ...engines.tiles import PERIOD_ROWS, TILE_BINS

_MOST_POINTS = 1024
_GATE_DEVIATIONS = 4.3
"""Noise passes the gate in about one tile of 100,000."""
_LEAST_GATE = 2.1


class Noise(NamedTuple):
    tile_count: float
    """The independent powers that a tile adds to a large mean."""
    row_count: float
    """And those that it adds to a mean down one column."""
    gate: float
    """What the mean of nine tiles must exceed to be looked at, as a multiple of the noise."""

    @property
    def period_spread(self) -> float:
        """The standard deviation of one column's level in one period, as a share of it."""
        return 1 / math.sqrt(self.row_count * PERIOD_ROWS)


def level_reached(count: float, deviations: float) -> float:
    """What a mean of `count` independent powers reaches as seldom as a normal variable does so many `deviations`.

    It is a multiple of their expectation, by Wilson and Hilferty's approximation of the gamma distribution.
    """
    return (1 - 1 / (9 * count) + deviations / (3 * math.sqrt(count))) ** 3


@lru_cache(maxsize=32)
def noise_of(window: Window, fft_size: int, hop: int) -> Noise:
    values = window_values(window, fft_size)[:: max(1, fft_size // _MOST_POINTS)]
    size = len(values)
    step = max(size // 8, round(hop * size / fft_size))  # closer spectra add nothing
    lags = np.arange(0, size, step)
    products = [values[lag:] * values[: size - lag] for lag in lags]
    # The correlation of two powers, by how many spectra and bins lie between them.
    alike = np.abs([np.fft.fft(product, size)[: size // 2] for product in products]) ** 2 / (values**2).sum() ** 2

    def count(rows: int, columns: int) -> float:
        spectra, bins = rows * size / step, columns * TILE_BINS
        return float(spectra * bins / (_pairs(spectra, len(lags)) @ alike @ _pairs(bins, size // 2)))

    many = 1000
    gate = max(_LEAST_GATE, level_reached(count(3, 3), _GATE_DEVIATIONS))
    return Noise(count(many, many) / many**2, count(many, 1) / many, gate)


def _pairs(length: float, distances: int) -> np.ndarray:
    """How many neighbours at each distance an average member of a run of this length has, itself included."""
    neighbours = 2 * np.maximum(0, 1 - np.arange(distances) / length)
    neighbours[0] = 1
    return neighbours
