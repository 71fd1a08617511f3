"""Holding signals that have ended until all that may belong with them has ended too."""

from collections import deque
from itertools import combinations

from ...engines.tiles import PERIOD_ROWS
from . import kinship
from .backdrop import Steady
from .learning import STILL_PERIODS
from .signal import CLEAR_SIGNAL, KEPT_ROWS, NEVER, Signal

_WAIT_ROWS = 2 * kinship.TOGETHER_ROWS
_WEAK_WAIT_ROWS = (2 * STILL_PERIODS + 1) * PERIOD_ROWS
"""By then a weak signal that goes on has become steady."""
MOST_WAIT_ROWS = KEPT_ROWS
_REACH_ROWS = 64
"""How long before a signal's start another may have closed, and still belong with it."""
_MOST_COMPARED = 64
_SWELL = 2.5


def _due_row(signal: Signal) -> int:
    wait = MOST_WAIT_ROWS if signal.has_company else _WEAK_WAIT_ROWS if signal.ratio < CLEAR_SIGNAL else _WAIT_ROWS
    return signal.closed_row + wait


class Grouping:
    """Takes signals in order of `closed_row`, and gives them in that order."""

    def __init__(self, mirrored_columns: int | None, most_samples: float) -> None:
        """`mirrored_columns` are those of the whole band, if a receiver's images can be in it."""
        self.held: deque[Signal] = deque()
        self._mirrored_columns, self._most_samples = mirrored_columns, most_samples
        self._steadies: deque[tuple[int, Steady]] = deque()

    def note_steady(self, row: int, steady: Steady) -> None:
        """The pieces in which it was seen until this row are no signals of their own."""
        self._steadies.append((row, steady))

    def add(self, signal: Signal) -> None:
        while (near := self._near(signal)) and (kin := self._kin(signal, near)):
            for other in kin:
                self._forget(other)
                signal.absorb(other)
                signal.on_power = max(signal.on_power, other.on_power)
                signal.tones = signal.tones or other.tones
            signal.on_rows = signal.last_row - signal.first_row + 1
            signal.measure()
        if not any(not other.is_weak and kinship.is_fringe_of(signal, other) for other in near):
            self.held.append(signal)
        for other in near:
            if not signal.is_weak and kinship.is_fringe_of(other, signal):
                self._forget(other)

    def _forget(self, signal: Signal) -> None:
        """It is near the end."""
        del self.held[-1 - next(back for back, each in enumerate(reversed(self.held)) if each is signal)]

    def _near(self, signal: Signal) -> list[Signal]:
        near = []
        for other in reversed(self.held):
            if (
                other.closed_row < signal.first_row - _REACH_ROWS
                or other.closed_row + MOST_WAIT_ROWS < signal.closed_row
            ):
                break
            length = max(signal.stop_sample, other.stop_sample) - min(signal.start_sample, other.start_sample)
            if _due_row(other) >= signal.closed_row and length <= self._most_samples:
                near.append(other)
                if len(near) == _MOST_COMPARED:
                    break
        return near

    def _kin(self, signal: Signal, near: list[Signal]) -> list[Signal]:
        for other in near:
            if self._is_part_of(signal, other) or self._is_part_of(other, signal):
                return [other]
            if kinship.alternate(other, signal):
                signal.tones = sorted({*(signal.tones or [signal.top]), *(other.tones or [other.top])})
                return [other]
            if kinship.hands_over(other, signal) and (first := self._tone_before(other, signal)):
                signal.tones = sorted((signal.top, other.top))
                return [other, first]
        together = [other for other in near if other.first_row >= signal.first_row - kinship.TOGETHER_ROWS]
        for pair in combinations(sorted(together[:16], key=lambda other: other.top), 2):
            lower, main, upper = sorted((*pair, signal), key=lambda each: each.top)
            if kinship.are_sidebands(lower, upper, main):
                return list(pair)
        return []

    def _is_part_of(self, part: Signal, whole: Signal) -> bool:
        if self._mirrored_columns and kinship.is_image_of(part, whole, self._mirrored_columns):
            return True
        return kinship.is_piece_of(part, whole) or kinship.is_tone_of(part, whole)

    def _tone_before(self, middle: Signal, last: Signal) -> Signal | None:
        """The one that handed over to `middle`, if `last` returns to its frequency."""
        for first in reversed(self.held):
            if first.closed_row < middle.first_row - _REACH_ROWS:
                break
            is_held = _due_row(first) >= last.closed_row and last.stop_sample - first.start_sample <= self._most_samples
            if is_held and kinship.is_same_tone(first, last) and kinship.hands_over(first, middle):
                return first
        return None

    def release(self, row: int) -> list[Signal]:
        """Every signal that closes before `row` must have been added."""
        released = []
        while self.held and _due_row(self.held[0]) < row:
            signal = self.held.popleft()
            if signal.ratio >= CLEAR_SIGNAL or self._stands_alone(signal):
                released.append(signal)
        oldest = min(row, self.held[0].closed_row if self.held else NEVER)
        while self._steadies and self._steadies[0][0] < oldest - _WEAK_WAIT_ROWS:
            self._steadies.popleft()
        return released

    def _stands_alone(self, faint: Signal) -> bool:
        """Real noise swells for moments, so what is both weak and brief is no signal."""
        is_swell = (
            faint.is_weak or faint.power < _SWELL * faint.noise
        ) and faint.last_row - faint.first_row < PERIOD_ROWS
        return not is_swell and not any(self._became(faint, *each) for each in self._steadies)

    @staticmethod
    def _became(piece: Signal, row: int, steady: Steady) -> bool:
        is_just_before = row - _WEAK_WAIT_ROWS <= piece.first_row and piece.last_row < row <= _due_row(piece)
        return is_just_before and steady.columns[0] - 1 <= piece.top <= steady.columns[-1] + 1
