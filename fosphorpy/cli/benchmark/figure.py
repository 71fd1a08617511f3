"""One measured value, beside what it is judged by."""

from typing import NamedTuple


class Figure(NamedTuple):
    name: str
    value: float
    unit: str
    yardstick: str | None = None
    yardstick_value: float | None = None
