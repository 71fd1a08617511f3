"""The options that sweeps cannot take, and those that have other defaults for them."""

import logging
import math
from dataclasses import replace
from typing import Any

from ..core.axis import Tuning
from ..core.block import Info
from ..core.errors import InputError
from ..core.options import LONGEST_WATERFALL_S, ROWS, Options
from ..core.sweeps import TICKS_PER_S, SweepTuning
from ..sources.base import Source

log = logging.getLogger(__name__)
_OF_THE_FFT = "the tool has made the spectra; set the width of the bins there"
_OF_THE_AXIS = "each row gives its own frequencies"
_OF_SAMPLES = "it needs samples"
NOT_FOR_SWEEPS = {
    **dict.fromkeys(("fft_size", "rbw_hz", "window", "overlap"), _OF_THE_FFT),
    **dict.fromkeys(("sample_rate", "center_hz"), _OF_THE_AXIS),
    **dict.fromkeys(("full_scale", "swap_iq", "remove_dc", "record"), _OF_SAMPLES),
    **dict.fromkeys(("channel", "recording"), "a log has only one"),
    "span": "it needs samples; zoom in, or sweep a narrower range",
    "per_hz": "the levels are in the tool's own dB",
}
"""With the reason."""
OTHER_DEFAULTS = ("speed", "loop", "persistence_s", "look_back_s", "waterfall_span_s")
_PERSISTING_SWEEPS, _WATERFALL_SWEEPS = 20, 200


def check_for_sweeps(name: str, options: Options, as_given: bool) -> None:
    """With `as_given`, only what was given is refused, and an FFT setting even at its default."""
    for keyword, reason in NOT_FOR_SWEEPS.items():
        if as_given and keyword not in options.given:
            continue
        row, is_stated = ROWS[keyword], as_given and reason == _OF_THE_FFT
        if options[keyword] != row.default or (is_stated and options[keyword] is not None):
            assert row.flag
            raise InputError(f"{name}: holds sweeps, which do not go with {row.flag.names[0]} ({keyword}): {reason}")


def suited(options: Options, source: Source, tuning: Tuning) -> Options:
    """For a display. The defaults for sweeps do not count as given, and what is left over from samples goes."""
    if not isinstance(tuning, SweepTuning):
        return options
    left_over = {name: ROWS[name].default for name in NOT_FOR_SWEEPS if options[name] != ROWS[name].default}
    if left_over:
        log.warning("%s: holds sweeps, so this is left off: %s", source.info.name, ", ".join(left_over))
    usual = _usual(options, source.info, tuning, source.kind == "file")
    return replace(options.changed(usual | left_over), given=options.given - left_over.keys())


def _usual(options: Options, info: Info, tuning: SweepTuning, is_file: bool) -> dict[str, Any]:
    """What is to change, of all that has not been given. A log is shown whole, and a stream by its pace."""
    period_s = float(f"{tuning.period / TICKS_PER_S:.1g}")
    span_s = max(ROWS["waterfall_span_s"].default, _WATERFALL_SWEEPS * period_s)
    if is_file:
        span_s = max(span_s, math.ceil((info.samples or 0) / TICKS_PER_S))
        usual = {"speed": math.inf, "loop": False, "persistence_s": math.inf}
    else:
        persistence_s = max(ROWS["persistence_s"].default, _PERSISTING_SWEEPS * period_s)
        usual = {"look_back_s": math.inf, "persistence_s": persistence_s}
    usual["waterfall_span_s"] = min(span_s, LONGEST_WATERFALL_S)
    return {name: value for name, value in usual.items() if name not in options.given and value != options[name]}
