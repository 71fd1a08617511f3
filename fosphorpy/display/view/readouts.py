"""The numbers on the picture: markers, the measured band, and the pointer."""

import math

from ...core import measure
from ...core.errors import InputError
from ...core.levels import LEVELS
from ...core.units import format_si
from .canvas import Canvas, Rect
from .scene import Scene
from .theme import Color, faded
from .ticks import clock_text, duration_text, fixed, frequency_text

Line = tuple[str, str, Color]


def marker_reading(scene: Scene, hz: float) -> tuple[float, float]:
    """The frequency and the level shown. On a peak they are interpolated between bins."""
    axis = scene.frame.axis
    index = axis.nearest_bin(hz)
    window = scene.settings.window_name if scene.settings else "custom"
    place, level = measure.refine_peak(scene.trace_db(scene.marker_trace), index, window)
    return axis.hz(place), level + scene.shift_db


def _markers(canvas: Canvas, scene: Scene) -> list[Line]:
    layout, axis, lines = scene.layout, scene.frame.axis, []
    scale, color = layout.scale, scene.ink["accent"]
    readings = [marker_reading(scene, hz) for hz in scene.view.markers]
    for number, (hz, level) in enumerate(readings, 1):
        for pane in layout.panes:
            rect, x = pane.spectrum, pane.x(hz)
            if rect.height and rect.x <= x <= rect.right:
                y = min(max(layout.y(level), rect.y + 2), rect.bottom) - 2 * scale
                side = -1 if y - rect.y > 24 * scale else 1
                for wing in (-4, 4):
                    canvas.line(x, y, x + wing * scale, y + side * 7 * scale, color, 1.6 * scale)
                canvas.text(x, y + side * 15 * scale, str(number), color, 0.5)
        if scene.ui.delta and number > 1:
            apart = frequency_text(axis, hz - readings[0][0], axis.step_hz / 100, signed=True)
            lines.append(
                (f"{number}\N{MINUS SIGN}1", f"{apart}   {fixed(level - readings[0][1], 2, signed=True)} dB", color)
            )
        else:
            text = f"{frequency_text(axis, hz, axis.step_hz / 100)}   {fixed(level, 2)} {scene.view.unit}"
            lines.append((f"{number}  {scene.marker_trace}", text, color))
    return lines


def _band(canvas: Canvas, scene: Scene, low: float, high: float) -> list[Line]:
    frame, view, layout, color = scene.frame, scene.view, scene.layout, scene.ink["band"]
    axis, average = frame.axis, scene.trace_db("average")
    try:
        band = measure.Band.between(axis, average, frame.rbw_bins, low, high)
    except InputError:
        return []
    hertz = "Hz" if axis.tuning.sample_rate else "cyc"
    snr = band.snr_db()
    values = {
        "Band": f"{format_si(high - low, hertz, 4)} at {frequency_text(axis, (low + high) / 2, axis.step_hz)}",
        "Power": f"{fixed(band.power_db() + view.level_offset_db, 2)} {view.power_unit}",
        "Density": f"{fixed(band.density_db() + view.level_offset_db, 2)} {view.power_unit}/{hertz}",
        "99% width": format_si(band.occupied_hz(0.99), hertz, 4),
        "SNR": f"{fixed(snr, 1)} dB" if snr > -30 else "none",
    }
    if scene.column:
        strongest, level = band.strongest(average), scene.ui.duty_level_db
        level = measure.halfway_db(average, scene.trace_db("max"), strongest) if level is None else level
        duty = measure.duty_cycle(scene.column("hits", strongest), frame.grid.edges_db, level)
        if not math.isnan(duty):
            values["Duty"] = f"{100 * duty:.3g}% above {fixed(level + scene.shift_db, 1)} {view.unit}"
        y = layout.y(level + scene.shift_db)
        for pane in layout.panes:
            if (rect := pane.across(pane.spectrum, low, high)) and rect.y < y < rect.bottom:
                canvas.box(Rect(rect.x, y, rect.width, layout.hairline), faded(color, 0.8))
    return [(name, text, color) for name, text in values.items()]


