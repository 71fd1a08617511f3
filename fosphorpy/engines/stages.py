"""Removal of a DC offset, with a result that does not depend on how the input is cut."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_CHUNK = 1 << 16
_MEMORY_CHUNKS = 16


class DcRemover:
    """Subtracts the mean of about the last million samples, updated once a chunk.

    The first chunk has no past, so there each sample loses the mean up to itself.
    """

    def __init__(self) -> None:
        self._seen = 0
        self._sum: Any = 0.0
        self._mean: Any = 0.0

    def apply(self, samples: NDArray[Any]) -> None:
        wide = np.result_type(samples, np.float64)
        while len(samples):
            part, samples = np.split(samples, [_CHUNK - self._seen % _CHUNK])
            if self._seen < _CHUNK:
                running = self._sum + np.cumsum(part, dtype=wide)
                self._sum = running[-1]
                part -= (running / np.arange(self._seen + 1, self._seen + len(part) + 1)).astype(part.dtype)
            else:
                self._sum += part.sum(dtype=wide)
                part -= part.dtype.type(self._mean)
            self._seen += len(part)
            if self._seen % _CHUNK == 0:
                self._mean += (self._sum / _CHUNK - self._mean) / min(self._seen // _CHUNK, _MEMORY_CHUNKS)
                self._sum = 0.0
