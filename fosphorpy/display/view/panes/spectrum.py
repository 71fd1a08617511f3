"""Level against frequency: the density, the traces, their legend, and the trigger."""

import math
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from ....core.axis import Axis
from ....core.frame import ALL_TRACES, DENSITY_DECADES, TRACES, present_arrays
from ....core.levels import LEVELS, to_power
from ....core.options import View
from ....triggers.trigger import Trigger, thresholds_db
from .. import marks, occupancy
from ..actions import DB_PER_DIV, Actions
from ..canvas import Button, Canvas, Rect
from ..controlled import next_of
from ..layout import Column, Layout, Room
from ..patches import Curves, Image, Lines, level_lines, parts_under
from ..scene import Scene
from ..theme import faded, theme, trace_inks
from ..ticks import decimals, fixed, multiples
from .pane import ByIdentity, Drag, Move, Plot, Wheel, choose_band, drag_or_mark, pan

_TRACE_SPANS = np.array([(row, 1) for row in range(len(TRACES))], np.int32)


class Spectrum(Plot):
    name = "spectrum"

    def room(self, scene: Scene) -> Room:
        view = scene.view
        return Room(share=0 if self.name in view.hide else view.split, left=4 if "level_labels" in view.hide else 50)

    def draw(self, scene: Scene, rect: Rect) -> list[Canvas]:
        frame, layout, view, shift_db = scene.frame, scene.layout, scene.view, scene.shift_db
        levels = layout.bottom_db - shift_db, layout.top_db - shift_db
        spans, cover = level_lines(*levels, frame.grid, int(rect.height))
        inks = [(TRACES.index(name), scene.ink[name]) for name in scene.traces]
        # An examined frame has no layer of traces, since its reference is added afterwards.
        traces = partial(present_arrays, {"traces": to_power(frame.traces_db)}) if scene.examined.active else None
        to_y = layout.y(1) - layout.y(0), layout.y(shift_db)
        for part in parts_under(layout.columns, frame.axis):
            name, column, bins = part
            made_for = frame.epoch, frame.version, column, levels, rect
            if "density" not in view.hide:
                lines = Lines.whole(("density", name), made_for, "density", bins, spans)
                scene.images.append(Image(lines, column.of(rect), cover.stop, cover.start, 0))
            lines = Lines.whole(("traces", name), made_for, "traces", bins, _TRACE_SPANS)._replace(present=traces)
            scene.curves.append(Curves(lines, column.of(rect), to_y, inks, frame.axis.tuning.is_swept))
            if scene.occupancy_trace is not None:
                scene.curves.append(occupancy.curve(scene, scene.occupancy_trace, part))
        if "occupancy" in view.traces:
            scene.over.append(occupancy.scale_labels(layout, view.colormap))
        scene.under += [
            _axes(layout, view, frame.axis),
            marks.bands(layout, view, rect, scene.measured_bands),
        ]
        scene.over.append(marks.band_names(layout, view, scene.measured_bands))
        scene.under.append(marks.unswept(layout, view.colormap, frame.axis, rect))
        if scene.trigger and not scene.trigger.detect:
            armed = ByIdentity(scene.trigger)
            scene.under.append(_trigger_outline(layout, view, frame.axis, armed, shift_db - view.level_offset_db))
        return (
            [] if "legend" in view.hide else [_legend(layout, view, scene.settings is not None, scene.report is None)]
        )

    def reading(self, scene: Scene, hz: float, y: float) -> list[str]:
        frame, level = scene.frame, scene.layout.level_db(y)
        parts = [f"{fixed(level, 2 if scene.layout.db_per_div < 2 else 1)} {scene.unit}"]
        if abs(frame.axis.hz(frame.axis.nearest_bin(hz)) - hz) > frame.axis.step_hz:
            return parts
        row = math.floor((level - scene.shift_db - frame.grid.bottom_db) / frame.grid.step_db)
        if 0 < row < LEVELS - 1:
            share = 100 * float(frame.density(frame.axis.nearest_bin(hz))[row])
            parts.append(f"{share:.3g}%" if share >= 1e-4 else "<0.0001%" if share else "0%")
        if scene.occupancy_trace is not None:
            parts.append(f"occupancy {scene.occupancy_trace[frame.axis.nearest_bin(hz)]:.1%}")
        return parts

    def press(self, do: Actions, x: float, y: float, secondary: bool) -> Drag:
        layout, editing = do.scene.layout, do.ui.editing_mask
        column, top_db = layout.column_at(x), layout.top_db + layout.level_db(y)
        if column is None:
            return Drag(lambda do, x, y: do.set_levels(top_db - layout.level_db(y), layout.db_per_div))
        if editing and not secondary:
            return Drag(_draw_mask(column, x, y))
        if (trigger := do.scene.trigger) and (editing or (not secondary and _on_trigger(do, trigger, column.hz(x), y))):
            return drag_or_mark(_move_trigger(trigger, y), column, x)
        if secondary:
            return choose_band(column, x, layout.level_db(y) - do.scene.shift_db)
        return drag_or_mark(pan(do, column, x), column, x)

    def wheel(self, do: Actions, wheel: Wheel) -> bool:
        layout = do.scene.layout
        if wheel.x >= layout.spectrum.x:
            return super().wheel(do, wheel)
        if wheel.direction:
            level, division = layout.level_db(wheel.y), next_of(DB_PER_DIV, layout.db_per_div, -wheel.direction)
            do.set_levels(level + (layout.top_db - level) * division / layout.db_per_div, division)
        return True


