"""A stream's newest samples, kept so that they can be examined like a file."""

import bisect
import threading
import weakref
from collections import deque
from collections.abc import Iterable
from dataclasses import replace

from ..core.axis import Tuning
from ..core.block import ENDLESS, Block, Info, Stretch
from ..core.encoding import Bytes
from ..core.sweep_block import SweepBlock
from .recording import Recording
from .sweeps.store import SweepRecording

LOOK_BACK_BYTES = 256 << 20
_BLOCK_BYTES = 512
"""What a block costs beside its samples, at most."""
_EVERYTHING = Stretch(0, ENDLESS)


def _size(block: Block) -> int:
    return (block.nbytes if isinstance(block, SweepBlock) else len(block.data)) + _BLOCK_BYTES


class HeldRecording(Recording):
    """Samples in memory. Where some were lost there is a hole, and `read` goes on after it."""

    def __init__(self, info: Info, kept: Iterable[Block]) -> None:
        self._kept = list(kept)
        self._stops = [each.stop for each in self._kept]
        first, self.stop_sample = self._kept[0], self._stops[-1]
        self.info = replace(
            info,
            encoding=first.encoding,
            tuning=first.tuning,
            first_sample=first.position,
            samples=self.stop_sample - first.position,
            start_time=first.time,
        )

    def tuning_at(self, position: int) -> Tuning:
        return self._kept[min(bisect.bisect_right(self._stops, position), len(self._kept) - 1)].tuning

    def read(self, position: int, count: int, buffer: Bytes, share_of_cores: float = 1) -> Block | None:
        index, stop = bisect.bisect_right(self._stops, position), position + count
        if index == len(self._kept) or (first := self._kept[index]).position >= stop:
            return None
        first, width = first.part(max(0, position - first.position)), first.encoding.sample_bytes
        room, filled = buffer[: min(stop - first.position, len(buffer) // width) * width], 0
        for kept in map(self._kept.__getitem__, range(index, len(self._kept))):
            if filled == len(room) or (filled and not kept.follows(replace(first, data=room[:filled]))):
                break
            part = kept.part(first.position + filled // width - kept.position).data[: len(room) - filled]
            room[filled : filled + len(part)] = part
            filled += len(part)
        return replace(first, data=room[:filled])


def _recording_of(info: Info, kept: list[Block]) -> Recording:
    sweeps = [each for each in kept if isinstance(each, SweepBlock)]
    return SweepRecording(info, sweeps, sweeps.__getitem__) if sweeps else HeldRecording(info, kept)


class Hold:
    """Samples that stay while the stream goes on. It takes more while it is `growing`. Any thread may read it."""

    def __init__(self, info: Info, kept: Iterable[Block], until: int) -> None:
        self._info, self._kept, self._until = info, deque(kept), until
        self.size = sum(_size(each) for each in self._kept)
        self._lock = threading.Lock()
        self._recording: Recording | None = None

    @property
    def growing(self) -> bool:
        return self._kept[-1].stop < self._until

    @property
    def recording(self) -> Recording:
        with self._lock:
            self._recording = self._recording or _recording_of(self._info, list(self._kept))
            return self._recording

    def add(self, kept: Block) -> None:
        with self._lock:
            if kept.tuning != self._kept[-1].tuning:
                self._until = 0
                return
            self._kept.append(kept)
            self.size, self._recording = self.size + _size(kept), None
            while self.size > LOOK_BACK_BYTES and len(self._kept) > 1:
                self.size -= _size(self._kept.popleft())


class LookBack:
    """Its holds count against its memory, but leave it an eighth. Only one thread at a time may call it."""

    def __init__(self, info: Info, seconds: float) -> None:
        self.seconds, self._info = seconds, info
        self._kept: deque[Block] = deque()
        self._size = 0
        self._holds: list[weakref.ref[Hold]] = []

    def keep(self, kept: Block) -> None:
        """Nobody may change its samples from now on."""
        if not kept.samples:
            return
        room = LOOK_BACK_BYTES
        self._holds = [each for each in self._holds if each()]
        for hold in filter(None, (each() for each in self._holds)):
            if hold.growing:
                hold.add(kept)
            room = max(room - hold.size, LOOK_BACK_BYTES // 8)
        self._kept.append(kept)
        self._size += _size(kept)
        oldest = kept.stop - self.seconds * kept.tuning.clock_rate
        while self._kept and (self._size > room or self._kept[0].stop <= oldest):
            self._size -= _size(self._kept.popleft())

    def most_samples(self) -> float:
        """At the newest rate and format."""
        newest = self._kept[-1]
        most = LOOK_BACK_BYTES / newest.encoding.sample_bytes
        if isinstance(newest, SweepBlock):
            most *= newest.tuning.period / len(newest.tuning.bins)
        return min(self.seconds * newest.tuning.clock_rate, most)

    @property
    def extent(self) -> Stretch | None:
        return Stretch(self._kept[0].position, self._kept[-1].stop) if self._kept else None

    def hold(self, within: Stretch = _EVERYTHING, until: int = 0) -> Hold | None:
        """What there is of a stretch, and what is yet to come `until` a place. None if there is nothing."""
        kept = [each for each in self._kept if each.stop > within.start and each.position < within.stop]
        if not kept:
            return None
        hold = Hold(self._info, kept, until)
        self._holds.append(weakref.ref(hold))
        return hold

    def clear(self) -> None:
        self._kept, self._size = deque(), 0
