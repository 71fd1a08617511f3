"""Tables, JSON, and what --info prints."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict

from ..core.block import Info
from ..core.errors import printable
from ..core.sweeps import TICKS_PER_S, SweepTuning
from ..core.units import format_seconds, format_si, format_utc


def print_json(value: object) -> None:
    print(json.dumps(value, indent=1))


def print_table(rows: Sequence[Sequence[object]], right_from: float = math.inf) -> None:
    """The columns from `right_from` on are aligned on their right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = [cell.rjust(widths[n]) if n >= right_from else cell.ljust(widths[n]) for n, cell in enumerate(row)]
        print("  ".join(padded).rstrip())


def _print_sweeps(info: Info, as_json: bool) -> None:
    """Of a pipe, only the first ranges are known."""
    tunings = [each for each in info.known_tunings if isinstance(each, SweepTuning)]
    duration_s = None if info.samples is None else info.samples / TICKS_PER_S
    if as_json:
        values = {"format": "sweeps", "container": info.container, "sweeps": info.sweeps, "duration_s": duration_s}
        print_json(values | {"start_time": info.start_time, "tunings": [_sweep_values(each) for each in tunings]})
        return
    rows: list[tuple[object, ...]] = [("input", info.name), ("format", f"sweeps, as {info.container}")]
    rows.append(("sweeps", f"{info.sweeps} ({format_seconds(duration_s)})" if duration_s else "unknown"))
    rows.append(("start", format_utc(info.start_time) if info.start_time else "unknown"))
    for number, tuning in enumerate(tunings[:20]):
        bins, pace = tuning.bins, format_seconds(tuning.period / TICKS_PER_S)
        merged = f", each the maximum of {bins.merged}" if bins.merged > 1 else ""
        text = f"{bins.text}; {len(bins)} bins of {format_si(bins.step_hz, 'Hz', 6)}{merged}; every {pace}"
        rows.append((f"tuning {number}", text))
    print_table(rows)


def _sweep_values(tuning: SweepTuning) -> dict[str, object]:
    bins = tuning.bins
    values = {"ranges_hz": [bins.edges_of(each) for each in bins.ranges], "bins": len(bins), "bin_hz": bins.step_hz}
    return values | {"merged_bins": bins.merged, "period_s": tuning.period / TICKS_PER_S}


def print_info(info: Info, as_json: bool) -> None:
    if info.tuning.is_swept:
        _print_sweeps(info, as_json)
        return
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
        tunings = [asdict(each) for each in info.known_tunings]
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
