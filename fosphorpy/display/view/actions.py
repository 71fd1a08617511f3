"""What the keys do."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol, Unpack

from ...core import measure
from ...core.errors import InputError
from ...core.frame import TRACES
from ...core.levels import FLOOR_DB
from ...core.options import LEVEL_LIMIT_DB, MAX_MARKERS, View
from ...core.units import Range
from ...pipeline.keywords import ConfigureKeywords
from ...pipeline.pipeline import Pipeline
from ...pipeline.tap import Tap
from ...triggers.trigger import Event, Trigger
from ...triggers.watch import learnt_mask
from .autorange import AutoRange
from .help import help_panel
from .layout import within
from .scene import Interaction, Scene

DB_PER_DIV = (0.5, 1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30)
_SPEEDS = (1 / 1024, 1 / 256, 1 / 64, 1 / 16, 0.25, 0.5, 1, 2, 4, 16, math.inf)
_HOLD_DECAY_DB_S = 10.0
_LEARNT_MARGIN_DB = 6.0


@dataclass
class Host:
    """What the toolkit that shows a viewer is told. Events come on the pipeline's thread, the rest from `handle`."""

    clicked: Callable[[float], object] = lambda hz: None
    band_chosen: Callable[[float, float], object] = lambda low_hz, high_hz: None
    triggered: Callable[[Event], object] = lambda event: None
    toggle_fullscreen: Callable[[], object] = lambda: None
    quit: Callable[[], object] = lambda: None


class Controlled(Protocol):
    """What the controls use of a `Viewer`."""

    pipeline: Pipeline
    tap: Tap
    ui: Interaction
    host: Host
    auto_range: AutoRange

    def scene_now(self) -> Scene: ...

    def configure(self, **options: Unpack[ConfigureKeywords]) -> None: ...

    def show_notice(self, message: object) -> None: ...

    def report_click(self, hz: float) -> None: ...

    def report_band(self, low_hz: float, high_hz: float) -> None: ...

    def clear(self) -> None: ...

    def save(self, what: str) -> None: ...


def next_of(values: Any, current: float, direction: int) -> Any:
    """The neighbour of a value that need not be in the list."""
    beyond = [value for value in values if (value - current) * direction > 0]
    return beyond[0 if direction > 0 else -1] if beyond else current


