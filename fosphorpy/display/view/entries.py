"""The values that can be typed in: what each is called, what it is now, and what a new one does."""

import math
import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from ...core.errors import InputError
from ...core.options import ROWS, Input
from ...core.table import rows_of
from ...core.units import Range, format_si, may_mean_megahertz, parse_db, parse_hz, parse_samples, range_parser
from .actions import Actions
from .scene import Scene
from .ticks import fixed, plain_frequency_text

_AUTOMATIC = ("auto", "automatic")
_INPUT_FLAGS = {row.flag.names[0]: name for name, row in rows_of(Input).items() if row.flag}
_DASH = re.compile(r"(?<=[\dkKmMgGz])\s*(?:-|\N{EN DASH}|\sto\s)\s*")


class Entry(NamedTuple):
    title: str
    hint: str
    apply: Callable[[Actions, str], object]
    now: Callable[[Scene], str] = lambda scene: ""
    takes_file: bool = False


def _hertz(scene: Scene, hz: float, digits: int) -> str:
    return format_si(hz, "Hz", digits) if scene.frame.axis.tuning.sample_rate else f"{hz:.{digits}g} cyc"


def _center_now(scene: Scene) -> str:
    low, high = scene.band_in_view
    return plain_frequency_text(
        scene.frame.axis, (low + high) / 2, (high - low) / (1e4 if scene.view.frequency_range else 1e6)
    )


def _span_now(scene: Scene) -> str:
    return _hertz(scene, scene.band_in_view[1] - scene.band_in_view[0], 4)


def _gain_now(scene: Scene) -> str:
    return "auto" if scene.status.gain_db is None else f"{scene.status.gain_db:g} dB"


def _level(scene: Scene, text: str) -> float:
    """With the unit that is shown, or with none. Another unit would be another level."""
    number = re.sub(rf"(?i)\s*(?:{re.escape(scene.unit)}|dB)$", "", text)
    if "db" in number.lower():
        raise InputError(f"The levels are in {scene.unit}; Levels in the menu has an offset for dBm")
    return parse_db(number)


def _parse_band(text: str) -> Range:
    """People also put a dash or "to" between the two."""
    return range_parser(parse_hz)(text if ":" in text else _DASH.sub(":", text, count=1))


def _refuse_bare_megahertz(text: str) -> None:
    if text[-1:].isdigit() and may_mean_megahertz(hz := parse_hz(text)):
        raise InputError(f"That is {hz:g} Hz; for megahertz write {hz:g}M, and for hertz {hz:g} Hz")


def _stated_hz(text: str) -> float:
    _refuse_bare_megahertz(text)
    return parse_hz(text)


def _set_center(do: Actions, text: str) -> None:
    low, high = do.scene.limits[:2]
    is_inside = low < parse_hz(text) < high and not do.scene.status.tunable
    do.go_to_center(parse_hz(text) if is_inside else _stated_hz(text))


def _set_rbw(do: Actions, text: str) -> None:
    if text.lower() in _AUTOMATIC:
        do.change_settings(fft_size=ROWS["fft_size"].default)
    else:
        do.change_settings(rbw_hz=parse_hz(text))


def _set_span(do: Actions, text: str) -> None:
    if ":" in text or _DASH.search(text):
        do.go_to_band(_parse_band(text))
    else:
        do.go_to_width(math.inf if text.lower() in ("full", "all") else parse_hz(text))


def _set_ref_level(do: Actions, text: str) -> None:
    if text.lower() in _AUTOMATIC:
        do.auto_range()
    else:
        do.set(ref_level_db=_level(do.scene, text), db_per_div=do.scene.layout.db_per_div)


def _path(text: str) -> str:
    """File managers copy a path with quotes round it."""
    return os.path.expanduser(text[1:-1] if text[0] == text[-1] and text[0] in "\"'" else text)


