"""Helper processes for an engine that its threads cannot keep up with.

Threads gain little beyond four cores: numpy keeps Python's lock for half of each count, and between its short calls.
"""

import os
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import IO, Any
from weakref import WeakKeyDictionary

import numpy as np

from ...core.encoding import Bytes
from ...core.resources import cache_folder
from ..backend import Job, floor_power_of_two
from .helper import GONE, Helper, mapped
from .worker import Cells

LEAST_CORES = 6
_HELPER_POINTS = 1 << 21
_WATCH_S, _BUSY_SHARE = 1.0, 0.7
_at_work: "WeakKeyDictionary[Crew, list[int]]" = WeakKeyDictionary()
"""With their open descriptors."""


class Crew:
    """It starts once the engine has been busy for a second. A user has only one at a time, in all programs."""

    def __init__(self, job: Job, size: int, stripe: int, with_fftw: bool) -> None:
        self._job, self.size, self._stripe, self._with_fftw = job, size, stripe, with_fftw
        self.batch_points = floor_power_of_two(size * _HELPER_POINTS)
        self.samples: Bytes = np.empty(0, np.uint8)
        self.cells: Cells = np.empty(0, np.uint16)
        """These two have room for a batch, in memory that the helpers share."""
        self.ready = False
        self._helpers: list[Helper] = []
        self._held = ExitStack()
        self._watched_from, self._busy_s = time.monotonic(), 0.0

    def note_work(self, seconds: float) -> None:
        self._busy_s += seconds
        if (watched_s := time.monotonic() - self._watched_from) < _WATCH_S:
            return
        if self.size >= LEAST_CORES and not self._helpers and self._busy_s > _BUSY_SHARE * watched_s:
            with suppress(OSError):  # the threads carry on
                self._start()
        self._watched_from, self._busy_s = time.monotonic(), 0.0

    def _start(self) -> None:
        if sys.platform == "win32":  # a child there inherits no descriptors
            return
        import fcntl

        samples_bytes = self.batch_points * self._job.encoding.sample_bytes
        stripes = self._job.settings.fft_size // self._stripe
        with ExitStack() as held:
            cache_folder().mkdir(parents=True, exist_ok=True)
            lock = held.enter_context(open(cache_folder() / "crew.lock", "wb"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            with _nameless_file() as file:
                file.truncate(samples_bytes + 2 * self.batch_points)
                shared, helpers = mapped(file.fileno()), []
                for _ in range(self.size):
                    helpers.append(helper := Helper(file.fileno(), shared))
                    held.callback(helper.close)
            self.samples, cells = np.split(shared, [samples_bytes])
            self._helpers, self.cells = helpers, cells.view(np.uint16).reshape(stripes, -1, self._stripe)
            self._held = held.pop_all()
            _at_work[self] = [lock.fileno(), *(each for helper in helpers for each in helper.descriptors)]
        with suppress(RuntimeError):  # once the main thread has returned, no other can start
            waiter = threading.Thread(target=self._wait_for_helpers, name="fosphorpy-crew", daemon=True)
            waiter.start()
            self._held.callback(waiter.join)

    def _wait_for_helpers(self) -> None:
        try:
            for helper in self._helpers:
                helper.ask(self._job, self._stripe, self._with_fftw)
            self.ready = all(helper.answer() for helper in self._helpers)
        except GONE:
            for helper in self._helpers:
                helper.end()

    def work(self, method: str, tasks: Sequence[tuple[object, ...]]) -> list[Any] | None:
        """Has each helper call a `Worker` method with its arguments. None, and no more crew, if one has ended."""
        try:
            for helper, arguments in zip(self._helpers, tasks, strict=False):
                helper.ask(method, *arguments)
            return [helper.answer() for helper in self._helpers[: len(tasks)]]
        except BaseException as error:  # after Ctrl-C too, since the answers would be taken for the next ones
            self.close()
            if isinstance(error, GONE):
                return None
            raise

    def close(self) -> None:
        for helper in self._helpers:
            helper.end()
        _at_work.pop(self, None)
        self._held.close()
        self.forget()

    def forget(self) -> None:
        """Goes on without the helpers, and leaves them alone."""
        self._held = ExitStack()
        self.ready, self.size, self._helpers = False, 0, []
        self.samples, self.cells = np.empty(0, np.uint8), np.empty(0, np.uint16)


def _leave_crews_to_parent() -> None:
    """After a fork. Sharing a crew would mix two programs' samples, and its pipes would keep it alive."""
    with open(os.devnull, "r+b", buffering=0) as nothing:
        while _at_work:
            crew, descriptors = _at_work.popitem()
            for descriptor in descriptors:  # their file objects may be locked by a thread that is no more
                os.dup2(nothing.fileno(), descriptor, inheritable=False)
            crew.forget()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_crews_to_parent)


def _nameless_file() -> IO[bytes]:
    """In memory where the system can do that. /dev/shm is too small in a container."""
    return open(os.memfd_create("fosphorpy"), "r+b") if hasattr(os, "memfd_create") else tempfile.TemporaryFile()
