"""Drawing a scene with no window."""

import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ...core.errors import DeviceError
from ..view.scene import Scene
from . import cgl, current, egl, wgl, window
from .features import check_fits
from .gl import GL, generate

T = TypeVar("T")
_one_at_a_time = threading.Lock()


def render(scene: Scene) -> NDArray[np.uint8]:
    """Rows of RGB, from the top."""
    return in_context(lambda: _draw(scene))


def check_available(width: int, height: int) -> None:
    """Raises now what `render` would raise after a long run."""
    in_context(lambda: check_fits(width, height))


def in_context(work: Callable[[], T]) -> T:
    """Runs `work` with a new context current. The caller's own stays as it is."""
    windowless = {"win32": wgl.windowless, "darwin": cgl.windowless}.get(sys.platform, egl.windowless)

    def without_window() -> T:
        with windowless():
            return work()

    with _one_at_a_time:
        try:
            if current.find() is None:
                return without_window()
            with ThreadPoolExecutor(1, "fosphorpy-picture") as thread:  # a thread has only one current context
                return thread.submit(without_window).result()
        except current.NoContextError as error:
            try:
                with window.hidden():  # an X server may have GLX where there is no EGL
                    return work()
            except window.NoDisplayError:
                raise DeviceError(str(error)) from None


def bind_target(width: int, height: int) -> None:
    """A framebuffer to draw into. It goes with the context."""
    check_fits(width, height)
    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, generate("Framebuffers"))
    GL.glBindRenderbuffer(GL.GL_RENDERBUFFER, target := generate("Renderbuffers"))
    GL.glRenderbufferStorage(GL.GL_RENDERBUFFER, GL.GL_RGBA8, width, height)
    GL.glFramebufferRenderbuffer(GL.GL_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0, GL.GL_RENDERBUFFER, target)


def _draw(scene: Scene) -> NDArray[np.uint8]:
    from .renderer import Renderer
    from .state import borrowed

    width, height = scene.layout.width, scene.layout.height
    bind_target(width, height)
    with borrowed():
        Renderer().draw(scene)
    pixels = np.empty((height, width, 4), np.uint8)
    GL.glReadPixels(0, 0, width, height, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, pixels)
    return np.ascontiguousarray(pixels[::-1, :, :3])
