"""What the keys do about time: playing a file, moving through a recording, and the box."""

import math
from dataclasses import replace
from typing import Unpack

from ...core.block import Stretch
from ...core.errors import InputError
from ...core.options import LONGEST_WATERFALL_S
from ...pipeline.keywords import ConfigureKeywords
from .controlled import Controlled, next_of
from .examined import Outline
from .scene import SamplesView
from .waveform import QUANTITIES

_SPEEDS = (1 / 1024, 1 / 256, 1 / 64, 1 / 16, 0.25, 0.5, 1, 2, 4, 16, math.inf)
_MOST_SYMBOLS = 4096


class TimeActions:
    """Made for each event. Its scene is the one that the event met, whatever is changed afterwards."""

    def __init__(self, viewer: Controlled) -> None:
        self.viewer, self.set, self.ui, self.scene = viewer, viewer.configure, viewer.ui, viewer.scene_now()
        self.view = self.scene.view

    def change_settings(self, **settings: Unpack[ConfigureKeywords]) -> None:
        """By hand, on a picture that is stopped, this is examining."""
        self.viewer.examination.keeps_totals |= self.scene.frozen
        self.set(**settings)

    def toggle_freeze(self) -> None:
        """After a single shot a file goes on from the event, so that the next one is not missed."""
        shot = self.viewer.tap.shot
        self.set(frozen=not self.scene.frozen)
        if shot and self.scene.frozen:
            self.viewer.pipeline.pump.seek(shot.event.stop_sample)

    def _require_file(self) -> None:
        if self.scene.status.kind != "file":
            raise InputError("Only a file can be paused or moved through; space freezes the picture")

    def toggle_pause(self) -> None:
        self._require_file()
        self.set(paused=not self.scene.status.playback.paused)

    def change_speed(self, direction: int) -> None:
        self._require_file()
        self.set(speed=next_of(_SPEEDS, min(self.scene.status.playback.speed, 1e9), direction))

    def toggle_loop(self) -> None:
        self._require_file()
        self.set(loop=not self.scene.status.playback.loop)
        self.viewer.show_notice("Loop off" if self.scene.status.playback.loop else "Loop on")

    def step(self) -> None:
        """A fiftieth of the waterfall, and never less than a spectrum."""
        if self.scene.frozen and self.scene.examined.active:
            self.pan_time(1 / 50)
            return
        self._require_file()
        self.viewer.examination.leave(resumes=False)
        self.viewer.pipeline.pump.step(max(self._least_samples(), round(self.scene.time.span / 50)))

    def seek(self, direction: int) -> None:
        examined = self.scene.examined
        if examined.extent is None:
            self._require_file()
        stride = (examined.extent.length if examined.extent else self.scene.status.info.samples or 0) / 20
        self.viewer.examination.seek(examined.position + direction * math.ceil(stride or self.scene.time.span))

    def _least_samples(self) -> int:
        axis = self.scene.frame.axis
        if self.scene.settings:  # the wheel's own down-conversion gives way to a shorter stretch
            axis = self.scene.settings.axis(axis.tuning, axis.real)
        return axis.least_samples

    def show_stretch(self, stretch: Stretch) -> None:
        examination = self.viewer.examination
        extent, length = examination.extent_now(), max(stretch.length, self._least_samples())
        examination.show(Stretch.around(stretch.middle, length).moved_into(extent))

    def show_all(self) -> None:
        self.show_stretch(self.viewer.examination.extent_now())

    def pan_time(self, share: float) -> None:
        """Later by a share of the stretch in view."""
        in_view = self.scene.in_view()
        moved = round(share * in_view.length)
        self.viewer.examination.move(Stretch(in_view.start + moved, in_view.stop + moved), in_view)

    def page_history(self, direction: int) -> None:
        if not self.scene.examined.stopped:
            self.set(frozen=True)
        self.pan_time(-direction / 2)

    def zoom_time(self, factor: float, y: float | None = None) -> None:
        """About a height in the waterfall, or else its middle. A waterfall that scrolls only changes its span."""
        scene, rect = self.scene, self.scene.time.rect
        if not (scene.examined.stopped or scene.examined.stretch):
            self.set(waterfall_span_s=min(max(scene.time.span / scene.rate * factor, 1e-3), LONGEST_WATERFALL_S))
            return
        y = rect.y + rect.height / 2 if y is None else y
        in_view, share = scene.in_view(y), (y - rect.y) / max(1, rect.height)
        length = max(round(in_view.length * factor), self._least_samples())
        stop = round(in_view.stop + share * (length - in_view.length))
        self.viewer.examination.move(Stretch(stop - length, stop), in_view)

    def step_time_zoom(self, direction: int) -> None:
        pointer, rect = self.ui.pointer, self.scene.time.rect
        self.zoom_time(2.0**direction, pointer[1] if pointer and rect.y <= pointer[1] < rect.bottom else None)

    def set_box(self, outline: Outline) -> None:
        self.set(band=outline.band)
        self.ui.samples, self.ui.duty_level_db = SamplesView(self.ui.samples.quantity), None
        try:
            self.viewer.examination.set_box(outline)
        except InputError as error:
            self.viewer.show_notice(f"A band, not a box: {error}")

    def remove_box(self) -> None:
        self.set(band=None)

    def _require_samples(self) -> None:
        if self.scene.frame.axis.tuning.is_swept:
            raise InputError("That needs samples, and sweeps are only levels")

    def _require_box(self) -> None:
        self._require_samples()
        if self.scene.examined.box is None:
            raise InputError("There is no box; drag one in the waterfall with the right button")

    def show_quantity(self, name: str) -> None:
        self.ui.samples = replace(self.ui.samples, quantity=name)

    def next_quantity(self) -> None:
        self._require_box()
        self.show_quantity(QUANTITIES[(QUANTITIES.index(self.ui.samples.quantity) + 1) % len(QUANTITIES)])

    def count_symbols(self, more: int) -> None:
        self._require_box()
        self.ui.samples = replace(self.ui.samples, symbols=min(max(self.ui.samples.symbols + more, 1), _MOST_SYMBOLS))

    def cut(self) -> None:
        self._require_samples()
        self.viewer.cut()
