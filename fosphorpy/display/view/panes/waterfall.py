"""Time against frequency: the rows, the time axis, and boxes round annotations and events."""

import math
from functools import cache, lru_cache, partial

import numpy as np

from ....core.axis import Tuning
from ....core.block import Annotation
from ....core.options import View
from .. import marks
from ..actions import Actions
from ..canvas import Canvas, Rect
from ..layout import Layout, Room, TimeScale
from ..patches import Image, Lines, TimeLines, bins_under
from ..scene import Scene
from ..theme import faded, theme
from ..ticks import clock_text, decimals, duration_text, fixed, multiples, round_step, time_step
from .pane import WHEEL_ZOOM, Drag, Plot, Wheel, choose_band, drag_or_mark, pan

_MOST_BOXES = 64


class Waterfall(Plot):
    name = "waterfall"

    def room(self, scene: Scene) -> Room:
        if self.name in scene.view.hide:
            return Room(share=0, below=3)
        labels = 0 if "time_labels" in scene.view.hide else 56 if scene.frame.utc_offset_s is None else 80
        return Room(share=1 - scene.view.split, below=3, left=labels)

    def draw(self, scene: Scene, rect: Rect) -> list[Canvas]:
        frame, layout, view, time = scene.frame, scene.layout, scene.view, TimeLines(scene.frame.rows, scene.time)
        wanted, span_db = range(time.first, time.stop), layout.top_db - layout.dark_db
        bottom = min(max(time.bottom, time.first), time.top) if wanted else time.top
        filled = rect._replace(height=rect.height * (time.top - bottom) / (time.top - time.bottom))
        scale = 1 / span_db, (scene.shift_db - layout.dark_db) / span_db
        spans = cache(time.spans)  # the columns ask for the same lines
        for number, column in enumerate(layout.columns):
            bins, made_for = bins_under(column, frame.axis), (frame.epoch, column, time.length, time.capacity)
            lines = Lines((self.name, number), made_for, "history", bins, time.capacity, wanted, time.growing, spans)
            backdrop = column.of(rect) if bottom > time.bottom else None
            scene.images.append(Image(lines, column.of(filled), time.top, bottom, 1, scale, backdrop))
        scene.under += [_frames(layout, view), marks.bands(layout, view, rect, with_names=False)]
        if rect.height >= 12 * layout.scale and "time_labels" not in view.hide:
            scene.over.append(_time_axis(scene))
        if scene.status.info.annotations or scene.events:
            scene.over.append(_boxes(scene))
        return []

    def reading(self, scene: Scene, hz: float, y: float) -> list[str]:
        frame, time, rate = scene.frame, scene.time, scene.frame.axis.tuning.sample_rate
        clock, pixel = time.clock(y), time.span / time.rect.height
        ago = (time.top - clock) + scene.ui.scroll_s * frame.axis.tuning.clock_rate
        parts = [duration_text(-ago / rate, min(1, pixel / rate)) if rate else f"{fixed(-ago, 0)} samples"]
        if rate and len(frame.rows.start_clock) and clock >= frame.rows.start_clock[0]:
            seconds = frame.rows.sample_at(clock) / rate
            if frame.utc_offset_s is not None:
                parts.append(clock_text(frame.utc_offset_s + seconds, max(1e-3, pixel / rate)) + " UTC")
            elif scene.status.kind == "file":
                parts.append("at " + duration_text(seconds, min(1, pixel / rate)))
        return parts

    def press(self, do: Actions, x: float, y: float, secondary: bool) -> Drag:
        time, column, y0, scrolled = do.scene.time, do.scene.layout.column_at(x), y, do.ui.scroll_s
        if column and secondary:
            return choose_band(column, x, None)
        across, pixel_s = (
            column and pan(do, column, x),
            time.span / time.rect.height / do.scene.rate,
        )

        def move(do: Actions, x: float, y: float) -> None:
            if across:
                across(do, x, y)
            if do.scene.frozen:
                do.scroll_history(scrolled + (y0 - y) * pixel_s - do.ui.scroll_s)

        return drag_or_mark(move, column, x) if column else Drag(move)

    def wheel(self, do: Actions, wheel: Wheel) -> bool:
        if wheel.x >= do.scene.time.rect.x:
            return super().wheel(do, wheel)
        span_s = do.scene.time.span / do.scene.rate
        do.set(waterfall_span_s=min(max(span_s * WHEEL_ZOOM**-wheel.steps, 1e-3), 86400))
        return True


@lru_cache(maxsize=8)
def _frames(layout: Layout, view: View) -> Canvas:
    low, high = layout.dark_db, layout.top_db
    step = marks.level_step((high - low) / layout.waterfall.height, (high - low) / 6, layout.scale)
    labels = [((level - low) / (high - low), fixed(level, decimals(step))) for level in multiples(low, high, step)]
    return marks.framed(layout, view, layout.waterfall, 1, labels[::-1])


