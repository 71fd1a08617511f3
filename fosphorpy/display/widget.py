"""The whole display, with no toolkit."""

import math
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import NDArray

from ..core.errors import DeviceError, InputError, first_line
from ..core.logs import Warnings
from ..core.options import Options, OptionsAreNoAttributes
from ..core.summary import Summary
from ..core.units import check_picture_size, checked, one_of
from ..pipeline.keywords import ConfigureKeywords, InputKeywords, WidgetKeywords
from ..pipeline.pipeline import Pipeline
from .gl import offscreen
from .painter import Painter
from .picture import encode_png
from .reopening import reopened
from .view.actions import Actions
from .view.compose import compose
from .view.controls import Controls
from .view.dialogs import with_text
from .view.layout import Layout
from .view.review import first_recording
from .viewer import Viewer

_EVENTS = ("press", "release", "move", "wheel", "leave", "key")


@contextmanager
def _closed_if_refused(pipeline: Pipeline) -> Iterator[None]:
    try:
        yield
    except BaseException:
        pipeline.close()
        raise


class FosphorWidget(OptionsAreNoAttributes):
    """A real-time spectrum display.

    Without a `source` (a path, "-" or a URL) it shows what is pushed. docs/embedding.md lists the keywords.
    `push`, `configure`, `summary`, `snapshot`, `seek` and `wait` work from any thread; the rest belongs to the one
    that draws.
    """

    def __init__(
        self,
        source: Any = None,
        *,
        device: str | None = None,
        gl_sharing: str = "auto",
        **options: Unpack[WidgetKeywords],
    ) -> None:
        given = Options().changed({"device": device, "gl_sharing": gl_sharing, **options})
        if source is None and given.view.review is not None:
            source = first_recording(given.view.review)
        raised = Warnings()
        with raised.collected(threading.get_ident()):
            self._pipeline = Pipeline(source, given, display=True)
        widget = weakref.proxy(self)  # a cycle would keep an abandoned widget running
        with _closed_if_refused(self._pipeline):
            self._viewer = Viewer(self._pipeline, given, lambda *args, **described: widget.open(*args, **described))
        self._viewer.warnings = raised
        self._painter, self._controls = Painter(self._viewer, gl_sharing), Controls()
        self._drawing = threading.RLock()
        """Held by the thread that draws, so that a push on another can change the input between two pictures."""
        self._painted: object = None
        self._events = 0
        self._close_when_abandoned()
        self._start()

    def _close_when_abandoned(self) -> None:
        self._abandon = weakref.finalize(self, self._pipeline.close_in_background)
        self._abandon.atexit = False

    def _start(self) -> None:
        self._pipeline.pump.start()

    def _for_another_input(self, options: Options) -> Options:
        return options

    def open(self, source: Any, **described: Unpack[InputKeywords]) -> None:
        """Shows another source, with the same settings and look. If it cannot be opened, the old one stays."""
        old = self._pipeline
        old.check_open()
        raised = Warnings()
        with raised.collected(threading.get_ident()):
            source, options = reopened(source, old.options, self._viewer.values(), described)
            pipeline = Pipeline(source, self._for_another_input(options), display=True)
        with _closed_if_refused(pipeline):
            self._viewer.attach(pipeline, options)
        self._viewer.warnings = raised
        self._abandon.detach()
        self._pipeline, self._controls = pipeline, Controls()
        self._close_when_abandoned()
        self._painter.follow(old.device)
        self._start()
        with suppress(Exception) if old.pump.stopping else nullcontext():  # its failure may be why another is opened
            old.close()

    def seek(self, seconds: float) -> None:
        """Goes to an input time. A file that is playing plays on from there; anything else is examined round it."""
        viewer = self._running()
        viewer.seek(round(checked("the time", seconds, -1e15, 1e15) * viewer.examination.rate))

    @property
    def position_s(self) -> float:
        """The input time of the playhead, of a stream's newest sample, or of a frozen picture."""
        examination = self._running().examination
        examination.update()
        return examination.position / examination.rate

    def wait(self) -> None:
        """Until what was pushed is processed, a file that does not loop has ended, and the picture is exact."""
        self._pipeline.drain()
        self._pipeline.pump.wait_for_end()
        self._running().wait(for_snapshot=False)

    def _running(self) -> Viewer:
        """Raises if it is closed, or whatever has stopped a worker thread."""
        self._pipeline.check_running()
        return self._viewer

    def push(self, samples: Any, format: str | None = None, *, wait: bool = True) -> int:
        """Queues a copy of a block. When the queue is full it waits, or else drops and counts; it returns the drops."""
        if self._viewer.inputs.is_borrowed:
            self._take_back()
        return self._pipeline.push(samples, format, wait)

    def _take_back(self) -> None:
        """From an input that the user has opened before the program's first push."""
        with self._drawing:
            if self._viewer.inputs.is_borrowed:
                self.open(None)

    def configure(self, **options: Unpack[ConfigureKeywords]) -> None:
        """Changes options while running, from the next sample pushed on. If any is wrong, none changes."""
        self._running().configure(**options)

    @property
    def options(self) -> dict[str, Any]:
        """A copy of everything that `configure` takes."""
        return self._running().values()

    def summary(self) -> Summary:
        """The totals of all that was pushed or played since the start, a clear, a retune or a change of FFT."""
        return self._pipeline.summary()

    def clear(self) -> None:
        """Starts the totals and the picture again."""
        self._running().clear()
        self._pipeline.drain()

    def paint(self, width: int, height: int, x: int = 0, y: int = 0, *, scale: float = 1.0) -> None:
        """Draws into the current GL context (3.1 or later), at (x, y) from the bottom left of the bound framebuffer.

        `scale` is the display's, and counts unless `ui_scale` is set.
        """
        viewer = self._running()
        if width > 0 and height > 0:
            viewer.size = int(width), int(height), checked("the scale", scale, 0.1, 16)
            with self._drawing:
                self._painted = self._state()
                self._painter.paint(int(x), int(y))

    def _state(self) -> object:
        with self._drawing:
            self._pipeline.pump.note_frame()
            return self._running().state(), self._events

    @property
    def needs_paint(self) -> bool:
        """Whether the picture has changed since the last `paint`. A host that asks can idle."""
        return self._painter.readouts.behind or self._state() != self._painted

    def release_gl(self) -> None:
        """Call with a context current just before it is destroyed. The next `paint` carries on in any other."""
        with suppress(ValueError):  # it is closed, and `close` has seen to it
            self._painter.release()

    def snapshot(self, width: int = 1280, height: int = 800) -> NDArray[np.uint8]:
        """An RGB picture of all that was pushed so far, with its rows from the top. It needs no display."""
        check_picture_size(width, height)
        self._pipeline.drain()
        viewer, size = self._running(), (int(width), int(height), 1.0)
        viewer.wait(for_snapshot=True)
        scene = compose(viewer.scene(size))
        if self._painted is None:  # then this is the picture that events and conversions refer to
            viewer.size, viewer.last_scene = size, scene
        return offscreen.render(scene)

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
        viewer, controls = self._running(), self._controls
        if not math.isfinite(x + y + steps):
            raise InputError("an event's position and steps must be finite")
        self._events += 1
        if event != "key":
            viewer.ui.pointer = None if event == "leave" else (x, y)
        handlers: dict[str, Callable[[], bool]] = {
            "key": lambda: controls.key(Actions(viewer), key),
            "press": lambda: controls.press(Actions(viewer), x, y, button == "right" or shift),
            "release": lambda: controls.release(viewer, x, y),
            "move": lambda: controls.move(viewer, x, y),
            "wheel": lambda: controls.wheel(Actions(viewer), x, y, steps, shift),
            "leave": lambda: False,
        }
        try:
            with self._drawing:
                return handlers[event]()
        except (InputError, DeviceError, OSError) as error:  # the user's doing, so the user is told
            viewer.show_notice(first_line(error))
            return True

    def _type(self, text: str) -> None:
        """Into the entry that is open."""
        ui = self._running().ui
        self._events += 1
        ui.typing = ui.typing and with_text(ui.typing, text)

    def _drop(self, paths: list[str]) -> None:
        """Of several files, the first: a SigMF recording is two."""
        self._events += 1
        with self._drawing:
            self._controls.drop(Actions(self._running()), paths[0])

    def _layout(self) -> Layout:
        return self._running().scene_now().layout

    def x_to_hz(self, x: float) -> float:
        """The frequency at a pixel position, in the zoom pane if it lies there."""
        columns = self._layout().columns
        return (columns[-1] if x >= columns[-1].left else columns[0]).hz(x)

    def hz_to_x(self, hz: float) -> float:
        """The position of a frequency in the main pane."""
        return self._layout().columns[0].x(hz)

    def y_to_db(self, y: float) -> float:
        """The level at a pixel position, in the units shown."""
        return self._layout().level_db(y)

    def db_to_y(self, level_db: float) -> float:
        return self._layout().y(level_db)

    def show(self, width: int = 1280, height: int = 800) -> None:
        """Opens a window, and returns when it is closed. Call it from the main thread."""
        from .hosts.glfw import run_window

        check_picture_size(width, height)
        run_window(self, self._running(), width, height)

    def close(self) -> None:
        """Processes what was pushed, and frees everything. It raises a worker's error that no other call has."""
        self._abandon.detach()
        try:
            self._pipeline.close()
        finally:
            self._painter.close()
            self._viewer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _repr_png_(self) -> bytes:
        return encode_png(self.snapshot(960, 600))
