"""The numbers on the picture: markers, the measured band, and the pointer."""

import math
from collections.abc import Callable, Mapping

from ...core import measure
from ...core.errors import InputError
from ...core.occupancy import band_occupancy
from ...core.units import format_si
from ...pipeline.checks import length_text
from .canvas import Canvas, Rect
from .examined import Outline
from .pointers import Point, point_at
from .scene import Scene
from .theme import Color, faded
from .ticks import fixed, frequency_text

Line = tuple[str, str, Color]
Reading = Callable[[Scene, float, float], list[str]]


def marker_reading(scene: Scene, hz: float) -> tuple[float, float] | None:
    """The frequency and the level shown. On a peak they are interpolated between bins."""
    axis = scene.frame.axis
    if not (scene.frame.spectra and -1 <= axis.bin(hz) <= axis.bins):
        return None
    index = axis.nearest_bin(hz)
    place, level = measure.refine_peak(scene.trace_db(scene.marker_trace), index, scene.frame.window)
    return axis.hz(place), level + scene.shift_db


def _noise_against_carrier(scene: Scene, carrier_hz: float, hz: float) -> float:
    """In dBc/Hz. Both are averages, since a max hold lifts noise and not a carrier."""
    frame, average = scene.frame, scene.trace_db("average")
    carrier_db = measure.refine_peak(average, frame.axis.nearest_bin(carrier_hz), frame.window)[1]
    return float(average[frame.axis.nearest_bin(hz)]) - 10 * math.log10(frame.rbw_hz) - carrier_db


def _markers(canvas: Canvas, scene: Scene) -> list[Line]:
    axis, color, lines = scene.frame.axis, scene.ink["accent"], []
    readings = [marker_reading(scene, hz) for hz in scene.view.markers]
    point_at(canvas, scene, [Point(*reading, str(number)) for number, reading in enumerate(readings, 1) if reading])
    for number, reading in enumerate(readings, 1):
        if reading is None:
            lines.append((f"{number}", "out of range" if scene.frame.spectra else "no spectrum yet", color))
            continue
        hz, level = reading
        if scene.ui.delta and number > 1 and readings[0]:
            name, difference = f"{number}\N{MINUS SIGN}1", f"{fixed(level - readings[0][1], 2, signed=True)} dB"
            if scene.view.per_hz:
                density = _noise_against_carrier(scene, scene.view.markers[0], scene.view.markers[number - 1])
                name, difference = f"{name}  average", f"{fixed(density, 2, signed=True)} dBc/Hz"
            apart = frequency_text(axis, hz - readings[0][0], axis.step_hz / 100, signed=True)
            lines.append((name, f"{apart}   {difference}", color))
        else:
            text = f"{frequency_text(axis, hz, axis.step_hz / 100)}   {fixed(level, 2)} {scene.unit}"
            lines.append((f"{number}  {scene.marker_trace}", text, color))
    return lines


def _band_values(scene: Scene, band: measure.Band, low: float, high: float, power_db: float) -> dict[str, str]:
    view, axis, snr = scene.view, band.axis, band.snr_db()
    hertz, power_db = "Hz" if axis.tuning.sample_rate else "cyc", power_db + view.level_offset_db
    unit = axis.level_unit(view.level_offset_db)
    return {
        "Band": f"{format_si(high - low, hertz, 4)} at {frequency_text(axis, (low + high) / 2, axis.step_hz)}",
        "Power": f"{fixed(power_db, 2)} {unit}",
        "Density": f"{fixed(power_db + band.density_db() - band.power_db(), 2)} {unit}"
        + ("" if axis.baseline else f"/{hertz}"),
        "99% width": format_si(band.occupied_hz(0.99), hertz, 4),
        "SNR": f"{fixed(snr, 1)} dB" if snr > -30 else "no bins outside" if math.isnan(snr) else "none",
    }


def _band(canvas: Canvas, scene: Scene, low: float, high: float) -> list[Line]:
    frame, layout, color = scene.frame, scene.layout, scene.ink["band"]
    axis, average = frame.axis, scene.trace_db("average")
    if not frame.spectra:
        return [("Band", "no spectrum yet", color)]
    try:
        band = frame.traces.band(low, high)
    except InputError:
        return []
    if axis.span and (axis.bin(low) < -1.5 or axis.bin(high) > axis.bins + 0.5):
        return [("Band", "reaches beyond the bins in view", color)]
    values = _band_values(scene, band, low, high, band.power_db())
    strongest, level = band.strongest(average), scene.ui.duty_level_db
    level = measure.halfway_db(average, scene.trace_db("max"), strongest) if level is None else level
    weights, grid = frame.time_at_levels(strongest)
    if not math.isnan(duty := measure.duty_cycle(weights, grid.edges_db, level)):
        values["Duty"] = f"{100 * duty:.3g}% above {fixed(level + scene.shift_db, 1)} {scene.unit}"
    shares = scene.occupancy
    values["Occupancy"] = "measuring…" if shares is None else f"{band_occupancy(shares[band.share > 0]):.1%}"
    y = layout.y(level + scene.shift_db)
    for column in layout.columns:
        if (rect := column.across(layout.spectrum, low, high)) and rect.y < y < rect.bottom:
            canvas.box(Rect(rect.x, y, rect.width, layout.hairline), faded(color, 0.8))
    return [(name, text, color) for name, text in values.items()]


