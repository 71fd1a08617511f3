"""What there is to draw now, and how a renderer asks for it at the size of its pixels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .axis import Axis
from .block import Stretch
from .levels import Grid, to_db
from .measure import Traces

TRACES = ("live", "average", "max", "min", "reference")
"""The traces of levels, which are the rows of an engine's array."""
ALL_TRACES = (*TRACES, "occupancy")
DENSITY_DECADES = 4
"""Brightness runs from 0 at a density of 0.01% to 1 at 100%."""
GLOW_BRIGHTNESS = 0.2
"""The least brightness of a cell that has just been hit."""

Floats = NDArray[np.float32]


class Patch(NamedTuple):
    """A picture of `len(spans)` lines by `len(columns)` values, each the maximum of the cells under it.

    The density layer gives brightness; the others (traces, history) give dBFS.
    """

    layer: str
    columns: NDArray[np.int32]
    """The first bin of each column."""
    width: int
    """Bins in a column. It is the same for all, or noise would show stripes."""
    spans: NDArray[np.int32]
    """The first row and the number of rows of each line. Rows wrap."""
    cells: str = ""
    """Which grid's density: the ending of its arrays' names."""

    @property
    def size(self) -> int:
        return len(self.columns) * len(self.spans)


@dataclass(frozen=True)
class Rows:
    """When each waterfall row begins, oldest first, on a clock of samples that never runs back."""

    first: int
    """The oldest row's place in the layer "history"."""
    start_clock: NDArray[np.int64]
    start_sample: NDArray[np.int64]
    """The same moments as places in the input, which loops and seeks do move."""
    stop_clock: int
    usual_length: float
    """In samples."""
    covered: tuple[Stretch, ...] = ()
    """For rows whose clock is the input's own: the stretches that gave spectra."""

    def sample_at(self, clock: float) -> float:
        row = max(0, int(np.searchsorted(self.start_clock, int(clock), "right")) - 1)
        return float(self.start_sample[row] + clock - self.start_clock[row]) if len(self.start_clock) else clock

    def since_last_jump(self) -> "Rows":
        """With places in the input as their clock."""
        if not len(self.start_clock):
            return self
        first = int(np.flatnonzero(np.diff(self.start_sample - self.start_clock, prepend=np.inf))[-1])
        starts, stop = self.start_sample[first:], round(self.sample_at(self.stop_clock))
        return Rows(self.first + first, starts, starts, stop, self.usual_length, (Stretch(int(starts[0]), stop),))


@dataclass(frozen=True, kw_only=True)
class Frame:
    axis: Axis
    grid: Grid
    """Of the density."""
    window: str
    rbw_bins: float
    hop: int
    spectra: int
    utc_offset_s: float | None
    """Unix time of the input's sample 0, where it has a clock."""
    epoch: object = None
    """Changes whenever the picture starts again."""
    version: object = None
    """Changes whenever the density or a trace does."""
    rows: Rows
    traces_db: Floats
    """One row for each of TRACES, for readouts. A trace with nothing in it lies at the floor."""
    present: Callable[[Sequence[Patch]], Floats | None]
    """The patches' values one after another, or None once they are in the buffer shared with GL."""
    density: Callable[[int], NDArray[Any]]
    """One bin's, for each row of `grid`."""
    time_at_levels: Callable[[int], tuple[NDArray[Any], Grid]]
    """One bin's totals, and the grid that they are on."""
    hit_weights: Callable[[], NDArray[Any]]
    """The totals of all bins, on the usual grid. On a running picture this is slow."""
    noise_db: float | None = None
    """Where all its hits are known."""

    @property
    def rbw_hz(self) -> float:
        return self.rbw_bins * self.axis.step_hz

    @property
    def traces(self) -> Traces:
        mean_db, max_db = self.traces_db[TRACES.index("average")], self.traces_db[TRACES.index("max")]
        unshared = 1 if self.axis.tuning.is_swept else self.hop / self.axis.fft_size
        return Traces(self.axis, mean_db, max_db, self.window, self.rbw_bins, self.spectra * unshared)


class WholePicture(NamedTuple):
    """The picture of a whole recording: time runs along each row, and the lowest frequency is in the first."""

    extent: Stretch
    powers: Floats
    """Over the usual level, which is mostly the noise's."""
    top_db: float
    exact: float
    """The share, from the start, that is made from every sample."""


def still_layers(hits: NDArray[Any], weights: NDArray[Any], total: int) -> dict[str, Floats]:
    """The density and the glow of all hits at once. With no time to fade in, rare hits are graded by their number."""
    density, glow = np.zeros(hits.shape, np.float32), np.zeros(hits.shape, np.float32)
    lit = np.flatnonzero(hits.any(axis=1))
    rows = slice(lit[0], lit[-1] + 1) if len(lit) else slice(0)
    np.divide(weights[rows], max(1, total), out=density[rows], dtype=np.float32)
    np.log10(np.maximum(hits[rows], 1), out=glow[rows], dtype=np.float32)
    np.minimum(glow[rows] / 8 + 0.65, hits[rows] > 0, out=glow[rows])
    return {"density": density, "glow": glow}


def brightness(density: NDArray[Any], glow: NDArray[Any]) -> Floats:
    scaled = 1 + to_db(density) / (10 * DENSITY_DECADES)
    return np.maximum(scaled, glow * np.float32(GLOW_BRIGHTNESS))


def present_arrays(layers: Mapping[str, NDArray[Any]], patches: Sequence[Patch]) -> Floats:
    """What kernels/present.cl does, for layers in host memory."""
    parts = []
    for patch in patches:
        if patch.layer == "density":
            values = brightness(
                _pool(layers["density" + patch.cells], patch), _pool(layers["glow" + patch.cells], patch)
            )
        else:
            pooled = _pool(layers[patch.layer], patch)
            if patch.layer == "traces":
                lowest = patch.spans[:, 0] == TRACES.index("min")
                pooled[lowest] = _pool(layers["traces"], patch, np.minimum)[lowest]
            values = to_db(pooled).astype(np.float32, copy=False)
        parts.append(values.ravel())
    return np.concatenate(parts, dtype=np.float32)


def _pool(layer: NDArray[Any], patch: Patch, pick: np.ufunc = np.maximum) -> NDArray[Any]:
    first, count = patch.spans.T
    left = patch.columns[0]
    layer = layer[:, left : patch.columns[-1] + patch.width]
    lines = layer[first % len(layer)]
    for extra in range(1, count.max()):
        more = np.flatnonzero(count > extra)
        lines[more] = pick(lines[more], layer[(first[more] + extra) % len(layer)])
    if patch.width > 1:
        # Columns overlap, so each gets its own pair of edges; the stretches between pairs are dropped.
        edges = (patch.columns[:, None] - left + (0, patch.width)).ravel()[:-1]
        edges = np.minimum(edges, lines.shape[1] - 1)
        lines = pick.reduceat(lines, edges, axis=1)[:, ::2]
    lines[count == 0] = 0
    return lines
