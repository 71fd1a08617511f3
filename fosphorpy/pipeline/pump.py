"""Moving samples from a source to a processor: the threads, the pace, and the count of what was lost."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.axis import Tuning
from ..core.block import Block
from ..core.errors import InputError
from ..core.status import Status
from ..engines.engine import too_short
from ..sources.base import Source
from ..sources.streams.pipe import CAN_POLL
from ..sources.streams.queue import BlockQueue
from .pacing import PIPE_HEADROOM, TICK_S, Playback, Shedding, Smoother
from .processor import Processor

_READ_BYTES = 1 << 20
_STREAM_BYTES, _SHOWN_BYTES = 16 << 20, 128 << 20
_QUEUE_S = 2.0
_QUEUE_BYTES = (16 << 20, 512 << 20)
_CLIP_BYTES = 4 << 20
_METER_S = 0.5


class Pipeline:
    """`run` works on the caller's thread, `start` on one of its own. With `paced`, it keeps to the sample rate."""

    def __init__(self, source: Source, processor: Processor, paced: bool, loop: bool = False) -> None:
        self.source, self._processor, self._paced = source, processor, paced
        self.loop, self.speed = loop, 1.0
        self.paused = self.ended = False
        self._error: BaseException | None = None
        self._error_raised = False
        self.on_block: Callable[[Block], None] = lambda block: None
        self._labels: dict[str, float | None] = {}
        self._source_tuning: Tuning | None = None
        self.position = source.info.first_sample
        self._queue = source if isinstance(source, BlockQueue) else None
        # A stream gets a reader of its own, unless waiting for the engine harms nothing and can be interrupted.
        if source.kind == "live" or (source.kind == "pipe" and (paced or not CAN_POLL)):
            self._queue = BlockQueue(source.info, _QUEUE_BYTES[0])
        source.shown = paced
        self._playback, self._smoother, self._shedding = Playback(), Smoother(), Shedding()
        self._changed = threading.Condition()
        self._seek_to: int | None = None
        self._step = 0
        self.stopping = False
        self._threads: list[threading.Thread] = []
        self._arrived, self._clipped = time.monotonic(), -math.inf
        self._samples = self._dropped = self._spectra = 0
        self._readings: deque[tuple[float, int, int, int]] = deque([(self._arrived, 0, 0, 0)], maxlen=4)
        self._frames = deque([-math.inf], maxlen=8)

    def start(self) -> None:
        self._spawn(self._run_in_background, "fosphorpy-engine")

    def _spawn(self, work: Callable[[], None], name: str) -> None:
        self._threads.append(threading.Thread(target=work, name=name, daemon=True))
        self._threads[-1].start()

    def _run_in_background(self) -> None:
        try:
            while True:
                self.run()
                with self._changed:  # a file that has ended can still be rewound
                    self._changed.wait_for(lambda: self.stopping or self._seek_to is not None)
                if self.stopping:
                    return
                self.ended = False
        except BaseException as error:
            self.fail(error)

    def fail(self, error: BaseException) -> None:
        self._error, self.ended = self._error or error, True
        self.stop()

    def run(self) -> None:
        """Until the input ends or `stop` is called."""
        if self._queue and self._queue is not self.source:
            self._spawn(self._read_stream, "fosphorpy-reader")
        processor, source = self._processor, self.source
        processor.can_rewind = source.kind == "file" and not self._paced
        try:
            while True:
                self._pump()
                processor.settle()
                if self.stopping or processor.rewind_to is None:
                    break
        finally:
            processor.finish()
            self.ended = True
            processor.deliver()
        size = processor.engine.settings.fft_size
        if self._paced and not self.stopping and source.info.samples is None and self._samples < size:
            raise InputError(f"{source.info.name}: {too_short(self._samples, size)}")

    def _pump(self) -> None:
        source, processor, empty_pass = self._queue or self.source, self._processor, False
        while (wanted := self._wait_for_turn()) != 0:
            started = time.monotonic()
            buffer = processor.buffer(wanted or self._worth_reading(), self.source.info.encoding)
            if processor.rewind_to is not None:
                source.seek(processor.rewind_to)
                source.forget_played()
                processor.rewind_to = None
            block = source.read(buffer)
            if block is None:
                if self.stopping or empty_pass or not (self.loop and source.kind == "file"):
                    return
                source.seek(source.info.first_sample)
                empty_pass = True
                continue
            empty_pass = False
            self._process(block)
            if self._paced or len(block.data) < len(buffer):
                processor.flush()  # nothing more is waiting, so an event should not wait either
            processor.deliver()
            self.on_block(block)
            if wanted is not None and (block.samples >= wanted or (self._queue and not self._queue.queued_bytes)):
                self._rest(started + self._tick_s() - time.monotonic())

    def _worth_reading(self) -> int:
        """Pinning memory is slow, so a large buffer is asked for only where there are samples to fill it."""
        info = self.source.info
        if self.source.kind == "file" and info.samples:
            # A frame waits for the block that is being copied, so a window gets shorter ones.
            return min(info.samples, _SHOWN_BYTES // info.encoding.sample_bytes) if self._paced else info.samples
        return _STREAM_BYTES // info.encoding.sample_bytes

    def note_frame(self) -> None:
        """A host has looked for a new picture. Its asking and its painting count as one look."""
        if (now := time.monotonic()) - self._frames[-1] > TICK_S / 2:
            self._frames.append(now)

    def _tick_s(self) -> float:
        """Small blocks cost mostly overhead, so they come at 60 a second only for a display that draws so often."""
        return TICK_S if time.monotonic() - self._frames[0] < len(self._frames) * 1.6 * TICK_S else 2 * TICK_S

    def _rest(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.stopping or self._seek_to is not None, max(0, seconds))

    def _wait_for_turn(self) -> int | None:
        """How many samples to read now: None for as many as fit, 0 to stop."""
        while True:
            with self._changed:
                if self.paused:
                    self._changed.wait_for(
                        lambda: self.stopping or not self.paused or self._step or self._seek_to is not None
                    )
                    self._playback.restart()
                target, self._seek_to = self._seek_to, None
            if self.stopping:
                return 0
            if target is not None:
                self.source.seek(target)
                self.position = target
            if self.paused and not self._step:
                continue
            wanted = self._step if self.paused else self._due()
            if wanted != 0:
                return wanted
            self._rest(self._tick_s())

    def _due(self) -> int | None:
        info, now = self.source.info, time.monotonic()
        if not self._paced or self.source.kind == "pushed" or math.isinf(self.speed):
            return None
        tuning = self._processor.engine.axis.tuning
        if self._queue is None:
            return max(0, self._playback.allowance(now, tuning.clock_rate * self.speed))
        if tuning.sample_rate is None or self._queue.has_only_news:
            return None
        return max(
            0, self._smoother.due(now, tuning.sample_rate, self._queue.queued_bytes // info.encoding.sample_bytes)
        )

    def _process(self, block: Block) -> None:
        processor, now = self._processor, time.monotonic()
        self._source_tuning = block.tuning
        if self._labels:
            block = replace(block, tuning=self.tuning)
        with processor.lock:
            engine = processor.engine
            if self.source.kind == "live" and self._queue:
                fill = self._queue.queued_bytes / self._queue.capacity_bytes
                engine.hop = self._shedding.hop(now, fill, engine.settings.hop, engine.settings.fft_size)
            processor.process(block)
            self._spectra += block.samples * 1024 // engine.hop
        if self._paced and block.encoding.clips(block.data[: _CLIP_BYTES if self.speed < math.inf else 4096]):
            self._clipped = now
        (self._playback if self._queue is None else self._smoother).took(block.samples)
        self._step = max(0, self._step - block.samples)
        self._samples, self._dropped = self._samples + block.samples, self._dropped + block.dropped
        self.position = block.position + block.samples
        self._arrived = now if block.samples else self._arrived

    def _read_stream(self) -> None:
        source, queue = self.source, self._queue
        assert queue
        buffer = np.empty(_READ_BYTES, np.uint8)
        began, read = None, 0
        try:
            while (block := source.read(buffer)) is not None:
                began, read = began or time.monotonic(), read + block.samples
                wanted = _QUEUE_S * block.tuning.clock_rate * block.encoding.sample_bytes
                queue.capacity_bytes = int(min(max(wanted, _QUEUE_BYTES[0]), _QUEUE_BYTES[1]))
                queue.put(block, wait=source.kind == "pipe")
                if (
                    source.kind == "pipe"
                    and (rate := block.tuning.sample_rate)
                    and self._paced
                    and self.speed < math.inf
                ):
                    source.interrupted.wait(began + read / (rate * PIPE_HEADROOM) - time.monotonic())
            queue.end()
        except BaseException as error:
            queue.end(error)

    @property
    def tuning(self) -> Tuning:
        """A radio's as last asked for; any other source's as last seen, with the user's corrections."""
        if self.source.tunable:
            return self.source.info.tuning
        return replace(self._source_tuning or self.source.info.tuning, **self._labels)

    def relabel(self, **labels: float | None) -> None:
        """Corrects the rate or centre that the source gives."""
        self._labels = self._labels | labels
        self._processor.retune(self.tuning)

    @property
    def on_own_thread(self) -> bool:
        return threading.current_thread() in self._threads

    def drain(self) -> None:
        """Waits until all that has been pushed is processed."""
        if self._queue is self.source and self._queue and not self.on_own_thread:
            self._queue.drain()

    def raise_error(self, again: bool = True) -> None:
        """Raises what has stopped the background thread, if anything has."""
        if self._error and (again or not self._error_raised):
            self._error_raised = True
            raise self._error

    def pause(self, paused: bool) -> None:
        with self._changed:
            self.paused, self._step = paused and self.source.kind == "file", 0
            self._changed.notify_all()

    def step(self, samples: int) -> None:
        """Pauses a file, and plays this much more of it."""
        with self._changed:
            if self.source.kind == "file":
                self.paused, self._step = True, self._step + samples
                self._changed.notify_all()

    def seek(self, position: int) -> None:
        info = self.source.info
        with self._changed:
            if self.source.kind == "file":
                last = info.first_sample + (2**62 if info.samples is None else max(0, info.samples - 1))
                self._seek_to = min(max(position, info.first_sample), last)
                self._changed.notify_all()

    def status(self, **more: Any) -> Status:
        now, source = time.monotonic(), self.source
        if now - self._readings[-1][0] >= _METER_S:
            self._readings.append((now, self._samples, self._dropped, self._spectra))
        seconds, samples, dropped, spectra = (b - a for a, b in zip(self._readings[0], self._readings[-1], strict=True))
        running = not (self.paused or self.ended)
        return Status(
            source.info,
            source.kind,
            self.position,
            self.paused,
            self.ended,
            self.loop,
            self.speed,
            spectra_per_s=spectra / 1024 / seconds if seconds and running else 0,
            processed=samples / (samples + dropped) if samples + dropped else 1,
            dropped=self._dropped,
            silent_s=int(now - self._arrived) if running and source.kind in ("pipe", "live") else 0,
            clipping=running and now - self._clipped < 1,
            trouble=source.trouble,
            gain_db=source.gain_db,
            **more,
        )

    def wind_down(self) -> None:
        """Stops reading, but lets what a live source has already delivered through."""
        self.source.interrupt() if self.source.kind == "live" else self.stop()

    def stop(self) -> None:
        """Asks every thread to end."""
        self.stopping = True
        self.source.interrupt()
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
            self.source.close()
