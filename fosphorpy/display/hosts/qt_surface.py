"""The GL surface that the Qt widget asks for."""

import os
import sys
import warnings
from functools import cache
from typing import Any

from qtpy.QtCore import QCoreApplication
from qtpy.QtGui import QOpenGLContext, QSurfaceFormat

from ..gl.features import VERSIONS

_Profile, _Kind = QSurfaceFormat.OpenGLContextProfile, QSurfaceFormat.RenderableType


def _with_version(surface: Any, version: tuple[int, int]) -> Any:
    surface = QSurfaceFormat(surface)
    surface.setRenderableType(_Kind.OpenGL)
    surface.setVersion(*version)
    surface.setProfile(_Profile.CoreProfile if version >= (3, 2) else _Profile.NoProfile)
    return surface


def prepare_default() -> None:
    """Qt composes a window in a context of the default format, which must be able to share with the widget's.

    On macOS a core profile shares only with another. On Wayland the default may be OpenGL ES.
    """
    default = QSurfaceFormat.defaultFormat()
    if sys.platform == "darwin" and default.profile() != _Profile.CoreProfile:
        if QCoreApplication.instance():
            warnings.warn(
                "on macOS, import fosphorpy.qt before making the QApplication, or the widget may stay black",
                stacklevel=3,
            )
        QSurfaceFormat.setDefaultFormat(_with_version(default, VERSIONS[0]))
    elif os.environ.get("WAYLAND_DISPLAY") and default.renderableType() == _Kind.DefaultRenderableType:
        default.setRenderableType(_Kind.OpenGL)
        QSurfaceFormat.setDefaultFormat(default)


@cache
def _best_version() -> tuple[int, int]:
    """With EGL, Qt does not fall back to a lower one by itself."""
    trial = QOpenGLContext()
    trial.setFormat(_with_version(QSurfaceFormat.defaultFormat(), VERSIONS[0]))
    return VERSIONS[0] if trial.create() and trial.format().version() >= VERSIONS[0] else VERSIONS[-1]


def for_drawing(surface: Any) -> Any:
    """There must be an application by now."""
    return _with_version(surface, _best_version())
