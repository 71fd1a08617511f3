"""All that changes the numbers."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .errors import InputError
from .units import checked, one_of
from .windows import Window, noise_bandwidth_bins, window_values

FFT_SIZES = tuple(2**k for k in range(6, 17))
FLOOR_DB = -200.0
FLOOR_POWER = 1e-20
CODES_PER_DB = 128
LEVELS = 512


@dataclass(frozen=True)
class Grid:
    """The histogram's rows. `step_db` is a power of two, so that a level code shifts into its row."""

    bottom_db: float = -160.0
    step_db: float = 0.5

    @property
    def edges_db(self) -> NDArray[np.float64]:
        return self.bottom_db + self.step_db * np.arange(LEVELS + 1.0)

    @property
    def top_db(self) -> float:
        return self.bottom_db + self.step_db * LEVELS


@dataclass(frozen=True)
class Settings:
    fft_size: int = 1024
    window: Window = "blackman-harris"
    overlap: float = 0.75
    waterfall_mode: str = "max"
    remove_dc: bool = False
    persistence_s: float = 0.5
    hold_decay_db_s: float = 0.0
    """How fast the max hold sinks, in dB a second."""
    waterfall_span_s: float = 5.0

    def __post_init__(self) -> None:
        if self.fft_size not in FFT_SIZES:
            raise InputError(f"the FFT size must be a power of two from 64 to 65536, not {self.fft_size!r}")
        object.__setattr__(self, "fft_size", int(self.fft_size))
        if not isinstance(self.window, str):
            try:
                object.__setattr__(self, "window", tuple(float(point) for point in self.window))
            except (TypeError, ValueError):
                raise InputError("the window must be a name or a sequence of numbers") from None
        window_values(self.window, self.fft_size)
        checked("the overlap", self.overlap, 0, 0.99)
        one_of("the waterfall mode", self.waterfall_mode, ("max", "mean"))
        checked("the persistence in seconds", self.persistence_s, 1e-3, math.inf)
        checked("the max hold's decay in dB a second", self.hold_decay_db_s, 0, 1000)
        checked("the waterfall's span in seconds", self.waterfall_span_s, 1e-3, 86400)

    @property
    def hop(self) -> int:
        return round(self.fft_size * (1 - self.overlap))

    @property
    def window_name(self) -> str:
        return self.window if isinstance(self.window, str) else "custom"

    @cached_property
    def rbw_bins(self) -> float:
        return noise_bandwidth_bins(window_values(self.window, self.fft_size))

    def same_spectra(self, other: "Settings") -> bool:
        """Whether totals taken with `other` can go on with these settings."""
        names = ("fft_size", "window", "waterfall_mode", "remove_dc")
        return all(getattr(self, name) == getattr(other, name) for name in names)


def to_db(power: NDArray[np.floating]) -> NDArray[np.floating]:
    return np.maximum(10 * np.log10(np.maximum(power, FLOOR_POWER)), FLOOR_DB)


def to_power(level_db: NDArray[np.floating]) -> NDArray[np.float64]:
    return np.power(10.0, level_db.astype(np.float64) / 10)
