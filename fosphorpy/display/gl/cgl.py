"""A context on macOS with no window. Cocoa, and so GLFW, would allow one only on the main thread."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from ctypes import byref, c_int, c_void_p
from typing import Any

from .current import NoContextError, libraries

_OPENGL_PROFILE, _CORE, _ALLOW_OFFLINE_RENDERERS = 99, 0x3200, 96
"""From CGLTypes.h. The core profile of 3.2 gives the highest version there is."""


@contextmanager
def windowless() -> Iterator[None]:
    """Makes a new context current. The thread must have none."""
    cgl: Any = libraries().get("cgl")
    _require(cgl)
    attributes = (c_int * 4)(_OPENGL_PROFILE, _CORE, _ALLOW_OFFLINE_RENDERERS, 0)
    pixel_format, context = c_void_p(), c_void_p()
    with ExitStack() as undo:
        _require(cgl.CGLChoosePixelFormat(attributes, byref(pixel_format), byref(c_int())) == 0 and pixel_format)
        undo.callback(cgl.CGLDestroyPixelFormat, pixel_format)
        _require(cgl.CGLCreateContext(pixel_format, None, byref(context)) == 0)
        undo.callback(cgl.CGLDestroyContext, context)
        _require(cgl.CGLSetCurrentContext(context) == 0)
        undo.callback(cgl.CGLSetCurrentContext, None)
        yield


def _require(success: object) -> None:
    if not success:
        raise NoContextError("cannot draw: macOS gives no OpenGL context; run it while someone is logged in")
