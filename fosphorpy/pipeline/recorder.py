"""Deciding which samples to record: the pre-roll, and the recordings that are open."""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ..core.axis import ASSUMED_RATE, Axis, Tuning
from ..core.block import Block
from ..core.encoding import CF32, Encoding
from ..core.errors import InputError
from ..core.options import Events, Options
from ..core.units import Range
from ..sources.containers.sigmf_writer import Note, SigmfWriter
from ..triggers.annotation import annotation_fields
from ..triggers.trigger import Event, Trigger
from ..triggers.watch import UnderWay
from .band_recording import recorded_band
from .writer import Writer

PRE_ROLL_BYTES = 1 << 30
_MOST_OPEN = 64
_LONG_ROWS = 256
_DETECTION_LAG_ROWS = 1024
"""By then a signal is under way, even one so weak that only its lasting shows it."""


def _samples_to_keep(pre_s: float, trigger: Trigger | None, axis: Axis, rate: float) -> int:
    """An event is known only some time after its start."""
    lag_s, lag_rows = 0.0, 0
    if trigger:
        lag_s = trigger.min_duration_s + 2 * trigger.dwell_s + (trigger.merge_gap_s if trigger.min_duration_s else 0)
        lag_rows = _DETECTION_LAG_ROWS if trigger.detect else 0
    return round(pre_s * rate) + round(lag_s * rate) + 2 * axis.least_samples + lag_rows * axis.window_samples


def check_pre_roll(options: Options, tuning: Tuning, encoding: Encoding) -> None:
    events = options.events
    axis = options.settings.axis(tuning, encoding.real)
    samples = _samples_to_keep(events.pre_s, events.trigger, axis, tuning.clock_rate) // axis.stride
    if (
        events.record is not None
        and (size := samples * (CF32 if axis.span else encoding).sample_bytes) > PRE_ROLL_BYTES
    ):
        needs = "the pre-roll, with the time that the trigger takes to fire," if events.trigger else "the pre-roll"
        raise InputError(f"{needs} would need {size / 2**30:.1f} GiB of memory; the limit is 1 GiB")


@dataclass(eq=False)
class _Take:
    """The recording of one event, or of long ones that start together."""

    recording: SigmfWriter
    event_start: int
    band: Range
    is_shared: bool
    written_to: int
    stop: int = 0
    is_awaited: bool = False
    """Whether it is for something that is still under way."""
    samples: int = 0

    def serves(self, start: int, band: Range, may_share: bool) -> bool:
        is_its_own = self.band[0] < band[1] and band[0] < self.band[1]
        return self.is_awaited and start == self.event_start and (is_its_own or (self.is_shared and may_share))


