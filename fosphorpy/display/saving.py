"""What the keys save."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ..core import export
from ..core.block import Stretch
from ..core.errors import InputError, first_line
from ..core.files import write_new
from ..core.frame import TRACES
from ..core.units import Range
from ..pipeline.extract import from_recording
from ..sources.containers.cut_writer import write_cut
from ..sources.containers.sigmf import DATA, META
from ..sources.recording import Recording
from ..triggers.maskfile import write_mask
from .picture import save_png
from .view.compose import compose
from .view.scene import Scene

log = logging.getLogger(__name__)
_WHOLE_BAND = 0.98


def _stem(start: str) -> str:
    return f"{start}-{time.strftime('%Y%m%d-%H%M%S')}"


def save(scene: Scene, what: str) -> Path:
    """A "png", "csv" or "mask" of a scene not yet composed, in the current folder, where it overwrites nothing."""
    stem = _stem("fosphorpy-mask" if what == "mask" else "fosphorpy")
    axis, trigger = scene.frame.axis, scene.trigger
    if what == "mask" and not (trigger and trigger.mask):
        raise InputError("There is no mask to save; M draws one and L learns one")
    with write_new(Path.cwd(), stem, ".png" if what == "png" else ".csv") as path:
        if what == "png":
            scene.ui = replace(scene.ui, pointer=None, menu=None, typing=None, help=0, editing_mask=False, notice="")
            save_png(path, compose(scene))
        elif trigger and what == "mask":
            write_mask(path, trigger.mask)
        else:
            names = [name for name in TRACES if name != "reference" or name in scene.traces]
            levels = {f"{name}_db": scene.trace_db(name) for name in names}
            if scene.occupancy_trace is not None:
                levels["occupancy"] = scene.occupancy_trace
            export.write_csv(path, axis.frequency_hz, axis.tuning.sample_rate is not None, levels)
    log.info("saved %s", path)
    return path


def cut(recording: Recording, stretch: Stretch, band: Range, device: str, report: Callable[[str], None]) -> None:
    """As SigMF in the current folder. Nearly all of the band is cut as it is, and any less is down-converted."""
    low, high = recording.tuning_at(stretch.middle).band(recording.info.encoding.real)
    span = max(low, band[0]), min(high, band[1])
    try:
        with write_new(Path.cwd(), _stem("fosphorpy"), META, DATA) as path:
            is_whole = span[1] - span[0] >= _WHOLE_BAND * (high - low)
            written = write_cut(
                path, from_recording(recording, stretch, None if is_whole else span, device), recording.info.annotations
            )
    except Exception as error:  # this has a thread of its own, and only the user to tell
        log.warning("nothing was cut: %s", first_line(error))
        report(f"Nothing was cut: {first_line(error)}")
    else:
        log.info("saved %s", path)
        report(f"Saved {path.name}, of {written.samples} samples")
