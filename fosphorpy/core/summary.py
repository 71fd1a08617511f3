"""Exact totals of a stretch of input."""

import math
import os
from collections.abc import Callable
from dataclasses import InitVar, dataclass, fields, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from . import export, measure
from .axis import Axis, Tuning
from .baseline import Baseline
from .errors import InputError, first_line
from .files import PathLike
from .levels import FLOOR_DB, Grid, to_db, to_power
from .occupancy import band_occupancy, bin_occupancy
from .sweep_occupancy import sweep_occupancy
from .sweeps import Bins, SweepAxis, SweepTuning
from .units import checked, one_of

_SWEEP_KEYS = ("sweep_period", "merged_bins", "stop_sample")
_EXTRAS = ("hit_weights", "row_weights", "window_digest", "span_hz", "decimation", "baseline_db", *_SWEEP_KEYS)
"""Keys that a summary has only with spectra of several hops, a custom window, a span, a baseline or sweeps."""


def overview_rows(fft_size: int) -> int:
    """The most rows that a summary's waterfall has."""
    return min(2048, 2**24 // fft_size)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Summary:
    """Everything measured since the start or the last clear. Levels are in dBFS, a sweeping tool's own dB, or dB over
    a baseline.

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
        if _is_swept(self):
            return f"<Summary of {self.spectra} sweeps of {self.fft_size} bins>"
        return f"<Summary of {self.samples} samples: {self.spectra} spectra of {self.fft_size} points>"

    def __add__(self, later: "Summary") -> "Summary":
        """The totals of this stretch and the one after it."""
        if not isinstance(later, Summary):
            return NotImplemented
        for name in ("fft_size", "window", "waterfall_mode", "frequency_hz", "level_edges_db"):
            if not np.array_equal(getattr(self, name), getattr(later, name)):
                raise InputError(f"summaries that differ in {name} cannot be added")
        extras = extras_of(later) | extras_of(self)
        digests = {extras_of(each).get("window_digest") for each in (self, later)} - {None}
        if len(digests) > 1 or not math.isclose(self.rbw_hz, later.rbw_hz, rel_tol=1e-6):
            raise InputError("summaries that differ in window cannot be added")
        if not np.array_equal(*(extras_of(each).get("baseline_db", ()) for each in (self, later))):
            raise InputError("summaries that differ in baseline cannot be added")
        weights, lowest = [_mean_weight(each) for each in (self, later)], np.minimum(self.min_db, later.min_db)
        if _is_swept(self):
            lowest = np.where(np.minimum(*weights) > 0, lowest, np.maximum(self.min_db, later.min_db))
            later = _on_the_clock_of(self, later)
            extras["stop_sample"] = extras_of(later)["stop_sample"]
        total = to_power(self.mean_db) * weights[0] + to_power(later.mean_db) * weights[1]
        rows, joined_weights = self._joined_rows(later)
        if "hit_weights" in extras or self.hop != later.hop:
            extras |= {"hit_weights": hit_weights(self) + hit_weights(later), "row_weights": joined_weights}
        counts = ("hits", "samples", "spectra", "bad_samples", "dropped_samples")
        return replace(
            self,
            mean_db=to_db(total / np.maximum(sum(weights), 1)),
            max_db=np.maximum(self.max_db, later.max_db),
            min_db=lowest,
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
                shares = weights[:, None] * (rows > FLOOR_DB if _is_swept(self) else 1)
                rows = np.add.reduceat(to_power(rows) * shares, firsts)
                rows = to_db(rows / np.maximum(np.add.reduceat(shares, firsts), 1))
            rows, starts = rows.astype(np.float32), starts[firsts]
            counts, weights = np.add.reduceat(counts, firsts), merged
        return dict(zip(names, (rows, starts, counts), strict=True)), weights

    def save(self, path: PathLike) -> None:
        """Writes everything to a .npz file, or the three traces to a .csv file."""
        # Optional keys go first, so that damage to the archive's index cannot hide them alone.
        export.write(Path(path), extras_of(self) | {each.name: getattr(self, each.name) for each in fields(self)})

    @classmethod
    def load(cls, path: PathLike) -> "Summary":
        """Reads a .npz file written by `save` or `--export`."""
        values = export.read(Path(path), [each.name for each in fields(cls)], _EXTRAS)
        extras = {name: values.pop(name) for name in _EXTRAS if name in values}
        shape = np.shape(values["mean_db"])
        if np.shape(extras.get("baseline_db", values["mean_db"])) != shape or 0 < len(extras.keys() & _SWEEP_KEYS) < 3:
            raise InputError(f"{path}: not a whole fosphorpy .npz export (its baseline or its sweeps' keys are cut)")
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
        return band_occupancy(occupancy_of(hit_weights(self), self.spectra, grid_of(self), axis_of(self))[inside])

    def peak(self, low_hz: float = -math.inf, high_hz: float = math.inf, trace: str = "max") -> tuple[float, float]:
        """The frequency and level of a trace's highest point, interpolated between bins."""
        one_of("the trace", trace, ("max", "mean", "min"))
        traces = traces_of(self)
        return traces.peak_in(traces.band(low_hz, high_hz), getattr(self, f"{trace}_db"))

    def _band(self, low_hz: float, high_hz: float) -> measure.Band:
        return traces_of(self).band(low_hz, high_hz)

    def _repr_png_(self) -> bytes:
        return self._draw_png()


def axis_of(summary: Summary) -> Axis:
    axis, levels_db = _absolute_axis(summary), extras_of(summary).get("baseline_db")
    if levels_db is None:
        return axis
    return replace(axis, baseline=Baseline("the summary", summary.frequency_hz, levels_db, summary.rbw_hz))


def _absolute_axis(summary: Summary) -> Axis:
    if _is_swept(summary):
        period, merged, _ = (int(extras_of(summary)[name]) for name in _SWEEP_KEYS)
        swept = SweepTuning.of(Bins(summary.frequency_hz, summary.rbw_hz, merged), period)
        return SweepAxis(swept, swept.points, real=False)
    tuning = Tuning(None if math.isnan(summary.sample_rate) else summary.sample_rate, summary.center_hz)
    if (span := extras_of(summary).get("span_hz")) is not None:
        return Axis(tuning, summary.fft_size, False, (float(span[0]), float(span[1])))
    return Axis(tuning, summary.fft_size, real=len(summary.frequency_hz) != summary.fft_size)


def traces_of(summary: Summary) -> measure.Traces:
    axis = axis_of(summary)
    unshared = int(row_weights(summary).sum()) / summary.fft_size
    spectra = summary.spectra if _is_swept(summary) else min(summary.spectra, unshared)
    return measure.Traces(axis, summary.mean_db, summary.max_db, summary.window, summary.rbw_hz / axis.step_hz, spectra)


def sweep_extras(tuning: SweepTuning, stop_sample: int) -> dict[str, int]:
    return dict(zip(_SWEEP_KEYS, (tuning.period, tuning.bins.merged, stop_sample), strict=True))


def _is_swept(summary: Summary) -> bool:
    return _SWEEP_KEYS[0] in extras_of(summary)


def _mean_weight(summary: Summary) -> Any:
    """Each bin has its own where sweeps may have holes."""
    return summary.hits.sum(axis=0) if _is_swept(summary) else int(row_weights(summary).sum())


def _on_the_clock_of(first: Summary, later: Summary) -> Summary:
    """Each log of sweeps counts from its own start. A later one is moved to its real time, or else to the end."""
    start, later_start = int(first.row_start_sample[0]), int(later.row_start_sample[0])
    if later_start > first.row_start_sample[-1] and math.isnan(first.start_time + later.start_time):
        return later
    apart = (later.start_time - first.start_time) * first.sample_rate
    place = start + round(apart) if start + apart > first.row_start_sample[-1] else extras_of(first)["stop_sample"]
    extras = extras_of(later) | {"stop_sample": extras_of(later)["stop_sample"] + place - later_start}
    return replace(later, row_start_sample=later.row_start_sample + (place - later_start), _extras=extras)


def occupancy_of(weights: NDArray[Any], spectra: int, grid: Grid, axis: Axis) -> NDArray[np.float32]:
    """Of each bin."""
    if isinstance(axis, SweepAxis):
        return sweep_occupancy(weights, spectra, grid, axis)
    return bin_occupancy(weights, spectra, grid)


def baseline_from(given: Any) -> Baseline:
    """The mean trace of a summary or of its export, in absolute levels."""
    if isinstance(given, Baseline):
        return given
    if isinstance(given, Summary):
        name, summary = "the summary", given
    elif isinstance(given, str | os.PathLike):
        name = os.fspath(given)
        if name.lower().endswith(".csv"):
            raise InputError(f"{name}: a baseline is an export, which has its RBW too; make one with --export FILE.npz")
        try:
            summary = Summary.load(name)
        except OSError as error:
            raise InputError(f"{name}: {first_line(error)}") from error
    else:
        raise InputError(f"the baseline must be a Summary or the path of a .npz export, not {given!r}")
    mean_db = summary.mean_db + extras_of(summary).get("baseline_db", 0) * (summary.mean_db > FLOOR_DB)
    made_with = "of sweeps" if _is_swept(summary) else f"with {summary.fft_size} points and a {summary.window} window"
    return Baseline.of(name, summary.frequency_hz, mean_db, summary.rbw_hz, made_with)


def grid_of(summary: Summary) -> Grid:
    edges = summary.level_edges_db
    return Grid(float(edges[0]), float(edges[1] - edges[0]))


def extras_of(summary: Summary) -> dict[str, Any]:
    return vars(summary).get("_extras") or {}


def hit_weights(summary: Summary, bins: int | slice = slice(None)) -> NDArray[np.int64]:
    """`hits`, with each spectrum counted as the samples of its hop."""
    stored = extras_of(summary).get("hit_weights")
    return summary.hits[:, bins] * summary.hop if stored is None else stored[:, bins]


def row_weights(summary: Summary) -> NDArray[np.int64]:
    """`row_spectra`, counted in the same way."""
    return extras_of(summary).get("row_weights", summary.row_spectra * summary.hop)
