"""Steps on blocks before the transform. No result depends on how the input is cut."""

from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..core.axis import Tuning
from ..core.block import ENDLESS, Block
from ..core.encoding import CF32, Bytes, Encoding
from ..core.options import Settings
from .down_converter import DownConverter, MakeFilters

_CHUNK = 1 << 16
_MEMORY_CHUNKS = 16


class Stage(Protocol):
    @property
    def most_samples(self) -> int:
        """The longest block that it takes."""

    def buffer(self, size: int) -> Bytes:
        """Memory from which it takes the next block fastest."""

    def apply(self, block: Block) -> Block:
        """A block of floats, which holds until the next call. The one given stays as it is."""

    def take_bad_samples(self) -> int:
        """Those that it has made zero since the last call, and that the engine therefore cannot count."""

    def reset(self) -> None:
        """Forgets all samples so far. It is called at each gap, retune and clear."""

    def close(self) -> None: ...


class Stages:
    """Those that some settings ask for, in order."""

    def __init__(self, settings: Settings, tuning: Tuning, make_filters: MakeFilters) -> None:
        self._stages: list[Stage] = [DcRemover()] if settings.remove_dc else []
        if settings.span:
            self._stages.append(DownConverter(settings.span, tuning, make_filters))

    @property
    def first(self) -> Stage | None:
        return self._stages[0] if self._stages else None

    @property
    def most_samples(self) -> int:
        return min((stage.most_samples for stage in self._stages), default=ENDLESS)

    def apply(self, block: Block) -> tuple[Block, int]:
        """With the number of bad samples that have been made zero."""
        bad_samples = 0
        for stage in self._stages:
            block = stage.apply(block)
            bad_samples += stage.take_bad_samples()
        return block, bad_samples

    def reset(self) -> None:
        for stage in self._stages:
            stage.reset()

    def close(self) -> None:
        while self._stages:
            self._stages.pop().close()


def filtered_encoding(settings: Settings, encoding: Encoding) -> Encoding:
    """What goes into a down-converter among those stages."""
    return encoding.as_float() if settings.remove_dc else encoding


def staged_encoding(settings: Settings, encoding: Encoding) -> Encoding:
    """What comes out of those stages."""
    return CF32 if settings.span else filtered_encoding(settings, encoding)


class DcRemover:
    """Subtracts the mean of about the last million good samples, updated once a chunk.

    The first chunk has no past, so there each sample loses the mean up to itself.
    """

    most_samples = 1 << 20

    def __init__(self) -> None:
        self._buffer: Bytes = np.empty(0, np.uint8)
        self.reset()

    def buffer(self, size: int) -> Bytes:
        if len(self._buffer) < size:
            self._buffer = np.empty(size, np.uint8)
        return self._buffer[:size]

    def take_bad_samples(self) -> int:
        return 0

    def close(self) -> None:
        pass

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
