"""What --every writes: each interval's files and lines."""

from collections import Counter
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..core.axis import Tuning
from ..core.block import Clipping
from ..core.files import interval_path, last_interval
from ..core.summary import Summary, axis_of
from ..core.units import Range, counted, format_utc
from ..display.view.scene import Report
from ..pipeline.intervals import Interval, with_counts
from ..pipeline.pipeline import Pipeline
from ..pipeline.totals import Totals
from .outputs import FILE_OUTPUTS, Outputs, losses, why_no_spectrum
from .pending_writes import PendingWrites
from .printed_answers import print_interval_line
from .terminal import print_message

SILENT_S = 5


class IntervalLog:
    """For the thread that runs the pipeline. A file waits for the writing; a stream's is done on another thread.

    An output that fails stops the run, and `finish` raises its error.
    """

    def __init__(self, pipeline: Pipeline, given: dict[str, Any], outputs: Outputs, clipping: Clipping) -> None:
        self._pipeline, self._given, self._outputs, self._clipping = pipeline, given, outputs, clipping
        self._named = {name: given[name] for name in FILE_OUTPUTS if name in given}
        self._first_number = max(map(last_interval, self._named.values()), default=0) + 1
        self._next_number = self._first_number
        self._counts: Counter[str] = Counter()
        self._last_exports: dict[Tuning, Path | None] = {}
        """For each tuning that has given a spectrum."""
        self._unmeasured: dict[int, Range] = dict(enumerate(given.get("measure", [])))
        self._silent_in: int | None = None
        self._error: Exception | None = None
        if self._first_number > 1:
            print_message(f"earlier intervals are kept; this run starts at {self._first_number:04}")
        self._intervals = pipeline.cut_every(given["every"], self._take)
        self._pending = None if pipeline.kind == "file" else PendingWrites(self._report_silence)

    def finish(self, totals: Totals) -> Counter[str]:
        """Writes the open interval, which has these totals. Returns the counts of the whole run."""
        self._intervals.finish(totals)
        if self._pending:
            self._pending.wait()
        if self._error:
            raise self._error
        self._add_left_over()
        for low, high in self._unmeasured.values() if self._counts["spectra"] else []:
            print_message(f"--measure: no interval had a spectrum of the band {low:.12g} to {high:.12g}")
        return self._counts

    def __enter__(self) -> "IntervalLog":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """Intervals that have ended are written whatever has failed. Only a second Ctrl-C gives them up."""
        if self._pending:
            with closing(self._pending):
                if kind is not KeyboardInterrupt:
                    self._pending.wait()

    def _take(self, interval: Interval) -> None:
        self._counts += interval.counts
        report = Report(
            stretch=interval.stretch, clips=self._clipping.since_last_asked(), arrived_at=interval.start_time
        )
        if self._pending:
            held_bytes = sum(each.hits.nbytes + each.waterfall_db.nbytes for each in interval.summaries)
            self._pending.add(partial(self._write_or_stop, interval, report), held_bytes)
        else:
            self._write_or_stop(interval, report)

    def _write_or_stop(self, interval: Interval, report: Report) -> None:
        try:
            if not self._error:
                self._write(interval, report)
        except Exception as error:
            self._error = error
            self._pipeline.pump.stop()

    def _write(self, interval: Interval, report: Report) -> None:
        """Files come first, so that they are there for whoever acts on a line."""
        number, named = self._first_number + interval.index, dict(self._named)
        self._report_losses(interval, number)
        if "png" in named and self._pipeline.kind == "live" and self._pending and self._pending.nearly_full:
            del named["png"]
            print_message(f"interval {number:04}: its picture is left out to keep up; take a longer --every")
        found = self._outputs.measure(interval.summaries)
        for place, summary in enumerate(interval.summaries, 1):
            paths = {name: interval_path(path, number, place) for name, path in named.items()}
            with_answers = replace(report, answers=found.of(summary))
            self._outputs.write_files(summary, paths, with_answers, names_tuning=len(interval.summaries) > 1)
            self._last_exports[axis_of(summary).tuning] = paths.get("export")
        for answer in (*found.bands, *found.channels, *(found.peaks or ())):
            print_interval_line(_place(interval, number, answer.summary), answer, "json" in self._given)
        for answer in found.bands:
            self._unmeasured.pop(answer.number, None)

    def _report_losses(self, interval: Interval, number: int) -> None:
        paused = "the sweeps pause there" if self._pipeline.axis.tuning.is_swept else ""
        if number == self._next_number + 1:
            print_message(f"interval {self._next_number:04}: left out, as {paused or 'all its samples were lost'}")
        elif number > self._next_number:
            cause = paused or "all samples were lost"
            print_message(f"intervals {self._next_number:04} to {number - 1:04}: left out, as {cause}")
        self._next_number = number + 1
        if not interval.stretch.length:  # the input ended just where it would have begun
            return
        for loss in losses(interval.counts):
            print_message(f"interval {number:04}: {loss}")
        if not interval.summaries:
            print_message(f"interval {number:04}: left out, as {why_no_spectrum(self._pipeline)}")

    def _add_left_over(self) -> None:
        """A tuning's last samples may have given no spectrum. Its last export counts them, so that the sum is whole."""
        left_over = {
            Tuning(tuning.sample_rate, tuning.center_hz or 0.0): counts  # as a summary has it
            for tuning, counts in self._intervals.left_over.items()
        }
        for tuning, counts in left_over.items():
            path = self._last_exports.get(tuning)
            if path and path.suffix.lower() == ".npz" and path.exists():  # another program may have taken it away
                with_counts(Summary.load(path), counts).save(path)
        if self._last_exports and (short := len(left_over.keys() - self._last_exports.keys())):
            print_message(f"left out, as {why_no_spectrum(self._pipeline)}: {counted(short, 'tuning')}")

    def _report_silence(self) -> None:
        number = self._first_number + self._intervals.index
        if number != self._silent_in and self._pipeline.pump.status().silent_s >= SILENT_S:
            self._silent_in = number
            print_message(f"no samples for {SILENT_S} s; interval {number:04} stays open until it is full")


def _place(interval: Interval, number: int, summary: Summary) -> dict[str, Any]:
    rate, (start, stop) = axis_of(summary).tuning.sample_rate, interval.stretch
    return {
        "interval": number,
        "time_s": start / rate if rate else None,
        "utc": None if interval.start_time is None else format_utc(interval.start_time),
        "start_sample": start,
        "stop_sample": stop,
        "dropped_samples": summary.dropped_samples,
        "center_hz": summary.center_hz,
    }
