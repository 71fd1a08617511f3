"""The whole recording from left to right, with its annotations and events. A press or a drag goes there."""

import math
from functools import lru_cache, partial

import numpy as np

from ....core.block import Annotation, Stretch
from ....core.frame import WholePicture, present_arrays
from ....pipeline.checks import length_text
from ..actions import Actions
from ..canvas import Canvas, Rect
from ..event_table import EventTable
from ..layout import Layout, Room
from ..outlines import annotation_ends
from ..patches import Image, Lines, cells_under
from ..readouts import tag
from ..scene import Scene
from ..theme import faded, theme
from ..ticks import duration_text
from .pane import WHEEL_ZOOM, ByIdentity, Drag, Pane, Wheel

_PICTURE_HEIGHT, _BAR_HEIGHT = 44, 12
_MARGIN, _SNAP_PIXELS = 3, 5


def _extent(scene: Scene) -> Stretch | None:
    """A long compressed file has no picture, but may have a length."""
    info = scene.status.info
    plays = scene.settings and scene.status.kind == "file" and info.samples
    return scene.examined.extent or (
        Stretch(info.first_sample, info.first_sample + (info.samples or 0)) if plays else None
    )


def _x(rect: Rect, extent: Stretch, position: float) -> float:
    return rect.x + min(max((position - extent.start) / extent.length, 0), 1) * rect.width


def _position(rect: Rect, extent: Stretch, x: float) -> int:
    return extent.start + round(min(max((x - rect.x) / rect.width, 0), 1) * extent.length)


class Timeline(Pane):
    name = "timeline"

    def room(self, scene: Scene) -> Room:
        if _extent(scene) is None or self.name in scene.view.hide:
            return Room(0)
        _, height, scale = scene.size
        return Room(min(_PICTURE_HEIGHT, 0.08 * height / scale) if scene.examined.extent else _BAR_HEIGHT)

    def draw(self, scene: Scene, rect: Rect) -> list[Canvas]:
        layout, examined, extent, ink = scene.layout, scene.examined, _extent(scene), scene.ink
        assert extent
        canvas, scale, margin = Canvas(layout.font), layout.scale, round(_MARGIN * layout.scale)
        plot = Rect(rect.x, rect.y + margin, rect.width, max(1, rect.height - margin - layout.hairline))
        whole = examined.whole if examined.whole and examined.whole.extent == extent else None
        if whole:
            scene.images.append(_image(whole, plot))
        canvas.outline(plot, ink["frame"], layout.hairline)
        if examined.extent:
            _describe(canvas, scene, plot, extent, whole.exact if whole else 0)
            left, right = (_x(plot, extent, end) for end in scene.in_view())
            shown = Rect(left, plot.y, max(1, right - left), plot.height)
            if shown.width < plot.width:
                canvas.box(shown, faded(ink["text"], 0.1))
                canvas.outline(shown, faded(ink["text"], 0.6), layout.hairline)
        if scene.status.kind == "file":
            x = _x(plot, extent, examined.position)
            canvas.box(Rect(x, rect.y, layout.hairline, rect.height), ink["accent"])
            canvas.box(Rect(x - 3 * scale, rect.y - scale, 7 * scale, 5 * scale), ink["accent"], 2 * scale)
        notes = _annotations(layout, scene.view.colormap, ByIdentity(scene.status.info.annotations), plot, extent)
        ticks = _event_ticks(layout, scene.view.colormap, scene.events, plot, extent)
        return [notes, ticks, canvas, *_pointer(scene, plot, extent)]

    def press(self, do: Actions, x: float, y: float, secondary: bool) -> Drag | None:
        rect, extent, x0 = dict(do.scene.layout.rects)[self.name], _extent(do.scene), x
        if extent is None or not rect.holds(x, y):
            return None

        def seek(do: Actions, x: float, y: float) -> None:
            do.viewer.examination.seek(_position(rect, extent, x))

        def choose(do: Actions, x: float, y: float) -> None:
            start, stop = sorted(_position(rect, extent, each) for each in (x0, x))
            if stop > start:
                do.show_stretch(Stretch(start, stop))

        if secondary:
            return Drag(choose)
        do.viewer.examination.seek(_position(rect, extent, _snapped(do.scene, rect, x)))
        return Drag(seek)

    def wheel(self, do: Actions, wheel: Wheel) -> bool:
        do.zoom_time(WHEEL_ZOOM**-wheel.steps)
        return True


