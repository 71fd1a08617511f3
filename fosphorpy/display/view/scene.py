"""One picture in plain values: all that the parts which draw it need to know, and all that a renderer gets."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...core.answers import Answers
from ...core.block import Annotation, Stretch
from ...core.channels import Channel
from ...core.frame import TRACES, Floats, Frame
from ...core.levels import FLOOR_DB
from ...core.options import Settings, View
from ...core.status import Status
from ...core.units import Range
from ...triggers.trigger import Event, Trigger
from .canvas import Canvas
from .event_table import NO_EVENTS, EventTable
from .examined import Examined, Limits, Outline
from .held import HeldReadouts
from .layout import Layout, Size, TimeScale
from .patches import Curves, Image
from .review import Review
from .theme import Color, trace_inks

T = TypeVar("T")
_MOST_STRETCHES = 32


@dataclass(frozen=True)
class SamplesView:
    """How the box's samples are shown. Places are in input samples; None is the usual one."""

    quantity: str = "amplitude"
    shown: Range | None = None
    cursors: Range | None = None
    symbols: int = 1


@dataclass(frozen=True)
class ListState:
    """How the list of events is shown."""

    column: str = "time"
    descending: bool = False
    top: Event | None = None
    """In its first row; None keeps it at its start."""
    unopened: Event | None = None
    """One that was chosen, but whose own recording could not be opened."""


@dataclass(frozen=True)
class Typing:
    entry: str
    """Its name in the table of entries."""
    text: str = ""
    after: str = ""
    """What stands before the caret, and what after it."""
    error: str = ""


class Offers(NamedTuple):
    """What the program round the picture can do."""

    opening: bool = False
    fullscreen: bool = False
    quitting: bool = False


@dataclass(frozen=True)
class Report:
    """What a saved picture has besides the spectrum, so that it stands by itself."""

    warnings: tuple[str, ...] = ()
    answers: Answers | None = None
    """None leaves the tables as the window has them."""
    clips: bool = False
    review: Review | None = None
    stretch: Stretch | None = None
    """What the waterfall shows. A summary's picture works it out if it is None."""
    arrived_at: float | None = None
    saved_at: float | None = None
    """Unix times, for a stream that has no clock of its own."""


@dataclass
class Interaction:
    """What the user is in the middle of. Unlike the view, a program has no say in it."""

    pointer: tuple[float, float] | None = None
    menu: str | None = None
    """The name of the button whose menu is open."""
    menu_section: str = ""
    typing: Typing | None = None
    shows_start: bool = False
    shows_peaks: bool = False
    shows_channels: bool = False
    table_tops: dict[str, int] = field(default_factory=dict)
    """The first row in view of each table that has been scrolled."""
    help: int = 0
    """The page of the help that is open, from 1."""
    help_pages: int = 1
    editing_mask: bool = False
    dragging: bool = False
    delta: bool = False
    marker_trace: str = "max"
    has_new_marker: bool = False
    """Whether the last marker is still where it was added."""
    duty_level_db: float | None = None
    """In dBFS."""
    dragged_box: Outline | None = None
    samples: SamplesView = SamplesView()
    visited: Annotation | None = None
    """The annotation or event last stepped to."""
    visited_event: Event | None = None
    """The same, if it is an event."""
    event_list: ListState = ListState()
    trigger_before_detection: Trigger | None = None
    spans_before: list[Range | None] = field(default_factory=list)
    """To go back to, after the view has been made the span."""
    notice: str = ""
    notice_until: float = 0.0

    @property
    def free_pointer(self) -> tuple[float, float] | None:
        """None while anything is open over the panes."""
        return None if self.menu or self.typing or self.help or self.shows_start else self.pointer


