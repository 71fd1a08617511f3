"""What to trigger on, and the event that results."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.axis import MAX_BIN_HZ, Axis
from ..core.errors import InputError
from ..core.levels import FLOOR_DB
from ..core.table import Flag, Group, number, option, pair
from ..core.units import Range, parse_db, parse_hz, parse_seconds, parse_share, range_parser
from .maskfile import MAX_POINTS, Points, ordered, read_mask

_LEVEL_LIMIT_DB = 1000
_DAY_S = 86400


def _mask(given: Any) -> Points:
    if isinstance(given, str | os.PathLike):
        return read_mask(Path(given))
    try:
        points = np.array(given, np.float64)
    except (TypeError, ValueError):
        points = np.empty(0)
    if points.ndim != 2 or points.shape[1] != 2 or not 2 <= len(points) <= MAX_POINTS:
        raise InputError(f"a mask needs from 2 to {MAX_POINTS} points, each (Hz, dB)")
    if not (np.abs(points) <= (MAX_BIN_HZ, _LEVEL_LIMIT_DB)).all():
        raise InputError("a mask's points must be finite, each (Hz, dB)")
    return ordered([(hz, level) for hz, level in points.tolist()])


# fmt: off
@dataclass(frozen=True, kw_only=True)
class Trigger(Group):
    """Give one of `level_db`, `mask`, `margin_db`, `density` and `detect`."""

    detect: bool = option(False, bool, Flag("--detect", "find each signal above the noise, with no level"))
    level_db: float | None = option(None, number("the trigger level", -_LEVEL_LIMIT_DB, _LEVEL_LIMIT_DB),
        Flag("--trigger-level DB", "fire above a level", parse_db))
    mask: Any = option(None, _mask, Flag("--trigger-mask FILE", "fire above a mask: a CSV of Hz and dB"))
    """A CSV file's path, or (Hz, dB) points. It reads back as a tuple of points."""
    margin_db: float | None = option(None, number("the margin", -100, 100),
        Flag("--trigger-learn DB", "learn a mask this far above the max hold", parse_db))
    learn_s: float = option(1.0, number("the learning time in seconds", 1e-6, _DAY_S),
        Flag("--learn-time TIME", "how long to learn (1s)", parse_seconds))
    density: float | None = option(None, number("the trigger's density", 1e-9, 1),
        Flag("--trigger-density SHARE", "fire when this share of hits is in a box", parse_share))
    levels_db: Range | None = option(None, pair("the box's levels", _LEVEL_LIMIT_DB),
        Flag("--trigger-levels LOW:HIGH", "the box's levels", range_parser(parse_db)))
    dwell_s: float = option(0.01, number("the dwell in seconds", 0, 60),
        Flag("--dwell TIME", "the time that density is taken over (10ms)", parse_seconds))
    band: Range | None = option(None, pair("the trigger's band", MAX_BIN_HZ),
        Flag("--trigger-band LOW:HIGH", "look only here", range_parser(parse_hz)))
    min_duration_s: float = option(0.0, number("the minimum duration in seconds", 0, _DAY_S),
        Flag("--min-duration TIME", "ignore shorter events", parse_seconds))
    merge_gap_s: float = option(0.0, number("the merge gap in seconds", 0, 3600),
        Flag("--merge-gap TIME", "join events that are at most this far apart", parse_seconds))
    max_duration_s: float | None = option(None, number("the maximum duration in seconds", 1e-6, 365 * _DAY_S),
        Flag("--max-duration TIME", "split longer events", parse_seconds))
    holdoff_s: float = option(0.0, number("the hold-off in seconds", 0, _DAY_S),
        Flag("--holdoff TIME", "rest after each event", parse_seconds))
    single: bool = option(False, bool, Flag("--single", "fire once; a window freezes"))

    def __post_init__(self) -> None:
        chosen = [value is not None for value in (self.level_db, self.mask, self.margin_db, self.density)]
        if sum(chosen) + bool(self.detect) != 1:
            raise InputError(
                "a trigger needs exactly one of a level, a mask, a margin to learn with, a density, and detect"
            )
        if (self.density is None) != (self.levels_db is None):
            raise InputError("a density and the levels of its box go together")
        super().__post_init__()
        if self.max_duration_s is not None and self.max_duration_s < self.min_duration_s:
            raise InputError("the maximum duration is less than the minimum")
# fmt: on


def kind_of(trigger: Trigger) -> str:
    if trigger.detect:
        return "detect"
    return "level" if trigger.level_db is not None else "density" if trigger.density is not None else "mask"


def thresholds_db(trigger: Trigger, axis: Axis) -> NDArray[np.float64]:
    """The level that each bin must reach: infinite where the trigger does not look, or has yet to learn."""
    hz = axis.frequency_hz
    if trigger.mask is not None:
        points = np.array(trigger.mask)
        levels = np.interp(hz, points[:, 0], points[:, 1], left=np.inf, right=np.inf)
    else:
        flat = trigger.levels_db[0] if trigger.levels_db else FLOOR_DB if trigger.detect else trigger.level_db
        levels = np.full(axis.bins, np.inf if flat is None else flat, np.float64)
    if trigger.band:  # any bin that the band touches
        levels[(hz + axis.step_hz / 2 <= trigger.band[0]) | (hz - axis.step_hz / 2 >= trigger.band[1])] = np.inf
    return levels


@dataclass(frozen=True, kw_only=True)
class Event:
    """What a trigger found. Samples are places in the input; `stop_sample` is one past the last."""

    start_sample: int
    stop_sample: int
    peak_hz: float
    peak_db: float
    low_hz: float
    high_hz: float
    time_s: float | None
    """From the input's first sample; None when the rate is unknown."""
    utc: str | None
    trigger: str
    level_offset_db: float = 0.0
    """Already added to `peak_db` and `power_db`."""
    format_version: int = 1
    power_db: float | None = None
    """A detected signal's mean power within its bounds, less the noise."""
    snr_db: float | None = None
    """That power over the noise within the same bounds."""
    recording: str | None = None
    """The path of its recording's .sigmf-meta."""


def event_line(event: Event) -> str:
    return json.dumps(asdict(event)) + "\n"
