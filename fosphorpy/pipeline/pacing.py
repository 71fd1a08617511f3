"""How much to read and when: arithmetic on given times, with no clock and no thread of its own."""

import math

TICK_S = 1 / 60
PIPE_HEADROOM = 1.1


class Playback:
    """Plays a file at a set number of samples a second."""

    _MOST_BEHIND_S = 0.25

    def __init__(self) -> None:
        self._owed = 0.0
        self._then: float | None = None

    def restart(self) -> None:
        self._owed, self._then = 0.0, None

    def allowance(self, now: float, rate: float) -> int:
        """Samples that are due. An engine that cannot keep up plays slower, and never sprints afterwards."""
        elapsed = TICK_S if self._then is None else now - self._then
        self._owed = min(self._owed + elapsed * rate, max(1.0, self._MOST_BEHIND_S * rate))
        self._then = now
        return int(self._owed)

    def took(self, samples: int) -> None:
        self._owed -= samples


class Smoother(Playback):
    """Spreads a stream's lumps over the time they cover, without letting a delay build up."""

    _WINDOW_S = 1.0

    def __init__(self) -> None:
        super().__init__()
        self._least = math.inf
        self._window_ends = 0.0
        self._excess = 0.0

    def due(self, now: float, rate: float, backlog: int) -> int:
        self._least = min(self._least, backlog)
        if now >= self._window_ends:
            # A backlog that never emptied in a whole window is no lump, just delay.
            self._excess = self._least if self._window_ends else 0
            self._least, self._window_ends = math.inf, now + self._WINDOW_S
        self._excess = min(max(self._excess, backlog - rate * self._WINDOW_S), backlog)
        self.allowance(now, rate * PIPE_HEADROOM)
        self._owed = min(self._owed, backlog)  # time spent waiting earns no sprint through the next lump
        return int(self._owed + self._excess)

    def took(self, samples: int) -> None:
        from_excess = min(samples, self._excess)
        self._excess -= from_excess
        self._owed = max(0, self._owed - (samples - from_excess))


class Shedding:
    """Gives up overlap while a live source outruns the engine, and takes it back when there is room."""

    def __init__(self) -> None:
        self._doublings = 0
        self._changed = self._busy = -math.inf

    def hop(self, now: float, fill: float, hop: int, fft_size: int) -> int:
        """`fill` is the share of the queue in use."""
        if fill > 0.1:
            self._busy = now
        if fill > 0.4 and now - self._changed > 0.15 and hop << self._doublings < fft_size:
            self._doublings, self._changed = self._doublings + 1, now
        elif self._doublings and now - max(self._busy, self._changed) > 5:
            self._doublings, self._changed = self._doublings - 1, now
        return min(hop << self._doublings, fft_size)
