"""Moving samples from a source to a processor: the threads, the pace, and the count of what was lost."""

import math
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..core import heap
from ..core.axis import Axis
from ..core.block import ENDLESS, Block
from ..core.errors import InputError
from ..core.options import Playback
from ..core.status import Status
from ..core.sweeps import TICKS_PER_S, is_pause
from ..core.threads import Condition
from ..engines.engine import too_short
from ..sources.base import Source
from ..sources.streams.queue import BlockQueue
from .intervals import Intervals
from .meter import Meter
from .pacing import PIPE_HEADROOM, TICK_S, FilePace, Shedding, StreamPace
from .processor import Processor

_READ_BYTES = 1 << 20
_STREAM_BYTES, _SHOWN_BYTES = 16 << 20, 128 << 20
_QUEUE_S = 2.0
_QUEUE_BYTES = (16 << 20, 512 << 20)
_CLIP_BYTES = 4 << 20
_GROWTH_S = 0.25
_GATHER_S = TICK_S / 2
"""Pushed samples that come sooner than this after the last block wait for more."""
_LIVE_POINTS, _LIVE_S = 1 << 21, 0.2


class Pump:
    """`run` reads as fast as it can, on the caller's thread. `start` keeps to the sample rate, on a thread of its own.

    Any thread may call the rest.
    """

    def __init__(self, source: Source, processor: Processor, playback: Playback) -> None:
        self._source, self._processor = source, processor
        self.playback = replace(playback, paused=playback.paused and source.kind == "file")
        self.paced = self.ended = self.stopping = False
        self.intervals: Intervals | None = None
        self.on_input: Callable[[], None] = lambda: None
        """Called, with no lock held, once a pipe has said what it is, and whenever the axis has changed."""
        self._axis: Axis | None = None
        self.least_overlap: float | None = None
        """Set once overlap has been given up to keep up with a live source."""
        self._error: BaseException | None = None
        self._error_raised = False
        self._position = source.info.first_sample
        self._queue: BlockQueue | None = None
        if isinstance(source, BlockQueue):
            self._read_from(source)
        self._file_pace, self._stream_pace, self._shedding = FilePace(), StreamPace(), Shedding()
        self._changed = Condition()
        self._seek_to: int | None = None
        self._starts_afresh = False
        self._step = 0
        self._threads: list[threading.Thread] = []
        self._meter = Meter(time.monotonic())
        self._frames = deque([-math.inf], maxlen=8)

    def _read_from(self, queue: BlockQueue) -> None:
        self._queue, queue.fast_memory = queue, partial(Processor.backend_memory, weakref.proxy(self._processor))

    def start(self) -> None:
        self.paced = self._source.shown = True
        self._spawn(self._run_in_background, "fosphorpy-engine")

    def _spawn(self, work: Callable[[], None], name: str) -> None:
        self._threads.append(threading.Thread(target=work, name=name, daemon=True))
        self._threads[-1].start()

    def _run_in_background(self) -> None:
        try:
            while not self.stopping:
                try:
                    self.run()
                finally:
                    self._processor.finish()
                    with self._changed:
                        self.ended = self._seek_to is None
                        self._changed.notify_all()
                if not self.stopping:
                    self._check_length()
                self._wait_at_the_end()
        except BaseException as error:
            self.fail(error)

    def _check_length(self) -> None:
        """At the end of an input whose length was not known in advance."""
        info, axis, samples = self._source.info, self._processor.axis, self._meter.samples
        if info.samples is None and not axis.tuning.is_swept and samples < axis.fft_size:
            raise InputError(f"{info.name}: {too_short(samples, axis)}")

    def _wait_at_the_end(self) -> None:
        """A file that has ended can still be rewound, and a log may grow."""
        source = self._source
        while not self._rest(_GROWTH_S if source.may_grow else None):
            if not self.playback.paused and (searched_to := source.follow()) is not None:
                self._processor.watch.searched_to = searched_to
                self.play_again()

    def fail(self, error: BaseException) -> None:
        self._error, self.ended = self._error or error, True
        self.stop()

    def run(self, on_block: Callable[[Block], None] = lambda block: None) -> None:
        """Until the input ends or `stop` is called."""
        source, processor, empty_pass = self._source, self._processor, False
        if source.kind == "pipe":
            source.identify()
            self.on_input()
        # A stream gets a reader of its own, unless waiting for the engine harms nothing. Sweeps have one already.
        is_piped = source.kind == "pipe" and not source.info.tuning.is_swept
        if source.kind == "live" or (is_piped and (self.paced or self.intervals)):
            self._read_from(queue := BlockQueue(source.info, _QUEUE_BYTES[0]))
            self._spawn(partial(self._read_stream, queue), "fosphorpy-reader")
        gather_until = 0.0
        while (due := self._wait_for_turn()) != 0:
            started, wanted = time.monotonic(), due or self._worth_reading()
            block, more_waits = self._take(self._queue, wanted, gather_until) if self._queue else self._read(wanted)
            if block is None:
                if self.stopping or empty_pass or not (self.paced and self.playback.loop and source.kind == "file"):
                    return
                source.seek(source.info.first_sample)
                empty_pass = True
                continue
            empty_pass, gather_until = False, time.monotonic() + _GATHER_S
            for part in self.intervals.parts(block) if self.intervals else [block]:
                if self.intervals and self.stopping:  # one block may hold thousands of them
                    return
                # Where no more samples are waiting, an event should not wait either.
                self._process(part, flush=self.paced or not more_waits)
                processor.callbacks.deliver()
                on_block(part)
            if due is not None and (block.samples >= due or (self._queue and not self._queue.queued_bytes)):
                self._rest(started + self._tick_s() - time.monotonic())

    def _read(self, wanted: int) -> tuple[Block | None, bool]:
        """With whether more samples seem to be waiting."""
        source, processor = self._source, self._processor
        buffer = np.empty(0, np.uint8) if source.in_memory else processor.buffer(wanted, source.info.encoding)
        if processor.rewind_to is not None:
            source.seek(processor.rewind_to)
            source.forget_played()
            processor.rewind_to = None
        block = source.read_up_to(wanted, buffer) if source.in_memory else source.read(buffer)
        return block, block is not None and len(block.data) >= len(buffer)

    def _take(self, queue: BlockQueue, wanted: int, gather_until: float) -> tuple[Block | None, bool]:
        source = self._source
        if source.kind == "live":
            wanted = self._shed(queue, wanted)
        wanted = min(wanted, self._processor.most_samples(source.info.encoding))
        return queue.take(wanted, gather_until if source.kind == "pushed" else 0), not queue.empty

    def _shed(self, queue: BlockQueue, wanted: int) -> int:
        """Sets the hop for a live source's next block, and keeps that short enough for the hop to follow the load."""
        engine, queued = self._processor.engine, queue.queued_bytes // self._source.info.encoding.sample_bytes
        size, fill = engine.axis.fft_size, queue.queued_bytes / queue.capacity_bytes
        longest = math.ceil(_LIVE_S * engine.axis.tuning.clock_rate)
        per_hop = _LIVE_POINTS // size * engine.axis.stride
        behind = min(wanted, queued) > min(longest, per_hop * engine.hop)
        self._shedding.observe(time.monotonic(), self._meter.samples, queued, behind, fill)
        if (hop := self._shedding.hop(engine.settings.hop, size)) != engine.hop:
            self._processor.use(lambda present: present.set_hop(hop) if present is engine else None)
        if hop > engine.settings.hop and (self.least_overlap is None or 1 - hop / size < self.least_overlap):
            self.least_overlap = 1 - hop / size
        return min(wanted, longest, per_hop * hop)

    def _worth_reading(self) -> int:
        """Pinning memory is slow, so a large buffer is asked for only where there are samples to fill it."""
        info = self._source.info
        if self._source.in_memory:
            return ENDLESS
        if info.samples:
            # A frame waits for the block that is being copied, so a window gets shorter ones.
            return min(info.samples, _SHOWN_BYTES // info.encoding.sample_bytes) if self.paced else info.samples
        return _STREAM_BYTES // info.encoding.sample_bytes

    def note_frame(self) -> None:
        """A host has looked for a new picture. Its asking and its painting count as one look."""
        self._processor.never_wait_for_tests()
        if (now := time.monotonic()) - self._frames[-1] > TICK_S / 2:
            self._frames.append(now)

    def _tick_s(self) -> float:
        """Small blocks cost mostly overhead, so they come at 60 a second only for a display that draws so often."""
        return TICK_S if time.monotonic() - self._frames[0] < len(self._frames) * 1.6 * TICK_S else 2 * TICK_S

    def _rest(self, seconds: float | None) -> bool:
        """Says whether it was cut short."""
        with self._changed:
            return self._changed.wait_for(lambda: self.stopping or self._seek_to is not None, seconds)

    def _wait_for_turn(self) -> int | None:
        """How many samples to read now: None for as many as fit, 0 to stop."""
        while True:
            with self._changed:
                while self.playback.paused and not (self.stopping or self._step or self._seek_to is not None):
                    self._changed.wait()
                    self._file_pace.restart()
                target = self._seek_to
                self._position, self._seek_to = self.position, None
                starts_afresh, self._starts_afresh = self._starts_afresh, False
            if self.stopping:
                return 0
            if starts_afresh:
                self._processor.use(self._processor.clear)
            if target is not None:
                self._source.seek(target)
            if self.playback.paused and not self._step:
                continue
            wanted = self._step if self.playback.paused else self._due()
            if wanted != 0:
                return wanted
            self._rest(self._tick_s())

    def _due(self) -> int | None:
        info, now = self._source.info, time.monotonic()
        if not self.paced or self._source.kind == "pushed" or math.isinf(self.playback.speed):
            self._file_pace.restart()  # or a slower speed would first wait out all that was played
            return None
        tuning = self._processor.axis.tuning
        if self._source.kind == "file":
            return max(0, self._file_pace.allowance(now, tuning.clock_rate * self.playback.speed))
        if self._queue is None or tuning.sample_rate is None or self._queue.has_only_end_or_loss:
            return None
        queued = self._queue.queued_bytes // info.encoding.sample_bytes
        return max(0, self._stream_pace.due(now, tuning.sample_rate, queued))

    def _process(self, block: Block, flush: bool) -> None:
        now = time.monotonic()
        if self.paced:
            heap.trim_if_due(now)
        if self.paced and block.encoding.clips(block.data[: _CLIP_BYTES if self.playback.speed < math.inf else 4096]):
            self._meter.clipped_at = now
        self._processor.process(block, flush, looks_back=self.paced and self._source.kind != "file")
        engine = self._processor.engine
        if engine.axis is not self._axis:
            self._axis = engine.axis
            self.on_input()
        pace = self._file_pace if self._queue is None else self._stream_pace
        pace.took(block.samples)
        self._step = max(0, self._step - block.samples)
        self._meter.note(now, block, engine.hop * engine.axis.stride)
        self._position = block.stop

    def _read_stream(self, queue: BlockQueue) -> None:
        source, began, read = self._source, None, 0
        try:
            while (block := source.read(queue.buffer(_READ_BYTES))) is not None:
                began, read, width = began or time.monotonic(), read + block.samples, block.encoding.sample_bytes
                wanted = max(_QUEUE_S * block.tuning.clock_rate * width, _QUEUE_BYTES[0])
                queue.capacity_bytes = int(min(wanted, _QUEUE_BYTES[1], self._shedding.most_queued * width))
                queue.put(block, wait=source.kind == "pipe")
                source.slack_s = self._tick_s()
                rate = block.tuning.sample_rate
                if source.kind == "pipe" and rate and self.paced and self.playback.speed < math.inf:
                    early_s = began + read / (rate * PIPE_HEADROOM) - time.monotonic()
                    if early_s > 0:
                        source.interrupted.wait(early_s)
            queue.end()
        except BaseException as error:
            queue.end(error)

    @property
    def position(self) -> int:
        """The place in the input of the next sample to be played."""
        target = self._seek_to
        return self._position if target is None else target

    @property
    def is_following(self) -> bool:
        return self._source.is_following

    @property
    def resting(self) -> bool:
        return self.playback.paused or self.ended

    @property
    def on_own_thread(self) -> bool:
        return self.paced and threading.current_thread() in self._threads

    def raise_error(self, again: bool = True) -> None:
        """Raises what has stopped the background thread, if anything has."""
        if self._error and (again or not self._error_raised):
            self._error_raised = True
            raise self._error

    def configure(self, changes: Mapping[str, Any]) -> None:
        with self._changed:
            playback = replace(self.playback, **changes)
            self.playback = replace(playback, paused=playback.paused and self._source.kind == "file")
            if "paused" in changes:
                self._step = 0
            self._changed.notify_all()
        if changes.get("loop") and self.ended:
            self.seek(0)

    def step(self, samples: int) -> None:
        """Pauses a file, and plays this much more of it."""
        with self._changed:
            if self._source.kind == "file":
                self.playback, self._step = replace(self.playback, paused=True), self._step + samples
                self._changed.notify_all()

    def seek(self, position: int) -> None:
        info = self._source.info
        with self._changed:
            if self._source.kind == "file":
                last = info.first_sample + (ENDLESS if info.samples is None else max(0, info.samples - 1))
                self._seek_to, self.ended = min(max(position, info.first_sample), last), self.ended and self.stopping
                self._changed.notify_all()

    def play_again(self) -> None:
        """From the start of a file, with new totals."""
        with self._changed:
            self._starts_afresh = True
            self.seek(0)

    def wait_for_end(self) -> None:
        """Returns at once unless a file that does not loop is playing."""

        def over() -> bool:
            has_no_end = self.playback.loop or self._source.kind != "file" or self._source.is_following
            return self.stopping or self.resting or has_no_end

        with self._changed:
            self._changed.wait_for(lambda: over() or self.on_own_thread)

    def status(self, **more: Any) -> Status:
        now, source, meter = time.monotonic(), self._source, self._meter
        recent, running = meter.recent(now), not self.resting
        is_stream, axis = source.kind in ("pipe", "live") or source.is_following, self._processor.axis
        is_waiting = running and is_stream and not (self._queue and self._queue.queued_bytes)
        if axis.tuning.is_swept:
            is_waiting &= is_pause((now - meter.arrived_at) * TICKS_PER_S, axis.window_samples)
        return Status(
            source.info,
            source.kind,
            self.position,
            self.playback,
            self.ended,
            meter.samples,
            spectra_per_s=recent.spectra_per_s if running else 0,
            processed=recent.processed,
            dropped=meter.dropped,
            silent_s=int(now - meter.arrived_at) if is_waiting else 0,
            clipping=running and now - meter.clipped_at < 1,
            clipped_at=meter.clipped_at,
            trouble=source.trouble,
            doubt=source.doubt,
            skipped=source.skipped,
            following=source.is_following,
            tunable=source.tunable,
            gain_db=source.gain_db,
            **more,
        )

    def wind_down(self) -> None:
        """Stops reading, but lets what a stream's reader has already delivered through."""
        if self._source.kind == "live" or (self._source.kind == "pipe" and (self._queue or self._source.in_memory)):
            self._source.interrupt()
        else:
            self.stop()

    def stop(self) -> None:
        """Asks every thread to end."""
        self.stopping = True
        self._source.interrupt()
        if self._queue:
            self._queue.interrupt()
        with self._changed:
            self._changed.notify_all()

    def close(self) -> None:
        self.stop()
        for thread in self._threads:
            if thread is not threading.current_thread():
                # A reader inside a call that cannot be interrupted is left to end with the process.
                thread.join(2 if thread.name.endswith("reader") else None)
        if not any(thread.is_alive() for thread in self._threads if thread is not threading.current_thread()):
            self._source.close()
            if self._queue:
                self._queue.close()
