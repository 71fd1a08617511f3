"""How much of a stream has been made and has not yet arrived, told from when its bytes come."""

import math
from collections import deque
from itertools import pairwise

_LEAST_SPAN_S, _SPANS, _LEVEL_SHARE = 0.25, 4, 0.03


class Backlog:
    """The lag is the time gone less the time that the bytes so far last, and the backlog is its rise over the usual.

    A backlog drains. So a lag that stays level is the usual one after a loss, and one that only grows is a lower rate.
    """

    def __init__(self, bytes_a_second: float, buffer_bytes: int, now: float) -> None:
        self.buffer_s = buffer_bytes / bytes_a_second
        self._bytes_a_second, self._span_s = bytes_a_second, max(_LEAST_SPAN_S, 1.2 * self.buffer_s)
        self._heard = self._span_began = now
        self._lag = 0.0
        self._usual = self._least_in_span = math.inf
        self._leasts: deque[float] = deque(maxlen=_SPANS)
        self._only_grows = self.has_just_stalled = False

    def note(self, now: float, count: int) -> None:
        if now - self._span_began > self._span_s:
            self._end_span(now)
        waited, self._heard = now - self._heard, now
        self.has_just_stalled = waited > 2 * self.buffer_s + 0.05
        self._lag += waited - count / self._bytes_a_second
        self._usual, self._least_in_span = min(self._usual, self._lag), min(self._least_in_span, self._lag)
        if self._only_grows and self._lag < self._leasts[-1]:
            self._only_grows = False

    def _end_span(self, now: float) -> None:
        leasts, step = self._leasts, _LEVEL_SHARE * self._span_s
        leasts.append(self._least_in_span)
        self._span_began, self._least_in_span = now, math.inf
        if len(leasts) == _SPANS:
            self._only_grows = all(later > earlier + step for earlier, later in pairwise(leasts))
            if max(leasts) - min(leasts) < _SPANS * step:
                self._usual = min(leasts)

    def waiting_bytes(self, now: float) -> int:
        """0 while it is no more than the buffer that is being filled, and a little jitter."""
        seconds = self._lag + now - self._heard - self._usual
        return round(seconds * self._bytes_a_second) if seconds > self.buffer_s + 0.05 and not self._only_grows else 0
