"""One view of a pipeline, without its GL."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from ..core.axis import Axis
from ..core.block import Stretch
from ..core.errors import InputError, printable
from ..core.files import PathLike
from ..core.frame import TRACES, Floats, Frame
from ..core.levels import FLOOR_DB, LEVELS, Grid
from ..core.logs import Warnings
from ..core.options import CHANGEABLE, GROUP_OF, Options
from ..core.status import Status
from ..pipeline.checks import check_within
from ..pipeline.keywords import ConfigureKeywords
from ..pipeline.pipeline import Pipeline
from ..sources.base import Source
from ..triggers.trigger import Event
from .other_inputs import OtherInputs
from .saving import cut, save
from .view.autorange import AutoRange
from .view.compose import lay_out
from .view.controlled import Host
from .view.examination import Examination
from .view.known_events import KnownEvents
from .view.layout import Size
from .view.review import Review, open_review
from .view.scene import Interaction, ListState, Offers, Report, Scene

_OWN = tuple(name for name in CHANGEABLE if GROUP_OF[name] in ("view", "viewing"))
_CHANGE_SPECTRA = ("fft_size", "rbw_hz", "span", "window", "overlap", "waterfall_mode", "remove_dc", "baseline")
_MOVE_VIEW = ("frequency_range", "zoom_range", "waterfall_span_s")
_FINE_DB_PER_DIV, _FINE_STEP_DB = 2, 1 / 16
_NOTICE_S = 4.0
_REFERENCE = TRACES.index("reference")


class Viewer:
    """The view, the pointer, and the frozen or examined picture. A pipeline may have several; none changes a total.

    `configure`, `values` and `scene` work from any thread; the rest belongs to the one that draws.
    """

    def __init__(self, pipeline: Pipeline, options: Options, open_input: Callable[..., object]) -> None:
        self.inputs = OtherInputs(self, open_input)
        self._changing, self.host = threading.RLock(), Host()
        self.size: Size = 1280, 800, 1.0
        self.attach(pipeline, options)
        self.inputs.note_keywords(options.given)
        self.inputs.suit_fft_to_review()

    def attach(self, pipeline: Pipeline, options: Options) -> None:
        """Shows this pipeline from now on. If that is refused, nothing changes."""
        events = KnownEvents(pipeline, _review(pipeline, options))
        tap = pipeline.tap(lambda event: self.host.triggered(event))
        examination = Examination(pipeline, tap, options.view)
        if options.viewing.frozen:
            tap.freeze(True)
        if options.viewing.time_range:
            examination.show(examination.checked(options.viewing.time_range))
        elif pipeline.pump.playback.paused:  # the running picture is empty
            examination.show_what_is_in_view()
        self.pipeline, self._options, self.tap, self.examination = pipeline, options, tap, examination
        self.events, self.auto_range, self.warnings = events, AutoRange(), Warnings()
        self.ui = Interaction(event_list=ListState(descending=pipeline.kind != "file"))  # a stream's newest come first
        self.inputs.is_borrowed = False
        self.last_scene: Scene | None = None
        self._running: Frame | None = None
        self._ranged_for: object = None
        self._epoch: object = None
        self._looked_at = self._restarted_after = -math.inf
        """When the running picture was last looked at, and last before it started again."""
        self._search_is_due = False
        self._reference: tuple[Axis, Floats] | None = None
        """One that was stored while examining."""

    def configure(self, **given: Unpack[ConfigureKeywords]) -> None:
        """Checks everything before it changes anything."""
        keywords: dict[str, Any] = dict(given)
        if keywords.get("time_range") is not None:
            self.pipeline.drain()
        with self._changing:
            options = self._options.changed({name: keywords[name] for name in _OWN if name in keywords})
            before, wanted, examination = self.values(), options.viewing.time_range, self.examination
            goes = "time_range" in keywords and wanted != before["time_range"]
            stretch = examination.checked(wanted) if goes and wanted else None
            reviews = options.view.review != self._options.view.review
            review = _review(self.pipeline, options) if reviews else None
            # The trigger's levels include the offset, and sweeps have none per Hz.
            shared = {
                name: keywords[name] for name in keywords if name not in _OWN or name in ("level_offset_db", "per_hz")
            }
            trigger = self.pipeline.options.events.trigger
            if shared:
                self.pipeline.configure(shared, examining=stretch is not None or examination.keeps_totals)
            self._options = options
            self.inputs.note_keywords(keywords)
            if reviews:
                self.events.set_review(review)
            examination.set_view(options.view)
            if goes and not stretch:
                examination.leave(resumes=not keywords.keys() & {"paused", "frozen"})
            if "frozen" in keywords:
                self.tap.freeze(options.viewing.frozen)
            if stretch:
                examination.show(stretch)
            elif not goes:
                self._follow_changes(before)
            self._search_is_due |= self.pipeline.options.events.trigger is not trigger
            self.search_if_due()

    def search_if_due(self) -> None:
        """A log is read at once and does not loop, so a new trigger would meet none of it."""
        pipeline = self.pipeline
        with self._changing:
            if self.ui.dragging or not self._search_is_due:
                return
            self._search_is_due = False
            is_read_at_once = pipeline.kind == "file" and math.isinf(pipeline.pump.playback.speed)
            if pipeline.options.events.trigger and pipeline.axis.tuning.is_swept and is_read_at_once:
                self.examination.leave()
                if not (self.tap.frozen or pipeline.pump.playback.paused):
                    pipeline.pump.play_again()

    def _follow_changes(self, before: Mapping[str, Any]) -> None:
        """A picture that is stopped is made again from its samples."""
        examination, now = self.examination, self.values()
        changed = {
            name for name in (*_CHANGE_SPECTRA, *_MOVE_VIEW, "sample_rate", "center_hz") if now[name] != before[name]
        }
        if "waterfall_span_s" in changed:
            examination.set_length(round(now["waterfall_span_s"] * examination.rate))
        if changed & {*_CHANGE_SPECTRA} or (self.pipeline.recording and changed):
            examination.show_what_is_in_view()
        elif changed & {*_MOVE_VIEW}:
            examination.show_what_is_in_view(insists=False)

    def values(self) -> dict[str, Any]:
        own = {name: self._options[name] for name in _OWN}
        return self.pipeline.values() | own | {"frozen": self.tap.frozen, "time_range": self.examination.time_range}

    def clear(self) -> None:
        self._looked_at = time.monotonic()
        self.pipeline.clear()
        self.tap.refreeze()
        if self.pipeline.kind != "file":  # the look-back has gone too
            self.examination.leave(resumes=False)

    def open_recording_of(self, event: Event) -> None:
        self.inputs.open_recording_of(event)

    def open_by_hand(self, target: Source | str, described: Mapping[str, Any]) -> None:
        self.inputs.open_by_hand(target, described)

    def go_on_with(self, review: Review, named: PathLike) -> None:
        """With a review that is open already."""
        with self._changing:
            self._options = self._options.changed({"review": named})
            self.events.set_review(review)

    def seek(self, position: int) -> None:
        self.pipeline.drain()
        examination = self.examination
        if self.pipeline.recording or self.pipeline.kind != "file":
            check_within(
                self.pipeline.info.name, Stretch(position, position), examination.extent_now(), examination.rate
            )
        examination.seek(position)

    def warn(self, text: str) -> None:
        """It is shown for a moment, and stays for the captions of saved pictures."""
        self.warnings.add(text)
        self.show_notice(text.removeprefix(f"{self.pipeline.info.name}: "))

    @contextmanager
    def showing_warnings(self) -> Iterator[None]:
        """Those of this thread, at the end, by when another input may have been attached."""
        raised = Warnings()
        with raised.collected(threading.get_ident()):
            yield
        for text in raised.texts:
            self.warn(text)

    def report_click(self, hz: float) -> None:
        for callback in filter(None, (self.host.clicked, self._options.viewing.on_click)):
            callback(hz)

    def report_band(self, low_hz: float, high_hz: float) -> None:
        for callback in filter(None, (self.host.band_chosen, self._options.viewing.on_band)):
            callback(low_hz, high_hz)

    def show_notice(self, message: object) -> None:
        self.ui.notice, self.ui.notice_until = printable(message, 200), time.monotonic() + _NOTICE_S

    def save(self, what: str) -> None:
        scene = self.scene(self.size)
        if what == "csv" and scene.examined.active and scene.examined.exact < 1:
            self.examination.examiner.stretch.wait()
            scene = self.scene(self.size)
        if what == "png":
            assert self._running
            scene = self._scene(self._running, self.size, self._report(scene))
        scene.occupancy = self._occupancy(scene, waits=True)
        self.show_notice(f"Saved {save(scene, what).name}")

    def _report(self, scene: Scene) -> Report:
        return Report(
            self.warnings.texts,
            clips=not scene.examined.active and scene.status.clipped_at > self._restarted_after,
            stretch=scene.in_view().overlap(scene.examined.extent or scene.in_view()),
            saved_at=None if self.pipeline.kind == "file" else time.time(),
        )

    def cut(self) -> None:
        """The box; or without one, what is being examined."""
        scene, box, recording = self.scene_now(), self.examination.box, self.examination.recording
        if box:
            recording, stretch, band = box.question.recording, box.question.stretch, box.band
        elif recording and scene.examined.active:
            column = scene.layout.columns[-1]
            stretch, band = scene.in_view().overlap(recording.extent), (column.low_hz, column.high_hz)
        else:
            raise InputError("There is nothing to cut; drag a box in the waterfall with the right button")
        self.show_notice("Cutting…")
        self.examination.examiner.write(
            partial(cut, recording, stretch, band, self.pipeline.device.id, self.show_notice)
        )

    def set_trace(self, name: str, source: str | None) -> None:
        """Makes a trace a copy of another as it is shown, or empties it."""
        scene = self.scene_now()
        examined = scene.frame if scene.examined.active else None
        if examined and name != "reference":
            raise InputError("While examining, the traces are those of the stretch in view")
        if name == "reference":
            self._reference = (examined.axis, scene.trace_db(source)) if examined and source else None
        self.tap.set_trace(name, source, examined)

    def _status(self) -> Status:
        if time.monotonic() > self.ui.notice_until:
            self.ui.notice = ""
        return self.pipeline.status()

    def state(self) -> object:
        """Changes whenever the picture would, but for the pointer."""
        tap, shown = self.tap, (self.examination.state(), self.events.tables())
        return tap.version, tap.frozen, self._options, self.pipeline.options, self._status(), self.ui.notice, shown

    def _with_reference(self, frame: Frame, running: Frame) -> Frame:
        """An examined frame shows the reference trace if that was taken on the same bins."""
        axis, levels = self._reference or (running.axis, running.traces_db[_REFERENCE])
        if axis != frame.axis or levels.max() <= FLOOR_DB + 0.01:
            return frame
        traces = frame.traces_db.copy()
        traces[_REFERENCE] = levels
        return replace(frame, traces_db=traces, version=levels.tobytes())

    def _follow_levels(self, scene: Scene, running: Frame) -> None:
        frame, waterfall = scene.frame, scene.examined.waterfall
        if (ranged_for := (running.epoch, frame.axis.step_hz, frame.axis.baseline)) != self._ranged_for:
            self.auto_range, self._ranged_for = AutoRange(), ranged_for
        if frame.spectra and frame.noise_db is None:
            self.auto_range.follow(scene.trace_db("live"), scene.trace_db("max"), frame.axis.tuning.is_swept)
        is_alike = waterfall and waterfall.axis.baseline is frame.axis.baseline
        if waterfall and is_alike and waterfall.spectra and waterfall.noise_db is not None:
            self.auto_range.include(float(waterfall.traces_db[TRACES.index("max")].max()), waterfall.noise_db)

    def _occupancy(self, scene: Scene, waits: bool = False) -> Floats | None:
        is_wanted = scene.view.shows_occupancy if scene.examined.box is None else "occupancy" in scene.view.traces
        return self.examination.examiner.occupancy.of(scene.frame if is_wanted else None, waits)

    def wait(self, for_snapshot: bool) -> None:
        """Until all that is in view is exact and up to date."""
        self.examination.wait(for_snapshot)
        self.events.tables(at_once=True)
        if self._options.view.shows_occupancy:
            self._occupancy(self._scene(self.tap.frame(), self.size), waits=True)

    def _scene(self, running: Frame, size: Size, report: Report | None = None) -> Scene:
        frame, examined = self.examination.describe(running)
        if frame.noise_db is not None:
            frame = self._with_reference(frame, running)
        trigger = self.pipeline.trigger_and_events(frame.axis.tuning)[0]
        settings, view = self.pipeline.options.settings, self._options.view.on(frame.axis)
        scene = Scene(frame, view, self._status(), settings, self.ui, trigger, self.tap.frozen, examined)
        (scene.events, scene.listed), scene.review = self.events.tables(), self.events.review
        if running.epoch != self._epoch:
            self._epoch, self._restarted_after = running.epoch, self._looked_at
        self._looked_at, scene.report = time.monotonic(), report
        scene.occupancy = self._occupancy(scene)
        scene.offers = Offers(
            self.inputs.are_allowed(scene.status), bool(self.host.toggle_fullscreen), bool(self.host.quit)
        )
        self._follow_levels(scene, running)
        return lay_out(scene, size, self.auto_range)

    def scene(self, size: Size, shared: Any = None) -> Scene:
        """Takes in the newest spectra, and describes the picture. It has yet to be composed."""
        scene = self._scene(running := self.tap.frame(shared), size)
        if (grid := _fine_grid(scene, self.tap.fine_grid)) != self.tap.fine_grid:
            self.tap.fine_grid = grid
            scene = self._scene(running := self.tap.frame(shared), size)
        self._running = running
        return scene

    def scene_now(self) -> Scene:
        """The last picture, laid out for the view as it is now."""
        last, running = self.last_scene, self._running
        if last is None or running is None or running.axis != self.tap.axis:
            return self.scene(self.size)
        scene = self._scene(running, self.size)
        scene.over = last.over
        return scene

    def close(self) -> None:
        self.last_scene = self._running = None
        self.tap.close()
        self.examination.close()


def _review(pipeline: Pipeline, options: Options) -> Review | None:
    if options.view.review is None:
        return None
    if pipeline.kind != "file":
        raise InputError(f"{pipeline.info.name}: is a stream; a review needs the file that its events were found in")
    return open_review(options.view.review, pipeline.info)


def _fine_grid(scene: Scene, grid: Grid | None) -> Grid | None:
    """For a narrow range of levels. It stays where it is for as long as it covers them."""
    if scene.examined.active:
        return grid
    if scene.layout.db_per_div > _FINE_DB_PER_DIV:
        return None
    bottom, top = scene.layout.bottom_db - scene.shift_db, scene.layout.top_db - scene.shift_db
    if grid and grid.bottom_db < bottom and top < grid.top_db:
        return grid
    return Grid(min(max(round((bottom + top - LEVELS * _FINE_STEP_DB) / 2), -200), 200), _FINE_STEP_DB)
