"""No tool says which rows make up a sweep, so that is learnt from the rows that come again."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ...core.errors import InputError
from .plan import Kind, Plan
from .rows import HACKRF, MAX_SWEEP_BINS, MAX_SWEEP_ROWS, Rows

_LEARNT_SWEEPS = 4
"""A row that is missing from so many is no hole."""
_USUAL_ROW = 3
"""A row that has come so often."""


def learn(name: str, waiting: list[Rows], needs_all: bool, needs_repeat: bool, is_first: bool) -> Plan | None:
    """From the first rows. None until there are enough: `_LEARNT_SWEEPS` if it `needs_all`, or else fewer.

    Only the input's first plan can meet strays that have not been sorted out.
    """
    kinds = [Kind.of(rows) for rows in waiting[:3] for _ in rows.first_hz[:3]]
    kind = Counter(kinds[: 3 if is_first else 1]).most_common(1)[0][0]
    arrived, is_enough = _first_sweeps(name, kind, waiting)
    if not is_enough and (needs_all or (needs_repeat and len(set(arrived)) == len(arrived))):
        return None
    return Plan(kind, _in_turn(kind, _of_one_run(_without_strays(arrived) if is_first else arrived)))


def _without_strays(arrived: list[float]) -> list[float]:
    """A stray comes once, between rows that keep coming."""
    seen = Counter(arrived)
    if max(seen.values()) < _USUAL_ROW:
        return arrived
    counts = np.array([_USUAL_ROW, *(seen[hz] for hz in arrived), _USUAL_ROW])
    is_stray = (counts[1:-1] == 1) & (np.minimum(counts[:-2], counts[2:]) >= _USUAL_ROW)
    return np.array(arrived)[~is_stray].tolist()


def _first_sweeps(name: str, kind: Kind, waiting: list[Rows]) -> tuple[list[float], bool]:
    """Their rows, and whether no later row could matter. A lone row of another kind is damage."""
    arrived: list[float] = []
    seen: Counter[float] = Counter()
    strangers = 0
    for rows in waiting:
        strangers = 0 if Kind.of(rows) == kind else strangers + len(rows.first_hz)
        if strangers > 1:
            return arrived, True
        if strangers:
            continue
        for hz in rows.first_hz.tolist():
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
    """Up to where the ranges change: the known rows stop coming, or others lie beyond them."""
    last_at = {hz: index for index, hz in enumerate(arrived)}
    known: Counter[float] = Counter()
    repeats = known_until = 0
    for index, hz in enumerate(arrived):
        if hz not in known and repeats >= 2 and (known_until < index or (repeats >= 3 and _is_beyond(hz, known))):
            return arrived[:index]
        known[hz] += 1
        repeats, known_until = max(repeats, known[hz]), max(known_until, last_at[hz])
    return arrived


def _is_beyond(hz: float, known: Iterable[float]) -> bool:
    return not min(known) < hz < max(known)


def _in_turn(kind: Kind, arrived: list[float]) -> NDArray[np.float64]:
    """Each row once. Going by frequency survives lost rows, but hackrf_sweep's ranges may touch or overlap."""
    rising = _range_by_range(kind, arrived)
    if kind.tool == HACKRF and (whole := _whole_round(arrived)):
        turn_of = {hz: turn for turn, hz in enumerate(rising.tolist())}
        steps = np.diff([turn_of[hz] for hz in [*whole, whole[0]]])
        if np.count_nonzero(steps < -1) > 1:
            return np.roll(whole, -whole.index(arrived[0]))
    return rising


def _range_by_range(kind: Kind, arrived: list[float]) -> NDArray[np.float64]:
    """Ranges keep their order, but a log that opens within one starts at the lowest."""
    first_hz = np.unique(arrived)
    places, range_of = np.searchsorted(first_hz, arrived), np.append(0, np.cumsum(kind.are_apart(first_hz)))
    ranges = list(dict.fromkeys(range_of[places].tolist()))
    if places[0] and range_of[places[0] - 1] == range_of[places[0]]:
        ranges = ranges[ranges.index(0) :] + ranges[: ranges.index(0)]
    return first_hz[np.argsort(np.argsort(ranges)[range_of], kind="stable")]


def _whole_round(arrived: list[float]) -> list[float]:
    """The first stretch that has every row once. Empty if there is none."""
    last_at: dict[float, int] = {}
    first, rows = 0, len(set(arrived))
    for index, hz in enumerate(arrived):
        first, last_at[hz] = max(first, last_at.get(hz, -1) + 1), index
        if index + 1 - first == rows:
            return arrived[first : index + 1]
    return []
