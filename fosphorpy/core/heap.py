"""Giving freed memory back to the system.

glibc keeps it, apart for each thread. After a few hundred changes of FFT size that is most of a gigabyte.
"""

import ctypes
import math
import sys
import time

_SETTLING_S = 3.0
_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
_due = math.inf


def trim_soon() -> None:
    """Large arrays are about to be replaced."""
    global _due
    _due = min(_due, time.monotonic() + _SETTLING_S)


def trim_if_due(now: float) -> None:
    """It may take some hundredths of a second, so not on the thread that draws."""
    global _due
    if _trim and now > _due:
        _due = math.inf
        _trim(ctypes.c_size_t(0))
