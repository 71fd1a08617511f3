"""Helper processes for an engine that its threads cannot keep up with.

Threads gain little beyond four cores: numpy keeps Python's lock for half of each count, and between its short calls.
"""

import os
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from typing import IO

import numpy as np

from ...core.resources import cache_folder
from ..backend import Job
from .helper import Helper, mapped
from .worker import Cells

LEAST_CORES = 6
_WATCH_S, _BUSY_SHARE = 1.0, 0.7


class Crew:
    """It starts once the engine has been busy for a second. A user has only one at a time, in all programs."""

    def __init__(self, job: Job, size: int, block_bytes: int, cells: Cells) -> None:
        self._job, self._size, self._block_bytes = job, size, block_bytes
        self.cells = cells
        """Where the helpers can reach it, from the time that they are started."""
        self.ready: list[Helper] = []
        self._helpers: list[Helper] = []
        self._held = ExitStack()
        self._watched_from, self._busy_s = time.monotonic(), 0.0

    def note_work(self, seconds: float) -> None:
        self._busy_s += seconds
        if (watched_s := time.monotonic() - self._watched_from) < _WATCH_S:
            return
        if self._size >= LEAST_CORES and not self._helpers and self._busy_s > _BUSY_SHARE * watched_s:
            with suppress(OSError):  # the threads carry on
                self._start()
        self._watched_from, self._busy_s = time.monotonic(), 0.0

    def _start(self) -> None:
        if sys.platform == "win32":  # a child there inherits no descriptors
            return
        import fcntl

        with ExitStack() as held:
            cache_folder().mkdir(parents=True, exist_ok=True)
            fcntl.flock(held.enter_context(open(cache_folder() / "crew.lock", "wb")), fcntl.LOCK_EX | fcntl.LOCK_NB)
            with _nameless_file() as file:
                file.truncate(self._block_bytes + self.cells.nbytes)
                shared, stripe, helpers = mapped(file.fileno()), self.cells.shape[-1], []
                for _ in range(self._size):
                    helpers.append(helper := Helper(self._job, stripe, file.fileno(), shared))
                    held.callback(helper.close)
            self._helpers, self.cells = helpers, shared[self._block_bytes :].view(np.uint16).reshape(self.cells.shape)
            self._held = held.pop_all()
        with suppress(RuntimeError):  # once the main thread has returned, no other can start
            (waiter := threading.Thread(target=self._wait_for_helpers, name="fosphorpy-crew", daemon=True)).start()
            self._held.callback(waiter.join)

    def _wait_for_helpers(self) -> None:
        if all(helper.is_ready() for helper in self._helpers):
            self.ready = self._helpers

    def close(self) -> None:
        for helper in self._helpers:
            helper.end()
        self._held.close()
        self.ready, self._helpers, self.cells = [], [], self.cells[:0].copy()


def _nameless_file() -> IO[bytes]:
    """In memory where the system can do that. /dev/shm is too small in a container."""
    return open(os.memfd_create("fosphorpy"), "r+b") if hasattr(os, "memfd_create") else tempfile.TemporaryFile()
