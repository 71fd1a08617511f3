"""What is on the band while nothing happens: the floor, and signals that hold still, such as carriers."""

from dataclasses import dataclass

import numpy as np

from ...core.frame import Floats
from .floor import probes_of
from .leakage import DEPTH, Places

_HEADROOM = 2.0
"""A steady signal may grow by this much, or move by a column, before that counts as another signal."""
_NARROW_COLUMNS = 16


@dataclass(eq=False)
class SteadySignal:
    """It is followed period by period, and other signals are found on top of it."""

    columns: Places
    level: Floats
    """In each of those columns, over whatever else is there."""
    core: slice
    """The columns of the signal itself, without its skirts."""
    is_moving: bool = False
    """Whether its skirts were moving, as where a swaying signal turns."""

    @property
    def top_column(self) -> int:
        return int(self.columns[self.level.argmax()])

    def is_like(self, other: "SteadySignal") -> bool:
        shared = min(self.core.stop, other.core.stop) - max(self.core.start, other.core.start)
        widths = [each.core.stop - each.core.start for each in (self, other)]
        return shared > 0 and max(widths) <= 2 * shared + 2


def _beside(levels: Floats) -> Floats:
    """The higher of each column's neighbours."""
    padded = np.pad(levels, 1)
    return np.maximum(padded[:-2], padded[2:])


class Backdrop:
    """At a gain of one."""

    def __init__(self, floor: Floats, steadies: list[SteadySignal], margin: float) -> None:
        """`margin` allows for a floor that was learnt from few rows."""
        self.floor, self.steadies, self.margin = floor, steadies, margin
        self.expected, self.allowed = floor.copy(), floor * np.float32(margin)
        """A tile is loud against what is allowed."""
        is_seen = np.ones(len(floor), np.bool_)
        for steady in steadies:
            self.expected[steady.columns] += steady.level
            spread = np.zeros(len(floor), np.float32)
            spread[steady.columns] = steady.level
            main = _beside(np.where(4 * spread >= steady.level.max(), spread, 0))
            spread = np.maximum(spread, main)
            if steady.is_moving:
                spread = np.maximum(spread, _beside(_beside(main)) / np.float32(DEPTH))
            self.allowed += np.float32(_HEADROOM) * spread
            if np.count_nonzero(is_covered := spread > floor / 2) <= _NARROW_COLUMNS:
                is_seen &= ~is_covered
        self.probes = probes_of(floor)
        self.places = np.maximum(0, np.cumsum(is_seen) - 1)
        """Each column's, counting none that a carrier hides, so that a signal on both sides of one stays whole."""
