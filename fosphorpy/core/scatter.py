"""How far noise scatters in a mean or a max hold of so many independent spectra."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

_RARE_NOISE = 14.0
"""One spectrum's noise passes this multiple of its mean in about one bin in a million."""
_RARE_SIGMAS, _LOW_SIGMAS, _LOW_SHARE = 4.8, -1.64, 0.05
_QUARTILE_SIGMAS = -0.67


def usual_max_db(spectra: float) -> float:
    """How far the max hold of noise lies over its mean."""
    return 10 * math.log10(math.log(spectra) + 1)


def scatter_of_max_db(spectra: Any) -> Any:
    """From a low bin of noise to a rare high one. Its power in one spectrum is exponentially distributed."""
    return 10 * np.log10((np.log(spectra) + _RARE_NOISE) / -np.log(1 - _LOW_SHARE ** (1 / spectra)))


def scatter_of_mean_db(spectra: Any) -> Any:
    """The same for a mean."""
    return _noise_in_mean_db(spectra, _RARE_SIGMAS) - _noise_in_mean_db(spectra, _LOW_SIGMAS)


def seen_scatter_db(trace_db: NDArray[Any]) -> float:
    """A sweeping tool does not say how much it has averaged. In noise, a quarter of the steps are under 0.45 sigma."""
    steps = np.abs(trace_db[2:] - trace_db[:-2])
    return (_RARE_SIGMAS - _LOW_SIGMAS) * float(np.quantile(steps, 0.25)) / 0.45 if len(steps) else 0.0


def _noise_in_mean_db(spectra: Any, sigmas: float) -> Any:
    """Over its true level. The cube root of a mean of such powers is nearly normal."""
    return 30 * np.log10(1 - 1 / (9 * spectra) + sigmas / (3 * np.sqrt(spectra)))


def lower_quartile_of_mean_db(spectra: float) -> float:
    return _noise_in_mean_db(spectra, _QUARTILE_SIGMAS)


def highest_amplitude(spectra: float) -> float:
    """What noise adds to a steady peak's max hold at the most, as a multiple of its RMS."""
    return math.sqrt(math.log(spectra) + _RARE_NOISE / 2)
