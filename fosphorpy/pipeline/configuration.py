"""A pipeline's options as they stand, and what a change to them comes to. Nothing here alters a pipeline."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ..core.axis import Tuning
from ..core.errors import InputError
from ..core.options import CHANGEABLE, Options, Playback
from ..sources.base import Source
from .checks import check_baseline, check_options, check_settings
from .sweep_options import check_for_sweeps

_OF_THE_RADIO = ("sample_rate", "center_hz", "gain_db")
_OF_THE_BINS = ("span", "rbw_hz", "fft_size", "window")


class Reconfiguration(NamedTuple):
    """A change that has passed every check that needs no device."""

    options: Options
    labels: dict[str, Any]
    tuning: Tuning
    """The one that the FFT is sized for."""
    radio_request: tuple[Tuning, float | None] | None
    """The tuning and the gain to ask a radio for, if either is new."""


@dataclass(frozen=True)
class Configuration:
    """Of one moment."""

    source: Source
    options: Options
    labels: Mapping[str, Any]
    """Corrections to the rate and centre of a source that cannot be tuned."""
    playback: Playback
    """The pump's, which can differ from the options': a step pauses a file, and nothing pauses a stream."""
    engine_tuning: Tuning
    real: bool

    @property
    def tuning(self) -> Tuning:
        """A file's first; for a network stream and for sweeps, the one last seen."""
        source = self.source
        if (source.kind == "live" and not source.tunable) or self.engine_tuning.is_swept:
            return self.engine_tuning
        return replace(source.info.first_tuning or source.info.tuning, **self.labels)

    def values(self) -> dict[str, Any]:
        """Every option that can be changed."""
        values, tuning = {name: self.options[name] for name in CHANGEABLE}, self.tuning
        values |= {"fft_size": self.options.settings.sized_for(tuning).fft_size, "gain_db": self.source.gain_db}
        return values | vars(self.playback) | vars(Tuning() if tuning.is_swept else tuning)

    def changed(self, keywords: Mapping[str, Any]) -> Reconfiguration:
        """Raises if any of them is wrong, or does not suit the source."""
        source, info = self.source, self.source.info
        options, now = self._options_with(keywords), self.values()
        if info.tuning.is_swept:
            check_for_sweeps(info.name, options, as_given=False)
        asked = {name: options[name] for name in keywords if name in _OF_THE_RADIO or name in _OF_THE_BINS}
        differing = {name: value for name, value in asked.items() if value != now[name]}
        radio = self._radio_changes(differing)
        labels = {} if source.tunable else {**self.labels, **radio}
        tunings = [info.relabelled(tuning, labels) for tuning in info.known_tunings]
        if source.kind != "file":
            tunings = [replace(self.tuning, **{name: radio[name] for name in radio if name != "gain_db"})]
        if any(name in differing for name in _OF_THE_BINS):
            check_settings(options.settings, source, tunings, identified=False)
        options = replace(options, settings=options.settings.sized_for(tunings[0]))
        check_options(options, tunings, info.encoding)
        if options.settings.baseline is not self.options.settings.baseline:
            check_baseline(options.settings, [options.settings.axis(each, self.real) for each in tunings])
        request = None
        if source.tunable and radio:
            center_hz = now["center_hz"] if radio.get("center_hz") is None else radio["center_hz"]
            request = replace(info.tuning, center_hz=center_hz), radio.get("gain_db", now["gain_db"])
        return Reconfiguration(options, labels, tunings[0], request)

    def _options_with(self, keywords: Mapping[str, Any]) -> Options:
        """`values` has both an RBW and the size that it chose, and may be given back."""
        if keywords.get("rbw_hz") is not None and "fft_size" in keywords:
            without_size = {name: keywords[name] for name in keywords if name != "fft_size"}
            options = self.options.changed(without_size, CHANGEABLE)
            if options.settings.sized_for(self.tuning).fft_size == keywords["fft_size"]:
                return options
        return self.options.changed(keywords, CHANGEABLE)

    def _radio_changes(self, differing: Mapping[str, Any]) -> dict[str, Any]:
        """A radio's rate is fixed, and only a radio has a gain."""
        source = self.source
        changes = {name: value for name, value in differing.items() if name in _OF_THE_RADIO}
        if source.tunable and changes.get("sample_rate") == self.options["sample_rate"]:
            changes.pop("sample_rate", None)  # asked for again, of a radio that runs at another
        name, words = ("sample_rate", "sample rate") if source.tunable else ("gain_db", "gain")
        if name in changes:
            raise InputError(f"{source.info.name}: its {words} cannot be changed from here")
        return changes
