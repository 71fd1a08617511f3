"""Putting a scene's layers together."""

from . import axes, bars, marks, readouts
from .canvas import Canvas
from .keys import HELP
from .scene import Scene


def compose(scene: Scene) -> Scene:
    """Fills in `under` and `over`. Layers that have not changed are the same objects as last time."""
    layout, view, axis, ui = scene.layout, scene.view, scene.frame.axis, scene.ui
    scene.under = [axes.fixed_axes(layout, view, axis), marks.bands(layout, view)]
    if scene.trigger:
        shift_db = scene.shift_db - view.level_offset_db
        scene.under.append(marks.trigger_outline(layout, view, axis, marks.Same(scene.trigger), shift_db))
    moving = Canvas(layout.font)
    axes.time_axis(moving, scene)
    marks.waterfall_boxes(moving, scene)
    bars.timeline(moving, scene)
    layers = [moving, readouts.measurements(moving, scene)]
    if "legend" not in view.hide:
        layers.append(bars.legend(layout, view, scene.settings is not None))
    if layout.status.height:
        layers.append(bars.status_line(layout, view.colormap, bars.status_items(scene)))
    if layout.toolbar.height:
        layers += _toolbar(scene)
    if ui.help:
        layers.append(bars.help_panel(layout, view.colormap, HELP))
    elif ui.pointer and not ui.menu:
        layers.append(readouts.pointer(scene, *ui.pointer))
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
