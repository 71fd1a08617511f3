"""A window of the widget's own, through GLFW."""

import ctypes
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...core.errors import printable
from ...pipeline import lifetime
from ..gl import window
from ..view.controlled import Host
from ..viewer import Viewer
from .frames import frame_interval_s
from .keyboard import key_name, wheel_steps

log = logging.getLogger(__name__)
_NAMED_KEYS = ("up", "down", "left", "right", "home", "page_up", "page_down", "backspace", "escape", "f1", "f11")
_EDITING_KEYS = ("enter", "end", "delete")
_IDLE_S = 0.25


def _title(viewer: Viewer) -> str:
    return "fosphorpy" if viewer.ui.shows_start else f"{printable(viewer.pipeline.info.name, 200)} - fosphorpy"


def run_window(widget: Any, viewer: Viewer, width: int, height: int) -> None:
    with window.opened(width, height, "", visible=False) as handle:
        show_in(handle, widget, viewer)


def show_in(handle: Any, widget: Any, viewer: Viewer) -> None:
    """In a window that is open, and still hidden."""
    glfw = window.load_glfw()
    glfw.set_window_title(handle, _title(viewer))
    with _ending_if_x_goes():
        try:
            glfw.show_window(handle)
            _Window(widget, viewer, handle).run()
        finally:
            viewer.host = Host()
            widget.release_gl()


@contextmanager
def _ending_if_x_goes() -> Iterator[None]:
    """When its server goes away, Xlib calls a handler and then ends the process, with no exit handlers of Python's."""
    if window.system() != "x11":
        yield
        return

    def on_error(display: int) -> int:
        log.error("the X server has gone away")
        lifetime.end_all()
        return 0

    install = ctypes.CDLL("libX11.so.6").XSetIOErrorHandler
    install.argtypes, install.restype = [ctypes.c_void_p], ctypes.c_void_p
    handler = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(on_error)
    before = install(handler)
    try:
        yield
    finally:
        install(before)


