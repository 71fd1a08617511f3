"""Reading a backdrop, and changes to it, from periods' levels."""

import numpy as np
from numpy.typing import NDArray

from ...core.frame import Floats
from ...engines.tiles import MEAN, QUIET
from .backdrop import Backdrop, Steady
from .floor import LASTING_PERIODS, floor_under, quietest, smoothed
from .leakage import leaked, lengths_of, starts_of
from .noise import level_reached

STILL_PERIODS = 4
"""So long must a signal hold still to be steady."""
LEAST_RATIO = 1.9
"""Of its level to what was there before, in each of those periods."""
_FOOT = 1.4
_STILL_RANGE = 2.3
_CALM = 1.35
"""Where a period's mean is further above its quiet level, something is keyed or moving."""
_LINE_COLUMNS = 3
_SURE_DEVIATIONS = 4.5
_WORTH_FOLLOWING = 1.12


def learnt_backdrop(periods: Floats, count: float, wraps: bool) -> Backdrop:
    """What is there in all of these periods. `count` is how many independent powers a column has in them."""
    levels, is_quiet = quietest(periods[:, QUIET])
    bare = Backdrop(floor_under(levels, wraps), [], 1 + 1 / count**0.5)
    is_calm = (periods[:, MEAN] < _CALM * periods[:, QUIET]).mean(axis=0) >= 0.25
    # Under a burst only a few rows were quiet.
    of_all, of_few = (max(LEAST_RATIO, level_reached(count / fewer, 6.5)) for fewer in (1, min(8, max(1, count))))
    if not (is_new := levels > np.where(is_calm, of_all, of_few) * bare.floor).any():
        return bare
    is_still = is_calm & (is_quiet.mean(axis=0) >= 0.5)
    steadies = [
        each
        for each in _steadies(levels, is_new, bare, wraps)
        if each.core.stop - each.core.start <= _LINE_COLUMNS or is_still[each.core].mean() >= 0.5
    ]
    return Backdrop(bare.floor, steadies, bare.margin)


def new_steadies(scaled: Floats, periods: Floats, backdrop: Backdrop, wraps: bool) -> list[Steady]:
    """Those that have held still in these periods. `scaled` is their quiet levels at a gain of one."""
    least = scaled.min(axis=0)
    is_calm = (periods[:, MEAN] < _CALM * periods[:, QUIET]).all(axis=0)
    is_still = is_calm & (scaled.max(axis=0) < _STILL_RANGE * least)
    is_new = least > LEAST_RATIO * backdrop.allowed
    if not (is_new & is_still).any():
        return []
    found = _steadies(scaled.mean(axis=0), is_new, backdrop, wraps)
    return [each for each in found if is_still[each.core].mean() >= 0.9]


def _steadies(levels: Floats, is_new: NDArray[np.bool_], backdrop: Backdrop, wraps: bool) -> list[Steady]:
    """The signals in each raised stretch of columns that has a new one."""
    columns = np.flatnonzero(is_new | (levels > _FOOT * backdrop.allowed))
    places = backdrop.places[columns]
    starts = starts_of(places)
    is_wanted = np.repeat(np.logical_or.reduceat(is_new[columns], starts), lengths_of(starts, len(columns)))
    columns, places = columns[is_wanted], places[is_wanted]
    ratio, width = levels[columns] / backdrop.allowed[columns], int(backdrop.places[-1]) + 1
    is_core = ~leaked(np.zeros_like(columns), places, levels[columns], ratio, width, wraps)
    firsts = starts_of(places[is_core])
    cores = np.split(columns[is_core], firsts[1:])
    # A skirt goes with the nearest core.
    borders = [(below[-1] + above[0] + 1) // 2 for below, above in zip(cores, cores[1:], strict=False)]
    return [
        Steady(own, levels[own] - backdrop.expected[own], slice(int(core[0]), int(core[-1]) + 1))
        for core, own in zip(cores, np.split(columns, np.searchsorted(columns, borders)), strict=True)
        if len(core)
    ]


def gone_periods(periods: Floats, gains: Floats, backdrop: Backdrop, spread: float) -> NDArray[np.intp]:
    """By period and steady signal: for how many periods it has been missed, once that is sure, and else zero."""
    losses, doubt = backdrop.losses(periods, gains), _SURE_DEVIATIONS * spread / backdrop.clarities
    gone = (losses > np.maximum(0.5, doubt)).astype(np.intp)
    sums = np.cumsum(losses, axis=0, dtype=np.float64)
    recent = (sums[STILL_PERIODS:] - sums[:-STILL_PERIODS]) / STILL_PERIODS
    has_faded = (recent > np.maximum(0.7, doubt / STILL_PERIODS**0.5)) & (gone[STILL_PERIODS:] == 0)
    gone[STILL_PERIODS:][has_faded] = STILL_PERIODS
    return gone


def refreshed_backdrop(scaled: Floats, backdrop: Backdrop, wraps: bool) -> Backdrop | None:
    """Follows slow changes, up to the last of these quiet levels. It gives nothing if there are none to speak of."""
    recent = scaled[-LASTING_PERIODS:]
    ratios = np.sort(recent, axis=0)[len(recent) // 2] / backdrop.expected
    is_bare = (backdrop.expected == backdrop.floor) & (ratios < LEAST_RATIO)
    floor = smoothed(np.where(is_bare, ratios * backdrop.floor, backdrop.floor), wraps)
    steadies, moves = [], [float((floor / backdrop.floor).max()), float((backdrop.floor / floor).max())]
    for steady in backdrop.steadies:
        own = ratios[steady.columns]
        added = (own - 1) * backdrop.expected[steady.columns]
        # Only a column that is mostly this signal's tells its level, and only while no burst lies on it.
        is_told = (own < 4) & (2 * steady.level > (backdrop.expected - backdrop.floor)[steady.columns])
        level = np.where(is_told, np.maximum(steady.level + added, steady.level / 2), steady.level)
        if level.max() < (LEAST_RATIO - 1) * backdrop.floor[steady.top_column]:  # or it would never end
            level = steady.level
        steadies.append(Steady(steady.columns, level, steady.core))
        moves.append(1 + float(np.abs(level - steady.level).sum() / steady.level.sum()) / 2)
    return Backdrop(floor, steadies, backdrop.margin) if max(moves) > _WORTH_FOLLOWING else None
