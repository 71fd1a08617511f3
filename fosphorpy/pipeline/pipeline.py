"""A running analysis, which every way in builds in the same way."""

import logging
import threading
import time
import weakref
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..core.axis import Axis, Tuning
from ..core.block import Block, Info
from ..core.encoding import CF32, Bytes
from ..core.errors import InputError
from ..core.files import PathLike
from ..core.options import GROUP_OF, ROWS, Input, Options
from ..core.status import Status
from ..core.summary import Summary
from ..engines.devices.device import Device
from ..engines.engine import Engine
from ..sources.base import Source
from ..sources.opening import open_source
from ..sources.recording import Recording, Relabelled, examinable
from ..sources.streams.queue import BlockQueue
from ..triggers.trigger import Event, Trigger
from ..triggers.watch import check_reach
from . import lifetime
from .checks import (
    baseline_trouble,
    check_input,
    check_on_tunings,
    check_options,
    check_settings,
    check_span,
    warn_of_unused,
)
from .configuration import Configuration
from .examining.examiner import Examiner
from .inlet import Inlet
from .intervals import Interval, Intervals, interval_samples
from .processor import Processor
from .pump import Pump
from .recorder import Recorder
from .sweep_options import suited
from .tap import Tap
from .totals import Keeps, Totals

log = logging.getLogger(__name__)
_PUSHED_BYTES = 64 << 20


