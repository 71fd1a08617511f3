"""What every reader of a tool's output gives: rows, each of which is one hop of a sweep."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

HACKRF, RTL, SOAPY = "hackrf_sweep", "rtl_power", "soapy_power"
MAX_LINE_BYTES = 32 << 20
MAX_ROW_BINS = 1 << 21
MAX_SWEEP_BINS = 1 << 24
MAX_SWEEP_ROWS = 1 << 16


class Rows(NamedTuple):
    """Rows that follow one another in the input, and have one tool, width of bin and number of bins."""

    tool: str
    step_hz: float
    first_hz: NDArray[np.float64]
    """The centre of each row's first bin."""
    levels: NDArray[np.float32]
    """In dB, by row and bin. Where the tool gives no finite level it is NaN."""
    times: NDArray[np.float64] | None
    """Unix time of each row, unless the format has none."""

    def part(self, start: int, stop: int | None = None) -> "Rows":
        times = None if self.times is None else self.times[start:stop]
        return Rows(self.tool, self.step_hz, self.first_hz[start:stop], self.levels[start:stop], times)


class RowReader(Protocol):
    """Its rows do not depend on how the bytes are cut. What it cannot read at all, it refuses with an InputError."""

    form: str
    """"text" or "binary"."""
    skipped: int
    """Lines or records that were no rows: the tool's messages, and damage. Titles and empty lines do not count."""

    @property
    def is_between_rows(self) -> bool:
        """Whether no part of a row is waiting for its rest."""

    def feed(self, data: bytes) -> list[Rows]:
        """The rows that these bytes complete."""

    def finish(self) -> list[Rows]:
        """At the end of the input: a last row that is whole, but has no line end."""
