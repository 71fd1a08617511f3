"""Setting the GL state that drawing needs, and giving the caller's back."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .features import features
from .gl import GL, integers

_OFF = (
    GL.GL_DEPTH_TEST,
    GL.GL_STENCIL_TEST,
    GL.GL_CULL_FACE,
    GL.GL_RASTERIZER_DISCARD,
    GL.GL_FRAMEBUFFER_SRGB,
    GL.GL_COLOR_LOGIC_OP,
    GL.GL_SAMPLE_ALPHA_TO_COVERAGE,
    GL.GL_POLYGON_SMOOTH,
)
_TOGGLED = (GL.GL_BLEND, GL.GL_SCISSOR_TEST)
_UNPACK = {GL.GL_UNPACK_ALIGNMENT: 1} | dict.fromkeys(
    (GL.GL_UNPACK_ROW_LENGTH, GL.GL_UNPACK_SKIP_ROWS, GL.GL_UNPACK_SKIP_PIXELS, GL.GL_UNPACK_SWAP_BYTES), 0
)
_BLEND_FACTORS = (GL.GL_BLEND_SRC_RGB, GL.GL_BLEND_DST_RGB, GL.GL_BLEND_SRC_ALPHA, GL.GL_BLEND_DST_ALPHA)
_UNITS = (1, 0)


def _get(name: int, count: int = 1) -> list[int]:
    return integers(GL.glGetIntegerv, name)[:count]


@contextmanager
def borrowed() -> Iterator[None]:
    """Inside, unit 0 is active, the scissor test is on, and blending is set up but off."""
    for _ in range(8):  # an error that the caller left unread would be raised as ours
        if not GL.glGetError():
            break
    has_samplers = features().samplers
    enabled = [name for name in (*_OFF, *_TOGGLED) if GL.glIsEnabled(name)]
    unpack = {name: was for name, value in _UNPACK.items() if (was := _get(name)[0]) != value}
    calls: list[tuple[Any, list[int]]] = [
        (GL.glUseProgram, _get(GL.GL_CURRENT_PROGRAM)),
        (GL.glBindVertexArray, _get(GL.GL_VERTEX_ARRAY_BINDING)),
        (GL.glBindBuffer, [GL.GL_ARRAY_BUFFER, *_get(GL.GL_ARRAY_BUFFER_BINDING)]),
        (GL.glBindBuffer, [GL.GL_PIXEL_UNPACK_BUFFER, *_get(GL.GL_PIXEL_UNPACK_BUFFER_BINDING)]),
        (GL.glViewport, _get(GL.GL_VIEWPORT, 4)),
        (GL.glScissor, _get(GL.GL_SCISSOR_BOX, 4)),
        (GL.glColorMask, _get(GL.GL_COLOR_WRITEMASK, 4)),
        (GL.glPolygonMode, [GL.GL_FRONT_AND_BACK, *_get(GL.GL_POLYGON_MODE)]),
        (GL.glBlendFuncSeparate, [_get(name)[0] for name in _BLEND_FACTORS]),
        (GL.glBlendEquationSeparate, _get(GL.GL_BLEND_EQUATION_RGB) + _get(GL.GL_BLEND_EQUATION_ALPHA)),
    ]
    active = _get(GL.GL_ACTIVE_TEXTURE)
    for unit in _UNITS:
        GL.glActiveTexture(GL.GL_TEXTURE0 + unit)
        calls += [
            (GL.glActiveTexture, [GL.GL_TEXTURE0 + unit]),
            (GL.glBindTexture, [GL.GL_TEXTURE_2D, *_get(GL.GL_TEXTURE_BINDING_2D)]),
        ]
        if has_samplers:
            calls.append((GL.glBindSampler, [unit, *_get(GL.GL_SAMPLER_BINDING)]))
            GL.glBindSampler(unit, 0)
    calls.append((GL.glActiveTexture, active))
    try:
        for name in enabled:
            GL.glDisable(name)
        for name in unpack:
            GL.glPixelStorei(name, _UNPACK[name])
        GL.glEnable(GL.GL_SCISSOR_TEST)
        GL.glBindBuffer(GL.GL_PIXEL_UNPACK_BUFFER, 0)
        GL.glColorMask(True, True, True, True)
        GL.glPolygonMode(GL.GL_FRONT_AND_BACK, GL.GL_FILL)
        GL.glBlendEquation(GL.GL_FUNC_ADD)
        GL.glBlendFuncSeparate(GL.GL_SRC_ALPHA, GL.GL_ONE_MINUS_SRC_ALPHA, GL.GL_ZERO, GL.GL_ONE)
        yield
    finally:
        for name in _TOGGLED:
            GL.glDisable(name)
        for name in enabled:
            GL.glEnable(name)
        for name, was in unpack.items():
            GL.glPixelStorei(name, was)
        for call, args in calls:
            call(*args)
