"""The one typeface, and how wide text is in it."""

import threading
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Glyph(NamedTuple):
    coverage: NDArray[np.uint8]
    left: int
    top: int
    """From the baseline, so mostly negative."""
    advance: int


class Font:
    """Glyphs sit on whole pixels, which keeps small text crisp."""

    def __init__(self, size: int) -> None:
        import font_source_sans_pro
        from PIL import ImageFont

        self.size = size
        self.cap_height = round(0.66 * size)
        path = font_source_sans_pro.font_files_ttf["SourceSansPro"]
        self._face = ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)
        self._glyphs: dict[str, Glyph] = {}
        self._lock = threading.Lock()
        self.width = lru_cache(maxsize=1024)(self._width)

    def glyph(self, character: str) -> Glyph:
        if character not in self._glyphs:
            from PIL import Image, ImageDraw

            shown = character if character.isprintable() else "?"
            with self._lock:
                left, top, right, bottom = map(int, self._face.getbbox(shown, anchor="ls"))
                image = Image.new("L", (max(1, right - left), max(1, bottom - top)))
                ImageDraw.Draw(image).text((-left, -top), shown, 255, self._face, anchor="ls")
                self._glyphs[character] = Glyph(np.asarray(image), left, top, round(self._face.getlength(shown)))
        return self._glyphs[character]

    def _width(self, text: str) -> int:
        return sum(self.glyph(character).advance for character in text)

    def fit(self, text: str, width: float) -> str:
        """Cuts text short to fit."""
        if self.width(text) <= width:
            return text
        room = width - self.width("…")
        for count, character in enumerate(text):
            room -= self.glyph(character).advance
            if room < 0:
                return text[:count] + "…" if count else ""
        return text

    def wrap(self, text: str, width: float, most_lines: int) -> list[str]:
        """At spaces, or where a word is wider than a line, within it."""
        lines: list[str] = []
        while self.width(text) > width and len(lines) < most_lines - 1 and (start := self.fit(text, width)[:-1]):
            end = text.rfind(" ", 0, len(start) + 1)
            lines.append(text[:end] if end > 0 else start)
            text = text[len(lines[-1]) :].lstrip()
        return lines + [self.fit(text, width)] if text else lines


@lru_cache(maxsize=16)
def font(size: int) -> Font:
    return Font(size)
