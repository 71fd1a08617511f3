"""Telling a peak from the window's sidelobes of a stronger one."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .axis import Axis
from .windows import NO_WINDOW, window_values

_OVER_LEAKAGE_DB = 6.0
_DEEPEST_DB = 125.0
"""Further below the strongest peak, a float32 transform makes peaks of its own."""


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
    values = window_values(window, size)
    response = np.abs(np.fft.rfft(values, 8 * size))
    falls = np.diff(response) < 0
    first_null = int(np.argmax(~falls & (response[:-1] < response[0] / 10)))
    response[:first_null] = 0
    beyond = np.maximum.accumulate(response[::-1])[::-1] / values.sum()
    half_a_bin_nearer = np.maximum(8 * np.arange(size // 2 + 1) - 4, 0)
    return 20 * np.log10(np.maximum(beyond[half_a_bin_nearer], 10 ** (-_DEEPEST_DB / 20)))
