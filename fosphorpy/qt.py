"""The display as a Qt widget, on whichever binding QtPy finds."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

try:
    from qtpy import QtCore, QtGui
    from qtpy.QtWidgets import QOpenGLWidget
except ImportError as error:
    raise ImportError(
        "fosphorpy.qt needs QtPy and one of PySide6, PyQt6 and PyQt5: pip install QtPy PySide6-Essentials"
    ) from error

from .core.options import OptionsAreNoAttributes
from .display.hosts import qt_surface
from .display.hosts.frames import frame_interval_s
from .display.hosts.keyboard import key_name, place_of, wheel_steps
from .display.view.controlled import Host
from .display.widget import FosphorWidget
from .pipeline.keywords import AllKeywords, ConfigureKeywords, InputKeywords
from .summary import Summary

__all__ = ["QFosphorWidget"]

_Qt = QtCore.Qt
_KEY_NAMES = ("Up", "Down", "Left", "Right", "Home", "PageUp", "PageDown", "Backspace", "Escape", "Space", "F1", "F11")
_KEYS = {int(getattr(_Qt.Key, f"Key_{name}")): name.lower() for name in _KEY_NAMES}
_KEYS |= {int(getattr(_Qt.Key, f"Key_{name}")): name.lower() for name in ("Enter", "End", "Delete")}
_KEYS[int(_Qt.Key.Key_Return)] = "enter"
qt_surface.prepare_default()


def _has_shift(event: Any) -> bool:
    return bool(event.modifiers() & _Qt.KeyboardModifier.ShiftModifier)


def _dragged_files(event: Any) -> list[str]:
    return [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]


class QFosphorWidget(OptionsAreNoAttributes, QOpenGLWidget):  # type: ignore[misc]
    """Takes `FosphorWidget`'s keywords. Its state lives outside GL, so it outlasts any change of context."""

    frequencyClicked = QtCore.Signal(float)
    bandSelected = QtCore.Signal(float, float)
    triggered = QtCore.Signal(object)
    """Carries an `Event`, and is emitted on the GUI thread."""
    failed = QtCore.Signal(object)
    """Carries the exception that has stopped the display."""

    def __init__(self, parent: Any = None, *, source: Any = None, **options: Unpack[AllKeywords]) -> None:
        super().__init__(parent)
        self.setFormat(qt_surface.for_drawing(self.format()))
        self.setFocusPolicy(_Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.setAcceptDrops(True)
        self.setMinimumSize(200, 150)
        self.fosphor = fosphor = FosphorWidget(source, **options)
        """The toolkit-free widget inside, for conversions between pixels, frequency and level."""
        # The timer makes these calls, on the GUI thread. They hold no reference to this widget, so it can be collected.
        calls: deque[Callable[[QFosphorWidget], object]] = deque(maxlen=100_000)
        self._calls = calls
        fosphor._viewer.host = Host(
            clicked=lambda hz: calls.append(lambda widget: widget.frequencyClicked.emit(hz)),
            band_chosen=lambda low, high: calls.append(lambda widget: widget.bandSelected.emit(low, high)),
            triggered=lambda event: calls.append(lambda widget: widget.triggered.emit(event)),
            toggle_fullscreen=lambda: calls.append(QFosphorWidget._toggle_fullscreen),
        )
        self._stopped = False
        self._timer = QtCore.QTimer(self)
        self._timer.setTimerType(_Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        self._timer.start(16)
        self.destroyed.connect(lambda: _close_quietly(fosphor))

    def push(self, samples: Any, format: str | None = None, *, wait: bool = True) -> int:
        return self.fosphor.push(samples, format, wait=wait)

    def configure(self, **options: Unpack[ConfigureKeywords]) -> None:
        self.fosphor.configure(**options)

    @property
    def options(self) -> dict[str, Any]:
        return self.fosphor.options

    def summary(self) -> Summary:
        return self.fosphor.summary()

    def snapshot(self, width: int = 1280, height: int = 800) -> NDArray[np.uint8]:
        return self.fosphor.snapshot(width, height)

    def open(self, source: Any, **described: Unpack[InputKeywords]) -> None:
        self.fosphor.open(source, **described)
        self._stopped = False
        self._timer.start()

    def seek(self, seconds: float) -> None:
        self.fosphor.seek(seconds)

    @property
    def position_s(self) -> float:
        return self.fosphor.position_s

    def wait(self) -> None:
        self.fosphor.wait()

    def clear(self) -> None:
        self.fosphor.clear()

    def close(self) -> bool:
        """Closes the widget for good. Hiding it, or closing the window or dock that holds it, does not."""
        self._stop()
        try:
            self._release_gl()
            self.fosphor.close()
        finally:
            closed = super().close()
        return bool(closed)

    def sizeHint(self) -> Any:
        return QtCore.QSize(960, 600)

    def _stop(self) -> None:
        self._stopped = True
        self._timer.stop()

    def _guard(self, work: Any) -> Any:
        """PyQt ends the program on an exception in an event handler, so one becomes a signal instead."""
        if self._stopped:
            return None
        try:
            return work()
        except Exception as error:
            self._stop()
            self.fosphor._pipeline.pump.fail(error)  # so that the next call raises it
            self._make_calls()
            self.failed.emit(error)
            return None

    def _toggle_fullscreen(self) -> None:
        self.window().setWindowState(self.window().windowState() ^ _Qt.WindowState.WindowFullScreen)

    def _make_calls(self) -> None:
        while self._calls:
            self._calls.popleft()(self)

    def _tick(self) -> None:
        self._make_calls()
        if self._guard(lambda: self.fosphor.needs_paint) and self.isVisible():
            self.update()

    def initializeGL(self) -> None:
        self.context().aboutToBeDestroyed.connect(self._release_gl, _Qt.ConnectionType.DirectConnection)
        self._guard(lambda: self._timer.setInterval(round(1000 * frame_interval_s())))

    def _release_gl(self) -> None:
        with suppress(RuntimeError):  # Qt's side of the widget may be gone already
            if self.context() is not None:
                self.makeCurrent()
                self.fosphor.release_gl()
                self.doneCurrent()

    def paintGL(self) -> None:
        scale = self.devicePixelRatioF()
        self._guard(
            lambda: self.fosphor.paint(int(self.width() * scale + 0.5), int(self.height() * scale + 0.5), scale=scale)
        )

    def _pointer(self, name: str, event: Any, **details: Any) -> None:
        place, scale = event.position() if hasattr(event, "position") else event.localPos(), self.devicePixelRatioF()
        shift = _has_shift(event)
        used = self._guard(
            lambda: self.fosphor.handle(name, place.x() * scale + 0.5, place.y() * scale + 0.5, shift=shift, **details)
        )
        event.setAccepted(bool(used) or name != "wheel")

    def mousePressEvent(self, event: Any) -> None:
        self._pointer("press", event, button="right" if event.button() == _Qt.MouseButton.RightButton else "left")

    def mouseReleaseEvent(self, event: Any) -> None:
        self._pointer("release", event)

    def mouseMoveEvent(self, event: Any) -> None:
        self._pointer("move", event)

    def wheelEvent(self, event: Any) -> None:
        turned = event.angleDelta()
        self._pointer("wheel", event, steps=wheel_steps(turned.x(), turned.y(), _has_shift(event)) / 120)

    def leaveEvent(self, event: Any) -> None:
        self._guard(lambda: self.fosphor.handle("leave"))

    def dragEnterEvent(self, event: Any) -> None:
        event.setAccepted(bool(_dragged_files(event) and self._guard(lambda: self.fosphor._viewer.inputs.takes_drops)))

    def dropEvent(self, event: Any) -> None:
        if paths := _dragged_files(event):
            event.setDropAction(_Qt.DropAction.CopyAction)  # after a move, a file manager may delete the file
            event.accept()
            self.setFocus()
            self._guard(lambda: self.fosphor._drop(paths))

    def keyPressEvent(self, event: Any) -> None:
        if self.fosphor._viewer.ui.typing and int(event.key()) not in _KEYS:
            is_paste = event.matches(QtGui.QKeySequence.StandardKey.Paste)
            self._guard(
                lambda: self.fosphor._type(QtGui.QGuiApplication.clipboard().text() if is_paste else event.text())
            )
            return
        place = place_of(event.nativeScanCode(), event.nativeVirtualKey()) if event.spontaneous() else ""
        key = _KEYS.get(int(event.key())) or key_name(event.text(), place, _has_shift(event))
        if not (key and self._guard(lambda: self.fosphor.handle("key", key=key))):
            super().keyPressEvent(event)


def _close_quietly(widget: FosphorWidget) -> None:
    with suppress(Exception):
        widget.close()