class Actions:
    """Made for each event. Its scene is the one that the event met, whatever is changed afterwards."""

    def __init__(self, viewer: Controlled) -> None:
        self.viewer, self.set, self.ui, self.scene = viewer, viewer.configure, viewer.ui, viewer.scene_now()
        self.view = self.scene.view

    def set_levels(self, top_db: float, db_per_div: float) -> None:
        self.set(ref_level_db=min(max(top_db, -LEVEL_LIMIT_DB), LEVEL_LIMIT_DB), db_per_div=db_per_div)

    def move_reference(self, direction: int) -> None:
        layout = self.scene.layout
        self.set_levels(layout.top_db + direction * layout.db_per_div, layout.db_per_div)

    def step_division(self, direction: int) -> None:
        self.set_levels(self.scene.layout.top_db, next_of(DB_PER_DIV, self.scene.layout.db_per_div, direction))

    def auto_range(self) -> None:
        self.set(ref_level_db=None, db_per_div=None)
        self.viewer.auto_range = AutoRange()

    def reset_view(self) -> None:
        self.auto_range()
        self.set(frequency_range=None, zoom_range=None, split=View().split)
        self.ui.scroll_s = 0

    def set_range(self, column: int, wanted: Range) -> None:
        axis = self.scene.frame.axis
        if column:
            self.set(zoom_range=within(axis, wanted))
        else:
            whole = wanted[1] - wanted[0] >= (axis.bins - 1e-3) * axis.step_hz
            self.set(frequency_range=None if whole else within(axis, wanted))

    def toggle_zoom(self) -> None:
        if self.view.zoom_range:
            self.set(zoom_range=None)
            return
        main = self.scene.layout.columns[0]
        middle = self.view.markers[-1] if self.view.markers else (main.low_hz + main.high_hz) / 2
        half = (main.high_hz - main.low_hz) / 10
        self.set_range(1, (middle - half, middle + half))

    def _change_zoom(self, move: float, stretch: float) -> None:
        """Without a zoom pane, the main pane."""
        columns = self.scene.layout.columns
        low, high = columns[-1].low_hz, columns[-1].high_hz
        middle, half = (low + high) / 2 + move * (high - low), stretch * (high - low) / 2
        self.set_range(len(columns) - 1, (middle - half, middle + half))

    def move_zoom(self, direction: int) -> None:
        self._change_zoom(direction / 8, 1)

    def widen_zoom(self, direction: int) -> None:
        self._change_zoom(0, 2.0**direction)

    def set_split(self, split: float) -> None:
        self.set(split=min(max(split, 0.1), 0.9))

    def move_split(self, direction: int) -> None:
        self.set_split(self.view.split - 0.05 * direction)

    def toggle_freeze(self) -> None:
        self.set(frozen=not self.scene.frozen)

    def scroll_history(self, seconds: float) -> None:
        scene = self.scene
        rows, rate = scene.frame.rows, scene.rate
        kept = rows.stop_clock - int(rows.start_clock[0]) if len(rows.start_clock) else 0
        self.ui.scroll_s = min(max(0, self.ui.scroll_s + seconds), max(0, kept - scene.time.span) / rate)

    def page_history(self, direction: int) -> None:
        self.set(frozen=True)
        self.scroll_history(direction * self.scene.time.span / self.scene.rate / 2)

    def toggle_trace(self, number: int) -> None:
        name = TRACES[number]
        if name == "reference" and self.scene.trace_db(name).max() <= FLOOR_DB + 0.01:
            self.store_reference()
        else:
            self.set(traces=tuple(each for each in TRACES if (each in self.view.traces) != (each == name)))

    def store_reference(self) -> None:
        source = self.scene.marker_trace
        self.viewer.tap.set_trace("reference", "live" if source == "reference" else source)
        self.set(traces=tuple(each for each in TRACES if each in self.view.traces or each == "reference"))

    def toggle_hold_decay(self) -> None:
        decaying = bool(self.scene.settings and self.scene.settings.hold_decay_db_s)
        self.set(hold_decay_db_s=0 if decaying else _HOLD_DECAY_DB_S)
        self.viewer.show_notice("The max hold is infinite" if decaying else "The max hold decays")

    def clear(self) -> None:
        self.viewer.clear()

    def toggle_per_hz(self) -> None:
        if self.scene.frame.axis.tuning.sample_rate is None:
            raise InputError("Levels per Hz need the sample rate")
        view = replace(self.view, per_hz=not self.view.per_hz)
        self.set(per_hz=view.per_hz)
        if view.ref_level_db is not None:  # the picture stays where it is
            self.set_levels(
                view.ref_level_db + view.shift_db(self.scene.frame.rbw_hz) - self.scene.shift_db,
                self.scene.layout.db_per_div,
            )

    def place_marker(self, hz: float) -> None:
        """Moves the newest marker."""
        self.set(markers=(*self.view.markers[:-1], hz))

    def add_marker(self) -> None:
        layout, pointer = self.scene.layout, self.ui.pointer
        column = pointer and layout.spectrum.y <= pointer[1] < layout.waterfall.bottom and layout.column_at(pointer[0])
        hz = column.hz(pointer[0]) if column and pointer else (layout.columns[0].low_hz + layout.columns[0].high_hz) / 2
        self.set(markers=(*self.view.markers[: MAX_MARKERS - 1], hz))

    def peak_search(self, onward: bool) -> None:
        axis, main = self.scene.frame.axis, self.scene.layout.columns[0]
        trace = self.scene.trace_db(self.scene.marker_trace)
        peaks = [peak for peak in measure.find_peaks(trace) if main.low_hz <= axis.hz(peak) <= main.high_hz]
        if onward and self.view.markers:
            here = axis.nearest_bin(self.view.markers[-1])
            peaks = peaks[peaks.index(here) + 1 :] if here in peaks else [p for p in peaks if trace[p] < trace[here]]
        if not peaks:
            raise InputError("No further peak")
        self.place_marker(axis.hz(peaks[0]))

    def toggle_delta(self) -> None:
        self.ui.delta = not self.ui.delta
        if self.ui.delta and len(self.view.markers) == 1:
            self.set(markers=self.view.markers * 2)

    def next_marker_trace(self) -> None:
        shown = self.view.traces or TRACES
        self.ui.marker_trace = shown[(shown.index(self.scene.marker_trace) + 1) % len(shown)]
        self.viewer.show_notice(f"Markers read the {self.ui.marker_trace} trace")

    def remove_marks(self) -> None:
        self.set(markers=(), band=None)

    def save(self, what: str) -> None:
        self.viewer.save(what)

    def _require_file(self) -> None:
        if self.scene.status.kind != "file":
            raise InputError("Only a file can be paused or moved through; space freezes the picture")

    def toggle_pause(self) -> None:
        self._require_file()
        self.set(paused=not self.scene.status.playback.paused)

    def step(self) -> None:
        """A fiftieth of the waterfall, and never less than a spectrum."""
        self._require_file()
        self.viewer.pipeline.pump.step(max(self.scene.frame.axis.fft_size, round(self.scene.time.span / 50)))

    def seek(self, direction: int) -> None:
        self._require_file()
        status = self.scene.status
        stride = (status.info.samples or 0) / 20 or self.scene.time.span
        self.viewer.pipeline.pump.seek(status.position + direction * math.ceil(stride))

    def change_speed(self, direction: int) -> None:
        self._require_file()
        self.set(speed=next_of(_SPEEDS, min(self.scene.status.playback.speed, 1e9), direction))

    def toggle_loop(self) -> None:
        self._require_file()
        self.set(loop=not self.scene.status.playback.loop)
        self.viewer.show_notice("Loop off" if self.scene.status.playback.loop else "Loop on")

    def _set_radio(self, **options: Unpack[ConfigureKeywords]) -> None:
        if not self.scene.status.tunable:
            raise InputError(f"{self.scene.status.info.name} cannot be tuned from here")
        self.set(**options)

    def tune(self, direction: int) -> None:
        tuning = self.scene.status.info.tuning
        self._set_radio(center_hz=(tuning.center_hz or 0) + direction * tuning.clock_rate / 4)

    def tune_to_marker(self) -> None:
        if not self.view.markers:
            raise InputError("Click to place a marker first")
        self._set_radio(center_hz=round(self.view.markers[-1]))

    def change_gain(self, direction: int) -> None:
        gain = self.scene.status.gain_db
        self._set_radio(gain_db=20.0 if gain is None else gain + 3 * direction)

    def set_mask(self, points: Any) -> None:
        """Keeps the timing of the trigger that it replaces."""
        old = self.scene.trigger or Trigger(level_db=0)
        self.set(
            trigger=replace(old, level_db=None, margin_db=None, density=None, levels_db=None, band=None, mask=points)
        )

    def toggle_mask_editing(self) -> None:
        self.ui.editing_mask = not self.ui.editing_mask

    def learn_mask(self) -> None:
        if not self.scene.frame.spectra:
            raise InputError("There is no max hold to learn from yet")
        margin = _LEARNT_MARGIN_DB + self.view.level_offset_db
        self.set_mask(learnt_mask(self.scene.frame.axis, self.scene.trace_db("max"), margin))

    def disarm(self) -> None:
        self.set(trigger=None)
        self.ui.editing_mask = False

    def toggle_single(self) -> None:
        trigger = self.scene.trigger
        if trigger is None:
            raise InputError("There is no trigger; M draws a mask and L learns one")
        self.set(trigger=replace(trigger, single=not trigger.single))
        self.viewer.show_notice("Single shot off" if trigger.single else "Single shot on")

    def toggle_recording(self) -> None:
        notice = self.viewer.show_notice
        self.viewer.pipeline.toggle_recording(lambda on, folder: notice(f"Record{'ing' if on else 'ed'} to {folder}"))

    def toggle_fullscreen(self) -> None:
        self.viewer.host.toggle_fullscreen()

    def toggle_help(self) -> None:
        pages = help_panel(self.scene.layout, self.view.colormap, 1)[1]
        self.ui.help = self.ui.help + 1 if self.ui.help < pages else 0

    def escape(self) -> None:
        ui = self.ui
        if not (ui.help or ui.menu or ui.editing_mask):
            self.viewer.host.quit()
        ui.help, ui.menu, ui.editing_mask = 0, None, False
