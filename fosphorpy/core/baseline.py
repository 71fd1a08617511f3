"""Levels that others are shown relative to."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import InputError
from .levels import FLOOR_DB
from .units import format_si

_SAME_BIN = 0.01
"""The share of their width by which two bins may differ."""


@dataclass(frozen=True, eq=False, repr=False)
class Baseline:
    """A mean trace. It serves only spectra with its RBW, all of whose bins it has."""

    name: str
    frequency_hz: NDArray[np.float64]
    levels_db: NDArray[np.float64]
    rbw_hz: float
    made_with: str = ""
    """What would give its bins again, as it ends a sentence."""

    @classmethod
    def of(cls, name: str, hz: NDArray[Any], mean_db: NDArray[Any], rbw_hz: float, made_with: str = "") -> "Baseline":
        """A bin with nothing in it takes its level from its neighbours."""
        has_level = mean_db > FLOOR_DB + 0.01
        if not has_level.any():
            raise InputError(f"{name} has no levels to take as a baseline")
        return cls(name, hz, np.interp(hz, hz[has_level], mean_db[has_level]), rbw_hz, made_with)

    def __repr__(self) -> str:
        return f"<baseline of {len(self.levels_db)} bins, from {self.name}>"

    def misfit(self, hz: NDArray[np.float64], rbw_hz: float) -> str:
        """Why it does not serve these bins; empty if it does."""
        if not math.isclose(self.rbw_hz, rbw_hz, rel_tol=1e-3):
            return f"its RBW is {format_si(self.rbw_hz, 'Hz', 4)}, and the input's is {format_si(rbw_hz, 'Hz', 4)}"
        if np.abs(self.frequency_hz[self._places(hz)] - hz).max() > _SAME_BIN * rbw_hz:
            return f"it has {_bins_text(self.frequency_hz)}, and the input has {_bins_text(hz)}"
        return ""

    def levels_at(self, hz: NDArray[np.float64]) -> NDArray[np.float64]:
        return self.levels_db[self._places(hz)]

    def _places(self, hz: NDArray[np.float64]) -> NDArray[np.intp]:
        return np.rint(np.interp(hz, self.frequency_hz, np.arange(len(self.frequency_hz)))).astype(np.intp)


def _bins_text(hz: NDArray[np.float64]) -> str:
    return f"{len(hz)} bins from {format_si(hz[0], 'Hz', 9)} to {format_si(hz[-1], 'Hz', 9)}"
