"""The transform on the host: FFTW's, or numpy's where pyFFTW is not installed."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray


@cache
def find_fftw() -> Any:
    """pyFFTW or None. It imports scipy and Dask where it finds them, which can take a second."""
    try:
        import pyfftw
    except ImportError:
        return None
    return pyfftw


class Transform:
    """Rows of `points` to as many rows of bins. One thread at a time may use it."""

    def __init__(self, rows: int, size: int, with_fftw: bool) -> None:
        pyfftw = find_fftw() if with_fftw else None
        zeros = pyfftw.zeros_aligned if pyfftw else np.zeros
        self.points: NDArray[np.complex64] = zeros((rows, size), np.complex64)
        self._bins: NDArray[np.complex64] = zeros((rows, size), np.complex64)
        # Each spectrum must come out the same wherever it falls in a piece, so there is only this plan.
        self._plan = pyfftw and pyfftw.FFTW(self.points, self._bins, flags=("FFTW_ESTIMATE", "FFTW_DESTROY_INPUT"))

    def bins(self, rows: int) -> NDArray[np.complex64]:
        """Of the first rows of `points`, which are spoilt. The array holds until the next call."""
        if self._plan:
            self._plan.execute()
        else:
            # numpy takes the last rows singly and the rest in vectors. In float64 both round to the same.
            self._bins[:rows] = np.fft.fft(self.points[:rows].astype(np.complex128))
        return self._bins[:rows]
