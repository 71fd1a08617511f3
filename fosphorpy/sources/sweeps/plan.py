"""Which rows make up a sweep, and which bins they give."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.sweeps import MAX_BINS, RANGE_GAP_BINS, Bins, ranges_of
from .rows import HACKRF, Rows

_SAME_BIN = 0.01


class Kind(NamedTuple):
    """What all rows of a sweep share."""

    tool: str
    step_hz: float
    width: int

    @classmethod
    def of(cls, rows: Rows) -> "Kind":
        return cls(rows.tool, rows.step_hz, rows.levels.shape[1])

    def are_apart(self, first_hz: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Whether a range ends after each of these rows, which are in order of frequency."""
        return np.diff(first_hz) > (self.width - 1 + RANGE_GAP_BINS) * self.step_hz


class Plan:
    """A row's `place` is its number in order of frequency."""

    def __init__(self, kind: Kind, in_turn_hz: NDArray[np.float64]) -> None:
        """Takes each row's first bin, in their order within a sweep."""
        self.kind, self.first_hz = kind, np.sort(in_turn_hz)
        is_apart = kind.are_apart(self.first_hz)
        self.ends = np.flatnonzero(np.append(True, is_apart) | np.append(is_apart, True))
        """The first and the last row of each range."""
        self._turns = np.argsort(in_turn_hz)
        centers = (self.first_hz[:, np.newaxis] + np.arange(kind.width) * kind.step_hz).ravel()
        self._order = None if (np.diff(centers) > 0).all() else np.argsort(centers, kind="stable")
        self._groups, self.bins = _merged(centers if self._order is None else centers[self._order], kind.step_hz)

    @property
    def size(self) -> int:
        """The tool's values in one sweep."""
        return len(self.first_hz) * self.kind.width

    def places(self, rows: Rows) -> NDArray[np.intp]:
        """-1 for a row that it does not have."""
        places = np.minimum(np.searchsorted(self.first_hz, rows.first_hz), len(self.first_hz) - 1)
        return np.where((self.first_hz[places] == rows.first_hz) & (Kind.of(rows) == self.kind), places, -1)

    def begins(self, places: NDArray[np.intp]) -> NDArray[np.intp]:
        """Which of these rows open a sweep. hackrf_sweep goes back by one row within each of its steps."""
        steps = np.diff(self._turns[places], prepend=len(self.first_hz) + 1)
        is_first = steps < (-1 if self.kind.tool == HACKRF else 1)
        if not np.diff(np.sort(np.cumsum(is_first) * len(self.first_hz) + places)).all():
            had: set[int] = set()  # lost rows can hide that step back, but no sweep has a row twice
            for index, place in enumerate(places.tolist()):
                is_first[index] |= place in had
                had = set() if is_first[index] else had
                had.add(place)
        return np.flatnonzero(is_first)

    def is_last(self, place: int) -> bool:
        return bool(self._turns[place] == len(self.first_hz) - 1)

    def only(self, has_row: NDArray[np.bool_]) -> "Plan":
        in_turn = np.argsort(self._turns)
        return Plan(self.kind, self.first_hz[in_turn[has_row[in_turn]]])

    def arranged(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        """From sweeps by places by a row's values, to sweeps by `bins`."""
        levels = values.reshape(len(values), -1)
        if self._order is not None:
            levels = levels[:, self._order]
        return levels if self._groups is None else np.fmax.reduceat(levels, self._groups, axis=1)


def _merged(centers_hz: NDArray[np.float64], step_hz: float) -> tuple[NDArray[np.intp] | None, Bins]:
    """Where each group of values starts, unless all stand alone. Overlapping hops give some bins twice."""
    groups = np.flatnonzero(np.diff(centers_hz, prepend=-np.inf) > _SAME_BIN * step_hz)
    distinct_hz, ranges = centers_hz[groups], ranges_of(centers_hz[groups], step_hz)
    lengths, merged = np.array([each.stop - each.start for each in ranges]), math.ceil(len(groups) / MAX_BINS)
    while np.ceil(lengths / merged).sum() > MAX_BINS:
        merged += 1
    if merged > 1:
        firsts = np.concatenate([np.arange(each.start, each.stop, merged) for each in ranges])
        lasts = np.append(firsts[1:], len(groups)) - 1
        groups, distinct_hz = groups[firsts], (distinct_hz[firsts] + distinct_hz[lasts]) / 2
    return None if len(groups) == len(centers_hz) else groups, Bins(distinct_hz, step_hz * merged, merged)
