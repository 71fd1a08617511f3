"""What every pane does, and what those with frequency across them share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from ..actions import Actions
from ..canvas import Canvas, Rect
from ..layout import Column, Room
from ..scene import Scene

T = TypeVar("T")
WHEEL_ZOOM = 1.25
Move = Callable[[Actions, float, float], object]


class ByIdentity(Generic[T]):
    """Makes an object a cache key by identity, where it is too large to hash every frame."""

    def __init__(self, value: T) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ByIdentity) and other.value is self.value


class Drag(NamedTuple):
    move: Move
    release: Callable[[Actions, bool], object] = lambda do, moved: None


class Wheel(NamedTuple):
    x: float
    y: float
    steps: float
    direction: int
    """1 or -1 once the steps add up to a whole one, and otherwise 0."""
    shift: bool


class Pane(ABC):
    """A strip of the picture. It keeps no state, and gets the pointer's events at its height, margins included."""

    name: str

    @abstractmethod
    def room(self, scene: Scene) -> Room:
        """The scene has no layout yet."""

    @abstractmethod
    def draw(self, scene: Scene, rect: Rect) -> list[Canvas]:
        """Adds to the scene's layers, and returns those that go over the markers too."""

    def press(self, do: Actions, x: float, y: float, secondary: bool) -> Drag | None:
        return None

    def wheel(self, do: Actions, wheel: Wheel) -> bool:
        return False


class Plot(Pane):
    """A pane that is panned, zoomed, marked and measured in frequency."""

    @abstractmethod
    def reading(self, scene: Scene, hz: float, y: float) -> list[str]:
        """What the pointer shows after its frequency."""

    def wheel(self, do: Actions, wheel: Wheel) -> bool:
        column = do.scene.layout.column_at(wheel.x)
        if column and wheel.shift and do.scene.examined.stopped:
            do.pan_time(wheel.steps / 10)
        elif column:
            hz, least = column.hz(wheel.x), do.scene.limits.least_hz / (column.high_hz - column.low_hz)
            factor = WHEEL_ZOOM**-wheel.steps
            if factor < least and do.scene.examined.active:  # it stays about the pointer at the limit too
                factor = least
                do.viewer.show_notice("A finer RBW needs a longer stretch: zoom out in time")
            wanted = hz + (column.low_hz - hz) * factor, hz + (column.high_hz - hz) * factor
            do.set_range(do.scene.layout.columns.index(column), wanted)
        return column is not None


def pan(do: Actions, column: Column, x0: float) -> Move:
    number = do.scene.layout.columns.index(column)

    def move(do: Actions, x: float, y: float) -> None:
        moved = column.hz(x0) - column.hz(x)
        do.set_range(number, (column.low_hz + moved, column.high_hz + moved))

    return move


def drag_or_mark(move: Move, column: Column, x0: float) -> Drag:
    """A drag that, if the pointer never moves, places the marker."""

    def release(do: Actions, moved: bool) -> None:
        if not (moved or do.ui.editing_mask):
            # A pixel can hide many bins, so a click takes the strongest within a few pixels.
            axis, reach = do.scene.frame.axis, 3 * do.scene.layout.scale
            first, last = (axis.nearest_bin(column.hz(x0 + side)) for side in (-reach, reach))
            do.place_marker(axis.hz(first + int(do.scene.trace_db(do.scene.marker_trace)[first : last + 1].argmax())))
            do.viewer.report_click(column.hz(x0))

    return Drag(move, release)


def choose_band(column: Column, x0: float, duty_level_db: float | None) -> Drag:
    def move(do: Actions, x: float, y: float) -> None:
        low, high = sorted((column.hz(x0), min(max(column.hz(x), column.low_hz), column.high_hz)))
        do.ui.duty_level_db = duty_level_db
        do.viewer.examination.set_box(None)
        do.set(band=(low, high) if low < high else None)

    def release(do: Actions, moved: bool) -> None:
        if not moved:
            do.set(band=None)
        elif do.view.band:
            do.viewer.report_band(*do.view.band)

    return Drag(move, release)
