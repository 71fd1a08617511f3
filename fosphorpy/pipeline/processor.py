"""Blocks to totals on the best device that works: gaps, tunings, triggers, and carrying on after a failure."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, Protocol

from ..core.axis import Axis, Tuning
from ..core.block import Block
from ..core.encoding import Bytes, Encoding
from ..core.errors import DeviceError, InputError, first_line
from ..core.levels import Settings
from ..core.summary import Summary
from ..core.threads import FairLock
from ..engines.devices.choose import backend_for, candidates
from ..engines.devices.device import FFTW
from ..engines.engine import Engine

log = logging.getLogger(__name__)
MAX_TUNINGS = 64
_CHECKPOINT_S = 10.0


class Watcher(Protocol):
    """Something that follows the stream beside the engine, as triggers and recordings do."""

    def cut(self, block: Block) -> int:
        """How many of the block's samples may go in at once."""

    def before(self, engine: Engine, block: Block, gap: bool) -> None: ...

    def after(self, engine: Engine) -> None: ...

    def rewind(self) -> None:
        """Samples that it has seen are about to come again."""

    def finish(self) -> None: ...

    def deliver(self) -> None:
        """Calls the user back. It alone is called without the lock, so that the user may do anything."""


def is_device_fault(error: BaseException) -> bool:
    return isinstance(error, DeviceError) or type(error).__module__.startswith("pyopencl")


