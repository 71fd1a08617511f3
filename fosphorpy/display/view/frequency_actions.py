"""What the controls do about frequency: zooming, the span, and tuning a radio."""

from typing import Unpack

from ...core.errors import InputError
from ...core.units import Range, format_si
from ...pipeline.checks import band_text
from ...pipeline.keywords import ConfigureKeywords
from .event_actions import EventActions

_WHOLE = 1 - 1e-6


class FrequencyActions(EventActions):
    """A range changes only the view, and a span down-converts."""

    def set_range(self, column: int, wanted: Range) -> None:
        limits = self.scene.limits
        if column:
            self.set(zoom_range=limits.within(wanted))
        else:
            whole = wanted[1] - wanted[0] >= (limits.high_hz - limits.low_hz) * _WHOLE
            self.set(frequency_range=None if whole else limits.within(wanted))

    def _input_band(self) -> Range:
        return self.scene.frame.axis.tuning.band(self.viewer.pipeline.real)

    def _set_span(self, span: Range | None) -> None:
        self.change_settings(span=span, frequency_range=None, zoom_range=None)
        if not self.scene.examined.stopped:
            self.viewer.tap.refill(self.viewer.pipeline.recording)

    def toggle_span(self) -> None:
        """Makes the zoomed view the span. With nothing zoomed it goes back."""
        self._require_samples()
        zoomed, span = self.scene.layout.columns[-1], self.viewer.pipeline.options.settings.span
        if self.view.zoom_range or self.view.frequency_range:
            low, high = self._input_band()
            self._set_span((max(low, zoomed.low_hz), min(high, zoomed.high_hz)))
            self.ui.spans_before.append(span)
        elif span:
            self._set_span(self.ui.spans_before.pop() if self.ui.spans_before else None)
        else:
            raise InputError("Zoom in first; Z then makes that the span")

    def go_to_center(self, hz: float) -> None:
        """A radio is retuned. Otherwise the view moves there, and narrows if it must to stay inside the input."""
        scene, (low, high) = self.scene, self._input_band()
        tuning, half = scene.frame.axis.tuning, (scene.band_in_view[1] - scene.band_in_view[0]) / 2
        if scene.status.tunable:
            self._retune(hz)
        elif low < hz < high:
            half, limits = min(half, hz - low, high - hz), scene.limits
            if scene.settings and scene.settings.span and not limits.low_hz <= hz - half < hz + half <= limits.high_hz:
                self._set_span((hz - half, hz + half))
            else:
                half = min(half, hz - limits.low_hz, limits.high_hz - hz)
                self.set_range(0, (hz - half, hz + half))
        elif tuning.sample_rate and tuning.center_hz is None:
            self.change_settings(center_hz=hz, span=None, frequency_range=None, zoom_range=None)
            self.viewer.show_notice(f"The input states no centre, so it is taken to be {format_si(hz, 'Hz', 12)}")
        else:
            raise InputError(f"The input covers only {band_text((low, high), tuning)}")

    def _retune(self, hz: float) -> None:
        """The span and the zoom keep their widths, about the new centre."""

        def moved(band: Range | None) -> Range | None:
            return band and (hz - (band[1] - band[0]) / 2, hz + (band[1] - band[0]) / 2)

        span, view = self.viewer.pipeline.options.settings.span, self.view
        self._set_radio(
            center_hz=hz,
            span=moved(span),
            frequency_range=moved(view.frequency_range),
            zoom_range=moved(view.zoom_range),
        )

    def go_to_width(self, width_hz: float) -> None:
        """About the centre in view, as far as the input allows."""
        if width_hz <= 0:
            raise InputError("The span must be more than 0 Hz")
        low, high = self._input_band()
        start = min(max(sum(self.scene.band_in_view) / 2 - width_hz / 2, low), high - width_hz)
        self.go_to_band((low, high) if width_hz >= (high - low) * _WHOLE else (start, start + width_hz))

    def go_to_band(self, band: Range) -> None:
        """Samples are down-converted to it, and sweeps are zoomed."""
        tuning, (low, high) = self.scene.frame.axis.tuning, self._input_band()
        if not tuning.is_swept:
            before = self.viewer.pipeline.options.settings.span
            self._set_span(None if band == (low, high) else band)
            self.ui.spans_before = [] if band == (low, high) else [*self.ui.spans_before, before]
        elif band[0] < high and low < band[1]:
            self.set_range(0, band)
        else:
            raise InputError(f"The input covers only {band_text((low, high), tuning)}")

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

    def set_gain(self, gain_db: float | None) -> None:
        self._set_radio(gain_db=gain_db)

    def change_gain(self, direction: int) -> None:
        self.viewer.pipeline.step_gain(direction)
