"""The shape of the noise floor, and the gain that scales it from one period to the next."""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ...core.frame import Floats
from ...core.sliding import sliding, without_humps
from ...engines.tiles import MEAN, QUIET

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
    broad = without_humps(np.pad(fine, width - 1, mode="edge"), width)
    is_raised = fine > _FOOT * broad
    stretch = np.cumsum(~is_raised)
    in_hump = is_raised & np.isin(stretch, stretch[fine > _HUMP * broad])
    return np.where(in_hump, broad, fine).astype(np.float32)


def probes_of(floor: Floats) -> NDArray[np.intp]:
    """The columns that tell the gain. Those far down a filter's slope do not follow it."""
    passband = np.flatnonzero(floor * _STOP_BAND >= np.sort(floor)[len(floor) * 3 // 4])
    return passband[:: math.ceil(len(passband) / _MOST_PROBES)]


def whole_band_gains(ratios: NDArray[np.floating], spread: float) -> tuple[Floats, Floats]:
    """For each period: by how much nearly all its ratios are over or under one, or else one; and their low end.

    `spread` is theirs where there is only noise.
    """
    ratios = np.sort(ratios, axis=1)
    rank = int(_PROBED_SHARE * ratios.shape[1])
    low = ratios[:, rank] / (1 - _PROBED_DEVIATIONS * spread)
    high = ratios[:, -1 - rank] / (1 + _PROBED_DEVIATIONS * spread)
    return np.where(low > _LEAST_CHANGE, low, np.where(high < 1 / _LEAST_CHANGE, high, np.float32(1))), low


class Ends(NamedTuple):
    """Where some periods reach an end of their stretch: the most that a rise there may have, to be taken for gain."""

    start: int
    stop: int


def _beyond(gains: Floats, most: int, least: int) -> float:
    """The gain to assume before these periods. It cannot be told how long a rise lasted that was there at first."""
    risen = int(np.append(gains > 1, False).argmin())
    return float(gains[:risen].max()) if least <= risen <= most else 0


class Gains:
    """Of some periods in a row."""

    def __init__(self, periods: Floats, probes: NDArray[np.intp], expected: Floats, spread: float, ends: Ends) -> None:
        measured, low = whole_band_gains(periods[:, QUIET, probes] / expected[probes], spread)
        self.has_changed = measured != 1
        """Whether the whole band has risen or fallen."""
        self.has_fallen = low < _FALLEN
        """Whether a good part of it has."""
        self.highest = self.lowest = measured
        """The gain of each period or of a neighbour, since a step may lie anywhere within one."""
        if self.has_changed.any():
            beyond = _beyond(measured, ends.start, 1), _beyond(measured[::-1], ends.stop, 3)
            lasting = without_humps(np.pad(measured, LASTING_PERIODS - 1, constant_values=beyond), LASTING_PERIODS)
            followed = np.maximum(lasting, np.where(measured < _SWELL, measured, 1))
            # The rest of a period with a brief dropout is as loud as ever.
            of_all_rows = np.minimum(1, whole_band_gains(periods[:, MEAN, probes] / expected[probes], spread)[0])
            self.highest = sliding(np.maximum, np.pad(np.maximum(followed, of_all_rows), 1, mode="edge"), 3)
            self.lowest = sliding(np.minimum, np.pad(followed, 1, mode="edge"), 3)


def lasts(flags: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Whether each period's flag is set in the period before, and for long enough from there on."""
    unset = np.cumsum(~np.pad(flags, (2, LASTING_PERIODS)))
    return np.asarray(unset[LASTING_PERIODS + 1 : -1] == unset[: len(flags)])
