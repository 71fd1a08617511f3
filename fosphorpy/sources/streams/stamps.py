"""Counting a radio's losses from its time stamps. Several drivers lose samples without an overflow code."""

_LONGEST_LOSS_S = 60
_MOST_TRUST = 8


class Stamps:
    """They are believed as far as they have been right. SoapyRTLSDR 0.3.3's count bytes, and so run twice too fast."""

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._last: tuple[int, int] | None = None
        """The time and the length of the last read."""
        self._speed: int | None = None
        self._trust = 0
        """How much more often the stamps have lately been as expected than not."""

    def forget(self) -> None:
        self._last = None

    def lost_before(self, time_ns: int | None, samples: int, overflowed: bool) -> int | None:
        """None for a loss of unknown size."""
        last, self._last = self._last, None if time_ns is None else (time_ns, samples)
        if last is None or time_ns is None:
            return None if overflowed else 0
        elapsed, length = (time_ns - last[0]) * self._rate / 1e9, last[1]
        for speed in (1,) if self._speed == 1 else (1, 2):
            if not overflowed and abs(elapsed / speed - length) <= 2 + 1e-4 * length:
                self._speed, self._trust = speed, min(self._trust + 1, _MOST_TRUST)
                return 0
        if not overflowed:
            self._trust = max(self._trust - 1, -_MOST_TRUST)
            if self._trust < 0:
                return 0
        lost = round(elapsed / (self._speed or 1)) - length
        return lost if 0 < lost <= _LONGEST_LOSS_S * self._rate else None
