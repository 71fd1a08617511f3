"""GLFW windows with a GL 3.3 core context."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ...core.errors import DeviceError, first_line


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


def check_display() -> None:
    try:
        import glfw
    except (ImportError, OSError) as error:
        raise NoDisplayError(f"cannot open a window ({first_line(error)})") from error
    with _glfw_errors() as failure:
        if not glfw.init() or glfw.get_platform() == glfw.PLATFORM_NULL:
            raise failure()


def _create(width: int, height: int, title: str, visible: bool) -> Any:
    check_display()
    import glfw

    with _glfw_errors() as failure:
        glfw.default_window_hints()
        for hint, value in (
            (glfw.CONTEXT_VERSION_MAJOR, 3),
            (glfw.CONTEXT_VERSION_MINOR, 3),
            (glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE),
            (glfw.OPENGL_FORWARD_COMPAT, True),
            (glfw.VISIBLE, visible),
            (glfw.SCALE_TO_MONITOR, True),
            (glfw.DEPTH_BITS, 0),
            (glfw.STENCIL_BITS, 0),
            (glfw.ALPHA_BITS, 0),
        ):
            glfw.window_hint(hint, value)
        glfw.window_hint_string(glfw.X11_CLASS_NAME, "fosphorpy")
        window = glfw.create_window(width, height, title, None, None)
        glfw.default_window_hints()
        if not window:
            raise failure()
    return window


@contextmanager
def opened(width: int, height: int, title: str, visible: bool = True) -> Iterator[Any]:
    """A window whose context is current. GLFW stays initialised, since the caller may have windows too."""
    window = _create(width, height, title, visible)
    import glfw

    before: Any = glfw.get_current_context()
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
