"""The detector of one stretch of sweeps without gaps.

`SweepFloor` turns levels into scores against the noise, `SweepTracker` links those into signals, and `Merging` joins
the signals that follow each other closely. They take one sweep at a time, so it does not matter where blocks end.
"""

import math
from collections.abc import Callable, Iterable

import numpy as np

from ...core.levels import FLOOR_DB
from ...core.sweep_block import SweepBlock
from ...core.sweeps import SweepAxis
from ..runs import Rules, Run
from .merging import Merging
from .signal import NEVER, Signal
from .sweep_floor import PERIOD_SWEEPS, SweepFloor
from .sweep_tracker import Sweep, SweepTracker

_JUMP_DB, _JUMP_SWEEPS = 5.0, 8
"""If all of the band moves this far, it is a burst or a dropout unless it stays there for so many sweeps."""


class SweepDetector:
    """It takes levels on the host, so it asks the engine for no zone. Only one thread at a time may call it."""

    def __init__(self, axis: SweepAxis, rules: Rules, on_run: Callable[[Run], None], quiet_until: float) -> None:
        self.zone = None
        self.quiet_until = quiet_until
        self._axis, self._rules, self._on_run = axis, rules, on_run
        self._merging = Merging(rules.gap_samples, rules.most_samples or math.inf, 1)
        self._first: list[Sweep] = []
        """They wait for the floor to be learnt."""
        self._jumped: list[Sweep] = []
        self._tracker: SweepTracker | None = None

    @property
    def under_way(self) -> list[Run]:
        """The signals that will be events, or parts of events, as far as they are known."""
        signals = [*self._tracker.under_way(), *self._merging.held] if self._tracker else []
        return list(filter(None, map(self._wanted_run, signals)))

    def take_sweeps(self, block: SweepBlock) -> None:
        levels = self._axis.levels(block.levels)
        for row, start, length in zip(levels, block.starts.tolist(), block.lengths.tolist(), strict=True):
            sweep = Sweep(np.clip(row, FLOOR_DB, -FLOOR_DB), start, start + length)
            if self._tracker:
                self._take(sweep)
            else:
                self._first.append(sweep)
                if len(self._first) == PERIOD_SWEEPS:
                    self._begin()

    def close(self) -> None:
        if self._first:
            self._begin()
        if self._tracker:
            self._search_jumped(is_gain=True)
            tracker, self._tracker = self._tracker, None
            self._pass_on(sorted(tracker.under_way(), key=lambda each: (each.stop_sample, each.onset)), NEVER, [])

    def _begin(self) -> None:
        first, self._first, bins = self._first, [], self._axis.tuning.bins
        self._floor = SweepFloor(bins, np.stack([sweep.levels for sweep in first]))
        self._tracker = SweepTracker(bins, self._floor, self._rules.most_samples)
        for sweep in first:
            self._take(sweep)

    def _take(self, sweep: Sweep) -> None:
        change_db = self._floor.gain_change(sweep.levels)
        if abs(change_db) < _JUMP_DB:
            self._search_jumped(is_gain=False)
            self._search(sweep, change_db)
        else:
            self._jumped.append(sweep)
            if len(self._jumped) == _JUMP_SWEEPS:
                self._search_jumped(is_gain=True)

    def _search_jumped(self, is_gain: bool) -> None:
        jumped, self._jumped = self._jumped, []
        for sweep in jumped:
            self._search(sweep, self._floor.gain_change(sweep.levels) if is_gain else 0)

    def _search(self, sweep: Sweep, change_db: float) -> None:
        assert self._tracker
        self._floor.gain_db += change_db
        ended = self._tracker.take(sweep)
        if ended or self._merging.held:
            self._pass_on(ended, sweep.start, [each for each in self._tracker.open_signals if not each.is_continued])

    def _pass_on(self, ended: Iterable[Signal], settled: int, pending: list[Signal]) -> None:
        for signal in ended:
            self._merging.add(signal)
        for signal in self._merging.release(settled, pending):
            if run := self._wanted_run(signal):
                self.quiet_until = self._rules.quiet_after(run, self.quiet_until)
                self._on_run(run)

    def _wanted_run(self, signal: Signal) -> Run | None:
        code, peak_bin = signal.peak
        run = Run(
            signal.start_sample,
            min(signal.stop_sample, signal.start_sample + (self._rules.most_samples or NEVER)),
            code << 16 | peak_bin,
            signal.low,
            signal.high,
            power_db=10 * math.log10(signal.power / (signal.width if self._axis.baseline else 1)),
            snr_db=10 * math.log10(signal.power / signal.noise),
        )
        return run if signal.is_wanted(run, self._rules, self.quiet_until) else None
