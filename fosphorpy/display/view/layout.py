"""Where everything goes, and the conversions between pixels and Hz, dB and time."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ...core.axis import Axis
from .canvas import Rect
from .font import Font, font
from .view import Range, View

_LEAST_BINS = 8


class Levels(NamedTuple):
    top_db: float
    db_per_div: float
    dark_db: float
    """Where the waterfall's colours start: near the noise floor, which the axis leaves room under."""


@dataclass(frozen=True)
class Pane:
    """A spectrum over a waterfall. A hidden one has no height."""

    spectrum: Rect
    waterfall: Rect
    low_hz: float
    high_hz: float

    def x(self, hz: float) -> float:
        return self.spectrum.x + (hz - self.low_hz) / (self.high_hz - self.low_hz) * self.spectrum.width

    def hz(self, x: float) -> float:
        return self.low_hz + (x - self.spectrum.x) / self.spectrum.width * (self.high_hz - self.low_hz)

    def across(self, rect: Rect, low_hz: float, high_hz: float) -> Rect | None:
        """The part of `rect` between two frequencies, at least a pixel wide; None if out of sight."""
        left, right = max(rect.x, self.x(low_hz)), min(rect.right, self.x(high_hz))
        return Rect(left, rect.y, max(1, right - left), rect.height) if left <= right and rect.height else None


@dataclass(frozen=True)
class Layout:
    width: int
    height: int
    scale: float
    panes: tuple[Pane, ...]
    toolbar: Rect
    timeline: Rect
    status: Rect
    top_db: float
    db_per_div: float
    dark_db: float

    @property
    def font(self) -> Font:
        return font(round(13 * self.scale))

    @property
    def hairline(self) -> int:
        return max(1, int(self.scale))

    @property
    def spectrum(self) -> Rect:
        return self.panes[0].spectrum

    @property
    def waterfall(self) -> Rect:
        return self.panes[0].waterfall

    @property
    def right(self) -> float:
        return self.panes[-1].spectrum.right

    @property
    def bottom_db(self) -> float:
        return self.top_db - 10 * self.db_per_div

    def y(self, level_db: float) -> float:
        return self.spectrum.y + (self.top_db - level_db) / (10 * self.db_per_div) * self.spectrum.height

    def level_db(self, y: float) -> float:
        return self.top_db - (y - self.spectrum.y) / max(1, self.spectrum.height) * 10 * self.db_per_div

    def pane_at(self, x: float, y: float) -> Pane | None:
        return next((pane for pane in self.panes if pane.spectrum.holds(x, y) or pane.waterfall.holds(x, y)), None)


@dataclass(frozen=True)
class TimeScale:
    """The waterfall's clock, in samples: `top` at its upper edge, and `span` earlier at its lower one."""

    rect: Rect
    top: float
    span: float

    def y(self, clock: float) -> float:
        return self.rect.y + (self.top - clock) / self.span * self.rect.height

    def clock(self, y: float) -> float:
        return self.top - (y - self.rect.y) / max(1, self.rect.height) * self.span


def within(axis: Axis, wanted: Range | None) -> Range:
    """A range moved and cut to lie inside the band."""
    first, last = axis.hz(-0.5), axis.hz(axis.bins - 0.5)
    if wanted is None:
        return first, last
    width = min(max(wanted[1] - wanted[0], _LEAST_BINS * axis.step_hz), last - first)
    low = min(max((wanted[0] + wanted[1] - width) / 2, first), last - width)
    return low, low + width


@lru_cache(maxsize=16)
def arrange(
    width: int,
    height: int,
    scale: float,
    view: View,
    axis: Axis,
    levels: Levels,
    bars: tuple[bool, bool],
    clock_labels: bool,
) -> Layout:
    """`bars` says whether there is anything for a toolbar and a timeline to do."""
    scale = max(0.5, min(view.ui_scale or scale, width / 400, height / 300))

    def room(part: str, size: float, otherwise: float = 0) -> int:
        return round(scale * (otherwise if part in view.hide else size))

    toolbar = Rect(0, 0, width, room("toolbar", 32) * bars[0])
    status = Rect(0, height - room("status", 24), width, room("status", 24))
    times = 0 if "waterfall" in view.hide else room("time_labels", 80 if clock_labels else 56)
    left = max(room("level_labels", 50, 4), times)
    right = width - room("color_bars", 62, 4)
    timeline_height = room("timeline", 12) * bars[1]
    timeline = Rect(left, status.y - timeline_height, max(1, right - left), timeline_height)
    top, bottom, between = (
        toolbar.bottom + round(scale * (3 if toolbar.height else 10)),
        timeline.y - round(3 * scale),
        room("frequency_labels", 24, 4),
    )
    free = max(2, bottom - top - between)
    upper = (
        0
        if "spectrum" in view.hide
        else free
        if "waterfall" in view.hide
        else min(max(1, round(free * view.split)), free - 1)
    )
    lower = 0 if "waterfall" in view.hide else free - upper
    edges = [(left, right, view.frequency_range)]
    if view.zoom_range:
        middle = left + round(0.62 * (right - left))
        edges = [(left, middle, view.frequency_range), (middle + round(10 * scale), right, view.zoom_range)]
    panes = tuple(
        Pane(
            Rect(x0, top, max(1, x1 - x0), upper),
            Rect(x0, top + upper + between, max(1, x1 - x0), lower),
            *within(axis, wanted),
        )
        for x0, x1, wanted in edges
    )
    return Layout(width, height, scale, panes, toolbar, timeline, status, *levels)
