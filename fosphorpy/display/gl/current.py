"""The GL context of this thread, in the window system's own terms."""

import ctypes
import sys
from functools import cache
from typing import Any, NamedTuple

from ...core.errors import DeviceError
from .gl import GL


class Context(NamedTuple):
    api: str
    handle: int
    display: int
    """The X or EGL display, the WGL device context, or the CGL share group."""


_APIS = {
    "win32": [("wgl", "opengl32.dll", "wglGetCurrentContext", "wglGetCurrentDC")],
    "darwin": [
        ("cgl", "/System/Library/Frameworks/OpenGL.framework/OpenGL", "CGLGetCurrentContext", "CGLGetShareGroup")
    ],
    "other": [
        ("glx", "libGL.so.1", "glXGetCurrentContext", "glXGetCurrentDisplay"),
        ("egl", "libEGL.so.1", "eglGetCurrentContext", "eglGetCurrentDisplay"),
    ],
}


@cache
def _getters() -> list[tuple[str, Any, Any]]:
    found = []
    for api, name, *calls in _APIS.get(sys.platform, _APIS["other"]):
        try:
            library = ctypes.CDLL(name)
        except OSError:
            continue
        get_context, get_display = (getattr(library, call) for call in calls)
        get_context.restype = get_display.restype = ctypes.c_void_p
        found.append((api, get_context, get_display))
    return found


def find() -> Context | None:
    for api, get_context, get_display in _getters():
        if handle := get_context():
            return Context(api, handle, (get_display(ctypes.c_void_p(handle)) if api == "cgl" else get_display()) or 0)
    return None


def current() -> Context:
    if context := find():
        return context
    raise DeviceError("no OpenGL context is current on this thread")


def renderer() -> str:
    return ctypes.string_at(GL.glGetString(GL.GL_RENDERER)).decode(errors="replace")
