"""Exact totals of a stretch of input."""

import math
from collections.abc import Callable
from dataclasses import InitVar, dataclass, fields, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from . import export, measure
from .axis import Axis, Tuning
from .errors import InputError
from .files import PathLike
from .levels import Grid, to_db, to_power
from .occupancy import band_occupancy, bin_occupancy
from .units import checked, one_of

_EXTRAS = ("hit_weights", "row_weights", "window_digest", "span_hz", "decimation")
"""Keys that a summary has only if some spectra had another hop than its `hop`, or with a custom window or a span."""


def overview_rows(fft_size: int) -> int:
    """The most rows that a summary's waterfall has."""
    return min(2048, 2**24 // fft_size)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Summary:
    """Everything measured since the start or the last clear. Levels are in dBFS.

    Frequencies are in Hz, or in cycles per sample when `sample_rate` is NaN.
    """

    __module__ = "fosphorpy.summary"  # the name that stored pickles have

    frequency_hz: NDArray[np.float64]
    mean_db: NDArray[np.floating]
    max_db: NDArray[np.floating]
    min_db: NDArray[np.floating]
    hits: NDArray[np.int64]
    level_edges_db: NDArray[np.float64]
    waterfall_db: NDArray[np.floating]
    row_start_sample: NDArray[np.int64]
    row_spectra: NDArray[np.int64]
    waterfall_mode: str
    samples: int
    spectra: int
    bad_samples: int
    dropped_samples: int
    fft_size: int
    window: str
    hop: int
    max_hop: int
    start_time: float
    sample_rate: float
    center_hz: float
    rbw_hz: float
    device: str
    format_version: int = export.FORMAT_VERSION
    _extras: InitVar[dict[str, Any] | None] = None
    _draw_png: ClassVar[Callable[["Summary"], bytes]]
    """Given by fosphorpy.summary, since drawing lies in a later layer."""

    def __post_init__(self, _extras: dict[str, Any] | None) -> None:
        object.__setattr__(self, "_extras", _extras)

    def __repr__(self) -> str:
        return f"<Summary of {self.samples} samples: {self.spectra} spectra of {self.fft_size} points>"

    def __add__(self, later: "Summary") -> "Summary":
        """The totals of this stretch and the one after it."""
        if not isinstance(later, Summary):
            return NotImplemented
        for name in ("fft_size", "window", "waterfall_mode", "frequency_hz", "level_edges_db"):
            if not np.array_equal(getattr(self, name), getattr(later, name)):
                raise InputError(f"summaries that differ in {name} cannot be added")
        extras = _extras_of(later) | _extras_of(self)
        digests = {_extras_of(each).get("window_digest") for each in (self, later)} - {None}
        if len(digests) > 1 or not math.isclose(self.rbw_hz, later.rbw_hz, rel_tol=1e-6):
            raise InputError("summaries that differ in window cannot be added")
        weights = [int(row_weights(each).sum()) for each in (self, later)]
        total = to_power(self.mean_db) * weights[0] + to_power(later.mean_db) * weights[1]
        rows, joined_weights = self._joined_rows(later)
        if "hit_weights" in extras or self.hop != later.hop:
            extras |= {"hit_weights": hit_weights(self) + hit_weights(later), "row_weights": joined_weights}
        counts = ("hits", "samples", "spectra", "bad_samples", "dropped_samples")
        return replace(
            self,
            mean_db=to_db(total / sum(weights)),
            max_db=np.maximum(self.max_db, later.max_db),
            min_db=np.minimum(self.min_db, later.min_db),
            max_hop=max(self.max_hop, later.max_hop),
            device=later.device,
            _extras=extras,
            **{name: getattr(self, name) + getattr(later, name) for name in counts},
            **rows,
        )

    def __radd__(self, zero: int) -> "Summary":
        """`sum` starts from 0."""
        return self if isinstance(zero, int) and zero == 0 else NotImplemented

    def _joined_rows(self, later: "Summary") -> tuple[dict[str, Any], NDArray[np.int64]]:
        names = ("waterfall_db", "row_start_sample", "row_spectra")
        rows, starts, counts = (np.concatenate((getattr(self, name), getattr(later, name))) for name in names)
        weights, limit = np.concatenate((row_weights(self), row_weights(later))), overview_rows(self.fft_size)
        if len(rows) > limit:
            before = np.cumsum(counts) - counts
            firsts = np.flatnonzero(np.diff(before // math.ceil(counts.sum() / limit), prepend=-1))
            merged = np.add.reduceat(weights, firsts)
            if self.waterfall_mode == "max":
                rows = np.maximum.reduceat(rows, firsts)
            else:
                rows = to_db(np.add.reduceat(to_power(rows) * weights[:, None], firsts) / merged[:, None])
            rows, starts = rows.astype(np.float32), starts[firsts]
            counts, weights = np.add.reduceat(counts, firsts), merged
        return dict(zip(names, (rows, starts, counts), strict=True)), weights

    def save(self, path: PathLike) -> None:
        """Writes everything to a .npz file, or the three traces to a .csv file."""
        # Optional keys go first, so that damage to the archive's index cannot hide them alone.
        export.write(Path(path), _extras_of(self) | {each.name: getattr(self, each.name) for each in fields(self)})

    @classmethod
    def load(cls, path: PathLike) -> "Summary":
        """Reads a .npz file written by `save` or `--export`."""
        values = export.read(Path(path), [each.name for each in fields(cls)], _EXTRAS)
        extras = {name: values.pop(name) for name in _EXTRAS if name in values}
        return cls(**values, _extras=extras)

    def channel_power(self, low_hz: float, high_hz: float) -> float:
        """The mean power in a band, in dBFS."""
        return self._band(low_hz, high_hz).power_db()

    def noise_density(self, low_hz: float, high_hz: float) -> float:
        """The mean power in a band over its width, in dBFS/Hz."""
        return self._band(low_hz, high_hz).density_db()

    def occupied_bandwidth(self, low_hz: float, high_hz: float, share: float = 0.99) -> float:
        """The width in Hz that holds `share` of a band's power, with equal parts left out on each side."""
        return self._band(low_hz, high_hz).occupied_hz(share)

    def snr(self, low_hz: float, high_hz: float) -> float:
        """Signal over noise in a band, in dB. The noise level is the median of the bins outside it."""
        return self._band(low_hz, high_hz).snr_db()

    def duty_cycle(self, low_hz: float, high_hz: float, level_db: float) -> float:
        """The share of time in which the band's strongest bin, by its mean, is above a level."""
        column = hit_weights(self, self._band(low_hz, high_hz).strongest(self.mean_db))
        return measure.duty_cycle(column, self.level_edges_db, checked("the level", level_db, -1000, 1000))

    def occupancy(self, low_hz: float, high_hz: float) -> float:
        """The share of time, from 0 to 1, in which a band's busiest bins hold a signal above the noise floor."""
        inside = self._band(low_hz, high_hz).share > 0
        return band_occupancy(bin_occupancy(hit_weights(self), self.spectra, grid_of(self))[inside])

    def peak(self, low_hz: float = -math.inf, high_hz: float = math.inf, trace: str = "max") -> tuple[float, float]:
        """The frequency and level of a trace's highest point, interpolated between bins."""
        one_of("the trace", trace, ("max", "mean", "min"))
        levels = getattr(self, f"{trace}_db")
        band = self._band(low_hz, high_hz)
        place, level = measure.refine_peak(levels, band.strongest(levels), self.window)
        return band.axis.hz(place), level

    def _band(self, low_hz: float, high_hz: float) -> measure.Band:
        axis = axis_of(self)
        return measure.Band.between(axis, self.mean_db, self.rbw_hz / axis.step_hz, low_hz, high_hz)

    def _repr_png_(self) -> bytes:
        return self._draw_png()


def axis_of(summary: Summary) -> Axis:
    tuning = Tuning(None if math.isnan(summary.sample_rate) else summary.sample_rate, summary.center_hz)
    if (span := _extras_of(summary).get("span_hz")) is not None:
        return Axis(tuning, summary.fft_size, False, (float(span[0]), float(span[1])))
    return Axis(tuning, summary.fft_size, real=len(summary.frequency_hz) != summary.fft_size)


def grid_of(summary: Summary) -> Grid:
    edges = summary.level_edges_db
    return Grid(float(edges[0]), float(edges[1] - edges[0]))


def _extras_of(summary: Summary) -> dict[str, Any]:
    return vars(summary).get("_extras") or {}


def hit_weights(summary: Summary, bins: int | slice = slice(None)) -> NDArray[np.int64]:
    """`hits`, with each spectrum counted as the samples of its hop."""
    stored = _extras_of(summary).get("hit_weights")
    return summary.hits[:, bins] * summary.hop if stored is None else stored[:, bins]


def row_weights(summary: Summary) -> NDArray[np.int64]:
    """`row_spectra`, counted in the same way."""
    return _extras_of(summary).get("row_weights", summary.row_spectra * summary.hop)
