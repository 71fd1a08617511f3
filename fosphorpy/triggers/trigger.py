"""What to trigger on, and the event that results."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.axis import MAX_HZ, Axis
from ..core.errors import InputError
from ..core.units import checked, checked_range
from .maskfile import MAX_POINTS, Points, ordered, read_mask

_LEVEL_LIMIT_DB = 1000
_DAY_S = 86400


@dataclass(frozen=True, kw_only=True)
class Trigger:
    """Give one of `level_db`, `mask`, `margin_db` and `density`."""

    level_db: float | None = None
    mask: Any = None
    """A CSV file's path, or (Hz, dB) points. It reads back as a tuple of points."""
    margin_db: float | None = None
    """Learn a mask: the max hold of the first `learn_s` seconds, plus this."""
    learn_s: float = 1.0
    density: float | None = None
    """The share of hits, over `dwell_s`, that must fall in the box of `band` and `levels_db`."""
    levels_db: tuple[float, float] | None = None
    dwell_s: float = 0.01
    band: tuple[float, float] | None = None
    min_duration_s: float = 0.0
    holdoff_s: float = 0.0
    single: bool = False
    """Fire once; a display then freezes."""

    def __post_init__(self) -> None:
        if sum(value is not None for value in (self.level_db, self.mask, self.margin_db, self.density)) != 1:
            raise InputError("a trigger needs exactly one of a level, a mask, a margin to learn with, and a density")
        for name, value, low, high in (
            ("the trigger level", self.level_db, -_LEVEL_LIMIT_DB, _LEVEL_LIMIT_DB),
            ("the margin", self.margin_db, -100, 100),
            ("the trigger's density", self.density, 1e-9, 1),
        ):
            if value is not None:
                checked(name, value, low, high)
        checked("the learning time in seconds", self.learn_s, 1e-6, _DAY_S)
        checked("the dwell in seconds", self.dwell_s, 0, 60)
        checked("the minimum duration in seconds", self.min_duration_s, 0, _DAY_S)
        checked("the hold-off in seconds", self.holdoff_s, 0, _DAY_S)
        if self.band is not None:
            object.__setattr__(self, "band", checked_range("the trigger's band", self.band, MAX_HZ))
        if (self.density is None) != (self.levels_db is None):
            raise InputError("a density and the levels of its box go together")
        if self.levels_db is not None:
            object.__setattr__(self, "levels_db", checked_range("the box's levels", self.levels_db, _LEVEL_LIMIT_DB))
        if self.mask is not None:
            from_file = isinstance(self.mask, str | os.PathLike)
            object.__setattr__(self, "mask", read_mask(Path(self.mask)) if from_file else _points(self.mask))


def _points(given: Any) -> Points:
    try:
        points = np.array(given, np.float64)
    except (TypeError, ValueError):
        points = np.empty(0)
    if points.ndim != 2 or points.shape[1] != 2 or not 2 <= len(points) <= MAX_POINTS:
        raise InputError(f"a mask needs from 2 to {MAX_POINTS} points, each (Hz, dB)")
    if not (np.abs(points) <= (MAX_HZ, _LEVEL_LIMIT_DB)).all():
        raise InputError("a mask's points must be finite, each (Hz, dB)")
    return ordered([(hz, level) for hz, level in points.tolist()])


def kind_of(trigger: Trigger) -> str:
    return "level" if trigger.level_db is not None else "density" if trigger.density is not None else "mask"


def thresholds_db(trigger: Trigger, axis: Axis) -> NDArray[np.float64]:
    """The level that each bin must reach: infinite where the trigger does not look, or has yet to learn."""
    hz = axis.frequency_hz
    if trigger.mask is not None:
        points = np.array(trigger.mask)
        levels = np.interp(hz, points[:, 0], points[:, 1], left=np.inf, right=np.inf)
    else:
        flat = trigger.levels_db[0] if trigger.levels_db else trigger.level_db
        levels = np.full(axis.bins, np.inf if flat is None else flat, np.float64)
    if trigger.band:  # any bin that the band touches
        levels[(hz + axis.step_hz / 2 <= trigger.band[0]) | (hz - axis.step_hz / 2 >= trigger.band[1])] = np.inf
    return levels


@dataclass(frozen=True, kw_only=True)
class Event:
    """A run of spectra over a trigger. Samples are places in the input; `stop_sample` is one past the last."""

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
    """Already added to `peak_db`."""
    format_version: int = 1


def event_line(event: Event) -> str:
    return json.dumps(asdict(event)) + "\n"
