"""What the keys do."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from ...core import measure
from ...core.axis import Axis
from ...core.baseline import Baseline
from ...core.errors import InputError
from ...core.frame import ALL_TRACES, TRACES
from ...core.levels import FLOOR_DB
from ...core.options import LEVEL_LIMIT_DB, MAX_MARKERS, View
from ...core.units import Range
from ...pipeline.keywords import ConfigureKeywords
from ...triggers.trigger import Trigger, thresholds_db
from ...triggers.watch import learnt_mask
from .autorange import AutoRange
from .controlled import next_of
from .event_actions import EventActions
from .help import help_panel

DB_PER_DIV = (0.5, 1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30)
_HOLD_DECAY_DB_S = 10.0
_LEARNT_MARGIN_DB = 6.0


def _of_kind(old: Trigger, **kind: Any) -> Trigger:
    """A trigger with the old one's timing, that fires on something else."""
    cleared: dict[str, Any] = dict.fromkeys(("level_db", "mask", "margin_db", "density", "levels_db"))
    return replace(old, **{**cleared, "detect": False, **kind})


def _rebased(trigger: Trigger, old: Axis, new: Axis, offset_db: float) -> Trigger | None:
    """As a mask that the same signals meet under another baseline. A zone of levels cannot be bent so."""
    old_zero, new_zero = (-offset_db if axis.baseline_db is None else axis.baseline_db for axis in (old, new))
    levels = thresholds_db(trigger, old) + old_zero - new_zero
    points = np.stack((old.frequency_hz, levels), axis=1)[np.isfinite(levels)]
    return None if trigger.density or len(points) < 2 else _of_kind(trigger, mask=points)


class Actions(EventActions):
    """All of them: those about time and events, and these."""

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
        self.viewer.examination.leave()

    def set_range(self, column: int, wanted: Range) -> None:
        limits = self.scene.limits
        if column:
            self.set(zoom_range=limits.within(wanted))
        else:
            whole = wanted[1] - wanted[0] >= (limits.high_hz - limits.low_hz) * (1 - 1e-6)
            self.set(frequency_range=None if whole else limits.within(wanted))

    def toggle_span(self) -> None:
        """Makes the zoomed view the span. With nothing zoomed it goes back."""
        self._require_samples()
        view, zoomed, pipeline = self.view, self.scene.layout.columns[-1], self.viewer.pipeline
        span = pipeline.options.settings.span
        if view.zoom_range or view.frequency_range:
            low, high = self.scene.frame.axis.tuning.band(pipeline.real)
            self.change_settings(
                span=(max(low, zoomed.low_hz), min(high, zoomed.high_hz)), frequency_range=None, zoom_range=None
            )
            self.ui.spans_before.append(span)
        elif span:
            self.change_settings(span=self.ui.spans_before.pop() if self.ui.spans_before else None)
        else:
            raise InputError("Zoom in first; Z then makes that the span")
        if not self.scene.examined.stopped:
            self.viewer.tap.refill(pipeline.recording)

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

    def toggle_trace(self, number: int) -> None:
        name = ALL_TRACES[number]
        if name == "reference" and self.scene.trace_db(name).max() <= FLOOR_DB + 0.01:
            self.store_reference()
        else:
            self.set(traces=tuple(each for each in ALL_TRACES if (each in self.view.traces) != (each == name)))

    def store_reference(self) -> None:
        source = self.scene.marker_trace
        self.viewer.set_trace("reference", "live" if source == "reference" else source)
        self.set(traces=tuple(each for each in ALL_TRACES if each in self.view.traces or each == "reference"))

    def toggle_hold_decay(self) -> None:
        decaying = bool(self.scene.settings and self.scene.settings.hold_decay_db_s)
        self.set(hold_decay_db_s=0 if decaying else _HOLD_DECAY_DB_S)
        self.viewer.show_notice("The max hold is infinite" if decaying else "The max hold decays")

    def clear(self) -> None:
        self.viewer.clear()

    def toggle_baseline(self) -> None:
        """Takes the average as it is shown. The level range starts again, as the totals do."""
        frame, baseline = self.scene.frame, None
        if self.viewer.pipeline.options.settings.baseline is None:
            if not frame.spectra or frame.axis.baseline:
                raise InputError("There is no average to take as the baseline yet")
            if frame.axis.span != self.viewer.pipeline.options.settings.span:
                raise InputError("Zoom out before taking a baseline, or press Z to make this view the span")
            average = self.scene.trace_db("average").astype(np.float64)
            baseline = Baseline.of("the average", frame.axis.frequency_hz, average, frame.rbw_hz)
        changes: dict[str, Any] = {"baseline": baseline, "ref_level_db": None, "db_per_div": None}
        notice = "Levels are relative to the average; U goes back" if baseline else "Levels are absolute"
        trigger, axis = self.viewer.pipeline.options.events.trigger, frame.axis
        if trigger and not trigger.detect and trigger.margin_db is None and axis.baseline is not baseline:
            offset_db = self.viewer.pipeline.options.view.level_offset_db
            changes["trigger"] = _rebased(trigger, axis, replace(axis, baseline=baseline), offset_db)
            notice += "" if changes["trigger"] else "; the trigger is off"
        self.change_settings(**changes)
        self.viewer.auto_range = AutoRange()
        self.viewer.show_notice(notice)

    def toggle_per_hz(self) -> None:
        if self.scene.frame.axis.tuning.is_swept:
            raise InputError("Sweeps are in the tool's own dB, and have no levels per Hz")
        if self.scene.frame.axis.baseline:
            raise InputError("Relative levels are the same per bin and per Hz")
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
        shown = self.scene.level_traces or TRACES
        self.ui.marker_trace = shown[(shown.index(self.scene.marker_trace) + 1) % len(shown)]
        self.viewer.show_notice(f"Markers read the {self.ui.marker_trace} trace")

    def remove_marks(self) -> None:
        self.set(markers=(), band=None)

    def save(self, what: str) -> None:
        self.viewer.save(what)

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
        self.viewer.pipeline.step_gain(direction)

    def set_mask(self, points: Any) -> None:
        """Keeps the timing of the trigger that it replaces."""
        old = self.scene.trigger or Trigger(level_db=0)
        self.set(trigger=_of_kind(old, band=None, mask=points))

    def toggle_detection(self) -> None:
        """Keeps the band and the timing of the trigger that it replaces, and brings that one back."""
        old, ui = self.scene.trigger, self.ui
        if old and old.detect:
            self.set(trigger=ui.trigger_before_detection)
            ui.trigger_before_detection = None
        else:
            self.set(trigger=_of_kind(old, detect=True) if old else Trigger(detect=True))
            ui.trigger_before_detection, ui.editing_mask = old, False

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
