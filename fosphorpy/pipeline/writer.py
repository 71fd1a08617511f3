"""Writing SigMF recordings on a thread of their own, so that each is readable at every moment."""

import json
import logging
import os
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.block import Block
from ..core.errors import InputError, first_line
from ..core.files import claim_name, write_whole
from ..core.units import format_utc
from ..triggers.trigger import Event

log = logging.getLogger(__name__)
FORMAT_VERSION = 1
BACKLOG_BYTES = 256 << 20
_META_BYTES = 2048
"""What a recording's metadata is reckoned at, against the limit and the backlog."""


class Recording:
    """One SigMF pair. `event` and `accepts` belong to the engine's thread, the rest to the writer's."""

    def __init__(self, folder: Path, kind: str, first: Block) -> None:
        self.event: Event | None = None
        self.refused = False
        self._folder, self._first = folder, replace(first, data=first.data[:0].copy())
        when = "" if first.time is None else "-" + format_utc(first.time)[:19].replace("-", "").replace(":", "") + "Z"
        self._stem = f"{kind}{when}-{first.position:012}"
        self._file: Any = None
        self._path = Path()
        self._captures: list[tuple[int, Block]] = []
        self._next: tuple[int, object] | None = None
        self._samples = 0
        self._failed = False

    def accepts(self, block: Block) -> bool:
        """SigMF allows a recording only one sample type and one rate."""
        return (block.encoding, block.tuning.sample_rate) == (self._first.encoding, self._first.tuning.sample_rate)

    def append(self, block: Block) -> None:
        if self._failed:
            return
        self._failed = True
        if self._file is None:
            self._path = claim_name(self._folder, self._stem, ".sigmf-data", ".sigmf-meta")
            self._file = open(self._path, "wb", buffering=0)  # noqa: SIM115
        if block.gap or self._next != (block.position, block.tuning):
            # The metadata goes first, so that no kill can leave samples without it.
            self._captures.append((self._samples, replace(block, data=self._first.data)))
            self._write_meta(durable=False)
        view = block.data.data
        while view:
            view = view[self._file.write(view) :]
        self._samples, self._next = self._samples + block.samples, (block.position + block.samples, block.tuning)
        self._failed = False

    def close(self) -> None:
        if self._file is None:
            return
        with self._file as file:
            width = self._first.encoding.sample_bytes
            self._samples = file.tell() // width
            file.truncate(self._samples * width)  # a full disk can stop in mid-sample
            os.fsync(file.fileno())
        if self._samples:
            self._write_meta(durable=True)
        else:
            self._path.unlink()
            self._path.with_suffix(".sigmf-meta").unlink(missing_ok=True)

    def _write_meta(self, durable: bool) -> None:
        encoding, rate = self._first.encoding, self._first.tuning.sample_rate
        described = {
            "core:datatype": encoding.sigmf_name,
            "core:version": "1.2.5",
            "core:sample_rate": rate,
            "core:recorder": "fosphorpy",
            "core:extensions": [{"name": "fosphorpy", "version": f"{FORMAT_VERSION}.0.0", "optional": True}],
            "fosphorpy:zero": encoding.zero,
            "fosphorpy:full_scale": encoding.full_scale,
            "fosphorpy:swap_iq": encoding.swap_iq,
        }
        captures = [
            {
                "core:sample_start": start,
                "core:global_index": block.position,
                "core:frequency": block.tuning.center_hz,
                "core:datetime": None if block.time is None else format_utc(block.time),
            }
            for start, block in self._captures
        ]
        meta = {
            "global": _known(described),
            "captures": list(map(_known, captures)),
            "annotations": self._annotations(),
        }
        with write_whole(self._path.with_suffix(".sigmf-meta"), durable) as file:
            file.write(json.dumps(meta, indent=1).encode())

    def _annotations(self) -> list[dict[str, Any]]:
        event = self.event
        if event is None or not self._samples:
            return []
        start, stop = (self._index(position) for position in (event.start_sample, event.stop_sample))
        note = {"core:sample_start": start, "core:sample_count": stop - start, "core:label": f"{event.trigger} trigger"}
        if self._first.tuning.sample_rate:
            note |= {"core:freq_lower_edge": event.low_hz, "core:freq_upper_edge": event.high_hz}
        return [note | {"fosphorpy:peak_hz": event.peak_hz, "fosphorpy:peak_db": event.peak_db}] * (stop > start)

    def _index(self, position: int) -> int:
        """The place in the file of a place in the input, or of the first sample after it that the file has."""
        stops = [start for start, _ in self._captures[1:]] + [self._samples]
        for (start, block), stop in zip(self._captures, stops, strict=True):
            if position - block.position < stop - start:
                return start + max(0, position - block.position)
        return self._samples


def _known(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


class Writer:
    def __init__(self, folder: Path, limit_bytes: int | None, patient: bool) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{folder}: cannot record there: {first_line(error)}") from error
        if not os.access(folder, os.W_OK):
            raise InputError(f"{folder}: cannot record there: permission denied")
        self.error: OSError | None = None
        self.folder, self._room, self._patient = folder, limit_bytes, patient
        self._jobs: deque[tuple[Callable[[], None], int]] = deque()
        self._backlog = 0
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._said: set[str] = set()

    def open(self, kind: str, first: Block) -> Recording:
        recording = Recording(self.folder, kind, first)
        recording.refused = self._allow(_META_BYTES) < _META_BYTES
        return recording

    def write(self, recording: Recording, block: Block) -> None:
        """The block's data must not change afterwards."""
        weight = max(len(block.data), _META_BYTES)
        with self._changed:
            while self._backlog and self._backlog + weight > BACKLOG_BYTES:
                if not self._patient:
                    self._say("the disk is too slow, so recordings have gaps, which their metadata marks")
                    return
                self._changed.wait()
        if not recording.refused and (samples := self._allow(len(block.data)) // block.encoding.sample_bytes):
            part = block.part(0, samples)
            if part.data.base is not None and 4 * part.data.nbytes < part.data.base.nbytes:
                part = replace(part, data=part.data.copy())  # or a short event would pin a whole block
            self._submit(lambda: recording.append(part), weight)

    def close(self, recording: Recording) -> None:
        if not recording.refused:
            self._submit(recording.close, 0)

    def _allow(self, size: int) -> int:
        if self._room is None:
            return size
        allowed = min(size, self._room)
        self._room -= allowed
        if allowed < size:
            self._say("the recording limit is reached; nothing more is recorded")
        return allowed

    def _say(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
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
            except OSError as error:
                self.error = self.error or OSError(
                    error.errno, f"a recording was cut short: {first_line(error)}", str(self.folder)
                )
                self._say(f"cannot record: {first_line(error)}")
            with self._changed:
                self._backlog -= weight
                self._changed.notify_all()

    def finish(self) -> None:
        """Waits for the disk, and raises if anything was lost to it."""
        with self._changed:
            self._changed.wait_for(lambda: self._thread is None)
        error, self.error = self.error, None
        if error:
            raise error