@lru_cache(maxsize=8)
def _axes(layout: Layout, view: View, axis: Axis) -> Canvas:
    ink, rect, scale, division = theme(view.colormap).ink, layout.spectrum, layout.scale, layout.db_per_div
    shares = [(1 - decade / DENSITY_DECADES, f"{100 / 10**decade:g}%") for decade in range(DENSITY_DECADES + 1)]
    canvas = marks.framed(layout, view, rect, 0, [] if "density" in view.hide else shares)
    step = marks.level_step(10 * division / rect.height, division * (0.8 if division > 10 else 1), scale)
    levels = {
        level: min(math.floor(layout.y(level)), rect.bottom - 1)
        for level in multiples(layout.bottom_db, layout.top_db, step)
    }
    for column in () if "grid" in view.hide else layout.columns:
        for x in marks.frequency_ticks(layout, axis, column)[0]:
            canvas.box(Rect(x, rect.y, layout.hairline, rect.height), ink["grid"])
        for y in levels.values():
            canvas.box(Rect(column.left, y, column.width, layout.hairline), ink["grid"])
    if "level_labels" not in view.hide:
        right, unit_y, unit = rect.x - 7 * scale, rect.y + 6 * scale, view.unit(axis)
        canvas.text(max(right, layout.font.width(unit) + 1), unit_y, unit, ink["dim"], 1)
        for level, y in levels.items():
            if y > unit_y + 13 * scale:
                canvas.text(right, min(y, rect.bottom - 3 * scale), fixed(level, decimals(step)), ink["text"], 1)
    return canvas


