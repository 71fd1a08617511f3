"""The arrowheads of markers and peaks on the spectrum, and their names."""

from typing import NamedTuple

from .canvas import Canvas, Rect
from .scene import Scene
from .theme import faded

_MOST_NAMED = 100


class Point(NamedTuple):
    hz: float
    level_db: float
    name: str


def point_at(canvas: Canvas, scene: Scene, points: list[Point]) -> None:
    """A name goes above its arrowhead, or else beside it. Where there is no room, the later ones have none."""
    layout, scale, color = scene.layout, scene.layout.scale, scene.ink["accent"]
    for column in layout.columns if layout.spectrum.height else ():
        plot, heads = column.of(layout.spectrum), []
        for hz, level_db, name in points:
            x, y = column.x(hz), min(max(layout.y(level_db), plot.y + 2), plot.bottom) - 2 * scale
            if plot.x <= x <= plot.right:
                rise = (-7 if y - plot.y > 7 * scale else 7) * scale  # at the top, it hangs from below
                for wing in (-4, 4):
                    canvas.line(x, y, x + wing * scale, y + rise, color, 1.6 * scale)
                heads.append((Rect(x - 4 * scale, min(y, y + rise), 8 * scale, abs(rise)), name))
        taken = [head for head, _ in heads]
        for head, name in heads[:_MOST_NAMED]:
            places = _places(head, layout.font.width(name) + 4 * scale, 13 * scale, plot)
            if place := next((each for each in places if not any(map(each.meets, taken))), None):
                taken.append(place)
                canvas.box(place, faded(scene.ink["ground"], 0.7), 2 * scale)
                canvas.text(place.x + place.width / 2, place.y + place.height / 2, name, color, 0.5)


def _places(head: Rect, width: float, height: float, plot: Rect) -> list[Rect]:
    beside = max(plot.y, head.bottom - height)
    above = Rect(head.x + (head.width - width) / 2, head.y - height - 1, width, height)
    places = above, Rect(head.x - width - 1, beside, width, height), Rect(head.right + 1, beside, width, height)
    return [each for each in places if each.y >= plot.y and plot.x <= each.x and each.right <= plot.right]
