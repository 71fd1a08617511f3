"""What --measure prints."""

import json
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core import measure
from ..core.axis import RELATIVE_UNIT, Axis
from ..core.errors import InputError
from ..core.summary import Summary, axis_of
from ..core.units import Range, format_si
from .reports import print_table
from .terminal import print_message


def lies_on(axis: Axis, band: Range) -> bool:
    return _complaint(axis, band) is None


def has_levels(summary: Summary, band: Range) -> bool:
    """Its sweeps may all have a hole there."""
    axis = axis_of(summary)
    if (complaint := _complaint(axis, band, summary.mean_db)) and lies_on(axis, band):
        print_message(f"--measure: {complaint}")
    return complaint is None


def check_bands(axes: list[Axis], bands: list[Range]) -> None:
    """Each must lie on one of the axes."""
    for band in bands:
        if axes and not any(lies_on(axis, band) for axis in axes):
            raise InputError(f"--measure: {_complaint(axes[0], band)}")


def _complaint(axis: Axis, band: Range, mean_db: NDArray[Any] | None = None) -> InputError | None:
    try:
        measure.Band.between(axis, np.zeros(axis.bins) if mean_db is None else mean_db, 1, *band)
    except InputError as error:
        return error
    return None


def measurements(
    summary: Summary, band: tuple[float, float], offset_db: float, duty_level_db: float | None
) -> dict[str, Any]:
    """The band is reported as far as the spectrum covers it."""
    axis = axis_of(summary)
    band = max(band[0], axis.hz(-0.5)), min(band[1], axis.hz(axis.bins - 0.5))
    (peak_hz, peak_db), offset_db = summary.peak(*band), axis.offset_db(offset_db)
    if duty_level_db is None:
        index = axis.nearest_bin(summary.peak(*band, trace="mean")[0])
        duty_level_db = round(measure.halfway_db(summary.mean_db, summary.max_db, index) + offset_db, 1)
    snr = summary.snr(*band)
    return {
        "low_hz": band[0],
        "high_hz": band[1],
        "unit": axis.level_unit(offset_db),
        "channel_power_db": summary.channel_power(*band) + offset_db,
        "noise_density_db_hz": summary.noise_density(*band) + offset_db,
        "occupied_bandwidth_hz": summary.occupied_bandwidth(*band),
        "snr_db": None if math.isnan(snr) or snr < -100 else snr,
        "duty_cycle": summary.duty_cycle(*band, duty_level_db - offset_db),
        "duty_level_db": duty_level_db,
        "peak_hz": peak_hz,
        "peak_db": peak_db + offset_db,
        "occupancy": summary.occupancy(*band),
    }


def print_measurements(found: dict[str, Any], in_hz: bool, as_json: bool) -> None:
    if as_json:
        print(json.dumps(found))
    else:
        print_table(_rows(found, in_hz))


def print_interval_line(place: dict[str, Any], found: dict[str, Any], in_hz: bool, as_json: bool) -> None:
    """`place` says which interval it is. The line is flushed, since a reader may wait long for the next."""
    if as_json:
        print(json.dumps(place | found), flush=True)
        return
    start = f"sample {place['start_sample']}" if place["time_s"] is None else f"{place['time_s']:.12g} s"
    words = [f"{place['interval']:04}", *filter(None, [place["utc"]]), start]
    words += [f"{name} {text}" for name, text in _rows(found, in_hz)]
    words += [f"dropped {place['dropped_samples']}"] if place["dropped_samples"] else []
    print("  ".join(words), flush=True)


def _rows(found: dict[str, Any], in_hz: bool) -> list[tuple[str, str]]:
    def frequency(key: str, digits: int) -> str:
        return format_si(found[key], "Hz", digits) if in_hz else f"{found[key]:.6g} cycles/sample"

    unit, snr_db = found["unit"], found["snr_db"]
    per_width = "" if unit == RELATIVE_UNIT else "/Hz" if in_hz else "/(cycle/sample)"
    return [
        ("band", f"{frequency('low_hz', 10)} to {frequency('high_hz', 10)}"),
        ("channel power", f"{found['channel_power_db']:.2f} {unit}"),
        ("density", f"{found['noise_density_db_hz']:.2f} {unit}{per_width}"),
        ("99% bandwidth", frequency("occupied_bandwidth_hz", 4)),
        ("SNR", "none above the noise outside the band, or no bins there" if snr_db is None else f"{snr_db:.2f} dB"),
        ("duty cycle", f"{100 * found['duty_cycle']:.3g}% above {found['duty_level_db']:g} {unit}"),
        ("occupancy", f"{100 * found['occupancy']:.3g}%"),
        ("peak", f"{found['peak_db']:.2f} {unit} at {frequency('peak_hz', 9)}"),
    ]
