"""Analysis with no display."""

import os
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import closing
from typing import Any, Self, Unpack

from ..core.axis import Axis, Tuning
from ..core.block import Info
from ..core.errors import InputError
from ..core.options import FOR_ANALYZE, FOR_ANALYZER, Options, OptionsAreNoAttributes
from ..core.summary import Summary
from ..core.units import Range
from ..engines.engine import too_short
from ..sources.base import Source
from ..triggers.trigger import Event, Trigger
from .checks import check_ends, check_span
from .cutting import open_anything
from .keywords import AnalyzeKeywords, AnalyzerKeywords
from .pipeline import Pipeline
from .totals import Totals


class Analyzer(OptionsAreNoAttributes):
    """Takes blocks of samples, from any thread, and keeps exact totals.

    docs/embedding.md lists the keywords. `on_event` is called with each `Event` of `trigger` as it ends.
    """

    def __init__(
        self,
        *,
        device: str | None = None,
        trigger: Trigger | None = None,
        on_event: Callable[[Event], object] | None = None,
        **options: Unpack[AnalyzerKeywords],
    ) -> None:
        keywords = {"device": device, "trigger": trigger, "on_event": on_event, **options}
        self._pipeline = Pipeline(None, Options().changed(keywords, FOR_ANALYZER))

    def feed(self, samples: Any, format: str | None = None) -> None:
        """Takes any number of samples: a complex or real array, or interleaved integers or bytes in a stated format."""
        self._pipeline.push(samples, format)

    def summary(self) -> Summary:
        """The totals since the start or the last `clear`."""
        return self._pipeline.summary()

    def clear(self) -> None:
        """Starts the totals again. No spectrum spans a clear."""
        self._pipeline.clear()

    def close(self) -> None:
        """Ends any event under way, and frees the device's memory."""
        self._pipeline.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def analyze(
    source: Any,
    *,
    device: str | None = None,
    trigger: Trigger | None = None,
    on_event: Callable[[Event], object] | None = None,
    tuning: int | None = None,
    executor: Executor | None = None,
    **options: Unpack[AnalyzeKeywords],
) -> Summary:
    """The totals of a whole recording, stream or array.

    It takes `Analyzer`'s keywords, and `channel`, `recording`, `start`, `duration` and `gain_db`.
    Where a recording has several tunings, `tuning` picks one by its number, from 0.
    With an `executor`, its workers share a recording between them; docs/archives.md says what can be split.
    """
    given = Options().changed({"device": device, "trigger": trigger, "on_event": on_event, **options}, FOR_ANALYZE)
    if executor is not None:
        from .splitting import refusals, split

        refusals.check_request(source, given, executor)
    opened = open_anything(source, given)
    if tuning and not isinstance(source, str | os.PathLike):
        warnings.warn("tuning: no effect on an array, which has only one", stacklevel=2)
        tuning = None
    with closing(opened):
        opened.identify()
        name = opened.info.name
        if opened.info.tunings and given.settings.span:
            tuning = _holding(opened.info, given.settings.span, tuning)
        if opened.info.tunings:
            _pick(name, opened.info.tunings, tuning)
        check_ends(opened, given.input)
        if executor is None:
            totals, axis = _run(opened, given, tuning or 0)
        else:
            totals, axis = split.run(opened, given, tuning or 0, executor)
    if not totals.count("spectra"):
        raise InputError(too_short(totals.count("samples"), axis))
    if (chosen := _pick(name, totals.tunings, tuning)) not in totals.kept:
        raise InputError(f"{name}: tuning {tuning} is too short for one spectrum")
    return totals.summary(chosen)


def _run(source: Source, options: Options, tuning: int) -> tuple[Totals, Axis]:
    """With the axis that the input ends on."""
    with closing(Pipeline(source, options)) as pipeline:
        return pipeline.run(keeps=lambda number: number == tuning), pipeline.axis


def _holding(info: Info, span: Range, number: int | None) -> int | None:
    """A span that only one tuning holds picks that one."""
    numbers = [n for n, tuning in enumerate(info.tunings) if tuning.holds(span, info.encoding.real)]
    check_span(span, (info.tunings[number:][:1] if number is not None else ()) or info.tunings, info.encoding.real)
    return numbers[0] if number is None and len(numbers) == 1 else number


def _pick(name: str, tunings: Sequence[Tuning], number: int | None) -> Tuning:
    if (number is None and len(tunings) > 1) or (number or 0) not in range(len(tunings)):
        listed = ", ".join(f"{n}: {each.center_hz or 0:.12g} Hz" for n, each in enumerate(tunings[:8]))
        raise InputError(
            f"{name} has {len(tunings)} tuning(s), and totals never mix them; pick one with tuning= ({listed})"
        )
    return tunings[number or 0]
