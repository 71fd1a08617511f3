"""The picture of a summary, and PNG files."""

import io
import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.answers import Answers
from ..core.axis import Axis
from ..core.block import ENDLESS, Info, Stretch
from ..core.encoding import CF32
from ..core.files import PathLike, write_whole
from ..core.frame import TRACES, Frame, Rows, present_arrays, still_layers
from ..core.levels import FLOOR_DB, to_power
from ..core.measure import noise_db
from ..core.options import View
from ..core.status import Status
from ..core.summary import Summary, axis_of, extras_of, grid_of, hit_weights, occupancy_of, row_weights
from ..pipeline.pipeline import Pipeline
from .gl import offscreen
from .view.autorange import AutoRange
from .view.caption import caption_words
from .view.compose import compose, lay_out
from .view.known_events import KnownEvents
from .view.panes.tables import rows_left_out
from .view.scene import Report, Scene
from .view.table_drawing import row_height

_TALLEST = 4096
_PLAIN = Report()


def _rows(summary: Summary, axis: Axis) -> Rows:
    """Sweeps keep to their real times, and samples close up their gaps."""
    starts = summary.row_start_sample
    if axis.tuning.is_swept:
        length = axis.window_samples * int(summary.row_spectra[0])
        return Rows(0, starts - starts[0], starts, extras_of(summary)["stop_sample"] - int(starts[0]), length)
    lengths = row_weights(summary) * axis.stride
    return Rows(0, np.cumsum(lengths) - lengths, starts, int(lengths.sum()), int(lengths.max()))


def _frame(summary: Summary) -> Frame:
    axis, grid = axis_of(summary), grid_of(summary)
    traces = np.full((len(TRACES), axis.bins), FLOOR_DB, np.float32)
    for name, levels in (("average", summary.mean_db), ("max", summary.max_db), ("min", summary.min_db)):
        traces[TRACES.index(name)] = levels
    layers: dict[str, NDArray[Any]] = {
        **still_layers(summary.hits, hit_weights(summary), int(row_weights(summary).sum())),
        "traces": to_power(traces),
        "history": np.power(np.float32(10), summary.waterfall_db / np.float32(10)),
    }
    rate = axis.tuning.sample_rate
    utc = summary.start_time - int(summary.row_start_sample[0]) / rate if rate else math.nan
    return Frame(
        axis=axis,
        grid=grid,
        window=summary.window,
        rbw_bins=summary.rbw_hz / axis.step_hz,
        hop=summary.max_hop,
        spectra=summary.spectra,
        utc_offset_s=None if math.isnan(utc) else utc,
        rows=_rows(summary, axis),
        traces_db=traces,
        present=lambda patches: present_arrays(layers, patches),
        density=lambda index: layers["density"][:, index],
        time_at_levels=lambda index: (hit_weights(summary, index), grid),
        hit_weights=lambda: hit_weights(summary),
    )


def _stretch(summary: Summary, frame: Frame, info: Info) -> Stretch:
    """From its first spectrum to its last sample, with any gaps."""
    start, stop = int(summary.row_start_sample[0]), round(frame.rows.sample_at(frame.rows.stop_clock))
    if frame.axis.tuning.is_swept:
        return Stretch(start, stop)
    end = ENDLESS if info.samples is None else info.first_sample + info.samples + info.lost_samples
    return Stretch(start, max(stop, min(start + summary.samples + summary.dropped_samples, end)))


def summary_scene(
    summary: Summary,
    width: int,
    height: int,
    view: View | None = None,
    pipeline: Pipeline | None = None,
    report: Report = _PLAIN,
) -> Scene:
    """With the `pipeline` that it came from, it has the input's name and annotations, the trigger and the events."""
    frame, view, auto_range = _frame(summary), view or View(), AutoRange()
    # The whole input is one step, so its live trace is its average.
    view = replace(view.on(frame.axis), traces=tuple({"average" if name == "live" else name for name in view.traces}))
    auto_range.include(float(summary.max_db.max()), noise_db(summary.hits, summary.level_edges_db, frame.axis))
    ran = pipeline.status() if pipeline else Status(Info("", CF32, frame.axis.tuning), "file")
    lost, bad = summary.dropped_samples, summary.bad_samples
    processed = summary.samples / (summary.samples + lost)
    status = Status(ran.info, "file", processed=processed, dropped=lost, bad_samples=bad, events=ran.events)
    scene = Scene(frame, view, replace(status, doubt=ran.doubt, skipped=ran.skipped))
    stretch = report.stretch or _stretch(summary, frame, ran.info)
    scene.report = replace(report, stretch=stretch, answers=report.answers or Answers())
    if view.shows_occupancy:
        scene.occupancy = occupancy_of(frame.hit_weights(), frame.spectra, frame.grid, frame.axis)
    if pipeline:
        scene.trigger = pipeline.trigger_and_events(frame.axis.tuning)[0]
        scene.review = report.review
        scene.events = KnownEvents(pipeline, scene.review).tables(at_once=True)[0]
        if ran.events and report.stretch and not scene.review:  # an interval's own, and not the whole run's
            scene.status = replace(scene.status, events=len(scene.events.during(*stretch)))
    scale = max(1, round(4 * min(width / 1440, height / 900)) / 4)
    return compose(lay_out(scene, (width, height, scale), auto_range))


def fitting_scene(summary: Summary, width: int, height: int, view: View, pipeline: Pipeline, report: Report) -> Scene:
    """As `summary_scene`, but taller if its tables need that."""
    while rows_left_out(scene := summary_scene(summary, width, height, view, pipeline, report)) and height < _TALLEST:
        height = min(_TALLEST, height + 2 * row_height(scene.layout) * rows_left_out(scene))
    return scene


def encode_png(pixels: NDArray[np.uint8], description: str = "") -> bytes:
    from PIL import Image, PngImagePlugin

    file, notes = io.BytesIO(), PngImagePlugin.PngInfo()
    if description:
        notes.add_text("Description", description)
    Image.fromarray(pixels).save(file, "PNG", pnginfo=notes)
    return file.getvalue()


def scene_png(scene: Scene) -> bytes:
    """The file has the caption as text too, for a search or a screen reader."""
    assert scene.report
    described, warnings = caption_words(scene, scene.report)
    return encode_png(offscreen.render(scene), "\n".join(text for text, _ in described + warnings))


def save_png(path: PathLike, scene: Scene) -> None:
    data = scene_png(scene)
    with write_whole(path) as file:
        file.write(data)
