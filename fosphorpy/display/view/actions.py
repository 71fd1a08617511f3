"""What the keys do."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from ...core.baseline import Baseline
from ...core.errors import InputError
from ...core.frame import ALL_TRACES, TRACES
from ...core.levels import FLOOR_DB
from ...core.options import LEVEL_LIMIT_DB, MAX_MARKERS, Input, View
from ...core.peaks import MAX_PEAKS, find_peaks
from ...core.sidelobes import without_leakage
from ...core.summary import baseline_from
from ...core.units import Range
from ...pipeline.keywords import ConfigureKeywords
from ...sources.demo import DemoRecording
from ...sources.recording import Player
from .autorange import AutoRange
from .controlled import next_of
from .frequency_actions import FrequencyActions
from .scene import Typing
from .trigger_actions import TriggerActions, rebased

DB_PER_DIV = (0.5, 1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30)
_HOLD_DECAY_DB_S = 10.0


class Actions(FrequencyActions, TriggerActions):
    """All of them: those about time, events, frequency and the trigger, and these."""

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

    def toggle_dc(self) -> None:
        self._require_samples()
        self.change_settings(remove_dc=not self.viewer.pipeline.options.settings.remove_dc)

    def relabel(self, **labels: Unpack[ConfigureKeywords]) -> None:
        """With a corrected rate or centre, the frequencies that were chosen mean nothing."""
        self._require_samples()
        if self.scene.status.tunable:
            raise InputError("A radio states its own rate and centre; Centre retunes it")
        forgotten: ConfigureKeywords = {"span": None, "frequency_range": None, "zoom_range": None, "band": None}
        self.change_settings(**(forgotten | labels))

    def toggle_baseline(self) -> None:
        """Takes the average as it is shown."""
        frame, settings = self.scene.frame, self.viewer.pipeline.options.settings
        if settings.baseline:
            self._set_baseline(None, "Levels are absolute")
            return
        if not frame.spectra or frame.axis.baseline:
            raise InputError("There is no average to take as the baseline yet")
        if frame.axis.span != settings.span:
            raise InputError("Zoom out before taking a baseline, or press Z to make this view the span")
        average = self.scene.trace_db("average").astype(np.float64)
        baseline = Baseline.of("the average", frame.axis.frequency_hz, average, frame.rbw_hz)
        self._set_baseline(baseline, "Levels are relative to the average; U goes back")

    def use_baseline(self, path: str) -> None:
        baseline, frame = baseline_from(path), self.scene.frame
        if misfit := baseline.misfit(frame.axis.frequency_hz, frame.rbw_hz):
            raise InputError(f"{path}: does not fit this spectrum: {misfit}")
        self._set_baseline(baseline, "Levels are relative to the export; U goes back")

    def _set_baseline(self, baseline: Baseline | None, notice: str) -> None:
        """The level range starts again, as the totals do."""
        changes: dict[str, Any] = {"baseline": baseline, "ref_level_db": None, "db_per_div": None}
        options, axis = self.viewer.pipeline.options, self.scene.frame.axis
        trigger = options.events.trigger
        if trigger and not trigger.detect and trigger.margin_db is None and axis.baseline is not baseline:
            changes["trigger"] = rebased(trigger, axis, replace(axis, baseline=baseline), options.view.level_offset_db)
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
        self.ui.has_new_marker = False

    def add_marker(self) -> None:
        layout, pointer = self.scene.layout, self.ui.free_pointer
        column = pointer and layout.spectrum.y <= pointer[1] < layout.waterfall.bottom and layout.column_at(pointer[0])
        hz = column.hz(pointer[0]) if column and pointer else (layout.columns[0].low_hz + layout.columns[0].high_hz) / 2
        self.set(markers=(*self.view.markers[: MAX_MARKERS - 1], hz))
        self.ui.has_new_marker = True

    def peak_search(self, onward: bool) -> None:
        """Onward is to the next lower peak that no marker has; from anywhere but a peak, to the highest such."""
        frame, main = self.scene.frame, self.scene.layout.columns[0]
        axis, trace = frame.axis, self.scene.trace_db(self.scene.marker_trace)
        peaks = [peak for peak in find_peaks(trace) if main.low_hz <= axis.hz(peak) <= main.high_hz]
        peaks = without_leakage(peaks, trace, axis, frame.window, MAX_PEAKS)
        if onward and self.view.markers:
            *others, here = map(axis.nearest_bin, self.view.markers)
            place = next((place for place, peak in enumerate(peaks) if abs(peak - here) <= 1), None)
            if place is not None and not self.ui.has_new_marker:
                peaks = peaks[place + 1 :]
            peaks = [peak for peak in peaks if all(abs(peak - other) > 1 for other in others)]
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

    def measure_band(self, band: Range) -> None:
        self.scene.frame.traces.band(*band)  # raises if it lies outside
        self.viewer.examination.set_box(None)
        self.ui.duty_level_db = None
        self.set(band=band)
        self.viewer.report_band(*band)

    def toggle_peaks(self) -> None:
        self.ui.shows_peaks = not self.ui.shows_peaks

    def toggle_channels(self) -> None:
        if self.view.channels:
            self.ui.shows_channels = not self.ui.shows_channels
        else:
            self.ask("channels")

    def ask(self, entry: str, text: str = "") -> None:
        self.ui.typing, self.ui.menu, self.ui.help = Typing(entry, text), None, 0

    def open_menu(self, name: str) -> None:
        self.ui.menu = name

    def open_demo(self) -> None:
        self.viewer.open_by_hand(Player(DemoRecording(Input())), {})

    def toggle_fullscreen(self) -> None:
        if self.viewer.host.toggle_fullscreen:
            self.viewer.host.toggle_fullscreen()

    def toggle_help(self) -> None:
        self.ui.help = self.ui.help + 1 if self.ui.help < self.ui.help_pages else 0

    def escape(self) -> None:
        ui, host = self.ui, self.viewer.host
        if host.quit and not (ui.help or ui.menu or ui.editing_mask):
            host.quit()
        ui.help, ui.menu, ui.editing_mask = 0, None, False
