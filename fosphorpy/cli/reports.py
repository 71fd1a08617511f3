"""What --info, --list-devices and --measure print."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ..core import measure
from ..core.block import Info
from ..core.errors import printable
from ..core.summary import Summary, axis_of
from ..core.units import format_seconds, format_si, format_utc
from ..engines.devices.choose import INSTALL_HINT
from ..engines.devices.device import Device


def print_json(value: object) -> None:
    print(json.dumps(value, indent=1))


def print_table(rows: Sequence[Sequence[object]]) -> None:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def print_info(info: Info, as_json: bool) -> None:
    rate, center, samples = info.tuning.sample_rate, info.tuning.center_hz, info.samples
    values = {
        "format": info.encoding.name,
        "sample_rate": rate,
        "center_hz": center,
        "samples": samples,
        "start_time": info.start_time,
    }
    origins = {key: info.origins.get(key) for key in values}
    if as_json:
        others = {"container": info.container, "annotations": len(info.annotations)}
        others |= {name: getattr(info, name) for name in ("lost_samples", "level_offset_db", "recordings")}
        tunings = [asdict(each) for each in info.tunings or [info.tuning]]
        print_json(values | {"origins": origins} | others | {"tunings": tunings})
        return
    texts = {
        "format": info.encoding.name,
        "sample rate": rate and format_si(rate, "S/s", 10),
        "centre": center is not None and format_si(center, "Hz", 12),
        "samples": samples is not None and f"{samples}" + (f" ({format_seconds(samples / rate)})" if rate else ""),
        "start": info.start_time and format_utc(info.start_time),
    }
    rows: list[tuple[object, ...]] = [("input", info.name, info.container)]
    rows += [
        (name, text or "unknown", f"from: {origin}" if origin else "")
        for (name, text), origin in zip(texts.items(), origins.values(), strict=True)
    ]
    for n, each in enumerate(info.tunings[:20]):
        other_rate = format_si(each.sample_rate, "S/s", 10) if each.sample_rate and each.sample_rate != rate else ""
        rows.append((f"tuning {n}", format_si(each.center_hz or 0, "Hz", 12), other_rate))
    if info.annotations:
        rows.append(("annotations", len(info.annotations), ""))
    if info.lost_samples:
        rows.append(("lost samples", info.lost_samples, ""))
    if info.level_offset_db is not None:
        rows.append(("for dBm", f"--level-offset {info.level_offset_db:.2f}", "from: the instrument's scale"))
    rows += [(f"recording {n}", name, "") for n, name in enumerate(info.recordings)]
    print_table(rows)


def _trait_text(name: str, value: Any) -> str:
    if isinstance(value, dict):
        return f"{', '.join(key for key, has in value.items() if has is True) or 'no'} ({value['origin']})"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None:
        return "unknown"
    return f"{value:,}" if name.endswith("_bytes") else str(value)


def print_devices(devices: list[Device], as_json: bool, verbose: bool, whole: bool) -> None:
    if as_json:
        print_json([asdict(device) for device in devices])
        return
    rows = [("", "id", "type", "score", "vendor", "name", "platform", "why")]
    for d in devices:
        why = d.reason if d.usable else f"unusable: {d.reason}"
        rows.append(("*" if d.selected else "", d.id, d.type, str(d.score), d.vendor, d.name, d.platform, why))
    print_table(rows)
    for device in devices if verbose else ():
        if device.traits:
            print(f"\n{device.id} {printable(device.name)}")
            print_table([("", name, _trait_text(name, value)) for name, value in device.traits.items()])
    if whole and len(devices) == 1:
        print(f"\n{INSTALL_HINT}")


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
