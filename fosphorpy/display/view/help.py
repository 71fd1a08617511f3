"""The pages of help."""

import math
from functools import lru_cache

from .canvas import Canvas, Rect
from .keys import HELP
from .layout import Layout
from .theme import faded, theme


@lru_cache(maxsize=2)
def help_panel(layout: Layout, colormap: str, page: int) -> tuple[Canvas, int]:
    """One page of the help, counted from 1, and how many pages it takes."""
    ink, font, entries = theme(colormap).ink, layout.font, HELP
    size, row = font.size, round(1.4 * font.size)
    keys_width = max(font.width(keys) for keys, _ in entries) + size
    column_width = keys_width + max(font.width(words) for _, words in entries) + 1.5 * size
    columns = min(max(1, int((layout.width - size) // column_width)), 3 if layout.height < 24 * row else 2)
    rows = min(math.ceil(len(entries) / columns), max(1, layout.height // row - 3))
    pages = math.ceil(len(entries) / (rows * columns))
    entries = entries[(min(page, pages) - 1) * rows * columns :][: rows * columns]
    canvas, width, height = Canvas(font), columns * column_width + size, (rows + (2.5 if pages > 1 else 2)) * row
    left, top = max(0, layout.width - width) / 2, (layout.height - height) / 2
    canvas.box(Rect(left, top, width, height), faded(ink["panel"], 0.97), size / 2)
    if pages > 1:
        canvas.text(left + width / 2, top + height - 0.8 * row, f"{page} of {pages}; ? turns the page", ink["dim"], 0.5)
    for number, (keys, words) in enumerate(entries):
        x, y = left + size + number // rows * column_width + keys_width, top + (number % rows + 1.5) * row
        canvas.text(x - size, y, keys, ink["accent"], 1)
        canvas.text(x, y, words, ink["text"])
    return canvas, pages
