"""Getting blocks of samples to the device."""

from collections import deque
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ...core.encoding import Bytes
from ...core.memory import CHUNK_BYTES, MemoryPool, plain_memory
from ...core.threads import copying_threads
from .runtime import cl

_SLOTS = 3
_GROWTH = ((1 << 29, 2 * CHUNK_BYTES), (1 << 32, 4 * CHUNK_BYTES), (1 << 34, 8 * CHUNK_BYTES))
"""After so many bytes, blocks of this size repay their pinning, which takes as long as copying them a dozen times."""


@dataclass
class Slot:
    """One block on its way: where the host has it, and where kernels read it."""

    host: Bytes | None = None
    device: Any = None
    copied: Any = None
    used: Any = None

    def wait(self) -> None:
        for event in (self.copied, self.used):
            if event is not None:
                event.wait()
        self.host = self.copied = self.used = None


class Transfer:
    """Slots used in turn, so that filling one block, copying the next and computing on a third all overlap.

    A CPU device reads host memory where it is. Any other gets it through pinned memory, on a queue of its own.
    """

    def __init__(self, queue: Any, in_place: bool) -> None:
        self._context = queue.context
        self._queue = None if in_place else cl.CommandQueue(queue.context)
        self.memory = MemoryPool(plain_memory if in_place else partial(_pinned_memory, cl.CommandQueue(queue.context)))
        self._threads = copying_threads()
        self._slots = deque(Slot() for _ in range(_SLOTS))
        """The oldest is first."""
        self._borrowed: list[Slot] = []
        self._loaded_bytes = 0

    @property
    def worthwhile_bytes(self) -> int:
        """The largest block to give a device that needs pinned memory."""
        return max([CHUNK_BYTES, *(size for after, size in _GROWTH if self._loaded_bytes >= after)])

    def buffer(self, size: int) -> Bytes:
        self._oldest_slot()
        return self.memory.take(size)

    def load(self, block: Bytes) -> Slot:
        self._loaded_bytes += len(block)
        if self._queue is None:
            return self._load_in_place(block)
        slot = self._oldest_slot()
        self._slots.rotate(-1)
        slot.host = block if self.memory.has_lent(block) else self._pinned_copy(block)
        if slot.device is None or slot.device.size < len(block):
            slot.device = cl.Buffer(self._context, cl.mem_flags.READ_ONLY, 1 << (len(block) - 1).bit_length())
        slot.copied = cl.enqueue_copy(self._queue, slot.device, slot.host, is_blocking=False)
        self._queue.flush()
        return slot

    def _load_in_place(self, block: Bytes) -> Slot:
        if self.memory.has_lent(block):
            slot = self._oldest_slot()
            self._slots.rotate(-1)
        else:
            self._borrowed.append(slot := Slot())
        slot.host = block if block.ctypes.data % 4 == 0 else block.copy()
        slot.device = cl.Buffer(self._context, cl.mem_flags.READ_ONLY | cl.mem_flags.USE_HOST_PTR, hostbuf=slot.host)
        return slot

    def _oldest_slot(self) -> Slot:
        """Once it is free."""
        slot = self._slots[0]
        slot.wait()
        for other in self._slots:
            if other.copied and other.copied.command_execution_status == cl.command_execution_status.COMPLETE:
                other.host = None  # so that less memory needs pinning
        if self._queue is None:
            slot.device = None  # it would keep the host's memory
        return slot

    def _pinned_copy(self, block: Bytes) -> Bytes:
        copy = self.memory.take(len(block))
        self._threads.copy(block, copy)
        return copy

    def release(self) -> None:
        while self._borrowed:
            self._borrowed.pop().wait()

    def close(self) -> None:
        self._threads.close()
        self._slots.clear()
        self.memory.clear()


def _pinned_memory(queue: Any, size: int) -> Bytes:
    """Ordinary memory where the driver has no more: that is only slower, and a failed device shows in other ways."""
    try:
        pinned = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE | cl.mem_flags.ALLOC_HOST_PTR, size)
        return cl.enqueue_map_buffer(queue, pinned, cl.map_flags.READ | cl.map_flags.WRITE, 0, (size,), np.uint8)[0]
    except cl.Error:
        return plain_memory(size)
