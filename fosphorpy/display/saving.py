"""What the controls can ask of a display besides changing its options."""

import logging
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core import export
from ..core.errors import InputError
from ..core.files import write_new
from ..core.frame import TRACES
from ..triggers.maskfile import write_mask
from .picture import save_png
from .view.autorange import AutoRange
from .view.compose import compose

if TYPE_CHECKING:
    from .viewer import Instrument

log = logging.getLogger(__name__)


class Commands:
    def __init__(self, instrument: "Instrument") -> None:
        self._instrument = instrument

    def notify(self, message: str) -> None:
        self._instrument.notify(message)

    def host(self, request: str) -> None:
        self._instrument.tell("host", request)

    def clicked(self, hz: float) -> None:
        self._instrument.tell("on_click", hz)

    def band_chosen(self) -> None:
        if band := self._instrument.view.band:
            self._instrument.tell("on_band", *band)

    def refit(self) -> None:
        self._instrument.auto_range = AutoRange()

    def _on_display(self, method: str, *args: Any) -> None:
        processor = self._instrument.processor
        with processor.guarded():
            getattr(processor.engine.display, method)(*args)

    def clear_trace(self, name: str) -> None:
        self._on_display("clear_trace", name)

    def store_reference(self, name: str) -> None:
        self._on_display("store_reference", name)

    def clear(self) -> None:
        self._instrument.processor.clear()

    def step(self, samples: int) -> None:
        self._instrument.pipeline.step(samples)

    def seek(self, position: int) -> None:
        self._instrument.pipeline.seek(position)

    def tune(self, center_hz: float | None, gain_db: float | None) -> None:
        self._instrument.source.tune(center_hz, gain_db)

    def record(self, wanted: bool) -> None:
        instrument = self._instrument
        with instrument.processor.lock:
            if wanted:
                instrument.source.forget_played()
            if instrument.watch.recorder is None:
                instrument.start_recorder(Path.cwd(), events=False)
            assert instrument.watch.recorder
            instrument.watch.recorder.set_recording(wanted)
        self.notify(f"{'Recording to' if wanted else 'Recorded to'} {instrument.watch.recorder.writer.folder}")

    def save(self, what: str) -> None:
        """In the current folder, under a name that overwrites nothing."""
        instrument = self._instrument
        scene = instrument.scene(instrument.size)
        stem = f"fosphorpy{'-mask' * (what == 'mask')}-{time.strftime('%Y%m%d-%H%M%S')}"
        axis, trigger = scene.frame.axis, scene.trigger
        if what == "mask" and not (trigger and trigger.mask):
            raise InputError("There is no mask to save; M draws one and L learns one")
        with write_new(Path.cwd(), stem, ".png" if what == "png" else ".csv") as path:
            if what == "png":
                ui = replace(scene.ui, pointer=None, menu=None, help=0, notice="")
                save_png(path, compose(replace(scene, ui=ui)))
            elif trigger and what == "mask":
                write_mask(path, trigger.mask)
            else:
                levels = {
                    f"{name}_db": scene.trace_db(name) for name in TRACES if name != "reference" or name in scene.traces
                }
                export.write_csv(path, axis.frequency_hz, axis.tuning.sample_rate is not None, levels)
        log.info("saved %s", path)
        self.notify(f"Saved {path.name}")
