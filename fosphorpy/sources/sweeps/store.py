"""Sweeps that can be read anywhere and again: in memory, or in a temporary file."""

import bisect
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...core.axis import Tuning
from ...core.block import Block, Info
from ...core.encoding import Bytes
from ...core.errors import InputError
from ...core.sweep_block import SweepBlock, joined
from ..recording import Recording

_READ_BYTES, _READ_BLOCKS = 1 << 20, 256


def within(block: SweepBlock, start: int, stop: int) -> Block:
    """Where all of that stretch is a pause, it is an empty block at the stretch's end."""
    if block.position < stop:
        return block.between(start, stop)
    return replace(block.part(0, 0), position=stop, time=block.time_at(stop))


class SweepRecording(Recording):
    """Of the blocks that there are when it is made. More may be added to the `outlines` meanwhile."""

    in_memory = True

    def __init__(self, info: Info, outlines: Sequence[Block], load: Callable[[int], SweepBlock]) -> None:
        self._outlines, self._count, self._load = outlines, len(outlines), load
        first, self.stop_sample = outlines[0], outlines[-1].stop
        place = {"first_sample": first.position, "samples": self.stop_sample - first.position}
        self.info = replace(info, encoding=first.encoding, tuning=first.tuning, start_time=first.time, **place)  # type: ignore[arg-type]

    def _index(self, position: int) -> int:
        return bisect.bisect_right(self._outlines, position, hi=self._count, key=lambda outline: outline.stop)

    def tuning_at(self, position: int) -> Tuning:
        return self._outlines[min(self._index(position), self._count - 1)].tuning

    def read(self, position: int, count: int, buffer: Bytes, share_of_cores: float = 1) -> Block | None:
        if (first := self._index(position)) == self._count:
            return None
        blocks, size = [self._load(first)], 0
        for index in range(first + 1, min(first + _READ_BLOCKS, self._count)):
            size, following = size + len(blocks[-1].data), self._outlines[index]
            if size >= _READ_BYTES or following.position >= position + count or not following.follows(blocks[-1]):
                break
            blocks.append(self._load(index))
        return within(joined(blocks), position, position + count)


class Store:
    """A temporary file, which goes when its last recording does. One thread adds, and any may read."""

    def __init__(self, name: str) -> None:
        self.outlines: list[SweepBlock] = []
        self._name, self._room = name, shutil.disk_usage(tempfile.gettempdir()).free // 2
        self._file, self._lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
        self.close = weakref.finalize(self, self._file.close)
        self._offsets = [0]

    def add(self, block: SweepBlock) -> None:
        data = b"".join(each.tobytes() for each in (block.starts, block.lengths, block.data))
        if self._offsets[-1] + len(data) > self._room:
            raise InputError(f"{self._name}: there is no room for its sweeps in {tempfile.gettempdir()}")
        with self._lock:
            self._file.seek(self._offsets[-1])
            self._file.write(data)
        self._offsets.append(self._offsets[-1] + len(data))
        self.outlines.append(block.emptied())

    def _load(self, index: int) -> SweepBlock:
        outline, (start, stop) = self.outlines[index], self._offsets[index : index + 2]
        with self._lock:
            self._file.seek(start)
            data = np.frombuffer(self._file.read(stop - start), np.uint8)
        sweeps = len(data) // (16 + 4 * len(outline.tuning.bins))
        starts, lengths = data[: 16 * sweeps].view(np.int64).reshape(2, sweeps)
        return replace(outline, data=data[16 * sweeps :], starts=starts, lengths=lengths)

    def recording(self, info: Info) -> SweepRecording:
        return SweepRecording(info, self.outlines, self._load)
