"""Sweeps to blocks: from the tool's time stamps to places in the input, which only ever rise."""

import logging
import time
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ...core.sweep_block import SweepBlock
from ...core.sweeps import PACE_SPACINGS, TICKS_PER_S, SweepTuning, first_length, is_pause, lengths_after
from ...core.units import format_utc
from .assembly import Sweeps
from .rows import HACKRF, RTL

log = logging.getLogger(__name__)
_HACKRF_HZ_PER_S = 8e9
_STEP_BACK_S = 1.0
"""A clock that goes back by less is only being corrected."""
_MOST_HELD_BYTES = 32 << 20
_NEW_PACE = 1.7
_REST_S, _WHOLE_SECOND_REST_S = 0.09, 1.1
"""After so long a rest, no further sweep can have the newest stamp."""
_NO_SPACINGS = np.empty(0, np.int64)


class Clock:
    """Sweeps that share a stamp are spread up to the next one, so the newest wait for it."""

    def __init__(self, name: str, times_arrival: bool) -> None:
        self.doubt = ""
        self._name, self._times_arrival = name, times_arrival
        self._held: Sweeps | None = None
        self._epoch: float | None = None
        """Unix time of place 0."""
        self._last_stamp = -np.inf
        self._has_stamps = True
        self._tuning: SweepTuning | None = None
        self._spacings = _NO_SPACINGS
        self._last: tuple[int, int] | None = None
        """The start and the length of the last sweep, unless the stretch that it was in has ended."""
        self._position = 0
        """Where the last block stops."""

    def take(self, sweeps: Sweeps) -> Iterator[SweepBlock]:
        if sweeps.times is None:
            self._has_stamps = False
            if not self._times_arrival:
                self.doubt = "it has no times, so a HackRF's 8 GHz a second is assumed"
            sweeps = sweeps._replace(times=np.full(len(sweeps.levels), time.time() if self._times_arrival else 0.0))
        if self._held and self._held.bins != sweeps.bins:
            yield from self.flush()
        stamps = _stamps(sweeps)
        backs = np.flatnonzero(np.diff(stamps, prepend=self._last_stamp) < -_STEP_BACK_S).tolist()
        for first, stop in pairwise(sorted({0, *backs, len(stamps)})):
            if first in backs:
                yield from self._step_back(float(stamps[first]))
            self._held = _joined(self._held, _part(sweeps, slice(first, stop)))
        self._last_stamp = stamps[-1]
        yield from self._release(PACE_SPACINGS + 1)

    def rest(self, seconds: float, is_late: bool) -> Iterator[SweepBlock]:
        """No byte has come for so long. If the first sweep `is_late`, one spacing will do for the pace."""
        if not (held := self._held):
            return
        is_slow = held.tool == RTL or (self._last is not None and self._last[1] > TICKS_PER_S)
        if seconds >= (_REST_S if is_slow or (_stamps(held) % 1).any() else _WHOLE_SECOND_REST_S):
            yield from self.flush()
        elif is_late:
            yield from self._release(1)

    def flush(self) -> Iterator[SweepBlock]:
        """Gives up waiting for the next stamp."""
        held, self._held = self._held, None
        if held:
            yield from self._blocks(held, self._starts(held))

    def finish(self) -> Iterator[SweepBlock]:
        yield from self.flush()
        yield from self._end_stretch()

    def _release(self, least_spacings: int) -> Iterator[SweepBlock]:
        """All but those with the newest stamp, once there are enough to tell the pace."""
        assert self._held
        held, stamps = self._held, np.maximum.accumulate(_stamps(self._held))
        firsts = np.flatnonzero(np.diff(stamps, prepend=-np.inf))
        if not self._has_stamps or held.levels.nbytes > _MOST_HELD_BYTES:
            yield from self.flush()
        elif len(firsts) > (1 if self._has_pace(held) else least_spacings):
            self._held = _part(held, slice(firsts[-1], None))
            yield from self._blocks(_part(held, slice(firsts[-1])), self._starts(held)[: firsts[-1]])

    def _has_pace(self, sweeps: Sweeps) -> bool:
        return bool(self._tuning and self._tuning.bins == sweeps.bins and len(self._spacings))

    def _step_back(self, stamp: float) -> Iterator[SweepBlock]:
        yield from self.finish()
        if not self.doubt:
            log.warning("%s: its clock goes back to %s; the time axis goes on", self._name, format_utc(stamp))
        self.doubt, self._epoch = "its clock goes back", stamp - (self._position + 1) / TICKS_PER_S

    def _guessed_length(self, sweeps: Sweeps) -> int:
        """rtl_power reports once a second at most."""
        seconds = len(sweeps.bins) * sweeps.bins.step_hz / _HACKRF_HZ_PER_S if sweeps.tool == HACKRF else 1
        return max(2, round(seconds * TICKS_PER_S))

    def _starts(self, sweeps: Sweeps) -> NDArray[np.int64]:
        stamps, guess = _stamps(sweeps), self._guessed_length(sweeps)
        self._epoch = float(stamps[0]) if self._epoch is None else self._epoch
        ticks = np.maximum.accumulate(np.rint((stamps - self._epoch) * TICKS_PER_S).astype(np.int64))
        least = 1 if self._has_stamps else guess // 2 if self._times_arrival else guess
        if self._has_stamps:
            ticks = _spread(ticks, self._last[1] if self._last and self._has_pace(sweeps) else None, guess)
        earliest, offsets = self._last[0] + least if self._last else self._position, least * np.arange(len(ticks))
        return np.maximum.accumulate(np.maximum(ticks - offsets, earliest)) + offsets

    def _blocks(self, sweeps: Sweeps, starts: NDArray[np.int64]) -> Iterator[SweepBlock]:
        """One for each stretch without a pause."""
        if self._tuning and self._tuning.bins != sweeps.bins:
            yield from self._end_stretch(int(starts[0]))
            self._tuning, self._spacings = None, _NO_SPACINGS
        spacings = np.diff(starts, prepend=self._last[0]) if self._last else np.diff(starts)
        lengths = self._lengths(spacings, self._guessed_length(sweeps))
        afters = np.flatnonzero(is_pause(spacings, lengths[:-1])) + (0 if self._last else 1)
        lengths, pauses = lengths[-len(starts) :], set(afters.tolist())
        for first, stop in pairwise(sorted({0, *pauses, len(starts)})):
            if first in pauses:
                yield from self._end_stretch()
            own, length = slice(first, stop), int(lengths[stop - 1])
            period = round(np.diff(starts[own]).mean()) if stop - first > PACE_SPACINGS else length
            if not (self._tuning and 1 / _NEW_PACE < period / self._tuning.period < _NEW_PACE):
                self._tuning = SweepTuning.of(sweeps.bins, period)
            self._position = self._position if self._last else int(starts[first])
            self._last = int(starts[stop - 1]), length
            yield self._block(self._last[0] + 1, sweeps.levels[own], starts[own], lengths[own])

    def _lengths(self, spacings: NDArray[np.int64], guess: int) -> NDArray[np.int64]:
        """Of the sweeps before and after these spacings. The very first go by those that follow them."""
        known = np.concatenate((self._spacings, spacings))
        padding = np.full(PACE_SPACINGS - len(self._spacings), first_length(known) if len(known) else guess)
        self._spacings = known[-PACE_SPACINGS:]
        return lengths_after(np.concatenate((padding, known)))

    def _end_stretch(self, next_start: int | None = None) -> Iterator[SweepBlock]:
        """A block stops just after its last sweep's start, so the rest of that sweep's time is still to come."""
        if self._last:
            stop, self._last = min(sum(self._last), next_start or sum(self._last)), None
            yield self._block(stop, np.empty(0, np.float32), _NO_SPACINGS, _NO_SPACINGS)

    def _block(
        self, stop: int, levels: NDArray[np.float32], starts: NDArray[np.int64], lengths: NDArray[np.int64]
    ) -> SweepBlock:
        assert self._tuning and self._epoch is not None
        position, self._position = self._position, stop
        unix = self._epoch + position / TICKS_PER_S if self._has_stamps or self._times_arrival else None
        return SweepBlock.of(self._tuning, position, stop, levels, starts, lengths, unix)


