"""Compressed bytes: read as a stream, or unpacked into a temporary file."""

import bz2
import gzip
import logging
import lzma
import shutil
import sys
import tempfile
import threading
import zipfile
import zlib
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from ..core.block import ENDLESS
from ..core.encoding import Bytes
from ..core.errors import InputError, first_line
from ..core.threads import ThreadGroup
from .storage import Storage, StorageFile

log = logging.getLogger(__name__)
_OPENERS: dict[str, Any] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}
SUFFIXES = {".gz": "gzip", ".bz2": "bzip2", ".xz": "xz", ".zst": "zstd", ".zstd": "zstd"}
_DAMAGE = (OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, MemoryError)
_XZ_MEMORY = 256 << 20
_SLOW_BYTES = 256 << 20


class Compressed(Storage):
    """Its size is unknown until its end is read, and seeking back starts again from the top. It closes `packed`."""

    def __init__(self, packed: Storage, file: Any, method: str, *errors: type[Exception]) -> None:
        self.path, self.size, self._file = packed.path, None, file
        self._threads, self._lock = ThreadGroup(1), threading.Lock()
        self._packed, self.method = packed, method
        self._errors: tuple[type[BaseException], ...] = (*_DAMAGE, *errors)
        self.may_lack_end = False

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
            if not self.may_lack_end:
                log.warning("%s: the compressed data is cut off; using what there is", self.path)
            data = b""
        except self._errors as error:
            raise _cannot_decompress(self, error) from error
        if not data:
            self.size = min(offset, self._file.tell())
        into[: len(data)] = data
        return len(data)

    def unpacked(self, start: int = 0, stop: int = ENDLESS, most_bytes: int = ENDLESS) -> Storage:
        """A storage with the bytes from `start` to `stop` at their own offsets. It takes half the free disk at most."""
        buffer, at = np.empty(4 << 20, np.uint8), start
        folder = tempfile.gettempdir()
        room = min(most_bytes, shutil.disk_usage(folder).free // 2)
        with ExitStack() as cleanup:
            file = cleanup.enter_context(tempfile.TemporaryFile())
            file.seek(start)
            while count := self.read_into(at, buffer[: stop - at]):
                if at + count - start > room:
                    raise InputError(
                        f"{self.path}: unpacks to over {room / 2**30:.3g} GiB, which is all that it may take "
                        f"in {folder}; decompress it first"
                    )
                if at - start == _SLOW_BYTES:
                    log.info("%s: unpacking it into %s", self.path, folder)
                at += file.write(buffer[:count].data)
            file.flush()
            cleanup.pop_all()
        return Storage(self.path, file)

    def close(self) -> None:
        super().close()
        self._packed.close()


def _cannot_decompress(storage: Storage, error: BaseException) -> InputError:
    return InputError(f"{storage.path}: cannot decompress it ({first_line(error)})")


def decompressed(packed: Storage, method: str, start: int = 0) -> Compressed:
    if method == "zstd":
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
        return Compressed(packed, zstd.open(StorageFile(packed, start), "rb"), method, zstd.ZstdError)
    if method == "xz":
        try:  # its header may ask for gigabytes, and lzma.open takes no limit
            lzma.LZMADecompressor(memlimit=_XZ_MEMORY).decompress(packed.read(start, 4096), 1)
        except lzma.LZMAError as error:
            raise _cannot_decompress(packed, error) from error
    return Compressed(packed, _OPENERS[method](StorageFile(packed, start), "rb"), method)


def inner_path(path: Path) -> Path:
    """What a compressed file was called before."""
    return path.with_suffix("") if path.suffix.lower() in SUFFIXES else path
