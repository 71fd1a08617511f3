"""The boxes round events on the waterfall, however many there are."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...triggers.trigger import Event
from .canvas import Canvas, Rect
from .event_table import EventTable
from .layout import Layout, TimeScale
from .scene import Scene
from .theme import faded, theme

_MOST_BOXES = 2000
_Stretches = tuple[tuple[float, float, int], ...]


def event_boxes(scene: Scene) -> list[Canvas]:
    layout, stretches = scene.layout, tuple(scene.stretches)
    layers = [_all_boxes(layout, scene.view.colormap, scene.time, stretches, scene.events)]
    if (chosen := scene.events.index_of(scene.ui.visited_event)) is not None:
        layers.append(canvas := Canvas(layout.font))
        indices, edges = _edges(layout, scene.time, stretches, scene.events)
        for left, top, right, bottom in edges[indices == chosen].tolist():
            canvas.outline(Rect(left, top, right - left, bottom - top), scene.ink["accent"], 2 * layout.hairline)
    return layers


def event_at(scene: Scene, x: float, y: float) -> Event | None:
    """The smallest whose box holds a place, so that one inside another can be chosen."""
    indices, edges = _edges(scene.layout, scene.time, tuple(scene.stretches), scene.events)
    (left, top, right, bottom), reach = edges.T, 2 * scene.layout.scale
    under = np.flatnonzero((left - reach <= x) & (x <= right + reach) & (top - reach <= y) & (y <= bottom + reach))
    areas = ((right - left) * (bottom - top))[under]
    return scene.events.event(indices[under[areas.argmin()]]) if len(under) else None


@lru_cache(maxsize=2)
def _edges(
    layout: Layout, time: TimeScale, stretches: _Stretches, table: EventTable
) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
    """The index of each box's event, and its left, top, right and bottom. A box stands a little off its event."""
    indices, edges, margin = [np.empty(0, np.intp)], [np.empty((0, 4))], 2 * layout.scale
    for first, last, offset in stretches:
        during = table.during(first + offset, last + offset)
        for column in layout.columns:
            shown = during[(table.lows[during] <= column.high_hz) & (table.highs[during] >= column.low_hz)]
            lows, highs = table.lows[shown], table.highs[shown]
            starts, stops = (np.clip(ends[shown] - offset, first, last) for ends in (table.starts, table.stops))
            exact = np.stack((column.x(lows), time.y(stops), column.x(highs), time.y(starts)), axis=1)
            plot = column.of(time.rect)
            lowest, highest = (plot.x + 1, plot.y + 1) * 2, (plot.right - 1, plot.bottom - 1) * 2
            edges.append(np.clip(exact + (-margin, -margin, margin, margin), lowest, highest))
            indices.append(shown)
    return np.concatenate(indices), np.rint(np.concatenate(edges)).astype(np.int64)


@lru_cache(maxsize=2)
def _all_boxes(layout: Layout, colormap: str, time: TimeScale, stretches: _Stretches, table: EventTable) -> Canvas:
    canvas, edges = Canvas(layout.font), _edges(layout, time, stretches, table)[1]
    alpha = 0.9 if len(edges) <= _MOST_BOXES else 0.4
    canvas.outlines(_merged(edges, time.rect), faded(theme(colormap).ink["mask"], alpha), layout.hairline)
    return canvas


def _merged(edges: NDArray[Any], plot: Rect) -> NDArray[Any]:
    """In a crowd, boxes grow to the lines of a grid, and those that are then alike are drawn as one."""
    step = 4
    while len(edges) > _MOST_BOXES:
        grown = np.hstack((edges[:, :2] // step, -(-edges[:, 2:] // step)))
        edges = step * grown[np.unique(grown @ (1 << 45, 1 << 30, 1 << 15, 1), return_index=True)[1]]
        step *= 2
    return np.clip(edges, (plot.x + 1, plot.y + 1) * 2, (plot.right - 1, plot.bottom - 1) * 2)
