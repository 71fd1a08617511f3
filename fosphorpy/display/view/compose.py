"""Putting a scene's layers together."""

from . import readouts
from .autorange import AutoRange
from .dialogs import entry_panel, start_panel
from .held import HeldReadouts
from .help import help_panel
from .layout import Size, arrange, fitted_size
from .overprint import without_overprint
from .panes import PANES
from .panes.pane import Plot
from .scene import Scene


def lay_out(scene: Scene, size: Size, auto_range: AutoRange) -> Scene:
    scene.size = fitted_size(size, scene.view)
    rooms = tuple((pane.name, pane.room(scene)) for pane in PANES)
    scene.layout = arrange(scene.size, scene.view, scene.limits, auto_range.levels(scene.view, scene.shift_db), rooms)
    return scene


def compose(scene: Scene, held: HeldReadouts | None = None) -> Scene:
    """Fills in the layers. Those that have not changed are the same objects as last time."""
    layout, view, ui, examined = scene.layout, scene.view, scene.ui, scene.examined
    scene.held = held or HeldReadouts()
    scene.held.behind = False
    shown = [(pane, rect) for pane, (_, rect) in zip(PANES, layout.rects, strict=True) if rect.height]
    on_top = [pane.draw(scene, rect) for pane, rect in shown]
    if view.markers or view.band:
        chosen = ui.delta, ui.marker_trace, ui.duty_level_db, examined.box, id(examined.reading), examined.exact < 1
        scene.over += scene.hold("measurements", (chosen, id(scene.occupancy)), lambda: readouts.measurements(scene))
    for layers in reversed(on_top):  # a menu hangs over the panes below it
        scene.over += layers
    plots = {rect: pane.reading for pane, rect in shown if isinstance(pane, Plot)}
    if ui.shows_start:
        scene.over += start_panel(scene)
    if ui.typing:
        scene.over += entry_panel(scene, ui.typing)
    elif ui.help:
        panel, ui.help_pages = help_panel(layout, view.colormap, ui.help)
        scene.over.append(panel)
    elif (place := ui.free_pointer) and any(rect.holds(*place) for rect in plots):
        key = place, examined.stretch, examined.scrolled, id(scene.occupancy)
        scene.over += scene.hold("pointer", key, lambda: readouts.pointer(scene, plots, *place))
    layers = without_overprint(scene.under + scene.over)
    scene.under, scene.over = layers[: len(scene.under)], layers[len(scene.under) :]
    return scene
