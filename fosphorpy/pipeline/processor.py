"""Blocks to totals and events under one lock: gaps, tunings, stages, and carrying on after a device's failure."""

import logging
import math
import time
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from ..core.axis import Axis, Tuning
from ..core.block import Block, Stretch
from ..core.encoding import Bytes, Encoding
from ..core.errors import DeviceError, InputError, SelfTestError, first_line, is_device_fault
from ..core.options import Options, Settings
from ..core.threads import FairLock
from ..engines.backend import Job
from ..engines.devices.device import FFTW
from ..engines.engine import Engine
from ..engines.stages import Stages, filtered_encoding, staged_encoding
from ..engines.sweeps import SweepEngine
from ..sources.base import Source
from ..sources.look_back import LookBack
from ..sources.recording import Recording
from ..triggers.trigger import Event, Trigger
from ..triggers.watch import Watch
from .callbacks import Callbacks
from .failover import Failover
from .ledger import Ledger
from .lifetime import stop_daemon_at_exit
from .recorder import Recorder
from .totals import MAX_TUNINGS, Totals

log = logging.getLogger(__name__)
T = TypeVar("T")
_CHECKPOINT_S = 10.0


class Processor:
    """The engine and all that goes with it. Any thread may call it. A method that takes the engine is for `use`."""

    def __init__(
        self,
        source: Source,
        options: Options,
        recorder: Recorder | None,
        display: bool,
        failover: Failover | None = None,
    ) -> None:
        # A cycle would hold the device's memory and the caller's array until a collection.
        self.watch = Watch(partial(Processor._raised, weakref.proxy(self)), None if display else source.time_at)
        self.recorder, self._on_event = recorder, options.events.on_event
        if recorder:
            self.watch.record = recorder.event
        self.ledger = Ledger()
        self.listeners: list[Callable[[Event], object]] = []
        self.on_single_shot: list[Callable[[Engine, Event], None]] = []
        self.last_block: Block | None = None
        self.rewind_to: int | None = None
        """Set when a device has failed on a file that nobody watches: the reader must go back there."""
        self.closed = False
        self.look_back = LookBack(source.info, options.playback.look_back_s)
        """Guarded by the lock."""
        self._later_settings: Settings | None = None
        self.keeps_settings = False
        """While this is set, settings that are waiting for the next block go on waiting."""
        self._source, self._display, self._lock = source, display, FairLock()
        self.callbacks = Callbacks()
        self._labels: Mapping[str, Any] = {}
        self._source_tuning, self._encoding = source.info.tuning, source.info.encoding
        self._gap_in_input = False
        """Whether there has been one since the recorder's last block."""
        self._watched_to = 0
        """Where the last block that the watch has had stops."""
        self._reread_to = 0
        """Samples before this place are being read again, and only the engine takes them."""
        self._checkpoint_due = time.monotonic() + _CHECKPOINT_S
        self.watch.arm(options.events.trigger, options.view.level_offset_db)
        self.failover = failover or Failover(options.devices.device)
        self.position = self._unbroken_from = source.info.first_sample
        """The place in the input of the next sample expected."""
        self._install(options.settings, source.info.tuning, Totals(source.info.tunings), running=False)

    def _build(self, settings: Settings, tuning: Tuning) -> Engine:
        kind = SweepEngine if tuning.is_swept else Engine
        encoding = staged_encoding(settings, self._encoding)
        return kind(settings.for_engine(tuning), tuning, encoding, self.failover.make_backend, self._display)

    def _install(
        self, settings: Settings, tuning: Tuning, totals: Totals, stages: Stages | None = None, running: bool = True
    ) -> None:
        """Builds an engine, and stages for it unless those in use are to go on."""
        while True:
            try:
                engine = self._build(settings, tuning)
                filtered = filtered_encoding(settings, self._encoding)
                stages = stages or Stages(settings, tuning, self.failover.make_filters(filtered))
                break
            except Exception as error:
                stages = None
                self.failover.give_up(error, running)
        engine.on_scanned = self.watch.take
        engine.gap(self.position)
        if running:
            with suppress(Exception):  # its device may have failed
                self.engine.close()
            if stages is not self._stages:
                self._stages.close()
        self.engine: Engine = engine
        self._stages: Stages = stages
        self.ledger.start_from(totals, self.position)

    @property
    def axis(self) -> Axis:
        """The engine's. It needs no lock."""
        return self.engine.axis

    def check_open(self) -> None:
        stop_daemon_at_exit()
        if self.closed:
            raise self.closed_error()

    def closed_error(self) -> ValueError:
        return ValueError(f"the {'widget' if self._display else 'analyzer'} is closed")

    def _recover(self, error: Exception) -> None:
        """Raises any error but a device's. That one's state is out of reach, so totals go on from the checkpoint."""
        self.failover.give_up(error, running=True)
        old, (totals, resume_at, counted) = self.engine, self.ledger.checkpoint
        if self._source.kind == "file" and not self._display:
            self.position = self._unbroken_from = resume_at
            self._install(old.settings, old.axis.tuning, totals)
            self.watch.read_again_from(self.engine.next_sample + self.axis.reach)
            self.rewind_to, self._reread_to = resume_at, self._watched_to
            return
        lost = old.samples + old.dropped_samples - counted
        self._install(old.settings, old.axis.tuning, totals)
        self._break(self.position)
        self.engine.gap(self.position, lost)
        log.warning("%d samples that were on the failed device are counted as dropped", lost)

    def use(self, work: Callable[[Engine], T]) -> T:
        """Runs `work` under the lock, and again on the next device if this one fails."""
        with self._lock:
            while True:
                self.check_open()
                try:
                    return work(self.engine)
                except Exception as error:
                    self._recover(error)

    def fetch(self, start: Callable[[Engine], Callable[[], T]]) -> T:
        """Like `use`, for work that ends with a wait. That part runs without the lock."""
        while True:
            engine, finish = self.use(lambda engine: (engine, start(engine)))
            try:
                return finish()
            except Exception as error:
                with self._lock:
                    self.check_open()
                    if engine is self.engine:
                        self._recover(error)

    def most_samples(self, encoding: Encoding) -> int:
        """In one block. It needs no lock."""
        return max(16, self.engine.backend.block_bytes // encoding.sample_bytes)

    @property
    def batch_samples(self) -> int:
        engine = self.engine
        return engine.backend.batch_spectra * engine.hop * engine.axis.stride

    def buffer(self, samples: int, encoding: Encoding) -> Bytes:
        """Memory for the next block, from which the device can take it fastest."""

        def ask(engine: Engine) -> Bytes:
            taker = self._stages.first or engine.backend
            return taker.buffer(max(16, min(samples, self.most_samples(encoding)) * encoding.sample_bytes))

        return self.use(ask)

    def backend_memory(self, size: int) -> Bytes:
        """Memory that the device takes without a copy. Unlike `buffer`, it needs no lock and never waits."""
        return self.engine.backend.memory.take(size)

    def process(self, block: Block, flush: bool, looks_back: bool = False) -> None:
        """With `flush`, every event that has ended in it is raised before this returns.

        With `looks_back` its samples are kept where they are.
        """
        with self._lock:
            self._source_tuning = block.tuning
            if self._labels:
                block = replace(block, tuning=self._source.info.relabelled(block.tuning, self._labels))
            if looks_back:
                self.look_back.keep(block)
            self._process(block, flush)

    def _process(self, block: Block, flush: bool) -> None:
        while self.rewind_to is None:
            count = self.use(partial(self._prepare_for, block))
            try:
                if self.rewind_to is None:
                    self._feed(self.engine, block if count == block.samples else block.part(0, count))
                if flush:
                    self.engine.flush()
            except Exception as error:  # not tried again: the block counts as lost, or will be read again
                self._recover(error)
            if count == block.samples:
                break
            block = block.part(count)

    def refill(self, recording: Recording, samples: int) -> None:
        """Only inside `use`. Starts again from this many samples ago; triggers and recordings do not see them twice."""
        self._apply_later_settings()
        self.clear(self.engine)
        tuning, stop = self.axis.tuning, self.position
        stretch, self._reread_to = Stretch(stop - samples, stop).overlap(recording.extent), stop
        try:
            for block in recording.blocks(stretch, lambda count: self.buffer(count, self._encoding)):
                if block.tuning == tuning and block.encoding.real == self._encoding.real:
                    self._process(replace(block, dropped=0), flush=True)
        finally:
            self._reread_to = 0

    def samples_in_reach(self) -> float:
        """Only inside `use`. The longest stretch that could be examined."""
        return self._source.info.samples or (0.9 * self.look_back.most_samples() if self.look_back.extent else math.inf)

    def repeat(self, data: Bytes) -> None:
        with self._lock:
            engine = self.engine
            self._pass_to_watch(Block(data, self._encoding, engine.axis.tuning, engine.position), engine)
            engine.zone = self.watch.zone
            engine.repeat(data)

    def _prepare_for(self, block: Block, engine: Engine) -> int:
        """Readies the engine for a block, and says how many of its samples may go in at once."""
        if self.rewind_to is not None:
            return block.samples
        self._apply_later_settings()
        if block.gap or block.dropped or block.position != self.position:
            self._break(block.position)
        if block.encoding != self._encoding:
            was_real, engine = self._encoding.real, self.engine
            self._encoding = block.encoding
            if not engine.samples or block.encoding.real != was_real:
                self._rebuild(engine.settings, block.tuning if block.tuning.is_swept else engine.axis.tuning)
        self._retune(block.tuning)
        if block.dropped:
            self.engine.gap(block.position, block.dropped)
        limits = [block.samples, self.watch.samples_to_learn(self.axis) or block.samples]
        limits.append(self._stages.most_samples)
        if block.position < self._reread_to:
            limits.append(self._reread_to - block.position)
        return min(limits)

    def _feed(self, engine: Engine, block: Block) -> None:
        watch, recorder = self.watch, self.recorder
        if not engine.samples:
            self.ledger.begin_visit(block, self._resume_at(engine))
        is_new = block.position >= self._reread_to  # the watch and the recorder have had what is read again
        timed = self._pass_to_watch(block, engine) if is_new else block
        engine.zone, self.position = watch.zone, block.stop
        counted = engine.samples + block.counted
        try:
            staged, bad_samples = self._stages.apply(timed)
            engine.add_bad_samples(bad_samples)
            if staged.samples and staged.position != engine.position:  # a span's filters take a while to fill
                engine.gap(staged.position)
            if recorder and is_new:
                recorded = staged if engine.axis.span else timed
                recorder.take(recorded, self._gap_in_input, watch.trigger, engine.axis)
                self._gap_in_input = False
            if staged.samples:
                self.ledger.time_first_spectrum(block, engine)
            engine.take(staged)
        finally:
            engine.samples = counted  # should the device fail in mid-block, the whole block counts as lost
        if block.stop < self._reread_to:
            return
        if engine.spectra and watch.samples_to_learn(engine.axis):
            watch.learn(engine.axis, engine.max_db())
        if recorder:
            engine.flush()
            recorder.advance(watch.under_way)
        if time.monotonic() > self._checkpoint_due:
            self._keep_checkpoint(engine)

    def _pass_to_watch(self, block: Block, engine: Engine) -> Block:
        """Returns it with the time of its arrival, if it has no other."""
        self.last_block, self._watched_to = block.emptied(), block.stop
        if not (self.watch.trigger or self.recorder):
            return block
        if block.time is None and (self._source.kind == "pipe" or (self._source.kind == "pushed" and self._display)):
            block = replace(block, time=time.time() - block.samples / (block.tuning.sample_rate or math.inf))
        if block.replay:
            engine.flush()
        self.watch.before(engine.axis, block, engine.next_sample)
        return block

    def _resume_at(self, engine: Engine) -> int:
        """The first sample that the next spectrum needs."""
        return max(self._unbroken_from, engine.next_sample - engine.axis.reach)

    def _keep_checkpoint(self, engine: Engine) -> None:
        started = time.monotonic()
        if self.failover.device.id != FFTW.id:
            engine.flush()
            self.ledger.keep_checkpoint(engine, self._resume_at(engine), self.position)
        self._checkpoint_due = time.monotonic() + max(_CHECKPOINT_S, 200 * (time.monotonic() - started))

    def _break(self, position: int, in_input: bool = True) -> None:
        """No spectrum, stage or event carries on past here. A recording does, unless the break is in the input."""
        self.engine.gap(position)
        self.position = self._unbroken_from = position
        records_span = self.axis.span and self.recorder and (self.recorder.recording or self.recorder.busy)
        if in_input or not records_span:
            self._stages.reset()
        if position >= self._reread_to:
            self._gap_in_input |= in_input
            self.watch.end_stretch()

    def _rebuild(self, settings: Settings, tuning: Tuning) -> None:
        old = self.engine.settings
        self._break(self.position, in_input=tuning != self.axis.tuning)
        same_stages = (settings.span, settings.remove_dc) == (old.span, old.remove_dc)
        self._install(settings, tuning, Totals(self._source.info.tunings), self._stages if same_stages else None)

    def _retune(self, tuning: Tuning) -> None:
        engine = self.engine
        if tuning == engine.axis.tuning:
            return
        self._break(self.position)
        # A display has only the tuning that it is on.
        totals = Totals() if self._display else self.ledger.totals(engine)
        if len(totals.kept) >= MAX_TUNINGS and tuning not in totals.kept:
            raise InputError(f"the input has more than {MAX_TUNINGS} tunings; take a part with --start and --duration")
        if engine.settings.for_engine(tuning) is engine.settings:
            self.ledger.start_from(totals, self.position)
            engine.retune(tuning)
        else:
            self._install(engine.settings, tuning, totals)

    def clear(self, engine: Engine) -> None:
        self._break(self.position, in_input=False)
        self.ledger.start_from(Totals(), self.position)
        engine.clear()

    def take_totals(self, engine: Engine) -> Totals | None:
        """Starts the totals again, and breaks nothing. None if a failed device's samples must first be read again."""
        if self.rewind_to is not None:
            return None
        engine.flush()
        totals = self.ledger.totals(engine)
        self.ledger.start_from(Totals(), self._resume_at(engine))
        try:
            self.restart_counts(engine)
        except Exception as error:  # the totals are safe, so only the next ones start on another device
            self._recover(error)
        return totals

    def restart_counts(self, engine: Engine) -> None:
        """The samples that wait in the engine for their spectrum stay there, and are not counted again."""
        engine.clear()
        engine.add_bad_samples(-engine.bad_samples())

    def try_out(self, settings: Settings, tuning: Tuning) -> None:
        """Refuses settings that the device cannot run. What it builds is kept for when they come into force."""
        job = Job.of(settings.for_engine(tuning), staged_encoding(settings, self._encoding), self._display)
        self.failover.prepare(job, filtered_encoding(settings, self._encoding))
        with self._lock:
            self.check_open()
            try:
                if not self.failover.start_test_if_needed(job):
                    self.failover.keep_spare(self._build(settings, tuning).backend)
            except SelfTestError:
                pass  # the settings are sound, and the next device will take them
            except Exception as error:
                if is_device_fault(error):
                    raise DeviceError(f"{self.failover.device.name} cannot do that: {first_line(error)}") from error
                raise

    def never_wait_for_tests(self) -> None:
        """For a picture that is being watched."""
        self.failover.on_tested = self.failover.on_tested or partial(Processor.relieve_stand_in, weakref.proxy(self))

    def relieve_stand_in(self) -> None:
        """Moves the engine to its device, or to the next if that has failed its test. Nothing is lost either way."""
        failover = self.failover
        with self._lock:
            while not self.closed and failover.is_stand_in(self.engine.backend):
                try:
                    if failover.start_test_if_needed(self.engine.backend.job):
                        return
                    self.engine.move(failover.make_backend)
                except Exception as error:
                    failover.give_up(error, running=True)

    def _change_settings(self, settings: Settings, tuning: Tuning) -> None:
        settings = settings.for_engine(tuning)
        if settings.same_spectra(self.engine.settings):
            self.engine.configure(settings)
            self._retune(tuning)
        else:
            self._rebuild(settings, tuning)

    def _apply_later_settings(self) -> None:
        if self._later_settings and not self.keeps_settings:
            self._change_settings(self._later_settings, self.axis.tuning)
            self._later_settings = None

    def configure(
        self, options: Options, labels: Mapping[str, Any], engine: Engine, *, rearms: bool = False, later: bool = False
    ) -> None:
        """`labels` correct the source's tuning. With `rearms`, a single shot that has fired is armed again.

        With `later`, settings that would start the totals again wait for the next block.
        """
        tuning, self._labels = self._source.info.relabelled(self._source_tuning, labels), labels
        is_on_other_levels = options.settings.baseline is not (self._later_settings or engine.settings).baseline
        later = later and engine.spectra > 0 and tuning == engine.axis.tuning
        restarts = not options.settings.for_engine(tuning).same_spectra(engine.settings)
        self._later_settings = options.settings if later and restarts else None
        if not self._later_settings:
            self._change_settings(options.settings, tuning)
        self.look_back.seconds = options.playback.look_back_s
        watch, trigger, offset_db = self.watch, options.events.trigger, options.view.level_offset_db
        learns_again = is_on_other_levels and trigger and trigger.margin_db is not None
        if trigger and trigger.detect:  # it has no level, and arming it again would find a looping file's events twice
            watch.offset_db = offset_db
        if trigger is not watch.trigger or offset_db != watch.offset_db or (rearms and watch.spent) or learns_again:
            self.arm(trigger, offset_db)
        self._on_event = options.events.on_event  # last, so that events that the change has ended go to the old one

    def arm(self, trigger: Trigger | None, offset_db: float) -> None:
        """Only inside `use`."""
        self.engine.flush()
        self.watch.arm(trigger, offset_db)
        self._source.forget_played()
        if trigger and trigger.margin_db is not None:  # it learns from the totals
            self.clear(self.engine)

    def stop_rereading(self, engine: Engine) -> None:
        """What a failed device had, and has not been read again, counts as dropped."""
        if (lost := self._reread_to - self.position) > 0:
            engine.gap(self._reread_to, lost)
        self.rewind_to = None

    def totals(self) -> Totals:
        self.use(Engine.flush)
        return self.use(self.ledger.totals)

    def _raised(self, event: Event) -> None:
        callbacks = filter(None, [*self.listeners, self._on_event])
        self.callbacks.add(partial(callback, event) for callback in callbacks)
        if self.watch.spent:
            for freeze in self.on_single_shot:
                freeze(self.engine, event)

    @property
    def outside_span(self) -> bool:
        axis = self.axis
        return axis.span is not None and not axis.tuning.holds(axis.span, self._encoding.real)

    def finish(self) -> None:
        """The input has ended, and so has any event or recording in it."""

        def finish(engine: Engine) -> None:
            engine.wait()
            self.watch.finish()
            if self.recorder:
                self.recorder.cut()

        with self._lock:
            if not self.closed:
                self.use(finish)
        self.callbacks.deliver()

    def close_recorder(self) -> None:
        """Waits for the disk."""
        with self._lock:
            if self.recorder:
                self.recorder.close()

    def drop_recorder(self) -> None:
        """One that was started before a pipe turned out to have no samples."""
        with self._lock:
            self.close_recorder()
            self.recorder, self.watch.record = None, lambda event: event

    def close(self) -> None:
        with self._lock:
            stop_daemon_at_exit()
            self.closed, self.listeners, self.on_single_shot = True, [], []
            self.failover.keep_spare(None)
            self.look_back.clear()
            self._stages.close()
            self.engine.close()