def _snapped(scene: Scene, rect: Rect, x: float) -> float:
    """A burst may be a pixel wide, so a click goes to anything within a few that is far stronger."""
    whole, reach = scene.examined.whole, _SNAP_PIXELS * scene.layout.scale
    if whole is None or whole.exact < 1:
        return x
    peaks = whole.powers.max(axis=0)
    places = np.clip((np.array([x - reach, x, x + reach]) - rect.x) / rect.width * len(peaks), 0, len(peaks) - 1)
    first, under, last = places.astype(int).tolist()
    best = first + int(peaks[first : last + 1].argmax())
    return rect.x + (best + 0.5) / len(peaks) * rect.width if peaks[best] > 4 * peaks[under] else x


def _image(whole: WholePicture, plot: Rect) -> Image:
    bands, columns = whole.powers.shape
    spans = np.stack((np.arange(bands), np.ones(bands)), axis=1).astype(np.int32)
    cells = cells_under(0, columns, int(plot.width), columns)
    lines = Lines.whole("timeline", (ByIdentity(whole), plot), "history", cells, spans)
    present = partial(present_arrays, {"history": whole.powers})
    return Image(lines._replace(present=present), plot, bands, 0, 1, (0.88 / whole.top_db, 0.12))


def _describe(canvas: Canvas, scene: Scene, plot: Rect, extent: Stretch, exact: float) -> None:
    """Its length on the left, and on the right how much of it is exact."""
    font, scale, middle = canvas.font, scene.layout.scale, plot.y + plot.height / 2
    length = length_text(extent.length, scene.frame.axis.tuning.sample_rate, 3).replace("samples", "Sa")
    if font.width(length) < plot.x - 8 * scale:
        canvas.text(plot.x - 7 * scale, middle, length, scene.ink["dim"], 1)
    if exact < 1:
        rough = plot._replace(x=plot.x + exact * plot.width, width=(1 - exact) * plot.width)
        canvas.box(rough, faded(scene.ink["ground"], 0.45))
        text = f"rough: {math.floor(100 * exact)}% exact"
        width = font.width(text) + 8 * scale
        canvas.plate(Rect(plot.right - width, plot.bottom - 16 * scale, width, 16 * scale), scene.ink["panel"])
        canvas.text(plot.right - 4 * scale, plot.bottom - 8 * scale, text, scene.ink["alert"], 1)


@lru_cache(maxsize=4)
def _annotations(
    layout: Layout, colormap: str, notes: ByIdentity[tuple[Annotation, ...]], plot: Rect, extent: Stretch
) -> Canvas:
    """A bar along the top for each, and as many labels as fit."""
    canvas, ink, scale, font = Canvas(layout.font), theme(colormap).ink, layout.scale, layout.font
    starts, stops = annotation_ends(notes.value)
    inside = np.flatnonzero((starts < extent.stop) & (stops > extent.start))
    columns = (np.maximum(starts[inside], extent.start) - extent.start) * (plot.width / extent.length)
    free_from = plot.x
    for index in inside[np.unique(columns.astype(int), return_index=True)[1]].tolist():
        note = notes.value[index]
        left, right = _x(plot, extent, note.start_sample), _x(plot, extent, note.stop_sample)
        canvas.box(Rect(left, plot.y, max(2 * scale, right - left), 2 * scale), faded(ink["text"], 0.8))
        width = font.width(note.label) + 4 * scale
        left = right + 3 * scale if right - left < width else left  # so as not to hide a short one
        plate = Rect(left, plot.y + 2 * scale, width, 14 * scale)
        if note.label and left >= free_from and plate.right <= plot.right and plot.height > 32 * scale:
            canvas.box(plate, faded(ink["panel"], 0.6))
            free_from = canvas.text(left + 2 * scale, plate.y + 7 * scale, note.label, ink["text"]) + 6 * scale
    return canvas


@lru_cache(maxsize=4)
def _event_ticks(layout: Layout, colormap: str, events: EventTable, plot: Rect, extent: Stretch) -> Canvas:
    canvas, color, scale = Canvas(layout.font), theme(colormap).ink["mask"], layout.scale
    starts = np.maximum(events.starts[events.during(*extent)] - extent.start, 0)
    for x in np.unique(np.rint(plot.x + starts * (plot.width / extent.length))).tolist():
        canvas.box(Rect(x - scale, plot.bottom - 5 * scale, 2 * scale, 5 * scale), color)
    return canvas


def _pointer(scene: Scene, plot: Rect, extent: Stretch) -> list[Canvas]:
    place, rate = scene.ui.free_pointer, scene.frame.axis.tuning.sample_rate
    if not (place and plot.holds(*place)):
        return []
    canvas, position = Canvas(scene.layout.font), _position(plot, extent, place[0])
    text = duration_text(position / rate, min(1, extent.length / plot.width / rate)) if rate else f"sample {position}"
    tag(canvas, scene, place[0], plot.y, f"at {text}")
    return [canvas]
