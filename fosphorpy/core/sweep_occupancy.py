"""The share of sweeps in which each bin holds a signal, and the noise and floor that the detector uses too."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from .levels import Grid
from .sweeps import Bins, SweepAxis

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

_QUANTILE = 0.2
_CELL_EDGES_DB = np.array([-6, -3, 0, 2, 3.5, 5, 6.5, 8, 10, 12, 14, 17, 20])
"""Over the floor. A bin's hits are gathered into the cells between these, and one beyond each end."""
_NOISE_DB = (-3, -1, 0, 1)
"""The floor is not known exactly, so noise may lie this far from it."""
_SIGNAL_DB = (7, 10, 13, 16, 19, 25)
_USUAL_SIGNAL_DB = 10.4
_SURPRISE = 8.0
"""A log-likelihood ratio against noise, by the Poisson distribution."""
_FLOOR_PASSES, _FIT_STEPS = 3, 150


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


def sweep_occupancy(weights: NDArray[Any], spectra: int, grid: Grid, axis: SweepAxis) -> NDArray[np.float32]:
    """From 0 to 1 for each bin, of the sweeps that have no hole there. `weights` is the hits, levels by bins."""
    shares = np.zeros(weights.shape[1], np.float32)
    lit = np.flatnonzero(weights.any(axis=1))
    if not len(lit):
        return shares
    bins = axis.tuning.bins
    hits = _Hits(weights[lit[0] : lit[-1] + 1, : len(bins)], grid.step_db)
    noise = _noise_of(hits, bins, spectra)
    patterns, share = _patterns(noise), shares[: len(bins)]
    quantile_db = noise.over_db(score_at(_QUANTILE))
    faded = max(noise.share_under(np.array([quantile_db - _USUAL_SIGNAL_DB]))[0], _QUANTILE / 20)
    # So low a quantile is only as sure as the median of fewer sweeps.
    sweeps = max(1, min(spectra // 3, 16), spectra // 16)
    floor_db = np.full(len(bins), np.inf)
    for _ in range(_FLOOR_PASSES):
        # Signals leave less of the time to the noise, so each pass looks for it among fewer of the lowest hits.
        level_db = hits.level_at(_QUANTILE * (1 - share) + faded * share) - quantile_db
        floor_db = np.minimum(floor_db, np.nan_to_num(floor_under(level_db, bins, noise, sweeps)))
        busy = _exceeds_noise(hits, floor_db, noise)
        cells = np.diff(hits.share_under(floor_db + _CELL_EDGES_DB[:, None])[:, busy], axis=0, prepend=0, append=1)
        mixture = np.ones((patterns.shape[1], cells.shape[1]))
        for _ in range(_FIT_STEPS):  # expectation-maximisation
            mixture *= patterns.T @ (cells / (patterns @ mixture + 1e-30))
        share[:] = 0
        share[busy] = np.minimum(mixture[len(_NOISE_DB) :].sum(axis=0), 1)
    return shares


class _Hits:
    """Levels count from the foot of the first row. The hits of a row are taken as spread evenly over it."""

    def __init__(self, weights: NDArray[Any], step_db: float) -> None:
        self._step_db = step_db
        self._below = np.zeros((len(weights) + 1, weights.shape[1]), np.float32)
        np.cumsum(weights, axis=0, dtype=np.float32, out=self._below[1:])
        self.count = self._below[-1].astype(np.float64)
        self._below /= np.maximum(self._below[-1], 1e-30)

    def level_at(self, share: Any) -> NDArray[np.float64]:
        """NaN for a bin with no hits."""
        share = np.asarray(share, np.float32)
        row = np.minimum((self._below < share).sum(axis=0), len(self._below) - 1)
        low, high = np.take_along_axis(self._below, np.stack((row - 1, row)), axis=0)
        return np.where(self.count > 0, row - (high - share) / np.maximum(high - low, 1e-9), np.nan) * self._step_db

    def share_under(self, level_db: NDArray[Any]) -> NDArray[np.float64]:
        rows = np.clip(np.rint(level_db / self._step_db), 0, len(self._below) - 1).astype(int)
        return np.take_along_axis(self._below, np.atleast_2d(rows), axis=0).astype(np.float64)


def _noise_of(hits: _Hits, bins: Bins, spectra: int) -> SweepNoise:
    """From the lowest hits of the bins with no steady signal, since other signals only add high ones."""
    median = hits.level_at(0.5)
    if spectra < 5:
        steps = np.abs(median[2:] - median[:-2])
        steps = steps[np.isfinite(steps)]
        scatter_db = float(np.median(steps)) * math.sqrt(spectra) if len(steps) else math.inf
        return RAW_NOISE if scatter_db > 4 else SweepNoise(max(scatter_db, LEAST_SCATTER_DB), NO_EXPONENT)
    ranks = spectra // 25, max(2, spectra // 5)
    low, high = (hits.level_at((rank + 0.5) / spectra) for rank in ranks)
    scores = score_at((np.array(ranks) + 0.7) / (spectra + 0.4))
    quiet = high < floor_under(high, bins, RAW_NOISE, spectra) + HUMP_DB
    spread_db = float(np.median((high - low)[quiet]))
    under, over = (np.median(np.abs(hits.level_at(share) - median)[quiet]) for share in (0.1, 0.9))
    if spread_db > 0.75 * np.ptp(RAW_NOISE.over_db(scores)):
        return RAW_NOISE
    exponent = RAW_NOISE.exponent if under > 1.1 * over else NO_EXPONENT
    ratio = math.exp(exponent * NEPERS_PER_DB * spread_db)
    scatter_db = (ratio - 1) / (scores[1] - ratio * scores[0]) / (exponent * NEPERS_PER_DB)
    return SweepNoise(max(float(scatter_db), LEAST_SCATTER_DB), exponent)


def _exceeds_noise(hits: _Hits, floor_db: NDArray[Any], noise: SweepNoise) -> NDArray[np.bool_]:
    """The bins with more high hits than noise gives by chance, were it a little over the floor."""
    rare_share = 0.02
    edges_db = np.maximum(max(_NOISE_DB) + noise.over_db(np.array([[score_at(1 - rare_share)], [5.5]])), HUMP_DB)
    rare, sure = hits.count * (1 - hits.share_under(floor_db + edges_db))
    surprise = rare * (np.log(np.maximum(rare, 1e-9) / (rare_share * hits.count + 1e-9)) - 1) + rare_share * hits.count
    return ((rare > rare_share * hits.count) & (surprise > _SURPRISE)) | (sure > 0)


def _patterns(noise: SweepNoise) -> NDArray[np.float64]:
    """Cells by patterns: how noise's hits spread, and then those of noise-like signals and of carriers, in noise."""
    under = [noise.share_under(_CELL_EDGES_DB - level_db) for level_db in _NOISE_DB]
    for signal in (10 ** (level_db / 10) for level_db in _SIGNAL_DB):
        edges_db = _CELL_EDGES_DB - 10 * math.log10(1 + signal)
        carrier = SweepNoise(noise.scatter_db * math.sqrt(1 + 2 * signal) / (1 + signal), 0.5)
        under += [noise.share_under(edges_db), carrier.share_under(edges_db - noise.mean_db)]
    return np.maximum(np.diff(under, axis=1, prepend=0, append=1), 1e-9).T
