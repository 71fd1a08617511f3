"""Telling from when samples arrive that a radio does not run at the rate that it was asked for."""

from collections import deque
from typing import NamedTuple

_SPAN_S, _PROVING_SPANS, _MOST_SPANS = 0.2, 25, 150
_JITTER_S, _TOLERANCE = 0.08, 0.005


class _Point(NamedTuple):
    lag_s: float
    """The time since the start, less the time that the samples so far should have taken."""
    time_s: float
    samples: int


class ArrivalRate:
    """Lumps and stalls only ever delay samples, so it follows the least lag in each stretch of time."""

    def __init__(self, rate: float, now: float) -> None:
        self._rate, self._start, self._samples = rate, now, 0
        self._points: deque[_Point] = deque(maxlen=_MOST_SPANS)
        self._span_ends = now
        self.has_verdict = False
        self.other_rate: float | None = None
        """The rate at which samples arrive, while that is plainly not the expected one."""

    def note(self, now: float, samples: int) -> None:
        self._samples += samples
        point = _Point(now - self._start - self._samples / self._rate, now, self._samples)
        if now < self._span_ends:
            self._points[-1] = min(self._points[-1], point)
            return
        if len(self._points) >= 6:
            self._judge()
        self._points.append(point)
        self._span_ends = now + _SPAN_S

    def _judge(self) -> None:
        """A single stall or loss moves the lag once. A wrong rate moves it from each third of the time to the next."""
        points, third = list(self._points), len(self._points) // 3
        first, middle, last = min(points[:third]), min(points[third:-third]), min(points[-third:])
        drifts = {_drift(first, middle), _drift(middle, last)}
        # A backlog that drains also looks fast, but cannot hold samples from the future.
        if drifts == {1} or (drifts == {-1} and last.lag_s < -_JITTER_S):
            self.has_verdict, self.other_rate = True, (last.samples - first.samples) / (last.time_s - first.time_s)
        elif drifts == {0} and (self.other_rate or len(points) >= _PROVING_SPANS):
            self.has_verdict, self.other_rate = True, None


def _drift(earlier: _Point, later: _Point) -> int:
    """1 if the lag grows, -1 if it shrinks, 0 if it holds."""
    change = later.lag_s - earlier.lag_s
    if abs(change) <= _JITTER_S + _TOLERANCE * (later.time_s - earlier.time_s):
        return 0
    return 1 if change > 0 else -1
