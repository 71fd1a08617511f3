"""The bytes of a file, by offset: plain, or through a decompressor."""

import bz2
import gzip
import logging
import lzma
import os
import threading
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from ..core.encoding import Bytes
from ..core.errors import InputError, first_line
from ..core.threads import ThreadGroup, copying_threads

log = logging.getLogger(__name__)
COMPRESSORS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


class Storage:
    """A plain file."""

    size: int | None

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file: Any = open(path, "rb", buffering=0)  # noqa: SIM115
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


class Compressed(Storage):
    """Its size is unknown until its end is read, and seeking back starts again from the top."""

    def __init__(self, path: Path, file: Any) -> None:
        self.path, self.size, self._file = path, None, file
        self._threads, self._lock = ThreadGroup(1), threading.Lock()

    def read_into(self, offset: int, buffer: Bytes, share_of_cores: float = 1) -> int:
        with self._lock:  # the decompressor has a position
            return super().read_into(offset, buffer)

    def _read_some(self, offset: int, into: memoryview) -> int:
        if self.size is not None and offset >= self.size:
            return 0
        try:
            # read1 gives up what it has before it fails, so a cut-off file loses nothing that is in it.
            data = self._file.read1(min(len(into), 1 << 20)) if self._file.seek(offset) == offset else b""
        except EOFError:
            log.warning("%s: the compressed data is cut off; using what there is", self.path)
            data = b""
        except (OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            raise InputError(f"{self.path}: cannot decompress it ({first_line(error)})") from error
        if not data:
            self.size = min(offset, self._file.tell())
        into[: len(data)] = data
        return len(data)


def open_storage(path: Path) -> Storage:
    opener = COMPRESSORS.get(path.suffix.lower())
    return Compressed(path, opener(path, "rb")) if opener else Storage(path)
