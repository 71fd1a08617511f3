"""Calling the user back, in order and with no lock held."""

import threading
from collections import deque
from collections.abc import Callable, Iterable


class Callbacks:
    """Any thread may call it."""

    def __init__(self) -> None:
        self._waiting: deque[Callable[[], object]] = deque()
        self._delivering = threading.Lock()

    @property
    def waiting(self) -> bool:
        return bool(self._waiting)

    def add(self, calls: Iterable[Callable[[], object]]) -> None:
        self._waiting.extend(calls)

    def deliver(self) -> None:
        """The processor's lock must not be held, so that the user may do anything."""
        while self._waiting and self._delivering.acquire(blocking=False):  # one thread at a time keeps the order
            try:
                while self._waiting:
                    self._waiting.popleft()()
            finally:
                self._delivering.release()
