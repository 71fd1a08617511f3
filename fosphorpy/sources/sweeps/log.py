"""A log of sweeps on disk, which may be compressed, or still growing."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...core.axis import Tuning
from ...core.block import ENDLESS, Block, Info
from ...core.encoding import Bytes
from ...core.errors import InputError
from ...core.options import Input
from ...core.sweep_block import SweepBlock
from ..base import POLL_S
from ..recording import Player, Recording
from ..storage import Storage
from .reader import CHUNK_BYTES, SweepReader
from .store import Store, within

START_BYTES = 1 << 16
_COMPARED_BYTES = 256
_SNAPSHOT_S = 5.0
"""While a log grows, its timeline is made again no more often than this."""


def _inode(path: Path) -> int | None:
    with suppress(OSError):
        return path.stat().st_ino
    return None


class _Reading:
    """One reading of a log, from its first byte."""

    def __init__(self, name: str, storage: Storage, options: Input) -> None:
        self.reader, self.offset = SweepReader(name, storage.read(0, START_BYTES), options, is_stream=False), 0
        self._storage, self._last_bytes, self._inode = storage, b"", _inode(storage.path)

    def goes_on(self) -> bool:
        """Whether the file is still the one that it has read, and has not been written anew."""
        with suppress(OSError), open(self._storage.path, "rb") as file:
            file.seek(self.offset - len(self._last_bytes))
            return file.read(len(self._last_bytes)) == self._last_bytes and _inode(self._storage.path) == self._inode
        return False

    def so_far(self) -> Iterator[SweepBlock]:
        while not self.reader.is_done and (data := self._storage.read(self.offset, CHUNK_BYTES)):
            self.offset, self._last_bytes = self.offset + len(data), data[-_COMPARED_BYTES:]
            yield from self.reader.feed(data)

    def to_the_end(self) -> Iterator[SweepBlock]:
        yield from self.so_far()
        if not self.reader.is_done:
            yield from self.reader.finish()


class SweepLog(Recording):
    """It is read in order, and going back starts again from the top."""

    seekable, in_memory = False, True

    def __init__(self, name: str, storage: Storage, options: Input) -> None:
        self.name, self.storage, self.options = name, storage, options
        self._has_reported = False
        self._start_again()
        if self._next is None:
            raise self.reader.why_none()
        self.info, self.stop_sample = self.reader.info(self._next), self.reader.wanted.stop
        self.doubt = self.reader.doubt

    @property
    def reader(self) -> SweepReader:
        """That of the latest reading."""
        return self.reading.reader

    def _start_again(self) -> None:
        self.reading, self._passed_to = _Reading(self.name, self.storage, self.options), 0
        self._blocks = self.reading.to_the_end()
        self._next = next(self._blocks, None)

    def read(self, position: int, count: int, buffer: Bytes, share_of_cores: float = 1) -> Block | None:
        if position < self._passed_to:
            self._start_again()
        while self._next and self._next.stop <= position:
            self._passed_to, self._next = self._next.stop, next(self._blocks, None)
        self.doubt = self.reader.doubt
        if self._next is None:
            self._report()
        return self._next and within(self._next, position, position + count)

    def _report(self) -> None:
        if not self._has_reported:
            self.reader.report_skipped()
        self._has_reported = True

    def read_through(self, store: Store | None = None) -> Info:
        """With its length and all its tunings. Whoever reads it next starts again."""
        tunings: dict[Tuning, None] = {}
        self.reading, self._passed_to, stop = _Reading(self.name, self.storage, self.options), ENDLESS, 0
        for block in self.reading.to_the_end():
            tunings.setdefault(block.tuning)
            stop = block.stop
            if store:
                store.add(block)
        self._report()
        self.doubt, length = self.reader.doubt, stop - self.info.first_sample
        sweeps, several = self.reader.sweeps, tuple(tunings) if len(tunings) > 1 else ()
        return replace(self.info, samples=length, tunings=several, sweeps=sweeps)

    def close(self) -> None:
        self.storage.close()


class LogPlayer(Player):
    """For a display it plays from a copy of the levels. If the log grows after that has ended, it follows it."""

    def __init__(self, log: SweepLog) -> None:
        super().__init__(log)
        self._log = log
        self._store: Store | None = None
        self._reading, self._size = log.reading, log.storage.size
        self._snapshot, self._snapshot_due = self.recording, 0.0
        self._grew_at = 0.0

    def survey(self) -> bool:
        if self.info.samples is not None:
            return False
        self.info = self._log.read_through()
        self.skipped, self.doubt = self._log.reader.skipped, self._log.doubt
        return True

    def make_seekable(self) -> None:
        store = Store(self.info.name)
        self.info, self._reading = self._log.read_through(store), self._log.reading
        self._play(store)
        self.may_grow = self._log.storage.in_place and self._log.options.duration is None

    def _play(self, store: Store) -> None:
        self._store, self.recording = store, store.recording(self.info)
        self.info = self.recording.info
        self.skipped, self.doubt = self._reading.reader.skipped, self._reading.reader.doubt

    @property
    def snapshot(self) -> Recording:
        if self._snapshot is not self.recording and time.monotonic() > self._snapshot_due:
            self._snapshot, self._snapshot_due = self.recording, time.monotonic() + _SNAPSHOT_S
        return self._snapshot

    def read_up_to(self, samples: int, buffer: Bytes) -> Block | None:
        block = super().read_up_to(samples, buffer)
        if self._store is None:
            self.skipped, self.doubt = self._log.reader.skipped, self._log.doubt
        while block is None and self.is_following and not self.interrupted.is_set():
            if not self._take_growth():
                return self._nothing_yet()
            block = super().read_up_to(samples, buffer)
        return block

    def _nothing_yet(self) -> Block | None:
        """An empty block, so that the reader can be paused or sent elsewhere meanwhile."""
        assert self._store
        self.interrupted.wait(POLL_S)
        last = self._store.outlines[-1]
        return last.part(last.samples) if self.is_following else None

    def _size_now(self) -> int | None:
        with suppress(OSError):
            return self._log.storage.path.stat().st_size
        return self._size

    def _take_growth(self) -> bool:
        """Says whether there are new sweeps."""
        assert self._store
        storage, size, count = self._log.storage, self._size_now() or 0, len(self._store.outlines)
        if size != self._reading.offset and not self._reading.goes_on():
            self.is_following = False
            return False
        if size > self._reading.offset:
            storage.size, self._size, self._grew_at = size, size, time.monotonic()
        for block in (*self._reading.so_far(), *self._reading.reader.rest(time.monotonic() - self._grew_at)):
            self._store.add(block)
        if len(self._store.outlines) > count:
            self._play(self._store)
        return len(self._store.outlines) > count

    def follow(self) -> int | None:
        """Its last sweep may have been taken as cut short, so all is read again."""
        if self._size == (size := self._size_now()):
            return None
        self._size = size
        old = self._log
        ended_at = self.recording.stop_sample
        with suppress(InputError, OSError):  # it may be in the middle of being written anew
            storage = Storage(old.storage.path)
            old.storage.close()
            store, reading = Store(old.name), _Reading(old.name, storage, old.options)
            old.storage = storage
            for block in reading.so_far():
                store.add(block)
            for block in reading.reader.rest(_SNAPSHOT_S):
                store.add(block)
            if store.outlines:
                began = self.info.start_time
                if store.outlines[0].time != began or not (began or self._reading.goes_on()):
                    ended_at = 0
                self.forget_played()
                self._reading, self._snapshot_due, self.is_following = reading, 0.0, True
                self._play(store)
                self.seek(0)
        return ended_at if self.is_following else None

    def close(self) -> None:
        super().close()
        self._log.close()
        if self._store:
            self._store.close()
