"""The running picture on a backend: persistence, traces and the waterfall's history."""

import math
from contextlib import suppress

import numpy as np

from ..core.axis import Axis
from ..core.errors import DeviceError
from ..core.frame import TRACES, Floats, Rows
from ..core.levels import Grid
from ..core.options import Settings
from .backend import HUGE, Cursor, Step, floor_power_of_two, history_rows
from .rows import History, Spacing
from .tally import Tally

_ROWS_IN_VIEW = 1024


def empty_trace(name: str, size: int) -> Floats:
    return np.full(size, HUGE if name == "min" else 0, np.float32)


class RunningPicture:
    """It lasts from one clear to the next. The reference trace is there to outlast a clear, and is left as it is."""

    def __init__(self, tally: Tally, settings: Settings, axis: Axis) -> None:
        self.settings, self._tally, self._stride = settings, tally, axis.stride
        self._rate = axis.tuning.clock_rate / axis.stride
        self.epoch = object()
        self._capacity = history_rows(settings.fft_size)
        self.history = History(self._capacity)
        self.version = self._fresh_spectra = self._fresh_samples = self._averaged_samples = 0
        self._persisted_samples = {"": 0}
        self._filled = {"": 0.0}
        """The weight of all steps so far, which rises to 1. Dividing by it makes a density true from the first."""
        self._was_infinite = False
        for name in ("seen", "density", "glow"):
            tally.backend.clear(name)
        for name in TRACES[:-1]:
            self.set_trace(name, empty_trace(name, settings.fft_size))

    def set_trace(self, name: str, powers: Floats) -> None:
        self.step()  # or spectra from before would turn up in the next step
        self._tally.backend.write("traces", powers[None], TRACES.index(name))
        self.version += 1
        if name == "average":
            self._averaged_samples = 0

    def use_grid(self, cells: str, grid: Grid | None) -> bool:
        """Keeps a further persistence on a grid, as memory allows, and says whether there is anything on it yet."""
        backend = self._tally.backend
        if backend.grids.get(cells) != grid:
            self.step()
            self._persisted_samples[cells], self._filled[cells], self.version = 0, 0.0, self.version + 1
            if cells in backend.grids:
                backend.set_grid(cells, None)
            if grid:
                with suppress(DeviceError):
                    backend.set_grid(cells, grid)
        return grid is not None and self._persisted_samples[cells] > 0

    def row_spectra(self) -> int:
        """Short enough for a row a pixel, and long enough for the ring to outlast the span."""
        in_view = self.settings.waterfall_span_s * self._rate / self._tally.hop
        length = floor_power_of_two(in_view / min(_ROWS_IN_VIEW, self._capacity * 0.48))
        self.history.set_shift(length.bit_length() - 1)
        return length

    def room(self) -> int:
        return (self._capacity - 1) << self.history.shift

    def advance(self, index: int, count: int, clock: int, sample: int, spacing: Spacing) -> Cursor:
        self._fresh_spectra += count
        self._fresh_samples += count * self._tally.hop
        return self.history.advance(index, count, clock, sample, spacing)

    def rows(self) -> Rows:
        return self.history.rows(self._tally.hop * self._stride)

    def step(self) -> None:
        """Takes the spectra since the last step, which all have one hop, into the persistence and the traces."""
        backend, settings, samples = self._tally.backend, self.settings, self._fresh_samples
        infinite, persisted = math.isinf(settings.persistence_s), self._persisted_samples
        if samples:
            self._averaged_samples += samples
            fade, keep = math.exp(-samples / self._rate / settings.persistence_s), {}
            for cells in backend.grids:
                persisted[cells] += samples
                self._filled[cells] = 1.0 if infinite else fade * self._filled[cells] + (1 - fade)
                keep[cells] = 1 - (samples / persisted[cells] if infinite else (1 - fade) / self._filled[cells])
            hold = 10 ** (-settings.hold_decay_db_s * samples / self._rate / 10)
            backend.step(Step(self._fresh_spectra, keep, fade, samples / self._averaged_samples, hold))
            self._fresh_spectra = self._fresh_samples = 0
            self.version += 1
        if infinite and not self._was_infinite and persisted[""] > samples:
            for cells in backend.grids:
                hits = backend.read("hits" + cells)() if cells else self._tally.hit_weights()
                backend.write("density" + cells, (hits / np.maximum(hits.sum(axis=0), 1)).astype(np.float32))
                backend.write("glow" + cells, (hits > 0).astype(np.float32))
            self.version += 1
        self._was_infinite = infinite
