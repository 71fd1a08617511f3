"""Grid, frames, colour bars, and the frequency, level and time labels."""

import math
from functools import lru_cache

from ...core.axis import Axis, Tuning
from ...core.frame import DENSITY_DECADES
from .canvas import Canvas, Rect
from .layout import Layout, Pane, TimeScale
from .scene import Scene
from .theme import theme
from .ticks import clock_text, decimals, duration_text, fixed, frequency_unit, multiples, round_step, time_step
from .view import View


@lru_cache(maxsize=8)
def fixed_axes(layout: Layout, view: View, axis: Axis) -> Canvas:
    """All of it that stays put while samples flow."""
    canvas, ink = Canvas(layout.font), theme(view.colormap).ink
    for pane in layout.panes:
        for rect in (pane.spectrum, pane.waterfall):
            if rect.height:
                canvas.outline(rect, ink["frame"], layout.hairline)
        _frequency_axis(canvas, layout, view, axis, pane)
    if layout.spectrum.height:
        _level_axis(canvas, layout, view)
    if "color_bars" not in view.hide:
        _color_bars(canvas, layout, view)
    return canvas


def _frequency_axis(canvas: Canvas, layout: Layout, view: View, axis: Axis, pane: Pane) -> None:
    ink, rect, font = theme(view.colormap).ink, pane.spectrum, layout.font
    scale, unit = frequency_unit(axis, layout.panes[0].low_hz, layout.panes[0].high_hz)
    per_pixel = (pane.high_hz - pane.low_hz) / rect.width
    step = round_step(per_pixel * 64 * layout.scale)
    while True:
        texts = {hz: fixed(hz / scale, decimals(step / scale)) for hz in multiples(pane.low_hz, pane.high_hz, step)}
        if max(map(font.width, texts.values()), default=0) + 16 * layout.scale <= step / per_pixel:
            break
        step = round_step(step * 1.5)
    y, end = (rect.bottom + pane.waterfall.y) / 2, rect.right
    labelled = "frequency_labels" not in view.hide
    if labelled and pane is layout.panes[-1]:
        left = min(rect.right + 8 * layout.scale, layout.width - font.width(unit) - 3 * layout.scale)
        canvas.text(left, y, unit, ink["dim"])
        end = min(end, left - 6 * layout.scale)
    for hz, text in texts.items():
        x, half = math.floor(pane.x(hz)), font.width(text) / 2
        if "grid" not in view.hide:
            canvas.box(Rect(x, rect.y, layout.hairline, rect.height), ink["grid"])
        if labelled:
            canvas.box(Rect(x, rect.bottom, layout.hairline, 4 * layout.scale), ink["dim"])
            if rect.x - 4 * layout.scale <= x - half and x + half <= end + 2 * layout.scale:
                canvas.text(x, y + layout.scale, text, ink["text"], 0.5)


def _level_step(db_per_pixel: float, least_db: float, scale: float) -> float:
    """Ten divisions where they fall on round values and there is room; otherwise the nearest that do."""
    return round_step(max(least_db * 0.8, db_per_pixel * 19 * scale))


def _level_axis(canvas: Canvas, layout: Layout, view: View) -> None:
    ink, rect = theme(view.colormap).ink, layout.spectrum
    step = _level_step(
        10 * layout.db_per_div / rect.height, layout.db_per_div * (0.8 if layout.db_per_div > 10 else 1), layout.scale
    )
    x, labelled = rect.x - 7 * layout.scale, "level_labels" not in view.hide
    unit_y = rect.y + 6 * layout.scale
    if labelled:
        canvas.text(max(x, layout.font.width(view.unit) + 1), unit_y, view.unit, ink["dim"], 1)
    for level in multiples(layout.bottom_db, layout.top_db, step):
        y = min(math.floor(layout.y(level)), rect.bottom - 1)
        if "grid" not in view.hide:
            for pane in layout.panes:
                canvas.box(Rect(pane.spectrum.x, y, pane.spectrum.width, layout.hairline), ink["grid"])
        if labelled and y > unit_y + 13 * layout.scale:
            canvas.text(x, min(y, rect.bottom - 3 * layout.scale), fixed(level, decimals(step)), ink["text"], 1)


def _color_bars(canvas: Canvas, layout: Layout, view: View) -> None:
    ink, scale = theme(view.colormap).ink, layout.scale
    low, high = layout.dark_db, layout.top_db
    step = _level_step((high - low) / max(1, layout.waterfall.height), (high - low) / 6, scale)
    marks = (
        [(1 - decade / DENSITY_DECADES, f"{100 / 10**decade:g}%") for decade in range(DENSITY_DECADES + 1)],
        [
            ((level - low) / (high - low), fixed(level, decimals(step)))
            for level in reversed(multiples(low, high, step))
        ],
    )
    for which, rect in enumerate((layout.spectrum, layout.waterfall)):
        if rect.height < 12 * scale or (which == 0 and "density" in view.hide):
            continue
        bar = Rect(layout.right + round(8 * scale), rect.y, round(8 * scale), rect.height)
        canvas.color_bar(bar, which)
        canvas.outline(bar, ink["frame"], layout.hairline)
        last = -math.inf
        for share, text in marks[which]:
            y = min(max(bar.bottom - share * bar.height, bar.y + 5 * scale), bar.bottom - 5 * scale)
            if y - last >= 14 * scale:
                canvas.text(bar.right + 5 * scale, last := y, text, ink["dim"])


def time_axis(scene: Scene) -> Canvas | None:
    """UTC if the input has a clock; else seconds from its start in a summary, and seconds ago in a running display."""
    layout, time, tuning, utc = scene.layout, scene.time, scene.frame.axis.tuning, scene.status.utc_offset_s
    if time.rect.height < 12 * layout.scale or "time_labels" in scene.view.hide:
        return None
    if (utc is None and scene.settings) or not scene.stretches:
        return _time_ago(layout, scene.view.colormap, tuning, time.span, scene.ui.scroll_s * tuning.clock_rate)
    rate, step = tuning.sample_rate or 1, _time_step(layout, tuning, time.span)
    origin = 0 if utc is None else utc % 86400  # Unix times are too large for small steps, so count from a midnight
    marks = [
        (
            time.y((value - origin) * rate - offset),
            _time_text(tuning, value, step) if utc is None else clock_text(value, step),
        )
        for first, last, offset in scene.stretches
        for value in multiples(origin + (first + offset) / rate, origin + (last + offset) / rate, step)
    ]
    canvas = _time_labels(layout, scene.view.colormap, sorted(marks))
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
    rate, step, time = (
        tuning.sample_rate or 1,
        _time_step(layout, tuning, span),
        TimeScale(layout.waterfall, -scrolled, span),
    )
    values = multiples(scrolled / rate, (scrolled + span) / rate, step)
    return _time_labels(
        layout, colormap, [(time.y(-value * rate), _time_text(tuning, -value, step)) for value in values]
    )


def _time_labels(layout: Layout, colormap: str, marks: list[tuple[float, str]]) -> Canvas:
    canvas, ink, rect, scale, last = Canvas(layout.font), theme(colormap).ink, layout.waterfall, layout.scale, -math.inf
    for y, text in marks:
        middle = min(max(y, rect.y + 5 * scale), rect.bottom - 5 * scale)
        if middle - last >= 14 * scale:
            canvas.box(
                Rect(rect.x - 4 * scale, min(math.floor(y), rect.bottom - 1), 4 * scale, layout.hairline), ink["dim"]
            )
            canvas.text(max(rect.x - 7 * scale, layout.font.width(text)), last := middle, text, ink["text"], 1)
    return canvas
