"""Running with no window: the whole input, as fast as it goes."""

import logging
import sys
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from ..core import export
from ..core.block import Block, Clipping, Info
from ..core.errors import InputError, first_line
from ..core.logs import Warnings
from ..core.options import FOR_CUT, Options
from ..core.units import counted, format_si
from ..display.gl import offscreen
from ..display.view.review import Review, open_review
from ..display.view.scene import Report
from ..engines.engine import too_short
from ..pipeline.checks import check_on_tunings
from ..pipeline.cutting import cut_source
from ..pipeline.intervals import interval_samples
from ..pipeline.pipeline import Pipeline
from ..pipeline.totals import MAX_TUNINGS
from ..sources.base import Source
from .arguments import FLAG_OF, OUTPUTS, TABLES, USUAL_SIZE
from .interval_log import IntervalLog
from .measurements import check_bands, check_channels
from .outputs import Outputs, losses
from .terminal import Signals, print_message

log = logging.getLogger(__name__)
_NOT_PNG = (".jpg", ".jpeg", ".gif", ".bmp", ".svg", ".pdf", ".webp", ".npz", ".csv")


def run_batch(source: Source, given: dict[str, Any], options: Options, signals: Signals, warned: Warnings) -> None:
    info, events, wanted = source.info, options.events, any(name in given for name in OUTPUTS)
    _check_outputs(given, source, options)
    review = _review(given, source)
    failure, clipping, began = None, Clipping(), time.time()
    with closing(Pipeline(source, options)) as pipeline, ExitStack() as cleanup:
        print_message(f"using {pipeline.device.name} [{pipeline.device.id}]")
        outputs, interval_log = Outputs(pipeline, given, warned, review), None
        if "every" in given:
            interval_log = cleanup.enter_context(IntervalLog(pipeline, given, outputs, clipping))
        if events.record is not None and events.trigger is None:
            pipeline.toggle_recording()
        with _progress(info, prints_lines="every" in given and any(name in given for name in TABLES)) as bar:

            def on_block(block: Block) -> None:
                bar.update(block.counted)
                clipping.look_at(block)
                if pipeline.spent and not wanted:
                    pipeline.pump.stop()

            signals.stop_with(pipeline.pump.wind_down)
            try:
                totals = pipeline.run(lambda number: wanted, on_block)
            except (OSError, InputError) as error:  # what was measured before the input failed is still worth having
                failure, totals = error, pipeline.totals()
                warned.add(f"the input failed: {first_line(error)}")
        counts = interval_log.finish(totals) if interval_log else totals.sum()
        _print_remarks(pipeline, counts, clipping)
        if not (counts["spectra"] or signals.received or failure):
            raise InputError(f"{info.name}: {too_short(counts['samples'], pipeline.axis)}")
        if not interval_log:
            outputs.write_all(totals, Report(clips=clipping.seen, arrived_at=None if source.kind == "file" else began))
    if failure:
        raise failure


def _print_remarks(pipeline: Pipeline, counts: Counter[str], clipping: Clipping) -> None:
    if (count := pipeline.status().events) is not None:
        print_message(counted(count, "event"))
    if (folder := pipeline.options.events.record) is not None:
        print_message(f"recordings are in {folder}")
    if clipping.seen:
        print_message("some samples reach full scale: the input clips, so levels may be wrong")
    if (overlap := pipeline.pump.least_overlap) is not None:
        log.warning("the input outran the analysis, so the overlap was cut, at worst to %s", f"{overlap:.0%}")
    for loss in losses(counts):
        print_message(loss)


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


def _check_outputs(given: dict[str, Any], source: Source, options: Options) -> None:
    info, settings = source.info, options.settings
    if "export" in given:
        export.check_suffix(Path(given["export"]))
    if "every" in given:
        if info.tuning.sample_rate or source.kind != "live":  # a network stream may still state its rate
            for axis in settings.axes(info):
                interval_samples(given["every"], axis)
    elif any(name in given for name in OUTPUTS) and len(info.tunings) > MAX_TUNINGS:
        raise InputError(f"{info.name}: has more than {MAX_TUNINGS} tunings; take a part with --start and --duration")
    if "measure" in given:
        check_on_tunings(source, lambda info: check_bands(settings.axes(info), given["measure"]))
    if "channels" in given:
        check_on_tunings(source, lambda info: check_channels(settings.axes(info), options.view.channels))
    if "png" in given:
        if Path(given["png"]).suffix.lower() in _NOT_PNG:
            raise InputError(f"{given['png']}: --png writes a PNG; name it so")
        offscreen.check_available(*given.get("size", USUAL_SIZE))


def _review(given: dict[str, Any], source: Source) -> Review | None:
    """It is opened now, so that a wrong file is refused before the input is analysed."""
    if "png" not in given or "review" not in given:
        return None
    source.survey()
    return open_review(given["review"], source.info)


def _progress(info: Info, prints_lines: bool) -> Any:
    """Lines that are printed during the run would land behind the bar, so they take its place."""
    from tqdm import tqdm

    shown = bool(sys.stderr and sys.stderr.isatty()) and not prints_lines
    total, unit = (info.sweeps, " sweeps") if info.tuning.is_swept else (info.samples, "S")
    return tqdm(total=total, unit=unit, unit_scale=True, leave=False, delay=0.3, disable=not shown)
