"""Where samples were taken, and the frequency of every bin."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from .baseline import Baseline
from .errors import InputError
from .span import cascade
from .units import Range, checked, format_si

ASSUMED_RATE = 2e6
"""Samples a second, for playback and time constants, when the true rate is unknown."""
RELATIVE_UNIT = "dBr"
MAX_HZ = 1e12
MAX_BIN_HZ = 2 * MAX_HZ
"""No bin lies further out than this, at any rate and centre."""


@dataclass(frozen=True)
class Tuning:
    """Where the samples were taken. Either value may be unknown."""

    sample_rate: float | None = None
    center_hz: float | None = None
    is_swept: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.sample_rate is not None:
            object.__setattr__(self, "sample_rate", checked("the sample rate", self.sample_rate, 1e-3, MAX_HZ))
        if self.center_hz is not None:
            object.__setattr__(self, "center_hz", checked("the centre frequency", self.center_hz, -MAX_HZ, MAX_HZ))

    @property
    def clock_rate(self) -> float:
        return self.sample_rate or ASSUMED_RATE

    def band(self, real: bool) -> Range:
        """All that the samples can hold: in Hz, or in cycles per sample when the rate is unknown."""
        center, half = (self.center_hz or 0.0, self.sample_rate / 2) if self.sample_rate else (0.0, 0.5)
        return center if real else center - half, center + half

    def holds(self, span: Range, real: bool) -> bool:
        low, high = self.band(real)
        slack = 4 * math.ulp(max(abs(low), abs(high)))
        return low - slack <= span[0] and span[1] <= high + slack


@dataclass(frozen=True)
class Axis:
    """The frequency of every bin: in Hz, or in cycles per sample when the rate is unknown."""

    tuning: Tuning
    """The input's, with a span too."""
    fft_size: int
    real: bool
    """Of no account with a span, whose samples are complex."""
    span: Range | None = None
    baseline: Baseline | None = None
    """Set only if it fits. The levels are then relative to it."""

    def __post_init__(self) -> None:
        if self.step_hz < 16 * math.ulp(self.hz(0)):
            step, center = format_si(self.step_hz, "Hz"), format_si(self.hz(0), "Hz")
            raise InputError(f"bins {step} apart cannot be told from each other at {center}; check the rate and centre")

    @cached_property
    def stride(self) -> int:
        """Input samples for each point of the transform."""
        return cascade(self.tuning.sample_rate or 1.0, self.span[1] - self.span[0]).stride if self.span else 1

    @cached_property
    def reach(self) -> int:
        """The input samples that a span's filters need on each side of a point."""
        return cascade(self.tuning.sample_rate or 1.0, self.span[1] - self.span[0]).reach if self.span else 0

    @property
    def window_samples(self) -> int:
        """The input samples that one spectrum covers."""
        return self.fft_size * self.stride

    @property
    def least_samples(self) -> int:
        """The input samples in a row that are sure to give one spectrum."""
        return self.window_samples + 2 * self.reach

    @cached_property
    def shown(self) -> slice:
        """Which of the transform's outputs are the bins."""
        middle = self.fft_size // 2
        if self.span is None:
            return slice(0, middle + 1 if self.real else self.fft_size)
        side = min(middle, math.floor((self.span[1] - self.span[0]) / 2 / self.step_hz))
        return slice(middle - side, min(self.fft_size, middle + side + 1))

    @property
    def bins(self) -> int:
        return self.shown.stop - self.shown.start

    @property
    def ranges(self) -> list[slice]:
        """The bins, parted wherever frequencies are left out between them."""
        return [slice(0, self.bins)]

    @property
    def edges(self) -> Range:
        return self.edges_of(0, self.bins - 1)

    def edges_of(self, first_bin: int, last_bin: int) -> Range:
        return self.hz(first_bin - 0.5), self.hz(last_bin + 0.5)

    @cached_property
    def baseline_db(self) -> NDArray[np.float64] | None:
        return self.baseline.levels_at(self.frequency_hz) if self.baseline else None

    def offset_db(self, level_offset_db: float) -> float:
        """What counts of the user's offset. It cancels out of relative levels."""
        return 0.0 if self.baseline else level_offset_db

    def level_unit(self, level_offset_db: float) -> str:
        if self.baseline:
            return RELATIVE_UNIT
        return "dBm" if level_offset_db else "dB" if self.tuning.is_swept else "dBFS"

    @property
    def step_hz(self) -> float:
        return (self.tuning.sample_rate or 1.0) / self.window_samples

    def hz(self, bin_index: float) -> float:
        if self.span:
            return sum(self.span) / 2 + (bin_index + self.shown.start - self.fft_size // 2) * self.step_hz
        center = (self.tuning.center_hz or 0.0) if self.tuning.sample_rate else 0.0
        return center + (bin_index - (0 if self.real else self.fft_size // 2)) * self.step_hz

    def bin(self, hz: float) -> float:
        return (hz - self.hz(0)) / self.step_hz

    def nearest_bin(self, hz: float) -> int:
        """Beyond the band, the bin at its edge."""
        return min(max(round(self.bin(hz)), 0), self.bins - 1)

    @property
    def extent(self) -> str:
        """For a message about frequencies that miss it."""
        ends = self.hz(0), self.hz(self.bins - 1)
        if self.tuning.sample_rate is None:
            return "the spectrum, which covers {:.4g} to {:.4g} cycles per sample, as the rate is unknown".format(*ends)
        low, high = (format_si(hz, "Hz", 7) for hz in ends)
        what = "span" if self.span else "spectrum"
        return f"the {what}, which covers {low} to {high}; frequencies are in Hz, not relative to the centre"

    @property
    def frequency_hz(self) -> NDArray[np.float64]:
        return self.hz(0) + np.arange(self.bins, dtype=np.float64) * self.step_hz
