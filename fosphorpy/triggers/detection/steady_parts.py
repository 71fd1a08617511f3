"""What some rows add to a steady signal. Its periods' levels tell that, since its tiles are not loud."""

import numpy as np
from numpy.typing import NDArray

from ...engines.tiles import PERIOD_ROWS, QUIET, QUIET_PEAK, TILE_BINS
from .backdrop import SteadySignal
from .background import Passage
from .signal import EXCESS, NOISE, TILES, Signal, Strip

_TELLING_SHARE = 0.25
"""A column of which it has less says nothing about it."""


def measured_part(steady: SteadySignal, passage: Passage, rows: range) -> Signal:
    periods = np.arange(rows.start // PERIOD_ROWS, (rows.stop - 1) // PERIOD_ROWS + 2)
    counts = np.diff(np.clip(periods * PERIOD_ROWS, rows.start, rows.stop)).astype(np.float64)
    own = slice(periods[0] - passage.first_period, periods[-1] - passage.first_period)
    gains, levels = passage.gains[own, np.newaxis], passage.levels[own]
    usual = passage.backdrop.expected[steady.columns]
    quiet, is_telling = levels[:, QUIET, steady.columns], steady.level > _TELLING_SHARE * usual
    # Where a burst lies on it, it counts as unchanged.
    is_clear = is_telling & (quiet < 2 * usual * gains)
    excess = counts @ (steady.level * gains + np.where(is_clear, quiet - usual * gains, 0))
    part = _part(steady, passage, rows, excess, float(counts @ gains[:, 0]))
    peaks = levels[:, QUIET_PEAK, steady.top_column] * is_clear[:, steady.level.argmax()]
    part.peak = max(part.peak, (int(peaks.max().view(np.int32)), steady.top_column))
    return part


def assumed_part(steady: SteadySignal, passage: Passage, rows: range) -> Signal:
    """For rows before the passage."""
    gains = float(passage.gains[0]) * len(rows)
    return _part(steady, passage, rows, steady.level * gains, gains)


def _part(steady: SteadySignal, passage: Passage, rows: range, excess: NDArray[np.floating], gains: float) -> Signal:
    """`gains` is the sum of the rows' gains."""
    low, stop = int(steady.columns[0]), int(steady.columns[-1]) + 1
    profile = np.zeros((3, stop - low))
    profile[EXCESS, steady.columns - low] = excess
    profile[NOISE], profile[TILES] = passage.backdrop.floor[low:stop] * gains, len(rows)
    least_peak = int(np.float32(steady.level.max() / 2).view(np.int32))
    return Signal(
        rows.start,
        rows.stop - 1,
        onset=(rows.start, steady.core.start, steady.core.stop - 1, float(steady.level.sum() * passage.gains[0])),
        peak=(least_peak - least_peak % TILE_BINS + TILE_BINS // 2, steady.top_column),
        profile=Strip(low, profile),
    )
