"""What the current context offers. Drawing needs OpenGL 3.1 with instanced arrays, as a Raspberry Pi has."""

import ctypes
import re
from functools import lru_cache
from typing import Any, NamedTuple

from ...core.errors import DeviceError
from . import current
from .gl import GL, integers

VERSIONS = ((3, 3), (3, 1))
"""To ask for, in this order. The first is a core profile, and macOS has nothing between that and 2.1."""


class Features(NamedTuple):
    shader_header: bytes
    samplers: bool
    set_divisor: Any
    largest_side: int
    """Of a texture or a picture."""


def version_text() -> str:
    return ctypes.string_at(GL.glGetString(GL.GL_VERSION)).decode(errors="replace")


def features() -> Features:
    """Raises if they are too few."""
    return _features(current.renderer(), version_text())


@lru_cache(maxsize=8)
def _features(renderer: str, text: str) -> Features:
    match = re.match(r"(\d+)\.(\d+)", text)  # "OpenGL ES 3.1" is another language
    version = (int(match[1]), int(match[2])) if match else (0, 0)
    if version < VERSIONS[-1]:
        raise DeviceError(f"drawing needs OpenGL 3.1, and {renderer} offers {text}; see fosphorpy --doctor")
    side = min(integers(GL.glGetIntegerv, name)[0] for name in (GL.GL_MAX_TEXTURE_SIZE, GL.GL_MAX_RENDERBUFFER_SIZE))
    if version >= VERSIONS[0]:
        return Features(b"#version 330 core\n", True, GL.glVertexAttribDivisor, side)
    count = integers(GL.glGetIntegerv, GL.GL_NUM_EXTENSIONS)[0]
    extensions = {ctypes.string_at(GL.glGetStringi(GL.GL_EXTENSIONS, number)) for number in range(count)}
    if b"GL_ARB_instanced_arrays" not in extensions:
        raise DeviceError(f"drawing needs OpenGL 3.3 or GL_ARB_instanced_arrays, and {renderer} has neither")
    from OpenGL.platform import PLATFORM

    # PyOpenGL's raw layer cannot look an extension up by itself.
    address = ctypes.cast(PLATFORM.getExtensionProcedure(b"glVertexAttribDivisorARB"), ctypes.c_void_p).value
    set_divisor = PLATFORM.functionTypeFor(PLATFORM.GL)(None, ctypes.c_uint, ctypes.c_uint)(address)
    return Features(b"#version 140\n", b"GL_ARB_sampler_objects" in extensions, set_divisor, side)


def check_fits(width: int, height: int) -> None:
    """GL itself would go on, and draw something else."""
    if max(width, height) > (side := features().largest_side):
        raise DeviceError(f"{current.renderer()} draws at most {side} pixels a side; take a smaller size")
