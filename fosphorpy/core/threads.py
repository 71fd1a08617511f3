"""Thread helpers: a pool for work that releases the GIL, a lock that takes turns, and waits that Ctrl-C can end."""

import math
import os
import signal
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from queue import SimpleQueue
from types import FrameType
from typing import Any, TypeVar

import numpy as np

from .encoding import Bytes

_LEAST_PART_BYTES, _PAGE_BYTES = 1 << 20, 4096
SIGNALS_S = 0.1
T = TypeVar("T")
_alone = ContextVar("alone", default=False)


@contextmanager
def on_one_core() -> Iterator[None]:
    """What this thread builds inside works with no further threads, as suits one of many workers."""
    token = _alone.set(True)
    try:
        yield
    finally:
        _alone.reset(token)


def cores() -> int:
    if _alone.get():
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def copying_threads() -> "ThreadGroup":
    """More than sixteen copy memory no faster."""
    return ThreadGroup(min(cores(), 16))


class ThreadGroup:
    """Up to `size` threads, the caller's among them. The others start when they are first needed.

    An executor's futures would cost more than copying a megabyte does.
    """

    def __init__(self, size: int) -> None:
        self.size = max(1, size)
        self._helpers: list[_Thread] = []
        self._lock = threading.Lock()
        self._finalizer = weakref.finalize(self, _dismiss, self._helpers)
        self._finalizer.atexit = False

    def run(self, job: Callable[[int], object], parts: int, threads: int | None = None) -> None:
        """Calls job(0) to job(parts - 1) side by side. Whichever thread is free takes the next."""
        if parts == 1:
            job(0)
            return
        numbers = iter(range(parts))
        outcomes: SimpleQueue[BaseException | None] = SimpleQueue()

        def work() -> None:
            for number in numbers:
                try:
                    job(number)
                    outcomes.put(None)
                except BaseException as error:
                    outcomes.put(error)

        for helper in self._some_helpers(max(0, min(parts, threads or self.size) - 1)):
            helper.tasks.put(work)
        work()
        if errors := [error for _ in range(parts) if (error := outcomes.get())]:
            raise errors[0]

    def in_turns(self, job: Callable[[int, int], T], parts: int, most_threads: int) -> list[T]:
        """The results of job(turn, 0) to job(turn, parts - 1). No two calls with the same turn run at once."""
        results: list[Any] = [None] * parts
        turns = min(parts, most_threads)

        def work(turn: int) -> None:
            for number in range(turn, parts, turns):
                results[number] = job(turn, number)

        self.run(work, turns)
        return results

    def _some_helpers(self, count: int) -> list["_Thread"]:
        with self._lock, suppress(RuntimeError):  # once the main thread has returned, no other can start
            self._helpers[:] = [each for each in self._helpers if each.is_alive()]  # none survives a fork
            while len(self._helpers) < count and self._finalizer.alive:
                self._helpers.append(_Thread())
        return self._helpers[:count]

    def over_bytes(self, job: Callable[[int, int], object], count: int, share: float = 1) -> None:
        """Calls job(start, stop) over `count` bytes. One thread cannot move memory as fast as PCIe can.

        Each part takes the GIL from any thread that draws, so work with only a `share` of the cores has the fewest.
        """
        least_parts = count // _LEAST_PART_BYTES
        # Threads wake one after another, so beyond eight the best number grows only as the root of the work.
        threads = max(1, min(int(self.size * share), least_parts, max(8, math.isqrt(4 * least_parts))))
        parts = threads if share < 1 or threads == 1 else min(2 * threads, least_parts)
        edges = [count * number // parts // _PAGE_BYTES * _PAGE_BYTES for number in range(parts)] + [count]
        self.run(lambda number: job(edges[number], edges[number + 1]), parts, threads)

    def copy(self, source: Bytes, target: Bytes) -> None:
        """To the start of `target`."""
        if len(source) < 2 * _LEAST_PART_BYTES:
            target[: len(source)] = source
        else:
            self.over_bytes(lambda start, stop: np.copyto(target[start:stop], source[start:stop]), len(source))

    def close(self) -> None:
        with self._lock:
            self._finalizer.detach()
            _dismiss(self._helpers)
        while self._helpers:
            self._helpers.pop().join()


class _Thread(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="fosphorpy-worker", daemon=True)
        self.tasks: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self.start()

    def run(self) -> None:
        while task := self.tasks.get():
            task()
            del task  # it would keep its caller's buffers


def _dismiss(helpers: list[_Thread]) -> None:
    for helper in helpers:
        helper.tasks.put(None)


@contextmanager
def ctrl_c_afterwards() -> Iterator[None]:
    """For brief work that must not be left half done. A second Ctrl-C does not wait."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    held: list[FrameType | None] = []

    def hold(number: int, frame: FrameType | None) -> None:
        held.append(frame)
        if len(held) > 1:
            handler(number, frame)

    signal.signal(signal.SIGINT, hold)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if len(held) == 1:
            handler(signal.SIGINT, held[0])


class Condition(threading.Condition):
    """On Windows a signal does not end a wait, so the main thread wakes now and then to let its handler run.

    `wait` may therefore return early, and belongs in a loop. `wait_for` is one.
    """

    def wait(self, timeout: float | None = None) -> bool:
        if sys.platform == "win32" and threading.current_thread() is threading.main_thread():
            timeout = SIGNALS_S if timeout is None else min(timeout, SIGNALS_S)
        return super().wait(timeout)


class FairLock:
    """A re-entrant lock served in order, so that a busy worker cannot starve the thread that draws."""

    def __init__(self) -> None:
        self._changed = Condition(threading.Lock())
        self._queue: deque[int] = deque()
        self._owner = self._depth = 0

    def __enter__(self) -> None:
        me = threading.get_ident()
        if self._owner != me:
            with self._changed:
                self._queue.append(me)
                try:
                    self._changed.wait_for(lambda: self._queue[0] == me)
                except BaseException:
                    self._queue.remove(me)
                    self._changed.notify_all()
                    raise
                self._owner = me
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if not self._depth:
            with self._changed:
                self._owner = 0
                self._queue.popleft()
                self._changed.notify_all()
