"""Analysis with no display."""

import os
from collections.abc import Callable
from contextlib import closing
from types import TracebackType
from typing import Any, Self

from ..core.axis import Axis, Tuning
from ..core.block import Block
from ..core.encoding import Encoding, encode_array
from ..core.errors import InputError
from ..core.levels import Settings
from ..core.options import names_of, pick, refuse_unknown
from ..core.summary import Summary
from ..sources.base import Options
from ..sources.opening import open_source
from ..triggers.trigger import Event, Trigger
from ..triggers.watch import Watch, check_reach
from .processor import Processor
from .pump import Pipeline

_SETTINGS = ("fft_size", "window", "overlap", "waterfall_mode", "remove_dc")
SAMPLE_OPTIONS = ("format", "sample_rate", "center_hz", "full_scale", "swap_iq")


class Feeder:
    """Turns a caller's arrays into blocks."""

    def __init__(self, options: Options) -> None:
        self.options, self.position = options, 0
        self.stated = None if options.format is None else Encoding.named(options.format)
        self.tuning = options.tuning()
        self.real: bool | None = None

    @property
    def likely_encoding(self) -> Encoding:
        return self.options.encoding(Encoding.named("cf32"))

    def block(self, samples: Any, format: str | None = None) -> Block:
        data, encoding = encode_array(samples, self.stated if format is None else Encoding.named(format))
        if len(data):
            if self.real not in (None, encoding.real):
                raise InputError("real and complex samples cannot be mixed; clear first")
            self.real = encoding.real
        block = Block(
            data, encoding.adjusted(self.options.full_scale, self.options.swap_iq), self.tuning, self.position
        )
        self.position += block.samples
        return block


class Analyzer:
    """Takes blocks of samples and keeps exact totals.

    Keywords: `sample_rate`, `center_hz`, `format`, `full_scale`, `swap_iq`, `fft_size`, `window`, `overlap`,
    `waterfall_mode` and `remove_dc`. `on_event` is called with each `Event` of `trigger` as it ends.
    """

    def __init__(
        self,
        *,
        device: str | None = None,
        trigger: Trigger | None = None,
        on_event: Callable[[Event], object] | None = None,
        **options: Any,
    ) -> None:
        refuse_unknown(options, (*_SETTINGS, *SAMPLE_OPTIONS))
        settings = Settings(**pick(options, _SETTINGS))
        self._feeder = Feeder(Options(**pick(options, SAMPLE_OPTIONS)))
        tuning = self._feeder.tuning
        watch = _watch(trigger, on_event, [Axis(tuning, settings.fft_size, real=False)])
        self._processor: Processor | None = Processor(settings, tuning, self._feeder.likely_encoding, device)
        self._processor.watcher = watch

    def _open(self) -> Processor:
        if self._processor is None:
            raise ValueError("the analyzer is closed")
        return self._processor

    def feed(self, samples: Any, format: str | None = None) -> None:
        """Takes any number of samples: a complex or real array, or interleaved integers or bytes in a stated format."""
        processor = self._open()
        with processor.lock:
            block = self._feeder.block(samples, format)
            if block.samples:
                processor.process(block)
                processor.flush()
        processor.deliver()

    def summary(self) -> Summary:
        """The totals since the start or the last `clear`."""
        return self._open().summary()

    def clear(self) -> None:
        """Starts the totals again. No spectrum spans a clear."""
        self._open().clear()
        self._feeder.real = None

    def close(self) -> None:
        """Ends any event under way, and frees the device's memory."""
        processor, self._processor = self._processor, None
        if processor:
            processor.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()


def _watch(trigger: Trigger | None, on_event: Callable[[Event], object] | None, axes: list[Axis]) -> Watch | None:
    if trigger is None:
        return None
    watch = Watch(trigger, on_event)
    check_reach(trigger, axes)
    return watch


def analyze(
    source: Any,
    *,
    device: str | None = None,
    trigger: Trigger | None = None,
    on_event: Callable[[Event], object] | None = None,
    tuning: int | None = None,
    **options: Any,
) -> Summary:
    """The totals of a whole recording, stream or array.

    It takes `Analyzer`'s keywords. A path or URL also takes `channel`, `start`, `duration` and `gain_db`.
    Where a recording has several tunings, `tuning` picks one by its number, from 0.
    """
    if not isinstance(source, str | os.PathLike):
        with Analyzer(device=device, trigger=trigger, on_event=on_event, **options) as analyzer:
            analyzer.feed(source)
            return analyzer.summary()
    refuse_unknown(options, (*_SETTINGS, *names_of(Options)))
    settings = Settings(**pick(options, _SETTINGS))
    with closing(open_source(source, Options(**pick(options, names_of(Options))))) as opened:
        opened.identify()
        info = opened.info
        if info.tunings and tuning is None:
            raise InputError(_several(info.name, list(info.tunings)))
        if opened.kind == "live" and options.get("duration") is None:
            raise InputError(f"{info.name} never ends; give a duration")
        watch = _watch(trigger, on_event, info.axes(settings.fft_size))
        with closing(Processor(settings, info.tuning, info.encoding, device)) as processor:
            processor.watcher = watch
            with closing(Pipeline(opened, processor, paced=False)) as pipeline:
                pipeline.run()
            found = processor.summaries()
    tunings = list(info.tunings or found)
    if (tuning is None and len(tunings) > 1) or (tuning or 0) not in range(len(tunings)):
        raise InputError(_several(info.name, tunings))
    if tunings[tuning or 0] not in found:
        raise InputError(f"{info.name}: tuning {tuning} is too short for one spectrum")
    return found[tunings[tuning or 0]]


def _several(name: str, tunings: list[Tuning]) -> str:
    listed = ", ".join(f"{number}: {each.center_hz or 0:.12g} Hz" for number, each in enumerate(tunings[:8]))
    return f"{name} has {len(tunings)} tuning(s), and totals never mix them; pick one with tuning= ({listed})"
