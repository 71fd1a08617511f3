"""The whole display, with no toolkit."""

import atexit
import math
import weakref
from contextlib import suppress
from types import TracebackType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..core.errors import DeviceError, InputError, first_line
from ..core.summary import Summary
from ..core.units import checked, one_of
from ..sources.streams.queue import BlockQueue
from .gl import offscreen
from .painter import SHARING_MODES, Painter
from .picture import encode_png
from .view.compose import compose
from .view.controls import Controls
from .view.layout import Layout
from .viewer import Instrument

_EVENTS = ("press", "release", "move", "wheel", "leave", "key")
_open: "weakref.WeakSet[Instrument]" = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    """A worker that is inside a driver while the interpreter goes down would crash it."""
    for instrument in list(_open):
        with suppress(Exception):
            instrument.close()


class FosphorWidget:
    """A real-time spectrum display.

    Without a `source` (a path, "-" or a URL) it shows what is pushed. docs/embedding.md lists the keywords.
    `push`, `configure`, `summary` and `snapshot` work from any thread; the rest belongs to the one that draws.
    """

    def __init__(
        self, source: Any = None, *, device: str | None = None, gl_sharing: str = "auto", **options: Any
    ) -> None:
        one_of("gl_sharing", gl_sharing, SHARING_MODES)
        self._core: Instrument | None = Instrument(source, device, options)
        self._painter = Painter(self._core, gl_sharing)
        self._controls = Controls()
        self._painted: object = None
        self._events = 0
        _open.add(self._core)
        self._abandon = weakref.finalize(self, self._core.abandon)
        self._abandon.atexit = False

    @property
    def _instrument(self) -> Instrument:
        """Raises whatever has stopped a worker thread."""
        if self._core is None:
            raise ValueError("the widget is closed")
        self._core.pipeline.raise_error()
        return self._core

    def _fail(self, error: Exception) -> None:
        """For a host that cannot raise: the next call raises instead."""
        if self._core:
            self._core.pipeline.fail(error)

    def push(self, samples: Any, format: str | None = None, *, wait: bool = True) -> int:
        """Queues a copy of a block. When the queue is full it waits, or else drops and counts; it returns the drops."""
        instrument = self._instrument
        if not isinstance(instrument.source, BlockQueue):
            raise InputError("a widget that plays a source takes no pushed samples")
        if instrument.pipeline.on_own_thread:
            raise RuntimeError("on_event cannot push: it runs on the thread that empties the queue")
        with instrument.push_lock:
            block = instrument.feeder.block(samples, format)
            dropped = instrument.source.put(block, wait) if block.samples else 0
        instrument.pipeline.raise_error()
        return dropped

    def configure(self, **options: Any) -> None:
        """Changes settings and view options while running. If any is wrong, none changes."""
        self._instrument.configure(**options)

    @property
    def options(self) -> dict[str, Any]:
        """A copy of everything that `configure` takes."""
        return self._instrument.options()

    def _caught_up(self) -> Instrument:
        self._instrument.pipeline.drain()
        return self._instrument

    def summary(self) -> Summary:
        """The totals of all that was pushed or played since the start, a clear, a retune or a change of FFT."""
        return self._caught_up().processor.summary()

    def clear(self) -> None:
        """Starts the totals and the picture again."""
        instrument = self._caught_up()
        instrument.processor.clear()
        instrument.feeder.real = None

    def paint(self, width: int, height: int, x: int = 0, y: int = 0, *, scale: float = 1.0) -> None:
        """Draws into the current GL 3.3 context, at (x, y) from the bottom left of the bound framebuffer.

        `scale` is the display's, and counts unless `ui_scale` is set.
        """
        instrument = self._instrument
        if width > 0 and height > 0:
            instrument.size = int(width), int(height), checked("the scale", scale, 0.1, 16)
            self._painted = self._signature()
            self._painter.paint(int(x), int(y))

    def _signature(self) -> object:
        instrument = self._instrument
        instrument.pipeline.note_frame()
        engine, view, status = instrument.processor.engine, instrument.view, instrument.status()
        return (
            id(engine),
            engine.axis,
            engine.settings,
            view.frozen or engine.spectra,
            view,
            status,
            instrument.ui.notice,
            id(instrument.watch.trigger),
            self._events,
        )

    @property
    def needs_paint(self) -> bool:
        """Whether the picture has changed since the last `paint`. A host that asks can idle."""
        return self._painter.steady.behind or self._signature() != self._painted

    def release_gl(self) -> None:
        """Call with a context current just before it is destroyed. The next `paint` carries on in any other."""
        if self._core:
            self._painter.release()

    def snapshot(self, width: int = 1280, height: int = 800) -> NDArray[np.uint8]:
        """An RGB picture of all that was pushed so far, with its rows from the top. It needs no display."""
        offscreen.check_size(width, height)
        instrument, size = self._caught_up(), (int(width), int(height), 1.0)

        def draw() -> NDArray[np.uint8]:
            scene = compose(instrument.scene(size))
            if self._painted is None:  # then this is the picture that events and conversions refer to
                instrument.size, instrument.last_scene = size, scene
            return offscreen.render(scene)

        return instrument.attempt(draw)

    def handle(
        self,
        event: str,
        x: float = 0,
        y: float = 0,
        *,
        button: str = "left",
        steps: float = 0,
        key: str = "",
        shift: bool = False,
    ) -> bool:
        """Takes a "press", "release", "move", "wheel", "leave" or "key" event, and says whether it was used.

        Positions are in the pixels given to `paint`, from the widget's top left.
        """
        one_of("the event", event, _EVENTS)
        instrument, controls = self._instrument, self._controls
        if not math.isfinite(x + y + steps):
            raise InputError("an event's position and steps must be finite")
        self._events += 1
        if event != "key":
            instrument.ui.pointer = None if event == "leave" else (x, y)
        handlers = {
            "key": lambda: controls.key(instrument, key),
            "press": lambda: controls.press(instrument, x, y, button == "right" or shift),
            "release": lambda: controls.release(instrument, x, y),
            "move": lambda: controls.move(instrument, x, y),
            "wheel": lambda: controls.wheel(instrument, x, y, steps, shift),
            "leave": lambda: False,
        }
        try:
            return bool(instrument.attempt(handlers[event]))
        except (InputError, DeviceError, OSError) as error:  # the user's doing, so the user is told
            instrument.notify(first_line(error))
            return True

    def _layout(self) -> Layout:
        return self._instrument.scene_now().layout

    def x_to_hz(self, x: float) -> float:
        """The frequency at a pixel position, in the zoom pane if it lies there."""
        panes = self._layout().panes
        return (panes[-1] if x >= panes[-1].spectrum.x else panes[0]).hz(x)

    def hz_to_x(self, hz: float) -> float:
        """The position of a frequency in the main pane."""
        return self._layout().panes[0].x(hz)

    def y_to_db(self, y: float) -> float:
        """The level at a pixel position, in the units shown."""
        return self._layout().level_db(y)

    def db_to_y(self, level_db: float) -> float:
        return self._layout().y(level_db)

    def show(self, width: int = 1280, height: int = 800) -> None:
        """Opens a window, and returns when it is closed. Call it from the main thread."""
        from .hosts.glfw import run_window

        offscreen.check_size(width, height)
        run_window(self, self._instrument, width, height)

    def close(self) -> None:
        """Stops the threads and frees everything. It raises a worker's error that no other call has."""
        if self._core is None:
            return
        instrument, self._core = self._core, None
        self._abandon.detach()
        _open.discard(instrument)
        try:
            instrument.pipeline.drain()
            instrument.close()
        finally:
            self._painter.close()
        instrument.pipeline.raise_error(again=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def _repr_png_(self) -> bytes:
        return encode_png(self.snapshot(960, 600))
