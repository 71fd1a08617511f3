"""Joining signals that follow each other on one frequency, as the pulses of a keyed transmission do."""

from collections.abc import Sequence

from .kinship import TOGETHER_ROWS
from .signal import Signal

_MOST_POWER_RATIO = 100.0


class Merging:
    """Takes signals in the order in which they closed. With no gap, it joins none."""

    def __init__(self, gap_samples: float, most_samples: float, row_samples: int) -> None:
        self.held: list[Signal] = []
        self._gap_samples, self._most_samples, self._row_samples = gap_samples, most_samples, row_samples

    def _may_follow(self, earlier: Signal, later: Signal) -> bool:
        """By what is known of the later one from its first row on."""
        row, low, high, power = later.onset
        is_soon = row >= earlier.last_row - TOGETHER_ROWS and row > earlier.first_row
        is_soon = is_soon and later.start_sample <= earlier.stop_sample + self._gap_samples
        touches = low <= earlier.high + 1 and high >= earlier.low - 1
        return is_soon and touches and power < _MOST_POWER_RATIO * earlier.power

    def add(self, signal: Signal) -> None:
        before = [each for each in reversed(self.held) if self._may_follow(each, signal)] if self._gap_samples else []
        for earlier in before:
            earlier.due_row = max(earlier.due_row, signal.due_row)
        for earlier in before:
            is_comparable = earlier.power / _MOST_POWER_RATIO < signal.power < _MOST_POWER_RATIO * earlier.power
            if not (is_comparable and earlier.shares_band(signal)):
                continue
            if signal.stop_sample - earlier.start_sample > self._most_samples:
                earlier.is_continued = signal.is_continued = True
                break
            earlier.absorb(signal)
            earlier.on_rows += signal.on_rows
            earlier.measure()
            return
        self.held.append(signal)

    def reach_of(self, signal: Signal, pending: Sequence[Signal]) -> int:
        """Where a held signal stops, if it is joined by those that it waits for."""
        return max([signal.stop_sample, *(each.stop_sample for each in pending if self._may_follow(signal, each))])

    def _due_row(self, signal: Signal) -> float:
        return max(signal.due_row, (signal.stop_sample + self._gap_samples) / self._row_samples)

    def release(self, settled_row: int, pending: Sequence[Signal]) -> list[Signal]:
        """Every signal that starts before `settled_row` has been added or is `pending`, and none is due before it."""
        if not self._gap_samples:
            untouched, self.held = self.held, []
            return untouched
        released = {
            signal
            for signal in self.held
            if self._due_row(signal) < settled_row and not any(self._may_follow(signal, each) for each in pending)
        }
        self.held = [signal for signal in self.held if signal not in released]
        return sorted(released, key=lambda signal: (self._due_row(signal), signal.onset))
