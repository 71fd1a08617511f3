"""Deciding which samples to record: the pre-roll, and the recordings that are open."""

import logging
from collections import deque
from dataclasses import dataclass, replace
from pathlib import Path

from ..core.axis import Tuning
from ..core.block import Block
from ..core.encoding import Encoding
from ..core.errors import InputError
from ..core.files import PathLike
from ..core.units import checked
from ..triggers.trigger import Event
from .writer import Recording, Writer

log = logging.getLogger(__name__)
PRE_ROLL_BYTES = 1 << 30
_MOST_OPEN = 64


@dataclass
class _Take:
    """The recording of one event."""

    recording: Recording
    event_start: int
    written_to: int
    stop: int
    ended: bool = False


class Recorder:
    def __init__(self, folder: PathLike, pre_s: float, post_s: float, limit_bytes: int | None, patient: bool) -> None:
        """A `patient` recorder waits for the disk, which only an input that can wait allows."""
        self._pre_s = checked("the pre-roll in seconds", pre_s, 0, 3600)
        self._post_s = checked("the post-roll in seconds", post_s, 0, 3600)
        limit = None if limit_bytes is None else int(checked("the recording limit in bytes", limit_bytes, 1, 1e18))
        self.writer = Writer(Path(folder), limit, patient)
        self.takes_events = True
        self._kept: deque[Block] = deque()
        self._takes: list[_Take] = []
        self._plain: Recording | None = None
        self._plain_wanted = False
        self._keep_samples = self._pre = self._post = 0
        self._crowded = False

    @property
    def recording(self) -> bool:
        return self._plain_wanted

    @property
    def busy(self) -> bool:
        """Whether an event's recording still awaits samples."""
        return bool(self._takes)

    def check_pre_roll(self, tuning: Tuning, encoding: Encoding, lag: float = 0) -> None:
        size = (self._pre_s * tuning.clock_rate + lag) * encoding.sample_bytes
        if size > PRE_ROLL_BYTES:
            raise InputError(f"the pre-roll would need {size / 2**30:.1f} GiB of memory; the limit is 1 GiB")

    def set_recording(self, wanted: bool) -> None:
        """Starts or stops plain recording."""
        self._plain_wanted = wanted
        if not wanted:
            self._close_plain()

    def _close_plain(self) -> None:
        if self._plain:
            self.writer.close(self._plain)
        self._plain = None

    def take(self, block: Block, gap: bool, lag: int | None) -> None:
        """Keeps a copy. `lag` is how long before this block's end an event may yet start; None with no trigger."""
        if gap or block.replay or (self._kept and self._kept[-1].encoding != block.encoding):
            self._cut_takes()
        if lag is None and self._takes:  # the trigger has gone, but its last post-roll has not
            lag = 0
        elif lag is None:
            self._kept.clear()
        if block.replay or not block.samples or (lag is None and not self._plain_wanted):
            return
        block = replace(block, data=block.data.copy(), gap=gap)
        if self._plain_wanted:
            if self._plain and not self._plain.accepts(block):
                self._close_plain()
            self._plain = self._plain or self.writer.open("recording", block)
            self.writer.write(self._plain, block)
        if lag is not None:
            self.check_pre_roll(block.tuning, block.encoding, lag)
            self._pre, self._post = (
                round(seconds * block.tuning.clock_rate) for seconds in (self._pre_s, self._post_s)
            )
            self._keep_samples = self._pre + lag
            self._kept.append(replace(block, gap=False, dropped=0))

    def _take_for(self, start: int, stop: int) -> _Take | None:
        take = next((each for each in self._takes if each.event_start == start), None)
        if take is None and self._kept:
            self._write_out()
            if len(self._takes) >= _MOST_OPEN:
                if not self._crowded:
                    log.warning("more than %d recordings overlap, so some events get none; set a hold-off", _MOST_OPEN)
                self._crowded = True
                return None
            first = max(start - self._pre, self._kept[0].position)
            block = next(b for b in self._kept if b.position + b.samples > first)
            take = _Take(self.writer.open("event", block.part(first - block.position)), start, first, stop)
            self._takes.append(take)
        if take:
            take.stop = stop + self._post
        return take

    def event(self, event: Event) -> None:
        if take := self._take_for(event.start_sample, event.stop_sample):
            take.recording.event, take.ended = event, True

    def advance(self, under_way: tuple[int, int] | None) -> None:
        """Writes what is now certain to be wanted, given the start and present stop of any event under way."""
        if under_way:
            self._take_for(*under_way)
        self._write_out()
        while len(self._kept) > 1 and self._kept[1].position <= self._end - self._keep_samples:
            self._kept.popleft()

    @property
    def _end(self) -> int:
        return self._kept[-1].position + self._kept[-1].samples

    def _write_out(self) -> None:
        for take in list(self._takes):
            pending = []
            for block in reversed(self._kept):
                if block.position + block.samples <= take.written_to:
                    break
                if block.position < take.stop:
                    pending.append(block.part(max(0, take.written_to - block.position), take.stop - block.position))
            for part in reversed(pending):
                if part.samples:
                    self.writer.write(take.recording, part)
                    take.written_to = part.position + part.samples
            if take.ended and take.written_to >= take.stop:
                self.writer.close(take.recording)
                self._takes.remove(take)

    def _cut_takes(self) -> None:
        self._write_out()
        for take in self._takes:
            self.writer.close(take.recording)
        self._takes.clear()
        self._kept.clear()

    def cut(self) -> None:
        """Ends every recording with what it has."""
        self._cut_takes()
        self.set_recording(False)

    def close(self) -> None:
        self.cut()
        self.writer.finish()