def _time_axis(scene: Scene) -> Canvas:
    """UTC if the input has a clock; else seconds from its start in a summary, and seconds ago in a running display."""
    layout, time, tuning, utc = scene.layout, scene.time, scene.frame.axis.tuning, scene.frame.utc_offset_s
    if (utc is None and scene.settings) or not scene.stretches:
        return _time_ago(layout, scene.view.colormap, tuning, time.span, scene.ui.scroll_s * tuning.clock_rate)
    rate, step = tuning.sample_rate or 1, _time_step(layout, tuning, time.span)
    origin = 0 if utc is None else utc % 86400  # Unix times are too large for small steps, so count from a midnight
    text = partial(_time_text, tuning) if utc is None else clock_text
    labels = [
        (time.y((value - origin) * rate - offset), text(value, step))
        for first, last, offset in scene.stretches
        for value in multiples(origin + (first + offset) / rate, origin + (last + offset) / rate, step)
    ]
    canvas = _time_labels(layout, scene.view.colormap, sorted(labels))
    if utc is not None and "frequency_labels" not in scene.view.hide:
        canvas.text(time.rect.x - 7 * layout.scale, time.rect.y - 10 * layout.scale, "UTC", scene.ink["dim"], 1)
    return canvas


def _time_step(layout: Layout, tuning: Tuning, span: float) -> float:
    """In seconds, or in samples when the rate is unknown."""
    least = span * min(1 / 3, 46 * layout.scale / layout.waterfall.height)
    return time_step(least / tuning.sample_rate) if tuning.sample_rate else round_step(max(1, least))


def _time_text(tuning: Tuning, value: float, step: float) -> str:
    if tuning.sample_rate:
        return duration_text(value, step)
    size, prefix = next(pair for pair in ((1e9, "G"), (1e6, "M"), (1e3, "k"), (1, "")) if step * 10 >= pair[0])
    return f"{fixed(value / size, decimals(step / size))} {prefix}Sa"


@lru_cache(maxsize=8)
def _time_ago(layout: Layout, colormap: str, tuning: Tuning, span: float, scrolled: float) -> Canvas:
    rate, step = tuning.sample_rate or 1, _time_step(layout, tuning, span)
    time = TimeScale(layout.waterfall, -scrolled, span)
    values = multiples(scrolled / rate, (scrolled + span) / rate, step)
    labels = [(time.y(-value * rate), _time_text(tuning, -value, step)) for value in values]
    return _time_labels(layout, colormap, labels)


def _time_labels(layout: Layout, colormap: str, labels: list[tuple[float, str]]) -> Canvas:
    canvas, ink, rect, scale, last = Canvas(layout.font), theme(colormap).ink, layout.waterfall, layout.scale, -math.inf
    for y, text in labels:
        middle = min(max(y, rect.y + 5 * scale), rect.bottom - 5 * scale)
        if middle - last >= 14 * scale:
            tick = Rect(rect.x - 4 * scale, min(math.floor(y), rect.bottom - 1), 4 * scale, layout.hairline)
            canvas.box(tick, ink["dim"])
            canvas.text(max(rect.x - 7 * scale, layout.font.width(text)), last := middle, text, ink["text"], 1)
    return canvas


def _boxes(scene: Scene) -> Canvas:
    canvas, plot, notes = Canvas(scene.layout.font), scene.time.rect, scene.status.info.annotations
    taken: list[Rect] = []
    for first, last, offset in scene.stretches:
        start, stop = first + offset, last + offset
        events = [e for e in scene.events if e.start_sample < stop and e.stop_sample > start]
        found = [(Annotation(e.start_sample, e.stop_sample, e.low_hz, e.high_hz, ""), "mask") for e in events]
        found += [(note, "text") for note in _annotations(notes, start, stop)]
        for (begin, end, low, high, label), role in found[-_MOST_BOXES // len(scene.stretches) :]:
            top, bottom = scene.time.y(min(end, stop) - offset), scene.time.y(max(begin, start) - offset)
            for column in scene.layout.columns:
                if rect := column.across(plot, -math.inf if low is None else low, math.inf if high is None else high):
                    box = Rect(rect.x, top, rect.width, max(1, bottom - top))
                    _box(canvas, scene, box, column.of(plot), role, label, taken)
    return canvas


def _box(canvas: Canvas, scene: Scene, rect: Rect, bounds: Rect, role: str, label: str, taken: list[Rect]) -> None:
    scale, color = scene.layout.scale, scene.ink[role]
    left, top = max(bounds.x + 1, rect.x - 2 * scale), max(bounds.y + 1, rect.y - 2 * scale)
    right, bottom = min(bounds.right - 1, rect.right + 2 * scale), min(bounds.bottom - 1, rect.bottom + 2 * scale)
    line = faded(color, 0.9 if role == "mask" else 0.45)
    canvas.outline(Rect(left, top, right - left, bottom - top), line, scene.layout.hairline)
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
