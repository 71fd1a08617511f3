"""Draws a scene into whichever framebuffer is bound, with the GL objects of one context."""

import ctypes
import secrets
from typing import NamedTuple, Protocol

import numpy as np

from ...core.frame import TRACES, Patch
from ..view import patches
from ..view.canvas import Rect
from ..view.layout import Pane
from ..view.scene import Scene
from ..view.theme import theme
from .gl import GL, delete, generate
from .objects import Program, Texture, new_shader, text_of
from .quads import Quads

_TRACE_SPANS = np.array([(row, 1) for row in range(len(TRACES))], np.int32)


class Sharing(Protocol):
    """Whoever writes into the renderer's staging buffer from outside GL."""

    def attach(self, gl_buffer: int) -> None: ...

    def detach(self) -> None: ...


class _Upload(NamedTuple):
    patch: Patch
    texture: Texture
    first_line: int = 0


class _PaneTextures:
    def __init__(self) -> None:
        self.density, self.traces, self.waterfall = Texture(), Texture(), Texture()
        self.shown: object = None
        """What the density and traces were last made for."""
        self.lines_for: object = None
        self.lines_kept = range(0)
        """The waterfall lines that are in the ring and final."""


class Renderer:
    """Use it only with its own context current, inside `state.borrowed()`."""

    def __init__(self) -> None:
        self.sharing: Sharing | None = None
        self._image, self._trace, self._quads = Program("image"), Program("trace"), Quads()
        self._no_vertices = generate("VertexArrays")
        self._maps, self._colormap = Texture("rgb"), ""
        self._maps.resize(256, 2)
        self._panes = [_PaneTextures(), _PaneTextures()]
        self._staging, self._staging_size = generate("Buffers"), 0
        # A new context can get a dead one's address and object names; only this mark tells them apart.
        self._mark_text = secrets.token_hex(8).encode()
        self._mark = new_shader(GL.GL_VERTEX_SHADER, self._mark_text)

    def alive(self) -> bool:
        """Whether the current context is still the one that holds these objects."""
        return bool(GL.glIsShader(self._mark)) and text_of(GL.glGetShaderSource, self._mark) == self._mark_text

    def share(self, sharing: Sharing | None) -> None:
        if self.sharing:
            self.sharing.detach()
        self.sharing, self._staging_size = sharing, 0

    def draw(self, scene: Scene, x: int = 0, y: int = 0) -> None:
        """At (x, y) from the framebuffer's bottom left."""
        layout = scene.layout
        size = layout.width, layout.height
        lines = patches.TimeLines(scene.frame.rows, scene.time) if layout.waterfall.height else None
        panes = list(zip(layout.panes, self._panes, strict=False))
        try:
            self._upload(scene, [each for pane, kept in panes for each in self._wanted(scene, pane, kept, lines)])
        except BaseException:
            for kept in self._panes:
                kept.shown = kept.lines_for = None
            raise
        self._bind_maps(scene.view.colormap)

        def clip(rect: Rect) -> None:
            inside = (min(rect.x, size[0]), min(rect.y, size[1]), min(rect.right, size[0]), min(rect.bottom, size[1]))
            left, top, right, bottom = map(int, inside)
            GL.glScissor(x + left, y + size[1] - bottom, right - left, bottom - top)

        whole, maps = Rect(0, 0, *size), theme(scene.view.colormap).maps
        GL.glViewport(x, y, *size)
        clip(whole)
        _clear(*scene.ink["ground"])
        GL.glBindVertexArray(self._no_vertices)
        for pane, kept in panes:
            if pane.spectrum.height and "density" not in scene.view.hide:
                self._draw_density(scene, pane, kept)
            if lines:
                if lines.first > lines.bottom or lines.stop == lines.first:
                    clip(pane.waterfall)
                    _clear(*maps[1, 0] / 255, 1)
                    clip(whole)
                self._draw_waterfall(scene, pane, kept, lines)
        GL.glEnable(GL.GL_BLEND)
        self._quads.draw(scene.under, size)
        GL.glBindVertexArray(self._no_vertices)
        for pane, kept in panes:
            if pane.spectrum.height:
                clip(pane.spectrum)
                self._draw_traces(scene, pane, kept)
        clip(whole)
        self._quads.draw(scene.over, size)

    def _bind_maps(self, colormap: str) -> None:
        GL.glActiveTexture(GL.GL_TEXTURE1)
        self._maps.bind()
        if colormap != self._colormap:
            self._maps.write(0, 2, theme(colormap).maps)
            self._colormap = colormap
        GL.glActiveTexture(GL.GL_TEXTURE0)

    def _wanted(self, scene: Scene, pane: Pane, kept: _PaneTextures, lines: patches.TimeLines | None) -> list[_Upload]:
        """Only what has changed since the last picture."""
        frame, wanted = scene.frame, []
        columns = patches.columns(pane, frame.axis)

        def want(layer: str, spans: np.ndarray, texture: Texture, height: int, first_line: int = 0) -> None:
            texture.resize(len(columns.firsts), height)
            wanted.append(_Upload(Patch(layer, columns.firsts, columns.size, spans), texture, first_line))

        shown = frame.epoch, frame.version, frame.axis, pane, _level_range(scene)
        if pane.spectrum.height and shown != kept.shown:
            spans = patches.level_lines(*_level_range(scene), frame.grid, int(pane.spectrum.height))[0]
            want("density", spans, kept.density, len(spans))
            want("traces", _TRACE_SPANS, kept.traces, len(TRACES))
            kept.shown = shown
        if lines:
            made_for = frame.epoch, frame.axis, pane, lines.length, lines.capacity
            have = kept.lines_kept if made_for == kept.lines_for else range(0)
            missing = [(lines.first, min(have.start, lines.stop)), (max(have.stop, lines.first), lines.stop)]
            for first, stop in missing if have else [(lines.first, lines.stop)]:
                if first < stop:
                    want(frame.rows.layer, lines.spans(first, stop), kept.waterfall, lines.capacity, first)
            kept.lines_for, kept.lines_kept = made_for, range(lines.first, min(lines.stop, lines.growing))
        return wanted

    def _upload(self, scene: Scene, uploads: list[_Upload]) -> None:
        if not uploads:
            return
        if self.sharing:
            self._prepare_staging(self.sharing, 4 * sum(upload.patch.size for upload in uploads))
        values = scene.frame.present([upload.patch for upload in uploads])
        GL.glBindBuffer(GL.GL_PIXEL_UNPACK_BUFFER, self._staging if values is None else 0)
        offset = 0
        for patch, texture, first_line in uploads:
            row, left = first_line % texture.height, len(patch.spans)
            while left:
                count = min(left, texture.height - row)
                texture.write(row, count, 4 * offset if values is None else values[offset:])
                row, left, offset = 0, left - count, offset + count * texture.width
        GL.glBindBuffer(GL.GL_PIXEL_UNPACK_BUFFER, 0)

    def _prepare_staging(self, sharing: Sharing, size: int) -> None:
        grow = size > self._staging_size
        if grow:
            sharing.detach()
            GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self._staging)
            GL.glBufferData(GL.GL_ARRAY_BUFFER, 2 * size, None, GL.GL_STREAM_COPY)
        GL.glFinish()  # the one way that every driver accepts of handing a buffer to OpenCL
        if grow:
            sharing.attach(self._staging)
            self._staging_size = 2 * size

    def _draw_image(
        self,
        scene: Scene,
        pane: Pane,
        rect: Rect,
        texture: Texture,
        rows: tuple[float, ...],
        **uniforms: int | tuple[float, ...],
    ) -> None:
        """`rows` are the texture's at the top and the bottom, then the first and last that hold anything."""
        columns = patches.columns(pane, scene.frame.axis)
        top, bottom, first, last = (row / texture.height for row in rows)
        self._image.use(
            size=(scene.layout.width, scene.layout.height),
            rect=(rect.x, rect.y, rect.right, rect.bottom),
            source=(columns.start / texture.width, top, columns.stop / texture.width, bottom),
            limits=(first, last),
            **uniforms,
        )
        texture.bind()
        GL.glDrawArrays(GL.GL_TRIANGLE_STRIP, 0, 4)

    def _draw_density(self, scene: Scene, pane: Pane, kept: _PaneTextures) -> None:
        cover = patches.level_lines(*_level_range(scene), scene.frame.grid, int(pane.spectrum.height))[1]
        rows = cover.stop, cover.start, 0.5, kept.density.height - 0.5
        self._draw_image(scene, pane, pane.spectrum, kept.density, rows, scale=(1.0, 0.0), which=0)

    def _draw_waterfall(self, scene: Scene, pane: Pane, kept: _PaneTextures, lines: patches.TimeLines) -> None:
        bottom = max(lines.bottom, lines.first)
        if lines.stop == lines.first or bottom >= lines.top:
            return
        rect = pane.waterfall._replace(height=pane.waterfall.height * (lines.top - bottom) / (lines.top - lines.bottom))
        # Line numbers grow without end, and a shader has only float32.
        origin = lines.first - lines.first % lines.capacity
        rows = tuple(line - origin for line in (lines.top, bottom, lines.first + 0.5, lines.stop - 0.5))
        low, high = scene.layout.dark_db, scene.layout.top_db
        scale = 1 / (high - low), (scene.shift_db - low) / (high - low)
        self._draw_image(scene, pane, rect, kept.waterfall, rows, scale=scale, which=1)

    def _draw_traces(self, scene: Scene, pane: Pane, kept: _PaneTextures) -> None:
        layout, rect, columns = scene.layout, pane.spectrum, patches.columns(pane, scene.frame.axis)
        per_column, per_db = rect.width / (columns.stop - columns.start), layout.y(1) - layout.y(0)
        mapping = per_column, rect.x + (0.5 - columns.start) * per_column, per_db, layout.y(scene.shift_db)
        self._trace.use(size=(layout.width, layout.height), mapping=mapping, half_width=(0.5 * layout.scale,))
        kept.traces.bind()
        for name in scene.traces:
            self._trace.use(row=TRACES.index(name), ink=scene.ink[name])
            GL.glDrawArraysInstanced(GL.GL_TRIANGLE_STRIP, 0, 4, len(columns.firsts) - 1)

    def delete(self) -> None:
        self.share(None)
        textures = [texture for kept in self._panes for texture in (kept.density, kept.traces, kept.waterfall)]
        owners: list[Program | Quads | Texture] = [self._image, self._trace, self._quads, self._maps, *textures]
        for owner in owners:
            owner.delete()
        delete("VertexArrays", self._no_vertices)
        delete("Buffers", self._staging)
        GL.glDeleteShader(self._mark)


def _level_range(scene: Scene) -> tuple[float, float]:
    """In dBFS."""
    return scene.layout.bottom_db - scene.shift_db, scene.layout.top_db - scene.shift_db


def _clear(*color: float) -> None:
    """Unlike glClear, this leaves the caller's clear colour alone."""
    GL.glClearBufferfv(GL.GL_COLOR, 0, (ctypes.c_float * 4)(*color))
