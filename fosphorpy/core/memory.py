"""Large buffers that are used again and again. New memory costs a fault for each page, and pinning it far more."""

import threading
import weakref
from collections.abc import Callable

import numpy as np

from .encoding import Bytes

CHUNK_BYTES = 16 << 20
_SMALL_BYTES = 2 << 20
_MOST_IDLE = 8

_Loan = tuple[Bytes, weakref.ref[Bytes]]
"""A buffer, and the array that it was last lent as."""


def plain_memory(size: int) -> Bytes:
    return np.empty(size, np.uint8)


class MemoryPool:
    """What it lends comes back by itself, once no array looks into it any more. Any thread may call it."""

    def __init__(self, allocate: Callable[[int], Bytes] = plain_memory) -> None:
        self._allocate, self._lock = allocate, threading.Lock()
        self._loans: list[_Loan] = []
        """The newest is first."""

    def take(self, size: int) -> Bytes:
        whole = _SMALL_BYTES if size <= _SMALL_BYTES else max(CHUNK_BYTES, 1 << (size - 1).bit_length())
        with self._lock:
            busy: list[_Loan] = []
            idle: list[_Loan] = []
            for buffer, loan in self._loans:
                if loan() is None:
                    idle.append((buffer, loan))
                else:
                    busy.append((buffer, loan))
            fitting = [number for number, (buffer, _) in enumerate(idle) if len(buffer) == whole]
            buffer = idle.pop(fitting[0])[0] if fitting else self._allocate(whole)
            # Made through a memoryview, this array is the base of all views of it, so it lives as long as they do.
            lent = np.frombuffer(buffer.data, np.uint8)
            self._loans = [(buffer, weakref.ref(lent)), *busy, *idle[:_MOST_IDLE]]
        return lent[:size]

    def has_lent(self, part: Bytes) -> bool:
        return part.base is not None and any(loan() is part.base for _, loan in self._loans)

    def clear(self) -> None:
        """Frees what is idle now, and the rest when it would have come back."""
        with self._lock:
            self._loans = []
