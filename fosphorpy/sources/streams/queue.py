"""A bounded queue of blocks, read as a source: for pushed samples, and between a stream's reader and the engine."""

import threading
from collections import deque
from dataclasses import replace

from ...core.block import Block, Info
from ...core.encoding import Bytes
from ..base import Source

_PIECE_BYTES = 4 << 20


class BlockQueue(Source):
    kind = "pushed"

    def __init__(self, info: Info, capacity_bytes: int) -> None:
        super().__init__()
        self.info, self.capacity_bytes = info, capacity_bytes
        self.queued_bytes = 0
        self._blocks: deque[Block] = deque()
        self._changed = threading.Condition()
        self._put_to = self._read_to = self._done_to = 0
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
                    self._blocks.append(replace(piece, data=piece.data.copy()))
                    self.queued_bytes += _weight(piece)
                self._put_to = piece.position + piece.samples
                self._changed.notify_all()
        return dropped

    def _note_loss(self, piece: Block) -> None:
        """An empty block carries the count, so that a loss at the very end is counted too."""
        lost = piece.dropped + piece.samples
        if self._blocks and not self._blocks[-1].samples:
            lost += self._blocks.pop().dropped
        empty = piece.part(piece.samples)
        self._blocks.append(replace(empty, data=empty.data.copy(), dropped=lost, gap=True))

    def end(self, error: BaseException | None = None) -> None:
        """No more will be put. The reader gets `error` once it has had every block."""
        with self._changed:
            self._ended, self._error = True, error
            self._changed.notify_all()

    def read(self, buffer: Bytes) -> Block | None:
        with self._changed:
            self._done_to = self._read_to
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._blocks or self._ended or self.interrupted.is_set())
            if self.interrupted.is_set() or not self._blocks:
                if self._error and not self._blocks:
                    raise self._error
                return None
            taken, filled = self._take(len(buffer)), 0
            self._read_to = taken[-1].position + taken[-1].samples
            self._changed.notify_all()
        for block in taken:
            buffer[filled : filled + len(block.data)] = block.data
            filled += len(block.data)
        return replace(taken[0], data=buffer[:filled])

    def _take(self, room: int) -> list[Block]:
        taken: list[Block] = []
        while self._blocks and (not taken or self._blocks[0].follows(taken[-1])):
            fits = room // self._blocks[0].encoding.sample_bytes
            if not fits:
                break
            block = self._blocks.popleft()
            self.queued_bytes -= _weight(block)
            if block.samples > fits:
                self._blocks.appendleft(block.part(fits))
                self.queued_bytes += _weight(self._blocks[0])
                block = block.part(0, fits)
            taken.append(block)
            room -= len(block.data)
        return taken

    @property
    def idle(self) -> bool:
        return self._done_to >= self._put_to

    @property
    def has_only_news(self) -> bool:
        """Whether a read would return at once, with no samples: only the end, an error or a loss."""
        return not self.queued_bytes and (self._ended or bool(self._blocks))

    def drain(self) -> None:
        """Waits until the reader has dealt with all that is queued now, however much is put meanwhile."""
        with self._changed:
            wanted = self._put_to
            self._changed.wait_for(lambda: self._done_to >= wanted or self.interrupted.is_set())

    def interrupt(self) -> None:
        with self._changed:
            super().interrupt()
            self._changed.notify_all()


def _weight(block: Block) -> int:
    """Tiny blocks cost more in objects than in samples, and must not get round the bound."""
    return max(len(block.data), 512) if block.samples else 0
