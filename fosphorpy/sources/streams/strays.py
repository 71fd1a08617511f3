"""Keeping a message that is not the sender's out of a stream that has no numbers."""

_TINY_BYTES, _STEADY_MESSAGES = 64, 4


class Strays:
    """Part of a sample would misalign all later ones. But some senders do split samples, and then all is passed."""

    def __init__(self, sizes_are_steady: bool) -> None:
        self._sizes_are_steady = sizes_are_steady
        self._splits_samples = False
        self._last_size = self._repeats = 0

    def is_stray(self, size: int, sample_bytes: int) -> bool:
        if not size % sample_bytes:
            self._last_size, self._repeats = size, self._repeats + 1 if size == self._last_size else 1
            return False
        stands_out = size < _TINY_BYTES or (self._sizes_are_steady and self._repeats >= _STEADY_MESSAGES)
        self._splits_samples |= not stands_out
        return not self._splits_samples