class Pipeline:
    """A source, an engine, a trigger and a recorder. Any thread may call it; its lock and its engine are private.

    With no source it takes pushed samples. Once its `pump` is started it works on threads of its own,
    and otherwise on the caller's.
    """

    def __init__(self, source: Source | PathLike | None, options: Options, display: bool = False) -> None:
        self.options = options
        """As last asked for. On a pushed stream, some may still be waiting behind samples."""
        self._changing = threading.RLock()
        self._labels: dict[str, Any] = {}
        """Corrections to the source's rate and centre."""
        self._closing = False
        self._bad_samples, self._bad_samples_due = 0, 0.0
        self._examiners: list[Examiner] = []
        self._keeps_settings = False
        with self._changing, ExitStack() as cleanup:
            lifetime.pipelines[id(self)] = self
            cleanup.callback(lifetime.pipelines.pop, id(self), None)
            lifetime.stop_daemon_at_exit()
            self._source = source = _open(source, options.input)
            cleanup.callback(source.close)
            self.files = source.files
            self._display, self._baseline_trouble = display, ""
            self._relabelled: Recording | None = None
            self._unchecked = options if display and source.kind == "pipe" else None
            if not self._unchecked:
                check_input(source, options)
            self._player = examinable(source) if display else None
            options = suited(options, source, source.info.tuning) if display else options
            info, events = source.info, options.events
            check_settings(options.settings, source, info.known_tunings, identified=not display)
            self.options = options = replace(options, settings=options.settings.sized_for(info.tuning))
            check_options(options, info.known_tunings, info.encoding)
            if events.trigger and not display and (info.tuning.sample_rate or source.kind != "live"):
                check_on_tunings(source, lambda info: check_reach(events.trigger, options.settings.axes(info)))
            warn_of_unused(source, options, ROWS, stacklevel=4)
            recorder = None if events.record is None else Recorder(events, source.kind == "file" and not display)
            self._processor = Processor(source, options, recorder, display)
            self.pump = Pump(source, self._processor, options.playback)
            self.pump.on_input = partial(Pipeline._follow_input, weakref.proxy(self))
            self._inlet = Inlet(source, self._processor, options.input) if isinstance(source, BlockQueue) else None
            cleanup.pop_all()

    def _follow_input(self) -> None:
        """A pipe that is shown says what it is only as it runs."""
        source, processor, axis = self._source, self._processor, self.axis
        with self._changing:
            if unchecked := self._unchecked:
                self._unchecked = None
                check_input(source, unchecked)
            if source.kind == "pipe" and source.info.tuning.is_swept and self._display:
                tuning = axis.tuning if axis.tuning.is_swept else source.info.tuning
                self.options, self._labels = suited(self.options, source, tuning), {}
                processor.drop_recorder()
                processor.use(partial(processor.configure, self.options, {}, later=self._keeps_settings))
        trouble = baseline_trouble(processor.engine.settings, [axis]) if processor.last_block else ""
        if trouble and trouble != self._baseline_trouble:
            log.warning("%s; the levels are absolute here", trouble)
            self._baseline_trouble = trouble

    @property
    def whole_recording(self) -> Recording | None:
        """A file's, unless it is compressed and too long to unpack."""
        return self._player.snapshot if self._player else None

    @property
    def recording(self) -> Recording | None:
        """The same, with any correction of its rate or centre."""
        return self._relabelled or self.whole_recording

    def check_open(self) -> None:
        self._processor.check_open()

    def check_running(self) -> None:
        """Raises if it is closed, or whatever has stopped its threads."""
        self._processor.check_open()
        self.pump.raise_error()

    @property
    def device(self) -> Device:
        return self._processor.failover.device

    @property
    def axis(self) -> Axis:
        return self._processor.axis

    @property
    def real(self) -> bool:
        """Whether the input's samples are."""
        return bool(self._inlet and self._inlet.real) or self._source.info.encoding.real

    @property
    def kind(self) -> str:
        return self._source.kind

    @property
    def info(self) -> Info:
        return self._source.info

    @property
    def spent(self) -> bool:
        """Whether a single shot has fired, and its recording is complete."""
        recorder = self._processor.recorder
        return self._processor.watch.spent and not (recorder and recorder.busy)

    def tap(self, on_event: Callable[[Event], object]) -> Tap:
        """For a viewer. The pipeline must have been built with `display`."""
        self._processor.listeners.append(on_event)
        return Tap(self._processor, self._in_order)

    def examiner(self) -> Examiner:
        """For a viewer. It works on the same device, and ends with the pipeline."""
        failover = self._processor.failover
        examiner = Examiner(lambda: failover.device.id, lambda: failover.on_tested is not None)
        self._examiners.append(examiner)
        return examiner

    def push(self, samples: Any, format: str | None = None, wait: bool = True) -> int:
        """Returns how many were dropped, which only a started pipeline does, and only without `wait`."""
        inlet, pump, dropped = self._inlet, self.pump, 0
        if inlet is None or pump.stopping or pump.on_own_thread or not inlet.extend(samples, format):
            dropped = self._put(samples, format, wait)
            if not pump.paced:
                self._processor.callbacks.deliver()
                return 0
        if self._closing or pump.stopping:  # the samples may have come too late
            self.check_running()
            raise self._processor.closed_error()
        return dropped

    def _put(self, samples: Any, format: str | None, wait: bool) -> int:
        self.check_running()
        if self._inlet is None:
            raise InputError("a widget that plays a source takes no pushed samples")
        if self.pump.on_own_thread:
            raise RuntimeError("on_event cannot push: it runs on the thread that empties the queue")
        return self._inlet.put(samples, format, wait, self.pump.paced, self._check_real)

    def _check_real(self) -> None:
        if span := self.options.settings.span:
            check_span(span, [self._configuration().tuning], real=True)

    def cut_every(self, every: str, on_interval: Callable[[Interval], None]) -> Intervals:
        """Before `run`, which then returns only the totals of the interval that is still open."""
        settings, source = self.options.settings, self._source

        def samples_at(tuning: Tuning) -> int:
            real = source.info.encoding.real
            has_spectra = not settings.span or tuning.holds(settings.span, real)
            return interval_samples(every, settings.axis(tuning, real) if has_spectra else Axis(tuning, 1, real))

        self.pump.intervals = Intervals(self._processor, samples_at, on_interval, times_arrival=source.kind == "pipe")
        return self.pump.intervals

    def run(self, keeps: Keeps, on_block: Callable[[Block], None] = lambda block: None) -> Totals:
        """Reads the source to its end, or until `stop`, as fast as it goes."""
        self._processor.ledger.keeps = keeps
        try:
            while True:
                self.pump.run(on_block)
                if self.pump.stopping:
                    self._processor.use(self._processor.stop_rereading)
                totals = self.totals()  # the device can fail here too
                if self._processor.rewind_to is None:
                    return totals
        finally:
            self._processor.finish()

    def repeat(self, data: Bytes) -> None:
        """For the benchmark: processes samples that stay on the device from one call to the next."""
        self._processor.repeat(data)

    def wait_for_device(self) -> None:
        self.drain()
        self._processor.use(Engine.wait)

    def _in_order(self, change: Callable[[Engine], None], overtakes: bool = False) -> None:
        """Makes a change after all samples pushed so far, and before any later.

        One that `overtakes` is about the picture, not the samples, so from `on_event` it is made at once.
        """
        queue, processor = self._source, self._processor

        def make() -> None:
            processor.use(change)
            processor.callbacks.deliver()

        with self._changing:
            if not (isinstance(queue, BlockQueue) and self.pump.paced):
                self.drain()
                processor.use(change)
            elif queue.idle or (self.pump.on_own_thread and (overtakes or queue.empty)):
                processor.use(change)
                if processor.callbacks.waiting:
                    queue.put_change(processor.callbacks.deliver)
            else:
                queue.put_change(make)

    def configure(self, keywords: Mapping[str, Any], examining: bool = False) -> None:
        """Checks everything before it changes anything.

        Examining leaves the totals alone, so settings that would start them again wait for `end_examining`.
        On a file that is paused or has ended, they wait until it plays.
        """
        with self._changing:
            self.check_running()
            options, labels, tuning, radio_request = self._configuration().changed(keywords)
            if not options.settings.same_spectra(self.options.settings):
                self._processor.try_out(options.settings, tuning)
            warn_of_unused(self._source, options, keywords, stacklevel=5)
            if radio_request:
                self._source.tune(*radio_request)
            if self.whole_recording and labels != self._labels:
                self._relabelled = Relabelled(self.whole_recording, labels)
            self.options, self._labels = options, labels
            self.pump.configure({name: options[name] for name in keywords if GROUP_OF[name] == "playback"})
            later = examining or (self.recording is not None and self.pump.resting)
            if examining:
                self._keep_settings(True)
            rearms = "trigger" in keywords
            self._in_order(partial(self._processor.configure, options, labels, rearms=rearms, later=later))

    def step_gain(self, direction: int) -> None:
        self.check_running()
        self._source.step_gain(direction)

    def end_examining(self) -> None:
        self._keep_settings(False)

    def _keep_settings(self, keeps: bool) -> None:
        with self._changing:
            if keeps != self._keeps_settings and not self._processor.closed:
                self._keeps_settings = keeps
                self._in_order(lambda engine: setattr(self._processor, "keeps_settings", keeps))

    def _configuration(self) -> Configuration:
        return Configuration(self._source, self.options, self._labels, self.pump.playback, self.axis.tuning, self.real)

    def values(self) -> dict[str, Any]:
        """Every option that `configure` takes."""
        return self._configuration().values()

    def clear(self) -> None:
        def change(engine: Engine) -> None:
            self._processor.look_back.clear()
            self._processor.clear(engine)

        if self._inlet:
            self._inlet.forget_format()
        self._in_order(change, overtakes=True)
        if not self.pump.paced:
            self._processor.callbacks.deliver()

    def toggle_recording(self, then: Callable[[bool, Path], None] = lambda recording, folder: None) -> None:
        """Starts or stops a plain recording, in the current folder if the options name none."""
        if self.info.tuning.is_swept:
            raise InputError("Sweeps have no samples to record; have the tool write its log, and open that")
        with self._changing:
            recorder = self._processor.recorder = self._processor.recorder or Recorder(self.options.events, False)

        def toggle(engine: Engine) -> None:
            recorder.set_recording(not recorder.recording)
            if recorder.recording:
                self._source.forget_played()
            then(recorder.recording, recorder.folder)

        self._in_order(toggle, overtakes=True)

    def drain(self) -> None:
        """Waits until all that has been pushed is processed."""
        if self._inlet and not self.pump.paced:
            self._inlet.work_off()
        elif isinstance(self._source, BlockQueue) and not self.pump.on_own_thread:
            self._source.drain()

    def summary(self) -> Summary:
        """Of the present tuning, after all that has been pushed."""
        self.drain()
        self.check_running()
        return self._processor.use(self._processor.ledger.summary)

    def totals(self) -> Totals:
        return self._processor.totals()

    def trigger_and_events(self, tuning: Tuning) -> tuple[Trigger | None, tuple[Event, ...]]:
        """The trigger last asked for, with any mask that it has learnt, and the newest events."""
        watch, asked = self._processor.watch, self.options.events.trigger
        return watch.in_force(tuning) if asked is watch.trigger else asked, watch.recent

    def kept_events(self) -> list[Event]:
        return list(self._processor.watch.kept)

    def is_relative(self, event: Event) -> bool:
        """Whether its levels were taken over a baseline."""
        return event in self._processor.watch.relative

    def status(self) -> Status:
        processor, now = self._processor, time.monotonic()
        engine, block = processor.engine, processor.last_block
        if block and block.encoding.dtype.kind == "f" and now > self._bad_samples_due:
            self._bad_samples, self._bad_samples_due = processor.use(Engine.bad_samples), now + 1
        return self.pump.status(
            device=engine.backend.name if processor.failover.is_stand_in(engine.backend) else self.device.name,
            bad_samples=self._bad_samples,
            events=processor.watch.count if self.options.events.trigger else None,
            recording=bool(processor.recorder and processor.recorder.recording),
            outside_span=processor.outside_span,
            cut_overlap=1 - engine.hop / engine.axis.fft_size if engine.hop > engine.settings.hop else None,
        )

    def end(self) -> None:
        """Processes what has been pushed, stops the threads, and ends any event and recording.

        It raises a worker's error that no other call has.
        """
        with self._changing:  # at exit, the constructor may be at work on a daemon thread, or have been ended there
            if not hasattr(self, "pump") or self._processor.closed:
                return
            processor = self._processor
        with ExitStack() as last:
            last.callback(processor.close_recorder)
            last.callback(processor.finish)
            last.callback(self.pump.close)
            for examiner in self._examiners:
                last.callback(examiner.close)
            last.callback(processor.failover.stop_testing)
            self.drain()
        self.pump.raise_error(again=False)

    def close(self) -> None:
        """Ends, and frees everything."""
        with self._changing:
            if self._closing:
                return
            self._closing = True
        try:
            self.end()
        finally:
            self._processor.close()

    def close_in_background(self) -> None:
        """For the garbage collector, which runs on any thread and so must not wait."""

        def close() -> None:
            with suppress(Exception):
                self.close()

        with suppress(RuntimeError):  # the interpreter is going down, and will end it
            threading.Thread(target=close, name="fosphorpy-close", daemon=False).start()


def _open(source: Source | PathLike | None, given: Input) -> Source:
    if source is None:
        return BlockQueue(Info("pushed samples", given.encoding(CF32), given.tuning()), _PUSHED_BYTES)
    return source if isinstance(source, Source) else open_source(source, given)