class _Window:
    """Turns GLFW's callbacks into the widget's events, and draws when the picture has changed. Main thread only."""

    def __init__(self, widget: Any, viewer: Viewer, handle: Any) -> None:
        glfw = window.load_glfw()
        self._glfw, self._widget, self._viewer, self._window = glfw, widget, viewer, handle
        self._events: list[tuple[str, tuple[float, float], dict[str, Any]]] = []
        viewer.host = Host(
            toggle_fullscreen=self._toggle_fullscreen, quit=lambda: glfw.set_window_should_close(handle, True)
        )
        self._damaged = True
        self._windowed: tuple[int, ...] | None = None
        self._names = {
            getattr(glfw, f"KEY_{name.upper()}"): name.replace("_", "") for name in _NAMED_KEYS + _EDITING_KEYS
        }
        self._names[glfw.KEY_KP_ENTER] = "enter"
        self._pressed = "", False
        """What a US keyboard has on the key that is about to type a character, and whether Shift is held."""
        self._pointer = glfw.get_cursor_pos(handle)
        glfw.set_key_callback(handle, self._on_key)
        glfw.set_char_callback(handle, self._on_character)
        glfw.set_cursor_pos_callback(handle, self._on_move)
        glfw.set_cursor_enter_callback(handle, lambda _, entered: None if entered else self._queue("leave"))
        glfw.set_mouse_button_callback(handle, self._on_button)
        glfw.set_scroll_callback(handle, self._on_scroll)
        glfw.set_drop_callback(handle, lambda _, paths: self._queue("drop", paths=list(paths)))
        glfw.set_window_refresh_callback(handle, self._on_damage)
        glfw.set_framebuffer_size_callback(handle, self._on_damage)
        glfw.set_window_content_scale_callback(handle, self._on_damage)

    def _queue(self, event: str, **details: Any) -> None:
        """Events are handled outside GLFW's callbacks, where an exception can travel."""
        if event == "move" and self._events and self._events[-1][0] == "move":
            self._events.pop()
        glfw = self._glfw
        sizes = zip(
            self._pointer, glfw.get_framebuffer_size(self._window), glfw.get_window_size(self._window), strict=True
        )
        x, y = ((place + 0.5) * pixels / max(1, points) for place, pixels, points in sizes)
        self._events.append((event, (x, y), details))

    def _shift(self) -> bool:
        return any(
            self._glfw.get_key(self._window, key) for key in (self._glfw.KEY_LEFT_SHIFT, self._glfw.KEY_RIGHT_SHIFT)
        )

    def _on_key(self, _: Any, key: int, scancode: int, action: int, modifiers: int) -> None:
        if action == self._glfw.RELEASE:
            return
        # GLFW numbers such keys as ASCII does their capitals.
        self._pressed = chr(key).lower() if 32 < key < 127 else "", bool(modifiers & self._glfw.MOD_SHIFT)
        if key in self._names:
            self._queue("key", key=self._names[key])
        elif key == self._glfw.KEY_V and modifiers & (self._glfw.MOD_CONTROL | self._glfw.MOD_SUPER):
            self._queue("paste")

    def _on_character(self, _: Any, code: int) -> None:
        self._queue("key", key="space" if code == 32 else key_name(chr(code), *self._pressed), typed=chr(code))
        self._pressed = "", False

    def _on_scroll(self, _: Any, sideways: float, upwards: float) -> None:
        shift = self._shift()
        self._queue("wheel", steps=wheel_steps(sideways, upwards, shift), shift=shift)

    def _on_move(self, _: Any, x: float, y: float) -> None:
        self._pointer = x, y
        self._queue("move")

    def _on_button(self, _: Any, button: int, action: int, modifiers: int) -> None:
        name = "right" if button == self._glfw.MOUSE_BUTTON_RIGHT else "left"
        self._queue("press" if action else "release", button=name, shift=bool(modifiers & self._glfw.MOD_SHIFT))

    def _on_damage(self, *_: Any) -> None:
        self._damaged = True

    def _toggle_fullscreen(self) -> None:
        glfw, handle = self._glfw, self._window
        if self._windowed:
            glfw.set_window_monitor(handle, None, *self._windowed, glfw.DONT_CARE)
            self._windowed = None
        elif monitors := glfw.get_monitors():
            placed = window.system() != "wayland"  # Wayland does not tell a window where it is
            place = glfw.get_window_pos(handle) if placed else (0, 0)
            self._windowed = (*place, *glfw.get_window_size(handle))
            monitor = max(
                monitors, key=lambda each: [(a <= b, a) for a, b in zip(glfw.get_monitor_pos(each), place, strict=True)]
            )
            mode = glfw.get_video_mode(monitor)
            glfw.set_window_monitor(handle, monitor, 0, 0, *mode.size, mode.refresh_rate)

    def run(self) -> None:
        glfw, handle, viewer, pump = self._glfw, self._window, self._viewer, self._viewer.pipeline.pump
        # Wayland never tears, and there a swap that waits for the screen waits for as long as the window is hidden.
        glfw.swap_interval(0 if window.system() == "wayland" else 1)
        interval, due, busy_until = frame_interval_s(), 0.0, 0.0
        while not (glfw.window_should_close(handle) or pump.stopping):
            now = time.monotonic()
            idle = pump.resting and now > busy_until
            self._take_events(_IDLE_S if idle else due - now)
            events, self._events = self._events, []
            for event, place, details in events:
                self._handle(event, place, details)
            now = time.monotonic()
            if events or self._damaged or not pump.resting or viewer.examination.examiner.busy:
                busy_until = now + 0.5
            if now >= due:
                due = max(due + interval, now + interval / 4)
                if self._damaged or self._widget.needs_paint:
                    self._draw()
            if pump is not viewer.pipeline.pump:  # another source has been opened
                pump = viewer.pipeline.pump
                glfw.set_window_title(handle, _title(viewer))
        pump.raise_error()

    def _take_events(self, wait_s: float) -> None:
        try:
            if wait_s > 0:
                self._glfw.wait_events_timeout(wait_s)
            else:
                self._glfw.poll_events()
        except UnicodeDecodeError:  # from the glfw package's own handling of a drop
            self._viewer.show_notice("That file's name is not UTF-8; rename it")

    def _handle(self, event: str, place: tuple[float, float], details: dict[str, Any]) -> None:
        """An entry takes characters as they were typed, and not by their keys' names."""
        typed, is_typing = details.pop("typed", ""), self._viewer.ui.typing is not None
        if event == "drop":
            self._widget._drop(details["paths"])
        elif event == "paste":
            self._widget._type(window.clipboard_text() if is_typing else "")
        elif typed and is_typing:
            self._widget._type(typed)
        else:
            self._widget.handle(event, *place, **details)

    def _draw(self) -> None:
        glfw, handle = self._glfw, self._window
        self._damaged = False
        if not glfw.get_window_attrib(handle, glfw.ICONIFIED):
            self._widget.paint(*glfw.get_framebuffer_size(handle), scale=glfw.get_window_content_scale(handle)[0])
            glfw.swap_buffers(handle)
