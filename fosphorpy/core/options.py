"""The table of options. Keywords, flags and `configure` follow from it; scripts/write-keywords types the signatures."""

from __future__ import annotations

import difflib
import math
import os
import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from . import units
from .axis import MAX_BIN_HZ, MAX_HZ, Axis, Tuning
from .baseline import Baseline
from .block import Info
from .channels import Channel, channels_from
from .encoding import CF32, Encoding
from .errors import InputError
from .files import PathLike
from .frame import ALL_TRACES
from .summary import baseline_from
from .sweeps import SweepAxis, SweepTuning
from .table import Flag, Group, callback, choice, number, option, pair, rows_of, sequence
from .units import Range, parse_db, parse_hz, parse_number, parse_seconds, parse_share, parse_whole, range_parser
from .windows import NO_WINDOW, Window, checked_window, noise_bandwidth_bins, parse_window, window_values

FFT_SIZES = tuple(2**k for k in range(6, 17))
THEMES = ("fosphor", "uniform", "grey", "print")
_LABELS = ("frequency_labels", "level_labels", "time_labels")
_STRIPS = ("toolbar", "status", "timeline", "events")
PARTS = ("spectrum", "waterfall", "density", "grid", *_LABELS, "color_bars", "legend", *_STRIPS)
LEVEL_LIMIT_DB = 500
MAX_MARKERS = 8
LONGEST_WATERFALL_S = 86400

_OPENED = ("file", "pipe", "live")
fixed = partial(option, fixed=True)
restarting = partial(option, restarts=True)
for_widget = partial(option, widget_only=True)


def _fft_size(size: Any) -> int:
    if size not in FFT_SIZES:
        raise InputError(f"the FFT size must be a power of two from 64 to 65536, not {size!r}")
    return int(size)


def _channel_number(channel: Any) -> int:
    if not isinstance(channel, int | np.integer) or channel < 0:
        raise InputError(f"the channel must be a whole number from 0, not {channel!r}")
    return int(channel)


def _recording_choice(choice: Any) -> int | str:
    if not isinstance(choice, str | int | np.integer) or isinstance(choice, bool):
        raise InputError(f"the recording must be a name, or a number from 0, not {choice!r}")
    return choice if isinstance(choice, str) else int(choice)


def _events_file(path: Any) -> Any:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"review must be the path of a file of events, not {path!r}")
    return os.fspath(path)


@lru_cache(maxsize=32)
def _rbw_bins(window: Window, size: int) -> float:
    return noise_bandwidth_bins(window_values(window, size))


def _parse_speed(text: str) -> float:
    return math.inf if text == "max" else parse_number(text)


def _parse_list(text: str) -> tuple[str, ...]:
    return tuple(filter(None, text.split(",")))


# fmt: off
@dataclass(frozen=True)
class Input(Group):
    """What the user says about an input. It wins over anything that the input says."""

    format: str | None = fixed(None,
        flag=Flag("--format TYPE", "cf32, cs16, cs8, cu8, rf32 ..., or SigMF's names"))
    sample_rate: float | None = option(None, flag=Flag("--rate RATE", "sample rate, such as 2.4M", parse_hz))
    center_hz: float | None = option(None, flag=Flag("--freq HZ", "centre frequency, such as 433.92M", parse_hz))
    gain_db: float | None = option(None, number("the gain", -100, 200),
        Flag("--gain DB", "a radio's gain (automatic)", parse_db), inputs=("live",))
    full_scale: float | None = fixed(None,
        flag=Flag("--full-scale N", "the value that is 0 dBFS, such as 2048", parse_number))
    swap_iq: bool = fixed(False, bool, Flag("--swap-iq", "Q comes before I"))
    channel: int = fixed(0, _channel_number,
        Flag("--channel N", "which of a recording's channels (0)", parse_whole), inputs=_OPENED)
    recording: int | str | None = fixed(None, _recording_choice,
        Flag("--recording NAME|N", "which of an archive's or a collection's (0)"), inputs=_OPENED)
    start: float | str | None = fixed(None,
        flag=Flag("--start TIME", "where to start: 1.5s, or 48000samples"), inputs=_OPENED)
    duration: float | str | None = fixed(None, flag=Flag("--duration TIME", "how much to take"), inputs=_OPENED)

    def __post_init__(self) -> None:
        super().__post_init__()
        Tuning(self.sample_rate, self.center_hz)
        self.encoding(CF32)

    def encoding(self, otherwise: Encoding) -> Encoding:
        stated = otherwise if self.format is None else Encoding.named(self.format)
        return (otherwise if stated.name == otherwise.name else stated).adjusted(self.full_scale, self.swap_iq)

    def tuning(self) -> Tuning:
        return Tuning(self.sample_rate, self.center_hz)

    def stretch(self, sample_rate: float | None) -> tuple[int, int | None]:
        """The first sample wanted, and the one after the last."""
        start = 0 if self.start is None else units.parse_samples(str(self.start), sample_rate)
        if self.duration is None:
            return start, None
        if not (count := units.parse_samples(str(self.duration), sample_rate)):
            raise InputError("the duration is less than one sample")
        return start, start + count


