"""GLFW windows with a GL context."""

import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ...core.errors import DeviceError, first_line
from . import current, wayland
from .features import VERSIONS

_VARIANT, _LIBRARY = "PYGLFW_LIBRARY_VARIANT", "PYGLFW_LIBRARY"


class NoDisplayError(DeviceError):
    """There is nowhere to open a window."""


@contextmanager
def _glfw_errors() -> Iterator[Callable[[], NoDisplayError]]:
    """glfw reports a failure by a warning and a false value."""

    def error() -> NoDisplayError:
        cause = str(complaints[0].message).partition(") ")[2].removeprefix("b").strip("'\"") if complaints else ""
        return NoDisplayError(
            f"cannot open a window ({cause if cause and 'detect' not in cause else 'there is no display'})"
        )

    with warnings.catch_warnings(record=True) as complaints:
        warnings.simplefilter("always")
        yield error


def _library_variant() -> str:
    """The glfw package has a library for each, and would choose by XDG_SESSION_TYPE alone, which is often unset."""
    session, has_x = os.environ.get("XDG_SESSION_TYPE"), bool(os.environ.get("DISPLAY"))
    if has_x:
        return "wayland" if session != "x11" and wayland.compositor() and not wayland.lacks_seat() else "x11"
    return "wayland" if session == "wayland" or os.environ.get("WAYLAND_DISPLAY") else "x11"


def choose_library() -> list[str]:
    """Sets the variables that the glfw package reads, unless the user has, and gives their names."""
    if sys.platform != "linux" or "glfw" in sys.modules or _VARIANT in os.environ:
        return []
    chosen = {_VARIANT: _library_variant()}
    spec = find_spec("glfw")
    bundled = spec and spec.origin and Path(spec.origin).parent / chosen[_VARIANT] / "libglfw.so"
    if _LIBRARY not in os.environ and bundled and bundled.is_file():
        chosen[_LIBRARY] = str(bundled)  # or it starts an interpreter to ask each library's version
    os.environ.update(chosen)
    return list(chosen)


def load_glfw() -> Any:
    ours = choose_library()
    try:
        import glfw
    except (ImportError, OSError) as error:
        raise NoDisplayError(f"cannot open a window ({first_line(error)})") from error
    finally:
        for name in ours:
            del os.environ[name]
    return glfw


def system() -> str:
    """Once GLFW is initialised: "x11", "wayland", "win32", "cocoa" or "null"."""
    glfw, names = load_glfw(), ("x11", "wayland", "win32", "cocoa", "null")
    if hasattr(glfw, "get_platform"):
        return next(name for name in names if getattr(glfw, f"PLATFORM_{name.upper()}") == glfw.get_platform())
    # GLFW 3.3, which is what a system without a wheel may have, is built for only one.
    return next((name for name in names if hasattr(glfw, f"get_{name}_window")), "null")


def check_display() -> None:
    if sys.platform == "darwin" and threading.current_thread() is not threading.main_thread():
        raise NoDisplayError("cannot open a window (macOS allows that only on the main thread)")
    glfw = load_glfw()
    if hasattr(glfw, "get_wayland_window") and not hasattr(glfw, "get_x11_window") and wayland.lacks_seat():
        raise NoDisplayError("cannot open a window (the Wayland compositor has no keyboard or mouse, which GLFW needs)")
    with _glfw_errors() as failure:
        if not glfw.init() or system() == "null":
            raise failure()


def clipboard_text() -> str:
    """Empty if it holds anything else."""
    with _glfw_errors():
        return (load_glfw().get_clipboard_string(None) or b"").decode(errors="replace")


def _set_hints(glfw: Any, version: tuple[int, int], visible: bool) -> None:
    has_profiles = version >= (3, 2)
    glfw.default_window_hints()
    for hint, value in (
        (glfw.CONTEXT_VERSION_MAJOR, version[0]),
        (glfw.CONTEXT_VERSION_MINOR, version[1]),
        (glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE if has_profiles else glfw.OPENGL_ANY_PROFILE),
        (glfw.OPENGL_FORWARD_COMPAT, has_profiles),
        (glfw.VISIBLE, visible),
        (glfw.SCALE_TO_MONITOR, True),
        (glfw.DEPTH_BITS, 0),
        (glfw.STENCIL_BITS, 0),
        (glfw.ALPHA_BITS, 0),
    ):
        glfw.window_hint(hint, value)
    glfw.window_hint_string(glfw.X11_CLASS_NAME, "fosphorpy")
    if system() == "wayland" and hasattr(glfw, "get_platform"):
        glfw.window_hint_string(glfw.WAYLAND_APP_ID, "fosphorpy")


def _create(glfw: Any, width: int, height: int, title: str, visible: bool) -> Any:
    for version in VERSIONS:
        with _glfw_errors() as failure:
            _set_hints(glfw, version, visible)
            window = glfw.create_window(width, height, title, None, None)
            glfw.default_window_hints()
            if window:
                return window
    hint = ", which LIBGL_ALWAYS_SOFTWARE=1 gives on the CPU" if sys.platform == "linux" else ""
    raise NoDisplayError(f"{failure()}; it needs OpenGL 3.1{hint}")


@contextmanager
def opened(width: int, height: int, title: str, visible: bool = True) -> Iterator[Any]:
    """A window whose context is current. GLFW stays initialised, since the caller may have windows too."""
    check_display()
    glfw = load_glfw()
    before = glfw.get_current_context()
    with current.set_aside():
        window = _create(glfw, width, height, title, visible)
        glfw.make_context_current(window)
        try:
            yield window
        finally:
            glfw.make_context_current(before)
            glfw.destroy_window(window)


@contextmanager
def hidden() -> Iterator[None]:
    with opened(64, 64, "fosphorpy", visible=False):
        yield
