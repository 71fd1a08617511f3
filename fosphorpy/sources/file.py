"""A recording on disk, whatever its container."""

import bisect
import itertools
import logging
from dataclasses import replace

from ..core.axis import Tuning
from ..core.block import ENDLESS, Block
from ..core.encoding import Bytes
from ..core.errors import InputError
from ..core.options import Input
from .header import Capture, Header, resolve
from .recording import Recording
from .storage import Compressed, Storage

log = logging.getLogger(__name__)
_SECONDS_HINT = "; a bare number is seconds, and 48000samples is a count"


class FileRecording(Recording):
    def __init__(self, name: str, storage: Storage, options: Input, *headers: Header) -> None:
        self._storage, self.seekable = storage, not isinstance(storage, Compressed)
        info, self._packing, self._captures = resolve(name, options, *headers)
        size = ENDLESS if storage.size is None else storage.size
        extents = [(0, size)] if headers[0].extents is None else headers[0].extents
        if any(offset + count > size for offset, count in extents):
            log.warning("%s: is shorter than its header says; using what there is", name)
        self._offsets = [offset for offset, _ in extents]
        self._starts = [0, *itertools.accumulate(max(0, min(count, size - offset)) for offset, count in extents)]
        total, spare = divmod(self._starts[-1], self._packing.frame_bytes)
        if spare and storage.size is not None and total:
            log.warning("%s: ends in part of a sample, which is left out", name)
        first, stop = options.stretch(info.tuning.sample_rate)
        if first and first >= total:
            raise InputError(f"{name}: the start, sample {first}, is past the end, sample {total}" + _SECONDS_HINT)
        self._total, self.stop_sample = total, min(total, stop or total)
        self._capture_starts = [capture.start_sample for capture in self._captures]
        within = self._captures[self._capture_index(first) : self._capture_index(max(first, self.stop_sample - 1)) + 1]
        tunings = tuple(dict.fromkeys(Tuning(capture.sample_rate, capture.center_hz) for capture in within))
        known = storage.size is not None or headers[0].extents is not None
        self.info = replace(
            info,
            tuning=tunings[0],
            first_tuning=info.tuning,
            tunings=tunings if len(tunings) > 1 else (),
            samples=self.stop_sample - first if known else None,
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
        capture = self._captures[self._capture_index(position)]
        return Tuning(capture.sample_rate, capture.center_hz)

    def read(self, position: int, count: int, buffer: Bytes, share_of_cores: float = 1) -> Block | None:
        packing, index = self._packing, self._capture_index(position)
        capture = self._captures[index]
        stored = packing.room(buffer, min([position + count, *self._capture_starts[index + 1 : index + 2]]) - position)
        data = packing.unpack(stored[: self._fill(position * packing.frame_bytes, stored, share_of_cores)], buffer)
        if not len(data):
            if self.seekable and position < self._total:
                raise InputError(f"{self.info.name}: has become shorter since it was opened")
            return None
        tuning, time = Tuning(capture.sample_rate, capture.center_hz), _time_at(capture, position)
        if position == capture.start_sample and position != self.info.first_sample:
            return Block(data, packing.encoding, tuning, position, time, capture.gap, capture.dropped)
        return Block(data, packing.encoding, tuning, position, time)

    def _fill(self, start: int, buffer: Bytes, share_of_cores: float) -> int:
        """Reads from the extents as though they were one run of bytes."""
        done = 0
        while done < len(buffer) and start + done < self._starts[-1]:
            extent = bisect.bisect_right(self._starts, start + done) - 1
            part = buffer[done : self._starts[extent + 1] - start]
            offset = self._offsets[extent] + start + done - self._starts[extent]
            count = self._storage.read_into(offset, part, share_of_cores)
            done += count
            if count < len(part):
                break
        return done

    def close(self) -> None:
        self._storage.close()


def _time_at(capture: Capture, position: int) -> float | None:
    if capture.time is None or position == capture.start_sample:
        return capture.time
    return capture.time + (position - capture.start_sample) / capture.sample_rate if capture.sample_rate else None
