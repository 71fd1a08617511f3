"""A context on Windows, in a window that is never shown. Unlike GLFW's, it may be made on any thread."""

import ctypes
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from .current import NoContextError, handle_from, libraries

_WS_POPUP = ctypes.c_uint32(0x80000000)
_DOUBLE_BUFFER, _DRAW_TO_WINDOW, _SUPPORT_OPENGL = 0x1, 0x4, 0x20
# A PIXELFORMATDESCRIPTOR: its size, its version, flags, RGBA, and the bits of colour.
_PIXEL_FORMAT = struct.pack("<HHIBB30x", 40, 1, _DOUBLE_BUFFER | _DRAW_TO_WINDOW | _SUPPORT_OPENGL, 0, 24)


@contextmanager
def windowless() -> Iterator[None]:
    """Makes a new context current, of the highest version that the driver has. The thread must have none."""
    opengl: Any = libraries().get("wgl")
    user, gdi = ctypes.CDLL("user32.dll"), ctypes.CDLL("gdi32.dll")
    with ExitStack() as undo:
        place, no_relatives = (0, 0, 16, 16), [None] * 4
        window = handle_from(user.CreateWindowExW, 0, "STATIC", "fosphorpy", _WS_POPUP, *place, *no_relatives)
        _require(opengl and window)
        undo.callback(user.DestroyWindow, window)
        device = handle_from(user.GetDC, window)
        undo.callback(user.ReleaseDC, window, device)
        _require(gdi.SetPixelFormat(device, gdi.ChoosePixelFormat(device, _PIXEL_FORMAT), _PIXEL_FORMAT))
        context = handle_from(opengl.wglCreateContext, device)
        _require(context)
        undo.callback(opengl.wglDeleteContext, context)
        _require(opengl.wglMakeCurrent(device, context))
        undo.callback(opengl.wglMakeCurrent, None, None)
        yield


def _require(success: object) -> None:
    if not success:
        raise NoContextError("cannot draw without OpenGL 3.1; install the graphics driver from the GPU's maker")
