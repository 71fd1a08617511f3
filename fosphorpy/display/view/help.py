"""The pages of help: every key and gesture."""

import math
from functools import lru_cache

from .canvas import Canvas, Rect
from .keys import GESTURES, SECTIONS
from .layout import Layout
from .theme import theme

_MOST_COLUMNS = 3
_GROUPS = {title: [(each.keys, each.words) for each in actions if each.keys] for title, actions in SECTIONS.items()}
_LINES = [line for title, lines in {**_GROUPS, "Mouse": list(GESTURES)}.items() for line in [("", title), *lines]]
"""A line with no keys is a heading."""


@lru_cache(maxsize=2)
def help_panel(layout: Layout, colormap: str, page: int) -> tuple[Canvas, int]:
    """One page of the help, counted from 1, and how many pages it takes."""
    ink, font = theme(colormap).ink, layout.font
    size, row = font.size, round(1.4 * font.size)
    keys_width = max(font.width(keys) for keys, _ in _LINES) + size
    column_width = keys_width + max(font.width(words) for _, words in _LINES) + 1.5 * size
    columns = min(max(1, int((layout.width - size) // column_width)), _MOST_COLUMNS)
    rows = min(math.ceil(len(_LINES) / columns) + 1, max(2, layout.height // row - 3))
    lines: list[tuple[str, str]] = []
    for line in _LINES:  # a heading does not end a column
        lines += [("", ""), line] if not line[0] and len(lines) % rows == rows - 1 else [line]
    pages = math.ceil(len(lines) / (rows * columns))
    lines = lines[(min(page, pages) - 1) * rows * columns :][: rows * columns]
    canvas, width, height = Canvas(font), columns * column_width + size, (rows + (2.5 if pages > 1 else 2)) * row
    left, top = max(0, layout.width - width) / 2, (layout.height - height) / 2
    canvas.panel(Rect(left, top, width, height), ink, size / 2)
    if pages > 1:
        footer = f"{min(page, pages)} of {pages}; a click turns the page"
        canvas.text(left + width / 2, top + height - 0.8 * row, footer, ink["dim"], 0.5)
    for number, (keys, words) in enumerate(lines):
        x, y = left + size + number // rows * column_width + keys_width, top + (number % rows + 1.5) * row
        canvas.text(x - size, y, keys, ink["accent"], 1)
        canvas.text(x, y, words, ink["text" if keys else "band"])
    return canvas, pages
