"""What all readers of headers and sidecars need: limits, distrust of values, and files in any letter case."""

import math
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from ..core.axis import MAX_HZ
from ..core.errors import InputError

MAX_PIECES = 1_000_000
"""Of chunks, segments, captures or annotations in one file."""
MAX_CHANNELS = 4096
_COUNT_STEP = 10_000


def check_count(name: object, what: str, count: int, share_read: float, limit: int = MAX_PIECES) -> None:
    """For a walk through a file. It refuses as soon as the part that has been read shows where the count is going."""
    if count > limit or (count >= _COUNT_STEP and count > 1.2 * limit * share_read):
        raise InputError(f"{name}: has more than {limit:,} {what}")


def number(value: object, low: float = -MAX_HZ, high: float = MAX_HZ) -> float | None:
    """A believable number, or None. Unknown beats wrong."""
    try:
        result = float(value) if isinstance(value, int | float | str) and not isinstance(value, bool) else math.nan
    except (ValueError, OverflowError):
        return None
    return result if low <= result <= high else None


def rate(value: object) -> float | None:
    return number(value, 1e-3)


def unix_time(value: object) -> float | None:
    """Clocks that count from zero are not dates."""
    return number(value, 1e7, 1e11)


def utc(make: Callable[[], datetime]) -> float | None:
    try:
        moment = make()
        return unix_time((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp())
    except (ValueError, OverflowError):
        return None


def iso_time(value: object) -> float | None:
    """With no zone it is taken as UTC."""
    return None if value is None else utc(lambda: datetime.fromisoformat(str(value).strip().upper()))


def beside(path: Path, name: str) -> Path | None:
    """The regular file called `name`, in any letter case, in the folder of `path`."""
    try:
        exact = path.parent / name
        if exact.is_file():
            return exact
        return next((f for f in sorted(path.parent.iterdir()) if f.name.lower() == name.lower() and f.is_file()), None)
    except (OSError, ValueError):
        return None


def is_bare_name(name: str) -> bool:
    """Whether it has no folder in it, on any system."""
    return name not in ("", "..") and not set(name) & set("/\\\0")


def named_in(sidecar: Path, name: str) -> Path | None:
    """The file that a sidecar names. Neither the name nor a link may lead out of the sidecar's folder."""
    refusal = InputError(f"{sidecar}: names {name!r}, which is not a file in the same folder")
    if not is_bare_name(name):
        raise refusal
    found = beside(sidecar, name)
    if found and found.resolve().parent != sidecar.parent.resolve():
        raise refusal
    return found
