"""The share of time in which each bin holds a signal, from the histogram of hits alone.

Counting the hits above a threshold would not do. One bin's power is exponentially distributed, for noise and for most
wide signals, so a threshold that noise seldom passes misses a third of a signal that is 10 dB up.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from .levels import Grid
from .sliding import without_humps

_MOST_GROUPS = 1024
"""The floor is found for at most this many groups of neighbouring bins."""
_END_BINS = 4
"""The two ends of a spectrum leak into each other, and a real input's are not exponentially distributed."""
_QUANTILE = 0.3
_KNEE_DB, _KNEE_RATIO, _MEAN_OVER_KNEE_DB = 6.0, 2.7, 5.3
"""Far below the noise's mean, a level 6 dB higher has 4 times as many hits under it; 5.3 dB below, it has 2.7 times."""
_LEAST_QUIET_SHARE = 0.01
_SMOOTHED_GROUPS = 9
_NARROW_SHARE, _WIDE_SHARE, _WIDE_RISE_DB = 1 / 16, 1 / 3, 4.0

_CELL_EDGES_DB = np.array([-6, -3, 0, 2, 4, 6, 8, 10, 12, 14, 17, 20])
"""Over the floor. A bin's hits are gathered into the cells between these, and one beyond each end."""
NOISE_DB = (-3, -1, 0, 1)
"""The floor is not known exactly, so noise may lie this far from it."""
SIGNAL_DB = (7, 10, 13, 16, 19, 25)
_FIT_STEPS = 150
_RARE_DB, _RARE_SHARE = 8, 0.007
"""Noise 1 dB over the floor passes this level for this share of the time."""
_STRAY_HITS = 10
"""With few spectra the floor reads low, and overlap makes several hits of one peak of noise."""
_SURE_DB = 14
"""Noise does not pass this level at all."""
_BUSIEST = 0.75


def bin_occupancy(weights: NDArray[Any], spectra: int, grid: Grid) -> NDArray[np.float32]:
    """From 0 to 1 for each bin. `weights` is the time at each level, levels by bins, of that many `spectra`."""
    shares = np.zeros(weights.shape[1], np.float32)
    # The first row is digital silence: it is time with no signal, but says nothing about the noise.
    lit = 1 + np.flatnonzero(weights[1:].any(axis=1))
    if not len(lit):
        return shares
    below = np.zeros((lit[-1] - lit[0] + 2, weights.shape[1]))
    np.cumsum(weights[lit[0] : lit[-1] + 1], axis=0, dtype=np.float64, out=below[1:])
    total = below[-1] + weights[0]
    floor_rows = _floor_rows(below * (spectra / total.max()), grid.step_db)
    edges = np.rint(floor_rows + _CELL_EDGES_DB[:, None] / grid.step_db).astype(int)
    under = np.take_along_axis(below, np.clip(edges, 0, len(below) - 1), axis=0)
    cells = np.diff(under, axis=0, prepend=0, append=below[-1:]) / np.maximum(total, 1)
    busy = _exceeds_noise(cells, spectra)
    shares[busy] = signal_share(cells[:, busy], _patterns())
    return shares


def band_occupancy(shares: NDArray[Any]) -> float:
    """That of the busiest of a band's bins. The single highest would read high, by its own scatter."""
    return float(np.median(shares[shares >= _BUSIEST * shares.max()]))


def _floor_rows(below: NDArray[np.float64], step_db: float) -> NDArray[np.float64]:
    """Each bin's mean noise level, as a place among the rows. `below` counts the hits under each row."""
    floor = np.pad(_inner_floor_rows(below[:, _END_BINS:-_END_BINS], step_db), _END_BINS, "edge")
    for end in (slice(_END_BINS), slice(-_END_BINS, None)):
        floor[end] = np.maximum(floor[end], _by_quantile(below[:, end], step_db))
    return floor


