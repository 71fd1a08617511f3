"""Thin owners of GL programs and textures."""

import ctypes
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.errors import DeviceError
from .features import check_fits, features
from .gl import GL, delete, generate, integers

_SHADERS = Path(__file__).parent / "shaders"
_SETTERS: dict[int, Any] = {1: GL.glUniform1f, 2: GL.glUniform2f, 4: GL.glUniform4f}
_FORMATS = {
    "float": (GL.GL_R32F, GL.GL_RED, GL.GL_FLOAT),
    "grey": (GL.GL_R8, GL.GL_RED, GL.GL_UNSIGNED_BYTE),
    "rgb": (GL.GL_RGB8, GL.GL_RGB, GL.GL_UNSIGNED_BYTE),
}


def new_shader(kind: int, source: bytes) -> int:
    shader, text = GL.glCreateShader(kind), ctypes.create_string_buffer(source)
    GL.glShaderSource(shader, 1, ctypes.pointer(ctypes.cast(text, ctypes.POINTER(ctypes.c_char))), None)
    return shader


def text_of(query: Any, name: int) -> bytes:
    """The start of a shader's source or of a log."""
    text = ctypes.create_string_buffer(300)
    query(name, len(text), None, text)
    return text.value


def _check(name: int, query: Any, status: int, log: Any) -> None:
    if not integers(query, name, status)[0]:
        raise DeviceError(f"the graphics driver refused a shader: {text_of(log, name)!r}")


class Program:
    """shaders/NAME.vert and NAME.frag. Its `values` are on texture unit 0 and its `maps` on unit 1."""

    def __init__(self, name: str, attributes: Sequence[str] = ()) -> None:
        self.id = GL.glCreateProgram()
        for place, attribute in enumerate(attributes):
            GL.glBindAttribLocation(self.id, place, attribute.encode())
        start = features().shader_header + (_SHADERS / "common.glsl").read_bytes()
        for kind, suffix in ((GL.GL_VERTEX_SHADER, "vert"), (GL.GL_FRAGMENT_SHADER, "frag")):
            shader = new_shader(kind, start + (_SHADERS / f"{name}.{suffix}").read_bytes())
            GL.glCompileShader(shader)
            _check(shader, GL.glGetShaderiv, GL.GL_COMPILE_STATUS, GL.glGetShaderInfoLog)
            GL.glAttachShader(self.id, shader)
            GL.glDeleteShader(shader)
        GL.glLinkProgram(self.id)
        _check(self.id, GL.glGetProgramiv, GL.GL_LINK_STATUS, GL.glGetProgramInfoLog)
        self._places: dict[str, int] = {}
        self._values: dict[str, Any] = {}
        self.use(values=0, maps=1)

    def use(self, **uniforms: int | tuple[float, ...]) -> None:
        GL.glUseProgram(self.id)
        for name, value in uniforms.items():
            if self._values.get(name) != value:
                self._values[name] = value
                if name not in self._places:
                    self._places[name] = GL.glGetUniformLocation(self.id, name.encode())
                if isinstance(value, int):
                    GL.glUniform1i(self._places[name], value)
                else:
                    _SETTERS[len(value)](self._places[name], *value)

    def delete(self) -> None:
        GL.glDeleteProgram(self.id)


class Texture:
    """Every method leaves it bound to the active unit. It is never filtered, since not every GPU filters floats."""

    def __init__(self, kind: str = "float") -> None:
        self.id = generate("Textures")
        self.width = self.height = 0
        self._internal, self._format, self._type = _FORMATS[kind]
        self.bind()
        for name in (GL.GL_TEXTURE_MIN_FILTER, GL.GL_TEXTURE_MAG_FILTER):
            GL.glTexParameteri(GL.GL_TEXTURE_2D, name, GL.GL_NEAREST)

    def bind(self) -> None:
        GL.glBindTexture(GL.GL_TEXTURE_2D, self.id)

    def resize(self, width: int, height: int) -> None:
        """Its content is undefined after a change. No unpack buffer may be bound."""
        if (width, height) != (self.width, self.height):
            check_fits(width, height)
            self.bind()
            self.width, self.height = width, height
            # Zeros, because a NaN left in a neighbouring texel would survive a weight of zero.
            blank = np.zeros(4 * width * height, np.uint8)
            GL.glTexImage2D(
                GL.GL_TEXTURE_2D, 0, self._internal, width, height, 0, self._format, self._type, _pointer(blank)
            )

    def write(self, first_row: int, rows: int, source: NDArray[Any] | int) -> None:
        """From an array, or from an offset in the unpack buffer that is bound."""
        self.bind()
        GL.glTexSubImage2D(
            GL.GL_TEXTURE_2D, 0, 0, first_row, self.width, rows, self._format, self._type, _pointer(source)
        )

    def delete(self) -> None:
        delete("Textures", self.id)


def _pointer(source: NDArray[Any] | int) -> ctypes.c_void_p:
    return ctypes.c_void_p(source if isinstance(source, int) else source.ctypes.data)
