"""The engine's second way in: sweeps, whose levels are ready-made, come at any times, and may have holes."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.axis import Axis
from ..core.block import Block
from ..core.frame import TRACES, Floats, Rows
from ..core.options import Settings
from ..core.summary import Summary, extras_of, overview_rows, sweep_extras
from ..core.sweep_block import SweepBlock
from ..core.sweeps import TICKS_PER_S, SweepAxis
from .backend import HUGE, LEAST, PEAK, SUM, SUM_ERROR, Zone
from .engine import Engine, Scanned
from .running import RunningPicture
from .tally import Tally, sums_of


class SweepPicture(RunningPicture):
    """The backend's means count every spectrum, so they are put right for each bin's holes."""

    def __init__(self, tally: Tally, settings: Settings, axis: Axis) -> None:
        self._fresh_levels, self._averaged_levels = (np.zeros(settings.fft_size, np.int64) for _ in range(2))
        super().__init__(tally, settings, axis)
        self.set_pace(axis.window_samples)

    def set_pace(self, length: int) -> None:
        """The time that a sweep takes from now on."""
        self._length, self._rate = length, self._tally.hop * TICKS_PER_S / length

    def count_levels(self, is_hole: NDArray[np.bool_]) -> None:
        self._fresh_levels += len(is_hole) - np.count_nonzero(is_hole, axis=0)

    def rows(self) -> Rows:
        return self.history.rows(self._length)

    def set_trace(self, name: str, powers: Floats) -> None:
        super().set_trace(name, powers)
        if name == "average":
            self._averaged_levels[:] = 0

    def step(self) -> None:
        """In a hole, the live trace keeps the level that it had."""
        if not self._fresh_spectra:
            super().step()
            return
        backend, fresh = self._tally.backend, self._fresh_levels
        recent, (live, average) = backend.read("recent")(), backend.read("traces", 2)()
        super().step()
        self._averaged_levels += fresh
        live = np.where(fresh > 0, (recent[SUM] + recent[SUM_ERROR]) / np.maximum(fresh, 1), live)
        average = average + (live - average) * (fresh / np.maximum(self._averaged_levels, 1))
        backend.write("traces", np.stack((live, average)).astype(np.float32), TRACES.index("live"))
        fresh[:] = 0


class SweepEngine(Engine):
    """Its places in the input are microseconds, and its `samples` are sweeps."""

    axis: SweepAxis
    picture: SweepPicture | None

    def _new_picture(self) -> SweepPicture:
        return SweepPicture(self.tally, self.settings, self.axis)

    def clear(self) -> None:
        super().clear()
        self._start_time: float | None = None
        self._stop = 0
        """Where the last sweep ends."""
        self._row_holes: NDArray[np.uint32] | None = None
        """In each row of the overview, once a waterfall of means has met one."""

    def _use_baseline(self) -> None:
        """It is taken off the levels themselves."""

    def gap(self, position: int, dropped: int = 0) -> None:
        """The waterfall keeps to the real time, so a pause is left blank in it."""
        self._next_clock += position - self.next_sample if position >= self.next_sample else self.axis.window_samples
        self.next_sample = position

    def take(self, block: Block) -> None:
        assert isinstance(block, SweepBlock)
        size, bins = self.settings.fft_size, self.axis.bins
        if block.counted and block.tuning.period != self.axis.tuning.period:
            self.axis = replace(self.axis, tuning=block.tuning)
            if self.picture:
                self.picture.set_pace(block.tuning.period)
        if block.counted and not self.spectra:
            self._start_time = block.time_at(int(block.starts[0]))
        most = max(1, self.backend.block_bytes // (4 * size))
        try:
            for first in range(0, block.counted, most):
                own = slice(first, first + most)
                padded = self.backend.buffer(4 * size * len(block.starts[own])).view(np.float32).reshape(-1, size)
                padded[:, :bins], padded[:, bins:] = self.axis.levels(block.levels[own]), np.nan
                self.backend.load(padded.reshape(-1).view(np.uint8))
                self._run_loaded(padded, block.starts[own], block.lengths[own])
        finally:
            self.backend.release()
        self.gap(block.stop)

    def _run_loaded(self, levels: Floats, starts: NDArray[np.int64], lengths: NDArray[np.int64]) -> None:
        stops, first = starts + lengths, 0
        while first < len(starts):
            self.gap(int(starts[first]))
            spacing = np.append(starts[first:], stops[-1]) - starts[first]
            batch = self._plan(first * self.settings.fft_size, len(starts) - first, spacing)
            own = slice(first, first + batch.spectra)
            self._count_holes(levels[own])
            if matches := self.backend.run(batch, self.zone if isinstance(self.zone, Zone) else None):
                self.on_scanned(Scanned(int(starts[first]), 0, batch.spectra, matches(), starts[own], stops[own]))
            self._spill(batch.spectra, 0)
            first, self._stop = own.stop, int(stops[own][-1])

    def _count_holes(self, levels: Floats) -> None:
        """Of the batch that has just been planned."""
        overview, is_of_means = self._overview, self.settings.waterfall_mode == "mean"
        if self.picture:
            self.picture.count_levels(np.isnan(levels))
        if is_of_means and (is_hole := np.isnan(levels[:, self.axis.shown])).any():
            if self._row_holes is None:
                self._row_holes = np.zeros((overview_rows(self.settings.fft_size), self.axis.bins), np.uint32)
            rows = np.arange(overview.spectra - len(levels), overview.spectra) >> overview.shift
            np.add.at(self._row_holes, rows, is_hole)

    def _halve_overview(self) -> None:
        super()._halve_overview()
        if (holes := self._row_holes) is not None:
            self._row_holes = np.vstack((holes[::2] + holes[1::2], np.zeros_like(holes[::2])))

    def overview(self) -> tuple[NDArray[np.int64], int, Floats]:
        starts, _, powers = super().overview()
        if self._row_holes is not None:
            sweeps = self._overview.row_spectra[:, np.newaxis]
            powers = (powers * (sweeps / np.maximum(sweeps - self._row_holes[: len(sweeps)], 1))).astype(np.float32)
        return starts, self.axis.window_samples << self._overview.shift, powers

    def total_powers(self) -> NDArray[np.float64]:
        totals = self.backend.read("totals")()[:, self.axis.shown]
        levels = self.tally.hits()[:, self.axis.shown].sum(axis=0)
        lowest = np.where(totals[LEAST] < HUGE, totals[LEAST], 0)  # a bin that is all holes has none
        return np.stack((sums_of(totals) / np.maximum(levels, 1), totals[PEAK], lowest))

    def summary(self, start_time: float | None = None) -> Summary:
        summary = super().summary(self._start_time)
        extras: dict[str, Any] = extras_of(summary) | sweep_extras(self.axis.tuning, self._stop)
        return replace(summary, fft_size=self.axis.bins, hop=1, max_hop=1, _extras=extras)
