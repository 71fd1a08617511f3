"""The extremes of sliding windows, and the floor under narrow humps that they give."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def sliding(pick: np.ufunc, values: NDArray[Any], length: int) -> NDArray[Any]:
    """The lowest or highest of every `length` neighbours, in as many passes as `length` has bits."""
    covered = 1
    while covered < length:
        step = min(covered, length - covered)
        values, covered = pick(values[:-step], values[step:]), covered + step
    return values


def without_humps(values: NDArray[Any], length: int) -> NDArray[Any]:
    """Cuts off what is narrower than `length`, and keeps slopes and steps. It has `length - 1` fewer at each end."""
    return sliding(np.maximum, sliding(np.minimum, values, length), length)
