"""Which loud tiles hang together."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.frame import Floats
from .backdrop import SteadySignal
from .leakage import Places

LINK_ROWS = 12
"""A signal is followed for this long under another's leakage."""
_FADE_ROWS = 5
"""And a faint one for this long under the noise."""
_MOVE_COLUMNS = 2
_HIDING = 0.1
_ANOTHER = 30.0
"""What comes out from under leakage so much stronger or weaker is another signal."""
_SKIRT_ROWS, _FLICKER = 5, 8.0
LEAK = -1


class Marks(NamedTuple):
    """Tiles, each with the number of what it belongs to, or LEAK."""

    row: Places
    column: Places
    node: Places
    level: Floats
    power: Floats
    is_faint: NDArray[np.bool_]
    """These two are of its run."""
    is_skirt: NDArray[np.bool_]

    @classmethod
    def of(cls, steady: SteadySignal, stop_row: int, node: int, gain: float) -> "Marks":
        """As if a steady signal had been loud in the last few rows."""
        is_skirt = (steady.columns < steady.core.start) | (steady.columns >= steady.core.stop)
        rows = np.repeat(np.arange(stop_row - _SKIRT_ROWS, stop_row), len(is_skirt))
        level = steady.level * np.float32(gain)
        row = (
            steady.columns,
            np.where(is_skirt, LEAK, node),
            level,
            np.full_like(level, level.sum()),
            ~is_skirt,
            is_skirt,
        )
        marks = cls._make((rows, *(np.tile(values, _SKIRT_ROWS) for values in row)))
        return marks.taken(marks.is_skirt | (rows == stop_row - 1))

    @classmethod
    def beside(cls, steady: SteadySignal, stop_row: int, node: int) -> "Marks":
        """Where a steady signal that moves off is first seen."""
        low, high = steady.core.start - _MOVE_COLUMNS, steady.core.stop + _MOVE_COLUMNS
        columns = np.r_[max(0, low) : steady.core.start, steady.core.stop : high]
        rows, nodes = np.full_like(columns, stop_row - 1), np.full_like(columns, node)
        zeros, unset = np.zeros(len(columns), np.float32), np.zeros(len(columns), np.bool_)
        return cls(rows, columns, nodes, level=zeros, power=zeros, is_faint=unset, is_skirt=unset)

    def taken(self, which: NDArray[np.bool_] | Places) -> "Marks":
        return Marks._make(values[which] for values in self)

    def by_column(self) -> Places:
        """The order that takes each column's together, given that they are in order of row."""
        return np.argsort(self.column.astype(np.uint16), kind="stable")

    def followed_by(self, later: "Marks") -> "Marks":
        return Marks._make(np.append(self[field], later[field]) for field in range(len(self)))


NO_MARKS = Marks._make(np.empty(0, kind) for kind in 3 * [np.intp] + 2 * [np.float32] + 2 * [np.bool_])


def roots_of(marks: Marks, nodes: int) -> Places:
    """For each node, the lowest that it is linked to by tiles that follow each other. They are by column."""
    row, column, node, level, power, is_faint, _ = marks
    own = np.flatnonzero(node != LEAK)
    early, late = own[:-1], own[1:]
    rows = row[late] - row[early]
    goes_on = (rows <= 1) | ((rows <= _FADE_ROWS) & is_faint[early] & is_faint[late])
    if len(own) > 1 and len(own) < len(node):
        # Leakage hides a signal only if it is there all along, and not far below it.
        lowest = np.minimum.reduceat(level, own)[:-1]
        is_hidden = (late - early >= rows) & (lowest >= _HIDING * np.minimum(level[early], level[late]))
        is_alike = (power[early] < _ANOTHER * power[late]) & (power[late] < _ANOTHER * power[early])
        goes_on |= is_hidden & is_alike & (rows <= LINK_ROWS)
    goes_on &= column[late] == column[early]
    first, second = node[early[goes_on]], node[late[goes_on]]
    roots = np.arange(nodes)
    while len(first):
        roots[np.maximum(first, second)] = np.minimum(first, second)
        while ((higher := roots[roots]) != roots).any():
            roots = higher
        first, second = roots[first], roots[second]
        is_apart = first != second
        first, second = first[is_apart], second[is_apart]
    return roots


def flickering(marks: Marks) -> Places:
    """Tiles that passed for a signal where their column was mostly skirt just before. They are by column."""
    if np.count_nonzero(marks.is_skirt) < _SKIRT_ROWS:
        return np.empty(0, np.intp)
    first_row, own = marks.row.min(), np.flatnonzero(marks.node != LEAK)
    has_skirts = np.bincount(marks.row[marks.is_skirt] - first_row, minlength=marks.row.max() + 1 - first_row) > 0
    own = own[has_skirts[marks.row[own] - first_row]]
    places = (marks.column << 32) + (marks.row - first_row)
    skirts, octaves = places[marks.is_skirt], np.append(0, np.cumsum(np.log2(marks.level[marks.is_skirt]), dtype=float))
    start, stop = np.searchsorted(skirts, places[own] - LINK_ROWS), np.searchsorted(skirts, places[own])
    is_steady = stop - start >= _SKIRT_ROWS
    own, start, stop = own[is_steady], start[is_steady], stop[is_steady]
    return own[marks.level[own] < _FLICKER * np.exp2((octaves[stop] - octaves[start]) / (stop - start))]
