"""What to compute for a stretch in view, or for a box: which samples, at which tuning, with which settings."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from ...core.axis import Tuning
from ...core.block import Stretch
from ...core.options import Settings, View
from ...pipeline.examining.box import Box
from ...pipeline.examining.stretch import Question
from ...pipeline.examining.zoom import finest_factor, resolving
from ...sources.recording import Recording
from .examined import Limits, Outline


class Plan(NamedTuple):
    question: Question
    limits: Limits


@lru_cache(maxsize=8)
def _settings_at(settings: Settings, tuning: Tuning, real: bool) -> Settings:
    """Only what changes spectra, so that no other change causes work."""
    if settings.span and not tuning.holds(settings.span, real):
        settings = replace(settings, span=None)
    settings, names = (
        settings.sized_for(tuning),
        ("fft_size", "span", "window", "overlap", "waterfall_mode", "remove_dc", "baseline"),
    )
    return Settings(**{name: getattr(settings, name) for name in names})


def plan_stretch(recording: Recording, stretch: Stretch, settings: Settings, playhead: int, view: View | None) -> Plan:
    """At the playhead's tuning if that is in the stretch, or else the middle's. It resolves what `view` shows."""
    samples, real = stretch.overlap(recording.extent), recording.info.encoding.real
    tuning = recording.tuning_at(playhead if samples.start <= playhead < samples.stop else samples.middle)
    settings = _settings_at(settings, tuning, real)
    axis = settings.axis(tuning, real)
    if 0 < samples.length < axis.least_samples:
        samples = Stretch.around(samples.middle, axis.least_samples).moved_into(recording.extent)
    limits = Limits.of(axis, finest_factor(axis, samples.length) if view else 1)
    if view:
        main = limits.within(view.frequency_range)
        zoom = limits.within(view.zoom_range) if view.zoom_range else main
        settings = resolving(settings, axis, (min(main[0], zoom[0]), max(main[1], zoom[1])), samples.length)
    return Plan(Question(recording, samples, tuning, settings), limits)


def plan_box(recording: Recording, outline: Outline, settings: Settings) -> Box | None:
    """None if it lies outside the band."""
    tuning, real = recording.tuning_at(outline.stretch.middle), recording.info.encoding.real
    low, high = tuning.band(real)
    low, high = max(low, outline.band[0]), min(high, outline.band[1])
    if settings.span and not (settings.span[0] <= low and high <= settings.span[1]):
        settings = replace(settings, span=None)
    return (
        Box(Question(recording, outline.stretch, tuning, _settings_at(settings, tuning, real)), (low, high))
        if low < high
        else None
    )
