"""Measurements on a trace. The window's markers and `Summary` share them."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .axis import Axis
from .errors import InputError
from .levels import FLOOR_DB, FLOOR_POWER, to_power
from .units import checked, checked_range
from .windows import NO_WINDOW, window_values

_NOISE_QUANTILE, _MEAN_OVER_QUANTILE_DB = 0.15, 7.9
"""Noise power is exponentially distributed, which puts its mean this far above that quantile."""


def _db(power: float) -> float:
    return 10 * math.log10(max(power, FLOOR_POWER))


@dataclass(frozen=True)
class Band:
    """The bins of a mean trace between two frequencies. A bin cut by an edge counts in proportion."""

    axis: Axis
    mean_db: NDArray[Any]
    rbw_bins: float
    share: NDArray[np.float64]

    @classmethod
    def between(cls, axis: Axis, mean_db: NDArray[Any], rbw_bins: float, low_hz: float, high_hz: float) -> "Band":
        low_hz, high_hz = checked_range("the band", (low_hz, high_hz), math.inf)
        centers = np.arange(axis.bins)
        share = np.minimum(centers + 0.5, axis.bin(high_hz)) - np.maximum(centers - 0.5, axis.bin(low_hz))
        if share.max() <= 0:
            raise InputError(f"the band {low_hz:.12g} to {high_hz:.12g} lies outside {axis.extent}")
        if axis.tuning.is_swept and (share := share * (mean_db > FLOOR_DB + 0.01)).max() <= 0:
            raise InputError(f"every sweep has a hole from {low_hz:.12g} to {high_hz:.12g} Hz")
        return cls(axis, mean_db, rbw_bins, np.maximum(share, 0))

    def _powers(self) -> NDArray[np.float64]:
        powers = to_power(self.mean_db) * self.share / self.rbw_bins
        if self.axis.real and not self.axis.span and not self.axis.baseline:
            powers[[0, -1]] *= 2  # these two read as amplitudes, which are worth twice the power of a sine's
        return powers

    def power_db(self) -> float:
        """With a baseline, it is relative to that one's power in the same band."""
        if self.axis.baseline_db is None:
            return _db(self._powers().sum())
        weights = to_power(self.axis.baseline_db) * self.share
        return _db((to_power(self.mean_db) * weights).sum() / weights.sum())

    def density_db(self) -> float:
        return self.power_db() - (0 if self.axis.baseline else _db(self.share.sum() * self.axis.step_hz))

    def occupied_hz(self, share: float) -> float:
        tail = (1 - checked("the occupied share", share, 0.01, 0.9999)) / 2
        running = np.concatenate(([0], np.cumsum(self._powers())))
        low, high = np.interp((tail, 1 - tail), running / running[-1], np.arange(len(running)))
        return min(float(high - low), float(self.share.sum())) * self.axis.step_hz

    def snr_db(self) -> float:
        """The power above the noise, over the noise. The noise is the median bin outside the band."""
        outside = _swept(self.mean_db[self.share == 0], self.axis)
        if not len(outside):
            return math.nan
        noise = 10 ** (float(np.median(outside)) / 10) * self.share.sum() / self.rbw_bins
        return _db(self._powers().sum() / noise - 1)

    def strongest(self, trace_db: NDArray[Any]) -> int:
        return int(np.where(self.share > 0, trace_db, -np.inf).argmax())


class Traces(NamedTuple):
    """What measurements are made from, be it a summary or a running picture."""

    axis: Axis
    mean_db: NDArray[Any]
    max_db: NDArray[Any]
    window: str
    rbw_bins: float
    independent_spectra: float
    """How many they are made of, had those not overlapped."""

    def band(self, low_hz: float, high_hz: float) -> Band:
        return Band.between(self.axis, self.mean_db, self.rbw_bins, low_hz, high_hz)

    def peak_in(self, band: Band, trace_db: NDArray[Any] | None = None) -> tuple[float, float]:
        """The frequency and level of the highest point of a trace, or else of the max hold."""
        trace_db = self.max_db if trace_db is None else trace_db
        place, level_db = refine_peak(trace_db, band.strongest(trace_db), self.window)
        return self.axis.hz(place), level_db


def _swept(levels_db: NDArray[Any], axis: Axis) -> NDArray[Any]:
    """Without the bins that every sweep has left out."""
    return levels_db[levels_db > FLOOR_DB] if axis.tuning.is_swept else levels_db


def duty_cycle(hits: NDArray[Any], edges_db: NDArray[Any], level_db: float) -> float:
    """The share of one bin's hits above a level; the row that holds the level counts in proportion."""
    below = np.concatenate(([0], np.cumsum(hits, dtype=np.float64)))
    return float(1 - np.interp(level_db, edges_db, below) / below[-1]) if below[-1] else math.nan


def noise_db(hits: NDArray[Any], edges_db: NDArray[Any], axis: Axis) -> float:
    """From all hits: a mean would follow the bursts, and digital silence falls in the end row."""
    below = np.cumsum(hits[1:].sum(axis=1))
    low_db, middle_db = edges_db[1 + np.searchsorted(below, np.array([_NOISE_QUANTILE, 0.5]) * below[-1])].tolist()
    # A sweeping tool may have averaged its noise, which then scatters far less.
    return min(low_db + _MEAN_OVER_QUANTILE_DB, middle_db if axis.tuning.is_swept else math.inf)


def refine_peak(trace_db: NDArray[Any], index: int, window: str) -> tuple[float, float]:
    """The fractional bin and the level of a peak, from a parabola through its three bins in dB."""
    if window == NO_WINDOW or not 0 < index < len(trace_db) - 1:
        return index, float(trace_db[index])
    left, top, right = (float(level) for level in trace_db[index - 1 : index + 2])
    if top < max(left, right) or top == min(left, right) or min(left, right) <= FLOOR_DB:
        return index, top
    offset = 0.5 * (right - left) / (2 * top - left - right)
    # The parabola overshoots a flat top, so the gain is held to what the window really loses there.
    return index + offset, top + min(0.25 * (right - left) * offset, _scallop_db(window) * 4 * offset**2)


@lru_cache(maxsize=32)
def _scallop_db(window: str) -> float:
    if window == "custom":
        return 4.0  # a little more than a rectangle loses, which is the most that a useful window does
    values = window_values(window, 256)
    return max(0.0, -20 * math.log10(abs(values @ np.exp(1j * np.pi * np.arange(256) / 256)) / values.sum()))


def halfway_db(mean_db: NDArray[Any], max_db: NDArray[Any], index: int) -> float:
    """A level for the duty cycle when none is given: between the noise floor and a bin's max hold."""
    return (float(np.median(mean_db)) + float(max_db[index])) / 2
