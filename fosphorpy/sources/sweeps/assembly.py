"""Rows to whole sweeps. Unless the input rests, the result does not depend on how the rows are cut."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.sweeps import Bins
from .learning import learn
from .plan import Kind, Plan
from .rows import HACKRF, RTL, Rows

_MOST_VALUES, _LEAST_SWEEPS = 1 << 22, 6
"""At once."""
_NARROWER_SWEEPS, _NARROWER_AT_THE_END = 4, 2
"""If so many in a row lack the same end of a range, that is no hole, and the range has changed."""
_HACKRF_STEP_ROWS = 4
_STAMP_SLACK_S = 1.0
_REPORT_S = 1.0
"""rtl_power writes all rows of a sweep at once, so after this rest no more of it can come."""


class Sweeps(NamedTuple):
    tool: str
    bins: Bins
    levels: NDArray[np.float32]
    times: NDArray[np.float64] | None
    """Of each one's first row."""


class Urgency(NamedTuple):
    """What allows the last rows to be judged without waiting for those after them."""

    has_ended: bool = False
    is_late: bool = False
    """Whether someone has waited long for the first sweep."""
    rest_s: float = 0.0
    """How long the input has been still."""
    is_between_rows: bool = False


class Assembler:
    """Holds rows back until it is sure of their sweep. It learns a `Plan`, and another when the ranges change."""

    def __init__(self, name: str) -> None:
        self.skipped = 0
        """Rows that belong to no sweep."""
        self._name = name
        self._waiting: list[Rows] = []
        """From the first row of a sweep on."""
        self._plan: Plan | None = None
        self._last_stamp = np.nan

    def take(self, rows: list[Rows], urgency: Urgency) -> Iterator[Sweeps]:
        self._waiting += [each for each in rows if len(each.first_hz)]
        while self._waiting:
            before = self._plan, sum(len(each.first_hz) for each in self._waiting)
            self._plan = self._plan or self._learn(self._waiting, urgency)
            if self._plan:
                yield from self._advance(self._plan, urgency)
            if before == (self._plan, sum(len(each.first_hz) for each in self._waiting)):
                return

    def _learn(self, rows: list[Rows], urgency: Urgency) -> Plan | None:
        is_whole = urgency.has_ended or (
            rows[0].tool == RTL and urgency.is_between_rows and urgency.rest_s >= _REPORT_S
        )
        return learn(self._name, rows, not (is_whole or urgency.is_late), not is_whole, is_first=self._plan is None)

    def _advance(self, plan: Plan, urgency: Urgency) -> Iterator[Sweeps]:
        """Takes the sweeps that are sure, and goes over to another plan where that is sure."""
        places = np.concatenate([plan.places(each) for each in self._waiting])
        strangers = np.flatnonzero(places < 0)
        known = int(strangers[0]) if len(strangers) else len(places)
        is_stray = self._is_stray(plan, known, places, urgency) if len(strangers) else None
        if is_stray:
            self._waiting = _split(self._waiting, known)[0] + _split(self._waiting, known + 1)[1]
            self.skipped += 1
            return
        edges = np.append(plan.begins(places[:known]), known)
        following, is_final = None, urgency.has_ended and not len(strangers)
        if len(edges) - 1 > (most := max(_LEAST_SWEEPS, _MOST_VALUES // plan.size)):
            edges, is_final = edges[: most + 1], False
        elif is_stray is False and (following := self._learn(_split(self._waiting, known)[1], urgency)):
            is_final = True
            if known and _is_one_sweep(following, _split(_split(self._waiting, known + 1)[0], edges[-2])[1]):
                edges = edges[:-1]
        elif not (is_final or (known and urgency.rest_s and plan.is_last(places[known - 1]))):
            edges = edges[: max(1, len(edges) - 1)]
        has_row = np.zeros((len(edges) - 1, len(plan.first_hz)), bool)
        has_row[np.repeat(np.arange(len(has_row)), np.diff(edges)), places[: edges[-1]]] = True
        sure, is_narrower = _sure_sweeps(plan, has_row, is_final)
        if is_narrower or following:
            self._plan = plan.only(has_row[sure]) if is_narrower else following
        if sure:
            yield self._sweeps(plan, places, edges[: sure + 1])

    def _is_stray(self, plan: Plan, index: int, places: NDArray[np.intp], urgency: Urgency) -> bool | None:
        """A row that fits no sweep is damage, if the usual rows go on and it does not come again. None if unsure."""
        if len(places) > index + 1 and places[index + 1] < 0:
            return False
        reach = 2 * len(plan.first_hz) + _HACKRF_STEP_ROWS
        (row,), after = _split(_split(self._waiting, index)[1], 1)
        if any(Kind.of(each) == Kind.of(row) and row.first_hz[0] in each.first_hz for each in _split(after, reach)[0]):
            return False
        return True if urgency.has_ended or len(places) > index + reach else None

    def _sweeps(self, plan: Plan, places: NDArray[np.intp], edges: NDArray[np.intp]) -> Sweeps:
        taken, self._waiting = _split(self._waiting, int(edges[-1]))
        values = np.full((len(edges) - 1, len(plan.first_hz), plan.kind.width), np.nan, np.float32)
        sweep_of, at = np.repeat(np.arange(len(values)), np.diff(edges)), 0
        for rows in taken:
            own = slice(at, at + len(rows.levels))
            values[sweep_of[own], places[own]] = rows.levels
            at = own.stop
        return Sweeps(plan.kind.tool, plan.bins, plan.arranged(values), self._times(taken, edges))

    def _times(self, taken: list[Rows], edges: NDArray[np.intp]) -> NDArray[np.float64] | None:
        """A stamp that is far outside those of the rows around it is damaged, and goes by theirs."""
        if not (parts := [rows.times for rows in taken + _split(self._waiting, 1)[0] if rows.times is not None]):
            return None
        stamps = np.concatenate([[self._last_stamp], *parts, [np.nan]])
        before, own, after = (stamps[edges[:-1] + step] for step in range(3))
        self._last_stamp = stamps[edges[-1]]
        is_damaged = (before <= after) & ((own < before - _STAMP_SLACK_S) | (own > after + _STAMP_SLACK_S))
        return np.where(is_damaged, np.where(np.diff(edges) > 1, after, (before + after) / 2), own)


def _split(waiting: list[Rows], count: int) -> tuple[list[Rows], list[Rows]]:
    """The first so many rows, and the rest."""
    for number, rows in enumerate(waiting):
        if count < len(rows.first_hz):
            head = [rows.part(0, count)] if count else []
            return waiting[:number] + head, [rows.part(count), *waiting[number + 1 :]]
        count -= len(rows.first_hz)
    return waiting, []


def _is_one_sweep(plan: Plan, rows: list[Rows]) -> bool:
    """A range that has grown upwards shows that only in the middle of its first sweep."""
    places = np.concatenate([plan.places(each) for each in rows])
    return bool((places >= 0).all()) and len(plan.begins(places)) == 1


def _sure_sweeps(plan: Plan, has_row: NDArray[np.bool_], is_final: bool) -> tuple[int, bool]:
    """How many are sure to be of this plan, and whether the next is sure to be of a narrower one."""
    may_be_narrower = ~has_row[:, plan.ends].all(axis=1)
    if plan.kind.tool == HACKRF:
        may_be_narrower &= has_row.sum(axis=1) % _HACKRF_STEP_ROWS == 0
    for first in np.flatnonzero(may_be_narrower).tolist():
        onward = has_row[first : first + _NARROWER_SWEEPS]
        if not (onward == onward[0]).all():
            continue
        if len(onward) >= (_NARROWER_AT_THE_END if is_final else _NARROWER_SWEEPS):
            return first, True
        if not is_final:
            return first, False
    return len(has_row), False
