"""Drawing canvases: every shape and glyph is one instance of a quad."""

import ctypes
from collections.abc import Sequence
from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np

from ...core.frame import Floats
from ..view.canvas import GLYPH, Canvas
from ..view.font import Font
from .features import features
from .gl import GL, delete, generate
from .objects import Program, Texture

_ATTRIBUTES = ("ends", "detail", "tint")
_FLOATS = 4 * len(_ATTRIBUTES)
_ATLAS = 1024


class _FullError(Exception):
    pass


class Quads:
    """One context's program and atlas of glyphs. A canvas is turned into quads once, for as long as it lives."""

    def __init__(self) -> None:
        self._program, self._atlas = Program("quad", _ATTRIBUTES), Texture("grey")
        self._atlas.resize(_ATLAS, _ATLAS)
        self._vertex_array, self._buffer = generate("VertexArrays"), generate("Buffers")
        GL.glBindVertexArray(self._vertex_array)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self._buffer)
        for place in range(len(_ATTRIBUTES)):
            GL.glEnableVertexAttribArray(place)
            GL.glVertexAttribPointer(place, 4, GL.GL_FLOAT, False, 4 * _FLOATS, ctypes.c_void_p(16 * place))
            features().set_divisor(place, 1)
        self._empty_atlas()

    def _empty_atlas(self) -> None:
        self._glyphs: dict[tuple[int, str], tuple[float, ...]] = {}
        self._shelf = (0, 0, 0)
        self._words = lru_cache(maxsize=512)(self._set_words)
        self._canvases: WeakKeyDictionary[Canvas, Floats] = WeakKeyDictionary()

    def _glyph(self, font: Font, character: str) -> tuple[float, ...]:
        glyph = font.glyph(character)
        height, width = glyph.coverage.shape
        x, y, tallest = self._shelf
        if x + width > _ATLAS:
            x, y, tallest = 0, y + tallest, 0
        if y + height > _ATLAS:
            raise _FullError
        self._shelf = x + width, y, max(tallest, height)
        self._atlas.bind()
        GL.glTexSubImage2D(
            GL.GL_TEXTURE_2D, 0, x, y, width, height, GL.GL_RED, GL.GL_UNSIGNED_BYTE, glyph.coverage.tobytes()
        )
        corners = glyph.left, glyph.top, glyph.left + width, glyph.top + height
        self._glyphs[font.size, character] = quad = (*corners, GLYPH, 0, x, y, 0, 0, 0, 0, glyph.advance)
        return quad

    def _set_words(self, font: Font, text: str) -> Floats:
        quads = np.array([self._glyphs.get((font.size, c)) or self._glyph(font, c) for c in text], np.float32)
        quads[1:, 0:3:2] += np.cumsum(quads[:-1, _FLOATS:], axis=0)
        return quads[:, :_FLOATS]

    def _instances(self, canvas: Canvas) -> Floats:
        instances = self._canvases.get(canvas)
        if instances is None:
            instances = np.concatenate((np.array(canvas.shapes, np.float32).reshape(-1, _FLOATS), *canvas.shape_arrays))
            if labels := canvas.labels:
                places = np.array([(x, y, x, y, 0, 0, 0, 0, *color) for _, x, y, color in labels], np.float32)
                glyphs = np.concatenate([self._words(canvas.font, label.text) for label in labels])
                instances = np.concatenate(
                    (instances, glyphs + np.repeat(places, [len(each.text) for each in labels], axis=0))
                )
            self._canvases[canvas] = instances
        return instances

    def draw(self, canvases: Sequence[Canvas], size: tuple[int, int]) -> None:
        if not canvases:
            return
        try:
            parts = list(map(self._instances, canvases))
        except _FullError:  # after many changes of scale
            self._empty_atlas()
            parts = list(map(self._instances, canvases))
        instances = np.concatenate(parts)
        self._program.use(size=size)
        self._atlas.bind()
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self._buffer)
        GL.glBufferData(GL.GL_ARRAY_BUFFER, instances.nbytes, ctypes.c_void_p(instances.ctypes.data), GL.GL_STREAM_DRAW)
        GL.glBindVertexArray(self._vertex_array)
        GL.glDrawArraysInstanced(GL.GL_TRIANGLE_STRIP, 0, 4, len(instances))

    def delete(self) -> None:
        self._program.delete()
        self._atlas.delete()
        delete("VertexArrays", self._vertex_array)
        delete("Buffers", self._buffer)
