"""What becomes of the steady signals, period by period."""

import numpy as np
from numpy.typing import NDArray

from ...core.frame import Floats
from ...engines.tiles import MEAN, QUIET
from .backdrop import Backdrop
from .floor import Gains
from .learning import LINE_COLUMNS, STILL_PERIODS

_SURE_DEVIATIONS = 4.5
_SIDE_COLUMNS = 3
_LEAST_GROWTH, _MOST_GROWTH = 0.3, 2.5
"""A steady signal that is higher by such a share for two periods has swelled. A burst on it comes more abruptly."""
_LEAST_SPREAD, _EACH_SIDE = 0.02, 0.002


class Cores:
    """The columns of one steady signal's core after another, and those on each side of them."""

    def __init__(self, backdrop: Backdrop) -> None:
        self.backdrop, steadies = backdrop, backdrop.steadies
        own = [slice(*np.searchsorted(each.columns, (each.core.start, each.core.stop))) for each in steadies]
        self.columns = np.concatenate([each.columns[core] for each, core in zip(steadies, own, strict=True)])
        levels = np.concatenate([each.level[core] for each, core in zip(steadies, own, strict=True)])
        self.widths = np.array([core.stop - core.start for core in own])
        self._starts = np.cumsum(self.widths) - self.widths
        self.powers, self.shares = self.sums(levels), levels / backdrop.expected[self.columns]
        self.clarities = np.sqrt(self.sums(self.shares**2))
        """How well each stands out from the rest, as the root of a number of columns."""
        self.beats = np.sqrt(2 * np.abs(self.sums(backdrop.expected[self.columns] - levels) * self.powers))
        """How much a carrier's power varies with the noise on it, for one independent power."""
        firsts = np.array([(each.core.start - _SIDE_COLUMNS, each.core.stop) for each in steadies])
        self.sides = (firsts[:, :, np.newaxis] + np.arange(_SIDE_COLUMNS)) % len(backdrop.floor)

    def sums(self, values: NDArray[np.floating]) -> NDArray[np.floating]:
        return np.asarray(np.add.reduceat(values, self._starts, axis=-1))


class Fates:
    """Each is by period and steady signal."""

    def __init__(self, periods: Floats, gains: Gains, cores: Cores, spread: float) -> None:
        expected, columns = cores.backdrop.expected, cores.columns
        lowest, highest = (each[: len(periods), np.newaxis] for each in (gains.lowest, gains.highest))
        ratios = periods[:, QUIET, columns] / expected[columns] / lowest
        self.growth = cores.sums((np.minimum(ratios, 4) - 1) * cores.shares) / cores.clarities**2
        """As a share of its level."""
        losses = cores.sums((1 - np.minimum(ratios, 1.5)) * cores.shares) / cores.clarities**2
        doubt = _SURE_DEVIATIONS * spread / cores.clarities
        is_plain = lowest == highest
        beside = (periods[:, MEAN, cores.sides] / highest[..., np.newaxis, np.newaxis] - expected[cores.sides]).sum(-1)

        lost = cores.sums(expected[columns] - periods[:, MEAN, columns] / highest)
        least_lost = np.maximum(_LEAST_SPREAD * cores.powers, _SURE_DEVIATIONS * spread * cores.beats)
        self.has_spread = is_plain & (cores.widths <= LINE_COLUMNS) & (lost > least_lost)
        """Whether its power has gone to both sides, as a carrier's does under FM."""
        self.has_spread &= (beside > expected[cores.sides].sum(-1) + _EACH_SIDE * lost[..., np.newaxis]).all(axis=-1)
        self.has_spread &= beside.sum(axis=-1) < 2 * lost

        is_higher = is_plain & (self.growth > np.maximum(_LEAST_GROWTH, doubt)) & (self.growth < _MOST_GROWTH)
        is_higher &= beside.mean(axis=-1) / _SIDE_COLUMNS < 0.3 * self.growth * cores.powers / cores.widths
        self.has_swelled = is_higher & np.roll(is_higher, 1, axis=0)
        self.has_swelled[0] = False

        self.missed = ((losses > np.maximum(0.5, doubt)) | self.has_spread).astype(np.intp)
        """For how many periods it has not been as it was, once that is sure."""
        sums = np.cumsum(losses, axis=0, dtype=np.float64)
        recent = (sums[STILL_PERIODS:] - sums[:-STILL_PERIODS]) / STILL_PERIODS
        has_faded = (recent > np.maximum(0.7, doubt / STILL_PERIODS**0.5)) & (self.missed[STILL_PERIODS:] == 0)
        self.missed[STILL_PERIODS:][has_faded] = STILL_PERIODS
