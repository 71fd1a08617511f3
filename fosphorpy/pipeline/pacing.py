"""How much to read and when: arithmetic on given times, with no clock and no thread of its own."""

import math

TICK_S = 1 / 60
PIPE_HEADROOM = 1.1
_MOST_DOUBLINGS = 7


class FilePace:
    """Plays a file at a set number of samples a second."""

    _MOST_BEHIND_S = 0.25

    def __init__(self) -> None:
        self._owed = 0.0
        self._then: float | None = None

    def restart(self) -> None:
        self._owed, self._then = 0.0, None

    def allowance(self, now: float, rate: float) -> int:
        """Samples that are due. An engine that cannot keep up plays slower, and does not catch up."""
        elapsed = TICK_S if self._then is None else now - self._then
        self._owed = min(self._owed + elapsed * rate, max(1.0, self._MOST_BEHIND_S * rate))
        self._then = now
        return int(self._owed)

    def took(self, samples: int) -> None:
        if self._then is not None:
            self._owed -= samples


class StreamPace(FilePace):
    """Spreads a stream's large reads over the time that they cover, without letting a delay build up."""

    _WINDOW_S = 1.0

    def __init__(self) -> None:
        super().__init__()
        self._least = math.inf
        self._window_ends = 0.0
        self._excess = 0.0

    def due(self, now: float, rate: float, backlog: int) -> int:
        self._least = min(self._least, backlog)
        if now >= self._window_ends:
            # The least backlog of a whole window is delay, and is read at once.
            self._excess = self._least if self._window_ends else 0
            self._least, self._window_ends = math.inf, now + self._WINDOW_S
        self._excess = min(max(self._excess, backlog - rate * self._WINDOW_S), backlog)
        self.allowance(now, rate * PIPE_HEADROOM)
        self._owed = min(self._owed, backlog)  # unused allowance is not carried over
        return int(self._owed + self._excess)

    def took(self, samples: int) -> None:
        from_excess = min(samples, self._excess)
        self._excess -= from_excess
        self._owed = max(0, self._owed - (samples - from_excess))


class Shedding:
    """Gives up overlap while a live source outruns the engine, and takes it back when there is room."""

    _MEASURE_S, _CALM_S, _MOST_BEHIND_S = 0.25, 5.0, 1.0

    def __init__(self) -> None:
        self.most_queued = math.inf
        """In samples. Once no overlap is left, samples are dropped sooner than be late."""
        self._doublings = 0
        self._without_overlap = False
        self._calm_since = -math.inf
        self._measuring: tuple[float, int, int] | None = None

    def observe(self, now: float, done: int, queued: int, behind: bool, fill: float) -> None:
        """Before each read: the samples processed and waiting, whether more is due than is read, the queue's share."""
        if fill > 0.5:
            self._doublings, self._calm_since = _MOST_DOUBLINGS, now
        elif self._doublings and now - self._calm_since > self._CALM_S:
            self._doublings, self._calm_since = self._doublings - 1, now
        if not behind:
            self._measuring, self.most_queued = None, math.inf
        elif self._measuring is None:
            self._measuring = now, done, queued
        elif (seconds := now - self._measuring[0]) > self._MEASURE_S:
            processed, growth = max(1, done - self._measuring[1]), queued - self._measuring[2]
            if self._without_overlap:
                self.most_queued = processed / seconds * self._MOST_BEHIND_S
            elif growth > 0:
                self._doublings += math.ceil(math.log2(1.25 * (processed + growth) / processed))
            self._measuring, self._calm_since = None, now

    def hop(self, hop: int, fft_size: int) -> int:
        self._doublings = min(self._doublings, math.ceil(math.log2(fft_size / hop)))
        self._without_overlap = hop << self._doublings >= fft_size
        return min(hop << self._doublings, fft_size)
