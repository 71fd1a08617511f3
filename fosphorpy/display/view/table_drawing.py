"""Drawing rows of text as a table, with as many columns as there is room for."""

import re
from typing import NamedTuple

from ...core.answers import Cells
from .canvas import Canvas, Rect
from .layout import Layout
from .scene import Scene
from .theme import Color

ROW_HEIGHT = 17
_LEAST_GAP, _MOST_GAP, _LEAST_NAME, _WIDEST_NAME = 10, 40, 70, 260
_NAME = "Name"


class Shape(NamedTuple):
    blocks: int
    """Side by side, each with the headings."""
    lines: int
    """In each block."""
    dropped_first: tuple[str, ...]
    """The columns that go where width is short."""
    role: str
    """The first column's ink."""


def row_height(layout: Layout) -> int:
    return round(ROW_HEIGHT * layout.scale)


def table_area(layout: Layout, rect: Rect) -> Rect:
    """As wide as the plots, or in a narrow picture as wide as that."""
    margin = round(3 * layout.scale)
    return rect if rect.width >= 520 * layout.scale else rect._replace(x=margin, width=layout.width - 2 * margin)


def scroll_thumb(canvas: Canvas, track: Rect, in_view: range, count: int, color: Color, scale: float) -> None:
    length = min(track.height, max(10 * scale, track.height * len(in_view) / count))
    top = track.y + (track.height - length) * in_view.start / (count - len(in_view))
    canvas.box(Rect(track.x + 2 * scale, top, 5 * scale, length), color, 2 * scale)


def _text(heading: str, cell: str) -> str:
    return cell if heading == _NAME else re.sub(r"-(?=\d)", "\N{MINUS SIGN}", cell)


def _widths(layout: Layout, rows: list[Cells], room: float, dropped_first: tuple[str, ...]) -> dict[str, float]:
    """Of the columns that fit. A long name gives way before any number does."""
    font, scale = layout.font, layout.scale
    widths: dict[str, float] = {
        heading: max(font.width(text) for text in [heading, *(_text(heading, row[heading]) for row in rows)])
        for heading in rows[0]
    }
    name_width = min(widths.get(_NAME, 0), _WIDEST_NAME * scale)
    if _NAME in widths:
        widths[_NAME] = min(name_width, max(_LEAST_NAME * scale, room / 7))

    def spare() -> float:
        return room - sum(widths.values()) - (len(widths) + 1) * _LEAST_GAP * scale

    for heading in dropped_first:
        if spare() < 0:
            widths.pop(heading, None)
    if _NAME in widths:
        widths[_NAME] = max(0, min(name_width, widths[_NAME] + spare()))
    return widths


def draw_table(scene: Scene, rect: Rect, rows: list[Cells], shape: Shape, note: str) -> tuple[Canvas, list[Rect]]:
    """The canvas, and where each row is. A `note` follows the rows."""
    layout, ink, (blocks, lines, dropped_first, role) = scene.layout, scene.ink, shape
    canvas, area, height, places = Canvas(layout.font), table_area(layout, rect), row_height(layout), []
    block_width = area.width / blocks
    canvas.outline(area, ink["frame"], layout.hairline)
    widths = _widths(layout, rows, block_width, dropped_first) if rows else {}
    gap = min(_MOST_GAP * layout.scale, (block_width - sum(widths.values())) / (len(widths) + 1))

    def write(place: Rect, cells: Cells, first_role: str, other_role: str) -> None:
        x, y = place.x + min(gap, _LEAST_GAP * layout.scale), place.y + height / 2
        for number, (heading, width) in enumerate(widths.items()):
            text = _text(heading, cells[heading])
            if number:
                canvas.text(x + width, y, text, ink[other_role], 1)
            else:
                canvas.text(x, y, layout.font.fit(text, width), ink[first_role])
            x += width + gap

    if rows:
        canvas.box(area._replace(height=height), ink["panel"])
    is_rough = scene.examined.active and scene.examined.exact < 1
    for number, cells in enumerate(rows):
        block, line = divmod(number, lines)
        places.append(Rect(area.x + block * block_width, area.y + (line + 1) * height, block_width, height))
        if line == 0:
            write(places[-1]._replace(y=area.y), {heading: heading for heading in widths}, "dim", "dim")
        write(places[-1], cells, role, "alert" if is_rough else "text")
    y = area.y + (lines + 1.5 if rows else 0.5) * height
    if y + height / 2 <= area.bottom + 1:
        pad = _LEAST_GAP * layout.scale
        canvas.text(area.x + pad, y, layout.font.fit(note, area.width - 2 * pad), ink["dim"])
    return canvas, places
