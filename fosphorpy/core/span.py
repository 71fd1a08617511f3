"""The filters that take a band down to a lower rate. Frequencies here are in cycles per input sample."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

HEADROOM = 1.25
"""A span's rate is at least this many times its width."""
NARROWEST = 1e-8
_STOP_WIDTHS = 0.75
"""From the span's middle to where the filters have all their attenuation."""
_ATTENUATION_DB = 114
_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61)
_JOINED_FACTOR = 8


class Filter(NamedTuple):
    factor: int
    taps: NDArray[np.float64]
    """Odd in number, and centred on the output's own sample."""

    @property
    def half(self) -> int:
        return len(self.taps) // 2


class Cascade(NamedTuple):
    filters: tuple[Filter, ...]
    stride: int
    """Input samples for each output."""
    reach: int
    """The input samples that an output needs on each side of its own."""


def _prime_factors(number: int) -> list[int] | None:
    """Ascending; None if any is large. A large one would need a long filter, whose sums float32 cannot hold."""
    found = []
    for prime in _PRIMES:
        while number % prime == 0:
            found.append(prime)
            number //= prime
    return found if number == 1 else None


def _factors(most: int) -> list[int]:
    """The last is the smallest, since only the last filter is sharp."""
    while (primes := _prime_factors(most)) is None:
        most -= 1
    factors: list[int] = []
    for prime in reversed(primes[1:]):
        if factors and factors[-1] * prime <= _JOINED_FACTOR:
            factors[-1] *= prime
        else:
            factors.append(prime)
    return factors + (primes[:1] or [1])


def _low_pass(passes: float, stops: float) -> NDArray[np.float64]:
    """By Kaiser's formulas."""
    if passes + stops >= 1:
        return np.ones(1)
    half = math.ceil((_ATTENUATION_DB - 7.95) / (14.36 * (stops - passes)) / 2)
    window = np.kaiser(2 * half + 1, 0.1102 * (_ATTENUATION_DB - 8.7))
    taps = np.sinc((passes + stops) * np.arange(-half, half + 1)) * window
    return taps / taps.sum()


@lru_cache(maxsize=64)
def cascade(rate: float, width_hz: float, headroom: float = HEADROOM) -> Cascade:
    width_hz = max(width_hz, NARROWEST * rate)
    factors, filters, stride, reach = _factors(max(1, math.floor(rate / (headroom * width_hz)))), [], 1, 0
    for number, factor in enumerate(factors, 1):
        width = width_hz / rate * stride
        # An earlier filter only has to stop what would fold onto that which the last one passes.
        stops = _STOP_WIDTHS * width if number == len(factors) else 1 / factor - _STOP_WIDTHS * width
        filters.append(Filter(factor, _low_pass(width / 2, stops)))
        stride, reach = stride * factor, reach + stride * filters[-1].half
    return Cascade(tuple(filters), stride, reach)