@dataclass
class Scene:
    """`lay_out` gives it its layout and `compose` its layers. It belongs to the thread that made it."""

    frame: Frame
    view: View
    status: Status
    settings: Settings | None = None
    """None for the picture of a summary, in which nothing can change."""
    ui: Interaction = field(default_factory=Interaction)
    trigger: Trigger | None = None
    frozen: bool = False
    examined: Examined = Examined()
    events: EventTable = NO_EVENTS
    """Those to box."""
    listed: EventTable = NO_EVENTS
    review: Review | None = None
    occupancy: Floats | None = None
    """Of each bin, if the view shows it and it has been worked out."""
    offers: Offers = Offers()
    report: Report | None = None
    size: Size = field(init=False)
    layout: Layout = field(init=False)
    held: HeldReadouts = field(init=False)
    images: list[Image] = field(init=False, default_factory=list)
    under: list[Canvas] = field(init=False, default_factory=list)
    curves: list[Curves] = field(init=False, default_factory=list)
    over: list[Canvas] = field(init=False, default_factory=list)
    """These four are drawn in turn."""

    def hold(self, name: str, key: object, make: Callable[[], T]) -> T:
        """What was made for an earlier picture, while it is only a moment behind the traces."""
        return self.held.get(name, (key, self.layout, self.view, self.frame.epoch), self.frame.version, make)

    @property
    def answers(self) -> Answers | None:
        return self.report.answers if self.report else None

    @property
    def measured_bands(self) -> tuple[Channel, ...]:
        return tuple((band["low_hz"], band["high_hz"], band["name"]) for band in (self.answers or Answers()).bands)

    @property
    def band_in_view(self) -> Range:
        """The main pane's. Unzoomed it is the span or the input's band, and not the edges of their bins."""
        axis, main = self.frame.axis, self.layout.columns[0]
        if self.view.frequency_range:
            return main.low_hz, main.high_hz
        return axis.span or axis.tuning.band(axis.real)

    @cached_property
    def time(self) -> TimeScale:
        """Where a pixel holds a row or more, a running picture moves by whole pixels, so that nothing shimmers."""
        rect, rows, rate = self.layout.waterfall, self.frame.rows, self.rate
        if self.settings is None:
            return TimeScale(rect, rows.stop_clock, rows.stop_clock)
        if stretch := self.examined.stretch:
            return TimeScale(rect, stretch.stop, stretch.length)
        head, span = float(rows.stop_clock), max(1, self.settings.waterfall_span_s * rate)
        if scrolled := self.examined.scrolled:
            head, span = head + scrolled.stop - rows.sample_at(head), scrolled.length
        pixel = span / max(1, rect.height)
        by_pixels = pixel >= rows.usual_length or self.frame.axis.tuning.is_swept
        return TimeScale(rect, math.ceil(head / pixel - 1e-6) * pixel if by_pixels else head, span)

    def sample_at(self, y: float) -> float:
        """The place in the input at a height in the waterfall."""
        clock, rows = self.time.clock(y), self.frame.rows
        if self.examined.stretch:
            return clock
        return rows.sample_at(clock) if len(rows.start_clock) else self.examined.position + clock - self.time.top

    @property
    def spans_days(self) -> bool:
        """Whether a time of day is not enough to tell a place in the input."""
        extent, rate = self.examined.extent or self.in_view(), self.frame.axis.tuning.sample_rate
        return bool(rate and extent.length > 86400 * rate)

    def in_view(self, y: float | None = None) -> Stretch:
        """The waterfall's stretch. Where it has jumps, as seen from the height `y`, or else from its top."""
        time = self.time
        y = time.rect.y if y is None else y
        stop = round(self.sample_at(y) + time.top - time.clock(y))
        return self.examined.stretch or self.examined.scrolled or Stretch(stop - round(time.span), stop)

    @property
    def utc_offset_s(self) -> float | None:
        return (self.examined.waterfall or self.frame).utc_offset_s

    @property
    def limits(self) -> Limits:
        return self.examined.limits or Limits.of(self.frame.axis)

    @property
    def ink(self) -> dict[str, Color]:
        return trace_inks(self.view.colormap, self.settings is not None)

    @property
    def rate(self) -> float:
        return self.frame.axis.tuning.clock_rate

    @property
    def shift_db(self) -> float:
        return self.view.shift_db(self.frame.rbw_hz)

    @property
    def unit(self) -> str:
        return self.view.unit(self.frame.axis)

    def trace_db(self, name: str) -> NDArray[np.float32]:
        return self.frame.traces_db[TRACES.index(name)]

    @cached_property
    def traces(self) -> list[str]:
        """Those that are switched on and have something in them, back to front."""
        return [
            name
            for name in reversed(TRACES)
            if name in self.view.traces and self.trace_db(name).max() > FLOOR_DB + 0.01
        ]

    @property
    def level_traces(self) -> list[str]:
        """Those that are switched on and that a marker can read."""
        return [name for name in self.view.traces if name in TRACES]

    @property
    def occupancy_trace(self) -> Floats | None:
        return self.occupancy if "occupancy" in self.view.traces else None

    @property
    def marker_trace(self) -> str:
        shown = self.level_traces
        return self.ui.marker_trace if self.ui.marker_trace in shown or not shown else shown[0]

    @cached_property
    def stretches(self) -> list[tuple[float, float, int]]:
        """The waterfall's visible stretches without a jump: first and last clock, and what makes a clock a sample.

        Empty when a short loop makes too many of them to mark anything on.
        """
        rows, time = self.frame.rows, self.time
        if self.examined.stretch:
            return [(*self.examined.stretch, 0)]
        first, last = np.searchsorted(
            rows.start_clock, (math.floor(time.top - time.span), math.ceil(time.top)), "right"
        )
        clocks = rows.start_clock[max(0, first - 1) : last]
        offsets = rows.start_sample[max(0, first - 1) : last] - clocks
        if not len(clocks) or len(jumps := np.flatnonzero(np.diff(offsets)) + 1) >= _MOST_STRETCHES:
            return []
        edges = [max(int(clocks[0]), time.top - time.span), *clocks[jumps].tolist(), min(time.top, rows.stop_clock)]
        return list(zip(edges, edges[1:], offsets[[0, *jumps]].tolist(), strict=False))
