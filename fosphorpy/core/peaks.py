"""The distinct peaks of a spectrum: neither noise, nor a stronger one's skirts."""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from .axis import Axis
from .levels import FLOOR_DB
from .measure import Traces, refine_peak
from .scatter import (
    highest_amplitude,
    lower_quartile_of_mean_db,
    scatter_of_max_db,
    scatter_of_mean_db,
    seen_scatter_db,
)
from .sidelobes import without_leakage

MAX_PEAKS = 1000
_LEAST_RISE_DB = 6.0
_LEAST_HUMP_DB = 2.0
"""Where nothing rises that far, the one highest hump of the mean counts."""
_NEIGHBOURS = 16
"""Bins on each side that tell the level round a bin."""
_UNEVEN_DB = 3.0
"""Real noise comes and goes, so its max hold is of fewer spectra, and rougher, than their count says."""
_MAX_OVER_MEAN = 4.0
"""For a noise-like signal, over a few dozen spectra in which it is on."""
_RARE_SHARE, _DEEPEST_RIPPLE_DB = 0.03, 15.0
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


def distinct_peaks(traces: Traces, most: int) -> list[Peak]:
    """Strongest first. Noise lifts a max hold, so a steady peak is read from the mean."""
    axis, spectra = traces.axis, max(1.0, traces.independent_spectra)
    mean_db, max_db = _without_holes(traces.mean_db, axis), _without_holes(traces.max_db, axis)
    round_mean_db, round_max_db = _lower_quartile(mean_db), _lower_quartile(max_db)
    is_steady = _is_steady(mean_db, max_db, round_mean_db, spectra)
    # Where a peak stands out only in the mean, the max hold is that of another signal, which has passed over it.
    over_max_db = max_db - round_max_db
    is_steady |= (over_max_db < _LEAST_RISE_DB) & (mean_db - round_mean_db > over_max_db + _LEAST_RISE_DB / 2)
    levels_db = np.where(is_steady, mean_db, max_db)
    scatters_db = scatter_of_max_db(spectra) + _UNEVEN_DB, scatter_of_mean_db(spectra)
    if axis.tuning.is_swept:
        scatters_db = min(scatters_db[0], seen_scatter_db(max_db)), min(scatters_db[1], seen_scatter_db(mean_db))
    in_max = _standing_out(max_db, round_max_db, scatters_db[0], axis)
    in_mean = _standing_out(mean_db, round_mean_db, scatters_db[1], axis)
    found = [_top_near(mean_db, index) if is_steady[index] else index for index in in_max]
    found += _not_part_of(found, in_mean, mean_db)
    if not axis.tuning.is_swept:
        passing = [index for index in found if not is_steady[index]]
        found = [index for index in found if is_steady[index]] + _without_ripples(passing, mean_db, max_db, spectra)
    ordered = sorted(set(found), key=lambda index: (-levels_db[index], index))
    if not ordered and mean_db.max() - np.maximum(mean_db, round_mean_db).min() > max(scatters_db[1], _LEAST_HUMP_DB):
        ordered = [int(mean_db.argmax())]
    peaks = []
    for index in without_leakage(ordered, levels_db, axis, traces.window, most):
        trace = "mean" if is_steady[index] else "max"
        place, level_db = refine_peak(mean_db if trace == "mean" else max_db, index, traces.window)
        peaks.append(Peak(float(axis.hz(place)), level_db, trace))
    return sorted(peaks, key=lambda peak: -peak.level_db)


def _without_holes(trace_db: NDArray[Any], axis: Axis) -> NDArray[np.float64]:
    """A bin that sweeps have left out is no valley, and no peak either."""
    is_filled = trace_db > FLOOR_DB + 0.01
    if not (axis.tuning.is_swept and is_filled.any()):
        return trace_db.astype(np.float64)
    bridged = np.interp(range(len(trace_db)), np.flatnonzero(is_filled), trace_db[is_filled])
    return np.where(is_filled, bridged, bridged - 0.01)


def _lower_quartile(trace_db: NDArray[Any]) -> NDArray[np.float64]:
    around = sliding_window_view(np.pad(trace_db, _NEIGHBOURS, "reflect"), 2 * _NEIGHBOURS + 1)
    return np.partition(around, _NEIGHBOURS // 2, axis=1)[:, _NEIGHBOURS // 2]


def _standing_out(trace_db: NDArray[Any], round_db: NDArray[Any], scatter_db: float, axis: Axis) -> list[int]:
    """Each range of sweeps by itself. The deep, narrow notches of noise are filled first."""
    lifted, rise_db, found = np.maximum(trace_db, round_db), max(_LEAST_RISE_DB, scatter_db), []
    ends_meet = not (axis.real or axis.span or axis.tuning.is_swept)
    for bins in axis.ranges:
        indices = np.roll(np.arange(bins.start, bins.stop), -int(lifted.argmin()) if ends_meet else 0)
        part = lifted[indices]
        least_db = part.min() + rise_db
        found += [int(indices[place]) for place in find_peaks(part, rise_db) if part[place] >= least_db]
    return found


def _without_ripples(peaks: list[int], mean_db: NDArray[Any], max_db: NDArray[Any], spectra: float) -> list[int]:
    """The max hold of a rare, wide burst is of few spectra, so a dip in it must be deeper to part two peaks."""
    kept: list[int] = []
    for index in sorted(set(peaks)):
        if kept:
            dip = kept[-1] + int(max_db[kept[-1] : index].argmin())
            share = min(1, _MAX_OVER_MEAN * 10 ** ((mean_db[dip] - max_db[dip]) / 10))
            needed_db = min(scatter_of_max_db(max(1, share * spectra)) + _UNEVEN_DB, _DEEPEST_RIPPLE_DB)
            if share < _RARE_SHARE and min(max_db[kept[-1]], max_db[index]) - max_db[dip] < needed_db:
                index = max(kept.pop(), index, key=max_db.__getitem__)
        kept.append(index)
    return kept


def _is_steady(mean_db: NDArray[Any], max_db: NDArray[Any], round_db: NDArray[Any], spectra: float) -> NDArray[Any]:
    """Whether noise alone can have lifted each bin's max hold as far over its mean as it is."""
    is_on_a_skirt = (mean_db > round_db + _LEAST_RISE_DB) & (mean_db < mean_db.max() - _OVER_USUAL_DB)
    noise_db = np.where(is_on_a_skirt, round_db, np.minimum(round_db, np.median(round_db) + _OVER_USUAL_DB))
    noise_db -= lower_quartile_of_mean_db(spectra)
    most = 10 ** (mean_db / 20) + 10 ** (noise_db / 20) * highest_amplitude(spectra)
    return max_db <= 20 * np.log10(most) + _STEADY_DB


def _top_near(trace_db: NDArray[Any], index: int) -> int:
    """The bin itself, if it lies on a slope."""
    first = max(0, index - 3)
    top = first + int(trace_db[first : index + 4].argmax())
    return top if abs(top - index) < 3 else index


def _not_part_of(found: list[int], others: list[int], mean_db: NDArray[Any]) -> list[int]:
    """Those of the mean's peaks that the max hold has missed. A wide signal may have its two tops in different bins."""
    places = np.sort(np.array(found, np.intp))
    apart = []
    for index in others:
        after = int(np.searchsorted(places, index))
        for place in places[max(0, after - 1) : after + 1].tolist():
            between = mean_db[min(index, place) : max(index, place) + 1]
            if between.min() > mean_db[index] - _LEAST_RISE_DB:
                break
        else:
            apart.append(index)
    return apart
