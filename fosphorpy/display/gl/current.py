"""The GL context of this thread, in the window system's own terms."""

import ctypes
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import c_void_p
from functools import cache, partial
from typing import Any, NamedTuple

from ...core.errors import DeviceError
from .gl import GL

APPLE_FRAMEWORK = "/System/Library/Frameworks/OpenGL.framework/OpenGL"
_LIBRARIES = {
    "win32": {"wgl": "opengl32.dll"},
    "darwin": {"cgl": APPLE_FRAMEWORK},
    "other": {"glx": "libGL.so.1", "egl": "libEGL.so.1"},
}
_GET_CONTEXT = {
    "wgl": "wglGetCurrentContext",
    "cgl": "CGLGetCurrentContext",
    "glx": "glXGetCurrentContext",
    "egl": "eglGetCurrentContext",
}
_GET_DISPLAY = {"wgl": "wglGetCurrentDC", "glx": "glXGetCurrentDisplay", "egl": "eglGetCurrentDisplay"}
_EGL_DRAW, _EGL_READ = 0x3059, 0x305A


class Context(NamedTuple):
    api: str
    handle: int
    display: int
    """The X or EGL display, the WGL device context, or the CGL share group."""


class NoContextError(DeviceError):
    """The system offers no OpenGL context without a window."""


@cache
def libraries() -> dict[str, Any]:
    """Those that this system has, by API."""
    found = {}
    for api, name in _LIBRARIES.get(sys.platform, _LIBRARIES["other"]).items():
        try:
            found[api] = ctypes.CDLL(name)
        except OSError:
            continue
    return found


def handle_from(function: Any, *args: Any) -> c_void_p:
    """Calls a function that returns a pointer, which ctypes would cut to 32 bits."""
    function.restype = c_void_p
    return c_void_p(function(*args))


def find() -> Context | None:
    for api, library in libraries().items():
        if handle := handle_from(getattr(library, _GET_CONTEXT[api])):
            if api == "cgl":
                display = handle_from(library.CGLGetShareGroup, handle)
            else:
                display = handle_from(getattr(library, _GET_DISPLAY[api]))
            return Context(api, handle.value or 0, display.value or 0)
    return None


def current() -> Context:
    if context := find():
        return context
    raise DeviceError("no OpenGL context is current on this thread")


def renderer() -> str:
    return ctypes.string_at(GL.glGetString(GL.GL_RENDERER)).decode(errors="replace")


def _binding(context: Context) -> tuple[Callable[..., object], tuple[c_void_p, ...]]:
    """The call that makes a context current, and its arguments for the present one. Nulls release it."""
    library, handle, display = libraries()[context.api], c_void_p(context.handle), c_void_p(context.display)
    if context.api == "cgl":
        return library.CGLSetCurrentContext, (handle,)
    if context.api == "wgl":
        return library.wglMakeCurrent, (display, handle)
    if context.api == "glx":
        drawn, read = handle_from(library.glXGetCurrentDrawable), handle_from(library.glXGetCurrentReadDrawable)
        return partial(library.glXMakeContextCurrent, display), (drawn, read, handle)
    drawn, read = (handle_from(library.eglGetCurrentSurface, which) for which in (_EGL_DRAW, _EGL_READ))
    return partial(library.eglMakeCurrent, display), (drawn, read, handle)


@contextmanager
def set_aside() -> Iterator[None]:
    """Inside, the thread has no context. Afterwards it has its own again, whichever toolkit made it."""
    context = find()
    if context is None:
        yield
        return
    make_current, handles = _binding(context)
    make_current(*[None] * len(handles))
    try:
        yield
    finally:
        make_current(*handles)
