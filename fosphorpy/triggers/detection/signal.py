"""What is known of one signal. It is all sums and extremes, so its parts may be joined in any order."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..runs import Rules, Run
from .leakage import DEPTH

EXCESS, NOISE, TILES = range(3)
"""The rows of a profile: the power over the backdrop, the floor's power, and the count of tiles."""
SURE_EVIDENCE = 26.0
"""Noise reaches 16 about three times in 10^9 samples, and each further 4 makes that ten times rarer."""
KEPT_ROWS = 1024
NEVER = 1 << 62
_CLEAR_RATIO = 3.0
_TAIL = 0.0125
"""The share of its power that lies beyond each bound, at most."""
_WEAK_RATIO = 2.7
CLEAR_SIGNAL = 6.0
_NOTHING = 1e-4
"""A piece of a fading signal may have no more than this share of the noise."""


class Strip(NamedTuple):
    """Values for neighbouring columns or rows, from `first` on. The last axis counts them."""

    first: int
    values: NDArray[np.float64]

    @property
    def stop(self) -> int:
        return self.first + int(self.values.shape[-1])

    def between(self, first: int, stop: int) -> NDArray[np.float64]:
        """With zeros where it has none."""
        wanted = np.zeros((*self.values.shape[:-1], stop - first))
        start, end = max(first, self.first), min(stop, self.stop)
        if start < end:
            wanted[..., start - first : end - first] = self.values[..., start - self.first : end - self.first]
        return wanted

    def before(self, stop: int) -> "Strip":
        return self if self.stop <= stop else Strip(self.first, self.values[..., : max(0, stop - self.first)])

    def plus(self, other: "Strip", most: int = NEVER) -> "Strip":
        """The last `most` of their sum."""
        if not (self.values.size and other.values.size):
            return self if self.values.size else other
        stop = max(self.stop, other.stop)
        first = max(min(self.first, other.first), stop - most)
        return Strip(first, self.between(first, stop) + other.between(first, stop))


NO_PROFILE, NO_SERIES = Strip(0, np.empty((3, 0))), Strip(0, np.empty(0))


@dataclass(eq=False, slots=True)
class Signal:
    """A signal or a part of one. `absorb` joins parts, and `measure` then sets its bounds and its power."""

    first_row: int = NEVER
    last_row: int = -1
    """These two are of the rows where it is on."""
    start_sample: int = NEVER
    stop_sample: int = -1
    """Counted from the start of the first row of all."""
    onset: tuple[int, int, int, float] = (NEVER, 0, 0, 0.0)
    """The row, the first and last column, and the power of the first run that it is seen in."""
    evidence: float = 0.0
    """A log-likelihood ratio against noise."""
    peak: tuple[int, int] = (0, 0)
    """As in a tile, and that tile's column."""
    profile: Strip = NO_PROFILE
    series: Strip = NO_SERIES
    """Its power in each of its latest rows, before the row where it is first steady."""
    steady_row: int = NEVER
    is_continued: bool = False
    """Whether it is a piece of one that was too long."""
    # The rest is set when it has ended.
    closed_row: int = 0
    due_row: int = 0
    """Until then it waits for others of its emitter."""
    handed_from: list["Signal"] = field(default_factory=list)
    """Those that stopped on another frequency just as it started."""
    on_rows: float = 0.0
    on_power: float = 0.0
    """The most in one row."""
    has_company: bool = False
    """Whether something of about its power was on as it ended."""
    tones: list[int] = field(default_factory=list)
    """The strongest column of each tone, once they are known to alternate."""
    low: int = 0
    high: int = 0
    top: int = 0
    """Its first, last and strongest columns."""
    power: float = 0.0
    noise: float = 0.0
    """Both are those of one row between its bounds."""
    ratio: float = 0.0
    """Of its power to the noise, where most of that power is."""
    is_weak: bool = False

    def absorb(self, other: "Signal") -> None:
        self.first_row, self.last_row = min(self.first_row, other.first_row), max(self.last_row, other.last_row)
        self.start_sample = min(self.start_sample, other.start_sample)
        self.stop_sample = max(self.stop_sample, other.stop_sample)
        self.onset, self.peak = min(self.onset, other.onset), max(self.peak, other.peak)
        self.evidence += other.evidence
        self.profile = self.profile.plus(other.profile)
        self.steady_row = row = min(self.steady_row, other.steady_row)
        self.series = self.series.before(row).plus(other.series.before(row), KEPT_ROWS)
        self.is_continued |= other.is_continued

    def count_rows(self) -> None:
        """The first and the last row hold only a part of it."""
        rows, series = self.last_row - self.first_row + 1, self.series.values
        self.on_rows = rows
        if rows > 2 and len(series) == rows and (inner := float(series[1:-1].sum())) > 0:
            self.on_rows = min(rows, (rows - 2) * float(series.sum()) / inner)
        self.on_power = float(series.max()) if len(series) else 0.0

    def measure(self) -> None:
        excess, noise, tiles = self.profile.values
        self.top = top = int(excess.argmax())
        least_ratio = min(_CLEAR_RATIO, excess[top] / noise[top] / 3) if noise[top] else 0
        is_clear = (excess >= excess[top] / DEPTH) & (excess >= least_ratio * noise)
        is_clear[top] = True
        below = np.cumsum(np.abs(excess) * is_clear)
        low, high = np.searchsorted(below, (_TAIL * below[-1], (1 - _TAIL) * below[-1])).tolist()
        excess, noise, tiles = self.profile.values[:, low : high + 1]
        total, total_noise = max(float(excess.sum()), 1e-30), float(noise.sum())
        self.power, self.noise = total / self.on_rows, total_noise / float(tiles.sum()) * (high - low + 1)
        self.low, self.high, self.top = (column + self.profile.first for column in (low, high, top))
        # A narrow signal is not made weak by a swell of the noise around it.
        self.ratio = float(excess @ excess / (np.abs(excess) @ noise + 1e-300))
        self.is_weak = total < _WEAK_RATIO * total_noise and self.ratio < CLEAR_SIGNAL

    def is_wanted(self, run: Run, rules: Rules, quiet_until: float) -> bool:
        """Whether the rules let its run be an event."""
        is_in_band = run.high_bin >= rules.bins.start and run.low_bin < rules.bins.stop
        is_held_off = quiet_until - rules.holdoff_samples <= run.start_sample < quiet_until
        is_due = self.is_continued or (run.samples >= rules.min_samples and not is_held_off)
        return is_due and is_in_band and self.power > _NOTHING * self.noise

    @property
    def width(self) -> int:
        return self.high - self.low + 1

    def columns_from(self, other: "Signal") -> int:
        """Those between their bands, or less than none by as many as they share."""
        return max(self.low, other.low) - min(self.high, other.high) - 1

    def shares_band(self, other: "Signal") -> bool:
        """At least half of the narrower one's."""
        return -2 * self.columns_from(other) >= min(self.width, other.width)

    def rows_from(self, other: "Signal") -> int:
        return max(self.first_row, other.first_row) - min(self.last_row, other.last_row) - 1
