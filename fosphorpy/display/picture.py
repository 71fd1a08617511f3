"""The picture of a summary, and PNG files."""

import io
import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..core.block import Info
from ..core.encoding import Encoding
from ..core.files import PathLike, write_whole
from ..core.frame import TRACES, Frame, Rows, present_arrays
from ..core.levels import FLOOR_DB, Grid, to_power
from ..core.status import Status
from ..core.summary import Summary, axis_of
from ..triggers.watch import Watch
from .gl import offscreen
from .view.autorange import AutoRange
from .view.compose import compose
from .view.layout import TimeScale, arrange
from .view.scene import Scene
from .view.view import View

_NOISE_QUANTILE, _MEAN_OVER_QUANTILE_DB = 0.15, 7.9
"""Noise power is exponentially distributed, which puts its mean this far above that quantile."""


def _frame(summary: Summary) -> Frame:
    axis, edges = axis_of(summary), summary.level_edges_db
    traces = np.full((len(TRACES), axis.bins), FLOOR_DB, np.float32)
    for name, levels in (("average", summary.mean_db), ("max", summary.max_db), ("min", summary.min_db)):
        traces[TRACES.index(name)] = levels
    hit = summary.hits > 0
    layers = {
        "density": np.divide(summary.hits, summary.spectra, dtype=np.float32),
        # With no time to fade in, rare hits are graded by their number.
        "glow": np.minimum(np.log10(summary.hits, where=hit, out=np.zeros(hit.shape, np.float32)) / 8 + 0.65, hit),
        "traces": to_power(traces),
        "history": np.power(np.float32(10), summary.waterfall_db / np.float32(10)),
    }
    lengths = summary.row_spectra * summary.hop
    rows = Rows(
        "history", 0, np.cumsum(lengths) - lengths, summary.row_start_sample, int(lengths.sum()), int(lengths.max())
    )
    grid = Grid(float(edges[0]), float(edges[1] - edges[0]))
    rbw_bins = summary.rbw_hz / axis.step_hz
    return Frame(
        axis,
        grid,
        rbw_bins,
        summary.max_hop,
        summary.spectra,
        None,
        0,
        rows,
        traces,
        lambda p: present_arrays(layers, p),
    )


def _noise_db(summary: Summary) -> float:
    """From all hits: a mean would follow the bursts, and digital silence falls in the end row."""
    below = np.cumsum(summary.hits[1:].sum(axis=1))
    return (
        float(summary.level_edges_db[1 + np.searchsorted(below, _NOISE_QUANTILE * below[-1])]) + _MEAN_OVER_QUANTILE_DB
    )


def summary_scene(
    summary: Summary,
    width: int,
    height: int,
    view: View | None = None,
    info: Info | None = None,
    watch: Watch | None = None,
) -> Scene:
    frame, view = _frame(summary), view or View()
    # The whole input is one step, so its live trace is its average.
    view = replace(view, traces=tuple({"average" if name == "live" else name for name in view.traces}))
    axis, rate = frame.axis, frame.axis.tuning.sample_rate
    auto = AutoRange()
    auto.include(float(summary.max_db.max()), _noise_db(summary))
    levels = auto.levels(view, view.shift_db(summary.rbw_hz))
    utc = (
        summary.start_time - int(summary.row_start_sample[0]) / rate
        if rate and not math.isnan(summary.start_time)
        else None
    )
    layout = arrange(
        width,
        height,
        max(1, round(4 * min(width / 1440, height / 900)) / 4),
        view,
        axis,
        levels,
        (False, False),
        utc is not None,
    )
    status = Status(
        info or Info("", Encoding.named("cf32"), axis.tuning),
        "file",
        processed=summary.samples / (summary.samples + summary.dropped_samples),
        dropped=summary.dropped_samples,
        bad_samples=summary.bad_samples,
        events=watch.count if watch and watch.trigger else None,
        utc_offset_s=utc,
    )
    scene = Scene(
        frame, view, layout, status, TimeScale(layout.waterfall, frame.rows.stop_clock, frame.rows.stop_clock)
    )
    scene.column = lambda name, index: summary.hits[:, index]
    if watch:
        scene.trigger, scene.events = watch.in_force(axis.tuning), tuple(watch.recent)
    return compose(scene)


def encode_png(pixels: NDArray[np.uint8]) -> bytes:
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


def scene_png(scene: Scene) -> bytes:
    return encode_png(offscreen.render(scene))


def save_png(path: PathLike, scene: Scene) -> None:
    data = scene_png(scene)
    with write_whole(path) as file:
        file.write(data)
