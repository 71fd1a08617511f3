"""What the controls can reach: the viewer, and the toolkit that shows it."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol, Unpack

from ...core.files import PathLike
from ...pipeline.keywords import ConfigureKeywords
from ...pipeline.pipeline import Pipeline
from ...pipeline.tap import Tap
from ...sources.base import Source
from ...triggers.trigger import Event
from .autorange import AutoRange
from .examination import Examination
from .known_events import KnownEvents
from .review import Review
from .scene import Interaction, Scene


@dataclass
class Host:
    """What the toolkit that shows a viewer is told. Events come on the pipeline's thread, the rest from `handle`."""

    clicked: Callable[[float], object] = lambda hz: None
    band_chosen: Callable[[float, float], object] = lambda low_hz, high_hz: None
    triggered: Callable[[Event], object] = lambda event: None
    toggle_fullscreen: Callable[[], object] | None = None
    quit: Callable[[], object] | None = None


class Controlled(Protocol):
    """What the controls use of a `Viewer`."""

    pipeline: Pipeline
    tap: Tap
    examination: Examination
    events: KnownEvents
    ui: Interaction
    host: Host
    auto_range: AutoRange

    def scene_now(self) -> Scene: ...

    def configure(self, **options: Unpack[ConfigureKeywords]) -> None: ...

    def values(self) -> dict[str, Any]: ...

    def go_on_with(self, review: Review, named: PathLike) -> None: ...

    def search_if_due(self) -> None: ...

    def show_notice(self, message: object) -> None: ...

    def report_click(self, hz: float) -> None: ...

    def report_band(self, low_hz: float, high_hz: float) -> None: ...

    def open_recording_of(self, event: Event) -> None: ...

    def open_by_hand(self, target: Source | str, described: Mapping[str, Any]) -> None: ...

    def showing_warnings(self) -> AbstractContextManager[None]: ...

    def seek(self, position: int) -> None: ...

    def clear(self) -> None: ...

    def save(self, what: str) -> None: ...

    def cut(self) -> None: ...

    def set_trace(self, name: str, source: str | None) -> None: ...


def next_of(values: Any, current: float, direction: int) -> Any:
    """The neighbour of a value that need not be in the list."""
    beyond = [value for value in values if (value - current) * direction > 0]
    return beyond[0 if direction > 0 else -1] if beyond else current
