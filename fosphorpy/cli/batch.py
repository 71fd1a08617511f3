"""Running with no window: the whole input, as fast as it goes."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Any

from ..core import export
from ..core.axis import Axis
from ..core.block import Block, Clipping, Info
from ..core.errors import InputError
from ..core.files import numbered_path
from ..core.measure import Band
from ..core.options import FOR_CUT, Options, Settings
from ..core.summary import axis_of
from ..core.units import counted, format_si
from ..display.gl import offscreen
from ..display.picture import save_png, summary_scene
from ..engines.engine import too_short
from ..pipeline.cutting import cut_source
from ..pipeline.pipeline import Pipeline
from ..pipeline.totals import MAX_TUNINGS, Totals
from ..sources.base import Source
from .arguments import FLAG_OF, OUTPUTS, USUAL_SIZE
from .measurements import measurements, print_measurements
from .terminal import Signals, print_message

_NOT_PNG = (".jpg", ".jpeg", ".gif", ".bmp", ".svg", ".pdf", ".webp", ".npz", ".csv")


def run_batch(source: Source, given: dict[str, Any], options: Options, signals: Signals) -> None:
    info, events, wanted = source.info, options.events, any(name in given for name in OUTPUTS)
    _check_outputs(given, info, options.settings)
    failure, clipping = None, Clipping()
    with closing(Pipeline(source, options)) as pipeline:
        print_message(f"using {pipeline.device.name} [{pipeline.device.id}]")
        if events.record is not None and events.trigger is None:
            pipeline.toggle_recording()
        with _progress(info) as bar:

            def on_block(block: Block) -> None:
                bar.update(block.samples)
                clipping.look_at(block)
                if pipeline.spent and not wanted:
                    pipeline.pump.stop()

            signals.stop_with(pipeline.pump.wind_down)
            try:
                totals = pipeline.run(lambda number: wanted, on_block)
            except (OSError, InputError) as error:  # what was measured before the input failed is still worth having
                failure, totals = error, pipeline.totals()
        if (count := pipeline.status().events) is not None:
            print_message(counted(count, "event"))
        if events.record is not None:
            print_message(f"recordings are in {events.record}")
        if clipping.seen:
            print_message("some samples reach full scale: the input clips, so levels may be wrong")
        if not (totals.count("spectra") or signals.received or failure):
            raise InputError(f"{info.name}: {too_short(totals.count('samples'), pipeline.axis)}")
        _write_outputs(totals, given, pipeline)
    if failure:
        raise failure


def run_cut(source: Source, given: dict[str, Any], options: Options, signals: Signals) -> None:
    if unused := [FLAG_OF[name] for name in given if name not in (*FOR_CUT, "cut", "input", "demo", "no_window")]:
        print_message(f"{', '.join(unused)}: no effect on this run")
    if source.kind != "file":  # what a stream has given cannot be had again, so Ctrl-C keeps it
        source.identify()
        signals.stop_with(source.interrupt)
    first, samples = cut_source(source, Path(given["cut"]), options)
    rate, center = first.tuning.sample_rate, first.tuning.center_hz
    words = [f"{samples} samples of {first.encoding.name}"]
    words += [f"rate {rate:.12g}"] if rate else []
    words += [] if center is None else [f"centre {format_si(center, 'Hz', 12)}"]
    print_message(f"wrote {given['cut']}: {', '.join(words)}")


def _check_outputs(given: dict[str, Any], info: Info, settings: Settings) -> None:
    if "export" in given:
        export.check_suffix(Path(given["export"]))
    if any(name in given for name in OUTPUTS) and len(info.tunings) > MAX_TUNINGS:
        raise InputError(f"{info.name}: has more than {MAX_TUNINGS} tunings; take a part with --start and --duration")
    if "measure" in given:
        _bands(settings.axes(info), given["measure"])
    if "png" in given:
        if Path(given["png"]).suffix.lower() in _NOT_PNG:
            raise InputError(f"{given['png']}: --png writes a PNG; name it so")
        offscreen.check_available(*given.get("size", USUAL_SIZE))


def _bands(axes: list[Axis], band: tuple[float, float]) -> list[Axis]:
    """The axes that a band lies on. It must lie on one."""
    found, complaint = [], None
    for axis in axes:
        try:
            Band.between(axis, axis.frequency_hz, 1, *band)
            found.append(axis)
        except InputError as error:
            complaint = complaint or InputError(f"--measure: {error}")
    if complaint and not found:
        raise complaint
    return found


def _progress(info: Info) -> Any:
    from tqdm import tqdm

    shown = bool(sys.stderr and sys.stderr.isatty())
    return tqdm(total=info.samples, unit="S", unit_scale=True, leave=False, delay=0.3, disable=not shown)


def _write_outputs(totals: Totals, given: dict[str, Any], pipeline: Pipeline) -> None:
    """Files come first, since printing fails once the terminal has gone."""
    found, view = [totals.summary(tuning) for tuning in totals.kept], pipeline.options.view
    if count := totals.count("bad_samples"):
        print_message(f"{count} bad samples were counted as zero")
    if count := totals.count("dropped_samples"):
        print_message(f"{count} samples were dropped")
    if found and (short := len(totals.counts) - len(found)):
        why = ("outside the span or " if pipeline.axis.span else "") + "too short for one spectrum"
        print_message(f"left out, as {why}: {counted(short, 'tuning')}")
    for number, summary in enumerate(found, 1):
        paths = {name: numbered_path(given[name], number) for name in ("export", "png") if name in given}
        if "export" in paths:
            summary.save(paths["export"])
        if "png" in paths:
            width, height = given.get("size", USUAL_SIZE)
            save_png(paths["png"], summary_scene(summary, width, height, view, pipeline))
        which = f" for the tuning at {format_si(summary.center_hz, 'Hz', 12)}" if len(found) > 1 else ""
        for path in paths.values():
            print_message(f"wrote {path}{which}")
    measured = _bands(list(map(axis_of, found)), given["measure"]) if "measure" in given else []
    for summary in found:
        if (axis := axis_of(summary)) in measured:
            values = measurements(summary, given["measure"], view.level_offset_db, given.get("duty_level_db"))
            print_measurements(values, axis.tuning.sample_rate is not None, "json" in given)
