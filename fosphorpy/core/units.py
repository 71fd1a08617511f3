"""Numbers as people type and read them."""

import math
import numbers
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from .errors import InputError

_MAX_PIXELS = 8192
Range = tuple[float, float]
_NUMBER = re.compile(r"([+-]?(?:\d+(?:_\d{3})*\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?)\s*(.*)", re.ASCII | re.DOTALL)
"""The suffix takes all the rest, newlines too: a match that failed there would retry every split of the digits."""
_PREFIXES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}
_SECONDS = {"": "1", "s": "1", "ms": "1e-3", "us": "1e-6", "µs": "1e-6", "ns": "1e-9", "min": "60", "h": "3600"}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def _split(text: str, example: str) -> tuple[Decimal, str]:
    if "," in text:
        raise InputError(f"'{text}': a comma could mean decimals or thousands; write it like {example}")
    match = _NUMBER.fullmatch(text.strip().replace("\N{MINUS SIGN}", "-"))
    if not match or "\n" in match[2]:
        raise _unreadable(text, example)
    return Decimal(match[1]), match[2]


def _unreadable(text: str, example: str) -> InputError:
    return InputError(f"cannot read '{text}'; write it like {example}")


def _prefixed(text: str, unit: str, example: str) -> float:
    value, suffix = _split(text, example)
    match = re.fullmatch(rf"([kmgt]?)\s*(?:{unit})?", suffix.lower())
    if not match or not math.isfinite(result := float(value * _PREFIXES[match[1]])):
        raise _unreadable(text, example)
    return result


def parse_hz(text: str) -> float:
    """A frequency or a sample rate. Nobody means milli here, so "m" is mega too, and 1M6 is 1.6M."""
    text = re.sub(r"^\s*(\d+)([kmg])(\d+)(?![\d.])", r"\1.\3\2", text, flags=re.IGNORECASE | re.ASCII)
    return _prefixed(text, "hz|sps|s/s|sa/s|s", "2.4M, 2400k or 2.4e6")


def may_mean_megahertz(hz: float) -> bool:
    """For a rate or a centre. A rate of 1 is how people ask for cycles per sample."""
    return 0 < hz < 1000 and hz != 1


def parse_bytes(text: str) -> int:
    return int(_prefixed(text, "b", "500M or 2G"))


def parse_db(text: str) -> float:
    value, suffix = _split(text, "-42.5")
    if suffix.lower() not in ("", "db", "dbfs", "dbm"):
        raise _unreadable(text, "-42.5")
    return float(value)


def parse_share(text: str) -> float:
    """A fraction, or a percentage with its sign."""
    value, suffix = _split(text, "0.75 or 75%")
    if suffix not in ("", "%"):
        raise _unreadable(text, "0.75 or 75%")
    return float(value / 100 if suffix else value)


def parse_seconds(text: str) -> float:
    example = "1.5, 1.5s, 20ms, 2min or 1h"
    if text.strip().lower() in ("inf", "infinite"):
        return math.inf
    value, suffix = _split(text, example)
    if suffix not in _SECONDS:
        raise _unreadable(text, example)
    return float(value * Decimal(_SECONDS[suffix]))


def parse_samples(text: str, sample_rate: float | None) -> int:
    """A place or length in a recording: seconds, or a count that ends in "samples"."""
    # The look-behind tries a run of spaces once, at its start, and not again from each space in it.
    if match := re.fullmatch(r"(.*?)(?<!\s)\s*(?:samples?|sa)", text.strip(), re.IGNORECASE):
        count = _prefixed(match[1], "", "48000samples or 2Msamples")
    elif sample_rate is None:
        raise InputError(f"'{text}' is a time, but the sample rate is unknown; give --rate, or write 48000samples")
    else:
        count = parse_seconds(text) * sample_rate
    if not 0 <= count < 2**62:
        raise InputError(f"'{text}' is negative or too large")
    return round(count)


def parse_whole(text: str) -> int:
    if not re.fullmatch(r"\d{1,9}", text, re.ASCII):
        raise InputError(f"'{text}' is not a whole number")
    return int(text)


def parse_number(text: str) -> float:
    try:
        return float(text.removesuffix("x"))
    except ValueError:
        raise InputError(f"'{text}' is not a number") from None


def range_parser(parse_end: Callable[[str], float]) -> Callable[[str], Range]:
    def parse(text: str) -> Range:
        low, colon, high = text.partition(":")
        if not colon:
            raise InputError(f"'{text}' is not a range; write it as LOW:HIGH")
        return checked_range("the range", (parse_end(low), parse_end(high)), math.inf)

    return parse


def checked(name: str, value: object, low: float, high: float) -> float:
    """`value` as a float, if it is a number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise InputError(f"{name} must be a number, not {value!r}")
    if not low <= value <= high:  # type: ignore[operator]
        raise InputError(f"{name} must be from {low:g} to {high:g}, not {value}")
    return float(value)


def checked_range(name: str, pair: object, limit: float) -> Range:
    """Two numbers, the lower first, neither further than `limit` from zero."""
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise InputError(f"{name} must be a pair (low, high), not {pair!r}")
    low, high = (checked(name, value, -limit, limit) for value in pair)
    if low >= high:
        raise InputError(f"{name} must run from low to high, not from {low:.12g} to {high:.12g}")
    return low, high


def one_of(name: str, value: object, choices: tuple[str, ...]) -> str:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return str(value)


def si_scale(value: float) -> tuple[float, str]:
    exponent = min(4, max(-3, math.floor(math.log10(abs(value)) / 3))) if value else 0
    return 1000.0**exponent, ("n", "µ", "m", "", "k", "M", "G", "T")[exponent + 3]


def format_si(value: float, unit: str, digits: int = 3) -> str:
    rounded = float(f"{value:.{digits}g}")
    scale, prefix = si_scale(rounded)
    return f"{rounded / scale:.{max(digits, 3)}g} {prefix}{unit}"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"


def format_seconds(seconds: float) -> str:
    if math.isinf(seconds):
        return "infinite"
    for size, unit in ((3600, "h"), (60, "min")):
        if abs(seconds) >= size:
            return f"{seconds / size:.3g} {unit}"
    return format_si(seconds, "s")


def format_utc(unix_s: float) -> str:
    return (_EPOCH + timedelta(seconds=unix_s)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def check_picture_size(width: int, height: int) -> None:
    if not all(isinstance(side, numbers.Integral) and 16 <= side <= _MAX_PIXELS for side in (width, height)):
        raise InputError(f"a picture's sides must be whole numbers from 16 to {_MAX_PIXELS}, not {width}x{height}")