class Processor:
    """Owns the engine. Every method takes `lock`; hold it yourself, through `guarded`, to use `engine` directly."""

    def __init__(
        self, settings: Settings, tuning: Tuning, encoding: Encoding, device: str | None, display: bool = False
    ) -> None:
        self.lock = FairLock()
        self.watcher: Watcher | None = None
        self.on_restart: Callable[[], None] = lambda: None
        self.last_block: Block | None = None
        self.keeps_tunings = not display  # a window only ever shows the tuning it is on
        self._display, self._encoding = display, encoding
        self._candidates = candidates(device)
        self.device = next(self._candidates)
        self._context: Any = None
        self._earlier: dict[Tuning, Summary] = {}
        self._checkpoint: Summary | None = None
        self._resume_at: int | None = None
        """The first sample whose spectra the checkpoint lacks."""
        self._broken = False
        self.can_rewind = False
        self.rewind_to: int | None = None
        """Set after a device failure, where `can_rewind`: the reader must go back there."""
        self._checkpoint_due = time.monotonic() + _CHECKPOINT_S
        self._start_time: float | None = None
        self.engine = self._build(settings, tuning)

    def _build(self, settings: Settings, tuning: Tuning) -> Engine:
        while True:
            try:
                return Engine(settings, tuning, self._encoding, backend_for(self.device, self._context), self._display)
            except Exception as error:
                self._give_up_device(error)

    def _give_up_device(self, error: Exception, running: bool = False) -> None:
        """Moves on to the next device. In mid-run even a device that the user named gives way to FFTW."""
        if not is_device_fault(error) or self.device.id == FFTW.id:
            raise error
        failure = f"{self.device.name} [{self.device.id}] failed: {first_line(error)}"
        following = next(self._candidates, FFTW if running or self.last_block else None)
        if following is None:
            raise DeviceError(failure) from error
        log.warning("%s; carrying on with %s", failure, following.name)
        self.device, self._context = following, None

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Holds the lock, and replaces the engine if its device fails. The block inside is then cut short."""
        with self.lock:
            try:
                yield
            except Exception as error:
                self._give_up_device(error, running=True)
                self._recover()

    def _recover(self) -> None:
        """The failed device's state is out of reach, so totals go on from the last checkpoint."""
        old, saved = self.engine, self._checkpoint
        lost = old.samples + old.dropped_samples - (saved.samples + saved.dropped_samples if saved else 0)
        if saved:
            self._bank(saved)
        self._replace(self._build(old.settings, old.axis.tuning))
        if self.can_rewind:
            self.rewind_to = self._resume_at
            if self.watcher:
                self.watcher.rewind()
        else:
            self.engine.gap(old.position, lost)
            log.warning("%d samples that were on the failed device are counted as dropped", lost)

    def _replace(self, engine: Engine) -> None:
        old, self.engine, self._checkpoint = self.engine, engine, None
        with suppress(Exception):
            old.close()
        self.on_restart()

    def buffer(self, samples: int | None, encoding: Encoding) -> Bytes:
        """Memory for the next block, from which the device can take it fastest."""
        while True:
            with self.guarded():
                backend = self.engine.backend
                most = max(1, backend.block_bytes // encoding.sample_bytes)
                return backend.buffer(max(16, min(samples or most, most) * encoding.sample_bytes))

    def process(self, block: Block) -> None:
        with self.lock:
            while self.watcher and (count := self.watcher.cut(block)) < block.samples:
                self._process(block.part(0, count))
                block = block.part(count)
            self._process(block)

    def _process(self, block: Block) -> None:
        if self.rewind_to is not None:
            return
        with self.guarded():
            if block.encoding != self._encoding:
                self._change_encoding(block.encoding)
            engine, retuned = self.engine, block.tuning != self.engine.axis.tuning
            gap, self._broken = (
                self._broken or retuned or block.gap or bool(block.dropped) or block.position != engine.position,
                False,
            )
            if gap:
                engine.gap(block.position)
            if retuned:
                self._retune(block.tuning)
            if block.dropped:
                engine.gap(block.position, block.dropped)
            if not engine.samples:
                self._start_time, self._resume_at = block.time, block.position
            self.last_block = replace(block, data=block.data[:0].copy())
            if self.watcher:
                self.watcher.before(engine, block, gap)
            counted = engine.samples + block.samples
            try:
                engine.feed(block.data, block.encoding)
            finally:
                engine.samples = counted  # should the device fail in mid-block, the whole block counts as lost
            if self.watcher:
                self.watcher.after(engine)
            self._keep_checkpoint()

    def _change_encoding(self, encoding: Encoding) -> None:
        self._encoding = encoding
        if not self.engine.samples or encoding.real != self.engine.axis.real:
            self._rebuild(self.engine.settings)

    def _rebuild(self, settings: Settings) -> None:
        old = self.engine
        old.flush()
        position = old.position
        self._replace(self._build(settings, old.axis.tuning))
        self.engine.gap(position)
        self._earlier.clear()

    def _retune(self, tuning: Tuning) -> None:
        engine = self.engine
        if engine.spectra and self.keeps_tunings:
            if len(self._earlier) >= MAX_TUNINGS and tuning not in self._earlier:
                raise InputError(
                    f"the input has more than {MAX_TUNINGS} tunings; take a part with --start and --duration"
                )
            self._bank(engine.summary(self._start_time))
        elif not self.keeps_tunings:
            self._earlier.clear()
        engine.axis = Axis(tuning, engine.settings.fft_size, engine.axis.real)
        engine.clear()
        if engine.display:
            engine.display.clear_trace("reference")
        self._checkpoint = None
        self.on_restart()

    def _bank(self, summary: Summary) -> None:
        tuning = self.engine.axis.tuning
        self._earlier[tuning] = _joined(self._earlier.get(tuning), summary)

    def _keep_checkpoint(self) -> None:
        started = time.monotonic()
        if started > self._checkpoint_due and self.device.id != FFTW.id and self.engine.spectra:
            self.engine.flush()
            self._checkpoint = self.engine.summary(self._start_time, without_carry=True)
            self._resume_at = self.engine.next_sample
            self._checkpoint_due = time.monotonic() + max(_CHECKPOINT_S, 200 * (time.monotonic() - started))

    def configure(self, settings: Settings) -> None:
        with self.guarded():
            engine = self.engine
            if not settings.same_spectra(engine.settings):
                self._rebuild(settings)
                return
            if settings.hop != engine.settings.hop:
                engine.hop = settings.hop
            engine.settings = settings

    def retune(self, tuning: Tuning) -> None:
        """Shows a new tuning before any of its samples have come."""
        with self.guarded():
            if tuning != self.engine.axis.tuning:
                self.engine.gap(self.engine.position)
                self._retune(tuning)
                self._broken = True

    def use_context(self, context: Any) -> None:
        """Moves the engine into an OpenCL context that shares with GL, or with None back out of it."""
        with self.guarded():
            if context is not self._context:
                self.engine.move(backend_for(self.device, context))
                self._context = context

    def shares(self, context: Any) -> bool:
        return context is self._context

    def flush(self) -> None:
        with self.guarded():
            self.engine.flush()

    def settle(self) -> None:
        """Waits for the device, which brings any failure to light."""
        with self.guarded():
            self.engine.flush()
            self.engine.bad_samples()

    def deliver(self) -> None:
        if self.watcher:
            self.watcher.deliver()

    def finish(self) -> None:
        """The input has ended, and so has any event in it."""
        with self.lock:
            self.flush()
            if self.watcher:
                self.watcher.finish()

    def clear(self) -> None:
        with self.guarded():
            self.engine.gap(self.engine.position)
            self.engine.clear()
            self._earlier.clear()
            self._checkpoint, self._broken = None, True
            self.on_restart()

    @property
    def has_earlier(self) -> bool:
        return bool(self._earlier)

    def summaries(self) -> dict[Tuning, Summary]:
        """The totals of each tuning, in the order they first came."""
        while True:
            with self.guarded():
                engine, found = self.engine, dict(self._earlier)
                tuning = engine.axis.tuning
                if engine.spectra or not found:
                    found[tuning] = _joined(found.get(tuning), engine.summary(self._start_time))
                elif last := found.get(tuning):
                    dropped = last.dropped_samples + engine.dropped_samples
                    found[tuning] = replace(last, samples=last.samples + engine.samples, dropped_samples=dropped)
                return found

    def summary(self) -> Summary:
        with self.lock:
            found = self.summaries()
            return found.get(self.engine.axis.tuning) or self.engine.summary()

    def close(self) -> None:
        try:
            self.finish()
            self.deliver()
        finally:
            with self.lock:
                self.engine.close()


def _joined(earlier: Summary | None, later: Summary) -> Summary:
    """After a device failure, a window may have gone on with another grid; then the newer totals stand alone."""
    if earlier is None or (earlier.level_edges_db != later.level_edges_db).any():
        return later
    return earlier + later