@dataclass(frozen=True)
class Playback(Group):
    speed: float = for_widget(1.0, number("the speed", 1e-6, math.inf),
        Flag("--speed X", "playback speed, or max (1)", _parse_speed), inputs=_OPENED)
    loop: bool = for_widget(True, bool, Flag("--no-loop", "play a file once"), inputs=("file",))
    paused: bool = for_widget(False, bool, inputs=("file",))
    look_back_s: float = for_widget(10.0, number("the look-back in seconds", 0, math.inf),
        Flag("--look-back TIME", "how much of a stream to keep, up to 256 MiB (10s)", parse_seconds),
        inputs=("pipe", "live", "pushed"))


@dataclass(frozen=True)
class Settings(Group):
    """All that changes the engine's numbers."""

    fft_size: int = restarting(1024, _fft_size, Flag("--fft-size N", "a power of two, 64 to 65536 (1024)", parse_whole))
    rbw_hz: float | None = option(None, number("the RBW", 1e-9, MAX_HZ),
        Flag("--rbw HZ", "instead, the smallest FFT with at most this RBW", parse_hz))
    span: Range | None = restarting(None, pair("the span", MAX_BIN_HZ),
        Flag("--span LOW:HIGH", "take only this band, down-converted", range_parser(parse_hz)))
    window: Window = restarting("blackman-harris", checked_window,
        Flag("--window NAME", "hann, flattop, kaiser ..., @FILE (blackman-harris)", parse_window),
        takes="str | ArrayLike")
    overlap: float = option(0.75, number("the overlap", 0, 0.99),
        Flag("--overlap SHARE", "0 to 0.99 (0.75)", parse_share))
    waterfall_mode: str = restarting("max", choice("the waterfall mode", ("max", "mean")),
        Flag("--waterfall-mode MODE", "max, mean"))
    remove_dc: bool = restarting(False, bool, Flag("--remove-dc", "subtract the mean"))
    baseline: Baseline | None = restarting(None, baseline_from,
        Flag("--baseline FILE.npz", "levels relative to an export's mean"), takes="PathLike | Summary | None")
    persistence_s: float = for_widget(0.5, number("the persistence in seconds", 1e-3, math.inf),
        Flag("--persistence TIME", "decay time, or inf (0.5s)", parse_seconds))
    hold_decay_db_s: float = for_widget(0.0, number("the max hold's decay in dB a second", 0, 1000),
        Flag("--hold-decay DB", "dB a second that the max hold sinks (0)", parse_db))
    waterfall_span_s: float = for_widget(5.0, number("the waterfall's span in seconds", 1e-3, LONGEST_WATERFALL_S),
        Flag("--waterfall-span TIME", "1ms to 24h (5s; for sweeps, to suit them)", parse_seconds))

    def __post_init__(self) -> None:
        super().__post_init__()
        window_values(self.window, self.fft_size)
        if self.rbw_hz is not None and not isinstance(self.window, str):
            raise InputError("a window of your own sets the FFT size, so it does not go with an RBW")

    @property
    def hop(self) -> int:
        return round(self.fft_size * (1 - self.overlap))

    @property
    def window_name(self) -> str:
        return self.window if isinstance(self.window, str) else "custom"

    @cached_property
    def rbw_bins(self) -> float:
        return _rbw_bins(self.window, self.fft_size)

    def axis(self, tuning: Tuning, real: bool) -> Axis:
        if isinstance(tuning, SweepTuning):
            axis: Axis = SweepAxis(tuning, tuning.points, real=False)
        else:
            axis = Axis(tuning, self.sized_for(tuning).fft_size, real, self.span)
        return replace(axis, baseline=self.baseline) if self.baseline and not self.baseline_misfit(axis) else axis

    def baseline_misfit(self, axis: Axis) -> str:
        """Why the baseline does not serve an axis of these settings; empty if it does, or if there is none."""
        if self.baseline is None:
            return ""
        return self.baseline.misfit(axis.frequency_hz, self.for_engine(axis.tuning).rbw_bins * axis.step_hz)

    def axes(self, info: Info) -> list[Axis]:
        """One for each of an input's known tunings that holds the span."""
        tunings, real = info.known_tunings, info.encoding.real
        return [self.axis(tuning, real) for tuning in tunings if not self.span or tuning.holds(self.span, real)]

    def rbw_at(self, fft_size: int, tuning: Tuning) -> float:
        return _rbw_bins(self.window, fft_size) * Axis(tuning, fft_size, False, self.span).step_hz

    def sized_for(self, tuning: Tuning) -> Settings:
        """With the FFT size that the RBW asks for, or failing that the largest."""
        if self.rbw_hz is None or tuning.sample_rate is None:
            return self
        size = next((n for n in FFT_SIZES if self.rbw_at(n, tuning) <= self.rbw_hz * (1 + 1e-9)), FFT_SIZES[-1])
        return self if size == self.fft_size else replace(self, fft_size=size)

    def for_engine(self, tuning: Tuning) -> Settings:
        """These very settings, if an engine that has them can go on at this tuning."""
        if not isinstance(tuning, SweepTuning):
            return self.sized_for(tuning)
        if isinstance(self, SweepSettings) and self.fft_size == tuning.points:
            return self
        return replace(SweepSettings(**{name: getattr(self, name) for name in rows_of(self)}), fft_size=tuning.points)

    def same_spectra(self, other: Settings) -> bool:
        """Whether totals taken with `other` can go on with these settings."""
        return all(getattr(self, name) == getattr(other, name) for name, row in rows_of(self).items() if row.restarts)