def _inner_floor_rows(below: NDArray[np.float64], step_db: float) -> NDArray[np.float64]:
    bins = below.shape[1]
    size = math.ceil(bins / _MOST_GROUPS)
    grouped = np.add.reduceat(below, np.arange(0, bins, size), axis=1)
    usual = _smoothed(_by_quantile(grouped, step_db))
    quiet = np.minimum(usual, _smoothed(_by_knee(grouped, step_db)))
    # A passband may ripple or be domed, so a wide hump is a signal only if it stands well clear.
    rise_db = step_db * (_floor_under(usual, _NARROW_SHARE) - _floor_under(usual, _WIDE_SHARE))
    floor = np.where(rise_db > _WIDE_RISE_DB, _floor_under(quiet, _WIDE_SHARE), _floor_under(quiet, _NARROW_SHARE))
    return np.repeat(floor, size)[:bins]


def _smoothed(values: NDArray[Any]) -> NDArray[Any]:
    """By medians, which keep a passband's edges sharp."""
    padded = np.pad(values, _SMOOTHED_GROUPS // 2, "reflect")
    medians: NDArray[Any] = np.median(sliding_window_view(padded, _SMOOTHED_GROUPS), axis=1)
    return medians


def _by_quantile(below: NDArray[np.float64], step_db: float) -> NDArray[np.float64]:
    """Right for noise alone, and too high by as much as signals take of the time."""
    row = (below < _QUANTILE * below[-1]).sum(axis=0) - 0.5
    return row - 10 * math.log10(-math.log(1 - _QUANTILE)) / step_db


def _by_knee(below: NDArray[np.float64], step_db: float) -> NDArray[np.float64]:
    """From the lowest level at which the hits thin out as noise's do, however little of the time is quiet."""
    higher = below[np.minimum(np.arange(len(below)) + round(_KNEE_DB / step_db), len(below) - 1)]
    scatter = 2 * np.sqrt(higher)
    is_past = (higher + scatter < _KNEE_RATIO * below) & (below >= _LEAST_QUIET_SHARE * below[-1])
    return np.where(is_past.any(axis=0), is_past.argmax(axis=0) - 0.5 + _MEAN_OVER_KNEE_DB / step_db, np.inf)


def _floor_under(values: NDArray[Any], share: float) -> NDArray[Any]:
    """Cuts off whatever is narrower than that share of the values. Slopes, steps and dips stay as they are."""
    width = max(2 * _SMOOTHED_GROUPS, round(share * len(values)))
    return without_humps(np.pad(values, width - 1, "edge"), width)


def _exceeds_noise(cells: NDArray[np.float64], spectra: int) -> NDArray[np.bool_]:
    """The bins with more high hits than noise gives by chance."""
    rare, sure = (cells[1:][level_db <= _CELL_EDGES_DB].sum(axis=0) for level_db in (_RARE_DB, _SURE_DB))
    chance = 5 * math.sqrt(_RARE_SHARE / spectra) + _STRAY_HITS / spectra
    found: NDArray[np.bool_] = (rare > _RARE_SHARE + chance) | (sure > 0)
    return found


def signal_share(cells: NDArray[np.float64], patterns: NDArray[np.float64]) -> NDArray[np.float64]:
    """Finds each bin's likeliest mixture by expectation-maximisation. The first patterns are those of NOISE_DB."""
    mixture = np.ones((patterns.shape[1], cells.shape[1]))
    for _ in range(_FIT_STEPS):
        mixture *= patterns.T @ (cells / (patterns @ mixture + 1e-30))
    share: NDArray[np.float64] = mixture[len(NOISE_DB) :].sum(axis=0)
    return share


@cache
def _patterns() -> NDArray[np.float64]:
    """Cells by patterns: how noise's hits spread, and then those of noise-like signals and of carriers, in noise."""
    edges, signals = 10 ** (_CELL_EDGES_DB / 10), [10 ** (level_db / 10) for level_db in SIGNAL_DB]
    means = [10 ** (level_db / 10) for level_db in NOISE_DB] + [1 + signal for signal in signals]
    under = [1 - np.exp(-edges / mean) for mean in means]
    step = 0.01
    powers = np.arange(step / 2, edges[-1], step)
    for signal in signals:
        rician = np.exp(-powers - signal) * np.i0(2 * np.sqrt(powers * signal))
        under.append(np.interp(edges, powers + step / 2, np.cumsum(rician) * step))
    return np.maximum(np.diff(under, axis=1, prepend=0, append=1), 0).T
