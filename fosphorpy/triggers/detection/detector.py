"""The detector of one stretch of input without gaps.

The engine pools spectra into tiles. From each period's levels, `Background` follows the floor, the gain and the
steady signals, and the device picks the tiles that stand out from those. `Tracker` links them into signals,
`Grouping` joins the signals of one emitter, and `Merging` those that follow each other closely.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from ...core.axis import Axis
from ...core.levels import FLOOR_POWER, nearest_code
from ...engines.tiles import PERIOD_ROWS, TILE_BINS, TileStore
from ...engines.tiling import Tiling
from ..runs import Rules, Run
from .background import Background, Passage
from .grouping import Grouping
from .kinship import TOGETHER_ROWS
from .merging import Merging
from .noise import noise_of
from .signal import NEVER, Signal
from .tracker import Tracker

_BUSY_TILES, _QUIET_TILES = 1 << 19, 1 << 23
"""Searched at once: on a busy band, and on a quiet one. All of them may turn out to be loud."""


class Detector:
    """The result does not depend on where batches end."""

    def __init__(self, axis: Axis, rules: Rules, on_run: Callable[[Run], None], quiet_until: float) -> None:
        self.zone = Tiling(self._advance, self._deliver)
        self.quiet_until = quiet_until
        self._axis, self._rules, self._on_run = axis, rules, on_run
        shown, row_samples = axis.shown, axis.window_samples
        self._columns = slice((shown.start + 1) // TILE_BINS, (shown.stop + 2) // TILE_BINS)
        wraps = axis.span is None and not axis.real
        most = math.inf if rules.most_samples is None else rules.most_samples
        self._background = Background(self._columns.stop - self._columns.start, wraps)
        self._tracker = Tracker(row_samples, rules.most_samples, wraps)
        joined = rules.most_samples and rules.most_samples + 2 * TOGETHER_ROWS * row_samples
        self._grouping = Grouping(self._columns.stop if wraps else 0, joined)
        self._merging = Merging(rules.gap_samples, most, row_samples)
        self._searched_tiles = _BUSY_TILES
        self._finished: deque[Signal] = deque()
        """They are raised on the engine's thread."""
        self._passages: deque[Passage] = deque()
        """They stay here until the device has answered, should it fail."""

    @property
    def under_way(self) -> list[Run]:
        """The signals that will be events, or parts of events, as far as they are known. Only after a flush."""
        signals = [signal for signal in self._tracker.open_signals() if signal.profile.values.size]
        for signal in signals:
            signal.on_rows = signal.last_row - signal.first_row + 1
            signal.measure()
        pending = [*signals, *self._grouping.held]
        held = [replace(each, stop_sample=self._merging.reach_of(each, pending)) for each in self._merging.held]
        return list(filter(None, map(self._wanted_run, (*pending, *held))))

    @property
    def searched_to(self) -> int:
        """The first sample that it still needs."""
        return self.zone.first_sample + self.zone.needed_from * self._axis.window_samples

    def close(self) -> None:
        try:
            self.zone.wait()
            if self.zone.store:
                self._advance(self.zone.rows, ended=True)
        finally:
            self.zone.leave_device()
            self._pass_on(self._tracker.finish(), NEVER, NEVER)
            self._deliver()

    def _advance(self, rows: int, ended: bool = False) -> None:
        store, background = self.zone.store, self._background
        assert store
        noise = noise_of(self.zone.settings.window, self._axis.fft_size, self.zone.hop)
        self._tracker.spill_samples = self._axis.window_samples - self.zone.hop * self._axis.stride
        whole = rows if ended else rows - rows % PERIOD_ROWS
        # Only a file that is being read again can have passages that reach beyond these rows.
        limits = (rows, rows - 1) if ended else (whole - PERIOD_ROWS, NEVER)
        with np.errstate(all="ignore"):  # against digital silence, a signal's ratios are beyond a float
            self._search_passages(store, *limits)
            if whole > background.rows:
                fresh = whole - background.rows
                background.add(store.levels(background.rows, fresh)[:, :, self._columns], fresh)
            elif not (ended and whole == background.rows):
                return
            self._passages += background.passages(noise, ended)
            self._search_passages(store, *limits)

    def _search_passages(self, store: TileStore, most_rows: int, last_row: int) -> None:
        while self._passages:
            passage = self._passages[0]
            stop_row = (passage.first_period + len(passage.gains)) * PERIOD_ROWS
            self._search(store, passage, min(stop_row, most_rows), last_row)
            if self._tracker.row < stop_row:
                return
            self._passages.popleft()

    def _search(self, store: TileStore, passage: Passage, stop_row: int, last_row: int) -> None:
        tracker, size = self._tracker, self._axis.fft_size
        noise = noise_of(self.zone.settings.window, size, self.zone.hop)
        weights = np.zeros(size // TILE_BINS, np.float32)
        weights[self._columns] = 1 / passage.backdrop.allowed
        while (first := tracker.row) < stop_row:
            rows = min(stop_row - first, self._searched_tiles // len(weights))
            gains = passage.gains[first // PERIOD_ROWS - passage.first_period :][: -(-rows // PERIOD_ROWS)]
            loud = store.loud(first, rows, last_row, weights, gains * np.float32(9 * noise.gate))
            self._searched_tiles = _BUSY_TILES if 32 * len(loud.row) > rows * len(weights) else _QUIET_TILES
            loud = loud._replace(column=loud.column - self._columns.start)
            if self._axis.bins < size:
                loud = loud.taken((loud.column >= 0) & (loud.column < len(passage.backdrop.floor)))
            for change in passage.changes:
                if change.new and change.periods_ago:
                    self._grouping.note_steady(first, change.new)
            ended = list(tracker.take(passage, loud, first + rows, noise))
            passage.changes, self.zone.needed_from = [], tracker.row - 1
            self._pass_on(ended, tracker.row, tracker.settled_row)

    def _pass_on(self, ended: Iterable[Signal], row: int, settled_row: int) -> None:
        for signal in ended:
            self._grouping.add(signal)
        for signal in self._grouping.release(row):
            self._merging.add(signal)
        settled_row = min([settled_row, *(signal.due_row for signal in self._grouping.held)])
        self._finished += self._merging.release(settled_row, [*self._tracker.open_signals(), *self._grouping.held])

    def _deliver(self) -> None:
        while self._finished:
            if run := self._wanted_run(self._finished.popleft()):
                self.quiet_until = self._rules.quiet_after(run, self.quiet_until)
                self._on_run(run)

    def _wanted_run(self, signal: Signal) -> Run | None:
        run = self._run_of(signal)
        return run if signal.is_wanted(run, self._rules, self.quiet_until) else None

    def _run_of(self, signal: Signal) -> Run:
        shown, start = self._axis.shown, self.zone.first_sample + signal.start_sample
        stop = min(self.zone.first_sample + signal.stop_sample, self.zone.stop_sample)
        if self._rules.most_samples is not None:
            stop = min(stop, start + self._rules.most_samples)

        def bin_of(column: int, lane: int) -> int:
            return min(max((column + self._columns.start) * TILE_BINS + lane, shown.start), shown.stop - 1)

        bits, column = signal.peak
        peak_db = 10 * math.log10(max(float(np.int32(bits).view(np.float32)), FLOOR_POWER))
        # Relative levels do not add up across bins, so they are averaged.
        power = (
            signal.power / signal.width
            if self._axis.baseline
            else signal.power * TILE_BINS / self.zone.settings.rbw_bins
        )
        return Run(
            start,
            stop,
            nearest_code(peak_db) << 16 | bin_of(column, bits & 3),
            bin_of(signal.low, 0),
            bin_of(signal.high, TILE_BINS - 1),
            power_db=10 * math.log10(power),
            snr_db=10 * math.log10(signal.power / signal.noise),
        )