def measurements(scene: Scene) -> list[Canvas]:
    """The marks on the panes, and the table that goes over them."""
    canvas = Canvas(scene.layout.font)
    lines = _markers(canvas, scene) + (_band(canvas, scene, *scene.view.band) if scene.view.band else [])
    layout, font, scale = scene.layout, canvas.font, scene.layout.scale
    row, pad = round(17 * scale), round(8 * scale)
    # Over the oldest part of the waterfall, where it hides least.
    home = layout.waterfall if layout.waterfall.height else layout.spectrum
    lines = lines[: max(0, int(home.bottom - layout.spectrum.y - 5 * pad) // row)]
    top = home.bottom - 2 * pad - row * len(lines)
    if not lines:
        return [canvas]
    table = Canvas(font)
    names = max(font.width(name) for name, _, _ in lines) + pad * 1.5
    width = math.ceil((names + max(font.width(text) for _, text, _ in lines) + 2 * pad) / row) * row
    table.box(Rect(home.x + pad, top, width, row * len(lines) + pad), scene.ink["panel"], 4 * scale)
    for number, (name, text, color) in enumerate(lines):
        y = top + pad / 2 + (number + 0.5) * row
        table.text(home.x + 2 * pad, y, name, color)
        table.text(home.x + 2 * pad + names, y, text, scene.ink["text"])
    return [canvas, table]


def pointer_text(scene: Scene, x: float, y: float) -> str:
    layout, frame = scene.layout, scene.frame
    pane, axis = layout.pane_at(x, y), frame.axis
    if pane is None:
        return ""
    hz = pane.hz(x)
    parts = [frequency_text(axis, hz, (pane.high_hz - pane.low_hz) / pane.spectrum.width)]
    if pane.spectrum.holds(x, y):
        level = layout.level_db(y)
        parts.append(f"{fixed(level, 1 + (layout.db_per_div < 2))} {scene.view.unit}")
        row = math.floor((level - scene.shift_db - frame.grid.bottom_db) / frame.grid.step_db)
        if scene.column and 0 < row < LEVELS - 1:
            share = 100 * float(scene.column("density", axis.nearest_bin(hz))[row])
            parts.append(f"{share:.3g}%" if share >= 1e-4 else "<0.0001%" if share else "0%")
        return "   ".join(parts)
    time, rate = scene.time, axis.tuning.sample_rate
    clock, pixel = time.clock(y), time.span / time.rect.height
    ago = (time.top - clock) + scene.ui.scroll_s * axis.tuning.clock_rate
    parts.append(duration_text(-ago / rate, min(1, pixel / rate)) if rate else f"{fixed(-ago, 0)} samples")
    if rate and len(frame.rows.start_clock) and clock >= frame.rows.start_clock[0]:
        seconds = frame.rows.sample_at(clock) / rate
        if scene.status.utc_offset_s is not None:
            parts.append(clock_text(scene.status.utc_offset_s + seconds, max(1e-3, pixel / rate)) + " UTC")
        elif scene.status.kind == "file":
            parts.append("at " + duration_text(seconds, min(1, pixel / rate)))
    return "   ".join(parts)


def pointer(scene: Scene, x: float, y: float) -> Canvas:
    """The place must be in a pane."""
    layout, text = scene.layout, pointer_text(scene, x, y)
    pane = layout.pane_at(x, y)
    assert pane
    canvas, scale, hair = Canvas(layout.font), layout.scale, faded(scene.ink["text"], 0.3)
    for rect in (pane.spectrum, pane.waterfall):
        canvas.box(Rect(math.floor(x), rect.y, layout.hairline, rect.height), hair)
    canvas.box(Rect(pane.spectrum.x, math.floor(y), pane.spectrum.width, layout.hairline), hair)
    width, height = layout.font.width(text) + 14 * scale, 21 * scale
    left = x + 12 * scale if x + 12 * scale + width < layout.width else max(0, x - 12 * scale - width)
    top = y - height - 8 * scale if y - height - 8 * scale > layout.spectrum.y else y + 18 * scale
    canvas.box(Rect(left, top, width, height), scene.ink["panel"], 4 * scale)
    canvas.text(left + 7 * scale, top + height / 2, text, scene.ink["text"])
    return canvas
