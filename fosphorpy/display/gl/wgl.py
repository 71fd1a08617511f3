"""A context on Windows, in a window that is never shown. Unlike GLFW's, it may be made on any thread."""

import ctypes
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from .current import NoContextError, handle_from, libraries

_STYLE = ctypes.c_uint32(0x86000000)  # WS_POPUP, WS_CLIPSIBLINGS and WS_CLIPCHILDREN
_CORE_33 = (0x2091, 3, 0x2092, 3, 0)  # WGL_CONTEXT_MAJOR_VERSION_ARB and _MINOR_; the profile is then the core one
_DOUBLE_BUFFER, _DRAW_TO_WINDOW, _SUPPORT_OPENGL = 0x1, 0x4, 0x20
# A PIXELFORMATDESCRIPTOR: its size, its version, flags, RGBA, and the bits of colour.
_PIXEL_FORMAT = struct.pack("<HHIBB30x", 40, 1, _DOUBLE_BUFFER | _DRAW_TO_WINDOW | _SUPPORT_OPENGL, 0, 24)


@contextmanager
def windowless() -> Iterator[None]:
    """Makes a new context current. The thread must have none."""
    opengl: Any = libraries().get("wgl")
    user, gdi = ctypes.CDLL("user32.dll"), ctypes.CDLL("gdi32.dll")
    with ExitStack() as undo:
        place, no_relatives = (0, 0, 16, 16), [None] * 4
        window = handle_from(user.CreateWindowExW, 0, "STATIC", "fosphorpy", _STYLE, *place, *no_relatives)
        _require(opengl and window)
        undo.callback(user.DestroyWindow, window)
        device = handle_from(user.GetDC, window)
        undo.callback(user.ReleaseDC, window, device)
        _require(gdi.SetPixelFormat(device, gdi.ChoosePixelFormat(device, _PIXEL_FORMAT), _PIXEL_FORMAT))
        context = handle_from(opengl.wglCreateContext, device)
        _require(context)
        undo.callback(opengl.wglDeleteContext, context)
        _require(opengl.wglMakeCurrent(device, context))
        if core := _core_context(opengl, device):
            undo.callback(opengl.wglDeleteContext, core)
            opengl.wglMakeCurrent(device, core)
        undo.callback(opengl.wglMakeCurrent, None, None)
        yield


def _core_context(opengl: Any, device: ctypes.c_void_p) -> ctypes.c_void_p:
    """Only an older kind of context, once current, can make one. It is null if the driver has none."""
    address = handle_from(opengl.wglGetProcAddress, b"wglCreateContextAttribsARB").value
    if not address:
        return ctypes.c_void_p()
    create = ctypes.CFUNCTYPE(*[ctypes.c_void_p] * 4)(address)
    return ctypes.c_void_p(create(device, None, (ctypes.c_int * len(_CORE_33))(*_CORE_33)))


def _require(success: object) -> None:
    if not success:
        raise NoContextError("cannot draw without OpenGL 3.1; install the graphics driver from the GPU's maker")
