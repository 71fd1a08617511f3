"""The bytes of a file, by offset."""

import io
import os
import threading
from pathlib import Path
from typing import Any

import numpy as np

from ..core.encoding import Bytes
from ..core.threads import copying_threads


class Storage:
    """A plain file, or a temporary `file` that stands for it."""

    size: int | None
    in_place = False
    """Whether its bytes lie in `path` as they are, and not compressed."""

    def __init__(self, path: Path, file: Any = None) -> None:
        self.path, self.in_place = path, file is None
        self._file: Any = file or open(path, "rb", buffering=0)  # noqa: SIM115
        self.size = self._file.seek(0, os.SEEK_END)
        self._threads = copying_threads()
        self._lock = threading.Lock()

    def read(self, offset: int, count: int) -> bytes:
        """Fewer bytes than `count` where the file ends."""
        if self.size is not None:
            count = max(0, min(count, self.size - offset))
        buffer = np.empty(count, np.uint8)
        return buffer[: self.read_into(offset, buffer)].tobytes() if count else b""

    def read_into(self, offset: int, buffer: Bytes, share_of_cores: float = 1) -> int:
        ends = [len(buffer)]

        def fill(start: int, stop: int) -> None:
            while start < stop and (count := self._read_some(offset + start, buffer[start:stop].data)):
                start += count
            if start < stop:
                ends.append(start)

        self._threads.over_bytes(fill, len(buffer), share_of_cores)
        return min(ends)

    def _read_some(self, offset: int, into: memoryview) -> int:
        if hasattr(os, "preadv"):
            return os.preadv(self._file.fileno(), [into], offset)
        with self._lock:
            self._file.seek(offset)
            return int(self._file.readinto(into))

    def close(self) -> None:
        self._threads.close()
        self._file.close()


class StorageFile(io.RawIOBase):
    """A storage from `start` on, for whatever wants a file with a position."""

    def __init__(self, storage: Storage, start: int = 0) -> None:
        self._storage, self._start, self._at = storage, start, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._at, os.SEEK_END: (self._storage.size or 0) - self._start}
        at = origins[whence] + offset
        if not 0 <= at < 2**62:
            raise OSError("a place in it lies outside the file")
        self._at = at
        return at

    def readinto(self, buffer: Any) -> int:
        count = self._storage.read_into(self._start + self._at, np.frombuffer(buffer, np.uint8))
        self._at += count
        return count


def buffered(storage: Storage) -> io.BufferedReader:
    """For walking through many small headers."""
    return io.BufferedReader(StorageFile(storage), 1 << 16)
