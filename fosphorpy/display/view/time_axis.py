"""The labels of the waterfall's time."""

import math
from functools import lru_cache, partial

from ...core.axis import Tuning
from .canvas import Canvas, Rect
from .layout import Layout, TimeScale
from .scene import Scene
from .theme import theme
from .ticks import clock_text, decimals, duration_text, fixed, multiples, round_step, time_step

_SHORT_LABEL_STRETCHES = 50


def samples_ago(scene: Scene) -> float:
    """From the waterfall's top to a stream's newest sample, or to a single shot's event."""
    if stretch := scene.examined.stretch:
        return scene.examined.frozen_at - stretch.stop
    return scene.frame.rows.stop_clock - scene.time.top if scene.examined.scrolled else 0


def has_long_labels(scene: Scene) -> bool:
    """Clock times are, and so are those of a short stretch far from zero."""
    stretch, origin = scene.examined.stretch, 0 if scene.status.kind == "file" else scene.examined.frozen_at
    is_fine = stretch is not None and abs(stretch.stop - origin) > _SHORT_LABEL_STRETCHES * stretch.length
    return is_fine or scene.utc_offset_s is not None


def time_axis(scene: Scene) -> Canvas:
    """UTC if the input has a clock; else input time for a file or a summary, and seconds ago for a stream."""
    layout, time, tuning, utc = scene.layout, scene.time, scene.frame.axis.tuning, scene.utc_offset_s
    if (utc is None and scene.status.kind != "file") or not scene.stretches:
        return _time_ago(layout, scene.view.colormap, tuning, time.span, samples_ago(scene))
    rate, step = tuning.sample_rate or 1, _time_step(layout, tuning, time.span)
    # Unix times are too large for small steps, which count from a midnight.
    origin = 0 if utc is None else utc if step >= 1 else utc % 86400
    text = partial(time_text, tuning) if utc is None else clock_text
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
    height = layout.waterfall.height / layout.scale
    least = span * min(1 / 3, min(46, max(20, height / 7)) / height)
    return time_step(least / tuning.sample_rate) if tuning.sample_rate else round_step(max(1, least))


def time_text(tuning: Tuning, value: float, step: float) -> str:
    if tuning.sample_rate:
        return duration_text(value, step)
    size, prefix = next(pair for pair in ((1e9, "G"), (1e6, "M"), (1e3, "k"), (1, "")) if step * 10 >= pair[0])
    return f"{fixed(value / size, decimals(step / size))} {prefix}Sa"


@lru_cache(maxsize=8)
def _time_ago(layout: Layout, colormap: str, tuning: Tuning, span: float, scrolled: float) -> Canvas:
    rate, step = tuning.sample_rate or 1, _time_step(layout, tuning, span)
    time = TimeScale(layout.waterfall, -scrolled, span)
    values = multiples(scrolled / rate, (scrolled + span) / rate, step)
    labels = [(time.y(-value * rate), time_text(tuning, -value, step)) for value in values]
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
