"""The strip of settings, the legend, the timeline, the status line and the help."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from ...core.errors import printable
from ...core.frame import TRACES
from ...core.levels import FFT_SIZES
from ...core.units import format_seconds, format_si
from ...core.windows import WINDOWS
from .canvas import Canvas, Rect
from .layout import Layout
from .scene import Scene
from .theme import THEMES, faded, theme, trace_inks
from .ticks import frequency_text
from .view import View


class Chip(NamedTuple):
    title: str
    values: Sequence[Any]
    text: Callable[[Any], str]


CHIPS = {
    "fft_size": Chip("FFT", FFT_SIZES, str),
    "window": Chip("Window", WINDOWS, lambda window: window if isinstance(window, str) else "custom"),
    "overlap": Chip("Overlap", (0, 0.5, 0.75, 0.875, 0.9375), lambda share: f"{100 * share:.4g}%"),
    "persistence_s": Chip("Persistence", (0.05, 0.1, 0.2, 0.5, 1, 2, 5, 20, math.inf), format_seconds),
    "waterfall_span_s": Chip(
        "Span", (0.005, 0.02, 0.1, 0.5, 1, 2, 5, 20, 60, 300, 1800, 3600, 6 * 3600), format_seconds
    ),
    "colormap": Chip("Colours", THEMES, str),
}
"""Each is named by the widget's keyword that it sets."""


def chip_value(scene: Scene, name: str) -> Any:
    return getattr(scene.view if name == "colormap" else scene.settings, name)


@lru_cache(maxsize=8)
def toolbar(layout: Layout, colormap: str, texts: tuple[str, ...], lit: object) -> Canvas:
    """`lit` is the target under the pointer."""
    canvas, ink, scale, font = Canvas(layout.font), theme(colormap).ink, layout.scale, layout.font
    pad, gap, y, height = round(9 * scale), round(5 * scale), round(5 * scale), round(22 * scale)

    def button(rect: Rect, target: tuple[Any, ...]) -> None:
        canvas.box(rect, ink["hover" if target == lit else "panel"], 5 * scale)
        canvas.targets.append((rect, target))

    help_rect = Rect(layout.width - height - gap, y, height, height)
    button(help_rect, ("help",))
    canvas.text(help_rect.x + height / 2, y + height / 2, "?", ink["text"], 0.5)
    titles = [chip.title + "  " for chip in CHIPS.values()]
    needed = sum(map(font.width, [*titles, *texts])) + len(texts) * (2 * pad + gap)
    x = layout.spectrum.x if layout.spectrum.x + needed < help_rect.x else gap
    if x + needed > help_rect.x:
        titles, pad, gap = [""] * len(titles), round(5 * scale), round(3 * scale)
    for name, title, text in zip(CHIPS, titles, texts, strict=True):
        rect = Rect(x, y, font.width(title + text) + 2 * pad, height)
        if rect.right > help_rect.x - 2:
            break
        button(rect, ("chip", name))
        canvas.text(canvas.text(x + pad, y + height / 2, title, ink["dim"]), y + height / 2, text, ink["text"])
        x = rect.right + gap
    return canvas


