"""The noise in sweeps, which a tool may have averaged, and the floor that it lies on."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from .sweeps import Bins

NEPERS_PER_DB = math.log(10) / 10
LEAST_SCATTER_DB = 0.5
"""However long a tool averages, a real floor wanders by this much."""
HUMP_DB, _SKIRT_DB = 5.0, 2.5
"""A hump this high is a signal, and not the passband. Its sides belong to it down to the second level."""
_WINDOW_SHARE, _WINDOW_HZ, _WINDOW_BINS = 1 / 3, 40e6, 16
_QUIET_SHARE = 0.2
_WINDOW_STEPS = 16
_SMOOTHED_VALUES, _MOST_SMOOTHED_BINS = 200, 21
_USUAL_ERROR_DB = 0.6


class SweepNoise(NamedTuple):
    """Noise whose power, raised to `exponent`, is normally distributed. A score counts deviations from its median."""

    scatter_db: float
    """One deviation, near the median."""
    exponent: float
    """About 0.27 for a raw FFT or a mean of a few. Near 0, the noise is normal in dB."""

    def score(self, over_db: Any) -> Any:
        bend = self.exponent * NEPERS_PER_DB
        return np.expm1(bend * over_db) / (bend * self.scatter_db)

    def over_db(self, score: Any) -> Any:
        bend = self.exponent * NEPERS_PER_DB
        return np.log(np.maximum(1 + bend * self.scatter_db * score, 0.1)) / bend

    def share_under(self, over_db: NDArray[Any]) -> NDArray[np.float64]:
        return np.array([math.erfc(-score / math.sqrt(2)) / 2 for score in self.score(over_db)])

    @property
    def mean_db(self) -> float:
        """Of its power, over the median."""
        return (1 - self.exponent) * NEPERS_PER_DB * self.scatter_db**2 / 2 / (1 + self.exponent)


RAW_NOISE = SweepNoise(4.9, 0.27)
"""Exponentially distributed."""
NO_EXPONENT = 0.001


def score_at(share: Any) -> Any:
    """What a normal variable stays under for that share of the time, by Tukey's approximation."""
    return 4.91 * (share**0.14 - (1 - share) ** 0.14)


def share_at_rank(rank: Any, count: Any) -> Any:
    """The share of a distribution that usually lies under the value of that rank, from 0, among so many."""
    return (rank + 0.7) / (count + 0.4)


def floor_under(
    level_db: NDArray[Any], bins: Bins, noise: SweepNoise, sweeps: int, hump_db: float = HUMP_DB
) -> NDArray[np.float32]:
    """The floor, from each bin's quiet level in so many sweeps: smoothed, and without steady signals. NaN stays NaN."""
    floor = np.full(len(bins), np.nan, np.float32)
    for each in bins.ranges:
        known = each.start + np.flatnonzero(np.isfinite(level_db[each]))
        if len(known):
            reach, doubt_db = smoothing_of(len(known), noise, sweeps)
            # Medians keep a step sharp.
            medians = np.sort(sliding_window_view(level_db[known], 2 * reach + 1), axis=1)[:, reach]
            floor[known] = _without_humps(np.pad(medians, reach, "edge"), bins.step_hz, hump_db + 2 * doubt_db)
    return floor


def smoothing_of(bins: int, noise: SweepNoise, sweeps: int) -> tuple[int, float]:
    """How many bins on each side a range's floor draws on, and how much more it may err for want of values."""
    wanted = _SMOOTHED_VALUES / sweeps * min(noise.scatter_db / 1.5, 1) ** 2
    reach = int(min(wanted, _MOST_SMOOTHED_BINS, bins / 2)) // 2
    error_db = 1.3 * noise.scatter_db / math.sqrt(sweeps * (1 + reach))
    return reach, 2 * max(error_db - _USUAL_ERROR_DB, 0)


def _without_humps(level_db: NDArray[Any], step_hz: float, least_db: float) -> NDArray[Any]:
    """Slopes, steps, ripple and dips stay as they are."""
    count = len(level_db)
    width = min(count, max(_WINDOW_BINS, round(min(_WINDOW_SHARE * count, _WINDOW_HZ / step_hz))))
    step = max(1, width // _WINDOW_STEPS)

    def lows_of(values: NDArray[Any]) -> NDArray[Any]:
        return np.sort(sliding_window_view(values, width)[::step], axis=1)[:, int(_QUIET_SHARE * width)]

    base = np.zeros(count)
    if count >= 2 * width:
        lows = lows_of(level_db)
        half = len(lows) // 2
        base += np.arange(count) * np.median(lows[half : 2 * half] - lows[:half]) / (half * step)
    # Each bin takes the highest of the windows that hold it, or the top of a step would be a hump.
    windows = width // step
    highest = sliding_window_view(np.pad(lows_of(level_db - base), windows - 1, "edge"), windows).max(axis=1)
    base += np.interp(np.arange(count), step * np.arange(len(highest)) + (step - 1) / 2, highest)
    rise = level_db - base
    base += np.median(rise[rise <= max(HUMP_DB, rise.min())])
    is_raised = level_db > base + _SKIRT_DB
    humps = np.cumsum(~is_raised)
    is_steady = np.bincount(humps, level_db > base + least_db)[humps] > 0
    return np.where(is_raised & is_steady, base, level_db)
