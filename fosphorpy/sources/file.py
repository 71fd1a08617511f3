"""A recording on disk, whatever its container."""

import bisect
import copy
import logging
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from ..core.axis import Tuning
from ..core.block import ENDLESS, Block, Stretch
from ..core.encoding import Bytes
from ..core.errors import InputError
from ..core.options import Input
from .compression import Compressed
from .extents import Extents
from .header import Capture, Header, resolve
from .recording import Recording
from .storage import Storage

log = logging.getLogger(__name__)
_SECONDS_HINT = "; a bare number is seconds, and 48000samples is a count"
_UNPACKED_BYTES = 32 << 30


class Unbroken(NamedTuple):
    """Samples with no gap or retune among them."""

    stretch: Stretch
    tuning: Tuning
    dropped: int
    """Samples lost just before it."""


class FileRecording(Recording):
    """The samples in a storage, laid out as the first header says. It closes the storage."""

    def __init__(self, name: str, storage: Storage, options: Input, *headers: Header) -> None:
        self.storage, self.seekable = storage, not isinstance(storage, Compressed)
        info, self.packing, self.captures = resolve(name, options, *headers)
        stated, self.doubt = headers[0].extents, headers[0].doubt
        self.byte_runs = [(0, ENDLESS)] if stated is None else stated
        self._extents = Extents(storage, self.byte_runs)
        if stated is not None and self._extents.cut_off:
            log.warning("%s: is shorter than its header says; using what there is", name)
        total, spare = divmod(self._extents.size, self.packing.frame_bytes)
        if spare and storage.size is not None and total:
            log.warning("%s: ends in part of a sample, which is left out", name)
        first, stop = options.stretch(info.tuning.sample_rate)
        if first and first >= total:
            raise InputError(f"{name}: the start, sample {first}, is past the end, sample {total}" + _SECONDS_HINT)
        self._total, self.stop_sample = total, min(total, stop or total)
        self._capture_starts = [capture.start_sample for capture in self.captures]
        within = self.captures[self._capture_index(first) : self._capture_index(max(first, self.stop_sample - 1)) + 1]
        tunings = tuple(Tuning(*pair) for pair in dict.fromkeys((c.sample_rate, c.center_hz) for c in within))
        known = storage.size is not None or stated is not None
        self.info = replace(
            info,
            tuning=tunings[0],
            first_tuning=info.tuning,
            tunings=tunings if len(tunings) > 1 else (),
            samples=self.stop_sample - first if known else None,
            lost_samples=sum(capture.dropped for capture in within[1:]),
            first_sample=first,
            start_time=_time_at(within[0], first),
            origins={**info.origins, **({"samples": "option" if stop or first else "file size"} if known else {})},
        )

    def _capture_index(self, position: int) -> int:
        return max(0, bisect.bisect_right(self._capture_starts, position) - 1)

    @property
    def all_samples(self) -> int:
        return self._total

    def tuning_at(self, position: int) -> Tuning:
        return self.captures[self._capture_index(position)].tuning

    def time_at(self, position: int) -> float | None:
        return _time_at(self.captures[self._capture_index(position)], position)

    def unbroken(self) -> list[Unbroken]:
        """The whole extent, cut wherever `read` reports a gap, a loss or another tuning."""
        first, stop = self.extent
        edges = [first, *sorted({start for start in self._capture_starts if first < start < stop}), stop]
        found = [Unbroken(Stretch(first, edges[1]), self.tuning_at(first), 0)]
        for start, end in pairwise(edges[1:]):
            capture, tuning, last = self.captures[self._capture_index(start)], self.tuning_at(start), found[-1]
            if capture.gap or capture.dropped or tuning != last.tuning:
                found.append(Unbroken(Stretch(start, end), tuning, capture.dropped))
            else:
                found[-1] = last._replace(stretch=Stretch(last.stretch.start, end))
        return found

    def read(self, position: int, count: int, buffer: Bytes, share_of_cores: float = 1) -> Block | None:
        packing, index = self.packing, self._capture_index(position)
        capture = self.captures[index]
        stored = packing.room(buffer, min([position + count, *self._capture_starts[index + 1 : index + 2]]) - position)
        filled = self._extents.read_into(position * packing.frame_bytes, stored, share_of_cores)
        if not len(data := packing.unpack(stored[:filled], buffer)):
            if self.seekable and position < self._total:
                raise InputError(f"{self.info.name}: has become shorter since it was opened")
            return None
        tuning, time = capture.tuning, _time_at(capture, position)
        if position == capture.start_sample and position != self.info.first_sample:
            return Block(data, packing.encoding, tuning, position, time, capture.gap, capture.dropped)
        return Block(data, packing.encoding, tuning, position, time)

    def unpacked(self) -> Recording:
        assert isinstance(self.storage, Compressed)
        frame_bytes, first = self.packing.frame_bytes, self.info.first_sample
        start, stop = (self._extents.offset_of(position * frame_bytes) for position in (first, self.stop_sample))
        other = copy.copy(self)
        other.storage, other.seekable = self.storage.unpacked(start, stop, _UNPACKED_BYTES), True
        other._extents = Extents(other.storage, self.byte_runs)
        other._total = other.stop_sample = max(first, other._extents.size // frame_bytes)
        other.info = replace(self.info, samples=other.stop_sample - first)
        return other

    @property
    def compressed(self) -> bool:
        """Also where opening it has unpacked it."""
        return not self.storage.in_place

    def reopened(self) -> "FileRecording":
        """Of one that is not `compressed`, even once it is closed: a new one, without reading the headers again."""
        other = copy.copy(self)
        other.storage = Storage(self.storage.path)
        other._extents = Extents(other.storage, self.byte_runs)
        return other

    def close(self) -> None:
        self.storage.close()


def _time_at(capture: Capture, position: int) -> float | None:
    if capture.time is None or position == capture.start_sample:
        return capture.time
    return capture.time + (position - capture.start_sample) / capture.sample_rate if capture.sample_rate else None
