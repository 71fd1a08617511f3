"""Samples that can be read anywhere and again, and playing them."""

import bisect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.axis import Tuning
from ..core.block import ENDLESS, Block, Info, Stretch
from ..core.encoding import Bytes, Encoding, encode_array
from ..core.errors import InputError
from ..core.options import Input
from .base import Source
from .header import Header, resolve


class Recording(ABC):
    """Read-only access to any stretch, from any thread. It has no position; a `Player` has."""

    info: Info
    stop_sample: int
    """One past the last sample that is wanted. Where the length is unknown, the end may come before it."""
    in_memory = False
    doubt = ""
    """Why the axis may be wrong."""
    seekable = True
    """Whether every stretch is quick to reach, as it is not in a compressed file."""
    files: tuple[Path, ...] = ()

    @abstractmethod
    def read(self, position: int, count: int, buffer: Bytes, share_of_cores: float = 1) -> Block | None:
        """Up to `count` samples: as many as fit `buffer`, and none past a gap or a retune. None at the end."""

    @property
    def extent(self) -> Stretch:
        return Stretch(self.info.first_sample, self.stop_sample)

    @property
    def all_samples(self) -> int:
        """How many `read` can give: with those before the start that was asked for, and after the end."""
        return self.extent.length

    def tuning_at(self, position: int) -> Tuning:
        return self.info.tuning

    def time_at(self, position: int) -> float | None:
        """The Unix time of a sample, where it can be told without reading."""
        return None

    def blocks(self, stretch: Stretch, buffer_for: Callable[[int], Bytes]) -> Iterator[Block]:
        """All of a stretch. `buffer_for` is told how many samples are left, and its memory sets each block's size."""
        position = stretch.start
        while (left := stretch.stop - position) > 0 and (block := self.read(position, left, buffer_for(left))):
            yield block
            position = block.stop

    def unpacked(self) -> "Recording":
        """For one that is not `seekable`: a copy that is. Raises InputError if there is no room for that."""
        return self

    def close(self) -> None:  # noqa: B027 (only a file has anything to close)
        pass


class ArrayRecording(Recording):
    in_memory = True

    def __init__(self, samples: Any, options: Input) -> None:
        if options.gain_db is not None:
            raise InputError("only a radio has a gain to set")
        data, encoding = encode_array(samples, None if options.format is None else Encoding.named(options.format))
        info = resolve("the array", replace(options, format=None), Header("array", encoding=encoding))[0]
        self._whole = Block(data, info.encoding, info.tuning, 0)
        first, stop = options.stretch(info.tuning.sample_rate)
        self.info = replace(info, first_sample=first, samples=self._whole.part(first, stop).samples)
        self.stop_sample = min(stop or ENDLESS, self._whole.samples)

    @property
    def all_samples(self) -> int:
        return self._whole.samples

    def read(self, position: int, count: int, buffer: Bytes, share_of_cores: float = 1) -> Block | None:
        return self._whole.part(position, position + count) if position < self._whole.samples else None


class Relabelled(Recording):
    """Another recording, with a corrected rate or centre."""

    def __init__(self, recording: Recording, labels: Mapping[str, Any]) -> None:
        self._recording, self._labels, self.stop_sample = recording, labels, recording.stop_sample
        self.info = replace(recording.info, tuning=recording.info.relabelled(recording.info.tuning, labels))

    @property
    def all_samples(self) -> int:
        return self._recording.all_samples

    def tuning_at(self, position: int) -> Tuning:
        return self._recording.info.relabelled(self._recording.tuning_at(position), self._labels)

    def read(self, position: int, count: int, buffer: Bytes, share_of_cores: float = 1) -> Block | None:
        block = self._recording.read(position, count, buffer, share_of_cores)
        return block and replace(block, tuning=self._recording.info.relabelled(block.tuning, self._labels))


class Player(Source):
    """A cursor over a recording. It knows which stretches it has played, so that an event fires once."""

    kind = "file"

    def __init__(self, recording: Recording) -> None:
        super().__init__()
        self.recording, self.doubt = recording, recording.doubt
        self.info, self.files, self.in_memory = recording.info, recording.files, recording.in_memory
        self._position = self.info.first_sample
        self._forget = False
        self._edges: list[int] = []
        """The starts and stops of the played stretches, in turn."""

    def make_seekable(self) -> None:
        """Before the first read: goes over to a copy of a recording that is not."""
        copy = self.recording.unpacked()
        self.recording.close()
        self.recording, self.info = copy, copy.info

    @property
    def snapshot(self) -> Recording:
        """What there is to examine. Any thread may ask."""
        return self.recording

    def time_at(self, position: int) -> float | None:
        return self.recording.time_at(position)

    def forget_played(self) -> None:
        self._forget = True

    def seek(self, position: int) -> None:
        self._position = min(max(position, self.info.first_sample), self.recording.stop_sample)

    def read(self, buffer: Bytes) -> Block | None:
        return self.read_up_to(ENDLESS, buffer)

    def read_up_to(self, samples: int, buffer: Bytes) -> Block | None:
        if self._forget:
            self._forget, self._edges = False, []
        start, edges = self._position, self._edges
        index = bisect.bisect_right(edges, start)
        count = min([self.recording.stop_sample, *edges[index : index + 1]]) - start
        if count <= 0 or self.interrupted.is_set():
            return None
        # A display's frames would wait if more cores were copying.
        block = self.recording.read(start, count, buffer, 0.5 if self.shown else 1)
        if block is None:
            return None
        block = block.part(0, samples) if block.samples > samples else block
        self._position = block.stop
        low, high = bisect.bisect_left(edges, start), bisect.bisect_right(edges, self._position)
        edges[low:high] = [edge for edge, place in ((start, low), (self._position, high)) if place % 2 == 0]
        return replace(block, replay=index % 2 == 1)

    def close(self) -> None:
        super().close()
        self.recording.close()


def examinable(source: Source) -> Player | None:
    """A file, if it can be. A compressed one is unpacked and plays from the copy, or failing that cannot."""
    if not isinstance(source, Player):
        return None
    if not source.recording.seekable:
        with suppress(InputError, OSError):  # damage is reported when playback reaches it
            source.make_seekable()
    return source if source.recording.seekable and source.recording.extent.length > 0 else None
