"""Which rows make up a sweep. No tool says so, and it is learnt from the rows that come again."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.errors import InputError
from ...core.sweeps import MAX_BINS, RANGE_GAP_BINS, Bins, ranges_of
from .rows import HACKRF, MAX_SWEEP_BINS, MAX_SWEEP_ROWS, Rows

_LEARNT_SWEEPS = 4
"""A row that is missing from so many is no hole."""
_SAME_BIN = 0.01


class Kind(NamedTuple):
    """What all rows of a sweep share."""

    tool: str
    step_hz: float
    width: int

    @classmethod
    def of(cls, rows: Rows) -> "Kind":
        return cls(rows.tool, rows.step_hz, rows.levels.shape[1])


class Plan:
    """A row's `place` is its number in order of frequency."""

    def __init__(self, kind: Kind, arrived_hz: NDArray[np.float64]) -> None:
        """Takes each row's first bin once, in the order that they came."""
        self.kind, self.first_hz = kind, np.sort(arrived_hz)
        is_apart = np.diff(self.first_hz) > (kind.width - 1 + RANGE_GAP_BINS) * kind.step_hz
        self.ends = np.flatnonzero(np.append(True, is_apart) | np.append(is_apart, True))
        """The first and the last row of each range."""
        self._turns = _turns(np.searchsorted(self.first_hz, arrived_hz), np.append(0, np.cumsum(is_apart)))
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


def _turns(arrived: NDArray[np.intp], range_of: NDArray[np.intp]) -> NDArray[np.intp]:
    """Each place's turn in a sweep. Ranges keep their order, but a log that opens within one starts at the lowest."""
    ranges = list(dict.fromkeys(range_of[arrived].tolist()))
    if arrived[0] and range_of[arrived[0] - 1] == range_of[arrived[0]]:
        ranges = ranges[ranges.index(0) :] + ranges[: ranges.index(0)]
    return np.argsort(np.argsort(np.argsort(ranges)[range_of], kind="stable"))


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


def learn(name: str, waiting: list[Rows], needs_all: bool, needs_repeat: bool) -> Plan | None:
    """From the first rows. None until there are enough: `_LEARNT_SWEEPS` if it `needs_all`, or else fewer."""
    kind = Kind.of(waiting[0])
    arrived, is_enough = _first_sweeps(name, kind, waiting)
    if not is_enough and (needs_all or (needs_repeat and len(set(arrived)) == len(arrived))):
        return None
    return Plan(kind, np.array(_of_one_run(arrived)))


def _first_sweeps(name: str, kind: Kind, waiting: list[Rows]) -> tuple[list[float], bool]:
    """Their rows, and whether no later row could matter. A lone row of another kind is damage."""
    arrived: list[float] = []
    seen: Counter[float] = Counter()
    strangers = 0
    for rows in waiting:
        strangers = 0 if Kind.of(rows) == kind else strangers + len(rows.first_hz)
        if strangers > 1:
            return arrived, True
        for hz in () if strangers else rows.first_hz.tolist():
            seen[hz] += 1
            if seen[hz] > _LEARNT_SWEEPS:
                return arrived, True
            if len(seen) > MAX_SWEEP_ROWS or len(seen) * kind.width > MAX_SWEEP_BINS:
                raise InputError(
                    f"{name}: a sweep has more than {MAX_SWEEP_BINS:,} bins or {MAX_SWEEP_ROWS:,} rows; "
                    "sweep a narrower range, or with wider bins"
                )
            arrived.append(hz)
    return arrived, False


def _of_one_run(arrived: list[float]) -> list[float]:
    """Each once, up to where the ranges change: the known rows stop coming, or others lie beyond them."""
    last_at = {hz: index for index, hz in enumerate(arrived)}
    known: Counter[float] = Counter()
    repeats = known_until = 0
    for index, hz in enumerate(arrived):
        if hz not in known and repeats >= 2 and (known_until < index or (repeats >= 3 and _is_beyond(hz, known))):
            break
        known[hz] += 1
        repeats, known_until = max(repeats, known[hz]), max(known_until, last_at[hz])
    return list(known)


def _is_beyond(hz: float, known: Iterable[float]) -> bool:
    return not min(known) < hz < max(known)
