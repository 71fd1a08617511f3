"""The floor of sweeps, the gain, and how far the noise scatters, all learnt from the cells that hold no signal."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.sweep_noise import (
    HUMP_DB,
    LEAST_SCATTER_DB,
    NEPERS_PER_DB,
    NO_EXPONENT,
    RAW_NOISE,
    SweepNoise,
    floor_under,
    score_at,
    share_at_rank,
    smoothing_of,
)
from ...core.sweeps import Bins

Levels = NDArray[np.float32]
PERIOD_SWEEPS = 8
"""The floor is first made from so many sweeps, and then made again after each so many."""
_KEPT_SWEEPS, _LEAST_SWEEPS = 32, 4
_QUANTILE = 0.35
_QUIET_SCORE = 2.0
_LATER_HUMP_DB = HUMP_DB + 3
"""What was taken for the passband must not become a signal by the chance of one period."""
_KEPT_TRIPLES = 1 << 14
_MOST_SCATTER_DB = 12.0
_MARGIN_DB = 1.0
"""What lies no further over the floor than this counts for nothing, since the floor is not known exactly."""
_GAIN_GROUPS, _GROUP_BINS = 16, 8
_LEAST_GAIN_DB = 0.5


class SweepFloor:
    """Scores each sweep's levels against the noise, and learns from the cells that no signal has taken."""

    def __init__(self, bins: Bins, first_sweeps: Levels) -> None:
        self._bins = bins
        self.gain_db = 0.0
        self._history = np.full((_KEPT_SWEEPS, len(bins)), np.nan, np.float32)
        """A ring of sweeps less the gain, with NaN for holes and signals."""
        self._sweeps = 0
        self._gaps = np.empty((2, 0), np.float32)
        sweeps = len(first_sweeps)
        # With too few sweeps to compare, neighbours are compared instead, but not the nearest, which are alike.
        self.noise = _noise_of(_gaps_of(first_sweeps if sweeps >= 3 else first_sweeps.T[::2]))
        self.usual_db, _ = _quiet_level(first_sweeps, self.noise)
        """With the signals that are there from the start."""
        self._floor_db, self._margin_db = self._fitted(self.usual_db, sweeps, HUMP_DB)
        self._is_quiet = self.scores(self.usual_db) < _QUIET_SCORE
        # A carrier scatters less than noise does.
        gaps = _gaps_of(first_sweeps[:, self._is_quiet])
        if gaps.size:
            self.noise = _noise_of(gaps)

    @property
    def mean_db(self) -> Levels:
        """The noise's mean power in each bin."""
        return self._floor_db + np.float32(self.gain_db + self.noise.mean_db)

    def scores(self, levels: Levels) -> Levels:
        """NaN in a hole, and where the floor is not known yet."""
        return self.noise.score(levels - self._floor_db - self._margin_db - np.float32(self.gain_db))

    def gain_change(self, levels: Levels) -> float:
        """How far all of the band has moved, by the part that has moved least. It is 0 unless that is clear."""
        over = (levels - self._floor_db)[self._is_quiet]
        over = over[np.isfinite(over)]
        groups = min(_GAIN_GROUPS, len(over) // _GROUP_BINS)
        if groups < 3:
            return 0.0
        size = len(over) // groups
        middles = np.sort(over[: groups * size].reshape(groups, size), axis=1)[:, (size - 1) // 2 : size // 2 + 1]
        moves = middles.sum(axis=1) / middles.shape[1] - self.gain_db
        error_db = 1.8 * self.noise.scatter_db / math.sqrt(size)
        alike = moves[np.abs(moves - moves[np.abs(moves).argmin()]) < 4 * error_db + _MARGIN_DB]
        change = float(alike.sum()) / len(alike)
        return change if abs(change) > max(_LEAST_GAIN_DB, 3 * error_db / math.sqrt(len(alike))) else 0.0

    def add(self, levels: Levels, is_taken: NDArray[np.bool_]) -> None:
        row = self._sweeps % _KEPT_SWEEPS
        self._history[row] = np.where(is_taken, np.nan, levels - self.gain_db)
        self._is_quiet = ~is_taken
        self._sweeps += 1
        if self._sweeps % PERIOD_SWEEPS == 0:
            self._remake(self._history[row + 1 - PERIOD_SWEEPS : row + 1])

    def _remake(self, latest: Levels) -> None:
        gaps = _gaps_of(latest[:, :: 1 + PERIOD_SWEEPS * latest.shape[1] // _KEPT_TRIPLES])
        if gaps.size:
            self._gaps = np.concatenate((self._gaps, gaps), axis=1)[:, -_KEPT_TRIPLES:]
            self.noise = _noise_of(self._gaps)
        level_db, counts = _quiet_level(self._history, self.noise)
        is_fresh = counts >= _LEAST_SWEEPS
        # Under a signal or a hole the floor is held, and only drifts as the rest does.
        level_db = np.where(is_fresh, level_db, self._floor_db)
        fresh_db, margin_db = self._fitted(level_db, min(self._sweeps, _KEPT_SWEEPS), _LATER_HUMP_DB)
        drifts = (fresh_db - self._floor_db)[is_fresh]
        drifts = drifts[np.isfinite(drifts)]
        drift_db = np.median(drifts) if len(drifts) else np.float32(0)
        self._floor_db = np.where(is_fresh, fresh_db, self._floor_db + drift_db)
        self._margin_db = np.where(is_fresh, margin_db, self._margin_db)

    def _fitted(self, level_db: Levels, sweeps: int, hump_db: float) -> tuple[Levels, Levels]:
        """The floor, and the margin over it."""
        widths = [each.stop - each.start for each in self._bins.ranges]
        doubts_db = np.array([smoothing_of(each, self.noise, sweeps)[1] for each in widths], np.float32)
        margin_db = np.repeat(_MARGIN_DB + 1.5 * doubts_db, widths)
        return floor_under(level_db, self._bins, self.noise, sweeps, hump_db), margin_db


def _quiet_level(sweeps: Levels, noise: SweepNoise) -> tuple[Levels, NDArray[Any]]:
    """Each bin's median noise, judged by its lower levels, and how many levels it has."""
    counts = np.isfinite(sweeps).sum(axis=0)
    ranks = (_QUANTILE * counts).astype(int)
    level_db = np.take_along_axis(np.sort(sweeps, axis=0), ranks[None], axis=0)[0]
    if noise.scatter_db <= LEAST_SCATTER_DB:  # the true scatter is less, and may be none
        return level_db, counts
    shares = share_at_rank(ranks, np.maximum(counts, 1))
    return level_db - noise.over_db(score_at(shares.astype(np.float32))), counts


def _gaps_of(rows: Levels) -> Levels:
    """For each three levels in a column, how far the lowest and the highest lie from the middle one."""
    first, second, third = rows[:-2].ravel(), rows[1:-1].ravel(), rows[2:].ravel()
    low, high = np.minimum(first, second), np.maximum(first, second)
    middle = np.maximum(low, np.minimum(high, third))
    return np.stack((middle - np.minimum(low, third), np.maximum(high, third) - middle))[:, np.isfinite(middle)]


def _noise_of(gaps: Levels) -> SweepNoise:
    """The fewer the gaps, the more it errs towards noise that reaches high."""
    if not gaps.size:
        return RAW_NOISE
    error = 2.5 / math.sqrt(gaps.shape[1])
    # Means are steadier than medians, above all for rounded levels, once the edges of signals are left out.
    spans = gaps.sum(axis=0)
    usual = spans <= 4 * np.median(spans) + _MARGIN_DB
    under, over = (float(each[usual].mean()) + 1e-3 for each in gaps)
    # Three normal values span 1.693 deviations. Raw noise gives 5.3 dB by that measure, and a skew of 0.34.
    scatter_db, skew = (under + over) / 1.693, math.log(under / over)
    if scatter_db * (1 + error) > 4.8 and scatter_db < 7 and skew + 3 * error > 0.34:
        return RAW_NOISE
    exponent = min(max((skew - 2 * error) / (NEPERS_PER_DB * scatter_db), NO_EXPONENT), RAW_NOISE.exponent)
    return SweepNoise(min(max(scatter_db * (1 + 1.5 * error), LEAST_SCATTER_DB), _MOST_SCATTER_DB), exponent)
