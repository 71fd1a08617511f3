"""Whether signals that do not touch come from one emitter."""

import numpy as np

from .signal import Signal

TOGETHER_ROWS = 3
_HANDOVER_ROWS = 2
_LIKE_POWER = 4.0
_LEAST_SHARED_ROWS = 8
_SIDEBAND, _IMAGE = 3.0, 100.0
"""How much weaker than their signal these are at least."""
_PIECE_ROWS, _PIECE_COLUMNS = 16, 12
_CLICK_ROWS = 2
_FILLED = 0.1
"""A signal that fills less of its bounds, as a chirp does, may have others within them."""


def are_together(first: Signal, second: Signal) -> bool:
    return max(abs(first.first_row - second.first_row), abs(first.last_row - second.last_row)) <= TOGETHER_ROWS


def _is_within(inner: Signal, outer: Signal) -> bool:
    return outer.first_row - TOGETHER_ROWS <= inner.first_row and inner.last_row <= outer.last_row + TOGETHER_ROWS


def _are_as_wide(first: Signal, second: Signal) -> bool:
    return max(first.width, second.width) <= 2 * min(first.width, second.width) + 2


def _are_alike(first: Signal, second: Signal) -> bool:
    """As two tones of one signal are."""
    if not (first.tones or second.tones or _are_as_wide(first, second)):
        return False
    return 0 < first.on_power < _LIKE_POWER * second.on_power < _LIKE_POWER**2 * first.on_power


def alternate(first: Signal, second: Signal) -> bool:
    """Whether one's power falls when the other's rises, while both are on."""
    start, stop = max(first.series.first, second.series.first) + 1, min(first.series.stop, second.series.stop) - 1
    if stop - start < _LEAST_SHARED_ROWS or first.columns_from(second) < 0 or not _are_alike(first, second):
        return False
    one, other = (each.series.values[start - each.series.first : stop - each.series.first] for each in (first, second))
    one, other = one - one.mean(), other - other.mean()
    spreads, shared = float(one @ one + other @ other), float(one @ other)
    return bool(2 * shared < -spreads * max(0.4, np.tanh(4.2 / (stop - start - 3) ** 0.5)))


def hands_over(first: Signal, second: Signal) -> bool:
    """Whether the second takes over on another frequency as the first stops."""
    shared = -first.rows_from(second)
    is_next = first.first_row < second.first_row and first.last_row < second.last_row
    if not (is_next and 0 <= shared <= _LEAST_SHARED_ROWS + 2 and first.columns_from(second) >= 0):
        return False
    both = sum(each.series.between(second.first_row, first.last_row + 1).sum() for each in (first, second))
    return _are_alike(first, second) and bool(both <= 0.65 * (first.on_power + second.on_power) * shared)


def is_same_tone(first: Signal, second: Signal) -> bool:
    return abs(first.top - second.top) <= 1 + min(first.width, second.width) // 4


def is_tone_of(tone: Signal, keyed: Signal) -> bool:
    """Whether it carries on a signal whose tones are known to alternate."""
    if not keyed.tones or tone.rows_from(keyed) >= _HANDOVER_ROWS:
        return False
    slack = 1 + min(tone.width, abs(keyed.tones[0] - keyed.tones[-1])) // 4
    has_place = all(any(abs(own - known) <= slack for known in keyed.tones) for own in tone.tones or [tone.top])
    return has_place and tone.on_power < _LIKE_POWER * keyed.on_power < 4 * _LIKE_POWER**2 * tone.on_power


def are_sidebands(lower: Signal, upper: Signal, main: Signal) -> bool:
    """A keyed carrier's, or the lobes of unshaped symbols: a pair, one on each side."""
    if not (lower.high < main.top < upper.low and _is_within(lower, main) and _is_within(upper, main)):
        return False
    off_centre = abs(lower.low + lower.high + upper.low + upper.high - 2 * (main.low + main.high)) / 4
    is_symmetric = _are_as_wide(lower, upper) and off_centre <= 1 + min(main.width, lower.width, upper.width) / 4
    weaker, stronger = sorted((lower.power, upper.power))
    is_weaker = _SIDEBAND * stronger / lower.width < main.power / main.width and stronger < 2 * weaker
    # Stations on a raster look the same, so there must be a start to go by.
    return is_symmetric and is_weaker and are_together(lower, upper) and lower.first_row > 0


def is_image_of(image: Signal, main: Signal, columns: int) -> bool:
    """A receiver mirrors a faint copy of each signal about its centre."""
    if _IMAGE * image.power > main.power or not _are_as_wide(image, main):
        return False
    mirrored = columns - 1 - main.top
    return are_together(image, main) and image.low - 1 <= mirrored <= image.high + 1


def is_piece_of(piece: Signal, other: Signal) -> bool:
    """What is barely above the noise is seen in pieces, and so are a click and a signal with a ragged spectrum."""
    gap = piece.columns_from(other)
    if piece.is_weak or other.is_weak:
        return piece.is_weak and other.is_weak and piece.rows_from(other) <= _PIECE_ROWS and gap <= _PIECE_COLUMNS
    if max(each.last_row - each.first_row for each in (piece, other)) < _CLICK_ROWS:
        return piece.rows_from(other) < 0 and gap <= _PIECE_COLUMNS
    is_inside = _is_within(piece, other) and gap < 0 and piece.width <= other.width and not other.was_steady
    return is_inside and not other.tones and other.power > _FILLED * other.ratio * other.noise


def is_fringe_of(weak: Signal, other: Signal) -> bool:
    return weak.is_weak and _is_within(weak, other) and weak.columns_from(other) <= 2 + other.width
