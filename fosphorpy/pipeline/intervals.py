"""Cutting a run's totals into intervals, while its spectra, filters, events and recordings go on unbroken."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from ..core.axis import Axis, Tuning
from ..core.block import Block, Stretch
from ..core.errors import InputError
from ..core.summary import Summary
from ..core.units import parse_samples
from .checks import length_text
from .processor import Processor
from .totals import Totals


@dataclass(frozen=True)
class Interval:
    """A spectrum belongs to the interval that has its last sample."""

    index: int
    """From 0. It skips intervals whose samples were all lost."""
    stretch: Stretch
    start_time: float | None
    """Unix time of its first sample. For a pipe, that is when the sample arrived."""
    counts: Counter[str]
    """Over all tunings."""
    summaries: list[Summary]
    """One for each tuning that gave a spectrum, in the order that they came."""


def interval_samples(every: str, axis: Axis) -> int:
    """The length that a time or a count of samples stands for. It must hold a spectrum."""
    rate = axis.tuning.sample_rate
    try:
        samples = parse_samples(every, rate)
    except InputError as error:
        raise InputError(f"--every: {error}") from None
    if axis.tuning.is_swept and samples < axis.least_samples / 2:  # the pace is not exact
        raise InputError(
            f"--every {every} is shorter than one sweep, which takes {length_text(axis.least_samples, rate)}"
        )
    if not axis.tuning.is_swept and samples < axis.least_samples:
        needed = length_text(axis.least_samples, rate)
        advice = "take a longer interval or a smaller --fft-size" + (", or a wider --span" if axis.span else "")
        raise InputError(f"--every {every} is shorter than one spectrum, which needs {needed}; {advice}")
    return samples


def with_counts(summary: Summary, counts: Counter[str]) -> Summary:
    """With further samples, which gave no spectrum."""
    return replace(
        summary,
        samples=summary.samples + counts["samples"],
        bad_samples=summary.bad_samples + counts["bad_samples"],
        dropped_samples=summary.dropped_samples + counts["dropped_samples"],
    )


class Intervals:
    """Only the thread that runs the pump may call it. It calls `on_interval` there, with no lock held."""

    def __init__(
        self,
        processor: Processor,
        samples_at: Callable[[Tuning], int],
        on_interval: Callable[[Interval], None],
        times_arrival: bool,
    ) -> None:
        self.index = 0
        """Of the open interval."""
        self.left_over: dict[Tuning, Counter[str]] = {}
        """Counts that came with no spectrum. They go into their tuning's next summary, so that the sums stay whole."""
        self._processor, self._samples_at, self._on_interval = processor, samples_at, on_interval
        self._times_arrival = times_arrival
        self._tuning: Tuning | None = None
        self._length = self._start = self._stop = 0
        self._position = 0
        """The furthest that the input has been read."""
        self._start_time: float | None = None

    def parts(self, block: Block) -> Iterator[Block]:
        """The block, cut where intervals end. Each part must have been processed when the next is asked for."""
        self._follow_tuning(block)
        clock = self._with_time(block)
        if self._position < self._stop <= block.position:  # the interval's end is among samples that were lost
            lost = min(block.dropped, self._stop - self._position)
            yield replace(
                block.part(0, 0).emptied(), position=self._stop, time=block.time_at(self._stop), gap=True, dropped=lost
            )
            self._end_open_interval()
            self._skip_to(block.position)
            block = replace(block, dropped=block.dropped - lost)
        while self._processor.rewind_to is None:
            # After a device's failure, a file is read again from the start of the interval's first spectrum.
            is_lead_in = block.position < self._start
            part = block.between(block.position, self._start if is_lead_in else self._stop)
            if self._start_time is None and not is_lead_in:
                self._start_time = clock.time_at(self._start)
            yield part
            self._position = max(self._position, part.stop)
            if is_lead_in and part.stop == self._start:
                self._processor.use(self._processor.restart_counts)
            elif part.stop == self._stop:
                self._end_open_interval()
            if part.stop == block.stop:
                return
            block = block.part(part.samples)

    def finish(self, totals: Totals) -> None:
        """The run has ended, with these totals in the open interval."""
        if totals.counts:
            self._hand_over(totals, self._position)

    def _follow_tuning(self, block: Block) -> None:
        """At another sample rate, the rest of the open interval lasts as long as it would have."""
        if block.tuning == self._tuning or block.position < self._position:
            return
        length = self._samples_at(block.tuning)
        if self._tuning is None:
            self._start = self._position = block.position
            self._stop = block.position + length
        else:
            self._stop = self._position + math.ceil((self._stop - self._position) * length / self._length)
        self._tuning, self._length = block.tuning, length

    def _with_time(self, block: Block) -> Block:
        if block.time is None and self._times_arrival:
            return replace(block, time=time.time() - block.samples / (block.tuning.sample_rate or math.inf))
        return block

    def _end_open_interval(self) -> None:
        totals = self._processor.use(self._processor.take_totals)
        self._processor.callbacks.deliver()
        if totals is not None:
            self._hand_over(totals, self._stop)
            self._open(self.index + 1, self._stop)

    def _skip_to(self, position: int) -> None:
        skipped = (position - self._start) // self._length
        self._open(self.index + skipped, self._start + skipped * self._length)

    def _open(self, index: int, start: int) -> None:
        self.index, self._start, self._stop, self._start_time = index, start, start + self._length, None

    def _hand_over(self, totals: Totals, stop: int) -> None:
        summaries = [with_counts(totals.summary(each), self.left_over.pop(each, Counter())) for each in totals.kept]
        for tuning in totals.counts.keys() - totals.kept.keys():
            self.left_over[tuning] = self.left_over.get(tuning, Counter()) + totals.counts[tuning]
        self._on_interval(Interval(self.index, Stretch(self._start, stop), self._start_time, totals.sum(), summaries))
