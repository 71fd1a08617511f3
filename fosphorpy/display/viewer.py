"""One view of a pipeline, without its GL."""

import threading
import time
from typing import Any, Unpack

from ..core.errors import printable
from ..core.frame import TRACES, Frame
from ..core.levels import LEVELS, Grid
from ..core.options import CHANGEABLE, GROUP_OF, Options
from ..core.status import Status
from ..pipeline.keywords import ConfigureKeywords
from ..pipeline.pipeline import Pipeline
from .saving import save
from .view.actions import Host
from .view.autorange import AutoRange
from .view.compose import lay_out
from .view.layout import Size
from .view.scene import Interaction, Scene

_OWN = tuple(name for name in CHANGEABLE if GROUP_OF[name] in ("view", "viewing"))
_FINE_DB_PER_DIV, _FINE_STEP_DB = 2, 1 / 16
_NOTICE_S = 4.0


class Viewer:
    """The view, the pointer and the frozen picture. A pipeline may have several, and none changes a total by drawing.

    `configure`, `values` and `scene` work from any thread; the rest belongs to the one that draws.
    """

    def __init__(self, pipeline: Pipeline, options: Options) -> None:
        self.pipeline, self._options, self._changing = pipeline, options, threading.RLock()
        self.ui, self.host, self.auto_range = Interaction(), Host(), AutoRange()
        self.size: Size = 1280, 800, 1.0
        self.last_scene: Scene | None = None
        self._epoch: object = None
        self.tap = pipeline.tap(lambda event: self.host.triggered(event))
        if options.viewing.frozen:
            self.tap.freeze(True)

    def configure(self, **given: Unpack[ConfigureKeywords]) -> None:
        """Checks everything before it changes anything."""
        keywords: dict[str, Any] = dict(given)
        with self._changing:
            options = self._options.changed({name: keywords[name] for name in _OWN if name in keywords})
            # The trigger's levels include the offset.
            shared = {name: keywords[name] for name in keywords if name not in _OWN or name == "level_offset_db"}
            if shared:
                self.pipeline.configure(shared)
            self._options = options
            if "frozen" in keywords:
                self.tap.freeze(options.viewing.frozen)

    def values(self) -> dict[str, Any]:
        return self.pipeline.values() | {name: self._options[name] for name in _OWN} | {"frozen": self.tap.frozen}

    def clear(self) -> None:
        self.pipeline.clear()
        self.tap.refreeze()

    def report_click(self, hz: float) -> None:
        for callback in filter(None, (self.host.clicked, self._options.viewing.on_click)):
            callback(hz)

    def report_band(self, low_hz: float, high_hz: float) -> None:
        for callback in filter(None, (self.host.band_chosen, self._options.viewing.on_band)):
            callback(low_hz, high_hz)

    def show_notice(self, message: object) -> None:
        self.ui.notice, self.ui.notice_until = printable(message, 200), time.monotonic() + _NOTICE_S

    def save(self, what: str) -> None:
        self.show_notice(f"Saved {save(self.scene(self.size), what).name}")

    def _status(self) -> Status:
        if time.monotonic() > self.ui.notice_until:
            self.ui.notice = ""
        return self.pipeline.status()

    def state(self) -> object:
        """Changes whenever the picture would, but for the pointer."""
        tap = self.tap
        return tap.version, tap.frozen, self._options, self.pipeline.options, self._status(), self.ui.notice

    def _scene(self, frame: Frame, size: Size) -> Scene:
        frozen, settings = self.tap.frozen, self.pipeline.options.settings
        if not frozen:
            self.ui.scroll_s = 0
        trigger, events = self.pipeline.trigger_and_events(frame.axis.tuning)
        scene = Scene(frame, self._options.view, self._status(), settings, self.ui, trigger, events, frozen)
        return lay_out(scene, size, self.auto_range)

    def scene(self, size: Size, shared: Any = None) -> Scene:
        """Takes in the newest spectra, and describes the picture. It has yet to be composed."""
        frame = self.tap.frame(shared)
        if frame.epoch is not self._epoch:
            self.auto_range, self._epoch = AutoRange(), frame.epoch
        if frame.spectra:
            self.auto_range.follow(*frame.traces_db[[TRACES.index("live"), TRACES.index("max")]])
        scene = self._scene(frame, size)
        if (grid := _fine_grid(scene, self.tap.fine_grid)) != self.tap.fine_grid:
            self.tap.fine_grid = grid
            scene = self._scene(self.tap.frame(shared), size)
        return scene

    def scene_now(self) -> Scene:
        """The last picture, laid out for the view as it is now."""
        last = self.last_scene
        if last is None or last.frame.axis != self.tap.axis:
            return self.scene(self.size)
        scene = self._scene(last.frame, self.size)
        scene.over = last.over
        return scene

    def close(self) -> None:
        self.last_scene = None
        self.tap.close()


def _fine_grid(scene: Scene, grid: Grid | None) -> Grid | None:
    """For a narrow range of levels. It stays where it is for as long as it covers them."""
    if scene.layout.db_per_div > _FINE_DB_PER_DIV:
        return None
    bottom, top = scene.layout.bottom_db - scene.shift_db, scene.layout.top_db - scene.shift_db
    if grid and grid.bottom_db < bottom and top < grid.top_db:
        return grid
    return Grid(min(max(round((bottom + top - LEVELS * _FINE_STEP_DB) / 2), -200), 200), _FINE_STEP_DB)
