"""Joining signals that follow each other on one frequency, as the pulses of a keyed transmission do."""

from collections.abc import Sequence

from .kinship import TOGETHER_ROWS
from .signal import Signal

_LIKE_POWER = 100.0


class Merging:
    """Takes signals in the order in which they closed. With no gap, it joins none."""

    def __init__(self, gap_samples: float, most_samples: float, row_samples: int) -> None:
        self.held: list[Signal] = []
        self._gap_samples, self._most_samples, self._row_samples = gap_samples, most_samples, row_samples

    def _may_follow(self, earlier: Signal, later: Signal) -> bool:
        """By what is known of the later one from its first row on."""
        row, low, high = later.onset
        is_soon = row >= earlier.last_row - TOGETHER_ROWS and row > earlier.first_row
        is_soon = is_soon and later.start_sample <= earlier.stop_sample + self._gap_samples
        return is_soon and low <= earlier.high + 1 and high >= earlier.low - 1

    def add(self, signal: Signal) -> None:
        for earlier in reversed(self.held if self._gap_samples else ()):
            shares_band = -2 * earlier.columns_from(signal) >= min(earlier.width, signal.width)
            is_alike = earlier.power < _LIKE_POWER * signal.power < _LIKE_POWER**2 * earlier.power
            fits = signal.stop_sample - earlier.start_sample <= self._most_samples
            if shares_band and fits and is_alike and self._may_follow(earlier, signal):
                earlier.absorb(signal)
                earlier.on_rows += signal.on_rows
                earlier.measure()
                return
        self.held.append(signal)

    def release(self, settled_row: int, pending: Sequence[Signal]) -> list[Signal]:
        """Every signal that starts before `settled_row` has been added, or is `pending`."""
        if not self._gap_samples:
            untouched, self.held = self.held, []
            return untouched
        latest = settled_row * self._row_samples - self._gap_samples
        released = {
            signal
            for signal in self.held
            if signal.stop_sample < latest and not any(self._may_follow(signal, each) for each in pending)
        }
        self.held = [signal for signal in self.held if signal not in released]
        return sorted(released, key=lambda signal: (signal.stop_sample, signal.onset))
