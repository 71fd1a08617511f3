"""Whether signals that do not touch come from one emitter."""

import numpy as np

from .signal import NEVER, Signal

TOGETHER_ROWS = 3
_HANDOVER_ROWS = 2
LIKE_POWER = 4.0
"""Two signals within this ratio are about as strong."""
_LEAST_SHARED_ROWS = 8
_SIDEBAND, _IMAGE = 8.0, 100.0
"""How much weaker than their signal these are at least."""
_PIECE_ROWS, PIECE_COLUMNS = 16, 12
_CLICK_ROWS = 2
_FILLED = 0.1
"""A signal that fills less of its bounds, as a chirp does, may have others within them."""


def are_together(first: Signal, second: Signal) -> bool:
    return max(abs(first.first_row - second.first_row), abs(first.last_row - second.last_row)) <= TOGETHER_ROWS


def joint_samples(first: Signal, second: Signal) -> int:
    return max(first.stop_sample, second.stop_sample) - min(first.start_sample, second.start_sample)


def _is_within(inner: Signal, outer: Signal) -> bool:
    return outer.first_row - TOGETHER_ROWS <= inner.first_row and inner.last_row <= outer.last_row + TOGETHER_ROWS


def _are_as_wide(first: Signal, second: Signal) -> bool:
    return max(first.width, second.width) <= 2 * min(first.width, second.width) + 2


def _are_alike(first: Signal, second: Signal) -> bool:
    """As two tones of one signal are."""
    if not (first.tones or second.tones or _are_as_wide(first, second)):
        return False
    return 0 < first.on_power < LIKE_POWER * second.on_power < LIKE_POWER**2 * first.on_power


def alternate(first: Signal, second: Signal) -> bool:
    """Whether one's power falls when the other's rises, while both are on."""
    if first.last_row - second.first_row <= _LEAST_SHARED_ROWS:
        return False
    start, stop = max(first.series.first, second.series.first) + 1, min(first.series.stop, second.series.stop) - 1
    if stop - start < _LEAST_SHARED_ROWS or first.columns_from(second) < 0 or not _are_alike(first, second):
        return False
    one, other = (each.series.values[start - each.series.first : stop - each.series.first] for each in (first, second))
    one, other = one - one.mean(), other - other.mean()
    spreads, shared = float(one @ one + other @ other), float(one @ other)
    return bool(2 * shared < -spreads * max(0.4, np.tanh(4.2 / (stop - start - 3) ** 0.5)))


def hands_over(first: Signal, second: Signal) -> bool:
    """Whether the second takes over on another frequency as the first stops."""
    shared = first.last_row + 1 - second.first_row
    is_next = (
        0 <= shared <= _LEAST_SHARED_ROWS + 2
        and first.first_row < second.first_row
        and first.last_row < second.last_row
    )
    if not (is_next and first.columns_from(second) >= 0 and _are_alike(first, second)):
        return False
    one, other = first.series.values[len(first.series.values) - shared :], second.series.values[:shared]
    return sum(one.tolist()) + sum(other.tolist()) <= 0.65 * (first.on_power + second.on_power) * shared


def carries_on(first: Signal, second: Signal) -> bool:
    """Whether the second starts in the first one's band just as that stops, as when FSK has close tones."""
    is_next = 0 <= first.last_row + 1 - second.first_row <= TOGETHER_ROWS and first.first_row < second.first_row
    is_alike = first.power < LIKE_POWER * second.power < LIKE_POWER**2 * first.power
    return is_next and is_alike and first.shares_band(second)


def is_same_tone(first: Signal, second: Signal) -> bool:
    return abs(first.top - second.top) <= 1 + min(first.width, second.width) // 4


def is_tone_of(tone: Signal, keyed: Signal) -> bool:
    """Whether it carries on a signal whose tones are known to alternate."""
    if not keyed.tones or tone.rows_from(keyed) >= _HANDOVER_ROWS:
        return False
    slack = 1 + min(tone.width, abs(keyed.tones[0] - keyed.tones[-1])) // 4
    has_place = all(any(abs(own - known) <= slack for known in keyed.tones) for own in tone.tones or [tone.top])
    return has_place and tone.on_power < LIKE_POWER * keyed.on_power < 4 * LIKE_POWER**2 * tone.on_power


def may_be_sideband_of(side: Signal, main: Signal) -> bool:
    """Stations on a raster look the same, so there must be a start to go by."""
    is_weaker = _SIDEBAND * side.power / side.width < main.power / main.width
    return is_weaker and side.columns_from(main) <= 4 * main.width and side.first_row > 0 and _is_within(side, main)


def are_pair(lower: Signal, upper: Signal, main: Signal) -> bool:
    """As a keyed carrier's sidebands are, or the lobes of unshaped symbols."""
    off_centre = abs(lower.low + lower.high + upper.low + upper.high - 2 * (main.low + main.high)) / 4
    is_symmetric = _are_as_wide(lower, upper) and off_centre <= 1 + min(main.width, lower.width, upper.width) / 4
    return is_symmetric and lower.power < 2 * upper.power < 4 * lower.power and are_together(lower, upper)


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
        return piece.is_weak and other.is_weak and piece.rows_from(other) <= _PIECE_ROWS and gap <= PIECE_COLUMNS
    if max(each.last_row - each.first_row for each in (piece, other)) < _CLICK_ROWS:
        return piece.rows_from(other) < 0 and gap <= PIECE_COLUMNS
    is_inside = _is_within(piece, other) and gap < 0 and piece.width <= other.width and other.steady_row == NEVER
    is_filled = not other.tones and other.power > _FILLED * other.ratio * other.noise
    return is_inside and (is_filled or abs(piece.last_row - other.last_row) <= TOGETHER_ROWS)


def is_fringe_of(weak: Signal, other: Signal) -> bool:
    return not other.is_weak and _is_within(weak, other) and weak.columns_from(other) <= 2 + other.width
