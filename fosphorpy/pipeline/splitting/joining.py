"""The parts' results, taken in order, to the totals and the events of the whole."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...core.axis import Axis
from ...core.levels import LEVELS, to_db, to_power
from ...core.options import Options
from ...core.summary import Summary
from ...sources.recording import Recording
from ...triggers.runs import Run
from ...triggers.trigger import Event
from ...triggers.watch import event_of
from .plan import Part
from .task import Result


class JoinedTotals:
    """Of the tuning that is kept. Hits go into one array as they come, so nothing else holds or copies them."""

    def __init__(self) -> None:
        self.bad_samples = 0
        self._hits: NDArray[np.int64] | None = None
        self._visit: list[Summary] = []
        self._earlier_visits: Summary | None = None

    def take(self, part: Part, result: Result) -> None:
        if not part.kept:
            return
        self.bad_samples += result.bad_samples
        if summary := result.summary:
            if self._hits is None:
                self._hits = np.zeros((LEVELS, summary.hits.shape[1]), np.int64)
            self._hits[result.first_level :][: len(summary.hits)] += summary.hits
            self._visit.append(replace(summary, hits=np.empty(0, np.int64)))
        if part.ends_visit and self._visit:
            visit, self._visit = _one_visit(self._visit), []
            self._earlier_visits = self._earlier_visits + visit if self._earlier_visits else visit

    def summary(self) -> Summary | None:
        """Its counts of samples are not yet those of the whole."""
        if self._earlier_visits is None or self._hits is None:
            return None
        return replace(self._earlier_visits, hits=self._hits)


def _one_visit(parts: Sequence[Summary]) -> Summary:
    """Their rows already have the length that the whole visit's have."""
    if len(parts) == 1:
        return parts[0]
    spectra = [part.spectra for part in parts]
    return replace(
        parts[0],
        mean_db=to_db(np.average([to_power(part.mean_db) for part in parts], axis=0, weights=spectra)),
        max_db=np.max([part.max_db for part in parts], axis=0),
        min_db=np.min([part.min_db for part in parts], axis=0),
        waterfall_db=np.concatenate([part.waterfall_db for part in parts]),
        row_start_sample=np.concatenate([part.row_start_sample for part in parts]),
        row_spectra=np.concatenate([part.row_spectra for part in parts]),
        spectra=sum(spectra),
        device=parts[-1].device,
    )


class JoinedEvents:
    """Joins the runs that meet at a seam, and only then applies what depends on a whole event."""

    def __init__(self, recording: Recording, options: Options) -> None:
        self._recording, self._options = recording, options
        self._on_event: Callable[[Event], object] | None = options.events.on_event
        self._open: Run | None = None
        """The run that reaches the last seam."""
        self._seam: int | None = None

    def take(self, part: Part, result: Result) -> None:
        settings, runs = self._options.settings.sized_for(part.tuning), list(result.runs)
        axis = settings.axis(part.tuning, self._recording.info.encoding.real)
        if self._open and runs and runs[0].start_sample == self._seam:
            runs[0] = _joined(self._open, runs[0])
        elif self._open:
            runs.insert(0, self._open)
        self._open, self._seam = None, part.seam
        if runs and runs[-1].stop_sample - axis.window_samples + settings.hop * axis.stride == part.seam:
            self._open = runs.pop()
        for run in runs:
            self._raise(run, axis)

    def _raise(self, run: Run, axis: Axis) -> None:
        trigger, on_event = self._options.events.trigger, self._on_event
        if on_event is None or run.samples < trigger.min_duration_s * axis.tuning.clock_rate:
            return
        if trigger.single:
            self._on_event = None
        unix = self._recording.time_at(run.start_sample)
        on_event(event_of(run, trigger, axis, self._options.view.level_offset_db, unix))


def _joined(first: Run, second: Run) -> Run:
    bins = min(first.low_bin, second.low_bin), max(first.high_bin, second.high_bin)
    return Run(first.start_sample, second.stop_sample, max(first.peak, second.peak), *bins)
