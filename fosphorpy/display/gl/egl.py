"""A GL context with no display and no surface, through EGL."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import CFUNCTYPE, POINTER, byref, c_int, c_uint, c_void_p
from functools import cache
from typing import Any

from . import current
from .features import VERSIONS

_PLATFORM_DEVICE, _PLATFORM_SURFACELESS = 0x313F, 0x31DD
_OPENGL_API, _NONE = 0x30A2, 0x3038
_CONFIG = (0x3033, 1, 0x3040, 8, _NONE)  # SURFACE_TYPE: PBUFFER_BIT, RENDERABLE_TYPE: OPENGL_BIT
_MAJOR_VERSION, _MINOR_VERSION = 0x3098, 0x30FB


@cache
def library() -> Any:
    """None where the system has no EGL."""
    try:
        egl = ctypes.CDLL("libEGL.so.1")
    except OSError:
        return None
    egl.eglGetProcAddress.restype = egl.eglCreateContext.restype = c_void_p
    return egl


def _displays(egl: Any) -> Iterator[c_void_p]:
    """Each device, which needs no window system, and then Mesa's surfaceless platform."""
    get_display, query = (
        egl.eglGetProcAddress(b"eglGetPlatformDisplayEXT"),
        egl.eglGetProcAddress(b"eglQueryDevicesEXT"),
    )
    if not get_display:
        return
    devices, count = (c_void_p * 16)(), c_int()
    if query:
        CFUNCTYPE(c_uint, c_int, POINTER(c_void_p), POINTER(c_int))(query)(len(devices), devices, byref(count))
    places = [(_PLATFORM_DEVICE, device) for device in devices[: count.value]] + [(_PLATFORM_SURFACELESS, None)]
    for platform, native in places:
        display = c_void_p(CFUNCTYPE(c_void_p, c_uint, c_void_p, c_void_p)(get_display)(platform, native, None))
        # A display is never terminated: it is one for the whole process, and others may be using it.
        if display and egl.eglInitialize(display, None, None):
            yield display


def _new_context(egl: Any, display: c_void_p, config: c_void_p) -> int | None:
    """From 3.2 on, EGL gives the core profile unless it is asked for another."""
    for major, minor in VERSIONS:
        attributes = (c_int * 5)(_MAJOR_VERSION, major, _MINOR_VERSION, minor, _NONE)
        if context := egl.eglCreateContext(display, config, None, attributes):
            return context
    return None


@contextmanager
def windowless(renderer: str | None = None) -> Iterator[None]:
    """Makes a new context current, on the named renderer if one is given. The thread must have none."""
    egl = library()
    for display in _displays(egl) if egl else ():
        config, count = c_void_p(), c_int()
        egl.eglBindAPI(_OPENGL_API)
        egl.eglChooseConfig(display, (c_int * 5)(*_CONFIG), byref(config), 1, byref(count))
        context = c_void_p(count.value and _new_context(egl, display, config))
        if not context:
            continue
        try:
            if egl.eglMakeCurrent(display, None, None, context) and (
                renderer is None or renderer == current.renderer()
            ):
                yield
                return
        finally:
            egl.eglMakeCurrent(display, None, None, None)
            egl.eglDestroyContext(display, context)
            egl.eglReleaseThread()
    advice = "on Debian, install libegl1, libgl1 and libgl1-mesa-dri"
    if egl and any(_displays(egl)):
        advice = "the driver has less, and LIBGL_ALWAYS_SOFTWARE=1 draws on the CPU"
    raise current.NoContextError(f"cannot draw without OpenGL 3.1; {advice}")
