"""The down-converter's sums for the FFTW engine: in float64, as products of matrices."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.encoding import Bytes, Encoding
from ..core.span import Filter
from .down_converter import TURN, Mixing, Pass, rotation

_RUN = 4096
Planes = NDArray[np.float64]
"""I in one row and Q in another."""


class _Decimator:
    def __init__(self, each: Filter) -> None:
        # A row of samples gives `outputs` at once, and they need nothing beyond the row after it.
        self._outputs = max(8, -(-len(each.taps) // each.factor))
        self._row = self._outputs * each.factor
        self._matrix = np.zeros((2 * self._row, self._outputs))
        for output in range(self._outputs):
            self._matrix[output * each.factor :][: len(each.taps), output] = each.taps
        self._samples: Planes = np.zeros((2, 0))

    def room(self, held: int, count: int) -> Planes:
        """Where to put new samples. Whatever lies after them is finite, and meets only zeros."""
        if self._samples.shape[1] < (needed := held + count + 3 * self._row):
            old, self._samples = self._samples, np.zeros((2, needed))
            self._samples[:, :held] = old[:, :held]
        return self._samples[:, held : held + count]

    def run(self, step: Pass, into: Planes) -> None:
        rows, size = -(-step.outputs // self._outputs), self._row
        for plane, out in zip(self._samples, into, strict=True):
            table = plane[step.first :][: (rows + 1) * size].reshape(-1, size)
            out[:] = (table[:-1] @ self._matrix[:size] + table[1:] @ self._matrix[size:]).ravel()[: step.outputs]
            plane[: step.left] = plane[step.used : step.used + step.left]


class NumpyFilters:
    """`Filters` on the host. One thread at a time may call it."""

    most_samples = 1 << 16
    """So few that they stay in the cache."""

    def __init__(self, filters: tuple[Filter, ...]) -> None:
        self._decimators = list(map(_Decimator, filters))
        self._turn: tuple[int, NDArray[np.complex128]] | None = None

    def buffer(self, size: int) -> Bytes:
        return np.empty(size, np.uint8)

    def _oscillator(self, mixing: Mixing, count: int) -> NDArray[np.complex128]:
        if self._turn is None or self._turn[0] != mixing.step:
            self._turn = mixing.step, rotation(np.arange(_RUN, dtype=np.uint64) * np.uint64(mixing.step))
        first, skip = divmod(mixing.position, _RUN)
        runs = range(first, first + (skip + count) // _RUN + 1)
        starts = mixing.gain * rotation(np.array([run * _RUN * mixing.step % TURN for run in runs], np.uint64))
        return (starts[:, None] * self._turn[1]).ravel()[skip : skip + count]

    def run(
        self, data: Bytes, encoding: Encoding, mixing: Mixing, passes: Sequence[Pass], is_loaded: bool
    ) -> tuple[Bytes, int]:
        samples, bad = encoding.decode(data), encoding.bad(data)
        if bad is not None:
            samples[bad] = 0
        mixed = self._oscillator(mixing._replace(gain=mixing.gain * max(1.0, encoding.full_scale)), len(samples))
        mixed *= samples
        self._decimators[0].room(passes[0].held, len(mixed))[:] = mixed.view(np.float64).reshape(-1, 2).T
        out = np.empty((passes[-1].outputs, 2), np.float32)
        later = zip(self._decimators[1:], passes, passes[1:], strict=False)
        targets: list[NDArray[Any]] = [decimator.room(own.held, before.outputs) for decimator, before, own in later]
        targets.append(out.T)
        for decimator, step, target in zip(self._decimators, passes, targets, strict=True):
            decimator.run(step, target)
        return out.reshape(-1).view(np.uint8), 0 if bad is None else int(bad.sum())

    def close(self) -> None:
        pass
