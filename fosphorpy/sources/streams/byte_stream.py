"""The bytes of anything that can only be read once."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..base import POLL_S
from .readable import is_readable

GATHER_S = 0.01
"""How long a read goes on for more, once it has something."""
_PIPE_BYTES, _USUAL_PIPE_BYTES = 1 << 20, 1 << 12 if sys.platform == "win32" else 1 << 16


class ByteStream:
    """A file descriptor with a look-ahead. Reads end early only at the end or when `stopped` says so."""

    def __init__(self, path: Path | int, stopped: Callable[[], bool]) -> None:
        self.is_stopped = stopped
        self._ahead = b""
        # On macOS and the BSDs, a FIFO with no writer yet looks like one that has ended.
        self._awaits_writer = isinstance(path, Path) and sys.platform not in ("linux", "win32") and path.is_fifo()
        # Without O_NONBLOCK, opening a FIFO waits for its writer.
        flags = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
        descriptor = os.dup(path) if isinstance(path, int) else os.open(path, flags)
        self._file = open(descriptor, "rb", buffering=0)  # noqa: SIM115 (this also sets binary mode on Windows)
        self.capacity, self.is_roomy_pipe = _USUAL_PIPE_BYTES, False
        if sys.platform == "linux":
            import fcntl

            with suppress(OSError):
                fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)  # four times the throughput
                self.capacity, self.is_roomy_pipe = _PIPE_BYTES, True

    @property
    def has_bytes(self) -> bool:
        return self.wait_for_bytes(0)

    def wait_for_bytes(self, timeout_s: float) -> bool:
        """Whether a read would return at once."""
        return bool(self._ahead) or is_readable(self._file, timeout_s)

    def read_into(self, buffer: memoryview, timeout_s: float | None = None) -> int:
        """Some bytes; 0 at the end, or after `timeout_s`."""
        if self._ahead:
            count = min(len(buffer), len(self._ahead))
            buffer[:count], self._ahead = self._ahead[:count], self._ahead[count:]
            return count
        while not self.is_stopped():
            if is_readable(self._file, POLL_S if timeout_s is None else timeout_s):
                got = self._file.readinto(buffer)
                if got or (got == 0 and not self._awaits_writer):
                    self._awaits_writer = False
                    return got
                time.sleep(0.01)
            if timeout_s is not None:
                break
        return 0

    def take(self, count: int) -> bytes:
        data, filled = memoryview(bytearray(count)), 0
        while filled < count and (got := self.read_into(data[filled:])):
            filled += got
        return bytes(data[:filled])

    def peek(self, count: int) -> bytes:
        data = self.take(count)
        self._ahead = data + self._ahead
        return data

    def glance(self, most: int) -> bytes:
        """What has been peeked at, and whatever more is there at once."""
        ahead, self._ahead, more = self._ahead, b"", memoryview(bytearray(most))
        self._ahead = ahead + more[: self.read_into(more, GATHER_S)]
        return self._ahead[:most]

    def peek_more(self, most: int) -> bytes:
        """Waits for further bytes, and gives them with those that have been peeked at."""
        self.peek(len(self._ahead) + 1)
        return self.glance(most)

    def close(self) -> None:
        self._file.close()
