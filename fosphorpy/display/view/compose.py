"""Putting a scene's layers together."""

import time
from collections.abc import Callable

from . import axes, bars, marks, readouts
from .canvas import Canvas
from .keys import HELP
from .scene import Scene

_READOUT_S = 0.125


class Steady:
    """Holds the readouts for an eighth of a second: faster than that, numbers can be neither read nor afforded."""

    def __init__(self) -> None:
        self._held: dict[str, tuple[object, int, float, list[Canvas]]] = {}
        self.behind = False
        """Whether the last picture's numbers were older than its traces."""

    def get(self, name: str, scene: Scene, key: object, make: Callable[[], list[Canvas]]) -> list[Canvas]:
        now, version, key = time.monotonic(), scene.frame.version, (key, scene.layout, scene.view, scene.frame.epoch)
        held = self._held.get(name)
        if not held or held[0] != key or (held[1] != version and now > held[2]):
            held = self._held[name] = key, version, now + _READOUT_S, make()
        self.behind |= held[1] != version
        return held[3]


def compose(scene: Scene, steady: Steady | None = None) -> Scene:
    """Fills in `under` and `over`. Layers that have not changed are the same objects as last time."""
    layout, view, axis, ui = scene.layout, scene.view, scene.frame.axis, scene.ui
    steady = steady or Steady()
    steady.behind = False
    scene.under = [axes.fixed_axes(layout, view, axis), marks.bands(layout, view)]
    if scene.trigger:
        shift_db = scene.shift_db - view.level_offset_db
        scene.under.append(marks.trigger_outline(layout, view, axis, marks.Same(scene.trigger), shift_db))
    moving = Canvas(layout.font)
    marks.waterfall_boxes(moving, scene)
    bars.timeline(moving, scene)
    layers = [axes.time_axis(scene), moving]
    if view.markers or view.band:
        chosen = ui.delta, ui.marker_trace, ui.duty_level_db
        layers += steady.get("measurements", scene, chosen, lambda: readouts.measurements(scene))
    if "legend" not in view.hide:
        layers.append(bars.legend(layout, view, scene.settings is not None))
    if layout.status.height:
        layers.append(bars.status_line(layout, view.colormap, bars.status_items(scene)))
    if layout.toolbar.height:
        layers += _toolbar(scene)
    if ui.help:
        layers.append(bars.help_panel(layout, view.colormap, HELP, ui.help)[0])
    elif (place := ui.pointer) and not ui.menu and layout.pane_at(*place):
        layers += steady.get("pointer", scene, (place, ui.scroll_s), lambda: [readouts.pointer(scene, *place)])
    scene.over = [layer for layer in layers if layer]
    return scene


def _toolbar(scene: Scene) -> list[Canvas]:
    texts = tuple(chip.text(bars.chip_value(scene, name)) for name, chip in bars.CHIPS.items())
    places = {target: rect for rect, target in bars.toolbar(scene.layout, scene.view.colormap, texts, None).targets}
    lit = next((target for target, rect in places.items() if scene.ui.pointer and rect.holds(*scene.ui.pointer)), None)
    layers = [bars.toolbar(scene.layout, scene.view.colormap, texts, lit)]
    if scene.ui.menu and (chip := places.get(("chip", scene.ui.menu))):
        layers.append(bars.menu(scene, scene.ui.menu, chip))
    return layers