class SweepSettings(Settings):
    """As an engine has them for sweeps, where a row of `fft_size` levels takes the place of a transform."""

    @property
    def hop(self) -> int:
        return self.fft_size

    @property
    def window_name(self) -> str:
        return NO_WINDOW

    @cached_property
    def rbw_bins(self) -> float:
        return 1.0


@dataclass(frozen=True)
class Devices(Group):
    device: str | None = fixed(None, flag=Flag("--device SPEC", "0:1, gpu, nvidia, fftw ... (FOSPHOR_CL_DEV)"))
    gl_sharing: str = for_widget("auto", choice("GL sharing", ("auto", "on", "off")),
        Flag("--gl-sharing MODE", "auto, on, off"), fixed=True)


@dataclass(frozen=True)
class View(Group):
    """All that changes only the look. Levels are in the units shown. None means automatic, or off."""

    ref_level_db: float | None = for_widget(None, number("the reference level", -LEVEL_LIMIT_DB, LEVEL_LIMIT_DB),
        Flag("--ref-level DB", "the top of the range (automatic)", parse_db))
    db_per_div: float | None = for_widget(None, number("the dB per division", 0.1, 50),
        Flag("--db-per-div DB", "a tenth of the range (automatic)", parse_db))
    level_offset_db: float = for_widget(0.0, number("the level offset", -300, 300),
        Flag("--level-offset DB", "add this to dBFS, for dBm", parse_db))
    per_hz: bool = for_widget(False, bool, Flag("--per-hz", "levels per Hz"))
    traces: tuple[str, ...] = for_widget(("live", "max"),
        sequence("traces", 2 * len(ALL_TRACES), choice("a trace", ALL_TRACES)),
        Flag("--traces LIST", "live,average,max,min,occupancy (live,max)", _parse_list), takes="Iterable[str]")
    colormap: str = for_widget("fosphor", choice("the colour map", THEMES),
        Flag("--colormap NAME", ", ".join(THEMES)))
    ui_scale: float | None = for_widget(None, number("the UI scale", 0.5, 4),
        Flag("--ui-scale X", "size of text and lines (the display's)", parse_number))
    frequency_range: Range | None = for_widget(None, pair("frequency_range", MAX_BIN_HZ))
    zoom_range: Range | None = for_widget(None, pair("zoom_range", MAX_BIN_HZ))
    band: Range | None = for_widget(None, pair("band", MAX_BIN_HZ))
    split: float = for_widget(0.55, number("the split", 0.1, 0.9))
    hide: tuple[str, ...] = for_widget((), sequence("hide", 2 * len(PARTS), choice("a part to hide", PARTS)),
        takes="Iterable[str]")
    markers: tuple[float, ...] = for_widget((),
        sequence("markers", MAX_MARKERS, number("a marker", -MAX_BIN_HZ, MAX_BIN_HZ)), takes="Iterable[float]")
    channels: tuple[Channel, ...] = for_widget((), channels_from,
        Flag("--channels FILE.csv", "label and measure bands: name, low, high"),
        takes="PathLike | Iterable[Range | tuple[float, float, str]]")
    review: PathLike | None = for_widget(None, _events_file,
        Flag("--review FILE.jsonl", "box and list the events that --events wrote"))

    def on(self, axis: Axis) -> View:
        """As it counts there: relative levels take neither an offset nor a change to levels per Hz."""
        if axis.baseline and (self.level_offset_db or self.per_hz):
            return replace(self, level_offset_db=0.0, per_hz=False)
        return replace(self, per_hz=False) if self.per_hz and axis.tuning.is_swept else self

    def shift_db(self, rbw_hz: float) -> float:
        """What to add to dBFS for the units shown."""
        return self.level_offset_db - (10 * math.log10(rbw_hz) if self.per_hz else 0)

    @property
    def shows_occupancy(self) -> bool:
        """As a trace, or among the measurements of a band."""
        return "occupancy" in self.traces or self.band is not None

    def unit(self, axis: Axis) -> str:
        return axis.level_unit(self.level_offset_db) + ("/Hz" if self.per_hz else "")


