"""Standard input, a FIFO, or anything else that can only be read once."""

import logging
import math
import re
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core.block import ENDLESS, Block
from ...core.encoding import CF32, Bytes
from ...core.errors import InputError
from ...core.options import Input
from ..base import POLL_S, Source
from ..containers import lookalikes, wav
from ..containers.open_file import START_BYTES
from ..containers.table import recognise
from ..header import Header, resolve
from ..sweeps.dialects import HACKRF_HEAD
from ..sweeps.pipe import SweepPipe
from ..sweeps.recognition import has_text_row, is_sweep_binary
from .byte_stream import GATHER_S, ByteStream
from .start_check import StartCheck

log = logging.getLogger(__name__)
_FULL_S = 2.0
_SURE_SHARE = 0.5
"""Of a pipe's capacity. Lumps of an awkward size leave the rest of each page empty."""


class PipeSource(Source):
    """Raw samples, a WAV or sweeps, as its first bytes show. Until `identify` returns, `info` is provisional."""

    kind = "pipe"

    def __init__(self, name: str, path: Path | int, options: Input, *headers: Header) -> None:
        super().__init__()
        self._options, self.files = options, (path,)
        self._headers = (*headers, Header("default", encoding=CF32))
        self.info, self._packing, _ = resolve(name, replace(options, channel=0), *self._headers)
        self._stream = ByteStream(path, self.interrupted.is_set)
        self._runs: Iterator[int] | None = None
        self._left = self._position = 0
        self._full_since: tuple[float, int] | None = (math.inf, 0)
        self._spare, self._read_due = b"", 0.0
        self.margin = 0
        """Samples to give on each side of the stretch that was asked for."""
        self._start_check = StartCheck(name, options)
        self._sweeps: SweepPipe | None = None
        # hackrf_sweep gives up after a second without a reader, and an engine can take longer to start.
        self._early = threading.Thread(target=self._look_early, name="fosphorpy-first-bytes", daemon=True)
        self._early.start()

    def _look_early(self) -> None:
        with suppress(OSError):  # `identify` meets it again
            self._look_for_sweeps()

    def _look_for_sweeps(self) -> None:
        if self._options.format is None and not self._sweeps and (start := self._start_of_sweeps()):
            self._sweeps = SweepPipe(self.info.name, self._stream, start, self._options)

    def identify(self) -> None:
        """Waits for the first bytes, and reads the header if there is one."""
        if self._runs is not None:
            return
        while self._early.is_alive():
            self._early.join(POLL_S)  # on Windows, only a wait with a limit lets Ctrl-C in
        self._look_for_sweeps()
        headers, self._runs = self._headers, iter([ENDLESS])
        if self._sweeps:
            self.info, self.in_memory = self._sweeps.identify() or self.info, True
            return
        if wav.is_wav(self._stream.peek(12)):
            header, self._runs = wav.read_stream(self.info.name, self._stream.take, self._stream.peek)
            headers = (header, *headers)
        else:
            self._start_check.refuse_containers(self._stream.glance(START_BYTES))
        info, self._packing, _ = resolve(self.info.name, self._options, *headers)
        first, self._stop = self._options.stretch(info.tuning.sample_rate)
        self.info = replace(info, first_sample=first)

    def _start_of_sweeps(self) -> bytes:
        """The first bytes, or none if they are something else. Text may take a while to show what it is."""
        self._stream.peek(HACKRF_HEAD.size)
        start, before = self._stream.glance(START_BYTES), b""
        while not (is_sweep_binary(start) or has_text_row(start)):
            may_be_text = re.fullmatch(rb"[\t-\r -~]*", start) or lookalikes.is_text(start)
            if start == before or len(start) == START_BYTES or not may_be_text:
                break
            start, before = self._stream.peek_more(START_BYTES), start
        return start if (container := recognise(start)) and container.holds_sweeps else b""

    def read(self, buffer: Bytes) -> Block | None:
        self.identify()
        if self._sweeps:
            sweeps = self._sweeps.read()
            self.skipped, self.doubt = self._sweeps.reader.skipped, self._sweeps.reader.doubt
            return sweeps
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
                deadline = time.monotonic() + GATHER_S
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
        return min(self.slack_s, safe_s) if safe_s >= GATHER_S else 0

    def close(self) -> None:
        super().close()
        self._early.join()
        if self._sweeps:
            self._sweeps.close()
        self._stream.close()
