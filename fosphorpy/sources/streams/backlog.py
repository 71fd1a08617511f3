"""How much of a stream has been made and has not yet arrived, told from when its bytes come."""

import math

_LEAST_SPAN_S, _LEAST_FALL = 0.25, 0.03
_CLOCK_DRIFT = 2e-4


class Backlog:
    """The lag is the time gone less the time that the bytes so far last. A stall adds to it, and so does a loss.

    Only a backlog drains, so a lag that has stopped falling is taken for a loss.
    """

    def __init__(self, bytes_a_second: float, buffer_bytes: int, now: float) -> None:
        self.buffer_s = buffer_bytes / bytes_a_second
        self._bytes_a_second, self._span_s = bytes_a_second, max(_LEAST_SPAN_S, 1.2 * self.buffer_s)
        self._heard = self._span_began = now
        self._lag = 0.0
        self._least = self._least_in_span = self._least_in_last_span = math.inf
        self.is_draining = self.has_just_stalled = False

    def note(self, now: float, count: int) -> None:
        waited, self._heard = now - self._heard, now
        self._lag += waited - count / self._bytes_a_second
        self._least = min(self._least + _CLOCK_DRIFT * waited, self._lag)
        self.has_just_stalled = waited > 2 * self.buffer_s + 0.05
        if self.has_just_stalled:
            self._span_began, self._least_in_span, self._least_in_last_span = now, math.inf, math.inf
        self._least_in_span = min(self._least_in_span, self._lag)
        has_fallen = self._least_in_span < self._least_in_last_span - _LEAST_FALL * self._span_s
        self.is_draining |= has_fallen
        if now - self._span_began > self._span_s:
            self.is_draining, self._span_began = has_fallen, now
            self._least_in_last_span, self._least_in_span = self._least_in_span, math.inf

    def waiting_bytes(self, now: float) -> int:
        """0 while it is no more than the buffer that is being filled."""
        seconds = self._lag + now - self._heard - self._least
        return round(seconds * self._bytes_a_second) if seconds > 1.2 * self.buffer_s + 0.02 else 0
