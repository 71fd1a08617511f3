"""Reading back what --events has written."""

import json
import logging
import math
import re
from functools import partial
from pathlib import Path
from typing import Any

from ..core.axis import MAX_BIN_HZ
from ..core.block import ENDLESS
from ..core.errors import InputError
from ..core.units import counted
from .trigger import Event

log = logging.getLogger(__name__)
_LONGEST_LINE = 1 << 16
_EVENT_START = re.compile(rb'(?=\{"start_sample")')
_BLANK = b" \t\r\n\0"
"""A power cut can leave zeros at the end of a file."""
_LEVEL_LIMIT_DB = 10_000
_NEEDED = {
    "start_sample": ENDLESS,
    "stop_sample": ENDLESS,
    "low_hz": MAX_BIN_HZ,
    "high_hz": MAX_BIN_HZ,
    "peak_hz": MAX_BIN_HZ,
    "peak_db": _LEVEL_LIMIT_DB,
}
_OPTIONAL = {"time_s": 1e22, "level_offset_db": _LEVEL_LIMIT_DB, "power_db": _LEVEL_LIMIT_DB, "snr_db": _LEVEL_LIMIT_DB}
"""Both give each number's limit."""
_TEXTS = ("utc", "trigger", "recording")


def read_events(path: Path) -> list[Event]:
    """In the file's order. Lines that a kill has cut short are left out, with a warning."""
    events, cut_lines = [], []
    if path.is_dir():
        raise InputError(f"{path}: is a folder; name the file that --events wrote")
    with open(path, "rb") as file:
        for number, raw in enumerate(iter(partial(file.readline, _LONGEST_LINE), b""), 1):
            line = raw.removeprefix(b"\xef\xbb\xbf").strip(_BLANK)
            if not line:
                continue
            objects = [_parsed(line)]
            if objects == [None] and line.startswith(b"{") and len(raw) < _LONGEST_LINE:
                # After a kill, the next run's first event follows on the same line.
                parts = [_parsed(part) for part in _EVENT_START.split(line) if part]
                objects = [part for part in parts if part is not None]
                if None in parts:
                    cut_lines.append(number)
            try:
                events += [_event(values) for values in objects]
            except InputError as error:
                if events:
                    raise InputError(f"{path}: line {number} {error}") from None
                raise InputError(f"{path}: not a file that --events wrote: line {number} {error}") from None
    if cut_lines and not events:
        raise InputError(f"{path}: has no whole event; line {cut_lines[0]} is cut short")
    if cut_lines:
        log.warning("%s: left out %s cut short, first at line %d", path, counted(len(cut_lines), "event"), cut_lines[0])
    return events


def _parsed(line: bytes) -> object:
    try:
        return json.loads(line.decode())
    except (ValueError, RecursionError):
        return None


def _event(values: object) -> Event:
    """Its errors complete a sentence about the line."""
    if not isinstance(values, dict):
        raise InputError("is not a JSON object")
    if values.get("format_version", 1) != 1:
        raise InputError("has a format version that needs a newer fosphorpy")
    known: dict[str, Any] = {"time_s": None, "utc": None, "trigger": ""}
    for name, limit in (_NEEDED | _OPTIONAL).items():
        value = values.get(name)
        if type(value) in (int, float) and abs(value) <= limit:  # type: ignore[arg-type]
            known[name] = value
        elif name in _NEEDED or not _is_unknown(value):
            raise InputError(f"has no {name}" if value is None else f"has a {name} that is not a number in range")
    for name in _TEXTS:
        if isinstance(values.get(name), str):
            known[name] = values[name]
        elif values.get(name) is not None:
            raise InputError(f"has a {name} that is not text")
    known["start_sample"], known["stop_sample"] = int(known["start_sample"]), int(known["stop_sample"])
    if known["stop_sample"] < known["start_sample"] or known["high_hz"] < known["low_hz"]:
        raise InputError("has an event that ends before it begins, in time or in frequency")
    return Event(**known)


def _is_unknown(value: object) -> bool:
    return value is None or (isinstance(value, float) and not math.isfinite(value))
