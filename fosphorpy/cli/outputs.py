"""What --export, --png and --measure make of a run's totals."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..core.files import check_output, numbered_path
from ..core.summary import Summary, axis_of
from ..core.units import Range, counted, format_si
from ..display.picture import save_png, summary_scene
from ..pipeline.pipeline import Pipeline
from ..pipeline.totals import Totals
from .arguments import USUAL_SIZE
from .measurements import check_bands, has_levels, measurements, print_measurements
from .terminal import print_message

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


def write_files(
    summary: Summary, paths: Mapping[str, Path], given: dict[str, Any], pipeline: Pipeline, names_tuning: bool
) -> None:
    if "export" in paths:
        summary.save(paths["export"])
    if "png" in paths:
        width, height = given.get("size", USUAL_SIZE)
        save_png(paths["png"], summary_scene(summary, width, height, pipeline.options.view, pipeline))
    which = f" for the tuning at {format_si(summary.center_hz, 'Hz', 12)}" if names_tuning else ""
    for path in paths.values():
        print_message(f"wrote {path}{which}")


def measure_band(band: Range, summaries: list[Summary], given: dict[str, Any]) -> list[tuple[Summary, dict[str, Any]]]:
    """At each tuning that has the band."""
    offset_db, duty_level_db = given.get("level_offset_db", 0.0), given.get("duty_level_db")
    having = [summary for summary in summaries if has_levels(summary, band)]
    return [(summary, measurements(summary, band, offset_db, duty_level_db)) for summary in having]


def write_outputs(totals: Totals, given: dict[str, Any], pipeline: Pipeline) -> None:
    """Of a whole run. Files come first, since printing fails once the terminal has gone."""
    found, bands, as_json = [totals.summary(each) for each in totals.kept], given.get("measure", []), "json" in given
    if found and (short := len(totals.counts) - len(found)):
        print_message(f"left out, as {why_no_spectrum(pipeline)}: {counted(short, 'tuning')}")
    for number, summary in enumerate(found, 1):
        paths = {name: numbered_path(given[name], number) for name in FILE_OUTPUTS if name in given}
        for path in paths.values():  # a log's later tunings were not known beforehand
            check_output(path, pipeline.files)
        write_files(summary, paths, given, pipeline, names_tuning=len(found) > 1)
    tables = [table for band in bands for table in measure_band(band, found, given)]
    for number, (summary, values) in enumerate(tables):
        if number and len(bands) > 1 and not as_json:
            print()
        print_measurements(values, axis_of(summary).tuning.sample_rate is not None, as_json)
    check_bands([axis_of(summary) for summary in found], bands)  # the tuning that has one may have given no spectrum