def _open(do: Actions, text: str) -> None:
    """A raw file may need the command's flags, which its error then names."""
    name, *flags = [text] if os.path.lexists(text) else re.split(r"\s+(?=--[a-z])", text)
    described: dict[str, Any] = {}
    for each in flags:
        flag_name, *value = re.split(r"[\s=]+", each, maxsplit=1)
        if flag_name not in _INPUT_FLAGS:
            raise InputError(f"{flag_name} cannot be given here; these can: {' '.join(_INPUT_FLAGS)}")
        keyword = _INPUT_FLAGS[flag_name]
        flag = ROWS[keyword].flag
        assert flag
        if flag.usage == flag_name and value:
            raise InputError(f"{flag_name} takes no value; leave it out to have it off")
        described[keyword] = True if flag.usage == flag_name else flag.parse("".join(value))
        if keyword in ("sample_rate", "center_hz"):
            _refuse_bare_megahertz("".join(value))
    if name == "-":
        raise InputError("A pipe can only be given as the command starts")
    try:
        do.viewer.open_by_hand(_path(name), described)
    except InputError as error:
        if not name.lower().endswith((".csv", ".npz")):
            raise
        raise InputError(f"For channels, a mask or a baseline, choose that in the menu first. {error}") from error


def _load_channels(do: Actions, text: str) -> None:
    do.set(channels=_path(text))
    do.ui.shows_channels = True


def _go_to_time(do: Actions, text: str) -> None:
    do.viewer.seek(parse_samples(text, do.scene.frame.axis.tuning.sample_rate))


def _file_entry(title: str, what: str, apply: Callable[[Actions, str], object]) -> Entry:
    return Entry(title, f"Drop {what} on the window, or type its path", apply, takes_file=True)


# fmt: off
ENTRIES = {
    "center": Entry("Centre", "With its unit, as in 433.92M or 7074 kHz", _set_center, _center_now),
    "span": Entry("Span", "Such as 200k, 433.9M:434M or full", _set_span, _span_now),
    "rbw": Entry("RBW", "Such as 500 Hz, 1k or auto. The FFT size follows, for this RBW or less",
        _set_rbw, lambda scene: _hertz(scene, scene.frame.rbw_hz, 3)),
    "ref_level": Entry("Reference level", "The top of the range, such as -20, or auto", _set_ref_level,
        lambda scene: f"{fixed(scene.layout.top_db, 1).removesuffix('.0')} {scene.unit}"),
    "gain": Entry("Gain", "Such as 28 dB, or auto",
        lambda do, text: do.set_gain(None if text.lower() in _AUTOMATIC else parse_db(text)), _gain_now),
    "level_offset": Entry("Offset for dBm", "What to add to dBFS, such as -37.5 dB; 0 goes back",
        lambda do, text: do.set(level_offset_db=parse_db(text)), lambda scene: f"{scene.view.level_offset_db:g} dB"),
    "sample_rate": Entry("Sample rate", "The input's true rate, such as 2.4M",
        lambda do, text: do.relabel(sample_rate=_stated_hz(text))),
    "input_center": Entry("The input's centre", "Where the receiver was tuned, such as 433.92M",
        lambda do, text: do.relabel(center_hz=_stated_hz(text))),
    "band": Entry("Band to measure", "Such as 433.9M:434M. A drag with the right button does the same",
        lambda do, text: do.measure_band(_parse_band(text))),
    "time": Entry("Go to", "From the input's start, such as 1.5s, 2min or 48000samples", _go_to_time),
    "trigger_level": Entry("Fire above", "A level, such as -40",
        lambda do, text: do.set_trigger_level(_level(do.scene, text))),
    "open": Entry("Open", "Drop a file on the window, or type a path or a URL such as rtl_tcp://localhost. "
        "Flags such as --format cu8 --rate 2M may follow", _open, takes_file=True),
    "channels": _file_entry("Channels", "a CSV of name, low and high", _load_channels),
    "mask": _file_entry("Mask", "a CSV of Hz and dB", lambda do, text: do.set_mask(_path(text))),
    "baseline": _file_entry("Baseline", "a .npz export", lambda do, text: do.use_baseline(_path(text))),
    "review": _file_entry("Review", "the .jsonl that --events wrote", lambda do, text: do.set(review=_path(text))),
}
# fmt: on
