"""What --measure, --channels and --peaks find in a run's totals."""

import logging
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..core import measure
from ..core.answers import Answers, Values, absolute_power_db, as_channel, band_values, is_covered, peak_values, ranked
from ..core.axis import Axis
from ..core.channels import Channel
from ..core.errors import InputError
from ..core.frame import Floats
from ..core.occupancy import band_occupancy
from ..core.summary import Summary, axis_of, grid_of, hit_weights, occupancy_of, traces_of
from ..core.units import Range, counted, format_si

log = logging.getLogger(__name__)
_SAME_PEAK_RBWS = 2
_MOST_NAMED = 10


class Answer(NamedTuple):
    summary: Summary
    values: Values
    number: int = 0
    """Of its band or channel, from 0 in the order given."""
    remark: str = ""
    """What a table puts before a channel's name, where it is not cut off."""

    @property
    def tabled(self) -> Values:
        return self.values | {"name": f"({self.remark}) {self.values['name']}"} if self.remark else self.values


class Found(NamedTuple):
    """Over all tunings, in the order in which they are printed."""

    bands: list[Answer]
    channels: list[Answer]
    peaks: list[Answer] | None

    def of(self, summary: Summary) -> Answers:
        return Answers(
            [{"name": f"Band {each.number + 1}"} | each.values for each in self.bands if each.summary is summary],
            [each.tabled for each in self.channels if each.summary is summary],
            None if self.peaks is None else [each.values for each in self.peaks if each.summary is summary],
        )


def _complaint(axis: Axis, band: Range) -> InputError | None:
    try:
        measure.Band.between(axis, np.zeros(axis.bins), 1, *band)
    except InputError as error:
        return error
    return None


def check_bands(axes: list[Axis], bands: list[Range]) -> None:
    """Each must lie on one of the axes."""
    for band in bands:
        if axes and all(_complaint(axis, band) for axis in axes):
            raise InputError(f"--measure: {_complaint(axes[0], band)}")


def check_channels(axes: list[Axis], channels: Sequence[Channel]) -> None:
    """A band plan may reach beyond the input, but must touch it."""
    if axes and all(_complaint(axis, channel[:2]) for axis in axes for channel in channels):
        raise InputError(
            f"--channels: every channel lies outside {axes[0].extent}; a header may give another unit, as in Low (MHz)"
        )


class _Measurer:
    """Of one summary."""

    def __init__(self, summary: Summary, given: dict[str, Any]) -> None:
        self.summary, self.traces = summary, traces_of(summary)
        self._offset_db = self.traces.axis.offset_db(given.get("level_offset_db", 0.0))
        self._duty_level_db: float | None = given.get("duty_level_db")

    @cached_property
    def _occupancy(self) -> Floats:
        summary = self.summary
        return occupancy_of(hit_weights(summary), summary.spectra, grid_of(summary), self.traces.axis)

    def band(self, wanted: Range, flag: str) -> Values | None:
        """None if it lies elsewhere, or if all its sweeps have a hole there."""
        summary, level_db = self.summary, self._duty_level_db
        if _complaint(self.traces.axis, wanted):
            return None
        try:
            band = self.traces.band(*wanted)
        except InputError as error:
            log.warning("%s: %s", flag, error)
            return None
        if level_db is None:
            halfway_db = measure.halfway_db(summary.mean_db, summary.max_db, band.strongest(summary.mean_db))
            level_db = round(halfway_db + self._offset_db, 1)
        return band_values(self.traces, wanted, self._offset_db) | {
            "duty_cycle": summary.duty_cycle(*wanted, level_db - self._offset_db),
            "duty_level_db": level_db,
            "occupancy": band_occupancy(self._occupancy[band.share > 0]),
        }

    def peaks(self, most: int) -> list[Answer]:
        return [Answer(self.summary, values) for values in peak_values(self.traces, most, self._offset_db)]


def find_answers(summaries: list[Summary], given: dict[str, Any], channels: Sequence[Channel]) -> Found:
    measurers = [_Measurer(summary, given) for summary in summaries]

    def measured(bands: list[Range], flag: str) -> list[Answer]:
        return [
            Answer(each.summary, values, number)
            for number, band in enumerate(bands)
            for each in measurers
            if (values := each.band(band, flag))
        ]

    named = _as_channels(measured([channel[:2] for channel in channels], "--channels"), channels, len(summaries) > 1)
    peaks = _strongest(measurers, given["peaks"]) if "peaks" in given else None
    return Found(measured(given.get("measure", []), "--measure"), named, peaks)


def _as_channels(found: list[Answer], channels: Sequence[Channel], names_tuning: bool) -> list[Answer]:
    """Of several tunings that have the first channel, one that has all of it counts."""

    def power_db(answer: Answer) -> float:
        return absolute_power_db(traces_of(answer.summary), channels[answer.number][:2])

    firsts = sorted((each for each in found if each.number == 0), key=lambda each: not _is_whole(each, channels))
    first_db, named = power_db(firsts[0]) if firsts else None, []
    for each in found:
        remarks = [] if _is_whole(each, channels) else ["part"]
        remarks += [f"tuned to {format_si(each.summary.center_hz, 'Hz', 12)}"] if names_tuning else []
        values = as_channel(channels[each.number][2], each.values, power_db(each), first_db)
        named.append(each._replace(values=values, remark=", ".join(remarks)))
    return named


def _is_whole(answer: Answer, channels: Sequence[Channel]) -> bool:
    return is_covered(axis_of(answer.summary), channels[answer.number][:2])


def _strongest(measurers: list[_Measurer], most: int) -> list[Answer]:
    """Tunings that overlap may each have the same signal."""
    kept: list[Answer] = []
    found = [peak for each in measurers for peak in each.peaks(most)]
    for peak in sorted(found, key=lambda peak: -peak.values["peak_db"]):
        hz, reach = peak.values["peak_hz"], _SAME_PEAK_RBWS * peak.summary.rbw_hz
        if not any(other.summary is not peak.summary and abs(other.values["peak_hz"] - hz) < reach for other in kept):
            kept.append(peak)
    lines = ranked([peak.values for peak in kept[:most]])
    return [peak._replace(values=values) for peak, values in zip(kept, lines, strict=False)]


def channel_remarks(found: Found, channels: Sequence[Channel]) -> list[str]:
    """On those that were not measured whole."""
    outside = set(range(len(channels))) - {each.number for each in found.channels}
    cut = {each.number for each in found.channels if not _is_whole(each, channels)}
    remarks = []
    if outside:
        remarks.append(f"channels left out, as outside the spectrum: {_names(channels, outside)}")
    if 0 in outside:
        remarks.append("the first channel is left out, so the others have no relative power")
    if cut:
        remarks.append(f"channels measured only as far as the spectrum goes: {_names(channels, cut)}")
    return remarks


def _names(channels: Sequence[Channel], numbers: set[int]) -> str:
    names = [channels[number][2] or f"channel {number + 1}" for number in sorted(numbers)]
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {counted(more, 'other')}" if more > 0 else "")
