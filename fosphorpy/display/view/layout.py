"""Where everything goes, and the conversions between pixels and Hz, dB and time."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, TypeVar

from numpy.typing import NDArray

from ...core.options import View
from .canvas import Rect
from .examined import Limits
from .font import Font, font

_Values = TypeVar("_Values", float, NDArray[Any])
Size = tuple[int, int, float]
"""Width and height in pixels, and the display's scale."""


def font_at(scale: float) -> Font:
    return font(round(13 * scale))


def fitted_size(size: Size, view: View) -> Size:
    """With the scale that is used: the user's or the display's, as far as the picture is large enough for it."""
    width, height, scale = size
    return width, height, max(0.5, min(view.ui_scale or scale, width / 400, height / 300))


class Levels(NamedTuple):
    top_db: float
    db_per_div: float
    dark_db: float
    """Where the waterfall's colours start: near the noise floor, which the axis leaves room under."""


class Room(NamedTuple):
    """What a pane asks for, in pixels at a scale of 1."""

    height: float = 0
    share: float | None = None
    """Its part of the height that the others leave."""
    below: float = 0
    left: float = 0
    """For labels beside it."""
    picture_share: float = 0
    """Its part of the whole picture's height, where that is more than `height`."""
    shrinks_by: float = 0
    """If set, it gives up rows of this height, where the plots would be left with too little."""

    def pixels(self, scale: float, picture_height: int) -> int:
        return max(round(scale * self.height), round(self.picture_share * picture_height))


@dataclass(frozen=True)
class Column:
    """The main or the zoom part of every plot: a range of frequencies across a range of pixels."""

    left: int
    width: int
    low_hz: float
    high_hz: float

    def x(self, hz: _Values) -> _Values:
        return self.left + (hz - self.low_hz) / (self.high_hz - self.low_hz) * self.width

    def hz(self, x: float) -> float:
        return self.low_hz + (x - self.left) / self.width * (self.high_hz - self.low_hz)

    def of(self, pane: Rect) -> Rect:
        return Rect(self.left, pane.y, self.width, pane.height)

    def over(self, low_hz: float, high_hz: float) -> "Column | None":
        """The part that a range covers, which is at least a pixel if it is in sight at all."""
        left, right = (round(min(max(self.x(hz), self.left), self.left + self.width)) for hz in (low_hz, high_hz))
        if right - left == self.width:
            return self
        if right == left and self.low_hz < high_hz and low_hz < self.high_hz:
            left = min(left, self.left + self.width - 1)
            return Column(left, 1, max(low_hz, self.low_hz), min(high_hz, self.high_hz))
        return Column(left, right - left, self.hz(left), self.hz(right)) if right > left else None

    def across(self, pane: Rect, low_hz: float, high_hz: float) -> Rect | None:
        """Its part of a pane between two frequencies, at least a pixel wide; None if out of sight."""
        left, right = max(self.left, self.x(low_hz)), min(self.left + self.width, self.x(high_hz))
        return Rect(left, pane.y, max(1, right - left), pane.height) if left <= right and pane.height else None


@dataclass(frozen=True, eq=False)
class Layout:
    """`arrange` gives the same object for the same arguments, so caches can go by its identity."""

    width: int
    height: int
    scale: float
    columns: tuple[Column, ...]
    rects: tuple[tuple[str, Rect], ...]
    """Of each pane, by its name. They are as wide as the columns together, and a hidden one has no height."""
    top_db: float
    db_per_div: float
    dark_db: float

    @property
    def font(self) -> Font:
        return font_at(self.scale)

    @property
    def hairline(self) -> int:
        return max(1, int(self.scale))

    @cached_property
    def spectrum(self) -> Rect:
        """The pane that levels are measured on."""
        return dict(self.rects)["spectrum"]

    @cached_property
    def waterfall(self) -> Rect:
        """The pane that time is measured on."""
        return dict(self.rects)["waterfall"]

    @property
    def bottom_db(self) -> float:
        return self.top_db - 10 * self.db_per_div

    def y(self, level_db: float) -> float:
        return self.spectrum.y + (self.top_db - level_db) / (10 * self.db_per_div) * self.spectrum.height

    def level_db(self, y: float) -> float:
        return self.top_db - (y - self.spectrum.y) / max(1, self.spectrum.height) * 10 * self.db_per_div

    def column_at(self, x: float) -> Column | None:
        return next((column for column in self.columns if column.left <= x < column.left + column.width), None)


@dataclass(frozen=True)
class TimeScale:
    """The waterfall's clock, in samples: `top` at its upper edge, and `span` earlier at its lower one."""

    rect: Rect
    top: float
    span: float

    def y(self, clock: _Values) -> _Values:
        return self.rect.y + (self.top - clock) / self.span * self.rect.height

    def clock(self, y: float) -> float:
        return self.top - (y - self.rect.y) / max(1, self.rect.height) * self.span


def _heights(rooms: dict[str, Room], scale: float, height: int) -> dict[str, int]:
    """Of the panes that take no share. Those that shrink divide up to half of what the others leave."""
    heights = {name: room.pixels(scale, height) for name, room in rooms.items()}
    shrinking = sorted((name for name, room in rooms.items() if room.shrinks_by), key=heights.__getitem__)
    fixed = sum(heights[name] for name in rooms if name not in shrinking)
    spare = max(0, height - fixed - round(scale * sum(room.below for room in rooms.values()))) // 2
    for number, name in enumerate(shrinking):
        share, row = spare // (len(shrinking) - number), round(scale * rooms[name].shrinks_by)
        if heights[name] > share:
            heights[name] = max(0, share - 1) // row * row + 1
        spare -= heights[name]
    return heights


@lru_cache(maxsize=16)
def arrange(size: Size, view: View, limits: Limits, levels: Levels, rooms: tuple[tuple[str, Room], ...]) -> Layout:
    """Stacks the panes from the top. The size is a fitted one."""
    width, height, scale = size
    left = round(scale * max(room.left for _, room in rooms))
    right = width - round(scale * (4 if "color_bars" in view.hide else 62))
    heights = _heights(dict(rooms), scale, height)
    free = max(2, height - sum(heights[name] + round(scale * room.below) for name, room in rooms))
    shares = [room.share for _, room in rooms if room.share is not None]
    rects, y = [], 0
    for name, room in rooms:
        tall, below = heights[name], round(scale * room.below)
        if room.share is not None:
            tall = max(1, round(free * room.share / sum(shares))) if room.share else 0
            free, shares = free - tall, shares[1:]
            below += 0 if shares else free  # what hidden panes leave stays above the bottom ones
        rects.append((name, Rect(left, y, max(1, right - left), tall)))
        y += tall + below
    edges = [(left, right, view.frequency_range)]
    if view.zoom_range:
        middle = left + round(0.62 * (right - left))
        edges = [(left, middle, view.frequency_range), (middle + round(10 * scale), right, view.zoom_range)]
    columns = tuple(Column(x0, max(1, x1 - x0), *limits.within(wanted)) for x0, x1, wanted in edges)
    return Layout(width, height, scale, columns, tuple(rects), *levels)
