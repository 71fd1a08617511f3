"""Where a sweeping tool's bins lie. Sweeps have no samples, so their places in the input count microseconds."""

import math
import statistics
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from .axis import Axis, Tuning
from .units import Range, format_si

TICKS_PER_S = 1e6
MAX_BINS = 1 << 16
RANGE_GAP_BINS = 3.5
"""Bins further apart than this are in different ranges. Cropped hops can leave two bins out between them."""
PACE_SPACINGS = 5
"""A sweep lasts for the median of so many spacings before it."""
_PAUSE_LENGTHS, _PAUSE_TICKS = 4, 2_000_000


class Bins:
    """The tool's, in order of frequency. They have one width, but need not be evenly spaced."""

    def __init__(self, centers_hz: NDArray[np.float64], step_hz: float, merged: int = 1) -> None:
        self.centers_hz, self.step_hz = centers_hz, step_hz
        self.merged = merged
        """How many of the tool's own bins each is the maximum of."""
        self._key = centers_hz.tobytes(), step_hz, merged

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Bins) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __len__(self) -> int:
        return len(self.centers_hz)

    @cached_property
    def ranges(self) -> list[slice]:
        """Those with no gap among them."""
        return ranges_of(self.centers_hz, self.step_hz)

    def edges_of(self, bins: slice) -> Range:
        centers = self.centers_hz[bins]
        return float(centers[0]) - self.step_hz / 2, float(centers[-1]) + self.step_hz / 2

    @property
    def text(self) -> str:
        texts = [" to ".join(format_si(hz, "Hz", 7) for hz in self.edges_of(each)) for each in self.ranges[:10]]
        return ", ".join(texts) + (", and more" if len(self.ranges) > len(texts) else "")


def ranges_of(centers_hz: NDArray[np.float64], step_hz: float) -> list[slice]:
    firsts = np.flatnonzero(np.diff(centers_hz) > RANGE_GAP_BINS * step_hz) + 1
    return [slice(first, stop) for first, stop in pairwise([0, *firsts.tolist(), len(centers_hz)])]


@dataclass(frozen=True, kw_only=True)
class SweepTuning(Tuning):
    """Its rate is that of the clock."""

    bins: Bins
    period: int = field(compare=False)
    """The usual time from one sweep to the next. A change in it is no retune."""
    is_swept: ClassVar[bool] = True

    @classmethod
    def of(cls, bins: Bins, period: int) -> "SweepTuning":
        return cls(TICKS_PER_S, sum(bins.edges_of(slice(None))) / 2, bins=bins, period=period)

    @property
    def points(self) -> int:
        """The engine's columns, of which those after the bins stay empty."""
        return max(64, 1 << (len(self.bins) - 1).bit_length())

    def band(self, real: bool) -> Range:
        return self.bins.edges_of(slice(None))


@dataclass(frozen=True)
class SweepAxis(Axis):
    """The tool's bins side by side, whatever lies between them. Its `fft_size` is the engine's columns."""

    tuning: SweepTuning

    @property
    def window_samples(self) -> int:
        return self.tuning.period

    @cached_property
    def shown(self) -> slice:
        return slice(0, len(self.tuning.bins))

    @property
    def ranges(self) -> list[slice]:
        return self.tuning.bins.ranges

    @property
    def step_hz(self) -> float:
        return self.tuning.bins.step_hz

    @property
    def frequency_hz(self) -> NDArray[np.float64]:
        return self.tuning.bins.centers_hz

    def hz(self, bin_index: float) -> float:
        nearest = min(max(round(bin_index), 0), self.bins - 1)
        return float(self.frequency_hz[nearest]) + (bin_index - nearest) * self.step_hz

    def edges_of(self, first_bin: int, last_bin: int) -> Range:
        return self.tuning.bins.edges_of(slice(first_bin, last_bin + 1))

    def bin(self, hz: float) -> float:
        """All of a gap between two ranges lies halfway between their bins."""
        nearest = self.nearest_bin(hz)
        offset = (hz - float(self.frequency_hz[nearest])) / self.step_hz
        return nearest + min(max(offset, -0.5 if nearest else -math.inf), 0.5 if nearest < self.bins - 1 else math.inf)

    def nearest_bin(self, hz: float) -> int:
        centers = self.frequency_hz
        above = min(int(np.searchsorted(centers, hz)), len(centers) - 1)
        return above - 1 if above and hz - centers[above - 1] < centers[above] - hz else above

    @property
    def extent(self) -> str:
        return f"the sweeps, which cover {self.tuning.bins.text}; frequencies are in Hz"

    def levels(self, measured_db: NDArray[np.float32]) -> NDArray[np.float32]:
        """Relative to the baseline, if there is one."""
        return measured_db if self.baseline_db is None else measured_db - self.baseline_db.astype(np.float32)


def lengths_after(spacings: NDArray[np.int64]) -> NDArray[np.int64]:
    """How long a sweep lasts that follows each run of PACE_SPACINGS. The next one's start may never be known."""
    return np.sort(sliding_window_view(spacings, PACE_SPACINGS), axis=1)[:, PACE_SPACINGS // 2]


def first_length(spacings: NDArray[np.int64]) -> int:
    """Of the sweeps that have too few before them. A pause may be among these spacings."""
    return statistics.median_low(spacings[:PACE_SPACINGS].tolist())


def is_pause(spacing: Any, length: Any) -> Any:
    """Whether the tool has rested between one sweep, of this length, and the next."""
    return spacing > _PAUSE_LENGTHS * length + _PAUSE_TICKS