def menu(scene: Scene, name: str, under: Rect) -> Canvas:
    layout, chip, pointer = scene.layout, CHIPS[name], scene.ui.pointer or (-1, -1)
    canvas, scale = Canvas(layout.font), layout.scale
    row = min(round(22 * scale), int(layout.height - under.bottom - 10 * scale) // len(chip.values))
    width = max(under.width, max(layout.font.width(chip.text(value)) for value in chip.values) + 20 * scale)
    panel = Rect(
        min(under.x, layout.width - width), under.bottom + 3 * scale, width, row * len(chip.values) + 6 * scale
    )
    canvas.box(panel, faded(scene.ink["panel"], 1), 5 * scale)
    for number, value in enumerate(chip.values):
        rect = Rect(panel.x, panel.y + 3 * scale + number * row, width, row)
        if rect.holds(*pointer):
            canvas.box(rect, scene.ink["hover"])
        color = scene.ink["accent" if value == chip_value(scene, name) else "text"]
        canvas.text(rect.x + 10 * scale, rect.y + row / 2, chip.text(value), color)
        canvas.targets.append((rect, ("choose", name, value)))
    return canvas


@lru_cache(maxsize=8)
def legend(layout: Layout, view: View, clickable: bool) -> Canvas:
    canvas, ink, scale = Canvas(layout.font), trace_inks(view.colormap, clickable), layout.scale
    x, y = layout.right - 10 * scale, layout.spectrum.y + 12 * scale
    for name in reversed(TRACES) if layout.spectrum.height > 30 * scale else ():
        shown, width = name in view.traces, layout.font.width(name)
        if (shown or clickable) and x - width > layout.spectrum.x:
            canvas.box(
                Rect(x - width - 6 * scale, y - 9 * scale, width + 12 * scale, 18 * scale),
                faded(ink["ground"], 0.6 * shown),
            )
            canvas.text(x, y, name, faded(ink[name], 1) if shown else faded(ink["dim"], 0.5), 1)
            canvas.targets.append(
                (Rect(x - width - 5 * scale, y - 10 * scale, width + 10 * scale, 20 * scale), ("trace", name))
            )
            x -= width + 12 * scale
    return canvas


def timeline(canvas: Canvas, scene: Scene) -> None:
    rect, status, scale = scene.layout.timeline, scene.status, scene.layout.scale
    if rect.height and status.info.samples:
        played = min(max((status.position - status.info.first_sample) / status.info.samples, 0), 1) * rect.width
        y = rect.y + 5 * scale
        canvas.box(Rect(rect.x, y, rect.width, 3 * scale), scene.ink["frame"])
        canvas.box(Rect(rect.x, y, played, 3 * scale), scene.ink["dim"])
        canvas.box(
            Rect(round(rect.x + played - 4 * scale), round(y - 3 * scale), 9 * scale, 9 * scale),
            scene.ink["text"],
            4.5 * scale,
        )
        canvas.targets.append((rect, ("timeline",)))


def status_items(scene: Scene) -> tuple[tuple[int, str, str], ...]:
    """(rank, text, ink), from left to right. Where room is short, the highest ranks go first."""
    status, frame, view = scene.status, scene.frame, scene.view
    axis, rate, running = frame.axis, frame.axis.tuning.sample_rate, scene.settings is not None
    intercept = axis.fft_size + frame.hop - 1
    shown_share = math.floor(1000 * status.processed) / 10
    items = (
        (1, printable(status.info.name.replace("\\", "/").rstrip("/").rpartition("/")[2], 48), "text"),
        (0, scene.ui.notice, "accent"),
        (0, printable(status.trouble, 80), "alert"),
        (0, status.silent_s and f"No data for {status.silent_s} s", "alert"),
        (0, status.ended and "Ended", "accent"),
        (0, status.paused and "Paused", "accent"),
        (0, view.frozen and "Frozen", "accent"),
        (0, scene.ui.editing_mask and "Drag to draw the mask; M ends", "mask"),
        (0, status.recording and "Recording", "alert"),
        (0, status.clipping and "Clipping", "alert"),
        (0, status.bad_samples and f"{status.bad_samples} bad samples", "alert"),
        (0, status.dropped and f"{status.dropped} samples dropped", "alert"),
        (
            0,
            scene.settings and frame.hop > scene.settings.hop and f"Overlap cut to {1 - frame.hop / axis.fft_size:.0%}",
            "alert",
        ),
        (1, status.events is not None and f"{status.events} event{'s' * (status.events != 1)}", "mask"),
        (
            2,
            status.speed != 1
            and ("Full speed" if math.isinf(status.speed) else f"Speed {status.speed:g}\N{MULTIPLICATION SIGN}"),
            "accent",
        ),
        (2, rate and axis.tuning.center_hz and _center_text(scene), "dim"),
        (2, format_si(rate, "S/s", 6) if rate else "Rate unknown", "dim"),
        (3, status.gain_db is not None and f"Gain {status.gain_db:g} dB", "dim"),
        (7, f"FFT {axis.fft_size}", "dim"),
        (3, f"RBW {format_si(scene.rbw_hz, 'Hz')}" if rate else f"RBW {scene.rbw_hz:.3g}", "dim"),
        (5, "Intercept " + (format_si(intercept / rate, "s") if rate else f"{intercept} samples"), "dim"),
        (
            6,
            format_si(status.spectra_per_s, "").replace(" ", "") + " spectra/s"
            if running
            else f"{frame.spectra:,} spectra",
            "dim",
        ),
        (4, f"{shown_share:g}% processed", "dim" if status.processed == 1 else "alert"),
        (8, running and printable(status.device, 60), "dim"),
    )
    return tuple((rank, text, role) for rank, text, role in items if text)


def _center_text(scene: Scene) -> str:
    number, unit = frequency_text(scene.frame.axis, scene.frame.axis.tuning.center_hz or 0, 1).split()
    return f"{number.rstrip('0').rstrip('.') if '.' in number else number} {unit}"


@lru_cache(maxsize=8)
def status_line(layout: Layout, colormap: str, items: tuple[tuple[int, str, str], ...]) -> Canvas:
    canvas, font, rect = Canvas(layout.font), layout.font, layout.status
    gap, x = 18 * layout.scale, 8 * layout.scale
    room, kept = rect.width - 2 * x, {}
    for index in sorted(range(len(items)), key=lambda index: items[index][0]):
        rank, text, _ = items[index]
        text = font.fit(text, room) if rank in (0, 8) and room > 80 * layout.scale else text
        if font.width(text) <= room:
            kept[index], room = text, room - font.width(text) - gap
    for index, text in sorted(kept.items()):
        x = canvas.text(x, rect.y + rect.height / 2, text, theme(colormap).ink[items[index][2]]) + gap
    return canvas


@lru_cache(maxsize=2)
def help_panel(layout: Layout, colormap: str, entries: tuple[tuple[str, str], ...], page: int) -> tuple[Canvas, int]:
    """One page of the help, counted from 1, and how many pages it takes."""
    ink, font = theme(colormap).ink, layout.font
    size, row = font.size, round(1.4 * font.size)
    keys_width = max(font.width(keys) for keys, _ in entries) + size
    column_width = keys_width + max(font.width(words) for _, words in entries) + 1.5 * size
    columns = min(max(1, int((layout.width - size) // column_width)), 2 + (layout.height < 24 * row))
    rows = min(math.ceil(len(entries) / columns), max(1, layout.height // row - 3))
    pages = math.ceil(len(entries) / (rows * columns))
    entries = entries[(min(page, pages) - 1) * rows * columns :][: rows * columns]
    canvas, width, height = Canvas(font), columns * column_width + size, (rows + 2 + (pages > 1) / 2) * row
    left, top = max(0, layout.width - width) / 2, (layout.height - height) / 2
    canvas.box(Rect(left, top, width, height), faded(ink["panel"], 0.97), size / 2)
    if pages > 1:
        canvas.text(left + width / 2, top + height - 0.8 * row, f"{page} of {pages}; ? turns the page", ink["dim"], 0.5)
    for number, (keys, words) in enumerate(entries):
        x, y = left + size + number // rows * column_width + keys_width, top + (number % rows + 1.5) * row
        canvas.text(x - size, y, keys, ink["accent"], 1)
        canvas.text(x, y, words, ink["text"])
    return canvas, pages