@lru_cache(maxsize=8)
def _legend(layout: Layout, view: View, running: bool, clickable: bool) -> Canvas:
    canvas, ink, scale = Canvas(layout.font), trace_inks(view.colormap, running), layout.scale
    x, y = layout.spectrum.right - 10 * scale, layout.spectrum.y + 12 * scale
    spare = x - layout.spectrum.x - sum(map(layout.font.width, ALL_TRACES))
    gap = max(4 * scale, min(12 * scale, spare // len(ALL_TRACES)))
    for name in reversed(ALL_TRACES) if layout.spectrum.height > 50 * scale else ():
        shown, width = name in view.traces, layout.font.width(name)
        if (shown or clickable) and x - width > layout.spectrum.x:
            plate = Rect(x - width - gap / 2, y - 9 * scale, width + gap, 18 * scale)
            canvas.box(plate, faded(ink["ground"], 0.6 if shown else 0))
            canvas.text(x, y, name, faded(ink[name], 1) if shown else faded(ink["dim"], 0.5), 1)
            canvas.buttons.append(Button(plate, ("trace", name), partial(_press_trace, name)))
            x -= width + gap
    return canvas


def _press_trace(name: str, do: Actions, secondary: bool) -> None:
    if secondary and name == "occupancy":
        do.viewer.show_notice("Occupancy follows the totals; c clears those")
    elif secondary:
        do.viewer.set_trace(name, None)
    else:
        do.toggle_trace(ALL_TRACES.index(name))


@lru_cache(maxsize=8)
def _trigger_outline(layout: Layout, view: View, axis: Axis, armed: ByIdentity[Trigger], shift_db: float) -> Canvas:
    """`shift_db` takes the trigger's levels to those shown."""
    canvas, color, trigger = Canvas(layout.font), theme(view.colormap).ink["mask"], armed.value
    levels = thresholds_db(trigger, axis) + shift_db
    for column in layout.columns:
        rect = column.of(layout.spectrum)

        def y_of(level: float, rect: Rect = rect) -> float:
            return min(max(layout.y(level), rect.y + 1), rect.bottom - 1)

        first, last = max(0, round(axis.bin(column.low_hz))), min(axis.bins, round(axis.bin(column.high_hz)) + 1)
        if last <= first:
            continue
        starts = np.arange(first, last, max(1, math.ceil(2 * (last - first) / rect.width)))
        lowest = np.minimum.reduceat(levels[:last], starts)
        watched = np.isfinite(lowest)
        if not (rect.height and watched.any()):
            continue
        points = [
            (min(max(column.x(axis.hz(b)), rect.x), rect.right), y_of(v))
            for b, v in zip(starts[watched].tolist(), lowest[watched].tolist(), strict=True)
        ]
        (left, y0), (right, y1) = points[0], points[-1]
        top = y_of(trigger.levels_db[1] + shift_db) if trigger.levels_db else rect.y
        for (xa, ya), (xb, yb) in zip(points, points[1:], strict=False):
            canvas.box(Rect(xa, top, xb - xa, (ya + yb) / 2 - top), faded(color, 0.1))
        corners = [(left, top), *points] if left > rect.x + 2 else points
        if right < rect.right - 4:
            corners = [*corners, (right, top)]
        if trigger.levels_db:
            corners = [(left, top), (left, y0), (right, y1), (right, top), (left, top)]
        for start, stop in zip(corners, corners[1:], strict=False):
            canvas.line(*start, *stop, color, 1.5 * layout.scale)
    return canvas


def _trigger_level(do: Actions, y: float) -> float:
    return do.scene.layout.level_db(y) - do.scene.shift_db + do.view.level_offset_db


def _on_trigger(do: Actions, trigger: Trigger, hz: float, y: float) -> bool:
    if trigger.detect:
        return False
    axis, reach = do.scene.frame.axis, 6 * do.scene.layout.scale
    level = thresholds_db(trigger, axis)[axis.nearest_bin(hz)]
    return bool(_trigger_level(do, y + reach) <= level <= _trigger_level(do, y - reach))


def _move_trigger(trigger: Trigger, y0: float) -> Move:
    def move(do: Actions, x: float, y: float) -> None:
        up = _trigger_level(do, y) - _trigger_level(do, y0)
        if trigger.mask:
            do.set(trigger=replace(trigger, mask=np.array(trigger.mask) + (0, up)))
        elif trigger.levels_db:
            do.set(trigger=replace(trigger, levels_db=(trigger.levels_db[0] + up, trigger.levels_db[1] + up)))
        elif trigger.level_db is not None:
            do.set(trigger=replace(trigger, level_db=trigger.level_db + up))

    return move


def _draw_mask(column: Column, x0: float, y0: float) -> Move:
    """Each stroke of the pointer replaces the part of the mask that it passes over."""
    last = [x0, y0]

    def draw(do: Actions, x: float, y: float) -> None:
        rect = column.of(do.scene.layout.spectrum)
        x, y = min(max(x, rect.x), rect.right), min(max(y, rect.y), rect.bottom)
        if x != last[0]:
            stroke = sorted((column.hz(px), _trigger_level(do, py)) for px, py in (last, (x, y)))
            old = do.scene.trigger.mask if do.scene.trigger and do.scene.trigger.mask else ()
            do.set_mask([p for p in old if p[0] < stroke[0][0]] + stroke + [p for p in old if p[0] > stroke[1][0]])
            last[:] = x, y

    return draw
