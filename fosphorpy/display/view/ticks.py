"""Round values for axes, and their labels."""

import math

from ...core.axis import Axis
from ...core.units import format_utc, si_scale

_CLOCK_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400)
_DATED_STEP_S = 3 * 3600


def round_step(least: float) -> float:
    """The smallest 1, 2 or 5 times a power of ten that is at least `least`."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least * (1 - 1e-9))


def time_step(least_s: float) -> float:
    return round_step(least_s) if not 1 < least_s <= 86400 else next(step for step in _CLOCK_STEPS_S if step >= least_s)


def multiples(low: float, high: float, step: float) -> list[float]:
    return [k * step for k in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]


def decimals(step: float) -> int:
    return max(0, -math.floor(math.log10(step) + 1e-9))


def fixed(value: float, places: int, signed: bool = False) -> str:
    """With a true minus sign, and never a negative zero."""
    return f"{value:{'+' if signed else ''}z.{places}f}".replace("-", "\N{MINUS SIGN}")


def frequency_unit(axis: Axis, *hz: float) -> tuple[float, str]:
    """One unit for a whole axis. Radio people count in MHz well into the gigahertz."""
    if axis.tuning.sample_rate is None:
        return 1.0, "cyc/sample"
    scale, prefix = si_scale(min(max(1.0, *map(abs, hz)), 1e6))
    return scale, f"{prefix}Hz"


def frequency_text(axis: Axis, hz: float, resolution_hz: float, signed: bool = False) -> str:
    scale, unit = frequency_unit(axis, hz)
    return f"{fixed(hz / scale, decimals(resolution_hz / scale), signed)} {unit}"


def plain_frequency_text(axis: Axis, hz: float, resolution_hz: float) -> str:
    """Without the zeros at its end."""
    number, unit = frequency_text(axis, hz, resolution_hz).split()
    return f"{number.rstrip('0').rstrip('.') if '.' in number else number} {unit}"


def duration_text(seconds: float, step_s: float) -> str:
    """In the unit that suits the step between labels."""
    size, unit = next(
        (pair for pair in ((3600, "h"), (60, "min"), (0.1, "s"), (1e-4, "ms")) if step_s >= pair[0] * 0.999),
        (1e-7, "µs"),
    )
    size = size if size > 1 else 10 * size
    if abs(seconds) >= 1 and size < 1:
        size, unit = 1, "s"
    elif abs(seconds) >= 1e-3 and size < 1e-3:
        size, unit = 1e-3, "ms"
    return f"{fixed(seconds / size, decimals(step_s / size))} {unit}"


def clock_text(unix_s: float, step_s: float) -> str:
    if step_s >= _DATED_STEP_S:
        return format_utc(round(unix_s))[5:16].replace("T", " ")
    places = min(6, decimals(step_s))
    text = format_utc(round(unix_s, places))[11 : 20 + places if places else 19]
    return text[3:] if places > 3 else text
