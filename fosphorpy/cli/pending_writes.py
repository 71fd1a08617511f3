"""Work for the disk, done in order on a thread of its own so that a stream does not wait for it."""

import threading
from collections import deque
from collections.abc import Callable

from ..core.threads import Condition

BACKLOG_BYTES = 256 << 20
_IDLE_S = 1.0


class PendingWrites:
    """One thread gives it jobs, which must not raise. While there are none, it calls `on_idle` now and then."""

    def __init__(self, on_idle: Callable[[], None]) -> None:
        self._on_idle = on_idle
        self._jobs: deque[tuple[Callable[[], None], int]] = deque()
        """Each with the bytes that it holds. The first may be running."""
        self._bytes = 0
        self._closed = False
        self._changed = Condition()
        self._thread = threading.Thread(target=self._work, name="fosphorpy-outputs", daemon=True)
        self._thread.start()

    @property
    def nearly_full(self) -> bool:
        return len(self._jobs) > 1 and self._bytes > 0.75 * BACKLOG_BYTES

    def add(self, job: Callable[[], None], held_bytes: int) -> None:
        """Waits for room. There is always room for one job behind the one that is running."""
        with self._changed:
            self._changed.wait_for(lambda: len(self._jobs) < 2 or self._bytes + held_bytes <= BACKLOG_BYTES)
            self._jobs.append((job, held_bytes))
            self._bytes += held_bytes
            self._changed.notify_all()

    def wait(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._jobs)

    def close(self) -> None:
        """Lets the running job end, and gives up the rest."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._thread.join()

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._jobs or self._closed, _IDLE_S)
                if self._closed:
                    return
            if not self._jobs:
                self._on_idle()
                continue
            job, held_bytes = self._jobs[0]
            job()
            with self._changed:
                self._jobs.popleft()
                self._bytes -= held_bytes
                self._changed.notify_all()