def _stamps(sweeps: Sweeps) -> NDArray[np.float64]:
    assert sweeps.times is not None
    return sweeps.times


def _part(sweeps: Sweeps, which: slice) -> Sweeps:
    return sweeps._replace(levels=sweeps.levels[which], times=_stamps(sweeps)[which])


def _joined(first: Sweeps | None, later: Sweeps) -> Sweeps:
    if first is None:
        return later
    return later._replace(
        levels=np.vstack((first.levels, later.levels)), times=np.append(_stamps(first), _stamps(later))
    )


def _spread(ticks: NDArray[np.int64], last_length: int | None, guess: int) -> NDArray[np.int64]:
    """Equal ones evenly up to the next; or before a pause, and at the end, at the usual pace."""
    firsts = np.flatnonzero(np.diff(ticks, prepend=ticks[0] - 1))
    counts, spans = np.diff(firsts, append=len(ticks)), np.diff(ticks[firsts])
    steps = spans / counts[:-1]
    usual = last_length or (np.median(steps) if len(steps) else min(guess, TICKS_PER_S / counts[0]))
    steps = np.append(np.where(is_pause(spans, usual * counts[:-1]), usual, steps), usual)
    return ticks + ((np.arange(len(ticks)) - np.repeat(firsts, counts)) * np.repeat(steps, counts)).astype(np.int64)
