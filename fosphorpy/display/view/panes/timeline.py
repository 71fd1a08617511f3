"""How far a file has played. A press or a drag goes there."""

from ..actions import Actions
from ..canvas import Canvas, Rect
from ..layout import Room
from ..scene import Scene
from .pane import Drag, Pane


class Timeline(Pane):
    name = "timeline"

    def room(self, scene: Scene) -> Room:
        plays = scene.settings and scene.status.kind == "file" and scene.status.info.samples
        return Room(12 if plays and self.name not in scene.view.hide else 0)

    def draw(self, scene: Scene, rect: Rect) -> list[Canvas]:
        canvas, info, scale, ink = Canvas(scene.layout.font), scene.status.info, scene.layout.scale, scene.ink
        played = min(max((scene.status.position - info.first_sample) / (info.samples or 1), 0), 1) * rect.width
        y = rect.y + 5 * scale
        canvas.box(Rect(rect.x, y, rect.width, 3 * scale), ink["frame"])
        canvas.box(Rect(rect.x, y, played, 3 * scale), ink["dim"])
        knob = Rect(round(rect.x + played - 4 * scale), round(y - 3 * scale), 9 * scale, 9 * scale)
        canvas.box(knob, ink["text"], 4.5 * scale)
        return [canvas]

    def press(self, do: Actions, x: float, y: float, secondary: bool) -> Drag | None:
        rect, info = dict(do.scene.layout.rects)[self.name], do.scene.status.info

        def seek(do: Actions, x: float, y: float) -> None:
            do.viewer.pipeline.pump.seek(info.first_sample + round((x - rect.x) / rect.width * (info.samples or 0)))

        if not rect.holds(x, y):
            return None
        seek(do, x, y)
        return Drag(seek)
