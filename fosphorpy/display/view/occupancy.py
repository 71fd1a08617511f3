"""The occupancy trace on the spectrum, with its own scale."""

from functools import lru_cache, partial

import numpy as np

from ...core.frame import Floats, present_arrays
from ...core.levels import to_power
from .canvas import Canvas, Rect
from .layout import Layout
from .patches import Curves, Lines, Part
from .scene import Scene
from .theme import faded, theme

_ONE_LINE = np.array([(0, 1)], np.int32)


def percent_y(layout: Layout, percent: float) -> float:
    """The scale stays clear of the legend and the frame, so that 100% and 0% both show."""
    rect = layout.spectrum
    top, bottom = rect.y + min(32 * layout.scale, rect.height / 2), rect.bottom - min(9 * layout.scale, rect.height / 4)
    return bottom + percent / 100 * (top - bottom)


def curve(scene: Scene, shares: Floats, part: Part) -> Curves:
    layout, percents, (name, column, bins) = scene.layout, 100 * shares, part
    made_for = percents.tobytes(), scene.frame.axis, column
    # A layer holds powers and is presented in dB.
    present = partial(present_arrays, {"occupancy": to_power(percents)[None]})
    lines = Lines.whole(("occupancy", name), made_for, "occupancy", bins, _ONE_LINE)._replace(present=present)
    to_y = percent_y(layout, 1) - percent_y(layout, 0), percent_y(layout, 0)
    return Curves(lines, column.of(layout.spectrum), to_y, [(0, scene.ink["occupancy"])])


@lru_cache(maxsize=8)
def scale_labels(layout: Layout, colormap: str) -> Canvas:
    """Inside the right edge, since the colour bar beyond it has percentages of its own."""
    canvas, ink, scale, right = Canvas(layout.font), theme(colormap).ink, layout.scale, layout.spectrum.right
    height = percent_y(layout, 0) - percent_y(layout, 100)
    step = next((step for step in (25, 50, 100) if height * step / 100 >= 18 * scale), None)
    for percent in range(0, 101, step) if step else ():
        y, text = percent_y(layout, percent), f"{percent}%"
        width = layout.font.width(text) + 6 * scale
        canvas.box(Rect(right - 6 * scale - width, y - 7 * scale, width, 14 * scale), faded(ink["ground"], 0.75))
        canvas.box(Rect(right - 6 * scale, y, 6 * scale, layout.hairline), ink["occupancy"])
        canvas.text(right - 9 * scale, y, text, ink["occupancy"], 1)
    return canvas
