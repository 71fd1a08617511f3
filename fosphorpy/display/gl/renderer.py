"""Draws a scene into whichever framebuffer is bound, with the GL objects of one context."""

import ctypes
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

from ...core.frame import Floats, Patch
from ..view.canvas import Rect
from ..view.patches import Curves, Image, Lines
from ..view.scene import Scene
from ..view.theme import theme
from .gl import GL, delete, generate
from .objects import Program, Texture, new_shader, text_of
from .quads import Quads


class Sharing(Protocol):
    """Whoever writes into the renderer's staging buffer from outside GL."""

    def attach(self, gl_buffer: int) -> None: ...

    def detach(self) -> None: ...


class _Upload(NamedTuple):
    patch: Patch
    texture: Texture
    first_line: int


class _Ring:
    def __init__(self) -> None:
        self.texture = Texture()
        self.made_for: object = None
        self.kept = range(0)
        """The lines that are in the texture and final."""


class Renderer:
    """Use it only with its own context current, inside `state.borrowed()`."""

    def __init__(self) -> None:
        self.sharing: Sharing | None = None
        self._image, self._trace, self._quads = Program("image"), Program("trace"), Quads()
        self._no_vertices, self._unread = generate("VertexArrays"), generate("Buffers")
        # The shaders work out their own corners, but a compatibility context may draw nothing without attribute 0.
        GL.glBindVertexArray(self._no_vertices)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self._unread)
        GL.glBufferData(GL.GL_ARRAY_BUFFER, 16, None, GL.GL_STATIC_DRAW)
        GL.glEnableVertexAttribArray(0)
        GL.glVertexAttribPointer(0, 1, GL.GL_FLOAT, False, 0, None)
        self._maps, self._colormap = Texture("rgb"), ""
        self._maps.resize(256, 2)
        self._rings: defaultdict[object, _Ring] = defaultdict(_Ring)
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
        size = scene.layout.width, scene.layout.height
        try:
            wanted = [each.lines for each in scene.images] + [each.lines for each in scene.curves]
            for present in dict.fromkeys(lines.present for lines in wanted):
                uploads = [upload for lines in wanted if lines.present is present for upload in self._missing(lines)]
                self._upload(present or scene.frame.present, uploads)
        except BaseException:
            for ring in self._rings.values():
                ring.made_for = None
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
        for image in scene.images:
            if image.backdrop:
                clip(image.backdrop)
                _clear(*maps[image.color_map, 0] / 255, 1)
                clip(whole)
            if image.rect.height:
                self._draw_image(image, size)
        GL.glEnable(GL.GL_BLEND)
        self._quads.draw(scene.under, size)
        GL.glBindVertexArray(self._no_vertices)
        for curves in scene.curves:
            clip(curves.rect)
            self._draw_curves(curves, size, scene.layout.scale)
        clip(whole)
        self._quads.draw(scene.over, size)

    def _bind_maps(self, colormap: str) -> None:
        GL.glActiveTexture(GL.GL_TEXTURE1)
        self._maps.bind()
        if colormap != self._colormap:
            self._maps.write(0, 2, theme(colormap).maps)
            self._colormap = colormap
        GL.glActiveTexture(GL.GL_TEXTURE0)

    def _missing(self, lines: Lines) -> Iterator[_Upload]:
        """Only what has changed since the last picture."""
        ring, bins, wanted = self._rings[lines.ring], lines.bins, lines.wanted
        ring.texture.resize(len(bins.firsts), lines.capacity)
        have = ring.kept if lines.made_for == ring.made_for else range(0)
        missing = [(wanted.start, min(have.start, wanted.stop)), (max(have.stop, wanted.start), wanted.stop)]
        for first, stop in missing if have else [(wanted.start, wanted.stop)]:
            if first < stop:
                yield _Upload(Patch(lines.layer, bins.firsts, bins.size, lines.spans(first, stop)), ring.texture, first)
        ring.made_for, ring.kept = lines.made_for, range(wanted.start, min(wanted.stop, lines.final))

    def _upload(self, present: Callable[[Sequence[Patch]], Floats | None], uploads: list[_Upload]) -> None:
        if not uploads:
            return
        if self.sharing:
            self._prepare_staging(self.sharing, 4 * sum(upload.patch.size for upload in uploads))
        values = present([upload.patch for upload in uploads])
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

    def _draw_image(self, image: Image, size: tuple[int, int]) -> None:
        lines, rect, texture = image.lines, image.rect, self._rings[image.lines.ring].texture
        # Line numbers grow without end, and a shader has only float32.
        origin = lines.wanted.start - lines.wanted.start % lines.capacity
        source = lines.bins.start - 0.5, image.top - origin - 0.5, lines.bins.stop - 0.5, image.bottom - origin - 0.5
        limits = lines.wanted.start - origin, lines.wanted.stop - 1 - origin
        corners = rect.x, rect.y, rect.right, rect.bottom
        self._image.use(size=size, rect=corners, source=source, limits=limits, scale=image.scale, which=image.color_map)
        texture.bind()
        GL.glDrawArrays(GL.GL_TRIANGLE_STRIP, 0, 4)

    def _draw_curves(self, curves: Curves, size: tuple[int, int], scale: float) -> None:
        bins, rect = curves.lines.bins, curves.rect
        per_bin = rect.width / (bins.stop - bins.start)
        mapping = per_bin, rect.x + (0.5 - bins.start) * per_bin, *curves.levels
        self._trace.use(size=size, mapping=mapping, half_width=(0.5 * scale,), has_holes=int(curves.has_holes))
        self._rings[curves.lines.ring].texture.bind()
        for line, ink in curves.inks:
            self._trace.use(row=line, ink=ink)
            GL.glDrawArraysInstanced(GL.GL_TRIANGLE_STRIP, 0, 4, len(bins.firsts) - 1)

    def delete(self) -> None:
        self.share(None)
        textures = [ring.texture for ring in self._rings.values()]
        owners: list[Program | Quads | Texture] = [self._image, self._trace, self._quads, self._maps, *textures]
        for owner in owners:
            owner.delete()
        delete("VertexArrays", self._no_vertices)
        delete("Buffers", self._staging)
        delete("Buffers", self._unread)
        GL.glDeleteShader(self._mark)


def _clear(*color: float) -> None:
    """Unlike glClear, this leaves the caller's clear colour alone."""
    GL.glClearBufferfv(GL.GL_COLOR, 0, (ctypes.c_float * 4)(*color))
