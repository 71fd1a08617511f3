"""Deciding which samples to record: the pre-roll, and the recordings that are open."""

from collections import deque
from dataclasses import dataclass, replace
from pathlib import Path

from ..core.axis import ASSUMED_RATE, Tuning
from ..core.block import Block
from ..core.encoding import CF32, Encoding
from ..core.errors import InputError
from ..core.options import Events, Options
from ..sources.containers.sigmf_writer import Note, SigmfWriter
from ..triggers.trigger import Event, Trigger
from .writer import Writer

PRE_ROLL_BYTES = 1 << 30
_MOST_OPEN = 64


def _samples_to_keep(pre_s: float, trigger: Trigger | None, spectrum_samples: int, rate: float) -> int:
    """An event is known only some time after its start."""
    lag_s = trigger.min_duration_s + 2 * trigger.dwell_s if trigger else 0
    return round(pre_s * rate) + round(lag_s * rate) + 2 * spectrum_samples


def check_pre_roll(options: Options, tuning: Tuning, encoding: Encoding) -> None:
    events = options.events
    axis = options.settings.axis(tuning, encoding.real)
    samples = _samples_to_keep(events.pre_s, events.trigger, axis.least_samples, tuning.clock_rate) // axis.stride
    if (
        events.record is not None
        and (size := samples * (CF32 if axis.span else encoding).sample_bytes) > PRE_ROLL_BYTES
    ):
        needs = "the pre-roll, with the trigger's minimum duration and dwell," if events.trigger else "the pre-roll"
        raise InputError(f"{needs} would need {size / 2**30:.1f} GiB of memory; the limit is 1 GiB")


@dataclass
class _Take:
    """The recording of one event."""

    recording: SigmfWriter
    event_start: int
    written_to: int
    stop: int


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
        self._keep_samples = self._pre = self._post = 0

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

    def take(self, block: Block, gap: bool, trigger: Trigger | None, spectrum_samples: int) -> None:
        """Keeps a copy of as much as an event may yet need."""
        last = self._kept[-1] if self._kept else block
        if (
            gap
            or block.replay
            or (last.encoding, last.tuning, last.stride) != (block.encoding, block.tuning, block.stride)
        ):
            self._cut_takes()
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
            most = PRE_ROLL_BYTES // block.encoding.sample_bytes * block.stride
            self._pre, self._post = round(self._options.pre_s * rate), round(self._options.post_s * rate)
            self._keep_samples = _samples_to_keep(self._options.pre_s, trigger, spectrum_samples, rate)
            if self._keep_samples > most:
                self._writer.warn_once("at this rate the pre-roll would need over 1 GiB of memory, so it is cut short")
                self._keep_samples = most
            self._kept.append(replace(block, gap=False, dropped=0))

    def _take_for(self, start: int, stop: int) -> _Take | None:
        take = next((each for each in self._takes if each.event_start == start), None)
        if take is None and self._kept:
            self._write_out()
            if len(self._takes) >= _MOST_OPEN:
                self._writer.warn_once(f"over {_MOST_OPEN} recordings overlap, so some events get none; set a hold-off")
                return None
            first = max(start - self._pre, self._kept[0].position)
            block = next(b for b in self._kept if b.stop > first)
            take = _Take(self._writer.open("event", block.between(first)), start, first, stop)
            self._takes.append(take)
        if take:
            take.stop = stop + self._post
        return take

    def event(self, event: Event) -> None:
        if take := self._take_for(event.start_sample, event.stop_sample):
            fields: dict[str, object] = {"core:label": f"{event.trigger} trigger"}
            if event.time_s is not None:  # or its frequencies are not in Hz
                fields |= {"core:freq_lower_edge": event.low_hz, "core:freq_upper_edge": event.high_hz}
            fields |= {"fosphorpy:peak_hz": event.peak_hz, "fosphorpy:peak_db": event.peak_db}
            take.recording.note = Note(event.start_sample, event.stop_sample, fields)

    def advance(self, under_way: tuple[int, int] | None) -> None:
        """Writes what is now certain to be wanted, given the start and present stop of any event under way."""
        if under_way:
            self._take_for(*under_way)
        self._write_out()
        while len(self._kept) > 1 and self._kept[1].position <= self._end - self._keep_samples:
            self._kept.popleft()

    @property
    def _end(self) -> int:
        return self._kept[-1].stop

    def _write_out(self) -> None:
        for take in list(self._takes):
            pending = []
            for block in reversed(self._kept):
                if block.stop <= take.written_to:
                    break
                if block.position < take.stop:
                    pending.append(block.between(take.written_to, take.stop))
            for part in reversed(pending):
                if part.samples:
                    self._writer.write(take.recording, part)
                    take.written_to = part.stop
            if take.recording.note and take.written_to >= take.stop:
                self._writer.close(take.recording)
                self._takes.remove(take)

    def _cut_takes(self) -> None:
        self._write_out()
        for take in self._takes:
            self._writer.close(take.recording)
        self._takes.clear()
        self._kept.clear()

    def cut(self) -> None:
        """Ends every recording with what it has."""
        self._cut_takes()
        self.set_recording(False)

    def close(self) -> None:
        self.cut()
        self._writer.finish()
