"""What each period's tiles are held against. Every decision falls on a fixed period, however the input is cut."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.frame import Floats
from ...engines.tiles import PERIOD_ROWS, QUIET
from .backdrop import Backdrop, SteadySignal
from .fates import Cores, Fates
from .floor import LASTING_PERIODS, Ends, Gains, lasts
from .learning import LEAST_RATIO, STILL_PERIODS, learnt_backdrop, new_steadies, refreshed_backdrop
from .noise import Noise

_AROUND = LASTING_PERIODS + 2
"""The periods on each side of one that can bear on its gain."""
_BEFORE = 2 * _AROUND
_REFRESH_PERIODS = 256
_SETTLING_PERIODS = 64
_RESTLESS_PERIODS = 512
_FEWEST_AT_ONCE = 8
_LAST_ROW_LACKS = 0.75
"""A stretch's last row may have only one spectrum."""


class Change(NamedTuple):
    """A steady signal begins, ends, or goes on at another level."""

    old: SteadySignal | None
    new: SteadySignal | None
    periods_ago: int = 0


@dataclass
class Passage:
    """Periods in a row with one backdrop."""

    first_period: int
    backdrop: Backdrop
    gains: Floats
    levels: Floats
    changes: list[Change]
    """Those just before it, in order."""


class Background:
    """Takes the levels of one stretch's periods, and gives passages as soon as they are certain."""

    def __init__(self, columns: int, wraps: bool) -> None:
        self._wraps = wraps
        self._room: Floats = np.empty((0, 3, columns), np.float32)
        self._levels = self._room
        self._first = self._next = self.rows = 0
        """The first period that is still held, the first that is in no passage, and the rows that it has been given."""
        self._backdrop: Backdrop | None = None
        self._learnt_at = self._refreshed_at = self._searched_at = self._swelled_at = 0
        self._cores: Cores | None = None
        self._restless_until = np.zeros(columns, np.intp)
        """A modulated signal is not taken for steady in each of its pauses."""
        self._at_once = _FEWEST_AT_ONCE
        self._changes: list[Change] = []
        """Those that no passage has yet."""

    def add(self, levels: Floats, rows: int) -> None:
        """It overwrites the levels of earlier passages, since new memory would cost more than all else here."""
        keep_from = max(0, self._next - _BEFORE)
        kept = self._levels[keep_from - self._first :]
        if (total := len(kept) + len(levels)) > len(self._room):
            self._room = np.empty((total + 2 * _BEFORE, *levels.shape[1:]), np.float32)
        self._room[: len(kept)], self._room[len(kept) : total] = kept, levels
        self._levels, self._first, self.rows = self._room[:total], keep_from, self.rows + rows

    @property
    def _known(self) -> int:
        return self._first + len(self._levels)

    def _held(self, start: int, stop: int) -> Floats:
        return self._levels[max(0, start - self._first) : stop - self._first]

    def passages(self, noise: Noise, ended: bool) -> list[Passage]:
        if self._backdrop is None:
            if not self._known or (self._known < LASTING_PERIODS and not ended):
                return []
            self._learn(noise)
        passages: list[Passage] = []
        while self._next < self._known:
            first, backdrop = self._next, self._backdrop
            assert backdrop
            if (gains := self._advance(backdrop, noise, ended)) is None:
                break
            if not len(gains):
                continue
            if passages and passages[-1].backdrop is backdrop:
                last = passages.pop()
                first, gains, self._changes = last.first_period, np.concatenate((last.gains, gains)), last.changes
            passages.append(Passage(first, backdrop, gains, self._held(first, self._next), self._changes))
            self._changes = []
        return passages

    def _advance(self, backdrop: Backdrop, noise: Noise, ended: bool) -> Floats | None:
        """Gives the gains of the next periods in which nothing changes, or makes a change, or must wait."""
        now, start = self._next, max(0, self._next - _BEFORE)
        count = min(self._at_once, self._known - now)
        held = self._held(start, now + count + _AROUND)
        periods, ends = held[:, QUIET], self._ends(start, start + len(held), ended)
        gains = Gains(held, backdrop.probes, backdrop.expected, noise.period_spread, ends)
        own = slice(now - start, now - start + count)
        numbers = np.arange(now, now + count)
        must_wait = self._must_wait(gains, own, numbers) & (not ended)
        must_learn = self._must_learn(gains, own, numbers)
        is_due = self._is_refresh_due(numbers)
        scaled = periods[: own.stop]
        if gains.has_changed.any():
            scaled = np.divide(scaled, gains.highest[: own.stop, np.newaxis])
        may_be_new = self._may_be_new(scaled, backdrop, own, numbers)
        is_halt, fates = must_wait | must_learn, None
        if backdrop.steadies:
            fates = self._fates(self._held(start, now + count), gains, backdrop, noise, start)
            is_halt |= (fates.missed[own] | fates.has_swelled[own]).any(axis=1)
        count = int(is_halt.argmax()) if is_halt.any() else count
        # Most of these looks change nothing, so they are taken in passing.
        for step in np.flatnonzero((is_due | may_be_new)[:count]).tolist():
            before = scaled[: own.start + step]
            refreshed = refreshed_backdrop(before, backdrop, self._wraps) if is_due[step] else None
            found = self._new_steadies(before, now + step, backdrop) if may_be_new[step] else []
            if not (refreshed or found):
                continue
            if step:
                count = step
                break
            if refreshed:
                self._changes += map(Change, backdrop.steadies, refreshed.steadies)
                self._backdrop, self._refreshed_at = refreshed, now
            else:
                self._begin(found, before, backdrop)
            return gains.highest[:0]
        if count:
            self._next += count
            self._at_once = 4 * count if count == self._at_once else max(_FEWEST_AT_ONCE, count, self._at_once // 2)
            return gains.highest[own][:count]
        if must_wait[0]:
            return None
        if must_learn[0] or fates is None:
            self._learn(noise)
        elif fates.missed[own.start].any():
            self._end(fates.missed[own.start], fates.has_spread[own.start], backdrop)
        else:
            self._swell(fates.growth[own.start] * fates.has_swelled[own.start], backdrop)
        return gains.highest[:0]

    def _ends(self, start: int, stop: int, ended: bool) -> Ends:
        """A rise that is nearly all of a short stretch is a burst."""
        most = LASTING_PERIODS if self._known >= LASTING_PERIODS else self._known * 3 // 4
        return Ends(most if start == 0 else 0, min(most, self._known * 3 // 4) if ended and stop == self._known else 0)

    def _cores_of(self, backdrop: Backdrop) -> Cores:
        if self._cores is None or self._cores.backdrop is not backdrop:
            self._cores = Cores(backdrop)
        return self._cores

    def _fates(self, periods: Floats, gains: Gains, backdrop: Backdrop, noise: Noise, first: int) -> Fates:
        """Periods from before the backdrop was learnt tell nothing, and no period is followed twice."""
        fates = Fates(periods, gains, self._cores_of(backdrop), noise.period_spread)
        young = fates.missed[: max(0, self._learnt_at + STILL_PERIODS - first)]
        young[young > 1] = 0
        fates.has_swelled[: max(0, self._swelled_at + 1 - first)] = False
        return fates

    def _must_wait(self, gains: Gains, own: slice, numbers: NDArray[np.intp]) -> NDArray[np.bool_]:
        """A change of the whole band can only be judged by how long it lasts."""
        is_odd = np.pad(gains.has_changed, 1)
        is_open = (is_odd[:-2] | is_odd[1:-1] | is_odd[2:] | gains.has_fallen)[own]
        return np.asarray(numbers + np.where(is_open, _AROUND, 2) > self._known)

    def _must_learn(self, gains: Gains, own: slice, numbers: NDArray[np.intp]) -> NDArray[np.bool_]:
        age = numbers - self._learnt_at
        if not (gains.has_changed.any() or gains.has_fallen.any()):
            return np.zeros(len(age), np.bool_)
        return (lasts(gains.has_changed)[own] & (age > 0)) | (lasts(gains.has_fallen)[own] & (age >= _SETTLING_PERIODS))

    def _is_refresh_due(self, numbers: NDArray[np.intp]) -> NDArray[np.bool_]:
        age = numbers - self._learnt_at
        is_regular = (age % _REFRESH_PERIODS == 0) | (age == _SETTLING_PERIODS)
        return np.asarray(is_regular & (age > 0) & (numbers > self._refreshed_at))

    def _may_be_new(
        self, scaled: Floats, backdrop: Backdrop, own: slice, numbers: NDArray[np.intp]
    ) -> NDArray[np.bool_]:
        """Whether some column was raised in all of the last periods. That is asked once in so many."""
        is_asked = (numbers % STILL_PERIODS == 0) & (numbers >= self._learnt_at + STILL_PERIODS)
        is_asked &= numbers > self._searched_at
        if len(steps := np.flatnonzero(is_asked)):
            groups = scaled[own.start + steps[0] - STILL_PERIODS : own.start + steps[-1]]
            least = groups.reshape(len(steps), STILL_PERIODS, -1).min(axis=1)
            is_asked[steps] = (least > LEAST_RATIO * backdrop.allowed).any(axis=1)
        return np.asarray(is_asked)

    def _learn(self, noise: Noise) -> None:
        """From the periods ahead, as at the start."""
        held = self._held(self._next, self._next + LASTING_PERIODS)
        rows = min(self.rows - self._next * PERIOD_ROWS, len(held) * PERIOD_ROWS)
        if len(held) > 1 and 0 < rows % PERIOD_ROWS < PERIOD_ROWS // 2:  # its level could be far too low by chance
            held, rows = held[:-1], rows - rows % PERIOD_ROWS
        old = list(self._backdrop.steadies) if self._backdrop else []
        self._backdrop = learnt_backdrop(held, rows - _LAST_ROW_LACKS, noise, self._wraps)
        self._learnt_at = self._next
        for steady in self._backdrop.steadies:
            if same := next(filter(steady.is_like, old), None):
                old.remove(same)
            self._changes.append(Change(same, steady))
        self._changes += [Change(steady, None) for steady in old]

    def _new_steadies(self, before: Floats, period: int, backdrop: Backdrop) -> list[SteadySignal]:
        held = self._held(period - STILL_PERIODS, period)
        found = new_steadies(before[-STILL_PERIODS:], held, backdrop, self._wraps)
        return [steady for steady in found if self._restless_until[steady.top_column] <= period]

    def _begin(self, found: list[SteadySignal], before: Floats, backdrop: Backdrop) -> None:
        self._backdrop = Backdrop(backdrop.floor, backdrop.steadies + found, backdrop.margin)
        for steady in found:
            own = before[-2 * STILL_PERIODS :, steady.columns] - backdrop.expected[steady.columns]
            is_there = np.append(False, own @ steady.level > steady.level @ steady.level / 2)
            self._changes.append(Change(None, steady, max(STILL_PERIODS, int(is_there[::-1].argmin()))))
        self._searched_at = self._next

    def _end(self, missed: NDArray[np.intp], has_spread: NDArray[np.bool_], backdrop: Backdrop) -> None:
        """One at a time, the clearest first, since those that lie under it seem to have gone with it."""
        number = int((self._cores_of(backdrop).clarities * (missed > 0)).argmax())
        ended = backdrop.steadies[number]
        others = [steady for steady in backdrop.steadies if steady is not ended]
        self._backdrop = Backdrop(backdrop.floor, others, backdrop.margin)
        self._changes.append(Change(ended, None, int(missed[number]) - 1))
        if has_spread[number]:
            self._restless_until[ended.core] = self._next + _RESTLESS_PERIODS

    def _swell(self, growth: NDArray[np.floating], backdrop: Backdrop) -> None:
        steadies = [
            replace(steady, level=steady.level * np.float32(1 + share)) if share else steady
            for steady, share in zip(backdrop.steadies, growth.tolist(), strict=True)
        ]
        self._changes += map(Change, backdrop.steadies, steadies)
        self._backdrop, self._swelled_at = Backdrop(backdrop.floor, steadies, backdrop.margin), self._next
