"""What --measure prints."""

import json
import math
from typing import Any

from ..core import measure
from ..core.summary import Summary, axis_of
from ..core.units import format_si
from .reports import print_table


def measurements(
    summary: Summary, band: tuple[float, float], offset_db: float, duty_level_db: float | None
) -> dict[str, Any]:
    """The band is reported as far as the spectrum covers it."""
    axis = axis_of(summary)
    band = max(band[0], axis.hz(-0.5)), min(band[1], axis.hz(axis.bins - 0.5))
    peak_hz, peak_db = summary.peak(*band)
    if duty_level_db is None:
        index = round(axis.bin(summary.peak(*band, trace="mean")[0]))
        duty_level_db = round(measure.halfway_db(summary.mean_db, summary.max_db, index) + offset_db, 1)
    snr = summary.snr(*band)
    return {
        "low_hz": band[0],
        "high_hz": band[1],
        "unit": "dBm" if offset_db else "dBFS",
        "channel_power_db": summary.channel_power(*band) + offset_db,
        "noise_density_db_hz": summary.noise_density(*band) + offset_db,
        "occupied_bandwidth_hz": summary.occupied_bandwidth(*band),
        "snr_db": None if math.isnan(snr) or snr < -100 else snr,
        "duty_cycle": summary.duty_cycle(*band, duty_level_db - offset_db),
        "duty_level_db": duty_level_db,
        "peak_hz": peak_hz,
        "peak_db": peak_db + offset_db,
    }


def print_measurements(found: dict[str, Any], in_hz: bool, as_json: bool) -> None:
    if as_json:
        print(json.dumps(found))
        return

    def frequency(key: str, digits: int) -> str:
        return format_si(found[key], "Hz", digits) if in_hz else f"{found[key]:.6g} cycles/sample"

    unit, snr_db = found["unit"], found["snr_db"]
    print_table(
        [
            ("band", f"{frequency('low_hz', 10)} to {frequency('high_hz', 10)}"),
            ("channel power", f"{found['channel_power_db']:.2f} {unit}"),
            ("density", f"{found['noise_density_db_hz']:.2f} {unit}/{'Hz' if in_hz else '(cycle/sample)'}"),
            ("99% bandwidth", frequency("occupied_bandwidth_hz", 4)),
            (
                "SNR",
                "none above the noise outside the band, or no bins there" if snr_db is None else f"{snr_db:.2f} dB",
            ),
            ("duty cycle", f"{100 * found['duty_cycle']:.3g}% above {found['duty_level_db']:g} {unit}"),
            ("peak", f"{found['peak_db']:.2f} {unit} at {frequency('peak_hz', 9)}"),
        ]
    )
