"""What an engine asks of a device: a few named arrays, and the operations on them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ..core.encoding import Bytes, Encoding
from ..core.frame import TRACES, Floats, Patch
from ..core.levels import CODES_PER_DB, FLOOR_DB, LEVELS, Grid
from ..core.memory import MemoryPool
from ..core.options import Settings
from ..core.summary import overview_rows
from ..core.windows import window_values
from .tiles import Pooling, TileStore

PEAK, LEAST, SUM, SUM_ERROR = range(4)
"""The rows of the arrays "totals" and "recent"."""
HUGE = np.finfo(np.float32).max
MOST_POWER = 1e30
"""A level code has room for it."""
CELL_ARRAYS = ("hits", "seen", "density", "glow")
Matches = NDArray[np.uint32]
"""Rows of (spectrum, bins in the zone, peak code << 16 | peak bin, lowest bin << 16 | highest bin)."""


@dataclass(frozen=True)
class Job:
    """What a backend is built for."""

    settings: Settings
    encoding: Encoding
    display: bool

    @classmethod
    def of(cls, settings: Settings, encoding: Encoding, display: bool) -> "Job":
        return cls(settings, encoding.for_engine(), display)

    def arrays(self) -> dict[str, tuple[int, type]]:
        """The rows and type of every array of state. All have `fft_size` columns, and hold powers or counts."""
        size = self.settings.fft_size
        rows = {"hits": LEVELS, "totals": 4, "recent": 4, "overview": overview_rows(size)}
        if self.display:
            rows |= dict.fromkeys(CELL_ARRAYS, LEVELS) | {"traces": len(TRACES), "history": history_rows(size)}
        return {name: (count, array_type(name)) for name, count in rows.items()}

    def window(self) -> Floats:
        """The window with the level's scale in it. For complex samples it also moves DC to the middle bin."""
        values = window_values(self.settings.window, self.settings.fft_size)
        values = values / (values.sum() * self.encoding.full_scale)
        if self.encoding.real:
            values *= 2
        else:
            values[1::2] *= -1
        return values.astype(np.float32)


def array_type(name: str) -> type:
    return np.uint32 if name.startswith(("hits", "seen")) else np.float32


def history_rows(fft_size: int) -> int:
    return min(8192, 2**25 // fft_size)


def level_code(level_db: Any) -> Any:
    return np.clip(np.ceil((level_db - FLOOR_DB) * CODES_PER_DB), 0, 2**17).astype(np.int32)


class Cursor(NamedTuple):
    """Where a waterfall stands; see kernels/fold.cl."""

    rows: int = 0
    row: int = 0
    shift: int = 62
    phase: int = 0
    filled: int = 0


class Batch(NamedTuple):
    """Spectra of the loaded block, cut into slices as kernels/common.cl describes."""

    first_sample: int
    hop: int
    spectra: int
    length: int
    phase: int
    overview: Cursor
    history: Cursor


class Step(NamedTuple):
    """The weights of one display step; see kernels/persist.cl."""

    spectra: int
    keep: Mapping[str, float]
    """For each of the backend's grids."""
    fade: float
    share: float
    hold: float


class Zone(NamedTuple):
    """The level codes that a trigger looks for: lower[bin] <= code < upper."""

    lower: NDArray[np.int32]
    upper: int


class Backend(Protocol):
    """Calls may return before their work is done, but take effect in order.

    A method that returns a function leaves the waiting to that function, which needs no lock.
    """

    job: Job
    name: str
    memory: MemoryPool
    """What `load` takes with neither a copy nor a wait. It must not be changed once it is loaded."""
    batch_slices: int
    grids: dict[str, Grid]
    """Each has its own CELL_ARRAYS, whose names end in its key. The totals are on the one whose key is empty."""

    @property
    def batch_spectra(self) -> int:
        """The most in one batch."""

    @property
    def block_bytes(self) -> int:
        """The block that is worth loading at once."""

    def set_grid(self, cells: str, grid: Grid | None) -> None:
        """Counts hits on a further grid from now on, or with None no longer."""

    def set_gains(self, gains: Floats | None) -> None:
        """What each bin's power is multiplied by from now on, up to MOST_POWER. It is only for samples."""

    def slice_length(self, spectra: int) -> int:
        """The power of two that keeps the device busy on a batch of this size."""

    def buffer(self, size: int) -> Bytes:
        """From `memory`, once the device is ready for another block."""

    def load(self, block: Bytes) -> None: ...

    def release(self) -> None:
        """Waits until no memory of the caller's is in use."""

    def run(self, batch: Batch, zone: Zone | None, pooling: Pooling | None = None) -> Callable[[], Matches] | None:
        """The function, if there is a zone, must be called within the next three batches."""

    def tiles(self) -> TileStore:
        """Where batches are pooled. It is made when it is first asked for."""

    def halve_overview(self) -> None: ...

    def step(self, step: Step) -> None: ...

    def present(self, patches: Sequence[Patch], shared: Any = None) -> Callable[[], Floats | None]:
        """Writes into a buffer `shared` with GL, and then gives None, if that belongs to this backend's context."""

    def read(self, name: str, rows: int | None = None) -> Callable[[], NDArray[Any]]:
        """A copy of an array, or of its first rows."""

    def column(self, name: str, bin_index: int) -> NDArray[Any]:
        """One bin of an array of cells."""

    def write(self, name: str, values: NDArray[Any], first_row: int = 0) -> None: ...

    def clear(self, name: str) -> None:
        """Fills an array with zeros."""

    def take_bad_samples(self) -> int:
        """Those counted since the last call. It waits for all work."""

    def close(self) -> None: ...


MakeBackend = Callable[[Job], Backend]


def floor_power_of_two(value: float) -> int:
    return 1 << max(0, int(value).bit_length() - 1)