class Recorder:
    """Only one thread at a time may call it. Without a folder in the options, it takes no events."""

    def __init__(self, options: Events, waits_for_disk: bool) -> None:
        self.folder = Path.cwd() if options.record is None else Path(options.record)
        self.recording = False
        """Whether a plain recording is wanted."""
        limit = None if options.record_limit is None else int(options.record_limit)
        self._options, self._writer = options, Writer(self.folder, limit, waits_for_disk)
        self._kept: deque[Block] = deque()
        self._takes: list[_Take] = []
        self._plain: SigmfWriter | None = None
        self._keep_samples = self._most_samples = self._long_samples = self._pre = self._post = 0
        self._band_axis: Axis | None = None
        """Set while only each event's own band is recorded."""

    @property
    def busy(self) -> bool:
        """Whether an event's recording still awaits samples."""
        return bool(self._takes)

    def set_recording(self, wanted: bool) -> None:
        """Starts or stops plain recording."""
        self.recording = wanted
        if not wanted:
            self._close_plain()

    def _close_plain(self) -> None:
        if self._plain:
            self._writer.close(self._plain)
        self._plain = None

    def take(self, block: Block, gap: bool, trigger: Trigger | None, axis: Axis) -> None:
        """Keeps a copy of as much as an event may yet need."""
        last = self._kept[-1] if self._kept else block
        if (
            gap
            or block.replay
            or (last.encoding, last.tuning, last.stride) != (block.encoding, block.tuning, block.stride)
        ):
            self._cut_takes(goes_on=not (gap or block.replay))
        # A trigger that has gone may have left a post-roll behind.
        for_events = self._takes or (trigger and self._options.record is not None)
        if not for_events:
            self._kept.clear()
        if block.replay or not block.samples or not (for_events or self.recording):
            return
        block = replace(block, data=block.data.copy(), gap=gap)
        if self.recording:
            if self._plain and not self._plain.accepts(block):
                self._close_plain()
            self._plain = self._plain or self._writer.open("recording", block)
            self._writer.write(self._plain, block)
        if for_events:
            rate = block.tuning.sample_rate * block.stride if block.tuning.sample_rate else ASSUMED_RATE
            self._band_axis = axis if self._options.record_band and trigger and trigger.detect else None
            self._long_samples = _LONG_ROWS * axis.window_samples
            self._most_samples = most = PRE_ROLL_BYTES // block.encoding.sample_bytes * block.stride
            self._pre, self._post = round(self._options.pre_s * rate), round(self._options.post_s * rate)
            self._keep_samples = _samples_to_keep(self._options.pre_s, trigger, axis, rate)
            if self._keep_samples > most:
                self._writer.warn_once("at this rate the pre-roll would need over 1 GiB of memory, so it is cut short")
                self._keep_samples = most
            self._kept.append(replace(block, gap=False, dropped=0))

    def _take_for(self, start: int, stop: int, band: Range) -> _Take | None:
        # Or each of a receiver's spurs would have its own copy of the whole input.
        may_share = self._band_axis is None and stop - start > self._long_samples
        take = next((each for each in self._takes if each.serves(start, band, may_share)), None)
        take = take or self._open_take(start, stop, band, may_share)
        if take:
            take.stop = max(take.stop, stop + self._post + take.recording.reach)
        return take

    def _open_take(self, start: int, stop: int, band: Range, may_share: bool) -> _Take | None:
        if not self._kept:
            return None
        self._write_out()
        if len(self._takes) >= _MOST_OPEN:
            self._writer.warn_once(f"over {_MOST_OPEN} recordings overlap, so some events get none; set a hold-off")
            return None
        first = max(start - self._pre, self._kept[0].position)
        block = next(b for b in self._kept if b.stop > first).between(first)
        if self._band_axis:
            samples = min(stop + self._post, self._end) - first
            recording = self._writer.open_band("event", block, recorded_band(band, self._band_axis, block), samples)
        else:
            recording = self._writer.open("event", block)
        self._takes.append(take := _Take(recording, start, band, may_share, first - recording.reach))
        return take

    def event(self, event: Event) -> Event:
        """Gives it back with the name of its recording, if it gets one."""
        if not (take := self._take_for(event.start_sample, event.stop_sample, (event.low_hz, event.high_hz))):
            return event
        fields = annotation_fields(event) | {"fosphorpy:peak_hz": event.peak_hz}
        take.recording.notes.append(Note(event.start_sample, event.stop_sample, fields))
        self._write(take)
        with suppress(OSError):  # the writer meets that too, and reports it
            if take.samples >= take.recording.least_samples:
                return replace(event, recording=str(take.recording.meta_path.absolute()))
        return event

    def advance(self, under_way: Sequence[UnderWay]) -> None:
        """Writes what is now certain to be wanted, and what can wait no longer in memory."""
        if not self._kept:
            return
        awaited = []
        for start, stop, band in under_way:
            if start - self._pre <= self._end - self._keep_samples and (take := self._take_for(start, stop, band)):
                take.is_awaited, take.band = True, band
                awaited.append(take)
        for take in self._takes:
            take.is_awaited = any(take is each for each in awaited)
        self._write_out()
        # An event that is under way may go on after a pause.
        needed = min([self._end - self._keep_samples, *(take.written_to for take in awaited)])
        while len(self._kept) > 1 and self._kept[1].position <= max(needed, self._end - self._most_samples):
            self._kept.popleft()

    @property
    def _end(self) -> int:
        return self._kept[-1].stop

    def _write(self, take: _Take) -> None:
        pending = []
        for block in reversed(self._kept):
            if block.stop <= take.written_to:
                break
            if block.position < take.stop:
                pending.append(block.between(take.written_to, take.stop))
        for part in reversed(pending):
            if part.samples:
                take.samples += self._writer.write(take.recording, part)
                take.written_to = part.stop

    def _write_out(self) -> None:
        for take in list(self._takes):
            self._write(take)
            if not take.is_awaited and (take.written_to >= take.stop or not take.recording.notes):
                self._close(take)

    def _close(self, take: _Take) -> None:
        """One with no event was for a signal that turned out to be a part of another."""
        self._takes.remove(take)
        if take.recording.notes or take.is_awaited:
            self._writer.close(take.recording)
        else:
            self._writer.discard(take.recording)

    def _cut_takes(self, goes_on: bool = False) -> None:
        """Unless the stretch `goes_on`, in another format, every event has been raised."""
        self._write_out()
        for take in list(self._takes):
            take.is_awaited &= goes_on
            self._close(take)
        self._kept.clear()

    def cut(self) -> None:
        """Ends every recording with what it has."""
        self._cut_takes()
        self.set_recording(False)

    def close(self) -> None:
        self.cut()
        self._writer.finish()
