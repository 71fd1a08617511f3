"""Keeping numbers on the picture for a moment: any faster, they can be neither read nor afforded."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")
_LEAST_S = 0.125
_MOST_SHARE = 0.1
"""Of the time, that making one may take."""


class _Held(NamedTuple):
    key: object
    version: object
    until: float
    value: Any


class HeldReadouts:
    def __init__(self) -> None:
        self._held: dict[str, _Held] = {}
        self.behind = False
        """Whether the last picture's numbers were older than its traces."""

    def get(self, name: str, key: object, version: object, make: Callable[[], T]) -> T:
        """A new `key` counts at once, and a new `version` after a while."""
        held, now = self._held.get(name), time.monotonic()
        if not held or held.key != key or (held.version != version and now > held.until):
            value = make()
            lasts = max(_LEAST_S, (time.monotonic() - now) / _MOST_SHARE)
            held = self._held[name] = _Held(key, version, now + lasts, value)
        self.behind |= held.version != version
        return held.value
