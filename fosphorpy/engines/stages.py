"""Steps on blocks before the transform. No result depends on how the input is cut."""

from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..core.block import Block
from ..core.options import Settings

_CHUNK = 1 << 16
_MEMORY_CHUNKS = 16


class Stage(Protocol):
    def apply(self, block: Block) -> Block:
        """A new block, in the encoding `as_float`. The one given stays as it is."""

    def reset(self) -> None:
        """Forgets all samples so far. It is called at each gap, retune and clear."""


def stages_for(settings: Settings) -> list[Stage]:
    return [DcRemover()] if settings.remove_dc else []


class DcRemover:
    """Subtracts the mean of about the last million good samples, updated once a chunk.

    The first chunk has no past, so there each sample loses the mean up to itself.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._seen = self._good = self._chunks = 0
        self._sum: Any = 0.0
        self._mean: Any = 0.0

    def apply(self, block: Block) -> Block:
        encoding, width, start = block.encoding, block.encoding.sample_bytes, 0
        out = np.empty(block.samples, np.float32 if encoding.real else np.complex64)
        while start < len(out):  # a chunk at a time, which stays in the cache from its decoding on
            part = encoding.decode(block.data[start * width :][: (_CHUNK - self._seen % _CHUNK) * width])
            np.subtract(part, self._take_in(part), out=out[start : start + len(part)])
            start, self._seen = start + len(part), self._seen + len(part)
            if self._seen % _CHUNK == 0 and self._good:
                self._chunks += 1
                self._mean += (self._sum / self._good - self._mean) / min(self._chunks, _MEMORY_CHUNKS)
                self._sum, self._good = 0.0, 0
        return replace(block, data=out.view(np.uint8), encoding=encoding.as_float())

    def _take_in(self, part: NDArray[Any]) -> NDArray[Any]:
        """Returns what to subtract from it."""
        wide, mean = np.result_type(part, np.float64), self._mean
        if not self._chunks:
            counts = self._good + np.cumsum(~np.isnan(part))
            mean = (self._sum + np.nancumsum(part, dtype=wide)) / np.maximum(counts, 1)
        total, good = part.sum(dtype=wide), len(part)
        if np.isnan(total):
            total, good = np.nansum(part, dtype=wide), int(np.count_nonzero(~np.isnan(part)))
        self._sum, self._good = self._sum + total, self._good + good
        return np.asarray(mean, part.dtype)
