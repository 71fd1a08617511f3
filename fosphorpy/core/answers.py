"""Measured bands and peaks, as the values of a JSON line and as the cells of a table."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .axis import RELATIVE_UNIT, Axis
from .errors import printable
from .levels import FLOOR_DB
from .measure import Traces
from .peaks import distinct_peaks
from .units import Range, format_si, si_scale

Values = dict[str, Any]
Cells = dict[str, str]
"""One row of a table, by the headings of its columns."""
BAND_COLUMNS_DROPPED = ("Highest at", "Density", "Duty", "Max hold", "99% width", "Occupancy", "SNR", "High", "Low")
"""In this order, where a table has too little width."""
_LEAST_SNR_DB = -100


class Answers(NamedTuple):
    """What the command was asked about one spectrum. None was not asked for."""

    bands: Sequence[Values] = ()
    channels: Sequence[Values] = ()
    peaks: Sequence[Values] | None = None


def band_values(traces: Traces, wanted: Range, offset_db: float) -> Values:
    """All that the traces alone can tell. The band is reported as far as the spectrum covers it."""
    axis = traces.axis
    band, offset_db = traces.band(*wanted), axis.offset_db(offset_db)
    (peak_hz, peak_db), snr_db = traces.peak_in(band), band.snr_db()
    return {
        "low_hz": max(wanted[0], axis.edges[0]),
        "high_hz": min(wanted[1], axis.edges[1]),
        "unit": axis.level_unit(offset_db),
        "channel_power_db": band.power_db() + offset_db,
        "noise_density_db_hz": band.density_db() + offset_db,
        "occupied_bandwidth_hz": band.occupied_hz(0.99),
        "snr_db": None if math.isnan(snr_db) or snr_db < _LEAST_SNR_DB else snr_db,
        "peak_hz": peak_hz,
        "peak_db": peak_db + offset_db,
    }


def absolute_power_db(traces: Traces, band: Range) -> float:
    """With any baseline put back. Only so can two bands be compared."""
    axis = traces.axis
    if axis.baseline_db is not None:
        mean_db = np.where(traces.mean_db > FLOOR_DB, traces.mean_db + axis.baseline_db, FLOOR_DB)
        traces = traces._replace(axis=replace(axis, baseline=None), mean_db=mean_db)
    return traces.band(*band).power_db()


def is_covered(axis: Axis, band: Range) -> bool:
    """To within a bin."""
    return axis.edges[0] - axis.step_hz <= band[0] and band[1] <= axis.edges[1] + axis.step_hz


def as_channel(name: str, values: Values, power_db: float, first_db: float | None) -> Values:
    """The powers are absolute ones: its own, and the first channel's if that could be measured."""
    return {"name": name, **values, "relative_db": None if first_db is None else power_db - first_db}


def peak_values(traces: Traces, most: int, offset_db: float) -> list[Values]:
    axis = traces.axis
    unit, offset_db = axis.level_unit(offset_db), axis.offset_db(offset_db)
    found = distinct_peaks(traces, most)
    return [{"peak_hz": hz, "peak_db": level + offset_db, "unit": unit, "trace": trace} for hz, level, trace in found]


def ranked(peaks: Sequence[Values]) -> list[Values]:
    """They come strongest first. Levels over a baseline say nothing of how two compare."""
    are_absolute = all(peak["unit"] != RELATIVE_UNIT for peak in peaks)
    return [
        {"rank": rank, **peak, "relative_db": peak["peak_db"] - peaks[0]["peak_db"] if are_absolute else None}
        for rank, peak in enumerate(peaks, 1)
    ]


def density_unit(unit: str, in_hz: bool) -> str:
    return unit if unit == RELATIVE_UNIT else f"{unit}/Hz" if in_hz else f"{unit}/(cycle/sample)"


def _frequency_writer(axis: Axis) -> Callable[[float], str]:
    """One unit and one count of decimals for a whole table, to a tenth of a bin."""
    scale, prefix = si_scale(min(max(1.0, *map(abs, axis.edges)), 1e6))
    unit = f"{prefix}Hz" if axis.tuning.sample_rate else "cyc"
    places = max(0, math.ceil(-math.log10(axis.step_hz / 10 / scale)))
    return lambda hz: f"{hz / scale:z.{places}f} {unit}"


def band_cells(values: Values, axis: Axis) -> Cells:
    """Of a channel or any other band that has a name. A running picture's has no duty cycle and no occupancy."""
    frequency, unit, in_hz = _frequency_writer(axis), values["unit"], axis.tuning.sample_rate is not None
    width = values["occupied_bandwidth_hz"]
    cells = {
        "Name": printable(values["name"], 200),
        "Low": frequency(values["low_hz"]),
        "High": frequency(values["high_hz"]),
        "Power": f"{values['channel_power_db']:z.2f} {unit}",
    }
    if "relative_db" in values:
        cells["Relative"] = "none" if values["relative_db"] is None else f"{values['relative_db']:+z.2f} dB"
    cells["Density"] = f"{values['noise_density_db_hz']:z.2f} {density_unit(unit, in_hz)}"
    cells["99% width"] = format_si(width, "Hz", 4) if in_hz else f"{width:.4g} cyc"
    cells["SNR"] = "none" if values["snr_db"] is None else f"{values['snr_db']:z.1f} dB"
    if "duty_cycle" in values:
        cells["Duty"] = f"{100 * values['duty_cycle']:.3g}% over {values['duty_level_db']:zg} {unit}"
        cells["Occupancy"] = f"{100 * values['occupancy']:.3g}%"
    return cells | {"Max hold": f"{values['peak_db']:z.2f} {unit}", "Highest at": frequency(values["peak_hz"])}


def peak_cells(values: Values, axis: Axis, may_lack_carrier: bool = False) -> Cells:
    heading, unit = ("To P1", "dB") if may_lack_carrier else ("Relative", "dBc")
    return {
        "Peak": str(values["rank"]),
        "Frequency": _frequency_writer(axis)(values["peak_hz"]),
        "Level": f"{values['peak_db']:z.2f} {values['unit']}",
        heading: "none" if values["relative_db"] is None else f"{values['relative_db']:z.2f} {unit}",
        "Trace": values["trace"],
    }
