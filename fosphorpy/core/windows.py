"""Periodic FFT windows."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import InputError, first_line
from .files import as_text, read_small
from .units import checked, parse_number

_COSINE_SUMS = {
    "blackman-harris": (0.35875, 0.48829, 0.14128, 0.01168),
    "hann": (0.5, 0.5),
    "hamming": (0.54, 0.46),
    "flattop": (0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368),
    "rectangular": (1.0,),
    "blackman": (0.42, 0.5, 0.08),
    "nuttall": (0.3635819, 0.4891775, 0.1365995, 0.0106411),
}
WINDOWS = (*_COSINE_SUMS, "bartlett", "kaiser")
NO_WINDOW = "none"
"""What sweeps have. Their peaks are the tool's own bins, and are not interpolated."""
_KAISER_BETA = 6.76  # GNU Radio's default
Window = str | tuple[float, ...]


def parse_window(text: str) -> Window:
    """A name, or @FILE for a file of points."""
    if not text.startswith("@"):
        return text.lower()
    try:
        return tuple(map(parse_number, as_text(read_small(Path(text[1:]))).split()))
    except OSError as error:
        raise InputError(f"{text[1:]}: {first_line(error)}") from error


def checked_window(window: Any) -> Window:
    try:
        return window if isinstance(window, str) else tuple(map(float, window))
    except (TypeError, ValueError):
        raise InputError("the window must be a name or a sequence of numbers") from None


def window_values(window: Window, size: int) -> NDArray[np.float64]:
    """A window by name ("kaiser:BETA" sets that one's shape), or one given point by point."""
    if not isinstance(window, str):
        values = np.array(window, np.float64)
        if values.shape != (size,):
            raise InputError(f"the window has {values.size} points, but the FFT size is {size}")
        if 0 < (largest := np.abs(values).max()) < np.inf:
            values /= largest  # only the shape counts, and the squares of very large or small points are no floats
        if not np.isfinite(values).all() or values.sum() <= 1e-3 * np.abs(values).sum():
            raise InputError("a window's points must be finite and add up to more than zero")
        return values
    phase = np.arange(size) / size
    if window in _COSINE_SUMS:
        terms = [(-1) ** k * a * np.cos(2 * np.pi * k * phase) for k, a in enumerate(_COSINE_SUMS[window])]
        return np.sum(terms, axis=0)
    if window == "bartlett":
        return 1 - np.abs(2 * phase - 1)
    name, colon, beta = window.partition(":")
    if name != "kaiser" or (colon and not beta.replace(".", "", 1).isdecimal()):
        raise InputError(f"unknown window '{window}'; use one of {', '.join(WINDOWS)}, or kaiser:BETA")
    return np.kaiser(size + 1, checked("Kaiser's beta", float(beta), 0, 40) if colon else _KAISER_BETA)[:-1]


def window_digest(points: tuple[float, ...]) -> str:
    """Tells custom windows apart by their shape, to a millionth."""
    return hashlib.sha256(np.rint(1e6 * window_values(points, len(points))).astype("<i4").tobytes()).hexdigest()[:16]


def noise_bandwidth_bins(values: NDArray[np.float64]) -> float:
    return float(len(values) * (values**2).sum() / values.sum() ** 2)
