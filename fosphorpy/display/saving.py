"""What the keys save."""

import logging
import time
from dataclasses import replace
from pathlib import Path

from ..core import export
from ..core.errors import InputError
from ..core.files import write_new
from ..core.frame import TRACES
from ..triggers.maskfile import write_mask
from .picture import save_png
from .view.compose import compose
from .view.scene import Scene

log = logging.getLogger(__name__)


def save(scene: Scene, what: str) -> Path:
    """A "png", "csv" or "mask" of a scene not yet composed, in the current folder, where it overwrites nothing."""
    stem = f"{'fosphorpy-mask' if what == 'mask' else 'fosphorpy'}-{time.strftime('%Y%m%d-%H%M%S')}"
    axis, trigger = scene.frame.axis, scene.trigger
    if what == "mask" and not (trigger and trigger.mask):
        raise InputError("There is no mask to save; M draws one and L learns one")
    with write_new(Path.cwd(), stem, ".png" if what == "png" else ".csv") as path:
        if what == "png":
            scene.ui = replace(scene.ui, pointer=None, menu=None, help=0, notice="")
            save_png(path, compose(scene))
        elif trigger and what == "mask":
            write_mask(path, trigger.mask)
        else:
            names = [name for name in TRACES if name != "reference" or name in scene.traces]
            levels = {f"{name}_db": scene.trace_db(name) for name in names}
            export.write_csv(path, axis.frequency_hz, axis.tuning.sample_rate is not None, levels)
    log.info("saved %s", path)
    return path
