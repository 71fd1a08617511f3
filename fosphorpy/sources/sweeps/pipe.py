"""Sweeps from a pipe. A thread of their own reads them, since a tool that is kept waiting loses some."""

import queue
import threading
import time
from collections.abc import Iterator

from ...core.block import Info
from ...core.options import Input
from ...core.sweep_block import SweepBlock
from ..base import POLL_S
from ..streams.byte_stream import ByteStream
from .reader import CHUNK_BYTES, SweepReader

_GATHER_S = 0.02
_MOST_QUEUED_BYTES = 256 << 20


class SweepPipe:
    """Its own thread feeds `reader` and queues the blocks. One other thread at a time may take them."""

    def __init__(self, name: str, stream: ByteStream, start: bytes, options: Input) -> None:
        """The `start` is still in the stream."""
        self.reader, self._stream = SweepReader(name, start, options, is_stream=True), stream
        self._queue: queue.Queue[SweepBlock | Exception | None] = queue.Queue()
        self._bytes_put = self._bytes_taken = 0
        self._first: SweepBlock | None = None
        self._has_ended = self._has_reported = False
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._fill_queue, name="fosphorpy-sweeps", daemon=True)
        self._thread.start()

    def identify(self) -> Info | None:
        """Waits for the first sweep. None if it is interrupted before that."""
        self._first = self.read()
        if self._first is None and not self._stream.is_stopped():
            raise self.reader.why_none()
        return self.reader.info(self._first) if self._first else None

    def read(self) -> SweepBlock | None:
        """After an interruption, all that has been read still comes."""
        found, self._first = self._first, None
        while found is None and not self._has_ended:
            try:
                item = self._queue.get(timeout=POLL_S)  # on Windows, only a wait with a limit lets Ctrl-C in
            except queue.Empty:
                self._has_ended = self._closing.is_set()
                continue
            self._has_ended = not isinstance(item, SweepBlock)
            if isinstance(item, Exception):
                raise item
            if item is None:
                self._report()
            found = item
            self._bytes_taken += found.nbytes if found else 0
        return found

    def _fill_queue(self) -> None:
        try:
            for block in self._blocks():
                self._bytes_put += block.nbytes
                self._queue.put(block)
                while self._bytes_put - self._bytes_taken > _MOST_QUEUED_BYTES and not self._closing.is_set():
                    time.sleep(_GATHER_S)
            self._queue.put(None)
        except Exception as error:
            self._queue.put(error)

    def _blocks(self) -> Iterator[SweepBlock]:
        buffer, heard = memoryview(bytearray(CHUNK_BYTES)), time.monotonic()
        while not (self.reader.is_done or self._stream.is_stopped()):
            if not self._stream.wait_for_bytes(POLL_S):
                yield from self.reader.rest(time.monotonic() - heard)
                continue
            if not (filled := self._gather(buffer)):
                break
            yield from self.reader.feed(bytes(buffer[:filled]))
            heard = time.monotonic()
        if not self.reader.is_done:
            yield from self.reader.finish(self._stream.is_stopped())

    def _gather(self, buffer: memoryview) -> int:
        """Each call of the reader has a cost, and a tool writes a few kilobytes at a time."""
        filled = got = self._stream.read_into(buffer)
        deadline = time.monotonic() + _GATHER_S
        while got and filled < len(buffer) and (left_s := deadline - time.monotonic()) > 0:
            got = self._stream.read_into(buffer[filled:], left_s)
            filled += got
        return filled

    def close(self) -> None:
        """After the stream has been told to stop."""
        self._closing.set()
        self._thread.join()
        self._report()

    def _report(self) -> None:
        if self.reader.sweeps and not self._has_reported:
            self.reader.report_skipped()
        self._has_reported = True
