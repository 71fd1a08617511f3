"""A run that analyses its input, in a window or without one, and the checks before it."""

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..core.files import check_folder, check_output, interval_path, last_interval, numbered_path
from ..core.logs import Warnings
from ..core.options import GROUP_OF, ROWS, Options
from ..core.sweeps import MAX_BINS, SweepTuning
from ..engines.engine import too_short
from ..pipeline.checks import check_on_tunings, check_settings, length_text
from ..pipeline.sweep_options import check_for_sweeps
from ..sources.base import Source
from ..sources.containers.sigmf import DATA, META
from ..triggers.trigger import Event
from ..triggers.watch import check_reach
from .annotator import annotating
from .arguments import FLAG_OF, USUAL_SIZE
from .terminal import Signals, event_log, print_message

log = logging.getLogger(__name__)
_GOES_WITH = {"trigger.learn_s": "trigger.margin_db", "trigger.dwell_s": "trigger.density"}


def run_analysis(
    source: Source, given: dict[str, Any], options: Options, windowless: bool, signals: Signals, warned: Warnings
) -> None:
    _check_input(source, given, options, windowless)
    if unused := [name for name in given if _is_unused(name, given, source, windowless)]:
        print_message(f"{', '.join(FLAG_OF[name] for name in unused)}: no effect on this run")
    keywords = {name: options[name] for name in given if name in ROWS and name not in unused}
    prints_events = "no_window" in given and "record" not in given and "annotate" not in given
    with (
        annotating(given.get("annotate"), source, options.input) as annotate,
        event_log(given.get("events", "-" if prints_events else None)) as log_event,
    ):
        on_event = _to_each(annotate, log_event)
        if windowless:
            from .batch import run_batch

            run_batch(source, given, Options().changed(keywords | {"on_event": on_event}), signals, warned)
        else:
            from .window import run_window

            run_window(source, keywords | {"on_event": on_event}, given.get("size", USUAL_SIZE), signals, warned)


def _to_each(*takers: Callable[[Event], None] | None) -> Callable[[Event], None] | None:
    def on_event(event: Event) -> None:
        for take in filter(None, takers):
            take(event)

    return on_event if any(takers) else None


def _check_input(source: Source, given: dict[str, Any], options: Options, windowless: bool) -> None:
    info, settings = source.info, options.settings
    if isinstance(info.tuning, SweepTuning):
        check_for_sweeps(info.name, options, as_given=True)
        if "annotate" in given:
            raise InputError(f"{info.name}: holds sweeps, and --annotate is for SigMF samples; use --events")
        if windowless and (merged := info.tuning.bins.merged) > 1:
            print_message(f"{info.name}: has over {MAX_BINS:,} bins, so each here is the maximum of {merged}")
    check_settings(settings, source, info.known_tunings, windowless)
    if info.samples is not None and info.samples < (axis := settings.axes(info)[0]).fft_size:
        raise InputError(f"{info.name}: {too_short(info.samples, axis)}")
    if info.samples and (options.input.stretch(info.tuning.sample_rate)[1] or 0) > info.first_sample + info.samples + 1:
        log.warning("--duration goes past the end; there is %s", length_text(info.samples, info.tuning.sample_rate))
    if "per_hz" in given and info.tuning.sample_rate is None and source.kind == "file":
        raise InputError("--per-hz needs the sample rate; give --rate")
    if "trigger" in given and not windowless and (info.tuning.sample_rate or source.kind == "file"):
        check_on_tunings(source, lambda info: check_reach(given["trigger"], settings.axes(info)))
    named = [given[name] for name in ("png", "export") if name in given]
    if "every" in given:
        paths = _first_interval_paths(named)
    else:
        paths = [numbered_path(path, n + 1) for path in named for n in range(len(info.tunings) or 1)]
    if given.get("events", "-") != "-":
        paths.append(Path(given["events"]))
        _check_can_append(paths[-1])
    inputs = [*source.files, *filter(None, map(given.get, ("trigger.mask", "baseline", "channels")))]
    annotated = Path(given["annotate"]) if "annotate" in given else None
    paths += [annotated] if annotated else []
    for number, path in enumerate(paths):
        check_output(path, [] if path is annotated else inputs)  # that one may be the input's own metadata
        if os.path.realpath(path) in map(os.path.realpath, paths[:number]):
            raise InputError(f"{path}: is named for two outputs")


def _check_can_append(path: Path) -> None:
    """Lines may be added to any log, but would spoil metadata or samples."""
    if path.is_file():
        with suppress(OSError), open(path, "rb") as file:  # opening it for the events says what is wrong
            if path.suffix.lower() in (META, DATA) or 0 in file.read(4096):
                raise InputError(f"{path}: --events would spoil it by adding lines; for SigMF metadata, use --annotate")


def _first_interval_paths(named: list[str]) -> list[Path]:
    for path in named:
        check_folder(path)
    return [interval_path(path, last_interval(path) + 1) for path in named]


def _is_unused(name: str, given: dict[str, Any], source: Source, windowless: bool) -> bool:
    if name in _GOES_WITH:
        return _GOES_WITH[name] not in given
    if name == "size" or (GROUP_OF.get(name) == "view" and name not in ("level_offset_db", "channels")):
        return windowless and "png" not in given
    for_window = GROUP_OF.get(name) in ("playback", "settings", "devices") and ROWS[name].widget_only
    return (for_window and windowless) or (name in ROWS and source.kind not in ROWS[name].inputs)
