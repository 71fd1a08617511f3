"""Telling a strong signal's skirts from signals. It looks at one row at a time."""

import numpy as np
from numpy.typing import NDArray

from ...core.frame import Floats

DEPTH = 100.0
"""A signal reaches as far as it is within this ratio of its top."""
_PROMINENCE = 10.0
"""What lies lower is a signal of its own only if it rises this far above the valley between them."""
_FRINGE = 12.0
"""Where a skirt sinks into the noise, it breaks into islands that stay under this multiple of it."""
_PASSES = 3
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
    is_above = is_low & (level > top * (breadth / distance) ** 2) & (ratio > _PROMINENCE)
    if is_above.any():
        is_above &= level > _PROMINENCE * _valleys(level, np.repeat(np.arange(len(starts)), lengths), index - top_at)
    is_leak = is_low & ~is_above
    if with_fringe:
        skirts = np.add.reduceat(is_leak, starts, dtype=np.intp)
        is_reached = _within_reach(line[starts], line[starts + lengths - 1], skirts // 2)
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
