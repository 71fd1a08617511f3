"""Which tool wrote a row, and at what frequencies its levels are."""

import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.axis import MAX_HZ
from ...core.errors import InputError
from .rows import HACKRF, MAX_ROW_BINS, RTL, SOAPY, Rows

HACKRF_SPAN_HZ = 5_000_000
HACKRF_HEAD = struct.Struct("<IQQ")
"""What a binary record starts with: its length and its edges."""
MAX_BYTES_BEFORE_ROWS = 1 << 20
_MAX_HACKRF_HZ = 1e10
MAX_LEVEL_DB = 1000
ROUNDING_HZ = 0.00501
"""Of a step that is printed with two decimals."""
_SAME_HZ = 0.05
"""soapy_power's edges and step differ in their last digits from hop to hop."""


class Layout(NamedTuple):
    """What the rows of one run share. Where a method takes Any, it takes numbers or arrays of them."""

    tool: str
    values: int
    """With rtl_power's repeated one."""
    span_hz: float
    printed_step_hz: float
    step_hz: float

    def has_widths(self, low: Any, high: Any, step: Any) -> Any:
        return (abs(high - low - self.span_hz) < _SAME_HZ) & (abs(step - self.printed_step_hz) < _SAME_HZ)

    def resembles(self, other: "Layout") -> bool:
        """Another run differs in at least two of span, step and number of values. Damage changes one."""
        has_span = abs(other.span_hz - self.span_hz) < _SAME_HZ
        has_step = abs(other.printed_step_hz - self.printed_step_hz) < _SAME_HZ
        return sum([has_span, has_step, other.values == self.values]) >= 2

    def fits(self, low: Any, high: Any, step: Any, count: Any, levels: NDArray[np.float32]) -> Any:
        fits = self.has_widths(low, high, step) & (abs(low) < MAX_HZ) & (abs(count) < np.inf)
        if self.tool == HACKRF:
            return fits & (count == 4 * self.values) & is_hackrf_edge(low)
        if self.tool == RTL:
            last, before = levels[..., -1], levels[..., -2]
            return fits & ((last == before) | (np.isnan(last) & np.isnan(before)))
        return fits

    def rows(self, low: NDArray[np.float64], levels: NDArray[np.float32], times: NDArray[np.float64] | None) -> Rows:
        if self.tool == RTL:
            # Cropping rounds the edges and the number of values separately, but keeps both about the tuned frequency.
            bins = self.values - 1
            first_hz = low + (self.span_hz / 2 - bins // 2 * self.step_hz)
            return Rows(RTL, self.step_hz, first_hz, levels[:, :-1], times)
        return Rows(self.tool, self.step_hz, low + (self.step_hz / 2 if self.tool == HACKRF else 0), levels, times)


def is_hackrf_edge(low: Any) -> Any:
    return (np.rint(low / 1e6) * 1e6 == low) & (low >= 0) & (low < _MAX_HACKRF_HZ)


def is_hackrf_head(length: int, low: int, high: int) -> bool:
    return 20 <= length <= 8196 and length % 8 == 4 and high - low == HACKRF_SPAN_HZ and low % 1_000_000 == 0


def hackrf_layout(bins: int) -> Layout:
    return Layout(HACKRF, bins, HACKRF_SPAN_HZ, HACKRF_SPAN_HZ / bins, HACKRF_SPAN_HZ / bins)


def soapy_layout(span_hz: float, step_hz: float, bins: int) -> Layout | None:
    if bins < 2 or not abs(span_hz - bins * step_hz) < min(step_hz / 2, _SAME_HZ + bins * ROUNDING_HZ):
        return None
    return Layout(SOAPY, bins, span_hz, step_hz, round(span_hz, 3) / bins)


def rtl_layout(span_hz: float, step_hz: float, values: int) -> Layout | None:
    """The edges span up to two bins fewer than there are, and each is cut to whole Hz."""
    bins = values - 1
    if step_hz <= 0 or span_hz <= 0 or not (bins == 1 or (bins and bins % 2 == 0)):
        return None
    for spanned in range(bins, max(bins - 3, 0), -1):
        if abs(span_hz / spanned - step_hz) <= ROUNDING_HZ:
            return Layout(RTL, values, span_hz, step_hz, span_hz / spanned)
    for spanned in range(bins, max(bins - 3, 0), -1):
        if 0 < spanned * step_hz - span_hz < 2 + spanned * ROUNDING_HZ:
            return Layout(RTL, values, span_hz, step_hz, step_hz)
    return None


def text_layout(head: list[float], levels: NDArray[np.float32], has_float_edges: bool) -> Layout | None:
    """A row of rtl_power's that has lost a value differs from soapy_power's only in how its numbers are written."""
    low, high, step, count = head
    hundredths = levels.astype(np.float64) * 100
    has_fine_levels = bool((abs(hundredths - np.rint(hundredths)) > 0.01).any())
    candidates = [rtl_layout(high - low, step, len(levels))]
    if len(levels) % 2 and not has_fine_levels:
        candidates.insert(0, hackrf_layout(len(levels)))
    if has_fine_levels or has_float_edges:
        candidates.insert(0 if has_fine_levels else len(candidates), soapy_layout(high - low, step, len(levels)))
    return next((each for each in candidates if each and each.fits(low, high, step, count, levels)), None)


def clean_levels(levels: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Turns infinities into NaN, in place, and says of each row whether its levels are possible."""
    if levels.min() >= -MAX_LEVEL_DB and levels.max() <= MAX_LEVEL_DB:
        return np.ones(levels.shape[:-1], bool)
    levels[~np.isfinite(levels)] = np.nan
    return np.asarray(~(abs(levels) > MAX_LEVEL_DB).any(axis=-1))


def joined(parts: list[Rows]) -> list[Rows]:
    """With neighbours that are alike made one."""
    groups: list[list[Rows]] = []
    for part in parts:
        last = groups[-1][0] if groups else None
        if last and (last.tool, last.step_hz, last.levels.shape[1]) == (part.tool, part.step_hz, part.levels.shape[1]):
            groups[-1].append(part)
        else:
            groups.append([part])
    return [_one(group) for group in groups]


def _one(group: list[Rows]) -> Rows:
    times = [part.times for part in group if part.times is not None]
    return group[0]._replace(
        first_hz=np.concatenate([part.first_hz for part in group]),
        levels=np.concatenate([part.levels for part in group]),
        times=np.concatenate(times) if times else None,
    )


def too_many_bins(place: str) -> InputError:
    return InputError(f"{place}: a row has more than the limit of {MAX_ROW_BINS:,} bins; sweep with wider bins")


def no_rows(name: str) -> InputError:
    return InputError(
        f"{name}: has no row of {HACKRF}, {RTL} or {SOAPY} in its first {MAX_BYTES_BEFORE_ROWS >> 20} MiB; "
        "check that this is the tool's output, and remove whatever comes before it"
    )
