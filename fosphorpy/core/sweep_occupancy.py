"""The share of sweeps in which each bin holds a signal."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .levels import Grid
from .occupancy import NOISE_DB, SIGNAL_DB, signal_share
from .sweep_noise import (
    HUMP_DB,
    LEAST_SCATTER_DB,
    NEPERS_PER_DB,
    NO_EXPONENT,
    RAW_NOISE,
    SweepNoise,
    floor_under,
    score_at,
    share_at_rank,
)
from .sweeps import Bins, SweepAxis

_QUANTILE = 0.2
_CELL_EDGES_DB = np.array([-6, -3, 0, 2, 3.5, 5, 6.5, 8, 10, 12, 14, 17, 20])
"""Over the floor. A bin's hits are gathered into the cells between these, and one beyond each end."""
_USUAL_SIGNAL_DB = 10.4
_SURPRISE = 8.0
"""A log-likelihood ratio against noise, by the Poisson distribution."""
_FLOOR_PASSES = 3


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
        share[:] = 0
        share[busy] = np.minimum(signal_share(cells, patterns), 1)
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
    scores = score_at(share_at_rank(np.array(ranks), spectra))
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
    edges_db = np.maximum(max(NOISE_DB) + noise.over_db(np.array([[score_at(1 - rare_share)], [5.5]])), HUMP_DB)
    rare, sure = hits.count * (1 - hits.share_under(floor_db + edges_db))
    surprise = rare * (np.log(np.maximum(rare, 1e-9) / (rare_share * hits.count + 1e-9)) - 1) + rare_share * hits.count
    return ((rare > rare_share * hits.count) & (surprise > _SURPRISE)) | (sure > 0)


def _patterns(noise: SweepNoise) -> NDArray[np.float64]:
    """Cells by patterns: how noise's hits spread, and then those of noise-like signals and of carriers, in noise."""
    under = [noise.share_under(_CELL_EDGES_DB - level_db) for level_db in NOISE_DB]
    for signal in (10 ** (level_db / 10) for level_db in SIGNAL_DB):
        edges_db = _CELL_EDGES_DB - 10 * math.log10(1 + signal)
        carrier = SweepNoise(noise.scatter_db * math.sqrt(1 + 2 * signal) / (1 + signal), 0.5)
        under += [noise.share_under(edges_db), carrier.share_under(edges_db - noise.mean_db)]
    return np.maximum(np.diff(under, axis=1, prepend=0, append=1), 1e-9).T
