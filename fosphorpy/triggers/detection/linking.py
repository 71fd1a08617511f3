"""Which loud tiles hang together."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .leakage import Places

LINK_ROWS = 12
"""A signal is followed for this long under another's leakage."""
LEAK = -1


class Marks(NamedTuple):
    """Tiles in order of row, each with the number of what it belongs to, or LEAK."""

    row: Places
    column: Places
    node: Places

    def taken(self, which: NDArray[np.bool_] | Places) -> "Marks":
        return Marks(self.row[which], self.column[which], self.node[which])

    def followed_by(self, later: "Marks") -> "Marks":
        return Marks(*map(np.concatenate, zip(self, later, strict=True)))


NO_MARKS = Marks(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0, np.intp))


def roots_of(marks: Marks, nodes: int) -> Places:
    """For each node, the lowest that it is linked to by tiles that follow each other in a column."""
    row, column, node = marks.taken(np.argsort(marks.column.astype(np.uint16), kind="stable"))
    goes_on = (column[1:] == column[:-1]) & (row[1:] - row[:-1] <= 1)
    if not (is_own := node != LEAK).all():
        chain = np.cumsum(np.append(False, ~goes_on))[is_own]
        row, node = row[is_own], node[is_own]
        goes_on = (chain[1:] == chain[:-1]) & (row[1:] - row[:-1] <= LINK_ROWS)
    first, second = node[:-1][goes_on], node[1:][goes_on]
    roots = np.arange(nodes)
    while len(first):
        roots[np.maximum(first, second)] = np.minimum(first, second)
        while ((higher := roots[roots]) != roots).any():
            roots = higher
        first, second = roots[first], roots[second]
        is_apart = first != second
        first, second = first[is_apart], second[is_apart]
    return roots
