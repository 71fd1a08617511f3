"""The shape of the noise floor, and the gain that scales it from one period to the next."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ...core.frame import Floats

LASTING_PERIODS = 16
"""A rise of the whole band that lasts this long is a change of gain. A shorter one is a burst."""
_SMOOTHED_COLUMNS = 9
_WIDEST_SHARE = 0.3
"""A hump that is there from the start is a signal if it covers less of the band than this, and else the passband."""
_HUMP, _FOOT = 2.5, 1.25
_MOST_PROBES = 96
_PROBED_SHARE, _PROBED_DEVIATIONS = 0.1, 1.28
_LEAST_CHANGE = 1.18
_SWELL = 3.0
"""A rise of the whole band by less than this is never a signal."""
_FALLEN = 0.6
_STOP_BAND = 300.0


def _windows(values: NDArray[np.floating], length: int, reduce: np.ufunc) -> NDArray[np.floating]:
    """The lowest or highest of every `length` neighbours."""
    covered = 1
    while covered < length:
        step = min(covered, length - covered)
        values, covered = reduce(values[:-step], values[step:]), covered + step
    return values


def _without_humps(values: NDArray[np.floating], length: int) -> NDArray[np.floating]:
    """Cuts off what is narrower than `length`, and keeps slopes and steps. It has `length - 1` fewer at each end."""
    return _windows(_windows(values, length, np.minimum), length, np.maximum)


def smoothed(levels: Floats, wraps: bool) -> Floats:
    """A median, which drops carriers and keeps the edges of a passband."""
    side = min(_SMOOTHED_COLUMNS // 2, len(levels) // 16)
    around = sliding_window_view(np.pad(levels, side, mode="reflect"), 2 * side + 1)
    medians = np.partition(around, side, axis=1)[:, side].copy()
    if wraps:  # the window carries each end of the band a little way into the other
        medians[[0, -1]] = np.maximum(medians[[0, -1]], medians[[-1, 0]] / 3)
    return medians


def quietest(periods: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """Each column's mean over the periods when nothing more was on it, and which those are."""
    padded = np.pad(periods, ((0, 0), (1, 1)), mode="edge")
    wide = padded[:, :-2] + periods + padded[:, 2:]
    is_quiet = wide <= 2.2 * wide.min(axis=0)
    is_quiet &= periods <= 4 * np.where(is_quiet, periods, np.inf).min(axis=0)
    return ((periods * is_quiet).sum(axis=0) / is_quiet.sum(axis=0)).astype(np.float32), is_quiet


def floor_under(levels: Floats, wraps: bool) -> Floats:
    fine, width = smoothed(levels, wraps), max(1, round(_WIDEST_SHARE * len(levels)))
    broad = _without_humps(np.pad(fine, width - 1, mode="edge"), width)
    is_raised = fine > _FOOT * broad
    stretch = np.cumsum(~is_raised)
    in_hump = is_raised & np.isin(stretch, stretch[fine > _HUMP * broad])
    return np.where(in_hump, broad, fine).astype(np.float32)


def probes_of(floor: Floats) -> NDArray[np.intp]:
    """The columns that tell the gain. Those far down a filter's slope do not follow it."""
    passband = np.flatnonzero(floor * _STOP_BAND >= np.sort(floor)[len(floor) * 3 // 4])
    return passband[:: math.ceil(len(passband) / _MOST_PROBES)]


class Gains:
    """Of some periods in a row."""

    def __init__(self, ratios: NDArray[np.floating], spread: float, may_be_settling: bool) -> None:
        """By period, each probe's level over what is expected of it. `spread` is theirs where there is only noise.

        Where a receiver `may_be_settling`, a rise in the first period counts as one that has lasted.
        """
        ratios = np.sort(ratios, axis=1)
        rank = int(_PROBED_SHARE * ratios.shape[1])
        low = ratios[:, rank] / (1 - _PROBED_DEVIATIONS * spread)
        high = ratios[:, -1 - rank] / (1 + _PROBED_DEVIATIONS * spread)
        measured = np.where(low > _LEAST_CHANGE, low, np.where(high < 1 / _LEAST_CHANGE, high, np.float32(1)))
        self.has_changed = measured != 1
        """Whether the whole band has risen or fallen."""
        self.has_fallen = low < _FALLEN
        """Whether a good part of it has."""
        self.highest = self.lowest = measured
        """The gain of each period or of a neighbour, since a step may lie anywhere within one."""
        if self.has_changed.any():
            ends = measured[0] if may_be_settling else 0, 0
            lasting = _without_humps(np.pad(measured, LASTING_PERIODS - 1, constant_values=ends), LASTING_PERIODS)
            padded = np.pad(np.maximum(lasting, np.where(measured < _SWELL, measured, 1)), 1, mode="edge")
            self.highest, self.lowest = _windows(padded, 3, np.maximum), _windows(padded, 3, np.minimum)


def lasts(flags: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Whether each period's flag is set in the period before, and for long enough from there on."""
    unset = np.cumsum(~np.pad(flags, (2, LASTING_PERIODS)))
    return np.asarray(unset[LASTING_PERIODS + 1 : -1] == unset[: len(flags)])
