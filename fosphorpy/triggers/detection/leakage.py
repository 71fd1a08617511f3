"""Telling a strong signal's skirts from signals. It looks at one row at a time."""

import numpy as np
from numpy.typing import NDArray

from ...core.frame import Floats

DEPTH = 100.0
"""A signal reaches as far as it is within this ratio of its top."""
_PROMINENCE = 10.0
"""What lies lower is a signal of its own only if it rises this far above the valley between them."""
_LOBE = 8.0
"""A hump that is parted from the top by such a depth, and is this much lower, may be a sidelobe."""
_BARE_EDGE = 3
_FRINGE = 12.0
"""Where a skirt sinks into the noise, it breaks into islands that stay under this multiple of it."""
_PASSES = 3
_ABRUPT = 2.5
_SPLATTER = 0.15
"""The most that an abrupt change in a run's power throws into a tile one column away, as a share of that change."""
_MOST_SOURCES = 4
Places = NDArray[np.intp]


def starts_of(places: Places) -> Places:
    """Where each run of neighbours begins. The places are in order, and two may be the same."""
    is_start = np.ones(len(places), np.bool_)
    np.greater(places[1:], places[:-1] + 1, out=is_start[1:])
    return np.flatnonzero(is_start)


def lengths_of(starts: Places, total: int) -> Places:
    lengths = np.empty_like(starts)
    lengths[:-1], lengths[-1:] = starts[1:], total
    return lengths - starts


