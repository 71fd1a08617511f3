"""A running display without its GL: the input, the options, and the scene that they make."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.axis import Tuning
from ..core.block import Info
from ..core.errors import DeviceError, InputError, printable
from ..core.frame import TRACES, Floats, Frame, Patch
from ..core.levels import LEVELS, Grid, Settings, to_db
from ..core.options import check_callback, names_of, pick, refuse_unknown
from ..core.status import Status
from ..core.units import checked
from ..engines.backend import HUGE
from ..engines.engine import Engine
from ..pipeline.analyzer import SAMPLE_OPTIONS, Feeder
from ..pipeline.processor import Processor
from ..pipeline.pump import Pipeline
from ..pipeline.recorder import Recorder
from ..sources.base import Options, Source
from ..sources.opening import open_source
from ..sources.streams.queue import BlockQueue
from ..triggers.watch import Watch
from .saving import Commands
from .view.autorange import AutoRange
from .view.layout import Layout, arrange
from .view.scene import Interaction, Scene, time_scale
from .view.view import View

SETTINGS, VIEW = names_of(Settings), names_of(View)
_PLAYBACK = ("loop", "speed", "paused")
_CALLBACKS = ("on_click", "on_band", "on_event")
CHANGEABLE = (*SETTINGS, *VIEW, "sample_rate", "center_hz", "gain_db", *_PLAYBACK, "trigger", *_CALLBACKS)
RECORDING: dict[str, Any] = {"record": None, "pre_s": 0.01, "post_s": 0.05, "record_limit": None}
_QUEUE_BYTES = 64 << 20
_FINE_DB_PER_DIV, _FINE_STEP_DB = 2, 1 / 16
_NOTICE_S = 4.0


class Instrument:
    def __init__(self, source: Any, device: str | None, options: dict[str, Any]) -> None:
        refuse_unknown(options, (*CHANGEABLE, *names_of(Options), *RECORDING))
        settings, self.view = Settings(**pick(options, SETTINGS)), View(**pick(options, VIEW))
        self.ui, self.callbacks = Interaction(), dict.fromkeys(_CALLBACKS)
        self.calls: deque[tuple[str, tuple[Any, ...]]] | None = None
        self.auto_range = AutoRange()
        self.size = 1280, 800, 1.0
        self.commands = Commands(self)
        self.plays_once_shown = False
        """Whether a paused file starts with the first picture, so that none of it goes by unseen."""
        self.last_scene: Scene | None = None
        self.push_lock = threading.RLock()
        self._bad_samples, self._bad_samples_due = 0, 0.0
        self.feeder = Feeder(Options(**pick(options, SAMPLE_OPTIONS)))
        with ExitStack() as cleanup:
            self.source = self._open(source, options)
            cleanup.callback(self.source.close)
            info, recording = self.source.info, RECORDING | pick(options, RECORDING)
            self.recorder_options = tuple(recording.values())[1:]
            self.watch = Watch(
                options.get("trigger"),
                partial(self.tell, "on_event"),
                None,
                self.view.level_offset_db,
                self.source.kind != "file",
            )
            if recording["record"] is not None:
                self.start_recorder(recording["record"])
            self.processor = Processor(settings, info.tuning, info.encoding, device, display=True)
            cleanup.callback(self.processor.close)
            self.watch.on_spent = self._freeze
            self.processor.watcher, self.processor.on_restart = self.watch, self._restarted
            self.pipeline = Pipeline(self.source, self.processor, paced=True, loop=True)
            self.configure(**pick(options, (*_PLAYBACK, *_CALLBACKS)))
            self.pipeline.start()
            cleanup.pop_all()

    def _open(self, source: Any, options: dict[str, Any]) -> Source:
        if source is None:
            return BlockQueue(Info("pushed samples", self.feeder.likely_encoding, self.feeder.tuning), _QUEUE_BYTES)
        return (
            source if isinstance(source, Source) else open_source(source, Options(**pick(options, names_of(Options))))
        )

    def start_recorder(self, folder: Any, events: bool = True) -> None:
        pre_s, post_s, limit = self.recorder_options
        recorder = Recorder(folder, pre_s, post_s, limit, patient=False)
        recorder.check_pre_roll(self.source.info.tuning, self.source.info.encoding)
        recorder.takes_events = events
        self.watch.recorder = recorder

    def _restarted(self) -> None:
        self.auto_range, self.ui.scroll_s = AutoRange(), 0

    def _freeze(self) -> None:
        self.view = replace(self.view, frozen=True)
        self._display(self.processor.engine).freeze(True)

    def listen(self) -> deque[tuple[str, tuple[Any, ...]]]:
        """A queue of all that `tell` says from now on, for a host to empty on its own thread."""
        self.calls = deque(maxlen=100_000)
        return self.calls

    def tell(self, name: str, *args: Any) -> None:
        """Calls the user's callback of that name, if there is one, and informs the host."""
        if self.calls is not None:
            self.calls.append((name, args))
        if callback := self.callbacks.get(name):
            callback(*args)

    def options(self) -> dict[str, Any]:
        settings, pipeline = self.processor.engine.settings, self.pipeline
        tuning = self.feeder.tuning if self.source.kind == "pushed" else pipeline.tuning
        values = {
            name: getattr(owner, name)
            for owner, names in (
                (settings, SETTINGS),
                (self.view, VIEW),
                (tuning, names_of(Tuning)),
                (pipeline, _PLAYBACK),
            )
            for name in names
        }
        return values | {"gain_db": self.source.gain_db, "trigger": self.watch.trigger} | self.callbacks

    def configure(self, **options: Any) -> None:
        """Checks everything before it changes anything."""
        refuse_unknown(options, CHANGEABLE)
        for name, callback in pick(options, _CALLBACKS).items():
            check_callback(name, callback)
        processor, pipeline = self.processor, self.pipeline
        with processor.lock:
            old = self.view
            view = replace(old, **pick(options, VIEW))
            wanted = pick(options, SETTINGS)
            settings = replace(processor.engine.settings, **wanted) if wanted else None
            speed = checked("the speed", options.get("speed", pipeline.speed), 1e-6, math.inf)
            trigger = Watch(options.get("trigger", self.watch.trigger), None).trigger
            rearm = trigger is not self.watch.trigger or view.level_offset_db != old.level_offset_db
            rearm |= self.watch.spent and ("trigger" in options or (old.frozen and not view.frozen))
            self._tune(pick(options, ("sample_rate", "center_hz", "gain_db")))
            if settings:
                processor.configure(settings)
            if rearm:
                processor.flush()
                self.watch.arm(trigger, view.level_offset_db)
                self.source.forget_played()
                if trigger and trigger.margin_db is not None:  # it learns from the totals
                    processor.clear()
            self.view = view
            if not view.frozen:
                self.ui.scroll_s = 0
            if view.frozen != old.frozen:
                with processor.guarded():
                    self._display(processor.engine).freeze(view.frozen)
        self.callbacks |= pick(options, _CALLBACKS)
        pipeline.speed, pipeline.loop = speed, bool(options.get("loop", pipeline.loop))
        if "paused" in options:
            pipeline.pause(bool(options["paused"]))
        if options.get("loop") and pipeline.ended:
            pipeline.seek(0)

    def _tune(self, wanted: dict[str, Any]) -> None:
        source, now = self.source, self.options() if wanted else {}
        changes = {name: value for name, value in wanted.items() if value != now[name]}
        if not changes:
            return
        Options(**changes)
        if source.tunable and "sample_rate" not in changes:
            source.tune(**changes)
        elif source.tunable or "gain_db" in changes:
            raise InputError(
                f"{source.info.name}: its {'sample rate' if source.tunable else 'gain'} cannot be changed from here"
            )
        elif isinstance(source, BlockQueue):
            # Samples already queued keep the tuning they were pushed with.
            self.feeder.tuning = replace(self.feeder.tuning, **changes)
            if source.idle:
                self.processor.retune(self.feeder.tuning)
        else:
            self.pipeline.relabel(**changes)

    def command(self, name: str, *args: Any) -> None:
        getattr(self.commands, name)(*args)

    def notify(self, message: object) -> None:
        self.ui.notice, self.ui.notice_until = printable(message, 200), time.monotonic() + _NOTICE_S

    def status(self) -> Status:
        processor, watch, now = self.processor, self.watch, time.monotonic()
        if now > self.ui.notice_until:
            self.ui.notice = ""
        block = processor.last_block
        if block and block.encoding.dtype.kind == "f" and now > self._bad_samples_due:
            with processor.guarded():
                self._bad_samples, self._bad_samples_due = processor.engine.bad_samples(), now + 1
        return self.pipeline.status(
            device=processor.device.name,
            bad_samples=self._bad_samples,
            events=watch.count if watch.trigger else None,
            recording=bool(watch.recorder and watch.recorder.recording),
            utc_offset_s=block.time_at(0) if block and block.tuning.sample_rate else None,
        )

    @staticmethod
    def _display(engine: Engine) -> Any:
        assert engine.display
        return engine.display

    def _frame(self, shared: Any) -> tuple[Frame, Engine]:
        processor = self.processor
        with processor.lock:
            engine = processor.engine
            display, backend, axis = self._display(engine), engine.backend, engine.axis
            display.freeze(self.view.frozen)
            if not display.frozen:
                display.step()
            fetch, rows = backend.read("traces"), display.rows()
            facts = (
                axis,
                engine.grid,
                engine.settings.rbw_bins,
                engine.hop,
                engine.spectra,
                display.epoch,
                display.version,
            )

        def present(patches: Sequence[Patch]) -> Floats | None:
            with processor.lock:
                if processor.engine.backend is not backend:
                    raise StaleError
                finish = backend.present(patches, shared)
            return finish()

        powers = fetch()[:, : axis.bins]
        return Frame(*facts, rows, to_db(np.where(powers < HUGE, powers, 0)).astype(np.float32), present), engine

    def _layout(self, frame: Frame, status: Status, size: tuple[int, int, float]) -> Layout:
        view = self.view
        levels = self.auto_range.levels(view, view.shift_db(frame.rbw_bins * frame.axis.step_hz))
        return arrange(
            *size,
            view,
            frame.axis,
            levels,
            (True, status.kind == "file" and bool(status.info.samples)),
            status.utc_offset_s is not None,
        )

    def _scene(self, frame: Frame, size: tuple[int, int, float], engine: Engine) -> Scene:
        status, settings = self.status(), engine.settings
        layout, rate = self._layout(frame, status, size), frame.axis.tuning.clock_rate
        scale = time_scale(
            layout, frame, frame.rows.stop_clock - self.ui.scroll_s * rate, settings.waterfall_span_s * rate
        )

        def column(name: str, index: int) -> NDArray[Any]:
            with self.processor.lock:
                return engine.column(name, index) if engine is self.processor.engine else np.zeros(LEVELS)

        with self.processor.lock:
            trigger, events = self.watch.in_force(frame.axis.tuning), tuple(self.watch.recent)
        return Scene(frame, self.view, layout, status, scale, settings, self.ui, trigger, events, column)

    def scene(self, size: tuple[int, int, float], shared: Any = None) -> Scene:
        """Steps the display, and describes the picture. It has yet to be composed."""
        frame, engine = self._frame(shared)
        if frame.spectra:
            self.auto_range.follow(*frame.traces_db[[TRACES.index("live"), TRACES.index("max")]])
        scene = self._scene(frame, size, engine)
        grid = _grid_for(scene)
        if grid != frame.grid and not self.view.frozen:
            with self.processor.lock:
                if engine is self.processor.engine:
                    engine.set_grid(grid)
            scene = self._scene(self._frame(shared)[0], size, engine)
        return scene

    def scene_now(self) -> Scene:
        last, engine = self.last_scene, self.processor.engine
        if last is None or last.frame.axis != engine.axis:
            return self.scene(self.size)
        scene = self._scene(last.frame, self.size, engine)
        scene.over = last.over
        return scene

    def attempt(self, work: Callable[[], Any]) -> Any:
        """Runs something that uses the device outside the lock, and again if the engine is replaced under it."""
        for _ in range(8):
            engine = self.processor.engine
            try:
                return work()
            except StaleError:
                continue
            except Exception as error:
                if engine is self.processor.engine:
                    if not type(error).__module__.startswith("pyopencl"):
                        raise
                    with self.processor.guarded():
                        raise
        raise DeviceError("the engine keeps being replaced while it is drawn")

    def abandon(self) -> None:
        """For a widget that was dropped unclosed. The collector runs on any thread, so this must not wait."""
        self.pipeline.stop()
        with suppress(RuntimeError):
            threading.Thread(target=self._close_quietly, name="fosphorpy-close").start()

    def _close_quietly(self) -> None:
        with suppress(Exception):
            self.close()

    def close(self) -> None:
        with ExitStack() as stack:
            if self.watch.recorder:
                stack.callback(self.watch.recorder.close)
            stack.callback(self.processor.close)
            self.pipeline.close()


class StaleError(Exception):
    """The engine that a frame came from has been replaced."""


def _grid_for(scene: Scene) -> Grid:
    """A finer grid for a narrow range of levels. It stays where it is for as long as it covers them."""
    layout, grid = scene.layout, scene.frame.grid
    if layout.db_per_div > _FINE_DB_PER_DIV:
        return Grid()
    bottom, top = layout.bottom_db - scene.shift_db, layout.top_db - scene.shift_db
    if grid.step_db == _FINE_STEP_DB and grid.bottom_db < bottom and top < grid.top_db:
        return grid
    return Grid(min(max(round((bottom + top - LEVELS * _FINE_STEP_DB) / 2), -200), 200), _FINE_STEP_DB)
