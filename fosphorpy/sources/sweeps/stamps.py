"""A row's date and time, in the tools' spelling and in spreadsheets', as Unix time."""

import math
import re
from datetime import UTC, datetime

from .spelling import LossError, NoRowError, quoted

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_YEAR_FIRST = re.compile(r"(\d{4})[-./](\d\d?)[-./](\d\d?)")
# 24-12-31 is left out, as it is also what remains of a cut line.
_YEAR_LAST = re.compile(r"(\d\d?)([-./]) ?(\d\d?)\2 ?(\d{4}|(?<!-)\d\d)")
_NAMED = re.compile(r"(?:(\d\d?)[-. /]+([a-z]{3,9})|([a-z]{3,9})[-. /]+(\d\d?))[-., /]+(\d{4}|\d\d)")
_TIME = re.compile(r"(\d\d?):(\d\d):([0-5]\d(?:[.,]\d{1,9})?)\s?(?:([ap])\.?m\.?)?")
_SECONDS = re.compile(r"[0-5]\d(?:\.\d{1,9})?")
_ONE_CELL = re.compile(r"(.{5,30}?\d)(?:T|,?\s+)(\d\d?:.*)")
_FIX_DATE = "save dates as YYYY-MM-DD, or use the tool's own file"
_SET_BACK_S = 120
"""A clock that goes back by more than this, in the hour that comes twice, has changed to winter time."""


def split_stamp(cells: list[str]) -> tuple[str, str, list[str]]:
    """The date, the time and the other cells."""
    if both := _ONE_CELL.fullmatch(cells[0]):
        return both[1], both[2], cells[1:]
    if ":" in cells[0]:
        raise NoRowError(f"begins with the time {quoted(cells[0])} and has no date; put the column of dates back")
    return cells[0], cells[1], cells[2:]


class StampReader:
    """Takes the stamps of one input in order, since earlier ones settle what later ones mean."""

    def __init__(self) -> None:
        self._is_day_first: bool | None = None
        self._has_year_first = False
        self._minute: tuple[str, str, bool] | None = None
        self._minute_time = -math.inf

    def time_of(self, date: str, time: str, is_utc: bool) -> float:
        minute, _, seconds = time.rpartition(":")
        if (date, minute, is_utc) == self._minute and _SECONDS.fullmatch(seconds):
            return self._minute_time + float(seconds)
        year, month, day = self._date(date.strip().lower())
        match = _TIME.fullmatch(time.strip().lower())
        if not match:
            raise NoRowError(
                f"the time {quoted(time.strip())} does not have hours, minutes and seconds; "
                "format the column as hh:mm:ss.000 before saving, or use the tool's own file"
            )
        hour = int(match[1])
        if match[4] and hour <= 12:
            hour = hour % 12 + (12 if match[4] == "p" else 0)
        try:
            moment = datetime(year, month, day, hour, int(match[2]), tzinfo=UTC if is_utc else None)
            first, second = moment.timestamp(), moment.replace(fold=1).timestamp()
        except (ValueError, OverflowError, OSError):  # Windows has no local time around 1970
            first = second = math.nan
        if math.isnan(first) or not 1969 <= year < 2200:
            raise NoRowError(f"{quoted(date)} at {quoted(time.strip())} is no possible time; {_FIX_DATE}")
        self._minute_time = max(first, second) if first < self._minute_time - _SET_BACK_S else first
        self._minute = None if match[4] else (date, minute, is_utc)
        return self._minute_time + float(match[3].replace(",", "."))

    def _date(self, date: str) -> tuple[int, int, int]:
        if match := _YEAR_FIRST.fullmatch(date):
            self._has_year_first = True
            return int(match[1]), int(match[2]), int(match[3])
        if match := _YEAR_LAST.fullmatch(date):
            year, first, second = match[4], int(match[1]), int(match[3])
            is_day_first = match[2] == "." or first == second or self._has_day_first(date, first, second)
            day, month = (first, second) if is_day_first else (second, first)
        elif (match := _NAMED.fullmatch(date)) and (name := (match[2] or match[3])[:3]) in _MONTHS:
            year, month, day = match[5], _MONTHS.index(name) + 1, int(match[1] or match[4])
        else:
            raise NoRowError(f"{quoted(date)} should be a date; {_FIX_DATE}")
        return int(year) + (2000 if len(year) == 2 else 0), month, day

    def _has_day_first(self, date: str, first: int, second: int) -> bool:
        if self._is_day_first is None:
            if max(first, second) <= 12:
                error = NoRowError if self._has_year_first else LossError
                raise error(f"the date {quoted(date)} could have the day or the month first; {_FIX_DATE}")
            self._is_day_first = first > 12
        return self._is_day_first
