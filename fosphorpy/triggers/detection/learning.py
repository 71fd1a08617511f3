"""Reading a backdrop, and changes to it, from periods' levels."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...core.frame import Floats
from ...core.levels import FLOOR_POWER
from ...engines.tiles import MEAN, PERIOD_ROWS, QUIET
from .backdrop import Backdrop, SteadySignal
from .floor import LASTING_PERIODS, floor_under, probes_of, quietest, smoothed, whole_band_gains
from .leakage import leaked, lengths_of, starts_of
from .noise import Noise, level_reached

STILL_PERIODS = 4
"""So long must a signal hold still to be steady."""
LEAST_RATIO = 1.9
"""Of its level to what was there before, in each of those periods."""
_FOOT = 1.4
_STILL_RANGE = 2.3
_CALM = 1.35
"""Where a period's mean is further above its quiet level, something is keyed or moving."""
LINE_COLUMNS = 3
_WORTH_FOLLOWING = 1.12
_PAUSE, _UNEVEN = 8.0, 200.0
_BAND_PARTS = 8
_SILENCE = 2 * FLOOR_POWER


def _without_dips(periods: Floats, spread: float) -> tuple[Floats, float]:
    """The periods to learn from, and what the floor in them must be multiplied by.

    A few in which the whole band is lower are a dropout, or a receiver that is settling. But if they are far lower and
    not silent, they are the pauses of a signal that fills the band.
    """
    quiet, middle = periods[:, QUIET], len(periods) // 2
    usual = np.sort(quiet, axis=0)[middle]
    probes = probes_of(usual)
    ratios, is_calm = quiet[:, probes] / usual[probes], periods[:, MEAN, probes] < _CALM * quiet[:, probes]
    depths = np.median(ratios, axis=1)
    # A dip of a row or two shows in some columns and not in others, but all over the band.
    parts = np.array_split((ratios < 0.45) & ~is_calm, min(_BAND_PARTS, len(probes)), axis=1)
    is_dip = np.mean([part.any(axis=1) for part in parts], axis=0) > 0.6
    is_dip |= whole_band_gains(ratios, spread)[0] < 1
    # Where a strong signal falls far more than the rest, the rest was its skirts.
    is_silent = np.median(quiet, axis=1) < _SILENCE
    is_dip &= is_silent | ((quiet / usual).min(axis=1) > depths / _UNEVEN)
    is_pause = is_dip & ~is_silent & (depths * _PAUSE < 1)
    if (is_whole_pause := is_pause & (is_calm.mean(axis=1) > 0.5)).any():
        return periods[is_whole_pause], 1
    return periods if is_dip.all() else periods[~is_dip], float(depths[is_pause].min()) if is_pause.any() else 1


def learnt_backdrop(periods: Floats, rows: float, noise: Noise, wraps: bool) -> Backdrop:
    """What is there in all of these periods, which have so many rows."""
    periods, scale = _without_dips(periods, noise.period_spread)
    count = noise.row_count * min(rows, len(periods) * PERIOD_ROWS)
    levels, is_quiet = quietest(periods[:, QUIET])
    bare = Backdrop(floor_under(levels, wraps), [], 1 + 1 / count**0.5)
    is_calm = (periods[:, MEAN] < _CALM * periods[:, QUIET]).mean(axis=0) >= 0.25
    # Under a burst only a few rows were quiet.
    of_all, of_few = (max(LEAST_RATIO, level_reached(count / fewer, 6.5)) for fewer in (1, min(8, max(1, count))))
    is_new = levels > np.where(is_calm, of_all, of_few) * bare.floor
    is_still = is_calm & (is_quiet.mean(axis=0) >= 0.5)
    steadies = [
        each
        for each in (_steadies(levels, is_new, bare, wraps) if is_new.any() else [])
        if each.core.stop - each.core.start <= LINE_COLUMNS or is_still[each.core].mean() >= 0.5
    ]
    return Backdrop(bare.floor * np.float32(scale), steadies, bare.margin)


def new_steadies(scaled: Floats, periods: Floats, backdrop: Backdrop, wraps: bool) -> list[SteadySignal]:
    """Those that have held still in these periods. `scaled` is their quiet levels at a gain of one."""
    least = scaled.min(axis=0)
    is_calm = (periods[:, MEAN] < _CALM * periods[:, QUIET]).all(axis=0)
    is_still = is_calm & (scaled.max(axis=0) < _STILL_RANGE * least)
    is_new = least > LEAST_RATIO * backdrop.allowed
    if not (is_new & is_still).any():
        return []
    found = _steadies(scaled.mean(axis=0), is_new, backdrop, wraps)
    # It would hide whatever is keyed in the columns next to it.
    ends = np.clip([(each.core.start - 1, each.core.stop) for each in found], 0, len(least) - 1)
    return [
        replace(each, is_moving=not is_still[each.columns].all())
        for each, end in zip(found, ends, strict=True)
        if is_still[each.core].mean() >= 0.9 and np.take(is_calm, end).all()
    ]


def _steadies(levels: Floats, is_new: NDArray[np.bool_], backdrop: Backdrop, wraps: bool) -> list[SteadySignal]:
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
        SteadySignal(own, levels[own] - backdrop.expected[own], slice(int(core[0]), int(core[-1]) + 1))
        for core, own in zip(cores, np.split(columns, np.searchsorted(columns, borders)), strict=True)
        if len(core)
    ]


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
        steadies.append(replace(steady, level=level))
        moves.append(1 + float(np.abs(level - steady.level).sum() / steady.level.sum()) / 2)
    return Backdrop(floor, steadies, backdrop.margin) if max(moves) > _WORTH_FOLLOWING else None
