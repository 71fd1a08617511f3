"""Time against frequency."""

from collections.abc import Iterator
from functools import cache, lru_cache

from ....core.block import Stretch
from ....core.frame import Frame
from ....core.options import View
from ....core.units import format_utc
from ....triggers.trigger import Event
from .. import marks
from ..actions import Actions
from ..canvas import Canvas, Rect
from ..event_boxes import event_at, event_boxes
from ..examined import Outline
from ..layout import Column, Layout, Room
from ..outlines import outlines
from ..patches import Image, Lines, TimeLines, parts_under, still_spans
from ..scene import Scene
from ..sweep_rows import SweepLines, pauses, still_sweep_spans
from ..ticks import clock_text, decimals, duration_text, fixed, multiples
from ..time_axis import has_long_labels, samples_ago, time_axis
from .pane import WHEEL_ZOOM, Drag, Move, Plot, Wheel, choose_band, drag_or_mark, pan

_FLAT_PIXELS = 2


class Waterfall(Plot):
    name = "waterfall"

    def room(self, scene: Scene) -> Room:
        if self.name in scene.view.hide:
            return Room(share=0, below=3)
        labels = 0 if "time_labels" in scene.view.hide else 80 if has_long_labels(scene) else 56
        return Room(share=1 - scene.view.split, below=3, left=labels)

    def draw(self, scene: Scene, rect: Rect) -> list[Canvas]:
        layout, view, examined = scene.layout, scene.view, scene.examined
        span_db = layout.top_db - layout.dark_db
        scale = 1 / span_db, (scene.shift_db - layout.dark_db) / span_db
        scene.images += _still(scene, examined.waterfall, scale) if examined.waterfall else _running(scene, scale)
        bands = marks.bands(layout, view, rect, scene.measured_bands, with_band=examined.box is None)
        scene.under += [_frames(layout, view), bands]
        if (frame := examined.waterfall or scene.frame).axis.tuning.is_swept:
            scene.under += [marks.unswept(layout, view.colormap, frame.axis, rect), _pauses(scene, frame)]
        if rect.height >= 12 * layout.scale and "time_labels" not in view.hide:
            scene.over.append(time_axis(scene))
        if len(scene.events):
            scene.over += event_boxes(scene)
        if scene.status.kind == "file" or examined.box or scene.ui.dragged_box:
            scene.over.append(outlines(scene))
        return []

    def reading(self, scene: Scene, hz: float, y: float) -> list[str]:
        time, rate, utc = scene.time, scene.frame.axis.tuning.sample_rate, scene.utc_offset_s
        clock, pixel, parts = time.clock(y), time.span / time.rect.height, []
        if scene.status.kind != "file":
            ago = time.top - clock + samples_ago(scene)
            parts.append(duration_text(-ago / rate, min(1, pixel / rate)) if rate else f"{fixed(-ago, 0)} samples")
        if any(first <= clock <= last for first, last, _ in scene.stretches) and (sample := scene.sample_at(y)) >= 0:
            parts.append(
                "at " + duration_text(sample / rate, min(1, pixel / rate)) if rate else f"at sample {sample:.0f}"
            )
            if rate and utc is not None:
                unix = utc + sample / rate
                date = format_utc(round(unix))[5:10] + " " if scene.spans_days else ""
                parts.append(f"{date}{clock_text(unix, min(max(1e-3, pixel / rate), 1))} UTC")
        return parts

    def press(self, do: Actions, x: float, y: float, secondary: bool) -> Drag:
        scene, column, y0 = do.scene, do.scene.layout.column_at(x), y
        if column and secondary:
            return _choose_box(scene, column, x, y)
        across, in_view = column and pan(do, column, x), scene.in_view(y)

        def move(do: Actions, x: float, y: float) -> None:
            if scene.examined.stopped:
                moved = round((y - y0) / scene.time.rect.height * in_view.length)
                do.viewer.examination.move(Stretch(in_view.start + moved, in_view.stop + moved), in_view)
            if across:
                across(do, x, y)

        event = event_at(scene, x, y)
        if column and event and not (event == scene.ui.visited_event and scene.examined.box):
            return _drag_or_examine(move, event, column.hz(x))
        return drag_or_mark(move, column, x) if column else Drag(move)

    def wheel(self, do: Actions, wheel: Wheel) -> bool:
        if wheel.x >= do.scene.time.rect.x:
            return super().wheel(do, wheel)
        do.zoom_time(WHEEL_ZOOM**-wheel.steps, wheel.y)
        return True


