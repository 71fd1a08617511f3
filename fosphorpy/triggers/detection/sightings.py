"""The loud tiles of some rows, as runs, and as what they add to each signal."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.frame import Floats
from ...engines.tiles import Loud
from .backdrop import Backdrop
from .leakage import Places, leaked, lengths_of, starts_of
from .signal import KEPT_ROWS, Signal, Strip

_WEIGHT, _TOLL = 0.8, 1.6
"""A tile's evidence is the log-likelihood ratio of five times the noise against the noise, if that is positive."""


class Runs(NamedTuple):
    """Neighbouring tiles of one row, in order."""

    row: Places
    low: Places
    high: Places
    power: NDArray[np.floating]

    def since(self, row: int) -> "Runs":
        return self.taken(slice(np.searchsorted(self.row, row), None))

    def taken(self, which: slice | Places) -> "Runs":
        return Runs(self.row[which], self.low[which], self.high[which], self.power[which])

    def followed_by(self, later: "Runs") -> "Runs":
        return Runs._make(np.concatenate(pair) for pair in zip(self, later, strict=True))


NO_RUNS = Runs(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0))


class Sightings:
    def __init__(self, loud: Loud, gains: Floats, backdrop: Backdrop, tile_count: float, wraps: bool) -> None:
        """`gains` has one for each tile."""
        allowed, width = backdrop.allowed[loud.column] * gains, int(backdrop.places[-1]) + 1
        places, expected = backdrop.places[loud.column], backdrop.expected[loud.column] * gains
        level = np.maximum(loud.level - expected, backdrop.floor[loud.column] * gains)
        # Between two parts of a signal, a carrier's own tiles may be loud. They hold none of it.
        is_hidden = (loud.level < allowed) & (expected > 4 * backdrop.floor[loud.column] * gains)
        level[is_hidden] = 1e-30
        self.is_leak = is_hidden | leaked(loud.row, places, level, level / allowed, width, wraps)
        if self.is_leak.any():
            own = np.flatnonzero(~self.is_leak)
            loud, places, gains, allowed, expected = (
                loud.taken(own),
                places[own],
                gains[own],
                allowed[own],
                expected[own],
            )
        self._tiles, self._noise, self._excess = loud, backdrop.floor[loud.column] * gains, loud.power - expected
        self._starts = starts = starts_of(loud.row * (2 * width) + places)
        self.lengths = lengths_of(starts, len(places))
        power = np.add.reduceat(self._excess, starts, dtype=np.float64)
        self.runs = Runs(loud.row[starts], loud.column[starts], loud.column[starts + self.lengths - 1], power)
        # The rows before and after a signal are loud only because they are next to it.
        self._is_on = (power > 0) & (2 * power > np.add.reduceat(loud.level - expected, starts, dtype=np.float64))
        told = np.maximum(0, np.float32(_WEIGHT) * loud.power / allowed - np.float32(_TOLL))
        self.evidence = tile_count * np.add.reduceat(told, starts, dtype=np.float64) * self._is_on

    def parts(self, owners: Places, row_samples: int, spill_samples: int) -> dict[int, Signal]:
        """By owner, of which each run has one, or else a negative number."""
        chosen = np.flatnonzero(self._is_on & (owners >= 0))
        if not len(chosen):
            return {}
        chosen = chosen[np.argsort(owners[chosen], kind="stable")]
        row, low, high, power = self.runs.taken(chosen)
        firsts = np.flatnonzero(np.diff(owners[chosen], prepend=-1))
        counts = lengths_of(firsts, len(chosen))
        first_rows, last_rows = row[firsts], row[firsts + counts - 1]
        series_at, series = _packed(row, first_rows, last_rows, counts, [power])

        lengths = self.lengths[chosen]
        tile_starts = np.cumsum(lengths) - lengths
        tiles = np.arange(lengths.sum()) + np.repeat(self._starts[chosen] - tile_starts, lengths)
        columns, tile_firsts = self._tiles.column[tiles], tile_starts[firsts]
        lows, highs = np.minimum.reduceat(low, firsts), np.maximum.reduceat(high, firsts)
        weights = [self._excess[tiles], self._noise[tiles], None]
        profile_at, profiles = _packed(columns, lows, highs, lengths_of(tile_firsts, len(tiles)), weights)
        peaks = np.maximum.reduceat(self._tiles.peak[tiles].astype(np.int64) << 16 | columns, tile_firsts)

        evidence = np.add.reduceat(self.evidence[chosen], firsts)
        facts = owners[chosen[firsts]], first_rows, last_rows, low[firsts], high[firsts], evidence, peaks, lows
        parts = {}
        for number, fact in enumerate(zip(*(values.tolist() for values in facts), strict=True)):
            owner, first, last, onset_low, onset_high, its_evidence, peak, first_column = fact
            kept = min(KEPT_ROWS, last - first + 1)
            parts[owner] = Signal(
                first,
                last,
                first * row_samples,
                (last + 1) * row_samples + spill_samples,
                (first, onset_low, onset_high),
                its_evidence,
                divmod(peak, 1 << 16),
                Strip(first_column, profiles[:, profile_at[number] : profile_at[number + 1]]),
                Strip(last + 1 - kept, series[0, series_at[number + 1] - kept : series_at[number + 1]]),
            )
        return parts


def _packed(
    places: Places, firsts: Places, lasts: Places, counts: Places, weights: list[NDArray[np.floating] | None]
) -> tuple[list[int], NDArray[np.float64]]:
    """Sums of weights by place, for one owner after another; and where each owner's begin."""
    edges = np.append(0, np.cumsum(lasts - firsts + 1))
    packed = places + np.repeat(edges[:-1] - firsts, counts)
    return edges.tolist(), np.array([np.bincount(packed, each, edges[-1]) for each in weights], np.float64)
