"""Writing recordings on a thread of their own, within a limit and a bounded backlog."""

import logging
import math
import os
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ..core.block import Block
from ..core.errors import InputError, first_line
from ..core.threads import Condition
from ..core.units import Range
from ..sources.containers.sigmf_writer import SigmfWriter
from .band_recording import BandRecording

log = logging.getLogger(__name__)
BACKLOG_BYTES = 256 << 20
_META_BYTES = 2048
"""What a recording's metadata is reckoned at, against the limit and the backlog."""


class Writer:
    """One thread at a time gives it work. Unless it `waits_for_disk`, it leaves samples out when it is far behind."""

    def __init__(self, folder: Path, limit_bytes: int | None, waits_for_disk: bool) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{folder}: cannot record there: {first_line(error)}") from error
        if not os.access(folder, os.W_OK):
            raise InputError(f"{folder}: cannot record there: permission denied")
        self._error: Exception | None = None
        self.folder, self._room, self._waits_for_disk = folder, limit_bytes, waits_for_disk
        self._jobs: deque[tuple[Callable[[], None], int]] = deque()
        self._backlog = 0
        self._changed = Condition()
        self._thread: threading.Thread | None = None
        self._warned: set[str] = set()

    def open(self, kind: str, first: Block) -> SigmfWriter:
        self._allow(_META_BYTES)
        return SigmfWriter(self.folder, kind, first)

    def open_band(self, kind: str, first: Block, band: Range, samples: int) -> SigmfWriter:
        self._allow(_META_BYTES)
        return BandRecording(self.folder, kind, first, band, samples)

    def write(self, recording: SigmfWriter, block: Block) -> int:
        """How many of its samples will be written. The block's data must not change afterwards."""
        weight = max(len(block.data), _META_BYTES)
        with self._changed:
            while self._backlog and self._backlog + weight > BACKLOG_BYTES:
                if not self._waits_for_disk:
                    self.warn_once("the disk is too slow, so recordings have gaps, which their metadata marks")
                    return 0
                self._changed.wait()
        stored_bytes = math.ceil(len(block.data) * recording.stored_share(block))
        if samples := block.samples * self._allow(stored_bytes) // max(1, stored_bytes):
            part = block.part(0, samples)
            if part.data.base is not None and 4 * part.data.nbytes < part.data.base.nbytes:
                part = replace(part, data=part.data.copy())  # or a short event would pin a whole block
            self._submit(lambda: recording.append(part), weight)
        return samples

    def close(self, recording: SigmfWriter) -> None:
        self._submit(recording.close, 0)

    def discard(self, recording: SigmfWriter) -> None:
        self._submit(recording.discard, 0)

    def _allow(self, size: int) -> int:
        if self._room is None:
            return size
        allowed = min(size, self._room)
        self._room -= allowed
        if allowed < size:
            self.warn_once("the recording limit is reached; nothing more is recorded")
        return allowed

    def warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning("%s: %s", self.folder, message)

    def _submit(self, job: Callable[[], None], weight: int) -> None:
        with self._changed:
            self._jobs.append((job, weight))
            self._backlog += weight
            if self._thread is None:
                # It ends when it runs out of work, and until then even an exiting program waits for it.
                self._thread = threading.Thread(target=self._work, name="fosphorpy-writer", daemon=False)
                try:
                    self._thread.start()
                except RuntimeError:  # the interpreter is shutting down
                    self._work()

    def _work(self) -> None:
        while True:
            with self._changed:
                if not self._jobs:
                    self._thread = None
                    self._changed.notify_all()
                    return
                job, weight = self._jobs.popleft()
            try:
                job()
            except Exception as error:
                if isinstance(error, OSError):
                    error = OSError(error.errno, f"a recording was cut short: {first_line(error)}", str(self.folder))
                self._error = self._error or error
                self.warn_once(f"cannot record: {first_line(error)}")
            with self._changed:
                self._backlog -= weight
                self._changed.notify_all()

    def finish(self) -> None:
        """Waits for the disk, and raises if anything was lost to it."""
        with self._changed:
            self._changed.wait_for(lambda: self._thread is None)
        error, self._error = self._error, None
        if error:
            raise error
