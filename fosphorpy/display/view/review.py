"""An earlier run's events, and where they lie in the input that is open."""

import json
import logging
import math
import os
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from ...core.block import ENDLESS, Info
from ...core.errors import InputError, printable
from ...core.files import PathLike
from ...core.units import counted, format_si
from ...sources import metadata
from ...sources.containers.sigmf import DATA, META
from ...triggers.eventfile import read_events
from ...triggers.trigger import Event
from .event_table import EventTable, rows_of_events

log = logging.getLogger(__name__)
_RATE_TOLERANCE = 1e-3


class Review(NamedTuple):
    path: Path
    boxed: EventTable
    """Those in the open input, at their places in it."""
    listed: EventTable
    """The same; or, if the open input is one of the run's own recordings, all of the run's."""
    placed: dict[Event, Event] | None = None
    """In that case: the boxed event for each listed one that has one."""
    run_rate: float | None = None
    """And the rate of the run's input, of which the recording may have only a band."""


def open_review(path: PathLike, info: Info) -> Review:
    path = Path(path)
    events = _read(path)
    meta = Path(info.name.removesuffix(META).removesuffix(DATA) + META)
    if any(_is_in(event, meta) for event in events):
        # Each run counts its samples from zero, so only the clock puts several in order.
        times = [metadata.iso_time(event.utc) for event in events]
        known = [time for time in times if time is not None]
        return moved_to(path, EventTable(rows_of_events(events, known if len(known) == len(times) else None)), meta)
    table = EventTable(rows_of_events(_fitting(path, events, info)))
    return Review(path, table, table)


def moved_to(path: Path, listed: EventTable, meta: Path) -> Review:
    """The review of a run's own recordings, with this one open."""
    own = [event for event in listed.rows["event"] if _is_in(event, meta)]
    boxed, run_rate = _placed_in(meta, own)
    return Review(path, EventTable(rows_of_events(boxed)), listed, dict(zip(own, boxed, strict=True)), run_rate)


def first_recording(path: PathLike) -> Path:
    """What to open when a review is given no input."""
    recorded = [event for event in _read(Path(path)) if event.recording]
    if not recorded:
        raise InputError(f"{path}: its events have no recordings of their own; name the input that they were found in")
    return recording_of(Path(path), next((event for event in recorded if _find(Path(path), event)), recorded[0]))


def recording_of(path: Path, event: Event) -> Path:
    if event.recording is None:
        raise InputError("That event was not recorded")
    if found := _find(path, event):
        return found
    raise InputError(f"{path}: cannot find the recording {printable(event.recording, 200)}")


def _find(path: Path, event: Event) -> Path | None:
    """Beside the events comes first: they may have been moved together, or the run was made in another folder."""
    named = PureWindowsPath(event.recording or "")  # it takes either kind of slash
    places = path.parent / named.parent.name / named.name, path.parent / named.name, Path(event.recording or "")
    return next((place.absolute() for place in places if place.suffix == META and os.path.isfile(place)), None)


def _is_in(event: Event, meta: Path) -> bool:
    named = event.recording or ""
    return meta.name in named and PureWindowsPath(named).name == meta.name


def _read(path: Path) -> list[Event]:
    try:
        return read_events(path)
    except OSError as error:
        raise InputError(f"{path}: cannot read the events to review: {error.strerror}") from error


def _placed_in(meta: Path, events: list[Event]) -> tuple[list[Event], float | None]:
    """From places in the run's input to places in a recording that it made; and that input's rate."""
    try:
        described = json.loads(meta.read_bytes())
        stride = int(described["global"].get("fosphorpy:decimation", 1))
        captures = [(int(each["core:global_index"]), int(each["core:sample_start"])) for each in described["captures"]]

        def place(position: int) -> int:
            index, start = max((each for each in captures if each[0] <= position), default=captures[0])
            return max(0, start + (position - index) // stride)

        placed = [replace(e, start_sample=place(e.start_sample), stop_sample=place(e.stop_sample)) for e in events]
        return placed, float(described["global"].get("core:sample_rate", 0)) * stride or None
    except (ValueError, LookupError, TypeError, ArithmeticError):
        raise InputError(f"{meta}: has no core:global_index to place the events by") from None


def _fitting(path: Path, events: list[Event], info: Info) -> list[Event]:
    """Those that can be of this input. One file may hold the events of runs on several."""
    rate, first = info.tuning.sample_rate, info.first_sample
    stop = ENDLESS if info.samples is None else first + info.samples
    tunings = info.tunings or (info.tuning,)
    bands, rates = [each.band(info.encoding.real) for each in tunings], {each.sample_rate for each in tunings}
    at_rate = [event for event in events if any(_has_rate(event, each) for each in rates)]
    in_band = [e for e in at_rate if any(e.low_hz <= high and e.high_hz >= low for low, high in bands)]
    inside = [event for event in in_band if event.start_sample < stop and event.stop_sample > first]
    if not events:
        log.warning("%s: has no events", path)
    elif not at_rate:
        found, ours = (format_si(each, "S/s", 6) if each else "an unknown rate" for each in (_rate(events[0]), rate))
        raise InputError(f"{path}: its events were found at {found}, but {info.name} has {ours}; check the --rate")
    elif not in_band:
        theirs = min(event.low_hz for event in at_rate), max(event.high_hz for event in at_rate)
        found, ours = (_band_text(band, rate) for band in (theirs, (min(bands)[0], max(bands)[1])))
        flags = "--freq" if rate else "--rate and --freq"
        raise InputError(f"{path}: its events lie at {found}, but {info.name} covers {ours}; check the {flags}")
    elif not inside:
        theirs = min(event.start_sample for event in in_band), max(event.stop_sample for event in in_band)
        raise InputError(
            f"{path}: its events lie in samples {theirs[0]} to {theirs[1]}, but {info.name} has {first} to {stop}"
        )
    elif len(inside) < len(events):
        causes = {"at another rate": len(events) - len(at_rate), "outside its band": len(at_rate) - len(in_band)}
        causes["before its start or past its end"] = len(in_band) - len(inside)
        why = ", ".join(f"{count} {cause}" for cause, count in causes.items() if count)
        log.warning("%s: left out %s of %s: %s", info.name, counted(len(events) - len(inside), "event"), path, why)
    return inside


def _rate(event: Event) -> float | None:
    return event.start_sample / event.time_s if event.time_s else None


def _has_rate(event: Event, rate: float | None) -> bool:
    """With no rate, an event has no time and its frequencies are in cycles per sample. Some events do not tell."""
    if event.time_s is None and -1 < event.low_hz <= event.high_hz < 1:
        return rate is None
    found = _rate(event)
    return found is None or (rate is not None and math.isclose(found, rate, rel_tol=_RATE_TOLERANCE))


def _band_text(band: tuple[float, float], rate: float | None) -> str:
    return " to ".join(format_si(hz, "Hz", 7) if rate else f"{hz:.7g}" for hz in band)
