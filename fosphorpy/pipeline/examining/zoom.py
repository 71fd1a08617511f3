"""Choosing a down-conversion that resolves a narrow range of frequencies."""

import math
from dataclasses import replace
from functools import lru_cache

from ...core.axis import Axis
from ...core.options import Settings
from ...core.span import HEADROOM, NARROWEST
from ...core.units import Range
from ...engines.backend import floor_power_of_two

_MOST_BINS = 512
_PLACES = 8
"""The span moves in steps of its width over this, so that most small pans need no new work."""


def finest_factor(axis: Axis, samples: int) -> int:
    """By how much a stretch of this length lets the bins be narrowed. Sweeps and a baseline have theirs fixed."""
    if axis.tuning.is_swept or axis.baseline:
        return 1
    by_length = samples / (axis.window_samples + 48 * axis.stride)
    by_numbers = min(0.5 / NARROWEST / axis.stride, axis.step_hz / (64 * math.ulp(max(map(abs, axis.edges)))))
    factor = floor_power_of_two(min(by_length, by_numbers))
    return factor if factor > 2 else 1


@lru_cache(maxsize=8)
def resolving(settings: Settings, axis: Axis, wanted: Range, samples: int, bins: int = _MOST_BINS) -> Settings:
    """With a span round `wanted`, once that has under a quarter of `bins`, as far as the samples allow."""
    most_bins = min(bins, axis.fft_size // 2)
    factor = min(floor_power_of_two(most_bins * axis.step_hz / (wanted[1] - wanted[0])), finest_factor(axis, samples))
    if factor <= 2:
        return settings
    low, high = axis.span or axis.tuning.band(axis.real)
    width = axis.step_hz * axis.fft_size / factor / HEADROOM * (1 - 1e-5)
    middle = round(sum(wanted) / 2 / (width / _PLACES)) * (width / _PLACES)
    start = min(max(middle - width / 2, low), high - width)
    return replace(settings, span=(start, start + width))
