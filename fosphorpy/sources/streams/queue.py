"""A bounded queue of blocks: for pushed samples, and between a stream's reader and the engine."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

from ...core.block import Block, Info
from ...core.encoding import Bytes, Encoding
from ...core.memory import CHUNK_BYTES, MemoryPool, plain_memory
from ...core.threads import Condition, copying_threads
from ..base import Source

BRIEF_BYTES = 1 << 20
"""A block up to this size costs more to handle than to copy."""
_PIECE_BYTES = 8 << 20
_ENTRY_BYTES = 512
"""What a block costs beside its samples. Tiny ones must not get round the bound."""
_FAST_CHUNK_S = 0.04

Change = Callable[[], None]


@dataclass(slots=True)
class _Entry:
    """Samples that follow one another, both in the input and in memory."""

    room: Block
    """Its data goes on to the end of the chunk."""
    size: int

    @property
    def samples(self) -> int:
        return self.size // self.room.encoding.sample_bytes


class BlockQueue(Source):
    """It keeps copies in large chunks, where they join up. Nothing changes them there, so the reader may keep them.

    One thread at a time puts samples, and any may put a change. That is run by `take`, once those before it are done.
    """

    kind = "pushed"

    def __init__(self, info: Info, capacity_bytes: int) -> None:
        super().__init__()
        self.info, self.capacity_bytes = info, capacity_bytes
        self.queued_bytes = 0
        self._memory = MemoryPool()
        self.fast_memory: Callable[[int], Bytes] = self._memory.take
        """Where a fast stream's chunks come from."""
        self._free: Bytes = plain_memory(0)
        """The rest of the newest chunk, from the start of any open entry."""
        self._chunk_begun = -math.inf
        self._entries: deque[_Entry | Change] = deque()
        self._open: _Entry | None = None
        """The last entry, while it can still grow."""
        self._threads = copying_threads()
        self._lock = threading.RLock()
        self._changed = Condition(self._lock)
        self._reader_waits = True
        self._ended = False
        self._error: BaseException | None = None

    def extend(self, data: Bytes, encoding: Encoding) -> bool:
        """The quick way to put a brief block that follows the last. If it says no, `put` is needed."""
        with self._lock:
            entry, size = self._open, len(data)
            if entry is None or entry.room.encoding is not encoding or size > BRIEF_BYTES:
                return False
            stop, queued = entry.size + size, self.queued_bytes + size
            if stop > len(self._free) or queued > self.capacity_bytes:
                return False
            self._free[entry.size : stop] = data
            entry.size, self.queued_bytes = stop, queued
            return True

    def put(self, block: Block, wait: bool) -> int:
        """Queues a copy, and returns how many samples were dropped for want of room."""
        step, dropped = _PIECE_BYTES // block.encoding.sample_bytes, 0
        for start in range(0, max(1, block.samples), step):
            piece = block if len(block.data) <= _PIECE_BYTES else block.part(start, start + step)
            with self._lock:
                while wait and not self.has_room(piece) and not self.interrupted.is_set():
                    self._changed.wait()
                if self.interrupted.is_set():
                    break
                if not self.has_room(piece):
                    dropped += piece.samples
                    self._note_loss(piece)
                    continue
            self._append_copy(piece)
        return dropped

    def buffer(self, size: int) -> Bytes:
        """Where the next block will lie. One that is read into this is not copied when it is put."""
        with self._lock:
            if len(self._unused) < size:
                self._close_entry()
                self._free = self._new_chunk()
            return self._unused[:size]

    @property
    def _unused(self) -> Bytes:
        return self._free[self._open.size if self._open else 0 :]

    def has_room(self, piece: Block) -> bool:
        held = self.queued_bytes + _ENTRY_BYTES * len(self._entries)
        return not self.queued_bytes or held + len(piece.data) <= self.capacity_bytes

    def _append_copy(self, piece: Block) -> None:
        """The copying is done without the lock, so that the reader can go on meanwhile."""
        with self._lock:
            if not (self._open and piece.follows(self._open.room.part(0, self._open.samples))):
                self._close_entry()
            room = self._unused
        fitting = len(room) // piece.encoding.sample_bytes
        if len(piece.data) > BRIEF_BYTES and 0 < fitting < piece.samples:  # no large part of a chunk is left empty
            self._append_copy(piece.part(0, fitting))
            self._append_copy(piece.part(fitting))
            return
        size, is_new_chunk = len(piece.data), fitting < piece.samples
        if is_new_chunk:
            room = self._new_chunk()
        self._threads.copy(piece.data, room)
        with self._lock:
            if self._open and not is_new_chunk:
                self._open.size += size
            else:
                self._entries.append(entry := _Entry(replace(piece, data=room), size))
                self._free, self._open = room, entry if size else None
                self._changed.notify_all()
            self.queued_bytes += size

    def _new_chunk(self) -> Bytes:
        before, self._chunk_begun = self._chunk_begun, time.monotonic()
        is_fast = self._chunk_begun - before < _FAST_CHUNK_S
        return self.fast_memory(CHUNK_BYTES) if is_fast else self._memory.take(CHUNK_BYTES)

    def _close_entry(self) -> None:
        if self._open:
            self._free, self._open = self._free[self._open.size :], None

    def _append(self, entry: _Entry | Change) -> None:
        self._close_entry()
        self._entries.append(entry)
        self._changed.notify_all()

    def _note_loss(self, piece: Block) -> None:
        """An empty block carries the count, so that a loss at the very end is counted too."""
        lost = piece.dropped + piece.samples
        if self._entries and isinstance(last := self._entries[-1], _Entry) and not last.size:
            lost += last.room.dropped
            self._entries.pop()
        self._append(_Entry(replace(piece.part(piece.samples).emptied(), dropped=lost, gap=True), 0))

    def put_change(self, change: Change) -> None:
        with self._lock:
            self._append(change)

    def end(self, error: BaseException | None = None) -> None:
        """No more will be put. The reader gets `error` once it has had every block."""
        with self._lock:
            self._ended, self._error = True, error
            self._changed.notify_all()

    def read(self, buffer: Bytes) -> Block | None:
        """The samples stay where they are."""
        return self.take(len(buffer) // self.info.encoding.sample_bytes)

    def take(self, most_samples: int, gather_until: float = 0) -> Block | None:
        """Waits for a block. One that can still grow is left to do so until a time on the monotonic clock."""
        self._run_changes(gather_until)
        with self._lock:
            if self.interrupted.is_set() or not self._entries:
                if self._error and not self._entries:
                    raise self._error
                return None
            return self.take_at_once(most_samples)

    def take_at_once(self, most_samples: int) -> Block:
        """Only while a block is next."""
        with self._lock:
            entry = self._entries[0]
            assert isinstance(entry, _Entry)
            block = entry.room.part(0, min(most_samples, entry.samples))
            if block.samples < entry.samples:
                entry.room, entry.size = entry.room.part(block.samples), entry.size - len(block.data)
                self._free = entry.room.data if entry is self._open else self._free
            elif self._entries.popleft() is self._open:
                self._close_entry()
            self.queued_bytes -= len(block.data)
            self._changed.notify_all()
            return block

    def _run_changes(self, gather_until: float) -> None:
        """Waits until a block or the end is next, and runs the changes that come before it."""

        def is_over() -> bool:
            return self._ended or self.interrupted.is_set()

        while True:
            with self._lock:
                self._reader_waits = True
                self._changed.wait_for(lambda: self._entries or is_over())
                self._changed.wait_for(lambda: self.has_whole_block or is_over(), gather_until - time.monotonic())
                self._reader_waits = False
                if self.interrupted.is_set() or not self._entries or isinstance(change := self._entries[0], _Entry):
                    return
                self._entries.popleft()
            change()

    @property
    def has_whole_block(self) -> bool:
        """Whether there is something that will grow no more."""
        return len(self._entries) > (1 if self._open else 0)

    @property
    def empty(self) -> bool:
        return not self._entries

    @property
    def idle(self) -> bool:
        """Whether all that was put has been dealt with."""
        with self._lock:
            return self._reader_waits and not self._entries

    @property
    def has_only_end_or_loss(self) -> bool:
        """Whether a read would return at once, with no samples."""
        return not self.queued_bytes and (self._ended or bool(self._entries))

    def drain(self) -> None:
        """Waits until the reader has dealt with all that is queued now, however much is put meanwhile."""
        reached = threading.Event()
        with self._lock:
            if not self.idle:
                self.put_change(lambda: self._set_and_wake(reached))
                self._changed.wait_for(lambda: reached.is_set() or self.interrupted.is_set())

    def _set_and_wake(self, reached: threading.Event) -> None:
        with self._lock:
            reached.set()
            self._changed.notify_all()

    def interrupt(self) -> None:
        with self._lock:
            super().interrupt()
            self._close_entry()
            self._changed.notify_all()

    def close(self) -> None:
        super().close()
        self._threads.close()
        self._memory.clear()
        with self._lock:
            self._entries.clear()
            self._free, self._open, self.queued_bytes = plain_memory(0), None, 0
