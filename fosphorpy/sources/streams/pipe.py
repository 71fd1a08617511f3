"""Standard input, a FIFO, or anything else that can only be read once."""

import logging
import math
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core.block import ENDLESS, Block
from ...core.encoding import Bytes, Encoding
from ...core.errors import InputError
from ...core.options import Input
from ..base import POLL_S, Source
from ..containers import wav
from ..containers.open_file import START_BYTES
from ..header import Header, resolve
from .readable import is_readable
from .start_check import StartCheck

log = logging.getLogger(__name__)
_GATHER_S = 0.01
"""How long a read goes on for more, once it has something."""
_PIPE_BYTES, _USUAL_PIPE_BYTES = 1 << 20, 1 << 12 if sys.platform == "win32" else 1 << 16
_FULL_S = 2.0
_SURE_SHARE = 0.5
"""Of a pipe's capacity. Lumps of an awkward size leave the rest of each page empty."""


class ByteStream:
    """A file descriptor with a look-ahead. Reads end early only at the end or when `stopped` says so."""

    def __init__(self, path: Path | int, stopped: Callable[[], bool]) -> None:
        self._stopped = stopped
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
        return bool(self._ahead) or is_readable(self._file, 0)

    def read_into(self, buffer: memoryview, timeout_s: float | None = None) -> int:
        """Some bytes; 0 at the end, or after `timeout_s`."""
        if self._ahead:
            count = min(len(buffer), len(self._ahead))
            buffer[:count], self._ahead = self._ahead[:count], self._ahead[count:]
            return count
        while not self._stopped():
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
        self._ahead = ahead + more[: self.read_into(more, _GATHER_S)]
        return self._ahead[:most]

    def close(self) -> None:
        self._file.close()


class PipeSource(Source):
    kind = "pipe"

    def __init__(self, name: str, path: Path | int, options: Input, *headers: Header) -> None:
        super().__init__()
        self._options, self.files = options, (path,)
        self._headers = (*headers, Header("default", encoding=Encoding.named("cf32")))
        self.info, self._packing, _ = resolve(name, replace(options, channel=0), *self._headers)
        self._stream = ByteStream(path, self.interrupted.is_set)
        self._runs: Iterator[int] | None = None
        self._left = self._position = 0
        self._full_since: tuple[float, int] | None = (math.inf, 0)
        self._spare, self._read_due = b"", 0.0
        self.margin = 0
        """Samples to give on each side of the stretch that was asked for."""
        self._start_check = StartCheck(name, options)

    def identify(self) -> None:
        """Waits for the first bytes, and reads the header if there is one."""
        if self._runs is not None:
            return
        headers, self._runs = self._headers, iter([ENDLESS])
        if wav.is_wav(self._stream.peek(12)):
            header, self._runs = wav.read_stream(self.info.name, self._stream.take, self._stream.peek)
            headers = (header, *headers)
        else:
            self._start_check.refuse_containers(self._stream.glance(START_BYTES))
        info, self._packing, _ = resolve(self.info.name, self._options, *headers)
        first, self._stop = self._options.stretch(info.tuning.sample_rate)
        self.info = replace(info, first_sample=first)

    def read(self, buffer: Bytes) -> Block | None:
        self.identify()
        info, packing = self.info, self._packing
        first, stop = info.first_sample - self.margin, self._stop and self._stop + self.margin
        while stop is None or self._position < stop:
            until = first if self._position < first else stop
            stored = packing.room(buffer, until and until - self._position)
            data = packing.unpack(stored[: self._fill(stored)], buffer)
            if not len(data):
                break
            self._start_check.look_at(data, self.info)
            block = Block(data, packing.encoding, info.tuning, self._position)
            self._position += block.samples
            if block.position >= first:
                return replace(block, time=replace(block, position=0, time=info.start_time).time_at(block.position))
        if self._spare and not self.interrupted.is_set():
            log.warning("%s: ends in part of a sample, which is left out", info.name)
            self._spare = b""
        if 0 < self._position <= info.first_sample and not self.interrupted.is_set():
            raise InputError(f"{info.name}: the start, sample {info.first_sample}, is past the end")
        return None

    def _fill(self, stored: Bytes) -> int:
        """Reads whole frames, and keeps what is left of a last one for next time."""
        assert self._runs is not None
        frame, filled, deadline = self._packing.frame_bytes, len(self._spare), None
        stored[:filled] = np.frombuffer(self._spare, np.uint8)
        pause_s = self._pause_s()
        if (early_s := self._read_due - time.monotonic()) > 0:
            time.sleep(early_s)
        while filled < len(stored):
            if filled >= frame and deadline is None:
                deadline = time.monotonic() + _GATHER_S
            timeout_s = deadline and deadline - time.monotonic()
            if timeout_s is not None and (timeout_s <= 0 or (pause_s and not self._stream.has_bytes)):
                break
            self._left = self._left or next(self._runs, 0)
            # One lump from the writer can fill a small pipe, but only a pipe that is not waited for holds it up.
            was_waiting = filled < frame and self._stream.has_bytes
            got = self._left and self._stream.read_into(stored[filled : filled + self._left].data, timeout_s)
            if not got:
                break
            if filled < frame:
                most = min(len(stored) - filled, self._left, self._stream.capacity * 0.9)
                self._watch_fullness(was_waiting and got >= most)
            filled, self._left = filled + got, self._left - got
        is_behind = filled >= min(len(stored), _SURE_SHARE * self._stream.capacity)
        self._read_due = 0 if is_behind else time.monotonic() + pause_s
        whole = filled - filled % frame
        self._spare = stored[whole:filled].tobytes()
        return whole

    def _watch_fullness(self, full: bool) -> None:
        """A pipe that is full at every read holds its writer up. Unpaced, that matters only below real time."""
        now, rate = time.monotonic(), self.info.tuning.sample_rate
        if self._full_since is None:
            return
        since, position = self._full_since
        if not full or now < since:
            self._full_since = now, self._position
        elif now - since > _FULL_S and (self.shown or self._position - position < (rate or 0) * (now - since)):
            log.warning("%s: the pipe stays full; if its writer is a radio, it may be losing samples", self.info.name)
            self._full_since = None

    def _pause_s(self) -> float:
        """How long the pipe can do the gathering, which costs less than waking for each of the writer's lumps."""
        if not (rate := self.info.tuning.sample_rate) or not (self.shown and self._stream.is_roomy_pipe):
            return 0
        safe_s = 0.75 * _SURE_SHARE * self._stream.capacity / (rate * self._packing.frame_bytes)
        return min(self.slack_s, safe_s) if safe_s >= _GATHER_S else 0

    def close(self) -> None:
        super().close()
        self._stream.close()
