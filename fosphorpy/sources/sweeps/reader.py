"""A tool's bytes to blocks of sweeps."""

import logging
import time

from ...core.block import ENDLESS, Info, Stretch
from ...core.encoding import LEVELS_DB
from ...core.errors import InputError
from ...core.options import Input
from ...core.sweep_block import SweepBlock
from ...core.sweeps import TICKS_PER_S
from ...core.units import counted, format_seconds
from .assembly import Assembler, Urgency
from .clock import Clock
from .recognition import reader_for
from .rows import Rows

log = logging.getLogger(__name__)
CHUNK_BYTES = 1 << 20
_LATE_S = 1.5


class SweepReader:
    """It gives only the stretch that the options ask for. One thread at a time may call it."""

    def __init__(self, name: str, start: bytes, options: Input, is_stream: bool) -> None:
        """It is yet to be fed the `start`. A stream does not wait long for its first sweep."""
        self._name, self._is_stream = name, is_stream
        self._rows, self._assembler, self._clock = reader_for(name, start), Assembler(name), Clock(name, is_stream)
        first, stop = options.stretch(TICKS_PER_S)
        self.wanted = Stretch(first, stop or ENDLESS)
        self.position = self.sweeps = 0
        self._tool, self._late_at = "", float("inf")

    @property
    def skipped(self) -> int:
        return self._rows.skipped + self._assembler.skipped

    @property
    def doubt(self) -> str:
        return self._clock.doubt

    @property
    def is_done(self) -> bool:
        return self.position >= self.wanted.stop

    def feed(self, data: bytes) -> list[SweepBlock]:
        return self._take(self._rows.feed(data), Urgency(is_late=time.monotonic() > self._late_at))

    def rest(self, seconds: float) -> list[SweepBlock]:
        """No byte has come for so long, but more may."""
        is_late = time.monotonic() > self._late_at or not self._is_stream
        return self._take([], Urgency(is_late=is_late, rest_s=seconds, is_between_rows=self._rows.is_between_rows))

    def finish(self, is_interrupted: bool = False) -> list[SweepBlock]:
        """A row that an interruption has cut is no damage."""
        skipped, rows = self._rows.skipped, self._rows.finish()
        if is_interrupted:
            self._rows.skipped = skipped
        return self._take(rows, Urgency(has_ended=True))

    def _take(self, rows: list[Rows], urgency: Urgency) -> list[SweepBlock]:
        if rows and not self._tool:
            self._tool = rows[0].tool
            if self._is_stream:
                self._late_at = time.monotonic() + _LATE_S
        blocks = [block for sweeps in self._assembler.take(rows, urgency) for block in self._clock.take(sweeps)]
        if urgency.has_ended:
            blocks += self._clock.finish()
        else:
            blocks += self._clock.rest(urgency.rest_s, urgency.is_late)
        self.position = blocks[-1].stop if blocks else self.position
        blocks = [part for block in blocks if (part := block.between(*self.wanted)).samples]
        self.sweeps += sum(block.counted for block in blocks)
        return blocks

    def info(self, first: SweepBlock) -> Info:
        container = f"{self._tool} {self._rows.form}"
        return Info(self._name, LEVELS_DB, first.tuning, None, first.position, first.time, container)

    def why_none(self) -> InputError:
        """Once it has ended with no block."""
        if self.position:
            hint = "take a longer one" if self.is_done else f"it lasts {format_seconds(self.position / TICKS_PER_S)}"
            return InputError(f"{self._name}: has no sweep in that stretch; {hint}")
        return InputError(f"{self._name}: has no whole row of a sweep, only {self._skipped_text()}")

    def report_skipped(self) -> None:
        if self.skipped:
            log.warning("%s: skipped %s", self._name, self._skipped_text())

    def _skipped_text(self) -> str:
        if self._rows.form == "binary":
            return counted(self.skipped, "damaged record")
        return f"{counted(self.skipped, 'line')} (the tool's messages, or damage)"
