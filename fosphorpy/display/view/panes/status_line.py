"""The status line, or in a saved picture its caption."""

from functools import lru_cache

from ..canvas import Canvas, Rect
from ..caption import Word, caption_lines
from ..layout import Layout, Room, font_at
from ..scene import Report, Scene
from ..status_items import status_items
from ..theme import theme
from .pane import Pane

_HEIGHT, _LINE, _GAP, _MARGIN = 24, 17, 18, 8
_MOST_OF_A_PICTURE = 0.4


class StatusLine(Pane):
    name = "status"

    def room(self, scene: Scene) -> Room:
        if scene.report:
            return Room(_HEIGHT + _LINE * (len(_caption(scene, scene.report)) - 1))
        return Room(0 if self.name in scene.view.hide else _HEIGHT)

    def draw(self, scene: Scene, rect: Rect) -> list[Canvas]:
        layout = scene.layout
        if not scene.report:
            return [_line(layout, scene.view.colormap, status_items(scene), rect.y + rect.height / 2)]
        canvas = Canvas(layout.font)
        for number, words in enumerate(_caption(scene, scene.report)):
            x, y = _MARGIN * layout.scale, rect.y + (_HEIGHT / 2 + number * _LINE) * layout.scale
            for text, role in words:
                x = canvas.text(x, y, text, scene.ink[role]) + _GAP * layout.scale
        return [canvas]


def _caption(scene: Scene, report: Report) -> list[list[Word]]:
    width, height, scale = scene.size
    lines = caption_lines(scene, report, font_at(scale), width - 2 * _MARGIN * scale - 2, _GAP * scale + 1)
    most = max(2, int(_MOST_OF_A_PICTURE * height / (_LINE * scale)))
    return lines if len(lines) <= most else [*lines[: most - 1], [("A larger picture has the rest of this", "alert")]]


@lru_cache(maxsize=8)
def _line(layout: Layout, colormap: str, items: tuple[tuple[int, str, str], ...], y: float) -> Canvas:
    canvas, font = Canvas(layout.font), layout.font
    gap, x = _GAP * layout.scale, _MARGIN * layout.scale
    room, kept = layout.width - 2 * x, {}
    for index in sorted(range(len(items)), key=lambda index: items[index][0]):
        rank, text, _ = items[index]
        text = font.fit(text, room) if rank in (0, 8) and room > 80 * layout.scale else text
        if font.width(text) <= room:
            kept[index], room = text, room - font.width(text) - gap
    for index, text in sorted(kept.items()):
        x = canvas.text(x, y, text, theme(colormap).ink[items[index][2]]) + gap
    return canvas
