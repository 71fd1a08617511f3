"""All that changes only the look."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ...core.axis import MAX_HZ
from ...core.errors import InputError
from ...core.frame import TRACES
from ...core.units import checked, checked_range, one_of
from .theme import THEMES

PARTS = (
    "spectrum",
    "waterfall",
    "density",
    "grid",
    "frequency_labels",
    "level_labels",
    "time_labels",
    "color_bars",
    "legend",
    "toolbar",
    "status",
    "timeline",
)
DB_PER_DIV = (0.5, 1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30)
LEVEL_LIMIT_DB = 500
MAX_MARKERS = 8
Range = tuple[float, float]


@dataclass(frozen=True)
class View:
    """Levels are in the units shown, which `level_offset_db` and `per_hz` set. None means automatic, or off."""

    ref_level_db: float | None = None
    db_per_div: float | None = None
    level_offset_db: float = 0.0
    per_hz: bool = False
    colormap: str = "fosphor"
    traces: tuple[str, ...] = ("live", "max")
    frequency_range: Range | None = None
    zoom_range: Range | None = None
    split: float = 0.55
    ui_scale: float | None = None
    hide: tuple[str, ...] = ()
    frozen: bool = False
    markers: tuple[float, ...] = ()
    band: Range | None = None
    channels: tuple[tuple[float, float, str], ...] = ()

    def __post_init__(self) -> None:
        def keep(name: str, value: Any) -> None:
            object.__setattr__(self, name, value)

        for name, words, low, high in (
            ("ref_level_db", "the reference level", -LEVEL_LIMIT_DB, LEVEL_LIMIT_DB),
            ("db_per_div", "the dB per division", 0.1, 50),
            ("ui_scale", "the UI scale", 0.5, 4),
        ):
            if getattr(self, name) is not None:
                keep(name, checked(words, getattr(self, name), low, high))
        checked("the level offset", self.level_offset_db, -300, 300)
        checked("the split", self.split, 0.1, 0.9)
        one_of("the colour map", self.colormap, THEMES)
        for name in ("frequency_range", "zoom_range", "band"):
            if getattr(self, name) is not None:
                keep(name, checked_range(name, getattr(self, name), 2 * MAX_HZ))
        for name, words, choices in (("traces", "a trace", TRACES), ("hide", "a part to hide", PARTS)):
            keep(name, _sequence(name, getattr(self, name), len(choices) * 2))
            for value in getattr(self, name):
                one_of(words, value, choices)
        markers = _sequence("markers", self.markers, MAX_MARKERS)
        keep("markers", tuple(checked("a marker", hz, -2 * MAX_HZ, 2 * MAX_HZ) for hz in markers))
        channels = [_sequence("a channel", each, 3) for each in _sequence("channels", self.channels, 1000)]
        keep(
            "channels",
            tuple((*checked_range("a channel", c[:2], MAX_HZ), str(c[2]) if c[2:] else "") for c in channels),
        )

    def shift_db(self, rbw_hz: float) -> float:
        """What to add to dBFS for the units shown."""
        return self.level_offset_db - (10 * math.log10(rbw_hz) if self.per_hz else 0)

    @property
    def power_unit(self) -> str:
        return "dBm" if self.level_offset_db else "dBFS"

    @property
    def unit(self) -> str:
        return self.power_unit + "/Hz" * self.per_hz


def _sequence(name: str, values: Any, limit: int) -> tuple[Any, ...]:
    items = (values,) if isinstance(values, str) else tuple(values) if isinstance(values, Iterable) else None
    if items is None or len(items) > limit:
        raise InputError(f"{name} must be a sequence of at most {limit} items, not {values!r}")
    return items
