"""The child process that tries OpenGL, a driver's library or an optional package."""

import ctypes
import importlib
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import DeviceError
from ...display.gl import current, offscreen, window
from ...display.gl.features import version_text
from ...display.widget import FosphorWidget
from ...engines.devices.verdicts import report

_SIZE = 400, 300


def _context() -> dict[str, Any]:
    return {"api": current.current().api, "renderer": current.renderer(), "version": version_text()}


def _widget_with_tone() -> FosphorWidget:
    widget = FosphorWidget(device="fftw", sample_rate=1e6, waterfall_span_s=0.01, ref_level_db=0, db_per_div=10)
    widget.push((0.5 * np.exp(0.5j * np.pi * np.arange(20_000))).astype(np.complex64))
    widget.wait()
    return widget


def _picture() -> dict[str, Any]:
    with _widget_with_tone() as widget:
        picture, waterfall = widget.snapshot(*_SIZE), widget._layout().waterfall
        line = picture[int(waterfall.y) + 2, int(widget.hz_to_x(-4e5)) : int(widget.hz_to_x(4e5))].sum(axis=1)
        if abs(widget.hz_to_x(-4e5) + int(line.argmax()) - widget.hz_to_x(2.5e5)) > 4:
            raise DeviceError("draws a known signal wrongly")
    return offscreen.in_context(_context)


def _window() -> dict[str, Any]:
    with _widget_with_tone() as widget, window.hidden():
        widget.paint(*_SIZE)
        return _context() | {"system": window.system()}


def _qt(has_display: bool) -> dict[str, Any]:
    import qtpy
    from qtpy import QtGui, QtWidgets

    from ...display.hosts import qt_surface

    found = f"{qtpy.API_NAME} {qtpy.QT_VERSION}"
    if not has_display:
        return {"version": found}
    qt_surface.prepare_default()
    application, context = QtWidgets.QApplication([]), QtGui.QOpenGLContext()
    context.setFormat(qt_surface.for_drawing(QtGui.QSurfaceFormat.defaultFormat()))
    if not context.create():
        raise DeviceError(f"{found} gets no OpenGL context on {application.platformName()}")
    return {"version": f"{found} on {application.platformName()}"}


def _package(name: str, has_display: bool) -> dict[str, Any]:
    try:
        module = importlib.import_module(name)
    except ImportError as error:
        if error.name in (name, name.partition(".")[0]) or type(error).__name__ == "QtBindingsNotFoundError":
            return {"absent": True}
        raise
    if name == "qtpy":
        return _qt(has_display)
    if hasattr(module, "getLibVersion"):
        return {"version": module.getLibVersion()}
    return {"version": module.version() if name == "gnuradio.gr" else getattr(module, "__version__", "")}


def _driver(icd: Path) -> dict[str, Any]:
    try:
        ctypes.CDLL(icd.read_text().strip())
    except OSError as error:
        return {"unloadable": str(error)}
    return {}


def _answer(task: str, at: str, has_display: bool = False, icd: str = "") -> dict[str, Any]:
    if at == "driver":
        return _driver(Path(icd))
    if at == "picture":
        return _picture()
    return _window() if at == "window" else _package(at, has_display)


if __name__ == "__main__":
    report(_answer)
