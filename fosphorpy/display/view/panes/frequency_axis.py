"""The frequency labels, which are also the divider between the plots."""

from functools import lru_cache

from ....core.axis import Axis
from .. import marks
from ..actions import Actions
from ..canvas import Canvas, Rect
from ..layout import Layout, Room
from ..scene import Scene
from ..theme import theme
from .pane import Drag, Pane


class FrequencyAxis(Pane):
    name = "frequency_labels"

    def room(self, scene: Scene) -> Room:
        return Room(4 if self.name in scene.view.hide else 24)

    def draw(self, scene: Scene, rect: Rect) -> list[Canvas]:
        if self.name not in scene.view.hide:
            scene.under.append(_labels(scene.layout, scene.view.colormap, scene.frame.axis, rect))
        return []

    def press(self, do: Actions, x: float, y: float, secondary: bool) -> Drag | None:
        heights, split, y0 = (do.scene.layout.spectrum.height, do.scene.layout.waterfall.height), do.view.split, y
        return Drag(lambda do, x, y: do.set_split(split + (y - y0) / sum(heights))) if all(heights) else None


@lru_cache(maxsize=8)
def _labels(layout: Layout, colormap: str, axis: Axis, rect: Rect) -> Canvas:
    canvas, ink, font, scale = Canvas(layout.font), theme(colormap).ink, layout.font, layout.scale
    for column in layout.columns:
        texts, unit = marks.frequency_ticks(layout, axis, column)
        y, end = rect.y + rect.height / 2, column.of(rect).right
        if column is layout.columns[-1]:
            left = min(end + 8 * scale, layout.width - font.width(unit) - 3 * scale)
            canvas.text(left, y, unit, ink["dim"])
            end = min(end, left - 6 * scale)
        for x, text in texts.items():
            half = font.width(text) / 2
            canvas.box(Rect(x, rect.y, layout.hairline, 4 * scale), ink["dim"])
            if column.left - 4 * scale <= x - half and x + half <= end + 2 * scale:
                canvas.text(x, y + scale, text, ink["text"], 0.5)
    return canvas
