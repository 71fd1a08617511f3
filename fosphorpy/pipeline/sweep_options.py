"""The options that sweeps cannot take, and those that have other defaults for them."""

import math
from typing import Any

from ..core.block import Info
from ..core.errors import InputError
from ..core.options import LONGEST_WATERFALL_S, ROWS, Options
from ..core.sweeps import TICKS_PER_S, SweepTuning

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
_PERSISTING_SWEEPS, _WATERFALL_SWEEPS = 20, 200


def check_for_sweeps(name: str, options: Options, as_given: bool) -> None:
    """With `as_given`, an FFT setting is refused even at its default."""
    for keyword, reason in NOT_FOR_SWEEPS.items():
        row, is_stated = ROWS[keyword], as_given and keyword in options.given and reason == _OF_THE_FFT
        if options[keyword] != row.default or (is_stated and options[keyword] is not None):
            assert row.flag
            raise InputError(f"{name}: holds sweeps, which do not go with {row.flag.names[0]} ({keyword}): {reason}")


def usual_for_sweeps(options: Options, info: Info, tuning: SweepTuning, is_file: bool) -> dict[str, Any]:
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
