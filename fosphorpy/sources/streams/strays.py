"""Keeping a message that is not the sender's out of a stream that has no numbers."""

import logging

from .live import Arrival

log = logging.getLogger(__name__)
_TINY_BYTES, _STEADY_MESSAGES = 64, 4


class Strays:
    """Part of a sample would misalign all later ones. But some senders do split samples, and then all is passed."""

    def __init__(self, name: str, sample_bytes: int, sizes_are_steady: bool) -> None:
        self._name, self._sample_bytes, self._sizes_are_steady = name, sample_bytes, sizes_are_steady
        self._splits_samples = self._has_warned = False
        self._last_size = self._repeats = self._whole_messages = 0
        self._held = b""
        """Not whole samples. The next message shows whether that is the sender's way."""

    def arrivals(self, message: bytes) -> list[Arrival]:
        size, held, self._held = len(message), self._held, b""
        if not size % self._sample_bytes:
            before = [self._judged(held)] if held else []
            self._last_size, self._repeats = size, self._repeats + 1 if size == self._last_size else 1
            self._whole_messages += 1
            return [*before, Arrival(message)]
        if held or (size >= _TINY_BYTES and self._whole_messages < _STEADY_MESSAGES):
            self._splits_samples = True
        if self._splits_samples:
            return [Arrival(held + message)]
        if size < _TINY_BYTES:
            return [Arrival(b"", gap=True)]
        self._held = message
        return []

    def _judged(self, message: bytes) -> Arrival:
        splits_a_number = bool(len(message) % max(1, self._sample_bytes // 2))
        stands_out = splits_a_number or (self._sizes_are_steady and self._repeats >= _STEADY_MESSAGES)
        self._splits_samples = not stands_out
        if not self._has_warned:
            self._has_warned = True
            log.warning(
                "%s: a message of %d bytes is not whole samples, and is %s; if that is wrong, later ones are misread",
                self._name,
                len(message),
                "left out as a stray" if stands_out else "taken as the sender's",
            )
        return Arrival(b"", gap=True) if stands_out else Arrival(message)
