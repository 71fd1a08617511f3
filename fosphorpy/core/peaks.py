"""The distinct peaks of a spectrum: neither noise, nor a stronger one's skirts."""

from bisect import bisect_left
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from .axis import Axis
from .levels import FLOOR_DB, to_power
from .measure import Traces, refine_peak
from .scatter import (
    highest_amplitude,
    lower_quartile_of_mean_db,
    scatter_of_max_db,
    scatter_of_mean_db,
    seen_scatter_db,
    usual_max_db,
)
from .sidelobes import without_leakage

MAX_PEAKS = 1000
_LEAST_RISE_DB = 6.0
_LEAST_HUMP_DB = 2.0
"""Where nothing rises that far, the one highest hump of the mean counts."""
_NEIGHBOURS = 16
"""Bins on each side that tell what lies round a bin."""
_MARGIN_DB = 3.0
_DEEPEST_NOTCH_DB = 5.0
_STEADY_DB = 0.02
_OVER_USUAL_DB = 10.0
"""What lies further over the usual level is a wide signal, and not noise."""


class Peak(NamedTuple):
    hz: float
    level_db: float
    trace: str
    """The one that it is read from: "mean" or "max"."""


def find_peaks(trace_db: NDArray[Any], rise_db: float = _LEAST_RISE_DB) -> list[int]:
    """Bins that stand `rise_db` over the valley before any higher bin on each side, strongest first."""
    peaks, rising = [], True
    levels = trace_db.tolist()
    best = 0
    for index, level in enumerate(levels):
        is_further = level > levels[best] if rising else level < levels[best]
        if is_further:
            best = index
        elif abs(level - levels[best]) >= rise_db:
            if rising:
                peaks.append(best)
            best, rising = index, not rising
    return sorted([*peaks, best] if rising else peaks, key=lambda index: -levels[index])