def leaked(rows: Places, places: Places, level: Floats, ratio: Floats, width: int, wraps: bool) -> NDArray[np.bool_]:
    """Which tiles hold only leakage. They are in order, with `places` from 0 to `width`; `ratio` is level over noise.

    With `wraps`, the band's two ends meet.
    """
    is_leak = np.zeros(len(rows), np.bool_)
    if not (is_strong := ratio > DEPTH).any():
        return is_leak
    has_strong = np.zeros(rows[-1] - rows[0] + 1, np.bool_)
    has_strong[rows[is_strong] - rows[0]] = True
    chosen = np.flatnonzero(has_strong[rows - rows[0]])
    line = rows[chosen] * (8 * width) + places[chosen]
    if wraps:
        near = max(1, width // 16)
        is_twice = np.isin(rows[chosen], rows[chosen][(places[chosen] < near) | (places[chosen] >= width - near)])
        line, chosen = np.concatenate((line, line[is_twice] + width)), np.concatenate((chosen, chosen[is_twice]))
        order = np.argsort(line, kind="stable")
        line, chosen = line[order], chosen[order]
    for number in range(_PASSES):  # a second signal in a run has skirts of its own
        found, has_second = _skirts(line, level[chosen], ratio[chosen], with_fringe=number == 0)
        is_leak[chosen[found]] = True
        if not has_second:
            break
        line, chosen = line[~found], chosen[~found]
    return is_leak


def _skirts(line: Places, level: Floats, ratio: Floats, with_fringe: bool) -> tuple[NDArray[np.bool_], bool]:
    """The leaks of each run's top, and whether anything that low is left."""
    starts = starts_of(line)
    lengths = lengths_of(starts, len(line))
    tops = np.maximum.reduceat(level, starts)
    top = np.repeat(tops, lengths)
    is_low = level * np.float32(DEPTH) < top
    if not is_low.any():
        return is_low, False
    index = np.arange(len(line))
    top_at = np.repeat(np.minimum.reduceat(np.where(level == top, index, len(line)), starts), lengths)
    # The spectrum of an abrupt edge falls with the square of the distance, and none falls more slowly.
    breadth = np.repeat(np.add.reduceat(level, starts) / tops, lengths)
    distance = np.maximum(1, np.abs(line - line[top_at]))
    envelope = top * (breadth / distance) ** 2
    is_above = is_low & (level > envelope) & (ratio > _PROMINENCE)
    # Skirts lie on both sides.
    first_high = np.minimum.reduceat(np.where(is_low, len(line), index), starts)
    last_high = np.maximum.reduceat(np.where(is_low, 0, index), starts)
    has_no_skirts = np.minimum(first_high - starts, starts + lengths - 1 - last_high) <= _BARE_EDGE
    may_be_clear = np.repeat(has_no_skirts, lengths) & (ratio > _PROMINENCE)
    is_leak = is_low
    if (is_above | (is_low & may_be_clear)).any() or len(starts_of(line[~is_low])) > len(starts):
        rise = level / _valleys(level, np.repeat(np.arange(len(starts)), lengths), index - top_at)
        is_apart = (rise > _PROMINENCE) & ((level > envelope) | (may_be_clear & (rise > np.minimum(ratio / 2, DEPTH))))
        is_above = is_low & is_apart & (ratio > _PROMINENCE)
        is_leak = is_low & ~is_above
        humps = np.flatnonzero(~is_leak)
        hump_starts = starts_of(line[humps])
        is_own = np.logical_or.reduceat((is_apart | (level * _LOBE > top))[humps], hump_starts)
        is_leak[humps] = ~np.repeat(is_own, lengths_of(hump_starts, len(humps)))
    if with_fringe:
        skirts = np.add.reduceat(is_leak, starts, dtype=np.intp)
        is_reached = _within_reach(line[starts], line[starts + lengths - 1], skirts - 2)
        is_leak |= np.repeat(is_reached & (np.maximum.reduceat(ratio, starts) < _FRINGE), lengths)
    return is_leak, bool(is_above.any())


def _valleys(level: Floats, run: Places, from_top: Places) -> NDArray[np.float64]:
    """The lowest level between each tile and the top of its run."""
    octaves, apart = np.log2(level), 1000.0 * run
    upwards = np.minimum.accumulate(np.where(from_top >= 0, octaves, 200) - apart) + apart
    downwards = np.minimum.accumulate((np.where(from_top <= 0, octaves, 200) + apart)[::-1])[::-1] - apart
    return np.asarray(np.exp2(np.minimum(upwards, downwards)))


def _within_reach(lows: Places, highs: Places, reaches: Places) -> NDArray[np.bool_]:
    """Whether each run comes that close to another."""
    is_reached = np.zeros(len(lows), np.bool_)
    is_reached[1:] = np.maximum.accumulate(highs + reaches)[:-1] >= lows[1:]
    is_reached[:-1] |= np.minimum.accumulate((lows - reaches)[::-1])[::-1][1:] <= highs[:-1]
    return is_reached


def splatter(runs: Places, powers: NDArray[np.floating], noise: Floats, circle: int | None) -> NDArray[np.float64]:
    """The most that each run's tiles can have from other runs that start or stop in its row.

    `runs` has their rows and their first and last columns; `powers` their sums in the rows before, their own and
    after. `circle` is the number of columns, if the band's ends meet.
    """
    row, low, high = runs
    most, least = powers.max(axis=0), powers.min(axis=0)
    thrown = np.zeros(len(row))
    sources = np.flatnonzero((most > _ABRUPT * least) & (most > DEPTH * noise))
    sources = sources[np.lexsort((-most[sources], row[sources]))]
    sources = sources[np.arange(len(sources)) - np.searchsorted(row[sources], row[sources]) < _MOST_SOURCES]
    if not len(sources):
        return thrown
    firsts, stops = np.searchsorted(row, row[sources]), np.searchsorted(row, row[sources], side="right")
    counts = stops - firsts
    source = np.repeat(sources, counts)
    target = np.arange(len(source)) + np.repeat(firsts - (np.cumsum(counts) - counts), counts)
    apart = np.abs(low[source] + high[source] - low[target] - high[target]) / 2
    if circle:
        apart = np.minimum(apart, circle - apart)
    spread = np.maximum(1, apart**2 - ((high[source] - low[source]) / 2) ** 2)
    is_weaker = _ABRUPT * most[target] < most[source]
    return thrown + np.bincount(target, is_weaker * _SPLATTER * most[source] / spread, len(row))
