"""What more than one pane draws: frequency ticks, frames, colour bars and shaded bands."""

import math
from functools import lru_cache
from itertools import pairwise

from ...core.axis import Axis
from ...core.channels import Channel
from ...core.errors import printable
from ...core.options import View
from .canvas import Canvas, Rect
from .layout import Column, Layout
from .theme import Color, faded, theme
from .ticks import decimals, fixed, frequency_unit, multiples, round_step

_NAME_ROWS = 3


def frequency_ticks(layout: Layout, axis: Axis, column: Column) -> tuple[dict[int, str], str]:
    """The label at each x, and their unit."""
    scale, unit = frequency_unit(axis, layout.columns[0].low_hz, layout.columns[0].high_hz)
    per_pixel = (column.high_hz - column.low_hz) / column.width
    step = round_step(per_pixel * 64 * layout.scale)
    while True:
        texts = {hz: fixed(hz / scale, decimals(step / scale)) for hz in multiples(column.low_hz, column.high_hz, step)}
        if max(map(layout.font.width, texts.values()), default=0) + 16 * layout.scale <= step / per_pixel:
            return {math.floor(column.x(hz)): text for hz, text in texts.items()}, unit
        step = round_step(step * 1.5)


def level_step(db_per_pixel: float, least_db: float, scale: float) -> float:
    """Ten divisions where they fall on round values and there is room; otherwise the nearest that do."""
    return round_step(max(least_db * 0.8, db_per_pixel * 19 * scale))


def framed(layout: Layout, view: View, rect: Rect, color_map: int, bar_labels: list[tuple[float, str]]) -> Canvas:
    """A plot's frames and its colour bar, whose labels are given from the top, by their share of its height."""
    canvas, ink, scale, last = Canvas(layout.font), theme(view.colormap).ink, layout.scale, -math.inf
    for column in layout.columns:
        canvas.outline(column.of(rect), ink["frame"], layout.hairline)
    if bar_labels and rect.height >= 12 * scale and "color_bars" not in view.hide:
        bar = Rect(rect.right + round(8 * scale), rect.y, round(8 * scale), rect.height)
        canvas.color_bar(bar, color_map)
        canvas.outline(bar, ink["frame"], layout.hairline)
        for share, text in bar_labels:
            y = min(max(bar.bottom - share * bar.height, bar.y + 5 * scale), bar.bottom - 5 * scale)
            if y - last >= 14 * scale:
                canvas.text(bar.right + 5 * scale, last := y, text, ink["dim"])
    return canvas


def shade_unswept(canvas: Canvas, layout: Layout, colormap: str, rect: Rect) -> None:
    """It must not look like a quiet band."""
    color, words = theme(colormap).ink["dim"], "not swept"
    canvas.box(rect, faded(color, 0.16))
    if rect.width > layout.font.width(words) + 8 * layout.scale and rect.height > 20 * layout.scale:
        canvas.text(rect.x + rect.width / 2, rect.y + rect.height / 2, words, color, 0.5)


@lru_cache(maxsize=8)
def unswept(layout: Layout, colormap: str, axis: Axis, plot: Rect) -> Canvas:
    """What lies between the ranges of sweeps."""
    canvas = Canvas(layout.font)
    for below, above in pairwise(axis.edges_of(bins.start, bins.stop - 1) for bins in axis.ranges):
        for rect in filter(None, (column.across(plot, below[1], above[0]) for column in layout.columns)):
            shade_unswept(canvas, layout, colormap, rect)
    return canvas


@lru_cache(maxsize=16)
def bands(layout: Layout, view: View, plot: Rect, measured: tuple[Channel, ...], with_band: bool = True) -> Canvas:
    """The zoomed range, the channels, those of --measure, and the band that the user has dragged."""
    canvas, ink = Canvas(layout.font), theme(view.colormap).ink

    def shade(column: Column, low: float, high: float, color: Color, alpha: float) -> Rect | None:
        if rect := column.across(plot, low, high):
            canvas.box(rect, faded(color, alpha))
            for x in (rect.x, rect.right - layout.hairline):
                canvas.box(Rect(x, rect.y, layout.hairline, rect.height), faded(color, 0.5))
        return rect

    for zoom in layout.columns[1:]:
        shade(layout.columns[0], zoom.low_hz, zoom.high_hz, ink["text"], 0.07)
    for column in layout.columns:
        for low, high, _, role in _named(view, measured):
            shade(column, low, high, ink[role], 0.12)
        if view.band and with_band:
            shade(column, *view.band, ink["band"], 0.13)
    return canvas


def _named(view: View, measured: tuple[Channel, ...]) -> list[tuple[float, float, str, str]]:
    """Each with its ink."""
    return [(*each, "band") for each in measured] + [(*each, "reference") for each in view.channels]


@lru_cache(maxsize=8)
def band_names(layout: Layout, view: View, measured: tuple[Channel, ...]) -> Canvas:
    """Those that would meet go on lower rows, the first given on the highest. A narrow band's may be wider than it."""
    canvas, ink, font, scale = Canvas(layout.font), theme(view.colormap).ink, layout.font, layout.scale
    tops = [layout.spectrum.y + (27 + 15 * row) * scale for row in range(_NAME_ROWS)]
    tops = [top for top in tops if top + 33 * scale < layout.spectrum.bottom]
    for column in layout.columns:
        taken: list[Rect] = []
        for low, high, name, role in _named(view, measured):
            if not (name and (band := column.across(layout.spectrum, low, high))):
                continue
            text = font.fit(printable(name, 200), min(max(band.width - 4, 7 * font.size), column.width) - 4 * scale)
            width = font.width(text) + 4 * scale
            left = min(max(band.x + (band.width - width) / 2, column.left), column.left + column.width - width)
            places = (Rect(left, top, width, 14 * scale) for top in tops)
            if place := next((each for each in places if not any(map(each.meets, taken))), None):
                taken.append(place)
                canvas.box(place, faded(ink["ground"], 0.8), 2 * scale)
                canvas.text(left + 2 * scale, place.y + 7 * scale, text, ink[role])
    return canvas
