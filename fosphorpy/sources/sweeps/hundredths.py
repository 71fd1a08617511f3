"""Levels with two decimals, as hackrf_sweep and rtl_power print them, read many at a time.

numpy.loadtxt takes a whole core for a HackRF's 3.3 million a second, and leaves no time to draw them.
"""

import numpy as np
from numpy.typing import NDArray

_COMMA, _SPACE, _MINUS, _POINT, _ZERO = b", -.0"
_LEAD = "000000,"
"""So that every level has room for three digits before it."""


def two_decimal_levels(rows: list[str], values: int) -> NDArray[np.float32] | None:
    """None unless each row is so many levels like -71.38, between commas that a space may follow."""
    data = np.frombuffer(f"{_LEAD}{','.join(rows)},".encode("ascii", "replace"), np.uint8)
    commas = np.flatnonzero(data == _COMMA)
    row_ends = commas[0] + np.cumsum([len(row) + 1 for row in rows])
    if len(commas) != 1 + len(rows) * values or (commas[values::values] != row_ends).any():
        return None
    starts, points = commas[:-1] + 1, commas[1:] - 3
    starts += data[starts] == _SPACE
    is_negative = data[starts] == _MINUS
    whole_digits = points - starts - is_negative
    if whole_digits.min() < 1 or whole_digits.max() > 3 or (data[points] != _POINT).any():
        return None
    hundredths = np.zeros(len(points), np.int32)
    for place in (-3, -2, -1, 1, 2):
        digits = data[points + place] - np.uint8(_ZERO)
        if place < -1:
            digits *= whole_digits >= -place
        if digits.max() > 9:
            return None
        hundredths = 10 * hundredths + digits
    return (hundredths / np.where(is_negative, -100.0, 100.0)).astype(np.float32).reshape(len(rows), values)
