"""An engine's display state: persistence, traces and the waterfall's history."""

import math
import weakref
from typing import TYPE_CHECKING

import numpy as np

from ..core.frame import TRACES, Rows
from .backend import HUGE, Cursor, Step, floor_power_of_two, history_rows
from .rows import History

if TYPE_CHECKING:
    from .engine import Engine

_ROWS_IN_VIEW = 1024


class Display:
    def __init__(self, engine: "Engine") -> None:
        self._engine: Engine = weakref.proxy(engine)  # a cycle would hold device memory until a collection
        self._capacity = history_rows(engine.settings.fft_size)
        self._frozen_rows: Rows | None = None
        self._fresh_spectra = self._fresh_samples = self._averaged = self._persisted = 0
        self._was_infinite = False
        self.version = 0

    @property
    def frozen(self) -> bool:
        return self._frozen_rows is not None

    def clear(self) -> None:
        self.epoch = object()
        self._history = History(self._capacity)
        self._frozen_rows = None
        self._fresh_spectra = self._fresh_samples = 0
        for name in TRACES[:-1]:  # the reference is there to outlast a clear
            self.clear_trace(name)

    def clear_persistence(self) -> None:
        self.step()
        for name in ("seen", "density", "glow"):
            self._engine.backend.clear(name)
        self._persisted = 0
        self.version += 1

    def clear_trace(self, name: str) -> None:
        if not self.frozen:
            self.step()  # or spectra from before the clear would turn up in the next step
        empty = np.full((1, self._engine.settings.fft_size), HUGE * (name == "min"), np.float32)
        self._engine.backend.write("traces", empty, TRACES.index(name))
        self.version += 1
        if name == "average":
            self._averaged = 0

    def store_reference(self, name: str) -> None:
        backend = self._engine.backend
        backend.write("traces", backend.read("traces")()[[TRACES.index(name)]], TRACES.index("reference"))
        self.version += 1

    def freeze(self, frozen: bool) -> None:
        """Holds the picture. Spectra keep being counted, and all show when it is let go."""
        if frozen and not self.frozen:
            self.step()
            self._engine.backend.freeze_history()
            self._frozen_rows = self._history.rows("frozen", self._engine.hop)
        elif not frozen:
            self._frozen_rows = None

    def rows(self) -> Rows:
        return self._frozen_rows or self._history.rows("history", self._engine.hop)

    def row_spectra(self) -> int:
        """Short enough for a row a pixel, and long enough for the ring to outlast the span."""
        engine = self._engine
        in_view = engine.settings.waterfall_span_s * engine.axis.tuning.clock_rate / engine.hop
        length = floor_power_of_two(in_view / min(_ROWS_IN_VIEW, self._capacity * 0.48))
        self._history.set_shift(length.bit_length() - 1)
        return length

    def room(self) -> int:
        return (self._capacity - 1) << self._history.shift

    def advance(self, index: int, count: int, clock: int, sample: int) -> Cursor:
        hop = self._engine.hop
        self._fresh_spectra += count
        self._fresh_samples += count * hop
        return self._history.advance(index, count, clock, sample, hop)

    def step(self) -> None:
        """Takes the spectra since the last step into the persistence and the traces."""
        engine, spectra = self._engine, self._fresh_spectra
        settings = engine.settings
        infinite = math.isinf(settings.persistence_s)
        if spectra:
            seconds = self._fresh_samples / engine.axis.tuning.clock_rate
            self._averaged += spectra
            self._persisted += spectra
            fade = math.exp(-seconds / settings.persistence_s)
            keep = 1 - spectra / self._persisted if infinite else fade
            hold = 10 ** (-settings.hold_decay_db_s * seconds / 10)
            engine.backend.step(Step(spectra, keep, fade, spectra / self._averaged, hold, engine.grid))
            self._fresh_spectra = self._fresh_samples = 0
            self.version += 1
        if infinite and not self._was_infinite and self._persisted > spectra:
            hits = engine.total_hits()
            engine.backend.write("density", (hits / self._persisted).astype(np.float32))
            engine.backend.write("glow", (hits > 0).astype(np.float32))
            self.version += 1
        self._was_infinite = infinite
