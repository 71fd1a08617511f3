"""Tables, JSON, and what --info prints."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from ..core.block import Info
from ..core.errors import printable
from ..core.units import format_seconds, format_si, format_utc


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
