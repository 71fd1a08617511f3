"""Runs of bytes that lie apart in a file, read as though they were one."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..core.block import ENDLESS
from ..core.encoding import Bytes
from .storage import Storage

Runs = Sequence[tuple[int, int]] | NDArray[np.int64]
"""The offset and size of each."""
_GATHER_BYTES = 1 << 20


class Extents:
    """They stop where the storage ends."""

    def __init__(self, storage: Storage, runs: Runs) -> None:
        self._storage, size = storage, ENDLESS if storage.size is None else storage.size
        if not isinstance(runs, np.ndarray):
            runs = np.array([(min(offset, ENDLESS), min(count, ENDLESS)) for offset, count in runs], np.int64)
        self._offsets, counts = runs.reshape(-1, 2).T
        present = np.clip(size - self._offsets, 0, counts)
        self._starts = np.concatenate(([0], np.cumsum(present)))
        self.size, self.cut_off = int(self._starts[-1]), bool((present < counts).any())

    def _index(self, at: int) -> int:
        return min(int(self._starts.searchsorted(at, "right")), len(self._offsets)) - 1

    def offset_of(self, at: int) -> int:
        """The place in the file of a place in the runs."""
        index = self._index(at)
        return int(self._offsets[index]) + min(at, self.size) - int(self._starts[index])

    def read_into(self, start: int, buffer: Bytes, share_of_cores: float) -> int:
        done, stop = 0, min(start + len(buffer), self.size)
        while start + done < stop:
            first, last = self._index(start + done), self._index(min(stop, start + done + _GATHER_BYTES) - 1)
            offset = self.offset_of(start + done)
            if last > first + 1 and self._lie_close(first, last):
                part = buffer[done : int(self._starts[last]) - start]
                count = self._gather(offset, first, last, part)
            else:
                part = buffer[done : int(self._starts[first + 1]) - start]
                count = self._storage.read_into(offset, part, share_of_cores)
            done += count
            if count < len(part):
                break
        return done

    def _lie_close(self, first: int, last: int) -> bool:
        steps = np.diff(self._offsets[first : last + 1])
        return bool((steps >= np.diff(self._starts[first : last + 1])).all() and steps.sum() < 16 * _GATHER_BYTES)

    def _gather(self, offset: int, first: int, last: int, into: Bytes) -> int:
        """Many short runs, such as packets, in one read."""
        starts = self._offsets[first:last] - offset
        stops = starts + np.diff(self._starts[first : last + 1])
        stored = memoryview(self._storage.read(offset, int(stops[-1])))
        data = b"".join([stored[a:b] for a, b in zip(starts.clip(0).tolist(), stops.tolist(), strict=True)])
        into.data[: len(data)] = data
        return len(data)
