"""Refusing a wrong trigger, and a span, RBW, baseline or stretch that does not suit an input, with what would work."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from ..core.axis import Axis, Tuning
from ..core.block import Info, Stretch
from ..core.encoding import Encoding
from ..core.errors import InputError
from ..core.options import FFT_SIZES, ROWS, Input, Options, Settings
from ..core.span import HEADROOM, NARROWEST
from ..core.units import Range, format_seconds, format_si
from ..sources.base import Source
from ..triggers.trigger import Trigger
from .recorder import check_pre_roll
from .sweep_options import check_for_sweeps


def check_is_trigger(trigger: object) -> None:
    """Or None."""
    if trigger is not None and not isinstance(trigger, Trigger):
        raise InputError(f"the trigger must be a fosphorpy.Trigger, not {trigger!r}")


def check_input(source: Source, options: Options) -> None:
    """Once it has said what it is."""
    if source.info.tuning.is_swept:
        check_for_sweeps(source.info.name, options, as_given=True)
    if source.kind in ("file", "pipe"):
        check_on_tunings(source, lambda info: check_baseline(options.settings, options.settings.axes(info)))


def check_ends(source: Source, given: Input) -> None:
    """For work that gives its result only at the end."""
    if source.kind == "live" and given.duration is None:
        raise InputError(f"{source.info.name} never ends; give a duration")


def check_options(options: Options, tunings: Iterable[Tuning], encoding: Encoding) -> None:
    check_is_trigger(options.events.trigger)
    for tuning in tunings:
        options.settings.axis(tuning, encoding.real)
        check_pre_roll(options, tuning, encoding)


def warn_of_unused(source: Source, options: Options, names: Iterable[str], stacklevel: int) -> None:
    kind = source.kind
    if unused := [name for name in names if kind not in ROWS[name].inputs and options[name] != ROWS[name].default]:
        warnings.warn(f"{', '.join(unused)}: no effect on {source.info.name}", stacklevel=stacklevel)


def _hz(value: float, digits: int = 3) -> str:
    return format_si(value, "Hz", digits)


def band_text(band: Range, tuning: Tuning) -> str:
    if tuning.sample_rate is None:
        return f"{band[0]:.6g} to {band[1]:.6g} cycles per sample"
    return f"{_hz(band[0], 12)} to {_hz(band[1], 12)}"


def check_on_tunings(source: Source, check: Callable[[Info], None]) -> None:
    """For what must fit one of them. A log's later ones are looked for only if its first will not do."""
    try:
        check(source.info)
    except InputError:
        if not source.survey():
            raise
        check(source.info)


def baseline_trouble(settings: Settings, axes: Sequence[Axis]) -> str:
    """Why the baseline fits none of them; empty if it fits one, or if there is none."""
    if settings.baseline is None or not axes or any(axis.baseline for axis in axes):
        return ""
    baseline = settings.baseline
    advice = f"; it was made {baseline.made_with}" if baseline.made_with else ""
    return f"{baseline.name} does not fit as the baseline: {settings.baseline_misfit(axes[0])}{advice}"


def check_baseline(settings: Settings, axes: Sequence[Axis]) -> None:
    if trouble := baseline_trouble(settings, axes):
        raise InputError(trouble)


def check_settings(settings: Settings, source: Source, tunings: Sequence[Tuning], identified: bool) -> None:
    """A network stream, or a pipe that is not yet `identified`, may still state its rate."""
    info, real = source.info, source.info.encoding.real
    may_state_rate = source.kind == "live" or (source.kind == "pipe" and not identified)
    if (
        info.tuning.is_swept
        or not (settings.span or settings.rbw_hz)
        or (may_state_rate and tunings[0].sample_rate is None)
    ):
        return
    if settings.span:
        check_span(settings.span, tunings, real)
    tuning = next(each for each in tunings if not settings.span or each.holds(settings.span, real))
    if settings.rbw_hz:
        _check_rbw(settings, tuning)
    if info.samples is not None:
        _check_length(settings, settings.axis(tuning, real), info.samples)


def check_span(span: Range, tunings: Sequence[Tuning], real: bool) -> None:
    """It must lie within one of the tunings."""
    tuning = next((each for each in tunings if each.holds(span, real)), None)
    if tuning is None:
        first = tunings[0]
        hint = "frequencies are in Hz, not relative to the centre" if first.sample_rate else "for Hz, give the rate"
        asked = band_text(span, Tuning(1))
        raise InputError(f"the span {asked} must lie within the band, {band_text(first.band(real), first)}; {hint}")
    if span[1] - span[0] < (least := NARROWEST * (tuning.sample_rate or 1)):
        raise InputError(f"the span is too narrow for this rate; make it at least {_hz(least)} wide")


def _check_rbw(settings: Settings, tuning: Tuning) -> None:
    assert settings.rbw_hz
    if tuning.sample_rate is None:
        raise InputError("an RBW needs the sample rate; give --rate")
    if (finest := settings.rbw_at(FFT_SIZES[-1], tuning)) > settings.rbw_hz * (1 + 1e-9):
        widest = settings.rbw_hz * FFT_SIZES[-1] / settings.rbw_bins / HEADROOM / 2
        raise InputError(
            f"an RBW of {_hz(settings.rbw_hz)} needs more than {FFT_SIZES[-1]} points, which give {_hz(finest, 4)}; "
            f"take a --span no wider than {_hz(widest, 2)}"
        )


def _check_length(settings: Settings, axis: Axis, samples: int) -> None:
    """For an input whose length is known."""

    def needed(size: int) -> int:
        return replace(axis, fft_size=size).least_samples

    if samples >= needed(axis.fft_size):
        return
    rate, fitting = axis.tuning.sample_rate, [size for size in FFT_SIZES if needed(size) <= samples]
    wanted, has = (length_text(count, rate) for count in (needed(axis.fft_size), samples))
    if not fitting:
        advice = "take a wider span" if settings.span else "that is too short for any FFT"
    elif settings.rbw_hz:
        advice = f"try --rbw {_rounded_up(settings.rbw_at(fitting[-1], axis.tuning))}"
    else:
        advice = f"try --fft-size {fitting[-1]}, or a wider span"
    what = f"an RBW of {_hz(settings.rbw_hz)}" if settings.rbw_hz else "one spectrum of this span"
    raise InputError(f"the input is too short: {what} needs {wanted}, and it has {has}; {advice}")


def _rounded_up(hz: float) -> str:
    return format_si(hz * 1.006, "").replace(" ", "") if hz >= 1 else f"{hz * 1.006:.3g}"


def length_text(samples: int, rate: float | None, digits: int = 4) -> str:
    if rate and samples / rate >= 999.5:
        return format_seconds(samples / rate)
    return format_si(samples / rate, "s", digits) if rate else f"{samples} samples"


def check_within(name: str, wanted: Stretch, extent: Stretch, rate: float | None) -> None:
    """Rounding may put each end one sample out."""

    def text(stretch: Stretch) -> str:
        ends = [f"{end / rate:.9g}" if rate else f"{end}" for end in stretch]
        return f"{ends[0]} to {ends[1]} s" if rate else f"samples {ends[0]} to {ends[1]}"

    if wanted.start < extent.start - 1 or wanted.stop > extent.stop + 1:
        side = "past the end" if wanted.stop > extent.stop + 1 else "before the start"
        what = f"the stretch {text(wanted)} goes" if wanted.length else "that time is"
        raise InputError(f"{name}: {what} {side}; take one within {text(extent)}")
