"""Printing what --measure, --channels and --peaks have found."""

import json
import math
import shutil
import sys
from typing import Any

from ..core.answers import BAND_COLUMNS_DROPPED, Cells, band_cells, density_unit, peak_cells
from ..core.errors import printable
from ..core.summary import axis_of
from ..core.units import format_si
from .measurements import Answer, Found
from .reports import print_table


def print_answers(found: Found, as_json: bool) -> None:
    if as_json:
        for answer in (*found.bands, *found.channels, *(found.peaks or ())):
            print(json.dumps(answer.values))
        return
    for number, answer in enumerate(found.bands):
        if number and found.bands[0].number != found.bands[-1].number:
            print()
        print_table(_band_rows(answer))
    channels = [band_cells(each.tabled, axis_of(each.summary)) for each in found.channels]
    peaks = [peak_cells(each.values, axis_of(each.summary)) for each in found.peaks or ()]
    for number, table in enumerate(filter(None, (channels, peaks))):
        if number or found.bands:
            print()
        _print_cells(table)


def _print_cells(rows: list[Cells]) -> None:
    """A terminal gets the columns that fit it, and a file or a pipe all of them."""
    widths = {heading: 2 + max(len(heading), *(len(row[heading]) for row in rows)) for heading in rows[0]}
    room = max(80, shutil.get_terminal_size().columns) if sys.stdout and sys.stdout.isatty() else math.inf
    for heading in BAND_COLUMNS_DROPPED if "Name" in widths else ():
        if sum(widths.values()) - 2 > room:
            del widths[heading]
    print_table([list(widths), *([row[heading] for heading in widths] for row in rows)], right_from=1)


def print_interval_line(place: dict[str, Any], answer: Answer, as_json: bool) -> None:
    """`place` says which interval it is. The line is flushed, since a reader may wait long for the next."""
    if as_json:
        print(json.dumps(place | answer.values), flush=True)
        return
    start = f"sample {place['start_sample']}" if place["time_s"] is None else f"{place['time_s']:.12g} s"
    words = [f"{place['interval']:04}", *filter(None, [place["utc"]]), start]
    if "rank" in answer.values:
        cells = peak_cells(answer.values, axis_of(answer.summary))
        words += [f"{heading.lower()} {text}" for heading, text in cells.items()]
    else:
        words += [f"{name} {text}" for name, text in _band_rows(answer)]
    words += [f"dropped {place['dropped_samples']}"] if place["dropped_samples"] else []
    print("  ".join(words), flush=True)


def _band_rows(answer: Answer) -> list[tuple[str, str]]:
    found, in_hz = answer.values, axis_of(answer.summary).tuning.sample_rate is not None

    def frequency(key: str, digits: int) -> str:
        return format_si(found[key], "Hz", digits) if in_hz else f"{found[key]:.6g} cycles/sample"

    unit, snr_db = found["unit"], found["snr_db"]
    rows = [
        ("band", f"{frequency('low_hz', 10)} to {frequency('high_hz', 10)}"),
        ("channel power", f"{found['channel_power_db']:.2f} {unit}"),
        ("density", f"{found['noise_density_db_hz']:.2f} {density_unit(unit, in_hz)}"),
        ("99% bandwidth", frequency("occupied_bandwidth_hz", 4)),
        ("SNR", "none above the noise outside the band, or no bins there" if snr_db is None else f"{snr_db:.2f} dB"),
        ("duty cycle", f"{100 * found['duty_cycle']:.3g}% above {found['duty_level_db']:g} {unit}"),
        ("occupancy", f"{100 * found['occupancy']:.3g}%"),
        ("peak", f"{found['peak_db']:.2f} {unit} at {frequency('peak_hz', 9)}"),
    ]
    if "name" in found:
        relative = "none" if found["relative_db"] is None else f"{found['relative_db']:+z.2f} dB"
        return [("name", printable(found["name"], 200)), *rows, ("relative", relative)]
    return rows
