"""Keeping text from being drawn over text. What lies on top stays, and a label under it goes whole."""

import copy
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .canvas import Canvas


def without_overprint(layers: list[Canvas]) -> list[Canvas]:
    """They come back to front. Those that lose nothing are the same objects."""
    edges = np.concatenate([_edges(layer) for layer in layers] + [np.empty((0, 4))])
    left, top, right, bottom = edges.T
    meets = (left[:, None] < right) & (left < right[:, None]) & (top[:, None] < bottom) & (top < bottom[:, None])
    is_hidden = np.triu(meets, 1).any(axis=1)
    kept, first = [], 0
    for layer in layers:
        first += len(layer.covers)
        hidden = is_hidden[first : (first := first + len(layer.labels))]
        kept.append(_without(layer, hidden.tobytes()) if hidden.any() else layer)
    return kept


@lru_cache(maxsize=32)
def _edges(layer: Canvas) -> NDArray[Any]:
    """Left, top, right and bottom of each of its panels, and then of each label."""
    rects = [*layer.covers, *map(layer.bounds, layer.labels)]
    return np.array([(rect.x, rect.y, rect.right, rect.bottom) for rect in rects]).reshape(-1, 4)


@lru_cache(maxsize=16)
def _without(layer: Canvas, hidden: bytes) -> Canvas:
    fewer = copy.copy(layer)
    fewer.labels = [label for label, is_hidden in zip(layer.labels, hidden, strict=True) if not is_hidden]
    return fewer