def _drag_or_examine(move: Move, event: Event, hz: float) -> Drag:
    def release(do: Actions, moved: bool) -> None:
        if not moved:
            do.viewer.report_click(hz)
            do.examine_event(event)

    return Drag(move, release)


def _running(scene: Scene, scale: tuple[float, float]) -> Iterator[Image]:
    frame, rect = scene.frame, scene.time.rect
    time = (SweepLines if frame.axis.tuning.is_swept else TimeLines)(frame.rows, scene.time)
    wanted = range(time.first, time.stop)
    bottom = min(max(time.bottom, time.first), time.top) if wanted else time.top
    filled = rect._replace(height=rect.height * (time.top - bottom) / (time.top - time.bottom))
    spans = cache(time.spans)  # the columns ask for the same lines
    for name, column, bins in parts_under(scene.layout.columns, frame.axis):
        made_for = frame.epoch, column, time.length, time.capacity
        lines = Lines(("waterfall", name), made_for, "history", bins, time.capacity, wanted, time.growing, spans)
        yield Image(
            lines, column.of(filled), time.top, bottom, 1, scale, column.of(rect) if bottom > time.bottom else None
        )


def _still(scene: Scene, frame: Frame, scale: tuple[float, float]) -> Iterator[Image]:
    time = scene.time
    spans = (still_sweep_spans if frame.axis.tuning.is_swept else still_spans)(frame.rows, time)
    for name, column, bins in parts_under(scene.layout.columns, frame.axis):
        lines = Lines.whole(("still", name), (frame.epoch, frame.version, column, time), "history", bins, spans)
        backdrop = (scene.layout.columns[name[0]] if len(frame.axis.ranges) == 1 else column).of(time.rect)
        yield Image(lines._replace(present=frame.present), column.of(time.rect), len(spans), 0, 1, scale, backdrop)


def _pauses(scene: Scene, frame: Frame) -> Canvas:
    canvas = Canvas(scene.layout.font)
    for top, bottom in pauses(frame.rows, scene.time):
        for part in parts_under(scene.layout.columns, frame.axis):
            rect = Rect(part.column.left, top, part.column.width, bottom - top)
            marks.shade_unswept(canvas, scene.layout, scene.view.colormap, rect)
    return canvas


def _choose_box(scene: Scene, column: Column, x0: float, y0: float) -> Drag:
    """A drag with no height chooses a band instead."""
    rect, band, in_view = scene.time.rect, choose_band(column, x0, None), scene.in_view(y0)

    def move(do: Actions, x: float, y: float) -> None:
        low, high = sorted((column.hz(x0), min(max(column.hz(x), column.low_hz), column.high_hz)))
        heights = y0, min(max(y, rect.y), rect.bottom)
        start, stop = sorted(round(in_view.stop - (each - rect.y) / rect.height * in_view.length) for each in heights)
        is_box = abs(y - y0) > _FLAT_PIXELS * scene.layout.scale and low < high and start < stop
        do.ui.dragged_box = Outline(Stretch(start, stop), (low, high)) if is_box else None
        if is_box:
            do.set(band=None)
        else:
            band.move(do, x, y)

    def release(do: Actions, moved: bool) -> None:
        outline, do.ui.dragged_box = do.ui.dragged_box, None
        if outline:
            do.set_box(outline)
            do.viewer.report_band(*outline.band)
        else:
            band.release(do, moved)

    return Drag(move, release)


@lru_cache(maxsize=8)
def _frames(layout: Layout, view: View) -> Canvas:
    low, high = layout.dark_db, layout.top_db
    step = marks.level_step((high - low) / layout.waterfall.height, (high - low) / 6, layout.scale)
    labels = [((level - low) / (high - low), fixed(level, decimals(step))) for level in multiples(low, high, step)]
    return marks.framed(layout, view, layout.waterfall, 1, labels[::-1])