@dataclass(frozen=True)
class Viewing(Group):
    """What belongs to one viewer besides its view."""

    frozen: bool = for_widget(False, bool)
    time_range: Range | None = for_widget(None, pair("time_range", 1e15))
    on_click: Callable[[float], object] | None = for_widget(None, callback("on_click"))
    on_band: Callable[[float, float], object] | None = for_widget(None, callback("on_band"))


@dataclass(frozen=True)
class Events(Group):
    """What raises events, and what is done with them. A `Trigger` has rows of its own."""

    trigger: Any = option(None, takes="Trigger | None")
    on_event: Any = option(None, callback("on_event"), takes="Callable[[Event], object] | None")
    record: PathLike | None = for_widget(None, flag=Flag("--record DIR", "save each event as SigMF"), fixed=True)
    pre_s: float = for_widget(0.01, number("the pre-roll in seconds", 0, 3600),
        Flag("--pre TIME", "record this much before (10ms)", parse_seconds), fixed=True)
    post_s: float = for_widget(0.05, number("the post-roll in seconds", 0, 3600),
        Flag("--post TIME", "and this much after (50ms)", parse_seconds), fixed=True)
    record_limit: float | None = for_widget(None, number("the recording limit in bytes", 1, 1e18),
        Flag("--record-limit BYTES", "record no more than this, such as 2G", units.parse_bytes), fixed=True)
    record_band: bool = for_widget(False, bool,
        Flag("--record-band", "record only a detected event's band"), fixed=True)
# fmt: on


@dataclass(frozen=True, eq=False)
class Options:
    """A value for every option, which `options[keyword]` also reads."""

    input: Input = Input()
    playback: Playback = Playback()
    settings: Settings = Settings()
    devices: Devices = Devices()
    view: View = View()
    viewing: Viewing = Viewing()
    events: Events = Events()
    given: frozenset[str] = frozenset()
    """The keywords that have been stated. Sweeps have other defaults for some of the rest."""

    def __getitem__(self, name: str) -> Any:
        return getattr(getattr(self, GROUP_OF[name]), name)

    def changed(self, keywords: Mapping[str, Any], allowed: Collection[str] | None = None) -> Options:
        groups: dict[str, dict[str, Any]] = {}
        allowed = ROWS if allowed is None else allowed
        if "fft_size" in keywords:
            if keywords.get("rbw_hz") is not None:
                raise InputError("give an RBW or an FFT size, not both: the RBW chooses the size")
            groups["settings"] = {"rbw_hz": None}
        for name, value in keywords.items():
            if name not in allowed:
                hints = [f"; did you mean '{close}'?" for close in difflib.get_close_matches(name, allowed, 1)]
                raise TypeError(f"unexpected keyword '{name}'" + "".join(hints))
            groups.setdefault(GROUP_OF[name], {})[name] = value
        changes = {group: replace(getattr(self, group), **values) for group, values in groups.items()}
        return replace(self, given=self.given.union(keywords), **changes)


_GROUPS = [group for group in fields(Options) if isinstance(group.default, Group)]
GROUP_OF = {name: group.name for group in _GROUPS for name in rows_of(group.default)}
ROWS = {name: row for group in _GROUPS for name, row in rows_of(group.default).items()}
CHANGEABLE = tuple(name for name, row in ROWS.items() if not row.fixed)
FOR_ANALYZE = tuple(name for name, row in ROWS.items() if not row.widget_only)
FOR_ANALYZER = tuple(name for name in FOR_ANALYZE if "pushed" in ROWS[name].inputs)
FOR_CUT = (*rows_of(Input), "span", "device")


class OptionsAreNoAttributes:
    """The base of the public classes. `widget.center_hz = x` looks as if it would do something, so it warns."""

    if not TYPE_CHECKING:  # or mypy would allow any attribute

        def __setattr__(self, name: str, value: object) -> None:
            if name in ROWS and type(self).__module__.startswith("fosphorpy."):  # a subclass may have its own
                warnings.warn(f"setting the attribute {name} has no effect; give it as a keyword", stacklevel=2)
            super().__setattr__(name, value)