def _box(scene: Scene, box: Outline) -> list[Line]:
    """From the box's own samples and spectra. What matters least comes last, where a small picture drops it."""
    reading, view, color = scene.examined.reading, scene.view, scene.ink["band"]
    if not (reading and reading.frame and reading.frame.spectra):
        return [("Box", "too short for a spectrum" if reading and reading.frame else "measuring…", color)]
    frame, axis = reading.frame, reading.frame.axis
    try:
        band = frame.traces.band(*box.band)
    except InputError:
        return [("Box", "not swept", color)]
    # The samples have their DC still, and know no baseline.
    samples = None if reading.box.question.settings.remove_dc or axis.baseline else reading.values
    found = _band_values(scene, band, *box.band, samples.power_db if samples else band.power_db())
    hz, peak_db = frame.traces.peak_in(band)
    peak_hz = frequency_text(axis, hz, axis.step_hz / 10)
    peak = f"{fixed(peak_db + view.shift_db(frame.rbw_hz), 2)} {view.unit(axis)} at {peak_hz}"
    values = {
        "Box": found["Band"],
        "Power": found["Power"],
        "99% width": found["99% width"],
        "Duration": length_text(box.stretch.length, axis.tuning.sample_rate),
        "Peak": f"{peak}, RBW {format_si(frame.rbw_hz, 'Hz' if axis.tuning.sample_rate else 'cyc')}",
        "Density": found["Density"],
        "SNR": found["SNR"],
    }
    warning = [("Clipping", "levels may be wrong", scene.ink["alert"])] if reading.clips else []
    return warning + [(name, text, color) for name, text in values.items()]


def measurements(scene: Scene) -> list[Canvas]:
    """The marks on the panes, and the table that goes over them."""
    canvas, box, band = Canvas(scene.layout.font), scene.examined.box, scene.view.band
    lines = _markers(canvas, scene) + (_band(canvas, scene, *band) if band and not box else [])
    if lines and scene.examined.active and scene.examined.exact < 1:
        lines.insert(0, ("Rough", "not yet from every sample", scene.ink["alert"]))
    lines += _box(scene, box) if box else []
    layout, font, scale = scene.layout, canvas.font, scene.layout.scale
    row, pad = round(17 * scale), round(8 * scale)
    # Over the oldest part of the waterfall, where it hides least.
    home = layout.waterfall if layout.waterfall.height else layout.spectrum
    room = home.bottom - layout.spectrum.y - 5 * pad
    lines = lines[: max(0, int(0.6 * room if box else room) // row)]
    top = home.bottom - 2 * pad - row * len(lines)
    if not lines:
        return [canvas]
    table = Canvas(font)
    names = max(font.width(name) for name, _, _ in lines) + pad * 1.5
    width = math.ceil((names + max(font.width(text) for _, text, _ in lines) + 2 * pad) / row) * row
    width = min(width, layout.width)
    left = min(home.x + pad, layout.width - width)
    if box and layout.columns[0].x(box.band[0]) < left + width:  # beside the box if there is room, or else above it
        left = max(left, home.right - pad - width)
        if layout.columns[0].x(box.band[1]) > left and layout.spectrum.height > row * len(lines) + 2 * pad:
            left, top = home.x + pad, layout.spectrum.y + pad
    table.plate(Rect(left, top, width, row * len(lines) + pad), scene.ink["panel"], 4 * scale)
    for number, (name, text, color) in enumerate(lines):
        y = top + pad / 2 + (number + 0.5) * row
        table.text(left + pad, y, name, color)
        table.text(left + pad + names, y, font.fit(text, width - names - pad), scene.ink["text"])
    return [canvas, table]


def pointer(scene: Scene, plots: Mapping[Rect, Reading], x: float, y: float) -> list[Canvas]:
    """Cross hairs over all plots, and the reading of the one that the pointer is in."""
    layout, column = scene.layout, scene.layout.column_at(x)
    reading = next((reading for rect, reading in plots.items() if rect.holds(x, y)), None)
    if not (column and reading):
        return []
    frequency = frequency_text(scene.frame.axis, column.hz(x), (column.high_hz - column.low_hz) / column.width)
    text = "   ".join([frequency, *reading(scene, column.hz(x), y)])
    canvas, hair = Canvas(layout.font), faded(scene.ink["text"], 0.3)
    for rect in plots:
        canvas.box(Rect(math.floor(x), rect.y, layout.hairline, rect.height), hair)
    canvas.box(Rect(column.left, math.floor(y), column.width, layout.hairline), hair)
    tag(canvas, scene, x, y, text)
    return [canvas]


def tag(canvas: Canvas, scene: Scene, x: float, y: float, text: str) -> None:
    """Text on a plate beside a place."""
    layout, scale = scene.layout, scene.layout.scale
    text = layout.font.fit(text, layout.width - 14 * scale)
    width, height = layout.font.width(text) + 14 * scale, 21 * scale
    left = x + 12 * scale if x + 12 * scale + width < layout.width else max(0, x - 12 * scale - width)
    top = y - height - 8 * scale if y - height - 8 * scale > layout.spectrum.y else y + 18 * scale
    canvas.plate(Rect(left, top, width, height), scene.ink["panel"], 4 * scale)
    canvas.text(left + 7 * scale, top + height / 2, text, scene.ink["text"])
