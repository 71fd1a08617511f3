"""A bounded queue of blocks, read as a source: for pushed samples, and between a stream's reader and the engine."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...core.block import Block, Info
from ...core.encoding import Bytes
from ...core.threads import Condition
from ..base import Source

_PIECE_BYTES = 4 << 20
_CHUNK_BYTES = 16 << 20
_BRIEF_BYTES = 256 << 10


Change = Callable[[], None]


class BlockQueue(Source):
    """Any thread may put. A change that is put among the blocks is run by `read`, once those before it are done."""

    kind = "pushed"

    def __init__(self, info: Info, capacity_bytes: int) -> None:
        super().__init__()
        self.info, self.capacity_bytes = info, capacity_bytes
        self.queued_bytes = 0
        self.pieces: list[Bytes] = []
        """The queue's own copies of the block last read, which the reader may keep."""
        self._chunk: Bytes = np.empty(0, np.uint8)
        self._filled = 0
        self._blocks: deque[Block | Change] = deque()
        self._changed = Condition()
        self._reader_waits = True
        self._ended = False
        self._error: BaseException | None = None

    def put(self, block: Block, wait: bool) -> int:
        """Queues a copy, and returns how many samples were dropped for want of room."""
        step, dropped = _PIECE_BYTES // block.encoding.sample_bytes, 0
        for start in range(0, max(1, block.samples), step):
            piece = block.part(start, start + step)
            with self._changed:
                room = self.capacity_bytes - len(piece.data)
                while wait and self.queued_bytes > max(room, 0) and not self.interrupted.is_set():
                    self._changed.wait()
                if self.interrupted.is_set():
                    break
                if self.queued_bytes > max(room, 0):
                    dropped += piece.samples
                    self._note_loss(piece)
                else:
                    self._append_copy(piece)
                self._changed.notify_all()
        return dropped

    def _append_copy(self, piece: Block) -> None:
        """In a large chunk, where it can join the block before it, and which the system can back with huge pages."""
        last, start = self._blocks[-1] if self._blocks else None, self._filled
        if start + len(piece.data) > len(self._chunk):
            self._chunk, last, start = np.empty(_CHUNK_BYTES, np.uint8), None, 0
        self._filled = start + len(piece.data)
        if len(piece.data) > _BRIEF_BYTES:
            self._chunk[start : self._filled] = piece.data
        else:  # numpy would give up the GIL, and the reader would then take the blocks one by one
            self._chunk.data[start : self._filled] = piece.data.data
        if isinstance(last, Block) and last.samples and piece.follows(last):
            self._blocks.pop()
            piece, start, self.queued_bytes = last, start - len(last.data), self.queued_bytes - _weight(last)
        self._blocks.append(joined := replace(piece, data=self._chunk[start : self._filled]))
        self.queued_bytes += _weight(joined)

    def _note_loss(self, piece: Block) -> None:
        """An empty block carries the count, so that a loss at the very end is counted too."""
        lost = piece.dropped + piece.samples
        if self._blocks and isinstance(last := self._blocks[-1], Block) and not last.samples:
            lost += last.dropped
            self._blocks.pop()
        self._blocks.append(replace(piece.part(piece.samples).emptied(), dropped=lost, gap=True))

    def put_change(self, change: Change) -> None:
        with self._changed:
            self._blocks.append(change)
            self._changed.notify_all()

    def end(self, error: BaseException | None = None) -> None:
        """No more will be put. The reader gets `error` once it has had every block."""
        with self._changed:
            self._ended, self._error = True, error
            self._changed.notify_all()

    def read(self, buffer: Bytes) -> Block | None:
        self._run_changes()
        with self._changed:
            if self.interrupted.is_set() or not self._blocks:
                if self._error and not self._blocks:
                    raise self._error
                return None
            taken, filled = self._take(len(buffer)), 0
            self._changed.notify_all()
        self.pieces = [block.data for block in taken]
        for piece in self.pieces:
            buffer[filled : filled + len(piece)] = piece
            filled += len(piece)
        return replace(taken[0], data=buffer[:filled])

    def _run_changes(self) -> None:
        """Waits until a block or the end is next, and runs the changes that come before it."""
        while True:
            with self._changed:
                self._reader_waits = True
                self._changed.wait_for(lambda: self._blocks or self._ended or self.interrupted.is_set())
                self._reader_waits = False
                if self.interrupted.is_set() or not self._blocks or isinstance(change := self._blocks[0], Block):
                    return
                self._blocks.popleft()
            change()

    def _take(self, room: int) -> list[Block]:
        taken: list[Block] = []
        while self._blocks and isinstance(block := self._blocks[0], Block) and (not taken or block.follows(taken[-1])):
            fits = room // block.encoding.sample_bytes
            if not fits:
                break
            self._blocks.popleft()
            self.queued_bytes -= _weight(block)
            if block.samples > fits:
                block, rest = block.part(0, fits), block.part(fits)
                self._blocks.appendleft(rest)
                self.queued_bytes += _weight(rest)
            taken.append(block)
            room -= len(block.data)
        return taken

    @property
    def empty(self) -> bool:
        return not self._blocks

    @property
    def idle(self) -> bool:
        """Whether all that was put has been dealt with."""
        with self._changed:
            return self._reader_waits and not self._blocks

    @property
    def has_only_end_or_loss(self) -> bool:
        """Whether a read would return at once, with no samples."""
        return not self.queued_bytes and (self._ended or bool(self._blocks))

    def drain(self) -> None:
        """Waits until the reader has dealt with all that is queued now, however much is put meanwhile."""
        reached = threading.Event()
        with self._changed:
            if not self.idle:
                self.put_change(lambda: self._set_and_wake(reached))
                self._changed.wait_for(lambda: reached.is_set() or self.interrupted.is_set())

    def _set_and_wake(self, reached: threading.Event) -> None:
        with self._changed:
            reached.set()
            self._changed.notify_all()

    def interrupt(self) -> None:
        with self._changed:
            super().interrupt()
            self._changed.notify_all()


def _weight(block: Block) -> int:
    """Tiny blocks cost more in objects than in samples, and must not get round the bound."""
    return max(len(block.data), 512) if block.samples else 0
