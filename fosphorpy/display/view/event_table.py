"""Many events, arranged so that a picture finds those that it shows without going through the rest."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...triggers.trigger import Event

COLUMNS = ("time", "frequency", "width", "length", "power", "snr")
_ROW = np.dtype(
    [("start", np.int64), ("stop", np.int64)]
    + [(name, np.float64) for name in ("low", "high", "time", "frequency", "power", "snr")]
    + [("is_relative", object), ("event", object)]
)


def frequency_hz(event: Event) -> float:
    """A level or a mask does not find a signal's bounds, so its events are known by their peaks."""
    return event.peak_hz if event.power_db is None else (event.low_hz + event.high_hz) / 2


def power_dbfs(event: Event) -> float:
    return (event.peak_db if event.power_db is None else event.power_db) - event.level_offset_db


def rows_of_events(
    events: Sequence[Event],
    times: Sequence[float] | None = None,
    is_relative: Callable[[Event], bool | None] = lambda event: None,
) -> NDArray[Any]:
    """`times` put them in order, where their places in the input do not. Stored events do not tell their unit."""
    rows = [
        (
            event.start_sample,
            event.stop_sample,
            event.low_hz,
            event.high_hz,
            times[index] if times else event.start_sample,
            frequency_hz(event),
            power_dbfs(event),
            math.nan if event.snr_db is None else event.snr_db,
            is_relative(event),
            event,
        )
        for index, event in enumerate(events)
    ]
    return np.array(rows, _ROW)


class EventTable:
    """It never changes, so caches can go by its identity. An event's index is its place in the order of starts."""

    def __init__(self, rows: NDArray[Any]) -> None:
        """An event that comes twice, as from two runs over one file, is kept once."""
        names = ("power", "time", "high", "low", "stop", "start")
        order = np.lexsort([rows[name] for name in names])
        is_new = np.arange(len(rows)) == 0
        for name in names:
            is_new[1:] |= np.diff(rows[name][order]) != 0
        self.rows = rows[order[is_new]]
        self.starts, self.stops, self.lows, self.highs = (
            self.rows[name].copy() for name in ("start", "stop", "low", "high")
        )
        self._latest_stops = np.maximum.accumulate(self.stops)
        self._orders: dict[tuple[str, bool], tuple[NDArray[np.intp], NDArray[np.intp]]] = {}

    def __len__(self) -> int:
        return len(self.rows)

    def event(self, index: int) -> Event:
        event: Event = self.rows["event"][index]
        return event

    def index_of(self, event: Event | None) -> int | None:
        if event is None:
            return None
        first, stop = np.searchsorted(self.starts, (event.start_sample, event.start_sample + 1)).tolist()
        alike = first + np.flatnonzero(self.lows[first:stop] == event.low_hz)
        return next((index for index in alike.tolist() if self.event(index) == event), None)

    def during(self, start: float, stop: float) -> NDArray[np.intp]:
        """The indices of all that overlap a stretch."""
        first = int(np.searchsorted(self._latest_stops, math.floor(start), "right"))
        last = int(np.searchsorted(self.starts, math.ceil(stop)))
        return first + np.flatnonzero(self.stops[first:last] > start)

    def sorted_by(self, column: str, descending: bool) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The index at each place in that order, and the place of each index. Those with no value come last."""
        if (column, descending) not in self._orders:
            if column == "width":
                values = self.highs - self.lows
            elif column == "length":
                values = self.stops - self.starts
            else:
                values = self.rows[column]
            order = np.argsort(-values if descending else values, kind="stable")
            places = np.empty_like(order)
            places[order] = np.arange(len(order))
            self._orders[column, descending] = order, places
        return self._orders[column, descending]


NO_EVENTS = EventTable(rows_of_events([]))
