"""Holding signals that have ended until all that may belong with them has ended too."""

from collections import deque
from itertools import islice, product

from ...engines.tiles import PERIOD_ROWS
from . import kinship
from .backdrop import SteadySignal
from .learning import STILL_PERIODS
from .signal import CLEAR_SIGNAL, KEPT_ROWS, NEVER, Signal

_WAIT_ROWS = 2 * kinship.TOGETHER_ROWS
_WEAK_WAIT_ROWS = (2 * STILL_PERIODS + 1) * PERIOD_ROWS
"""By then a weak signal that goes on has become steady."""
MOST_WAIT_ROWS = KEPT_ROWS
_REACH_ROWS = 16
"""How long before a signal's start another may have closed, and still belong with it."""
_MOST_COMPARED = 48
_SWELL = 2.5


def _wait_rows(signal: Signal) -> int:
    return MOST_WAIT_ROWS if signal.has_company else _WEAK_WAIT_ROWS if signal.ratio < CLEAR_SIGNAL else _WAIT_ROWS


class Grouping:
    """Takes signals in order of `closed_row`, and gives them in that order."""

    def __init__(self, mirrored_columns: int, most_samples: int | None) -> None:
        """`mirrored_columns` are those of the whole band, if a receiver's images can be in it, and else none."""
        self.held: deque[Signal] = deque()
        self._mirrored_columns, self._most_samples = mirrored_columns, most_samples
        self._steadies: deque[tuple[int, SteadySignal]] = deque()

    def note_steady(self, row: int, steady: SteadySignal) -> None:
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
        if signal.is_weak and any(kinship.is_fringe_of(signal, other) for other in near):
            return
        for other in near:
            if other.is_weak and kinship.is_fringe_of(other, signal):
                self._forget(other)
        signal.due_row = signal.closed_row + _wait_rows(signal)
        self.held.append(signal)

    def _forget(self, signal: Signal) -> None:
        """It is near the end."""
        del self.held[-1 - next(back for back, each in enumerate(reversed(self.held)) if each is signal)]
        signal.due_row, signal.handed_from = -1, []

    def _near(self, signal: Signal) -> list[Signal]:
        """Those that were on with it or just before, and are still waiting."""
        earliest = max(signal.first_row - _REACH_ROWS, signal.closed_row - MOST_WAIT_ROWS)
        last_row = signal.first_row - (_REACH_ROWS if signal.is_weak else kinship.TOGETHER_ROWS)
        near = []
        for other in islice(reversed(self.held), _MOST_COMPARED):
            if other.closed_row < earliest:
                break
            if other.last_row >= last_row and self._may_join(other, signal):
                near.append(other)
        return near

    def _may_join(self, earlier: Signal, later: Signal) -> bool:
        if earlier.due_row < later.closed_row:
            return False
        return self._most_samples is None or kinship.joint_samples(earlier, later) <= self._most_samples

    def _kin(self, signal: Signal, near: list[Signal]) -> list[Signal]:
        """Each test is tried only on those that a glance leaves, since a storm has many at once."""
        lowest, highest = signal.low - kinship.PIECE_COLUMNS - 1, signal.high + kinship.PIECE_COLUMNS + 1
        for other in near:
            is_close = other.high >= lowest and other.low <= highest
            if is_close and (kinship.is_piece_of(signal, other) or kinship.is_piece_of(other, signal)):
                return [other]
            if is_close and kinship.carries_on(other, signal):
                return [other]
            if (signal.tones or other.tones) and (
                kinship.is_tone_of(signal, other) or kinship.is_tone_of(other, signal)
            ):
                return [other]
        return self._other_tones(signal, near) or self._products(signal, near)

    def _other_tones(self, signal: Signal, near: list[Signal]) -> list[Signal]:
        signal.handed_from = []
        for other in near:
            if not other.has_company and not kinship.are_together(other, signal):
                continue
            if kinship.alternate(other, signal):
                signal.tones = sorted({*(signal.tones or [signal.top]), *(other.tones or [other.top])})
                return [other]
            if kinship.hands_over(other, signal):
                signal.handed_from.append(other)
                for first in other.handed_from:
                    if kinship.is_same_tone(first, signal) and self._may_join(first, signal):
                        signal.tones = sorted((signal.top, other.top))
                        return [other, first]
        return []

    def _products(self, signal: Signal, near: list[Signal]) -> list[Signal]:
        """An image, or two sidebands and their signal."""
        within = [other for other in near if other.first_row >= signal.first_row - kinship.TOGETHER_ROWS]
        if self._mirrored_columns:
            for other in within:
                image, main = (other, signal) if other.power < signal.power else (signal, other)
                if kinship.is_image_of(image, main, self._mirrored_columns):
                    return [other]
        if len(within) < 2:
            return []
        main = max(signal, *within, key=lambda each: each.power)
        weaker = [each for each in (signal, *within) if kinship.may_be_sideband_of(each, main)]
        for lower, upper in product(weaker, weaker):
            if (
                (signal in (lower, main, upper))
                and lower.high < main.top < upper.low
                and kinship.are_pair(lower, upper, main)
            ):
                return [each for each in (lower, main, upper) if each is not signal]
        return []

    def release(self, row: int) -> list[Signal]:
        """Every signal that closes before `row` must have been added."""
        released = []
        while self.held and self.held[0].due_row < row:
            signal = self.held.popleft()
            signal.handed_from = []
            if signal.ratio >= CLEAR_SIGNAL or self._stands_alone(signal):
                released.append(signal)
        oldest = min(row, self.held[0].closed_row if self.held else NEVER)
        while self._steadies and self._steadies[0][0] < oldest - _WEAK_WAIT_ROWS:
            self._steadies.popleft()
        return released

    def _stands_alone(self, faint: Signal) -> bool:
        """Real noise swells for moments, so what is both weak and brief is no signal."""
        is_brief = faint.last_row - faint.first_row < PERIOD_ROWS
        is_swell = is_brief and (faint.is_weak or faint.power < _SWELL * faint.noise)
        return not is_swell and not any(self._became(faint, *each) for each in self._steadies)

    @staticmethod
    def _became(piece: Signal, row: int, steady: SteadySignal) -> bool:
        is_just_before = row - _WEAK_WAIT_ROWS <= piece.first_row and piece.last_row < row <= piece.due_row
        return is_just_before and steady.columns[0] - 1 <= piece.top <= steady.columns[-1] + 1
