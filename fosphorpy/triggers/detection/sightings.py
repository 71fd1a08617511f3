"""The loud tiles of some rows, as runs, and as what they add to each signal."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.frame import Floats
from ...engines.tiles import Loud
from .backdrop import Backdrop
from .leakage import Places, leaked, lengths_of, splatter, starts_of
from .linking import LEAK, Marks
from .signal import KEPT_ROWS, Signal, Strip

_WEIGHT, _TOLL = 0.8, 1.6
"""A tile's evidence is the log-likelihood ratio of five times the noise against the noise, if that is positive."""
_FAINT = 12.0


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
    """Of the loud tiles, those that are no leakage make the `runs`."""

    def __init__(self, loud: Loud, gains: Floats, backdrop: Backdrop, tile_count: float, wraps: bool) -> None:
        """`gains` has one for each tile."""
        floor, allowed, expected = (
            each[loud.column] * gains for each in (backdrop.floor, backdrop.allowed, backdrop.expected)
        )
        places, width = backdrop.places[loud.column], int(backdrop.places[-1]) + 1
        mean = (loud.before + loud.power + loud.after) / np.float32(3)
        # Within a signal that crosses a carrier, the carrier's own tiles are loud and hold none of it.
        is_hidden = (mean < allowed) & (expected > 4 * floor)
        self._loud = loud
        self._level = np.where(is_hidden, mean, np.maximum(mean - expected, floor))
        own = np.flatnonzero(~is_hidden)
        level = self._level[own]
        self._is_skirt = np.zeros(len(mean), np.bool_)
        self._is_skirt[own] = leaked(loud.row[own], places[own], level, np.divide(level, floor[own]), width, wraps)
        own = own[~self._is_skirt[own]]

        starts = starts_of(loud.row[own] * (2 * width) + places[own])
        lengths = lengths_of(starts, len(own))
        ends = np.stack((loud.row[own[starts]], loud.column[own[starts]], loud.column[own[starts + lengths - 1]]))
        excess = np.stack((loud.before[own], loud.power[own], loud.after[own])) - expected[own]
        powers = np.add.reduceat(excess, starts, axis=1, dtype=np.float64)
        thrown = splatter(ends, powers, floor[own[starts]], len(backdrop.floor) if wraps else None)
        # The rows before and after a signal are loud only because they are next to it.
        is_on = (powers[1] > thrown * lengths) & (6 * powers[1] > powers.sum(axis=0))

        self._own = own = own[np.repeat(is_on, lengths)]
        """The tiles that are in the runs."""
        self.runs = Runs(ends[0], ends[1], ends[2], powers[1]).taken(np.flatnonzero(is_on))
        self.lengths = lengths[is_on]
        self._starts = np.cumsum(self.lengths) - self.lengths
        self._columns, self._peaks, self._noise = loud.column[own], loud.peak[own], floor[own]
        self._excess = loud.power[own] - expected[own]
        self._told = tile_count * np.maximum(0, np.float32(_WEIGHT) * loud.power / allowed - np.float32(_TOLL))
        self._is_faint = np.maximum.reduceat(mean[own] / allowed[own], self._starts) < _FAINT

    def marks(self, first_node: int) -> Marks:
        """One for every tile. Each run is a node."""

        def spread(of_runs: NDArray[Any], otherwise: Any) -> NDArray[Any]:
            values = np.full(len(self._level), otherwise)
            values[self._own] = np.repeat(of_runs, self.lengths)
            return values

        node = spread(first_node + np.arange(len(self.lengths)), np.intp(LEAK))
        power, is_faint = spread(self.runs.power, np.float32(0)), spread(self._is_faint, False)
        return Marks(self._loud.row, self._loud.column, node, self._level, power, is_faint, self._is_skirt)

    def evidence(self, doubted: Places) -> NDArray[np.float64]:
        """Of each run, without these tiles."""
        self._told[doubted] = 0
        return np.add.reduceat(self._told[self._own], self._starts, dtype=np.float64)

    def parts(self, owners: Places, evidence: NDArray[np.float64]) -> dict[int, Signal]:
        """By owner, of which each run has one, or else a negative number."""
        chosen = np.flatnonzero(owners >= 0)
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
        columns, tile_firsts = self._columns[tiles], tile_starts[firsts]
        lows, highs = np.minimum.reduceat(low, firsts), np.maximum.reduceat(high, firsts)
        weights = [self._excess[tiles], self._noise[tiles], None]
        profile_at, profiles = _packed(columns, lows, highs, lengths_of(tile_firsts, len(tiles)), weights)
        peaks = np.maximum.reduceat(self._peaks[tiles].astype(np.int64) << 16 | columns, tile_firsts)

        evidence = np.add.reduceat(evidence[chosen], firsts)
        facts = (
            owners[chosen[firsts]],
            first_rows,
            last_rows,
            low[firsts],
            high[firsts],
            power[firsts],
            evidence,
            peaks,
            lows,
        )
        parts = {}
        for number, fact in enumerate(zip(*(values.tolist() for values in facts), strict=True)):
            owner, first, last, low_at_first, high_at_first, power_at_first, its_evidence, peak, first_column = fact
            kept = min(KEPT_ROWS, last - first + 1)
            parts[owner] = Signal(
                first,
                last,
                onset=(first, low_at_first, high_at_first, power_at_first),
                evidence=its_evidence,
                peak=divmod(peak, 1 << 16),
                profile=Strip(first_column, profiles[:, profile_at[number] : profile_at[number + 1]]),
                series=Strip(last + 1 - kept, series[0, series_at[number + 1] - kept : series_at[number + 1]]),
            )
        return parts


def _packed(
    places: Places, firsts: Places, lasts: Places, counts: Places, weights: list[NDArray[np.floating] | None]
) -> tuple[list[int], NDArray[np.float64]]:
    """Sums of weights by place, for one owner after another; and where each owner's begin."""
    edges = np.append(0, np.cumsum(lasts - firsts + 1))
    packed = places + np.repeat(edges[:-1] - firsts, counts)
    return edges.tolist(), np.array([np.bincount(packed, each, edges[-1]) for each in weights], np.float64)
