"""Following one sender where several send the same stream to one port."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

from .. import vita

log = logging.getLogger(__name__)
Address = tuple[Any, ...]
Received = tuple[bytes, Address]
_FORGET_S, _MOST_SENDERS, _MOST_STREAMS = 1.0, 16, 64


@dataclass
class _Heard:
    first: int
    """The place of its first datagram of samples among everyone's."""
    last: int = 0
    time: float = 0
    size: int = 0
    streams: set[bytes] = field(default_factory=set)


class Senders:
    """Two are rivals only while they take turns. One that starts again, or sends only context, is no rival."""

    def __init__(self, name: str) -> None:
        self._name, self._count, self._has_warned = name, 0, False
        self._heard: dict[Address, _Heard] = {}
        self._left_out_for: dict[Address, Address] = {}

    def note(self, received: Iterable[Received], now: float) -> None:
        for data, address in received:
            is_vita = vita.size_of(data) == len(data) > 0
            if is_vita and data[0] >> 4 > 1:
                continue
            self._count += 1
            heard = self._heard.get(address) or self._heard.setdefault(address, _Heard(self._count))
            heard.last, heard.time, heard.size = self._count, now, heard.size + len(data)
            if len(heard.streams) < _MOST_STREAMS:
                heard.streams.add(data[4:8] if is_vita and data[0] >> 4 else b"")
        if len(self._heard) > 1:
            self._choose(now)

    def _choose(self, now: float) -> None:
        recent = [(address, heard) for address, heard in self._heard.items() if now - heard.time < _FORGET_S]
        self._heard = dict(recent[:_MOST_SENDERS])
        self._left_out_for = {other: mine for other, mine in self._left_out_for.items() if mine in self._heard}
        for (first, earlier), (second, later) in combinations(self._heard.items(), 2):
            take_turns = earlier.first < later.first < min(earlier.last, later.last)
            if take_turns and earlier.streams & later.streams and not {first, second} & self._left_out_for.keys():
                self._leave_out(*((first, second) if later.size > 4 * earlier.size else (second, first)))

    def _leave_out(self, other: Address, mine: Address) -> None:
        if len(self._left_out_for) < _MOST_SENDERS:
            self._left_out_for[other] = mine
        if not self._has_warned:
            self._has_warned = True
            log.warning(
                "%s: following the sender at %s:%d, and not the one at %s:%d; give each its own port",
                self._name,
                *mine[:2],
                *other[:2],
            )

    def followed(self, received: Iterable[Received]) -> list[bytes]:
        return [data for data, address in received if address not in self._left_out_for]