class _Trace(NamedTuple):
    levels_db: NDArray[np.float64]
    round_db: NDArray[np.float64]
    """The lower quartile of each bin's neighbours."""

    @classmethod
    def of(cls, trace_db: NDArray[Any], axis: Axis) -> "_Trace":
        levels_db = _without_holes(trace_db, axis)
        around = sliding_window_view(np.pad(levels_db, _NEIGHBOURS, "reflect"), 2 * _NEIGHBOURS + 1)
        return cls(levels_db, np.partition(around, _NEIGHBOURS // 2, axis=1)[:, _NEIGHBOURS // 2])

    @property
    def lifted_db(self) -> NDArray[np.float64]:
        """With the deep, narrow notches of noise filled."""
        return np.maximum(self.levels_db, self.round_db)

    @property
    def notched_db(self) -> NDArray[np.float64]:
        """With them only limited, since the gap between a carrier and its sideband is narrow too."""
        return np.maximum(self.levels_db, self.round_db - _DEEPEST_NOTCH_DB)


def distinct_peaks(traces: Traces, most: int) -> list[Peak]:
    """Strongest first. Noise lifts a max hold, so a steady peak is read from the mean."""
    axis, spectra = traces.axis, max(1.0, traces.independent_spectra)
    mean, held = _Trace.of(traces.mean_db, axis), _Trace.of(traces.max_db, axis)
    is_steady = _is_steady(mean, held, spectra)
    levels_db = np.where(is_steady, mean.levels_db, held.levels_db)
    found = _in_either_trace(mean, held, is_steady, axis, spectra)
    if axis.span:  # there, it is the skirt of something outside
        found = [index for index in found if 0 < index < axis.bins - 1]
    ordered, peaks = sorted(set(found), key=lambda index: (-levels_db[index], index)), []
    for index in without_leakage(ordered, levels_db, axis, traces.window, most):
        place, level_db = refine_peak((mean if is_steady[index] else held).levels_db, index, traces.window)
        peaks.append(Peak(float(axis.hz(place)), level_db, "mean" if is_steady[index] else "max"))
    return sorted(peaks, key=lambda peak: -peak.level_db)


def _in_either_trace(mean: _Trace, held: _Trace, is_steady: NDArray[Any], axis: Axis, spectra: float) -> list[int]:
    # Real noise comes and goes, so its max hold is rougher than the count of spectra says.
    held_scatter_db, mean_scatter_db = scatter_of_max_db(spectra) + _MARGIN_DB, scatter_of_mean_db(spectra)
    if axis.tuning.is_swept:
        held_scatter_db = min(held_scatter_db, seen_scatter_db(held.levels_db))
        mean_scatter_db = min(mean_scatter_db, seen_scatter_db(mean.levels_db))
    in_held, in_mean = _standing_out(held, held_scatter_db, axis), _standing_out(mean, mean_scatter_db, axis)
    needed_db, is_no_ripple = np.zeros(axis.bins), is_steady | _is_passed_over(mean, held)
    if not axis.tuning.is_swept:
        in_held = _parted(in_held, held.lifted_db, _held_scatter_db(mean.lifted_db, held.lifted_db, spectra))
        needed_db = scatter_of_mean_db(_outweighing(mean.levels_db, held.levels_db, spectra))
        parted = set(_parted(in_mean, mean.notched_db, needed_db))
        in_mean = [index for index in in_mean if is_no_ripple[index] or index in parted]
    found = [_top_near(mean.levels_db, index) if is_steady[index] else index for index in in_held]
    found += _not_part_of(found, in_mean, mean.notched_db, np.maximum(needed_db, _LEAST_RISE_DB), is_no_ripple)
    if not found and np.ptp(mean.lifted_db) > max(mean_scatter_db, _LEAST_HUMP_DB):
        return [int(mean.levels_db.argmax())]
    return found


def _without_holes(trace_db: NDArray[Any], axis: Axis) -> NDArray[np.float64]:
    """A bin that sweeps have left out is no valley, and no peak either."""
    is_filled = trace_db > FLOOR_DB + 0.01
    if not (axis.tuning.is_swept and is_filled.any()):
        return trace_db.astype(np.float64)
    bridged = np.interp(range(len(trace_db)), np.flatnonzero(is_filled), trace_db[is_filled])
    return np.where(is_filled, bridged, bridged - 0.01)


def _outweighing(mean_db: NDArray[Any], max_db: NDArray[Any], spectra: float, floor: float = 0) -> NDArray[Any]:
    """How many spectra would make each bin's mean, less a `floor`, if each were as strong as its max hold.

    Where a few bursts outweigh all other spectra, a trace is as rough as one of so few.
    """
    return np.maximum(1, spectra * (to_power(mean_db) - floor) / to_power(max_db))


def _held_scatter_db(mean_db: NDArray[Any], max_db: NDArray[Any], spectra: float) -> NDArray[Any]:
    """Of the max hold in each bin. All spectra have set it, unless bursts stand over the noise there."""
    is_noise = max_db - mean_db < usual_max_db(spectra) + _MARGIN_DB
    floor = float(np.quantile(to_power(mean_db), 0.25))
    return scatter_of_max_db(np.where(is_noise, spectra, _outweighing(mean_db, max_db, spectra, floor)))


def _standing_out(trace: _Trace, scatter_db: float, axis: Axis) -> list[int]:
    """Each range of sweeps by itself."""
    lifted, rise_db, found = trace.lifted_db, max(_LEAST_RISE_DB, scatter_db), []
    ends_meet = not (axis.real or axis.span or axis.tuning.is_swept)
    for bins in axis.ranges:
        indices = np.roll(np.arange(bins.start, bins.stop), -int(lifted.argmin()) if ends_meet else 0)
        part = lifted[indices]
        least_db = part.min() + rise_db
        found += [int(indices[place]) for place in find_peaks(part, rise_db) if part[place] >= least_db]
    return found


def _parted(peaks: list[int], levels: NDArray[Any], needed_db: NDArray[Any]) -> list[int]:
    """Of neighbours with no dip between them as deep as is needed at that place, only the higher."""
    kept: list[int] = []
    for index in sorted(peaks):
        while kept:
            dip = kept[-1] + int(levels[kept[-1] : index].argmin())
            if min(levels[kept[-1]], levels[index]) - levels[dip] >= needed_db[dip]:
                break
            index = max(kept.pop(), index, key=levels.__getitem__)
        kept.append(index)
    return kept


def _is_passed_over(mean: _Trace, held: _Trace) -> NDArray[Any]:
    """Whether each bin is a narrow peak, and what lies round it comes and goes more than it does."""
    is_narrow = mean.levels_db > mean.round_db + _MARGIN_DB
    return is_narrow & (held.round_db - mean.round_db > held.levels_db - mean.levels_db + _MARGIN_DB)


def _is_steady(mean: _Trace, held: _Trace, spectra: float) -> NDArray[Any]:
    """Whether what lies round each bin can alone have lifted its max hold as far over its mean as it is.

    That is the noise; or another signal that has passed over it.
    """
    noise_db = np.minimum(mean.round_db, np.median(mean.round_db) + _OVER_USUAL_DB) - lower_quartile_of_mean_db(spectra)
    added = 10 ** (noise_db / 20) * highest_amplitude(spectra)
    is_passed_over = _is_passed_over(mean, held)
    above_db = _held_scatter_db(mean.round_db, held.round_db, spectra) / 2
    passing = 10 ** ((held.round_db + np.minimum(above_db, _MARGIN_DB)) / 20)
    added = np.maximum(added, np.where(is_passed_over, passing, 0))
    is_buried = is_passed_over & (held.levels_db < held.round_db + above_db)
    return is_buried | (held.levels_db <= 20 * np.log10(10 ** (mean.levels_db / 20) + added) + _STEADY_DB)


def _top_near(trace_db: NDArray[Any], index: int) -> int:
    """The bin itself, if it lies on a slope."""
    first = max(0, index - 3)
    top = first + int(trace_db[first : index + 4].argmax())
    return top if abs(top - index) < 3 else index


def _not_part_of(
    found: list[int], others: list[int], mean_db: NDArray[Any], needed_db: NDArray[Any], is_no_ripple: NDArray[Any]
) -> list[int]:
    """Those of the mean's peaks that the max hold has missed. A wide signal may have its two tops in different bins."""
    places = sorted(found)

    def is_apart(index: int, place: int) -> bool:
        first, last = sorted((index, place))
        dip = first + int(mean_db[first : last + 1].argmin())
        return mean_db[index] - mean_db[dip] >= (_LEAST_RISE_DB if is_no_ripple[index] else needed_db[dip])

    def neighbours(index: int) -> list[int]:
        after = bisect_left(places, index)
        return places[max(0, after - 1) : after + 1]

    return [index for index in others if all(is_apart(index, place) for place in neighbours(index))]
