"""The waterfall of sweeps, whose rows come at any times and may pause."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...core.frame import Rows
from ...core.sweeps import PACE_SPACINGS, first_length, is_pause, lengths_after
from .layout import TimeScale
from .patches import TimeLines, covered_pixels, pixel_edges

Clocks = NDArray[np.int64]


class SweepLines(TimeLines):
    """Each line is a pixel."""

    def __init__(self, rows: Rows, time: TimeScale) -> None:
        super().__init__(replace(rows, usual_length=0), time)
        self._rows = rows
        self.stop = max(self.stop, min(math.ceil(self.top) + 1, math.ceil(rows.stop_clock / self.length)))
        if len(rows.start_clock) <= PACE_SPACINGS:  # their pace is not yet sure
            self.growing = self.first

    def spans(self, first: int, stop: int) -> NDArray[np.int32]:
        return _spans(self._rows, np.arange(first, stop + 1) * self.length)


def still_sweep_spans(rows: Rows, time: TimeScale) -> NDArray[np.int32]:
    spans = _spans(rows, edges := pixel_edges(time))
    spans[:, 1] *= covered_pixels(rows, edges)
    return spans


def pauses(rows: Rows, time: TimeScale) -> list[tuple[float, float]]:
    """The top and the bottom of each in view that is at least a pixel high."""
    if len(rows.start_clock) < 2:
        return []
    tops, bottoms = (
        np.clip(time.y(ends), time.rect.y, time.rect.bottom)
        for ends in (rows.start_clock[1:], _lengths_and_stops(rows)[1][:-1])
    )
    shown = bottoms - tops >= 1
    return list(zip(tops[shown].tolist(), bottoms[shown].tolist(), strict=True))


def _lengths_and_stops(rows: Rows) -> tuple[Clocks, Clocks]:
    """A row lasts until the next one, unless the tool has paused."""
    starts, spacings = rows.start_clock, np.diff(rows.start_clock)
    padding = np.full(PACE_SPACINGS, first_length(spacings) if len(spacings) > 2 else round(rows.usual_length))
    lengths = lengths_after(np.concatenate((padding, spacings)))
    stops = np.where(is_pause(spacings, lengths[:-1]), starts[:-1] + lengths[:-1], starts[1:])
    return lengths, np.append(stops, max(min(rows.stop_clock, starts[-1] + lengths[-1]), starts[-1] + 1))


def _spans(rows: Rows, edges: NDArray[np.floating]) -> NDArray[np.int32]:
    """The rows between each edge and the next."""
    if not len(starts := rows.start_clock):
        return np.zeros((len(edges) - 1, 2), np.int32)
    lengths, stops = _lengths_and_stops(rows)
    stop, first = np.searchsorted(starts, edges[1:]), np.searchsorted(stops, edges[:-1], "right")
    # A row that only ends here is left out if there are enough without it, or noise would show stripes.
    enough = np.ceil((edges[1] - edges[0]) / lengths[np.maximum(stop - 1, 0)]).astype(np.intp)
    first = np.maximum(first, np.minimum(np.searchsorted(starts, edges[:-1]), stop - enough))
    return np.stack((rows.first + np.minimum(first, len(starts) - 1), np.maximum(stop - first, 0)), 1).astype(np.int32)
