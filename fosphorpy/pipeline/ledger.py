"""The totals of a running analysis, and how much of them would outlast its device."""

from typing import NamedTuple

from ..core.block import Block
from ..core.summary import Summary
from ..engines.engine import Engine
from .totals import Keeps, Totals


class Checkpoint(NamedTuple):
    """What is safe on the host, should the device fail."""

    totals: Totals
    resume_at: int
    """The first sample whose spectra it lacks."""
    counted: int = 0
    """How many of the engine's samples, dropped ones too, it has."""


class Ledger:
    """Earlier totals, to which the engine's visit to its present tuning adds. The processor's lock guards it."""

    def __init__(self) -> None:
        self.keeps: Keeps = lambda number: True
        self._start_time: float | None = None
        self._has_start_time = False
        self.start_from(Totals(), 0)

    def start_from(self, totals: Totals, resume_at: int) -> None:
        """For an engine that is empty, or about to be emptied."""
        self._earlier, self.checkpoint = totals, Checkpoint(totals, resume_at)

    def begin_visit(self, block: Block, resume_at: int) -> None:
        """Before an empty engine takes a block."""
        self._start_time, self._has_start_time = block.time, False
        self.checkpoint = Checkpoint(self._earlier, resume_at)

    def time_first_spectrum(self, block: Block, engine: Engine) -> None:
        """Before the engine takes what the stages have made of a block. Only a visit's first counts."""
        if not self._has_start_time:
            self._start_time, self._has_start_time = block.time_at(engine.next_sample), True

    def keep_checkpoint(self, engine: Engine, resume_at: int, position: int) -> None:
        again = position - resume_at
        totals = self._earlier.plus(engine, self._start_time, self.keeps, again)
        self.checkpoint = Checkpoint(totals, resume_at, engine.samples + engine.dropped_samples - again)

    def totals(self, engine: Engine) -> Totals:
        return self._earlier.plus(engine, self._start_time, self.keeps)

    def summary(self, engine: Engine) -> Summary:
        """Of the present tuning."""
        totals = self._earlier.plus(engine, self._start_time, lambda number: True)
        return totals.summary(engine.axis.tuning) if totals.kept else engine.summary()
