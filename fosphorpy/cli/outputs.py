"""What --export, --png, --measure, --channels and --peaks make of a run's totals."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.files import check_output, numbered_path
from ..core.logs import Warnings
from ..core.summary import Summary, axis_of
from ..core.units import counted, format_si
from ..display.picture import fitting_scene, save_png, summary_scene
from ..display.view.panes.tables import rows_left_out
from ..display.view.review import Review
from ..display.view.scene import Report
from ..pipeline.pipeline import Pipeline
from ..pipeline.totals import Totals
from .arguments import USUAL_SIZE
from .measurements import Answer, Found, channel_remarks, check_bands, check_channels, find_answers
from .printed_answers import print_answers
from .terminal import print_message

log = logging.getLogger(__name__)
FILE_OUTPUTS = ("export", "png")


def losses(counts: Counter[str]) -> list[str]:
    found = [f"{counts['bad_samples']} bad samples were counted as zero"] if counts["bad_samples"] else []
    if dropped := counts["dropped_samples"]:
        found.append(f"{dropped} samples were dropped, {100 * dropped / (dropped + counts['samples']):.3g}% of them")
    return found


def why_no_spectrum(pipeline: Pipeline) -> str:
    if pipeline.axis.tuning.is_swept:
        return "no sweep starts there"
    return ("outside the span or " if pipeline.axis.span else "") + "too short for one spectrum"


def _comes_and_goes(peak: Answer) -> bool:
    index = axis_of(peak.summary).nearest_bin(peak.values["peak_hz"])
    return peak.values["trace"] == "max" and peak.summary.max_db[index] > peak.summary.mean_db[index] + 1


class Outputs:
    """For one thread at a time."""

    def __init__(self, pipeline: Pipeline, given: dict[str, Any], warnings: Warnings, review: Review | None) -> None:
        self._pipeline, self._given, self._warnings, self._review = pipeline, given, warnings, review
        self._channels = pipeline.options.view.channels
        self._said: set[str] = set()

    def measure(self, summaries: list[Summary]) -> Found:
        found = find_answers(summaries, self._given, self._channels)
        for remark in channel_remarks(found, self._channels) if summaries else ():
            if remark not in self._said:
                self._said.add(remark)
                log.warning("%s", remark)
        return found

    def write_files(self, summary: Summary, paths: Mapping[str, Path], report: Report, names_tuning: bool) -> None:
        if "export" in paths:
            summary.save(paths["export"])
        if "png" in paths:
            self._write_png(summary, paths["png"], replace(report, warnings=self._warnings.texts, review=self._review))
        which = f" for the tuning at {format_si(summary.center_hz, 'Hz', 12)}" if names_tuning else ""
        for path in paths.values():
            print_message(f"wrote {path}{which}")

    def _write_png(self, summary: Summary, path: Path, report: Report) -> None:
        """With no size given, it grows until its tables fit."""
        pipeline, make = self._pipeline, summary_scene if "size" in self._given else fitting_scene
        width, height = self._given.get("size", USUAL_SIZE)
        scene = make(summary, width, height, pipeline.options.view, pipeline, report)
        save_png(path, scene)
        if left_out := rows_left_out(scene):
            print_message(f"{path}: has no room for {counted(left_out, 'row')} of its tables; take a larger --size")

    def write_all(self, totals: Totals, report: Report) -> None:
        """Of a whole run. Files come first, since printing fails once the terminal has gone."""
        given, summaries = self._given, [totals.summary(each) for each in totals.kept]
        if summaries and (short := len(totals.counts) - len(summaries)):
            print_message(f"left out, as {why_no_spectrum(self._pipeline)}: {counted(short, 'tuning')}")
        found = self.measure(summaries)
        for number, summary in enumerate(summaries, 1):
            paths = {name: numbered_path(given[name], number) for name in FILE_OUTPUTS if name in given}
            for path in paths.values():  # a log's later tunings were not known beforehand
                check_output(path, self._pipeline.files)
            self.write_files(summary, paths, replace(report, answers=found.of(summary)), len(summaries) > 1)
        print_answers(found, "json" in given)
        if summaries and found.peaks is not None and len(found.peaks) < given["peaks"]:
            how_many = f"only {len(found.peaks)} of the {given['peaks']}" if found.peaks else "none"
            print_message(f"--peaks: found {how_many}; nothing else stands out of the noise and the skirts")
        if found.peaks and found.peaks[1:] and _comes_and_goes(found.peaks[0]):
            print_message(
                "--peaks: the strongest comes and goes; for exact dBc, take a --start and --duration when it is on"
            )
        axes = [axis_of(summary) for summary in summaries]
        check_bands(axes, given.get("measure", []))  # the tuning that has one may have given no spectrum
        if self._channels:
            check_channels(axes, self._channels)
