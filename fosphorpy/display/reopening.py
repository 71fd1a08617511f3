"""Which options a widget keeps when it opens another source."""

import logging
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

from ..core.errors import InputError
from ..core.options import GROUP_OF, ROWS, Input, Options
from ..core.table import rows_of
from ..pipeline.checks import check_baseline, check_on_tunings
from ..pipeline.sweep_options import NOT_FOR_SWEEPS, OTHER_DEFAULTS
from ..sources.base import Source
from ..sources.opening import is_stream, open_source

log = logging.getLogger(__name__)
_FREQUENCIES = ("span", "frequency_range", "zoom_range", "band", "markers")
_OF_ONE_SOURCE = (*_FREQUENCIES, "time_range", "frozen", "paused", "review")
_LABELS = {"sample_rate": "rate", "center_hz": "centre"}


def reopened(
    target: Any, old: Options, values: Mapping[str, Any], described: Mapping[str, Any]
) -> tuple[Source | None, Options]:
    """`values` are the options in force. A rate or centre that was given stands in for a source with no rate."""
    kept = {name: value for name, value in values.items() if GROUP_OF[name] != "input" and name not in _OF_ONE_SOURCE}
    kept = {name: kept[name] for name in kept if name in old.given or name not in OTHER_DEFAULTS}
    if kept.get("rbw_hz") is not None:
        kept.pop("fft_size", None)
    options = Options(devices=old.devices, events=old.events).changed(kept).changed(described, rows_of(Input))
    labels = {name: old[name] for name in _LABELS if old[name] is not None and name not in described}
    if isinstance(target, Source):
        labels = {}
    elif labels and target is not None and not is_stream(target):
        with closing(open_source(target, replace(options.input, start=None, duration=None))) as source:
            stated = source.info.tuning
        labels = {name: labels[name] for name in labels if not stated.sample_rate and getattr(stated, name) is None}
        if unknown := " or ".join(_LABELS[name] for name in labels):
            log.warning("%s: states no %s, so the earlier one is used", source.info.name, unknown)
    options = options.changed(labels)
    opened = target if target is None or isinstance(target, Source) else open_source(target, options.input)
    kind = opened.kind if opened else "pushed"
    dropped = {name for name in kept if kind not in ROWS[name].inputs}
    if opened and opened.info.tuning.is_swept:
        dropped |= NOT_FOR_SWEEPS.keys() - described.keys()
    # A pipe may yet turn out to hold sweeps, and what is only kept is then no reason to refuse it.
    given = options.given - dropped - (NOT_FOR_SWEEPS.keys() - described.keys())
    options = replace(options.changed({name: ROWS[name].default for name in dropped}), given=given)
    return opened, _with_fitting_baseline(opened, options) if opened and kind == "file" else options


def _with_fitting_baseline(source: Source, options: Options) -> Options:
    try:
        check_on_tunings(source, lambda info: check_baseline(options.settings, options.settings.axes(info)))
    except InputError as error:
        log.warning("%s; the baseline is left off", error)
        return options.changed({"baseline": None})
    return options
