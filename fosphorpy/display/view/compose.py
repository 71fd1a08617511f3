"""Putting a scene's layers together."""

import time
from collections.abc import Callable

from . import readouts
from .autorange import AutoRange
from .canvas import Canvas
from .help import help_panel
from .layout import Size, arrange
from .panes import PANES
from .panes.pane import Plot
from .scene import Scene

_READOUT_S = 0.125


class HeldReadouts:
    """Holds the readouts for an eighth of a second: faster than that, numbers can be neither read nor afforded."""

    def __init__(self) -> None:
        self._held: dict[str, tuple[object, object, float, list[Canvas]]] = {}
        self.behind = False
        """Whether the last picture's numbers were older than its traces."""

    def get(self, name: str, scene: Scene, key: object, make: Callable[[], list[Canvas]]) -> list[Canvas]:
        now, version, key = time.monotonic(), scene.frame.version, (key, scene.layout, scene.view, scene.frame.epoch)
        held = self._held.get(name)
        if not held or held[0] != key or (held[1] != version and now > held[2]):
            held = self._held[name] = key, version, now + _READOUT_S, make()
        self.behind |= held[1] != version and bool(held[3])
        return held[3]


def lay_out(scene: Scene, size: Size, auto_range: AutoRange) -> Scene:
    rooms = tuple((pane.name, pane.room(scene)) for pane in PANES)
    scene.layout = arrange(size, scene.view, scene.limits, auto_range.levels(scene.view, scene.shift_db), rooms)
    return scene


def compose(scene: Scene, held: HeldReadouts | None = None) -> Scene:
    """Fills in the layers. Those that have not changed are the same objects as last time."""
    layout, view, ui, held = scene.layout, scene.view, scene.ui, held or HeldReadouts()
    held.behind = False
    shown = [(pane, rect) for pane, (_, rect) in zip(PANES, layout.rects, strict=True) if rect.height]
    on_top = [pane.draw(scene, rect) for pane, rect in shown]
    if view.markers or view.band:
        examined = scene.examined
        chosen = ui.delta, ui.marker_trace, ui.duty_level_db, examined.box, id(examined.reading), examined.exact < 1
        key = chosen, id(scene.occupancy)
        scene.over += held.get("measurements", scene, key, lambda: readouts.measurements(scene))
    for layers in reversed(on_top):  # a menu hangs over the panes below it
        scene.over += layers
    plots = {rect: pane.reading for pane, rect in shown if isinstance(pane, Plot)}
    if ui.help:
        scene.over.append(help_panel(layout, view.colormap, ui.help)[0])
    elif (place := ui.pointer) and not ui.menu:
        scene.over += held.get(
            "pointer",
            scene,
            (place, scene.examined.stretch, scene.examined.scrolled, id(scene.occupancy)),
            lambda: readouts.pointer(scene, plots, *place),
        )
    return scene
