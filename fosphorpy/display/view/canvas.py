"""A list of flat shapes and text, in pixels from the top left, with the places that can be clicked."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .font import Font
from .theme import Color, faded

BOX, GLYPH, LINE, BAR = range(4)
"""The kinds of quad in display/gl/shaders/quad.frag."""


class Rect(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def bottom(self) -> float:
        return self.y + self.height

    def holds(self, x: float, y: float) -> bool:
        return self.x <= x < self.right and self.y <= y < self.bottom

    def meets(self, other: "Rect") -> bool:
        return self.x < other.right and other.x < self.right and self.y < other.bottom and other.y < self.bottom


class Label(NamedTuple):
    text: str
    x: int
    baseline: int
    color: Color


class Button(NamedTuple):
    rect: Rect
    name: object
    """None for a panel's background, which only keeps a click from going through."""
    press: Callable[[Any, bool], object]
    """Takes the `Actions`, and whether it was the secondary button."""


class Canvas:
    """Shapes are drawn in order, and then all text."""

    def __init__(self, font: Font) -> None:
        self.font = font
        self.shapes: list[tuple[float, ...]] = []
        self.shape_arrays: list[NDArray[np.float32]] = []
        """More shapes, a row for each."""
        self.labels: list[Label] = []
        self.buttons: list[Button] = []
        self.covers: list[Rect] = []
        """Where it hides the text of the layers under it."""

    def box(self, rect: Rect, color: Color, radius: float = 0) -> None:
        x, y, width, height = rect
        self.shapes.append((round(x), round(y), round(x + width), round(y + height), BOX, radius, 0, 0, *color))

    def panel(self, rect: Rect, ink: dict[str, Color], radius: float) -> None:
        self.box(Rect(rect.x - 1, rect.y - 1, rect.width + 2, rect.height + 2), ink["frame"], radius + 1)
        self.box(rect, faded(ink["panel"], 1), radius)
        self.covers.append(rect)

    def plate(self, rect: Rect, color: Color, radius: float = 0) -> None:
        """Behind a few words, with the picture showing through."""
        self.box(rect, color, radius)
        self.covers.append(rect)

    def lit_under(self, pointer: tuple[float, float] | None, ink: dict[str, Color]) -> "Canvas":
        """A layer that lights the button that a click would press."""
        lit, button = Canvas(self.font), pointer and self.button_at(*pointer)
        if button and button.name is not None:
            lit.box(button.rect, faded(ink["text"], 0.1), self.font.size / 4)
        return lit

    def button_at(self, x: float, y: float) -> Button | None:
        return next((button for button in self.buttons if button.rect.holds(x, y)), None)

    def outline(self, rect: Rect, color: Color, thickness: int) -> None:
        """Just outside the rectangle."""
        x, y, width, height = map(round, rect)
        for edge in (y - thickness, y + height):
            self.box(Rect(x - thickness, edge, width + 2 * thickness, thickness), color)
        for edge in (x - thickness, x + width):
            self.box(Rect(edge, y, thickness, height), color)

    def outlines(self, edges: NDArray[Any], color: Color, thickness: int) -> None:
        """Many at once, from rows of left, top, right and bottom."""
        left, top, right, bottom = edges.T
        for side in (
            (left - thickness, top - thickness, right + thickness, top),
            (left - thickness, bottom, right + thickness, bottom + thickness),
            (left - thickness, top, left, bottom),
            (right, top, right + thickness, bottom),
        ):
            details = np.tile((BOX, 0, 0, 0, *color), (len(edges), 1))
            self.shape_arrays.append(np.column_stack((*side, details)).astype(np.float32))

    def line(self, x0: float, y0: float, x1: float, y1: float, color: Color, width: float) -> None:
        self.shapes.append((x0, y0, x1, y1, LINE, width / 2, 0, 0, *color))

    def color_bar(self, rect: Rect, which: int) -> None:
        self.shapes.append((rect.x, rect.y, rect.right, rect.bottom, BAR, which, 0, 0, 1, 1, 1, 1))

    def text(self, x: float, y: float, text: str, color: Color, align: float = 0) -> float:
        """Centred on `y`. An `align` of 0 starts at `x`, 0.5 centres on it and 1 ends at it. Returns where it ends."""
        width = self.font.width(text)
        left = round(x - align * width)
        if text:
            self.labels.append(Label(text, left, math.floor(y + self.font.cap_height / 2 + 0.5), color))
        return left + width

    def bounds(self, label: Label) -> Rect:
        return Rect(
            label.x, label.baseline - self.font.cap_height, self.font.width(label.text), self.font.cap_height + 2
        )
