"""The distinct peaks of a spectrum: neither noise, nor a stronger one's skirts."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from .axis import Axis
from .levels import FLOOR_DB
from .measure import Traces, refine_peak
from .windows import NO_WINDOW, window_values

MAX_PEAKS = 1000
_LEAST_RISE_DB = 6.0
_LEAST_HUMP_DB = 2.0
"""Where nothing rises that far, the one highest hump of the mean counts."""
_NEIGHBOURS = 16
"""Bins on each side that tell the level round a bin."""
_OVER_LEAKAGE_DB = 6.0
_DEEPEST_DB = 125.0
"""Further below the strongest peak, a float32 transform makes peaks of its own."""
_RARE_NOISE = 14.0
"""One spectrum's noise passes this multiple of its mean in about one bin in a million."""
_RARE_SIGMAS, _LOW_SIGMAS, _LOW_SHARE = 4.8, -1.64, 0.05
_QUARTILE_SIGMAS = -0.67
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


def without_leakage(peaks: list[int], trace_db: NDArray[Any], axis: Axis, window: str, most: int) -> list[int]:
    """The first `most` of these bins, which come strongest first, that are not the sidelobes of earlier ones."""
    if window == NO_WINDOW:
        return peaks[:most]
    leakage_db, kept = _leakage_db(window, axis.fft_size), np.empty(0, np.intp)
    for index in peaks:
        apart = np.abs(kept - index)
        apart = np.minimum(apart, axis.fft_size - apart)  # the band's two ends meet
        if ((apart > 1) & (trace_db[index] > trace_db[kept] + leakage_db[apart] + _OVER_LEAKAGE_DB)).all():
            kept = np.append(kept, index)
        if len(kept) == most:
            break
    return kept.tolist()


@lru_cache(maxsize=8)
def _leakage_db(window: str, size: int) -> NDArray[np.float64]:
    """The highest sidelobe of a tone so many bins from its strongest bin, or further. A custom shape is not known."""
    if window == "custom":
        return np.full(size // 2 + 1, -_DEEPEST_DB)
    response = np.abs(np.fft.rfft(window_values(window, size), 8 * size))
    falls = np.diff(response) < 0
    first_null = int(np.argmax(~falls & (response[:-1] < response[0] / 10)))
    response[:first_null] = 0
    beyond = np.maximum.accumulate(response[::-1])[::-1] / window_values(window, size).sum()
    half_a_bin_nearer = np.maximum(8 * np.arange(size // 2 + 1) - 4, 0)
    return 20 * np.log10(np.maximum(beyond[half_a_bin_nearer], 10 ** (-_DEEPEST_DB / 20)))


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
    scatters_db = _scatter_of_max_db(spectra) + _UNEVEN_DB, _scatter_of_mean_db(spectra)
    if axis.tuning.is_swept:
        scatters_db = min(scatters_db[0], _seen_scatter_db(max_db)), min(scatters_db[1], _seen_scatter_db(mean_db))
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
            needed_db = min(_scatter_of_max_db(max(1, share * spectra)) + _UNEVEN_DB, _DEEPEST_RIPPLE_DB)
            if share < _RARE_SHARE and min(max_db[kept[-1]], max_db[index]) - max_db[dip] < needed_db:
                index = max(kept.pop(), index, key=max_db.__getitem__)
        kept.append(index)
    return kept


def _scatter_of_max_db(spectra: float) -> float:
    """From a low bin of noise to a rare high one. Its power in one spectrum is exponentially distributed."""
    return 10 * math.log10((math.log(spectra) + _RARE_NOISE) / -math.log(1 - _LOW_SHARE ** (1 / spectra)))


def _scatter_of_mean_db(spectra: float) -> float:
    return _noise_in_mean_db(spectra, _RARE_SIGMAS) - _noise_in_mean_db(spectra, _LOW_SIGMAS)


def _seen_scatter_db(trace_db: NDArray[Any]) -> float:
    """A sweeping tool does not say how much it has averaged. In noise, a quarter of the steps are under 0.45 sigma."""
    steps = np.abs(trace_db[2:] - trace_db[:-2])
    return (_RARE_SIGMAS - _LOW_SIGMAS) * float(np.quantile(steps, 0.25)) / 0.45 if len(steps) else 0.0


def _noise_in_mean_db(spectra: float, sigmas: float) -> float:
    """Over its true level. The cube root of a mean of such powers is nearly normal."""
    return 30 * math.log10(1 - 1 / (9 * spectra) + sigmas / (3 * math.sqrt(spectra)))


def _is_steady(mean_db: NDArray[Any], max_db: NDArray[Any], round_db: NDArray[Any], spectra: float) -> NDArray[Any]:
    """Whether noise alone can have lifted each bin's max hold as far over its mean as it is."""
    is_on_a_skirt = mean_db > round_db + _LEAST_RISE_DB
    noise_db = np.where(is_on_a_skirt, round_db, np.minimum(round_db, np.median(round_db) + _OVER_USUAL_DB))
    noise_db -= _noise_in_mean_db(spectra, _QUARTILE_SIGMAS)
    most = 10 ** (mean_db / 20) + 10 ** (noise_db / 20) * math.sqrt(math.log(spectra) + _RARE_NOISE / 2)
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
