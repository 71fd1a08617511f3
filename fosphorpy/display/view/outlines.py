"""What is marked on the waterfall: annotations, the box, the playhead and a file's jumps."""

import math

import numpy as np

from ...core.block import Annotation
from .canvas import Canvas, Rect
from .scene import Scene
from .theme import faded

_MOST_BOXES = 64


def outlines(scene: Scene) -> Canvas:
    canvas, plot, notes = Canvas(scene.layout.font), scene.time.rect, scene.status.info.annotations
    taken: list[Rect] = []
    chosen = scene.ui.dragged_box or scene.examined.box
    for first, last, offset in scene.stretches:
        start, stop = first + offset, last + offset
        found = [(notes[index], "text") for index in annotations_in(notes, start, stop)[-_MOST_BOXES:]]
        if chosen and chosen.stretch.start < stop and chosen.stretch.stop > start:
            found.append((Annotation(*chosen.stretch, *chosen.band, ""), "band"))
        for (begin, end, low, high, label), role in found[-_MOST_BOXES // len(scene.stretches) :]:
            top, bottom = scene.time.y(min(end, stop) - offset), scene.time.y(max(begin, start) - offset)
            for column in scene.layout.columns:
                if rect := column.across(plot, -math.inf if low is None else low, math.inf if high is None else high):
                    box = Rect(rect.x, top, rect.width, max(1, bottom - top))
                    _box(canvas, scene, box, column.of(plot), role, label, taken)
    if scene.settings and scene.status.kind == "file":
        _seams(canvas, scene)
    return canvas


def _seams(canvas: Canvas, scene: Scene) -> None:
    time, layout, stretch, position = scene.time, scene.layout, scene.examined.stretch, scene.examined.position
    rect, scale, color = time.rect, layout.scale, scene.ink["accent"]
    if stretch and stretch.start < position < stretch.stop:
        y = math.floor(time.y(position))
        if not scene.examined.stopped:  # a line at rest would look like a signal
            canvas.box(Rect(rect.x, y, rect.width, layout.hairline), faded(color, 0.5))
        canvas.box(Rect(rect.x, y - 2 * scale, 7 * scale, 5 * scale), color, 2 * scale)
    last_y = math.inf
    for first, _, offset in scene.stretches[1:]:
        y = math.floor(time.y(first))
        canvas.box(Rect(rect.x, y, rect.width, layout.hairline), color)
        if last_y - y > 16 * scale and y - 16 * scale > rect.y:
            looped = (
                first + offset - scene.status.info.first_sample
                <= 2 * scene.frame.rows.usual_length + scene.frame.axis.reach
            )
            canvas.text(
                rect.right - 5 * scale, (last_y := y) - 9 * scale, "start of the file" if looped else "jump", color, 1
            )


def _box(canvas: Canvas, scene: Scene, rect: Rect, bounds: Rect, role: str, label: str, taken: list[Rect]) -> None:
    scale, color = scene.layout.scale, scene.ink[role]
    left, top = max(bounds.x + 1, rect.x - 2 * scale), max(bounds.y + 1, rect.y - 2 * scale)
    right, bottom = min(bounds.right - 1, rect.right + 2 * scale), min(bounds.bottom - 1, rect.bottom + 2 * scale)
    if role == "band":  # this one is measured, so it is drawn exactly
        left, top, right, bottom = rect.x, rect.y, rect.right, rect.bottom
        canvas.box(rect, faded(color, 0.1))
    line = faded(color, 0.45 if role == "text" else 0.9)
    canvas.outline(Rect(left, top, right - left, bottom - top), line, scene.layout.hairline)
    width = canvas.font.width(label)
    x = right + 4 * scale if right + width + 6 * scale < bounds.right else left + 4 * scale
    place = Rect(x, min(top, bounds.bottom - 15 * scale), width, 14 * scale)
    if label and place.right < bounds.right and place.y >= bounds.y and not any(map(place.meets, taken)):
        taken.append(place)
        canvas.box(place._replace(x=x - 2 * scale, width=width + 4 * scale), faded(scene.ink["panel"], 0.7), 2 * scale)
        canvas.text(x, place.y + 7 * scale, label, faded(color, 0.85))


_index: list[tuple[tuple[Annotation, ...], np.ndarray]] = [((), np.empty((2, 0)))]


def annotation_ends(notes: tuple[Annotation, ...]) -> np.ndarray:
    """Their starts and their stops. A recording can have a hundred thousand, so the array is kept."""
    indexed, ends = _index[0]
    if indexed is not notes:
        ends = np.array([note[:2] for note in notes], np.int64).reshape(-1, 2).T
        _index[0] = notes, ends
    return ends


def annotations_in(notes: tuple[Annotation, ...], start: float, stop: float) -> np.ndarray:
    starts, stops = annotation_ends(notes)
    return np.flatnonzero((starts < stop) & (stops > start))
