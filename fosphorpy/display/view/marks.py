"""What is marked on the panes: channels, the zoom and measured bands, the trigger, annotations and events."""

import math
from functools import lru_cache

import numpy as np

from ...core.axis import Axis
from ...core.block import Annotation
from ...triggers.trigger import Trigger, thresholds_db
from .canvas import Canvas, Rect
from .layout import Layout, Pane
from .scene import Scene
from .theme import Color, faded, theme
from .view import View

_MOST_BOXES = 64


def _shade(canvas: Canvas, layout: Layout, pane: Pane, low: float, high: float, color: Color, alpha: float) -> None:
    for whole in (pane.spectrum, pane.waterfall):
        if rect := pane.across(whole, low, high):
            canvas.box(rect, faded(color, alpha))
            for x in (rect.x, rect.right - layout.hairline):
                canvas.box(Rect(x, rect.y, layout.hairline, rect.height), faded(color, 0.5))


@lru_cache(maxsize=8)
def bands(layout: Layout, view: View) -> Canvas:
    canvas, ink = Canvas(layout.font), theme(view.colormap).ink
    if len(layout.panes) > 1:
        _shade(canvas, layout, layout.panes[0], layout.panes[1].low_hz, layout.panes[1].high_hz, ink["text"], 0.07)
    for pane in layout.panes:
        end = -math.inf
        for low, high, name in sorted(view.channels):
            _shade(canvas, layout, pane, low, high, ink["reference"], 0.12)
            rect = pane.across(pane.spectrum, low, high)
            if rect and rect.x >= end and rect.height > 60 * layout.scale:
                text = layout.font.fit(name, rect.width - 4)
                end = canvas.text(rect.x + rect.width / 2, rect.y + 34 * layout.scale, text, ink["reference"], 0.5)
        if view.band:
            _shade(canvas, layout, pane, *view.band, ink["band"], 0.13)
    return canvas


class Same:
    """Makes an object a cache key by identity: a learnt mask has too many points to hash every frame."""

    def __init__(self, trigger: Trigger) -> None:
        self.trigger = trigger

    def __hash__(self) -> int:
        return id(self.trigger)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Same) and other.trigger is self.trigger


@lru_cache(maxsize=8)
def trigger_outline(layout: Layout, view: View, axis: Axis, armed: Same, shift_db: float) -> Canvas:
    """`shift_db` takes the trigger's levels to those shown."""
    canvas, color, trigger = Canvas(layout.font), theme(view.colormap).ink["mask"], armed.trigger
    levels = thresholds_db(trigger, axis) + shift_db
    for pane in layout.panes:
        rect = pane.spectrum

        def y_of(level: float, rect: Rect = rect) -> float:
            return min(max(layout.y(level), rect.y + 1), rect.bottom - 1)

        first, last = max(0, round(axis.bin(pane.low_hz))), min(axis.bins, round(axis.bin(pane.high_hz)) + 1)
        starts = np.arange(first, last, max(1, math.ceil(2 * (last - first) / rect.width)))
        lowest = np.minimum.reduceat(levels[:last], starts)
        watched = np.isfinite(lowest)
        if not (rect.height and watched.any()):
            continue
        points = [
            (min(max(pane.x(axis.hz(b)), rect.x), rect.right), y_of(v))
            for b, v in zip(starts[watched].tolist(), lowest[watched].tolist(), strict=True)
        ]
        (left, y0), (right, y1) = points[0], points[-1]
        top = y_of(trigger.levels_db[1] + shift_db) if trigger.levels_db else rect.y
        for (xa, ya), (xb, yb) in zip(points, points[1:], strict=False):
            canvas.box(Rect(xa, top, xb - xa, (ya + yb) / 2 - top), faded(color, 0.1))
        corners = [(left, top)] * (left > rect.x + 2) + points + [(right, top)] * (right < rect.right - 4)
        if trigger.levels_db:
            corners = [(left, top), (left, y0), (right, y1), (right, top), (left, top)]
        for start, stop in zip(corners, corners[1:], strict=False):
            canvas.line(*start, *stop, color, 1.5 * layout.scale)
    return canvas


def waterfall_boxes(canvas: Canvas, scene: Scene) -> None:
    notes, events = scene.status.info.annotations, scene.events
    if not (scene.time.rect.height and (notes or events)):
        return
    taken: list[Rect] = []
    for first, last, offset in scene.stretches:
        start, stop = first + offset, last + offset
        seen = [
            (e.start_sample, e.stop_sample, e.low_hz, e.high_hz, "")
            for e in events
            if e.start_sample < stop and e.stop_sample > start
        ]
        found = [(box, "mask") for box in seen] + [(note, "text") for note in _annotations(notes, start, stop)]
        for (begin, end, low, high, label), role in found[-_MOST_BOXES // len(scene.stretches) :]:
            top, bottom = scene.time.y(min(end, stop) - offset), scene.time.y(max(begin, start) - offset)
            for pane in scene.layout.panes:
                rect = pane.across(
                    pane.waterfall, -math.inf if low is None else low, math.inf if high is None else high
                )
                if rect:
                    _box(
                        canvas,
                        scene,
                        Rect(rect.x, top, rect.width, max(1, bottom - top)),
                        pane.waterfall,
                        role,
                        label,
                        taken,
                    )


def _box(canvas: Canvas, scene: Scene, rect: Rect, bounds: Rect, role: str, label: str, taken: list[Rect]) -> None:
    scale, color = scene.layout.scale, scene.ink[role]
    left, top = max(bounds.x + 1, rect.x - 2 * scale), max(bounds.y + 1, rect.y - 2 * scale)
    right, bottom = min(bounds.right - 1, rect.right + 2 * scale), min(bounds.bottom - 1, rect.bottom + 2 * scale)
    canvas.outline(
        Rect(left, top, right - left, bottom - top),
        faded(color, 0.9 if role == "mask" else 0.45),
        scene.layout.hairline,
    )
    width = canvas.font.width(label)
    x = right + 4 * scale if right + width + 6 * scale < bounds.right else left + 4 * scale
    place = Rect(x, min(top, bounds.bottom - 15 * scale), width, 14 * scale)
    if label and place.right < bounds.right and place.y >= bounds.y and not any(map(place.meets, taken)):
        taken.append(place)
        canvas.box(place._replace(x=x - 2 * scale, width=width + 4 * scale), faded(scene.ink["panel"], 0.7), 2 * scale)
        canvas.text(x, place.y + 7 * scale, label, faded(color, 0.85))


_index: list[tuple[tuple[Annotation, ...], np.ndarray]] = [((), np.empty((2, 0)))]


def _annotations(notes: tuple[Annotation, ...], start: float, stop: float) -> list[Annotation]:
    """A recording can have a hundred thousand, so their ends are kept in an array."""
    indexed, ends = _index[0]
    if indexed is not notes:
        ends = np.array([note[:2] for note in notes], np.int64).reshape(-1, 2).T
        _index[0] = notes, ends
    return [notes[i] for i in np.flatnonzero((ends[0] < stop) & (ends[1] > start))[-_MOST_BOXES:]]
